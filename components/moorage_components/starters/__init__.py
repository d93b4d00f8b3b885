"""A new repository's first files: a service with health endpoints, a test, a Dockerfile and a workflow."""

from importlib import resources

from moorage.core.names import fill_template
from moorage.features.repositories.args import Language, Starter

# By path in the repository. Each template's name ends in .txt, so that no tool takes it for our own code.
_FILES: dict[Language, tuple[str, ...]] = {
    "python": ("app.py", "test_app.py"),
    "go": ("go.mod", "main.go", "main_test.go"),
    "java": ("pom.xml", "src/main/java/app/Main.java", "src/test/java/app/MainTest.java"),
    "typescript": ("package.json", "tsconfig.json", "src/app.ts", "src/app.test.ts", "src/main.ts"),
}
# GitHub's Ubuntu runners have each of these toolchains.
TEST_COMMANDS: dict[Language, str] = {
    "python": "python3 -m unittest",
    "go": "go test ./...",
    "java": "mvn --batch-mode --quiet package",
    "typescript": "npm install && npm test",
}
_IGNORED: dict[Language, str] = {
    "python": "__pycache__/\n",
    "go": "/app\n",
    "java": "target/\n",
    "typescript": "node_modules/\ndist/\n",
}


def starter_files(starter: Starter, name: str) -> dict[str, str]:
    values = {
        "name": name.lower(),
        "test": TEST_COMMANDS[starter.lang],
        "image": starter.image,
        "target": starter.target,
        "environment": starter.environment,
        "fleet": starter.fleet_repository,
    }

    def filled(*path: str) -> str:
        return fill_template(resources.files(__name__).joinpath(*path).read_text(), **values)

    paths = (*_FILES[starter.lang], "Dockerfile")
    files = {path: filled(starter.lang, f"{path.rpartition('/')[2]}.txt") for path in paths}
    return files | {".gitignore": _IGNORED[starter.lang], ".github/workflows/build.yml": filled("build.yml.txt")}

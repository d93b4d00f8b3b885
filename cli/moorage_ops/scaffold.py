"""The files that `moorage init` and `moorage cluster add` write."""

import json
import re
from importlib import metadata, resources
from pathlib import Path
from typing import get_args

from moorage.config.github import CONFIG_KEY, GITHUB_FILE, OWNER_KEY
from moorage.config.stacks import stack_file, stacks_with
from moorage.core.names import fill_template
from moorage.core.problems import MoorageError
from moorage.edit.write import write_atomically
from moorage.edit.yaml_text import YamlText, inline
from moorage.link.load import load_sources
from moorage.link.sources import Sources
from moorage.report.codeowners import CODEOWNERS_FILE, GENERATED, codeowners, fresh_codeowners
from moorage.report.schema import FileKind, json_schema
from moorage.source.document import read_document
from moorage.source.files import DiskFiles

_TEMPLATES = resources.files("moorage_ops") / "templates"
# By their path in the repository. Templates have no leading dots, which packaging tools would skip.
_STARTING_FILES = {
    "Pulumi.yaml": "project.yaml",
    "Pulumi.dev.yaml": "dev.yaml",
    "Pulumi.prod.yaml": "prod.yaml",
    "__main__.py": "main.py.txt",
    "registry.yaml": "registry.yaml",
    "policy.yaml": "policy.yaml",
    "systems/hello.yaml": "hello.yaml",
    "pins/hello/dev.yaml": "hello-pins.yaml",
    "README.md": "README.md",
    ".gitignore": "gitignore",
    "requirements.txt": "requirements.txt",
}
_CREDENTIALS = ".github/actions/credentials/action.yml"


def _template(*path: str, **values: str) -> str:
    return fill_template(_TEMPLATES.joinpath(*path).read_text(), **values)


def _project_name(folder: Path) -> str:
    return inline(re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower()).strip("-")[:60] or "fleet")


def starting_files(folder: Path, source: str) -> dict[str, str]:
    """The files of a new repository. They are written once, and belong to the user from then on."""
    project = _project_name(folder)
    return {path: _template(name, project=project, source=source) for path, name in _STARTING_FILES.items()}


def github_files(folder: Path, organization: str | None) -> dict[str, str]:
    """The GitHub stack's file and the credentials action, if the repository lacks them."""
    config = _template("github.yaml", project=_project_name(folder), organization=inline(organization or "my-org"))
    file = next((stack_file(one.name) for one in stacks_with(CONFIG_KEY, DiskFiles(folder))), GITHUB_FILE)
    files = {file: config, _CREDENTIALS: _template("credentials.yml")}
    missing = {path: text for path, text in files.items() if not (folder / path).exists()}
    if organization and file not in missing:
        text = YamlText(read_document(DiskFiles(folder), file))
        text.set(("config", OWNER_KEY), organization)
        missing[file] = str(text)
    return missing


def generated_files(folder: Path, sources: Sources) -> dict[str, str]:
    """The generated files that are out of date. A file whose first-line marker was deleted is left alone."""
    workflows = (file.name for file in (_TEMPLATES / "workflows").iterdir())
    marked = {f".github/workflows/{name}": _template("workflows", name) for name in workflows}
    marked[".github/actions/setup/action.yml"] = _template("setup.yml")
    if sources.github:
        marked[CODEOWNERS_FILE] = codeowners(sources, sources.github)
    wanted = {
        path: GENERATED + text
        for path, text in marked.items()
        if _text(folder / path).startswith(GENERATED) or not (folder / path).exists()
    }
    for kind in get_args(FileKind):
        wanted[f"schemas/{kind}.json"] = json.dumps(json_schema(kind, sources.kinds), indent=1) + "\n"
    return {path: text for path, text in sorted(wanted.items()) if _text(folder / path) != text}


def refresh_codeowners(folder: Path) -> dict[str, str]:
    """Rewrites a generated CODEOWNERS that is out of date, and returns the new text by path."""
    files = DiskFiles(folder)
    text = fresh_codeowners(load_sources(files), files) if (folder / CODEOWNERS_FILE).exists() else None
    if text is None:
        return {}
    newline = "\r\n" if b"\r\n" in (folder / CODEOWNERS_FILE).read_bytes() else "\n"
    write_atomically(folder / CODEOWNERS_FILE, text.replace("\n", newline).encode())
    return {CODEOWNERS_FILE: text}


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.is_file() else ""


def install_source() -> str:
    """Where this copy came from, as pip can install it. Moorage's bare name would find a stranger's package."""
    origin = json.loads(metadata.distribution("moorage").read_text("direct_url.json") or "{}")
    if "url" not in origin:
        raise MoorageError(
            "it is not known where this Moorage was installed from; pass --source with its git URL or wheel"
        )
    # A token in it would be committed.
    url = re.sub(r"^(https?://)[^/@]*@", r"\1", origin["url"])
    vcs = origin.get("vcs_info")
    return f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if vcs else url

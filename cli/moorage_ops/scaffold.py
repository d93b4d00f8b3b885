"""The files that `moorage init` and `moorage cluster add` write."""

import json
import re
from importlib import metadata, resources
from pathlib import Path

from moorage.core.problems import MoorageError
from moorage.edit.lines import inline
from moorage.kinds import BUILT_IN_KINDS
from moorage.report.schema import FILE_KINDS, json_schema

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


def template(name: str, **values: str) -> str:
    """Fills @NAME@, which no YAML or workflow syntax uses."""
    text = _TEMPLATES.joinpath(*name.split("/")).read_text()
    return re.sub(r"@([A-Z_]+)@", lambda match: values[match[1].lower()], text)


def starting_files(folder: Path, source: str) -> dict[str, str]:
    """Written once, and the user's from then on."""
    project = re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower()).strip("-")[:60] or "fleet"
    return {
        path: template(name, project=inline(project), source=source) for path, name in _STARTING_FILES.items()
    }


def schema_files() -> dict[str, str]:
    return {
        f"schemas/{kind}.json": json.dumps(json_schema(kind, BUILT_IN_KINDS), indent=1) + "\n"
        for kind in FILE_KINDS
    }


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

"""`moorage schema`."""

from pathlib import Path
from typing import Annotated

import typer

from moorage.core.problems import InvalidFiles, Problem, errors
from moorage.link.load import load_kinds
from moorage.report.schema import FileKind, json_schema
from moorage.source.files import DiskFiles
from moorage_cli.output import print_json


def schema(kind: Annotated[FileKind, typer.Argument(metavar="[KIND]", help="Which file's.")] = "registry") -> None:
    """Print the JSON Schema, for completion in editors."""
    found: list[Problem] = []
    kinds = load_kinds(DiskFiles(Path.cwd()), found) if kind == "registry" else {}
    if errors(found):
        raise InvalidFiles(found)
    print_json(json_schema(kind, kinds))

"""`moorage schema`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from moorage.core.problems import InvalidFiles, Problem, errors
from moorage_cli.output import print_json


class SchemaKind(StrEnum):
    registry = "registry"
    policy = "policy"
    pins = "pins"
    cluster = "cluster"
    type = "type"


def schema(
    kind: Annotated[SchemaKind, typer.Argument(metavar="[KIND]", help="Which file's.")] = SchemaKind.registry,
) -> None:
    """Print the JSON Schema, for completion in editors."""
    from moorage.link.load import load_kinds
    from moorage.report.schema import json_schema
    from moorage.source.files import DiskFiles

    found: list[Problem] = []
    kinds = load_kinds(DiskFiles(Path.cwd()), found) if kind is SchemaKind.registry else {}
    if errors(found):
        raise InvalidFiles(found)
    print_json(json_schema(kind.value, kinds))

"""The table of stack types. It imports none of them until asked, as each needs a provider's slow SDK."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from moorage.config.stacks import read_stack, stack_names
from moorage.core.problems import InvalidFiles, Problem, remedy, shown
from moorage.source.files import Files

if TYPE_CHECKING:
    from moorage_stacks.types.base import StackType

# By the key that a stack's file has under `config`.
STACK_TYPES = {
    "moorage:cluster": "cluster:ClusterStack",
    "moorage:github": "github:GitHubStack",
}


def stack_type(files: Files, stack: str) -> "type[StackType[Any]]":
    if problems := list(unknown_stack_types(files, stack)):
        raise InvalidFiles(problems)
    found: type[StackType[Any]] = resolve_name(f"{__name__}.{STACK_TYPES[read_stack(files, stack).key]}")
    return found


def unknown_stack_types(files: Files, only: str | None = None) -> Iterator[Problem]:
    for stack in [only] if only else stack_names(files):
        if (file := read_stack(files, stack)).key not in STACK_TYPES:
            yield file.where.problem(f"unknown key {shown(file.key)}; {remedy(file.key, STACK_TYPES)}", on_key=True)

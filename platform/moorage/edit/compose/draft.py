"""From a Compose file to the files that it becomes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from moorage.config.pins import pins_file
from moorage.core.models import Json
from moorage.core.problems import InvalidFiles, MoorageError, Problem, errors, fatal_errors, in_order, printable
from moorage.edit.compose.interpolation import UNSET
from moorage.edit.compose.leftovers import note_leftovers
from moorage.edit.compose.naming import label
from moorage.edit.compose.nodes import Node, Reading
from moorage.edit.compose.secrecy import is_secret_name
from moorage.edit.compose.services import read_services
from moorage.edit.compose.system import SystemDraft
from moorage.edit.entries import default_environments, new_system, system_file
from moorage.edit.yaml_text import inline
from moorage.link.sources import Sources
from moorage.source.document import Where, parse_document
from moorage.source.files import MAX_FILE_BYTES

_LINE_LENGTH = 100
# Leaves room for resources' names and hosts, which start with it.
_SYSTEM_NAME_LENGTH = 30


@dataclass(frozen=True)
class Draft:
    system: str
    # Text by path.
    files: dict[str, str]
    # What was dropped or has changed its meaning, at its place in the Compose file.
    notes: list[Problem]


def draft_from_compose(
    sources: Sources, path: Path, *, system: str | None, owner: str | None, envs: Sequence[str], profiles: Sequence[str]
) -> Draft:
    if fatal := fatal_errors(sources.problems):
        raise InvalidFiles(fatal)
    root = _read(path)
    stated = root["name"].text()
    name = stated if stated and not UNSET.search(stated) else path.absolute().parent.resolve().name
    system = system or label(name, "app", _SYSTEM_NAME_LENGTH)
    stages = list(dict.fromkeys(envs)) or default_environments(sources)
    if not stages:
        raise MoorageError("no cluster lists an environment; add one to a cluster's config, or pass --env")
    edits = new_system(sources, sources.files, system, owner or f"team-{system}", stages)
    for present in sources.files.glob(f"pins/{system}/*"):
        raise MoorageError(f"there already is a file {printable(present)}; remove it, or pass another --system")

    services = read_services(root, system, profiles)
    drafted = SystemDraft(services, system, stages, sources.policy)
    sections = drafted.sections()
    note_leftovers(root, services)
    if failures := errors(root.where.found):
        raise InvalidFiles(failures)
    if not services:
        raise InvalidFiles([root["services"].where.problem("every service has a profile; choose with --profile")])
    root["services"].note(
        "components start in any order, as a non-root user, and can write only to /tmp and their `volumes`; "
        "check that each image runs so"
    )

    written = {name: text for name, text in edits.items() if text is not None}
    blocks = ("".join(f"{line}\n" for line in _lines({key: value}, 0)) for key, value in sections.items())
    written[system_file(system)] += f"\n# Drafted from {printable(path.name)}.\n" + "\n".join(blocks)
    if pins := drafted.pins():
        written[pins_file(system, stages[0])] = "".join(f"{inline(key)}: {inline(pin)}\n" for key, pin in pins.items())
    return Draft(system, written, in_order(root.where.found))


def _read(path: Path) -> Node:
    try:
        with path.open("rb") as file:
            document = parse_document(str(path), file.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        advice = "name a Compose file, like compose.yaml"
        raise MoorageError(f"{printable(str(path))}: {error.strerror}; {advice}") from None
    root = Node(document.data, Where(document, []), Reading())
    root.where.report_unparsed()
    if root.where.found:
        raise InvalidFiles(_without_secrets(problem, document.text) for problem in root.where.found)
    if not root.is_map or not root.peek("services").value:
        message = "there are no services; name a Compose file that lists them under `services:`"
        raise InvalidFiles([root.where.problem(message)])
    return root


def _without_secrets(problem: Problem, text: str) -> Problem:
    """A password that starts with '!' or '*' reads as a tag or an alias, which the parser would quote."""
    line = "".join(text.split("\n")[problem.line - 1 : problem.line])
    if (setting := re.match(r"\s*([\w.-]+):\s+[!*]", line)) and is_secret_name(setting[1]):
        return replace(problem, message="this value starts with '!' or '*', which YAML does not read as text; quote it")
    return problem


def _lines(keys: Json, depth: int) -> Iterator[str]:
    for key, value in keys.items():
        start = f"{'  ' * depth}{inline(key)}:"
        fits = len(f"{start} {inline(value)}") <= _LINE_LENGTH
        # Sections, their parts and variables get a line for each key, so that they are easy to edit.
        if isinstance(value, dict) and value and (depth < 2 or key == "env" or not fits):
            yield from (start, *_lines(value, depth + 1))
        elif isinstance(value, list) and not fits:
            yield from (start, *(f"{'  ' * (depth + 1)}- {inline(item)}" for item in value))
        else:
            yield f"{start} {inline(value)}"

"""Compares only the systems that a change can touch, so that in a large fleet it costs what the change costs.

That is sound because one system reaches another in just two ways: by naming it, or by wanting a name that the other
has. Each name that a system takes is either one of its own texts, with placeholders filled, or contains its own name.
Wherever something is unusual or refused, this gives up, and the whole fleet is compared.
"""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from moorage.core import names
from moorage.guard.history import Comparison, judge_against
from moorage.guard.verdict import Verdict, judge
from moorage.link.claims import fleet_claims
from moorage.link.load import load_sources
from moorage.registry.load import REGISTRY_FILE
from moorage.source.document import read_document
from moorage.source.files import DiskFiles, EditedFiles, Files, Unreadable, inside
from moorage.source.git import changed_since, files_at

# A smaller fleet is compared whole, which also lists every system that was held before.
LARGE_FLEET = 100


class _Outline(NamedTuple):
    """An entry, parsed but not yet checked."""

    system: str
    texts: set[str]

    @property
    def named(self) -> set[str]:
        return {text.partition("/")[0] for text in self.texts}

    def may_want(self, taken: set[str]) -> bool:
        if not taken.isdisjoint(self.texts) or any(self.system in name for name in taken):
            return True
        templates = (names.fill(text, system=self.system) for text in self.texts if "{" in text)
        patterns = (".*".join(map(re.escape, re.split(r"\{[a-z]+\}", text))) for text in templates)
        return any(re.fullmatch(pattern, name) for pattern in patterns for name in taken)


def compare_nearby(root: Path, revision: str, least: int = LARGE_FLEET) -> Comparison | None:
    head = DiskFiles(root)
    paths = _listed(head)
    if len(paths) < least or (outlines := _outlines(head, paths)) is None:
        return None
    base, changed = files_at(root, revision), changed_since(root, revision)
    earlier = _listed(base)
    changed |= set(paths) - set(earlier)
    files = {outline.system: path for path, outline in outlines.items()}
    edited = {files.get(path.split("/")[1]) if path.startswith("pins/") else path for path in changed}
    before = _outlines(base, [path for path in earlier if path in edited])
    if (
        not (earlier and edited <= outlines.keys())
        or before is None
        or len(files) < len(paths)
        or not set(earlier) <= set(paths)
    ):
        return None
    if any(outline.system != outlines[path].system for path, outline in before.items()):
        return None

    systems = {outlines[path].system for path in edited if path}
    near = {path for path, outline in outlines.items() if not systems.isdisjoint(outline.named)}
    # One that was there before, as a fleet cannot be empty.
    near |= {earlier[0], *(files[name] for outline in before.values() for name in outline.named & files.keys())}
    while True:
        while further := {files[name] for path in near for name in outlines[path].named & files.keys()} - near:
            near |= further
        old = judge(load_sources(_only(base, earlier, near, outlines)))
        new = judge_against(old, load_sources(_only(head, paths, near, outlines)))
        if any(problem.is_error for verdict in (old, new) for problem in verdict.problems):
            return None
        taken = {name.lower() for name in (*_taken(old), *_taken(new), *changed)}
        if not (rivals := {path for path, outline in outlines.items() if outline.may_want(taken)} - near):
            return Comparison(old, new)
        near |= rivals


def _listed(files: Files) -> list[str]:
    """The entries' files. None, unless every entry has one."""
    data = read_document(files, REGISTRY_FILE).data
    items = data.get("systems") if isinstance(data, dict) and len(data) == 1 else None
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        return []
    try:
        found = [files.glob(item) if re.search(r"[*?]", item) else [inside(item)] for item in items]
    except Unreadable:
        return []
    return list(dict.fromkeys(path for paths in found for path in paths)) if all(found) else []


def _outlines(files: Files, paths: Iterable[str]) -> dict[str, _Outline] | None:
    outlines = {}
    for path in paths:
        data = read_document(files, path).data
        if not (isinstance(data, dict) and isinstance(data.get("system"), str)):
            return None
        outlines[path] = _Outline(data["system"], {text.lower() for text in _texts(data)})
    return outlines


def _texts(data: Any) -> Iterator[str]:
    for value in data.values() if isinstance(data, dict) else data:
        if isinstance(value, str):
            yield value
        elif value:
            yield from _texts(value)


def _only(files: Files, listed: list[str], near: set[str], outlines: dict[str, _Outline]) -> Files:
    systems = {outlines[path].system for path in near}
    hidden = [path for path in files.glob("pins/*/*") if path.split("/")[1] not in systems]
    registry = json.dumps({"systems": [path for path in listed if path in near]})
    return EditedFiles(files, {**dict.fromkeys(hidden), REGISTRY_FILE: registry})


def _taken(verdict: Verdict) -> Iterator[str]:
    for system in verdict.plan.values():
        yield from (
            claim.name for plan in system.environments for part in plan.declared for claim in fleet_claims(part)
        )
    organization = verdict.sources.github.organization if verdict.sources.github else ""
    yield from (f"{organization}/{args.name}" for own in verdict.outside["repositories"].values() for args in own)

"""Writes files so that no reader ever sees half of one, and only after the result is checked."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from moorage.core.problems import InvalidFiles, Problem, errors
from moorage.guard.history import new_problems
from moorage.guard.verdict import judge
from moorage.link.load import load_sources
from moorage.source.files import DiskFiles, EditedFiles
from moorage.source.parse import encoding_of

# New text by path; None removes the file.
Edits = Mapping[str, str | None]


def write_atomically(path: Path, content: bytes) -> None:
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """A file that exists keeps its encoding and its byte order mark."""
    present = path.read_bytes() if path.exists() else b""
    encoding = encoding_of(present)
    mark = "\ufeff".encode(encoding)
    write_atomically(path, (mark if present.startswith(mark) else b"") + text.encode(encoding))


def check_edits(root: Path, edits: Edits, *, is_deployed: bool = True) -> list[Problem]:
    """Raises the new errors that `edits` bring, or returns the new warnings.

    The files as they stand count as deployed, so an edit that the stack would refuse is refused here.
    Without `is_deployed`, the result is judged as for an empty cluster.
    """
    files = DiskFiles(root)
    before = judge(load_sources(files))
    after = judge(load_sources(EditedFiles(files, edits)), before.as_deployed() if is_deployed else None)
    new = new_problems(before, after)
    if errors(new):
        raise InvalidFiles(errors(new))
    return new


def apply_edits(root: Path, edits: Edits, *, is_deployed: bool = True) -> list[Problem]:
    """Writes `edits` unless they bring a new error, and returns the new warnings."""
    new = check_edits(root, edits, is_deployed=is_deployed)
    for path, text in edits.items():
        if text is None:
            (root / path).unlink(missing_ok=True)
        else:
            write_text(root / path, text)
    return new

"""Writes a rendered tree over an earlier one."""

from pathlib import Path

from moorage.core.problems import MoorageError
from moorage.edit.write import write_atomically

_RENDER_MARKER = ".moorage-render"


def replace_tree(folder: Path, tree: dict[str, str]) -> None:
    """Removes only what an earlier render wrote, and so never a file of the user's."""
    marker = folder / _RENDER_MARKER
    if not marker.exists() and folder.exists() and any(folder.iterdir()):
        raise MoorageError(f"{folder} is not empty, and is no earlier render; name a new or empty folder")
    for stale in set(marker.read_text().splitlines()) - tree.keys() if marker.exists() else ():
        if (folder / stale).resolve().is_relative_to(folder.resolve()):
            (folder / stale).unlink(missing_ok=True)
    for path, text in (tree | {_RENDER_MARKER: "\n".join(sorted(tree)) + "\n"}).items():
        write_atomically(folder / path, text.encode())
    for inner in sorted(folder.rglob("*"), reverse=True):
        if inner.is_dir() and not any(inner.iterdir()):
            inner.rmdir()

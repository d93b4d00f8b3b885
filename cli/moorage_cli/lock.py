"""Lets one command at a time edit a fleet's files."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from moorage_cli.output import say


@contextmanager
def editing(root: Path = Path()) -> Iterator[None]:
    """Hold it from the first read to the last write. It locks the folder itself, so it leaves no file behind."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    folder = os.open(root, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("Waiting for another moorage command that is editing this repository ...")
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)

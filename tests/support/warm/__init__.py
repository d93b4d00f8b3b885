"""A `python` that starts with Moorage and Pulumi already imported, which is most of what a short command costs."""

import shlex
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent


@cache
def _server():
    """It ends, and removes its folder, when this process does."""
    folder = Path(tempfile.mkdtemp(prefix="moorage-warm-"))
    command = shlex.join([sys.executable, "-I", "-S", str(HERE / "client.py"), str(folder)])
    (folder / "python").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (folder / "python").chmod(0o755)
    process = subprocess.Popen(
        [sys.executable, "-P", HERE / "server.py", folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    assert process.stdout.readline() == b"ready\n"
    return folder, process


def warm_python():
    return str(_server()[0] / "python")

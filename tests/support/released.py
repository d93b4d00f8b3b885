"""The last release's code, from this repository's history."""

import os
import subprocess

from support.tools import CHECKOUT, lacking

RELEASED = "7637d90"


def released_code(folder):
    """Unpacks it, and gives the variables with which a command runs it in place of this code."""
    archive = subprocess.run(["git", "archive", RELEASED], cwd=CHECKOUT, capture_output=True, check=False)
    if archive.returncode:
        lacking(f"this checkout's history lacks the release {RELEASED}; run `git fetch --unshallow`")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return {"PYTHONPATH": os.pathsep.join(str(folder / name) for name in ("platform", "components", "stacks", "cli"))}

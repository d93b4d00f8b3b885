"""Follows a guide that changes Moorage itself, in a copy of the model."""

import json
import os
import re
import shutil
import subprocess
import sys

from support.tools import CHECKOUT


def file_in(guide):
    """The path and the code of the first file that the guide's text says to write."""
    return re.search(r"`(\S+\.py)`:\n\n```python\n(.*?)```", guide, re.DOTALL).groups()


def printed_after(folder, guide, table, lines, script):
    """Writes the guide's file and adds `lines` to `table`. Gives the JSON that `script` then prints."""
    shutil.copytree(CHECKOUT / "platform/moorage", folder / "platform/moorage")
    path, code = file_in(guide)
    (folder / path).parent.mkdir()
    (folder / path).with_name("__init__.py").touch()
    (folder / path).write_text(code)
    with (folder / "platform/moorage" / table).open("a") as file:
        file.write(lines)
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder / "platform"), *sys.path])}
    run = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)

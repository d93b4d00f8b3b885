import json
import os
import subprocess
import time
from http.client import HTTPConnection

import pytest

from moorage.features.repositories.args import Starter
from moorage.source.programs import search_path
from moorage_components.starters import TEST_COMMANDS, starter_files
from moorage_ops.sandbox.processes import LOOPBACK, free_ports
from support.pods import listens
from support.tools import GO, MAVEN, NODE, require


@pytest.mark.parametrize(
    ("lang", "tools"), [("python", ()), ("go", (GO,)), ("java", (MAVEN,)), ("typescript", (NODE,))]
)
def test_a_starter_passes_its_test_builds_and_answers_its_probes(lang, tools, tmp_path):
    """With no container engine, the Dockerfile's RUN and CMD lines run in the repository's folder."""
    require(*tools)
    starter = Starter(
        lang=lang,
        image="ghcr.io/acme/api",
        target="shop/api",
        environment="dev",
        fleet_repository="acme/fleet",
    )
    files = starter_files(starter, "shop-api")
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    steps = [line.split(" ", 1) for line in files["Dockerfile"].splitlines() if line]
    (port,) = free_ports(1)
    env = {**os.environ, "PATH": search_path(), "HOST": LOOPBACK, "PORT": str(port)}
    for command in (TEST_COMMANDS[lang], *(rest for word, rest in steps if word == "RUN")):
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    server = subprocess.Popen(json.loads(dict(steps)["CMD"]), cwd=tmp_path, env=env)
    try:
        while not listens(port):
            assert server.poll() is None
            time.sleep(0.05)
        for path, status in {"/healthz": 200, "/readyz": 200, "/absent": 404}.items():
            connection = HTTPConnection(LOOPBACK, port, timeout=10)
            connection.request("GET", path)
            assert connection.getresponse().status == status
            connection.close()
    finally:
        server.terminate()
        server.wait(timeout=20)

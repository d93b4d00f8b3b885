"""Follows docs/adding-a-type.md in a copy of the model."""

import json
import os
import re
import shutil
import subprocess
import sys

from support.fleets import container
from support.tools import CHECKOUT

# Run in a process of its own, which imports the copy.
USE_IT = """
import json

import moorage_components as components
from moorage.report.reference import reference
from moorage_stacks.urns import Urn
from support.fleets import accepted, refusal, variables, with_resource
from support.mocks import deploy, urn_of

verdict = accepted(with_resource({"type": "memcached", "memory": "200Mi"}))
inputs, options = deploy(lambda: components.System("shop", components.SystemArgs(verdict.plan["shop"].on("dev"))))
(server,) = (key for key in inputs if key[0].endswith(":StatefulSet"))
urn = Urn.parse(f"urn:pulumi:dev::fleet::{urn_of(server, options)}")
print(json.dumps({
    "server": inputs[server],
    "token": urn.types[2],
    "part": urn.part,
    "inside": variables(verdict),
    "outside": variables(accepted(with_resource({"type": "memcached", "external": True}))),
    "typo": refusal(with_resource({"type": "memcached", "memroy": "200Mi"})),
    "reference": reference(),
}))
"""


def test_a_type_needs_only_its_folder_and_one_table(tmp_path):
    shutil.copytree(CHECKOUT / "platform/moorage", tmp_path / "platform/moorage")
    guide = (CHECKOUT / "docs/adding-a-type.md").read_text()
    path, code = re.search(r"`(\S+\.py)`:\n\n```python\n(.*?)```", guide, re.DOTALL).groups()
    (tmp_path / path).parent.mkdir()
    (tmp_path / path).write_text(code)
    with (tmp_path / "platform/moorage/kinds/__init__.py").open("a") as table:
        table.write("from moorage.kinds.memcached import MEMCACHED\nBUILT_IN_KINDS[MEMCACHED.name] = MEMCACHED\n")

    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "platform"), *sys.path])}
    run = subprocess.run([sys.executable, "-c", USE_IT], env=env, capture_output=True, text=True, check=False)

    assert run.returncode == 0, run.stderr
    seen = json.loads(run.stdout)
    assert container(seen["server"])["args"] == ["memcached", "-m", "160"]
    assert (seen["token"], seen["part"]) == ("moorage:index:Described.memcached", ["shop", "dev", "memcached", "store"])
    assert seen["inside"]["MEMCACHED_ADDR"] == "shop-store.shop-dev.svc:11211"
    assert seen["outside"]["MEMCACHED_ADDR"] == "shop-store-app/address"
    assert "did you mean 'memory'" in seen["typo"]
    assert "Items get 80% of it" in seen["reference"]

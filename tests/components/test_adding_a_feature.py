"""Follows docs/adding-a-feature.md in a copy of the model."""

import json
import os
import re
import shutil
import subprocess
import sys

from support.tools import CHECKOUT

# Run in a process of its own, which imports the copy.
USE_IT = """
import json

import moorage_components as components
from moorage.report.reference import reference
from moorage.report.schema import json_schema
from moorage_stacks.urns import Urn
from support.fleets import accepted, refusal, system
from support.mocks import deploy, urn_of

def shop(**keys):
    return system(environments={"dev": keys})

verdict = accepted(shop(contact="oncall@example.com"))
inputs, options = deploy(lambda: components.System("shop", components.SystemArgs(verdict.plan["shop"].on("dev"))))
(made,) = (key for key in inputs if key[0].endswith(":ConfigMap"))
print(json.dumps({
    "data": inputs[made]["data"],
    "part": Urn.parse(f"urn:pulumi:dev::fleet::{urn_of(made, options)}").part,
    "unasked": [part.type.name for part in accepted(shop()).plan["shop"].parts_on("dev")],
    "mistake": refusal(shop(contact="nobody")),
    "typo": refusal(shop(contcat="oncall@example.com")),
    "schema": list(json_schema("registry", verdict.sources.kinds)["$defs"]["EnvironmentSpec"]["properties"]),
    "reference": reference(),
}))
"""


def test_a_feature_needs_only_its_folder_and_one_line(tmp_path):
    shutil.copytree(CHECKOUT / "platform/moorage", tmp_path / "platform/moorage")
    guide = (CHECKOUT / "docs/adding-a-feature.md").read_text()
    path, code = re.search(r"`(\S+\.py)`:\n\n```python\n(.*?)```", guide, re.DOTALL).groups()
    (tmp_path / path).parent.mkdir()
    (tmp_path / path).with_name("__init__.py").touch()
    (tmp_path / path).write_text(code)
    with (tmp_path / "platform/moorage/features/table.py").open("a") as table:
        table.write("from moorage.features.contact.link import ContactFeature\nFEATURES += (ContactFeature(),)\n")

    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "platform"), *sys.path])}
    run = subprocess.run([sys.executable, "-c", USE_IT], env=env, capture_output=True, text=True, check=False)

    assert run.returncode == 0, run.stderr
    seen = json.loads(run.stdout)
    assert seen["data"] == {"contact": "oncall@example.com", "components": "api"}
    assert seen["part"] == ["shop", "dev", "contact", "contact"]
    assert seen["unasked"] == ["environment", "component"]
    assert seen["mistake"].startswith("shop: environments.dev.contact: this is not an email address")
    assert "did you mean 'contact'" in seen["typo"]
    assert "contact" in seen["schema"]
    assert "Whom to call about this environment." in seen["reference"]

"""Follows docs/adding-a-feature.md in a copy of the model."""

from support.guides import printed_after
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
    guide = (CHECKOUT / "docs/adding-a-feature.md").read_text()
    lines = "from moorage.features.contact.link import ContactFeature\nFEATURES += (ContactFeature(),)\n"

    seen = printed_after(tmp_path, guide, "features/table.py", lines, USE_IT)

    assert seen["data"] == {"contact": "oncall@example.com", "components": "api"}
    assert seen["part"] == ["shop", "dev", "contact", "contact"]
    assert seen["unasked"] == ["environment", "component"]
    assert seen["mistake"].startswith("shop: environments.dev.contact: this is not an email address")
    assert "did you mean 'contact'" in seen["typo"]
    assert "contact" in seen["schema"]
    assert "Whom to call about this environment." in seen["reference"]

"""Follows the last release's docs/adding-a-type.md, which adds a kind to Moorage itself, in a copy of the model."""

from support.fleets import container
from support.guides import printed_after
from support.released import released_code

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


def test_the_released_guides_kind_works_unchanged(tmp_path):
    released_code(tmp_path)
    guide = (tmp_path / "docs/adding-a-type.md").read_text()
    lines = "from moorage.kinds.memcached import MEMCACHED\nBUILT_IN_KINDS[MEMCACHED.name] = MEMCACHED\n"

    seen = printed_after(tmp_path / "fork", guide, "kinds/__init__.py", lines, USE_IT)

    assert container(seen["server"])["args"] == ["memcached", "-m", "160"]
    assert (seen["token"], seen["part"]) == ("moorage:index:Described.memcached", ["shop", "dev", "memcached", "store"])
    assert seen["inside"]["MEMCACHED_ADDR"] == "shop-store.shop-dev.svc:11211"
    assert seen["outside"]["MEMCACHED_ADDR"] == "shop-store-app/address"
    assert "did you mean 'memory'" in seen["typo"]
    assert "Items get 80% of it" in seen["reference"]

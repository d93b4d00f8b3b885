"""State after an update that failed, and the confirmation of changes, with a stand-in for the cluster."""

import json
from types import SimpleNamespace

import pytest

from moorage.core.objects import WAIT_FOR, as_applied
from moorage.core.part import PartId
from moorage.source.programs import ProgramFailed
from moorage_stacks.confirming import Confirmer, awaiting_confirmation
from moorage_stacks.kube import key_of
from moorage_stacks.state import State
from support.fleets import accepted, objects, with_resource

TYPES = "$".join(f"moorage:index:{name}" for name in ("System", "Environment", "Database"))


def cluster(system="shop", **keys):
    built = objects(accepted(with_resource({"type": "database", **keys}, system)))
    return as_applied(built["Cluster", f"{system}-dev", f"{system}-store"], 60)


@pytest.mark.parametrize("in_the_cluster", [17, 18])
def test_a_failed_update_counts_only_if_it_reached_the_cluster(in_the_cluster):
    resource = {
        "urn": f"urn:pulumi:dev::fleet::{TYPES}$kubernetes:postgresql.cnpg.io/v1:Cluster::shop/dev/store/shop-store",
        "inputs": cluster(version=17),
        "outputs": cluster(version=in_the_cluster) | {"__inputs": cluster(version=18)},
        "initErrors": ["it failed"],
    }
    state = State({"deployment": {"resources": [resource]}})
    assert state.resources[0]["inputs"] == cluster(version=in_the_cluster)
    assert state.deployed().part(PartId("shop", "dev", "database", "store")).record["version"] == in_the_cluster


def test_one_systems_object_does_not_keep_anothers_from_being_confirmed():
    bodies = [awaiting_confirmation(cluster(name)) for name in ("first", "second")]
    for body in bodies:
        body["metadata"]["generation"] = 1
    patched = []

    def patch(*args, stdin):
        if "first" in stdin:
            raise ProgramFailed("kubectl", "a webhook refuses it")
        patched.append(json.loads(stdin)["metadata"]["name"])

    live = {key_of(body): body for body in bodies}
    confirmer = Confirmer(SimpleNamespace(existing=lambda _: live, items=lambda *_: [], run=patch))
    for body in bodies:
        confirmer._transform(SimpleNamespace(props=body, resource=None, opts=None))
    ((key, reason),) = confirmer.unconfirmed(live, 0).items()
    assert (key[2], patched) == ("first-store", ["second-store"]) and "a webhook refuses it" in reason


def test_a_change_of_metadata_alone_needs_a_new_confirmation():
    before = cluster()
    after = before | {"metadata": before["metadata"] | {"labels": {"moorage.dev/owner": "another"}}}
    awaited = [awaiting_confirmation(body)["metadata"]["annotations"][WAIT_FOR] for body in (before, cluster(), after)]
    assert awaited[0] == awaited[1] != awaited[2]

"""Persistent volumes."""

import pytest

from support.fleets import accepted, body, container, objects, refusal, service, system

KEPT = {"path": "/data", "size": "2Gi"}
SHARED = KEPT | {"accessModes": ["ReadWriteMany"]}


def shop(volume=KEPT, name="files", **keys):
    return system(components={"api": service(volumes={name: volume}, **keys)})


@pytest.mark.parametrize(("volume", "strategy"), [(KEPT, "Recreate"), (SHARED, "RollingUpdate")])
def test_a_volume_is_protected_and_mounted_with_a_strategy_that_suits_it(volume, strategy):
    verdict = accepted(shop(volume))
    deployment = body(verdict, "Deployment", "api")
    assert objects(verdict)["PersistentVolumeClaim", "shop-dev", "api-files"].protected
    assert {"name": "files", "mountPath": "/data"} in container(deployment)["volumeMounts"]
    claim = {"name": "files", "persistentVolumeClaim": {"claimName": "api-files"}}
    assert claim in deployment["spec"]["template"]["spec"]["volumes"]
    assert deployment["spec"]["strategy"]["type"] == strategy


def test_an_instance_can_keep_what_is_scratch_elsewhere():
    instances = {"dev": {}, "prod": {"volumes": {"files": {"size": "9Gi"}}}}
    api = service(volumes={"files": "/data"}, instances=instances)
    verdict = accepted(system(components={"api": api}, environments=instances.keys()))
    assert not any(kind == "PersistentVolumeClaim" for kind, _, _ in objects(verdict))
    assert body(verdict, "PersistentVolumeClaim", "api-files", "shop-prod")["spec"]["resources"] == {
        "requests": {"storage": "9Gi"}
    }


def test_losing_a_pin_loses_no_volume():
    verdict = accepted(shop(), pinned=False, after=accepted(shop()))
    assert ("PersistentVolumeClaim", "shop-dev", "api-files") in objects(verdict)


REFUSED = {
    "only one pod can use it": shop(replicas=2),
    "may run 3": shop(scale={"max": 3, "on": {"cpu": 70}}),
    "has no path": shop({"size": "1Gi"}),
    "it is scratch space": shop({"path": "/data", "storageClass": "fast"}),
    "do not go together": shop(KEPT | {"accessModes": []}),
    "ends in a number": shop(name="1"),
    "as another volume, resource or secret is": shop(secrets=[{"name": "api-files", "generate": ["KEY"]}]),
}


@pytest.mark.parametrize(("message", "entry"), REFUSED.items(), ids=REFUSED)
def test_a_volume_that_cannot_work_is_refused(message, entry):
    assert message in refusal(entry)
    accepted(shop(SHARED, replicas=2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": "1Gi"}, "shrink"),
        ({"storageClass": "fast"}, "storageClass cannot change"),
        ({"accessModes": ["ReadWriteMany"]}, "accessModes cannot change"),
    ],
)
def test_a_volume_only_grows(change, message):
    deployed = accepted(shop())
    assert message in refusal(shop(KEPT | change), after=deployed)
    accepted(shop(KEPT | {"size": "3Gi", "path": "/elsewhere"}), after=deployed)


@pytest.mark.parametrize("new", [shop("/data"), shop(name="renamed"), system()], ids=["scratch", "renamed", "removed"])
def test_deleting_a_volume_takes_two_merges(new):
    policy = {"deletions": [{"system": "shop", "resource": "api-files", "expires": "2026-12-31"}]}
    deployed = accepted(shop())
    assert "resource: api-files" in refusal(new, after=deployed)
    assert "protection is still on" in refusal(new, after=deployed, policy=policy)
    accepted(new, after=accepted(shop(), after=deployed, policy=policy), policy=policy)

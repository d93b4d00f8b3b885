"""When a change has taken effect, and which pod is to blame when it has not."""

import json

import pytest

from moorage.core.models import deep_merged
from moorage.report.effect import outstanding
from moorage.report.pod_faults import last_lines, worst_fault
from support.fleets import accepted, with_resource

IMAGE = "postgresql:18.6"
SIZED = {"requests": {"cpu": "100m", "memory": "1Gi"}}
READY = {"conditions": [{"type": "Ready", "status": "True"}]}


def body(kind, name="db", **keys):
    metadata = {"name": name, "uid": name, "generation": 2, "ownerReferences": [{"uid": "db", "kind": "Cluster"}]}
    return deep_merged({"kind": kind, "metadata": metadata, "spec": {}}, keys)


def server(image=IMAGE, resources=SIZED, **keys):
    return deep_merged(
        body("Pod", "db-1", spec={"containers": [{"image": image, "resources": resources}]}, status=READY), keys
    )


CLUSTER = body("Cluster", spec={"imageName": IMAGE, "resources": SIZED, "storage": {"size": "2Gi"}})
ARCHIVING = deep_merged(CLUSTER, {"spec": {"plugins": [{}]}})
MUTATED = {"annotations": {"cnpg.io/podSpec": json.dumps(server()["spec"])}}
SET = body("StatefulSet", "db-server", spec={"replicas": 3})
ROLLED = {"observedGeneration": 2, "replicas": 3, "updatedReplicas": 3, "readyReplicas": 3}
RABBIT = body("RabbitmqCluster", status={"observedGeneration": 2})


def claim(size):
    return body("PersistentVolumeClaim", "db-1", spec={"resources": {"requests": {"storage": size}}})


def rollout(**status):
    return body("Rollout", status={"observedGeneration": "2", "currentPodHash": "new", **status})


def deployment(**status):
    return body("Deployment", spec={"replicas": 3, "selector": {"matchLabels": {"app": "api"}}}, status=ROLLED | status)


def stopping(app):
    return body("Pod", metadata={"labels": {"app": app}, "deletionTimestamp": "now"})


def on_disk(image):
    return CLUSTER | {"status": {"pgDataImageInfo": {"image": image}}}


# What is still to happen, then the object and its neighbours before that, and after.
CHANGES = [
    ("have not all restarted", [deployment(updatedReplicas=0)], [deployment()]),
    ("has not stopped", [deployment(), stopping("api")], [deployment(), stopping("another")]),
    ("still that of postgresql:17", [on_disk("postgresql:17")], [on_disk(IMAGE)]),
    ("has not restarted", [CLUSTER, server("postgresql:18.5")], [CLUSTER, server("mirror/it", metadata=MUTATED)]),
    (
        "has not restarted",
        [CLUSTER, server(resources={"requests": {"cpu": "100m", "memory": "2Gi"}})],
        [CLUSTER, server(resources={"requests": {"cpu": "0.1", "memory": "1024Mi"}})],
    ),
    (
        "has not restarted",
        [ARCHIVING, server()],
        [ARCHIVING, server(spec={"initContainers": [{"name": "plugin-barman-cloud"}]})],
    ),
    (
        "is not ready",
        [CLUSTER, server() | {"status": {}}],
        [CLUSTER, server(metadata={"ownerReferences": []}) | {"status": {}}],
    ),
    ("has not grown", [CLUSTER, claim("1Gi")], [CLUSTER, claim("2048Mi")]),
    ("has not been acted on", [RABBIT | {"status": {"observedGeneration": 1}}], [RABBIT]),
    (
        "not all restarted",
        [RABBIT, SET | {"status": ROLLED | {"updatedReplicas": 1}}],
        [RABBIT, SET | {"status": ROLLED}],
    ),
    (
        "has not been read",
        [body("ExternalSecret", status={"syncedResourceVersion": "1-abc"})],
        [body("ExternalSecret", status={"syncedResourceVersion": "2-abc"})],
    ),
    ("has not acted", [rollout(phase="Healthy", observedGeneration="1")], [rollout(phase="Healthy")]),
    ("first pods", [rollout(phase="Progressing")], [rollout(phase="Paused")]),
    (
        "first pods",
        [rollout(phase="Progressing", blueGreen={"activeSelector": "old"})],
        [rollout(phase="Progressing", blueGreen={"activeSelector": "new"})],
    ),
]


@pytest.mark.parametrize(("words", "before", "after"), CHANGES)
def test_a_change_is_outstanding_until_what_runs_shows_it(words, before, after):
    assert words in outstanding(before[0], before[1:])
    assert outstanding(after[0], after[1:]) is None


def ended(name, code, owner):
    state = {"terminated": {"exitCode": code, "reason": "Error"}}
    status = {"phase": "Failed", "containerStatuses": [{"name": "main", "state": state}]}
    return body("Pod", name, metadata={"ownerReferences": [{"kind": owner, "name": "it"}]}, status=status)


def test_a_jobs_failed_pod_is_blamed_before_a_slow_one_and_an_evicted_one_never():
    slow = body("Pod", "slow", status={"containerStatuses": [{"name": "main", "state": {"running": {}}}]})
    fault = worst_fault([slow, ended("upgrade", 1, "Job")])
    assert (fault.reason, fault.container) == ("pod upgrade failed (exit 1, Error)", "main")
    assert worst_fault([slow, ended("evicted", 137, "ReplicaSet")]).pod is slow
    assert worst_fault([ended("evicted", 137, "ReplicaSet")]) is None


def test_a_log_is_cut_to_its_last_messages():
    lines = [*map(str, range(20)), "", '{"msg": "stopping", "error": "no space", "ts": 1}', '{"other": 1}', "x" * 999]
    assert last_lines("\n".join(lines))[-4:] == ("19", "stopping: no space", '{"other": 1}', "x" * 300)
    assert len(last_lines("\n".join(lines))) == 10


def test_a_secret_is_hidden_however_a_log_escapes_it():
    log = ['p&"ss', r'{"msg": "bad p\u0026\"ss"}', r'{"url": "x:p\u0026\"ss@host"}']
    assert last_lines("\n".join(log), ['p&"ss']) == ("[secret]", "bad [secret]", '{"url": "x:[secret]@host"}')


def test_a_database_grows_only_where_its_own_storage_class_can():
    small, large = (with_resource({"type": "database", "storage": size}) for size in ("1Gi", "2Gi"))
    (finding,) = accepted(large, after=accepted(small)).findings
    own = body(
        "PersistentVolumeClaim",
        metadata={"labels": {"cnpg.io/cluster": "shop-store"}},
        spec={"storageClassName": "slow"},
    )
    fixed, growing = body("StorageClass", "slow"), {"allowVolumeExpansion": True}
    assert "slow cannot grow" in finding.evidence.fault([own, fixed, body("StorageClass", "fast") | growing], None)
    assert finding.evidence.fault([own, fixed | growing, claim("1Gi")], None) is None

"""Restores of databases and of volumes, and imports."""

import datetime
import json

import jsonpatch
import pytest

from moorage.core.models import deep_merged
from moorage.edit.restore import database_restore
from moorage.report.compare import compare
from moorage.report.review import review
from support.backups import CLUSTERS, TO_BUCKET, shop
from support.fleets import SOON, accepted, body, objects, refusal, service, system, variables, warnings

MOMENT = {"folder": "shop-db-pg17", "time": "2026-12-24T10:00:00+01:00"}
KEPT = MOMENT | {"keeps": 17}
FILES = {"backup": "shop-dev-20261224030000", "volumes": ["api-files"], "keeps": True}
DONE = FILES | {"step": "done"}


def database(*restores, **keys):
    return shop(db=TO_BUCKET | {"instances": {"dev": {"restores": list(restores), **keys}}})


def volumes(*restores, names=("files",), stage=TO_BUCKET):
    api = service(uses=["db"], volumes={name: {"path": f"/{name}", "size": "1Gi"} for name in names})
    return shop(api=api, stage=stage | {"restores": list(restores)})


def deployed(entry, **keys):
    return accepted(entry, clusters=CLUSTERS, **keys)


def refused(entry, **keys):
    return refusal(entry, clusters=CLUSTERS, **keys)


def allowing(resource, name):
    return {"deletions": [{"system": "shop", "resource": resource, "object": name, "expires": SOON}]}


def words(before, after):
    return [str(one) for own in review(compare(before, after), after, []).groups.values() for one in own]


def test_a_restore_starts_a_new_server_behind_the_same_variables_and_keeps_the_old_one():
    before = deployed(database())
    after = deployed(database(KEPT), after=before)
    new = body(after, "Cluster", "shop-db-r1")["spec"]
    assert new["bootstrap"]["recovery"]["recoveryTarget"] == {"targetTime": "2026-12-24T09:00:00Z"}
    assert new["externalClusters"][0]["plugin"]["parameters"]["serverName"] == "shop-db-pg17"
    assert new["plugins"][0]["parameters"]["serverName"] == "shop-db-r1-pg17"
    assert body(after, "Cluster", "shop-db")["spec"] == body(before, "Cluster", "shop-db")["spec"]
    assert variables(after) == variables(before)
    was, now = (objects(one)["Secret", "shop-dev", "shop-db-app"] for one in (before, after))
    assert now.secret_values["host"] == ("shop-db-r1-rw.shop-dev.svc",) and now.passwords == was.passwords
    assert "component api: restarts" in words(before, after)
    assert any("its users move from shop-db to shop-db-r1" in line for line in words(before, after))


@pytest.mark.parametrize(
    ("kept", "dropped", "resource", "kind", "old", "new"),
    [
        (database(KEPT), database(MOMENT), "db", "Cluster", "shop-db", "shop-db-r1"),
        (
            volumes(DONE),
            volumes(DONE | {"keeps": False}),
            "api-files",
            "PersistentVolumeClaim",
            "api-files",
            "api-files-r1",
        ),
    ],
)
def test_what_a_restore_replaced_goes_in_two_steps_that_leave_the_new_copy_protected(
    kept, dropped, resource, kind, old, new
):
    restored, policy = deployed(kept), allowing(resource, old)
    assert f"resource: {resource}, object: {old}," in refused(dropped, after=restored)
    assert "its protection is still on" in refused(dropped, after=restored, policy=policy)
    lifted = deployed(kept, after=restored, policy=policy)
    assert [objects(lifted)[kind, "shop-dev", name].protected for name in (old, new)] == [False, True]
    assert review(compare(restored, lifted), lifted, []).headline.count("data loses its protection")
    gone = deployed(dropped, after=lifted, policy=policy)
    assert (kind, "shop-dev", old) not in objects(gone)
    assert any(f"deletes {old}, with its data" in line for line in words(lifted, gone))


@pytest.mark.parametrize(
    ("was", "now", "message"),
    [
        ([KEPT], [KEPT | {"time": "2026-12-23T00:00:00Z"}], "a restore that has been made cannot change"),
        ([MOMENT], [KEPT], "the server shop-db is not there"),
        ([], [KEPT | {"keeps": 16}], "write keeps: 17"),
        ([], [KEPT | {"folder": "shop-db-pg16"}], "cannot read the archive shop-db-pg16"),
        ([], [MOMENT], "this deletes the server shop-db and its data"),
        ([], [KEPT | {"time": "2026-12-24 10:00"}], "is not a time with its zone"),
    ],
)
def test_a_restore_that_would_lose_or_invent_data_is_refused(was, now, message):
    before = deployed(database(*was))
    assert message in refused(database(*now), after=before)
    deployed(database(*was, KEPT), after=before)


def test_a_restore_belongs_to_one_instance_and_needs_its_archive():
    assert "move it under instances" in refused(shop(db=TO_BUCKET | {"restores": [KEPT]}))
    assert "keep backup set" in refused(shop(db={"instances": {"dev": {"restores": [KEPT]}}}))


def test_only_a_new_database_starts_from_an_import():
    source = {"host": "old.example.com", "database": "legacy", "user": "reader"}
    verdict = deployed(database(importFrom=source))
    (origin,) = body(verdict, "Cluster", "shop-db")["spec"]["externalClusters"]
    fetched = body(verdict, "ExternalSecret", origin["password"]["name"])["spec"]["data"]
    assert fetched == [{"secretKey": "password", "remoteRef": {"key": "shop-dev-db-import", "property": "password"}}]
    assert "only a new database starts from an import" in refused(
        database(importFrom=source), after=deployed(database())
    )
    deployed(database(), after=verdict)


def mounted(verdict):
    listed = body(verdict, "Deployment", "api")["spec"]["template"]["spec"]["volumes"]
    return [one["persistentVolumeClaim"]["claimName"] for one in listed if "persistentVolumeClaim" in one]


def restore_of(verdict):
    return next((built.body for (kind, _, _), built in objects(verdict).items() if kind == "Restore"), None)


def test_volumes_are_filled_beside_the_old_ones_and_used_only_once_velero_has_finished():
    before = deployed(volumes())
    copying = deployed(volumes(FILES), after=before)
    assert mounted(copying) == ["api-files"] and "component api: restarts, with downtime" in words(before, copying)
    assert restore_of(copying)["spec"]["includedNamespaces"] == ["shop-dev"]
    done = deployed(volumes(DONE), after=copying)
    assert mounted(done) == ["api-files-r1"] and restore_of(done) is None

    def fault(owner=restore_of(copying)["metadata"]["name"], pod="api-7d9c-x2x", phase="Completed"):  # noqa: B008
        spec = {"pod": {"name": pod}, "volume": "files"}
        copy = {"metadata": {"ownerReferences": [{"name": owner}]}, "spec": spec, "status": {"phase": phase}}
        return done.findings[0].evidence.fault([copy], None)

    assert fault() is None
    assert fault(owner="another") and fault(pod="api-v2-7d9c-x2x") and fault(phase="InProgress")
    assert "would start empty" in refused(volumes(DONE), after=before)


def test_a_restored_pod_only_waits_for_its_new_claim():
    """The rules are applied as Velero's source applies them."""
    copying = deployed(volumes(FILES))
    rules = json.loads(
        body(copying, "ConfigMap", restore_of(copying)["metadata"]["name"], "velero")["data"]["rules.json"]
    )
    pod = body(copying, "Deployment", "api")["spec"]["template"]
    waits = {"name": "restore-wait", "image": "elsewhere.example.com/velero:v1", "volumeMounts": [{"name": "files"}]}
    pod["spec"]["initContainers"] = [waits, {"name": "own"}]
    for rule in (rule for rule in rules["resourceModifierRules"] if rule["conditions"]["groupResource"] == "pods"):
        pod = jsonpatch.apply_patch(pod, [{"op": one["operation"], **one} for one in rule.get("patches", [])])
        for patch in rule.get("mergePatches", []):
            pod = deep_merged(pod, json.loads(patch["patchData"]))
    assert pod["metadata"]["labels"] == {"velero.io/exclude-from-backup": "true"} and "waiting" not in pod["spec"]
    assert pod["spec"]["initContainers"] == [waits | {"image": pod["spec"]["containers"][0]["image"]}]
    assert pod["spec"]["volumes"] == [{"name": "files", "persistentVolumeClaim": {"claimName": "api-files-r1"}}]
    assert [one["name"] for one in pod["spec"]["containers"]] == ["copied"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (volumes(FILES | {"backup": "bank-dev-20261224030000"}), "is not a backup of this environment"),
        (volumes(FILES | {"backup": "shop-dev-eu-20261224030000"}), "is not a backup of this environment"),
        (volumes(FILES | {"volumes": ["api-file"]}), "did you mean 'api-files'?"),
        (volumes(FILES, names=("files", "index")), "add api-index"),
        (volumes(FILES, FILES), "only the last restore can be under way"),
        (volumes(FILES, stage={}), "put that back"),
    ],
)
def test_a_volume_restore_that_could_not_work_is_refused(entry, message):
    assert message in refused(entry)
    deployed(volumes(DONE, FILES))


def test_users_move_to_a_restored_server_only_once_it_is_ready():
    def order(entry):
        built = objects(deployed(entry))
        return built["Secret", "shop-dev", "shop-db-app"].after, built["Cluster", "shop-dev", "shop-db-r1"].after

    assert order(database(KEPT)) == (("Cluster/shop-db-r1",), ("ObjectStore/shop-db",))
    # With no old server, there is nobody to keep there, and the new one needs its password.
    assert order(database(MOMENT)) == ((), ("Secret/shop-db-app", "ObjectStore/shop-db"))


def named(length, **keys):
    entry, name = shop(), "d" * (length - len("shop-"))
    entry["resources"][name] = entry["resources"].pop("db") | TO_BUCKET | keys
    entry["components"]["api"]["uses"] = [name]
    return entry


def test_a_name_that_the_operators_jobs_cannot_extend_is_refused_only_where_it_is_new():
    long = deployed(named(48))
    assert "unless it is already deployed" in warnings(long)[0]
    assert "more than 47 can never be upgraded" in refused(named(48), after=deployed(system(components={})))
    assert warnings(deployed(named(47))) == warnings(deployed(named(48), after=long)) == []
    assert "cannot upgrade a server" in refused(named(48, version=18), after=long)
    deployed(named(47, version=18), after=deployed(named(47)))


@pytest.mark.parametrize("length", [44, 45, 50])
def test_a_database_of_any_name_can_be_restored(length):
    restore = {"folder": f"shop-{'d' * (length - 5)}-pg17", "keeps": 17}
    verdict = deployed(named(length, instances={"dev": {"restores": [restore]}}), after=deployed(named(length)))
    (server,) = (name for kind, _, name in objects(verdict) if kind == "Cluster" and name.endswith("-r1"))
    assert len(f"{server}-1-full-recovery") <= 63
    assert server.startswith(restore["folder"][:-5]) == (length == 44)


@pytest.mark.parametrize("earlier", [KEPT, MOMENT], ids=["beside the old server", "on a new cluster"])
def test_a_retry_reads_the_archive_that_the_failed_restore_read(earlier):
    def retried(has_failed):
        keys = {"time": None, "folder": None, "is_lost": False, "now": datetime.datetime.now(datetime.UTC)}
        step = database_restore(deployed(database(earlier)), "shop/db", "dev", last_has_failed=has_failed, **keys)
        return step.wanted.folder, ["--from shop-db-pg17" in warning for warning in step.warnings]

    assert retried(True) == ("shop-db-pg17", [])
    assert retried(False) == ("shop-db-r1-pg17", [])
    assert retried(None) == ("shop-db-r1-pg17", [True])

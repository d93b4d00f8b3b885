"""Scheduled jobs and migrations."""

import pytest

from moorage.report.compare import compare
from support.fleets import accepted, body, cluster, container, objects, refusal, service, system
from support.kubernetes import Network, selects

NIGHTLY = {"report": {"command": ["report"], "schedule": "30 3 * * *"}}
MIGRATE = {"command": ["migrate"]}


def shop(name="api", **keys):
    api = service(**{"uses": ["db"], "env": {"A": "1"}, "args": ["serve"], "jobs": NIGHTLY, "migrate": MIGRATE, **keys})
    return system(components={name: api}, resources={"db": {"type": "database"}})


def migration_of(verdict):
    (job,) = (built for (kind, _, _), built in objects(verdict).items() if kind == "Job")
    return job


def tasks_of(verdict):
    return [migration_of(verdict).body, body(verdict, "CronJob", "api-report")["spec"]["jobTemplate"]]


def test_a_task_has_the_components_image_variables_and_network_but_none_of_its_traffic():
    verdict = accepted(shop(replicas=2, egress="closed"))
    deployment = body(verdict, "Deployment", "api")
    network = Network([built.body for built in objects(verdict).values()])
    serving = [
        deployment["spec"]["selector"],
        body(verdict, "PodDisruptionBudget", "api")["spec"]["selector"],
        {"matchLabels": body(verdict, "Service", "api")["spec"]["selector"]},
    ]
    assert all(selects(selector, deployment["spec"]["template"]["metadata"]["labels"]) for selector in serving)
    for task in tasks_of(verdict):
        own, labels = container(task), task["spec"]["template"]["metadata"]["labels"]
        assert all(own[key] == container(deployment)[key] for key in ("image", "env", "securityContext", "resources"))
        assert not own.keys() & {"args", "ports", "livenessProbe", "readinessProbe"}
        assert not any(selects(selector, labels) for selector in serving)
        assert network.connects(("shop-dev", labels), network.pods["shop-dev", "shop-db"], 5432)
        assert not network.connects(("shop-dev", labels), ("elsewhere", {}), 443)


def test_a_task_mounts_only_the_volumes_that_pods_can_share():
    volumes = {
        "own": {"path": "/own", "size": "1Gi"},
        "shared": {"path": "/shared", "size": "1Gi", "accessModes": ["ReadWriteMany"]},
    }
    for task in tasks_of(accepted(shop(volumes=volumes))):
        assert [mount["mountPath"] for mount in container(task)["volumeMounts"]] == ["/shared", "/tmp"]


def test_a_migration_runs_again_only_for_a_new_image_or_command():
    first = accepted(shop())
    name = migration_of(first).name
    edited = accepted(shop(replicas=3, env={"A": "2"}, uses=[], migrate=MIGRATE | {"timeout": "9m"}))
    assert migration_of(edited).name == name
    assert "Job" not in {change.kind for change in compare(first, accepted(shop(env={"A": "2"})))}
    assert migration_of(accepted(shop(migrate={"command": ["migrate", "--all"]}))).name != name
    assert migration_of(accepted(shop(), files={"pins/shop/dev.yaml": "api: {tag: '2'}"})).name != name


def test_deployed_jobs_keep_the_names_that_the_first_release_gave_them():
    built = objects(accepted(shop(jobs={"once": {"command": ["index"]}})))
    names = {one.formerly or one.name for (kind, _, _), one in built.items() if kind == "Job"}
    assert names == {"api-migrate-e01c2fee", "api-once-cb4d2408"}


def test_a_task_waits_for_what_it_uses_with_an_image_that_the_namespace_admits():
    mirrored = {"dev": cluster(images={"docker.io/": "mirror.example/"})}
    verdict = accepted(shop(), clusters=mirrored, policy={"registries": ["ghcr.io/acme/"]})
    for task in tasks_of(verdict):
        (waiting,) = task["spec"]["template"]["spec"]["initContainers"]
        assert "shop-db-rw.shop-dev.svc 5432 || exit 1" in waiting["command"][-1]
        assert waiting["image"].startswith("mirror.example/library/busybox:")
    admitted = body(verdict, "Namespace", "shop-dev")["metadata"]["annotations"]["moorage.dev/registries"]
    assert "mirror.example/library/busybox" in admitted.split(",")


def test_a_task_that_uses_nothing_does_not_wait():
    assert "initContainers" not in migration_of(accepted(shop(uses=[]))).body["spec"]["template"]["spec"]


def test_all_that_runs_a_version_waits_for_its_migration():
    entry = shop()
    entry["components"] = {"a-worker": {"type": "worker", "imageFrom": "api"}, **entry["components"]}
    verdict = accepted(entry)
    for key in (("Deployment", "shop-dev", "api"), ("CronJob", "shop-dev", "api-report")):
        assert migration_of(verdict).key in objects(verdict)[key].after
    holder, worker = (part for part in verdict.plan["shop"].parts_on("dev") if part.id.type == "component")
    assert holder.id in worker.after

    entry["components"]["a-worker"]["migrate"] = MIGRATE
    assert "move it to 'api'" in refusal(entry)


def scheduled(schedule):
    return shop(jobs={"report": {"command": ["report"], "schedule": schedule}})


@pytest.mark.parametrize("schedule", ["*/5 * * * *", "0 9-17/2 1,15 JAN-jun mon-fri", "0 0 ? * 0", "@daily"])
def test_a_schedule_reaches_the_cluster_unchanged(schedule):
    assert body(accepted(scheduled(schedule)), "CronJob", "api-report")["spec"]["schedule"] == schedule


REFUSED = {
    "write five fields": scheduled("0 0 3 * * *"),
    "not a valid minute": scheduled("*/0 * * * *"),
    "not a valid hour": scheduled("0 17-9 * * *"),
    "not a valid day of the month": scheduled("0 0 L * *"),
    "not a valid day of the week": scheduled("0 0 * * 7"),
    "more than 52 characters": shop(jobs={"x" * 49: NIGHTLY["report"]}),
    "shorten that name to 46": shop("x" * 47, jobs={}),
    "instances.dev.migrate": shop(instances={"dev": {"migrate": None}}),
    "from 1s to 30m": shop(migrate=MIGRATE | {"timeout": "2h"}),
    "command": shop(migrate={"command": []}),
}


@pytest.mark.parametrize(("message", "entry"), REFUSED.items(), ids=REFUSED)
def test_a_task_that_cannot_run_is_refused(message, entry):
    assert message in refusal(entry)
    accepted(shop(jobs={"x" * 48: NIGHTLY["report"]}, migrate=MIGRATE | {"timeout": "30m"}))

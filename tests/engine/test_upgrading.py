"""A stack that the last release deployed, taken over by this code."""

import pytest

from moorage_stacks.state import revealed
from support.fleets import dump, service
from support.live import LiveFleet
from support.released import released_code

pytestmark = pytest.mark.usefixtures("with_real_crds")


def with_jobs(live, name, **keys):
    jobs = {"once": {"command": ["index"]}, "nightly": {"command": ["report"], "schedule": "@daily"}}
    api = service(image="ghcr.io/stefanprodan/podinfo", uses=["db"], migrate={"command": ["migrate"]}, jobs=jobs)
    entry = live.system(name, {"api": api | keys}, resources={"db": {"type": "database"}}) | {"owner": "team-shop"}
    live.write({f"systems/{name}.yaml": dump(entry), f"pins/{name}/{live.stack}.yaml": "api: {tag: 6.14.1}"})


def identities(live):
    """Each object's UID, and each Secret's values, by what it is."""
    resources = live.pulumi("stack", "export", "--show-secrets").json["deployment"]["resources"]
    made = (revealed(one["outputs"]) for one in resources if "kind" in one.get("inputs", {}))
    return {
        (body["kind"], body["metadata"].get("namespace"), body["metadata"]["name"]): (
            body["metadata"]["uid"],
            body["kind"] == "Secret" and body["data"],
        )
        for body in made
    }


def test_nothing_is_replaced_no_password_changes_and_no_job_runs_again(tmp_path, plane):
    (release := tmp_path / "release").mkdir()
    released, live = released_code(release), LiveFleet(tmp_path, plane)
    # The release's own sample, with its production environment under this test's name.
    for path in ("registry.yaml", "policy.yaml", "Pulumi.dev.yaml", "Pulumi.prod.yaml", "systems/*", "pins/*/*"):
        for file in release.glob(path):
            name, text = str(file.relative_to(release)), file.read_text()
            text = (
                text.replace("staging", f"s{live.stack}")
                .replace("prod:", f"{live.stack}:")
                .replace("prod]", f"{live.stack}]")
            )
            live.write({name.replace("staging", f"s{live.stack}").replace("prod", live.stack): text})
    for name in ("same", "edited"):
        with_jobs(live, name)
    live.create_stack()
    live.plain_up(env=released)
    before = identities(live)
    assert {"Cluster", "StatefulSet", "Secret", "Job", "CronJob", "HTTPRoute", "Schedule"} <= {key[0] for key in before}

    # Also where the upgrade comes together with a change that once meant another run.
    with_jobs(live, "edited", env={"GREETING": "hello"})
    said = live.up().out
    after = identities(live)
    gone = {key: one for key, one in before.items() if after.get(key) != one}
    # That sample's email receiver had no mail server, which broke every team's alerts.
    assert "monitoring.smtp" in said
    assert {(kind, namespace) for kind, namespace, _ in gone} == {
        ("AlertmanagerConfig", live.namespace("reader")),
        ("Job", live.namespace("edited")),
    }
    assert [name[:8] for kind, _, name in gone if kind == "Job"] == ["api-once"]
    assert "migration" not in said
    assert sum(kind == "Job" for kind, _, _ in after) == sum(kind == "Job" for kind, _, _ in before) == 4

    assert "no system" in live.moorage("preview", live.stack, "--changed").err
    live.moorage("drift", live.stack)

    # Nor does a job run again when the state is lost, though none has the name or the spec that is declared today.
    live.create_stack()
    live.moorage("adopt", live.stack, "--yes", "--system=same", "--system=edited")
    adopted = identities(live)
    assert adopted.items() <= after.items() and sum(kind == "Job" for kind, _, _ in adopted) == 4
    assert "is not in the cluster" not in live.moorage("status", live.stack, "--system=edited", code=None).out

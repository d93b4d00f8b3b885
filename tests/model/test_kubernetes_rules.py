"""What teams write in Kubernetes' own form is held to Kubernetes' rules. tests/engine compares with the API server."""

import pytest

from moorage.core.models import deep_merged
from support.fleets import accepted, body, container, dump, judged, refusal, service, system
from support.manifests import deployment, thing, with_container


def shop(**keys):
    return system(components={"api": service(**keys)})


def cron_job(schedule):
    template = deployment(restartPolicy="Never")["spec"]["template"]
    return thing("batch/v1", "CronJob", spec={"schedule": schedule, "jobTemplate": {"spec": {"template": template}}})


def mounting(name):
    volumes = deployment(volumes=[{"name": "cache", "emptyDir": {}}])
    return deep_merged(volumes, with_container(volumeMounts=[{"name": name, "mountPath": "/cache"}]))


MANIFESTS = {
    "did you mean 'imagePullPolicy'?": (
        with_container(imagePulPolicy="Never"),
        with_container(imagePullPolicy="Never"),
    ),
    "did you mean 'Always'?": (with_container(imagePullPolicy="always"), with_container(imagePullPolicy="Always")),
    "put quotes round it": tuple(with_container(env=[{"name": "A", "value": value}]) for value in (1, "1")),
    "needs containerPort": (with_container(ports=[{"name": "web"}]), with_container(ports=[{"containerPort": 80}])),
    "from 1 to 65535": tuple(with_container(ports=[{"containerPort": port}]) for port in (65536, 65535)),
    "is used 2 times": tuple(with_container(env=[{"name": "A"}, {"name": name}]) for name in "AB"),
    "the pod has no volume 'cach'": (mounting("cach"), mounting("cache")),
    "is not a schedule": (cron_job("nightly"), cron_job("@every 1h")),
    "needs this to be Always": (deployment(restartPolicy="Never"), deployment(restartPolicy="Always")),
}
POD_SPECS = {
    "did you mean 'NoSchedule'?": [
        {"tolerations": [{"key": "a", "effect": one}]} for one in ("NoShedule", "NoSchedule")
    ],
    "takes no value": [{"tolerations": [{"key": "a", "operator": one, "value": "b"}]} for one in ("Exists", "Equal")],
    "does not accept 'a b'": [{"nodeSelector": {"pool": one}} for one in ("a b", "a-b")],
}


@pytest.mark.parametrize("message", MANIFESTS)
def test_a_manifest_that_the_api_server_would_refuse_is_refused(message):
    wrong, right = MANIFESTS[message]
    assert message in refusal(shop(extraManifests=[wrong]))
    accepted(shop(extraManifests=[right]))


@pytest.mark.parametrize("message", POD_SPECS)
def test_so_is_a_pod_spec(message):
    wrong, right = POD_SPECS[message]
    assert message in refusal(shop(podSpec=wrong))
    accepted(shop(podSpec=right))


def test_the_problem_is_on_the_fields_own_line():
    verdict = judged(shop(extraManifests=[with_container(imagePulPolicy="Never")]))
    (problem,) = (one for one in verdict.problems if one.is_error)
    assert "imagePulPolicy" in verdict.sources.files.read(problem.file).decode().splitlines()[problem.line - 1]


@pytest.mark.parametrize("is_list", [False, True])
def test_a_problem_in_a_file_names_that_files_line(is_list):
    bodies = [thing("v1", "ConfigMap"), with_container(imagePulPolicy="Never")]
    text = dump({"kind": "List", "items": bodies}) if is_list else "---\n".join(map(dump, bodies))
    line = text[: text.index("imagePulPolicy")].count("\n") + 1
    assert f"more.yaml:{line}: Deployment/side" in refusal(
        shop(extraManifests=["more.yaml"]), files={"more.yaml": text}
    )


@pytest.mark.parametrize(("grace", "sleep"), [(60, 5), (2, 2), (0, None)])
def test_a_pod_sleeps_no_longer_than_its_grace_period(grace, sleep):
    made = body(accepted(shop(podSpec={"terminationGracePeriodSeconds": grace})), "Deployment", "api")
    assert container(made).get("lifecycle") == (sleep and {"preStop": {"sleep": {"seconds": sleep}}})

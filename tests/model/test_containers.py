"""Init containers, sidecars, secrets as files, identity, podSpec and one-off jobs."""

import pytest

from support.fleets import accepted, body, container, judged, objects, refusal, service, system, warnings

PROXY = {"image": "ghcr.io/acme/proxy:2.1"}
ROLE = "eks.amazonaws.com/role-arn"
POLICY = {
    "registries": ["ghcr.io/acme/"],
    "priorityClasses": ["batch"],
    "serviceAccountAnnotations": {ROLE: ["role/{system}-{env}"]},
    "systems": {"shop": {"serviceAccountAnnotations": {ROLE: ["legacy/*"]}}},
}


def shop(environments=("dev",), **keys):
    return system(
        components={"api": service(uses=["db"], **keys)},
        environments=environments,
        resources={"db": {"type": "database"}},
    )


def pod(verdict, kind="Deployment", name="api"):
    return body(verdict, kind, name)["spec"]["template"]["spec"]


def env_of(one):
    return [entry["name"] for entry in one.get("env", [])]


def test_sidecars_start_first_and_another_image_gets_only_the_variables_that_it_names():
    proxy = PROXY | {"env": {"TARGET": "${PGHOST}:5432", "PORT": "9"}, "user": 101}
    inits = {"second": {"args": ["2"]}, "first": {"env": {"STEP": "1"}}}
    spec = pod(accepted(shop(initContainers=inits, sidecars={"proxy": proxy}, env={"A": "1"}, secretRefs=["own"])))
    beside, second, first = spec["initContainers"]
    assert [(one["name"], one.get("restartPolicy")) for one in (beside, second, first)] == [
        ("proxy", "Always"),
        ("second", None),
        ("first", None),
    ]
    assert env_of(beside) == ["PGHOST", "PORT", "TARGET"] and "envFrom" not in beside
    assert beside["env"][1]["value"] == "9" and beside["securityContext"]["runAsUser"] == 101
    (main,) = spec["containers"]
    assert (first["image"], first["envFrom"]) == (main["image"], main["envFrom"])
    assert env_of(first) == [*env_of(main), "STEP"]
    assert all(
        one["securityContext"]["readOnlyRootFilesystem"] and one["volumeMounts"] == main["volumeMounts"]
        for one in (beside, first)
    )


def test_an_instance_changes_one_key_of_a_sidecar():
    override = {"dev": {"sidecars": {"proxy": {"image": "ghcr.io/acme/proxy:3", "env": {"B": "2"}}}}}
    verdict = accepted(shop(sidecars={"proxy": PROXY | {"env": {"A": "1"}}}, instances=override))
    (proxy,) = pod(verdict)["initContainers"]
    assert (proxy["image"], env_of(proxy)) == ("ghcr.io/acme/proxy:3", ["A", "B"])


def test_a_job_gets_sidecars_but_no_init_containers():
    verdict = accepted(shop(migrate={"command": ["m"]}, sidecars={"proxy": PROXY}, initContainers={"wait": {}}))
    (job,) = (name for kind, _, name in objects(verdict) if kind == "Job")
    assert [one["name"] for one in pod(verdict, "Job", job)["initContainers"]] == ["proxy", "wait-for-resources"]


def test_a_sidecar_counts_against_ceilings():
    tiers = {"tiers": {"dev": {"ceilings": {"memory": "1Gi"}}}}
    accepted(shop(initContainers={"wait": {}}), policy=tiers)
    assert "memory 1536Mi is above the ceiling" in refusal(shop(sidecars={"a": {}, "b": {}}), policy=tiers)


def test_a_sidecars_image_must_be_within_policy():
    accepted(shop(["prod"], sidecars={"proxy": PROXY}), policy=POLICY)
    for image, message in (("nginx:1", "not allowed"), ("ghcr.io/acme/proxy:latest", "'latest'")):
        assert message in refusal(shop(["prod"], sidecars={"proxy": {"image": image}}), policy=POLICY)


def test_a_secret_is_files_for_one_component_and_variables_for_another():
    keys = {"name": "keys", "generate": ["SIGNING"], "path": "/run/keys"}
    components = {
        "api": service(secrets=[keys], secretRefs=[{"name": "ca.pem", "path": "/ca"}]),
        "web": service(secrets=["keys"]),
    }
    verdict = accepted(system(components=components))
    api = body(verdict, "Deployment", "api")
    sources = {one["name"]: one.get("secret", {}).get("secretName") for one in pod(verdict)["volumes"]}
    mounts = {one["mountPath"]: sources[one["name"]] for one in container(api)["volumeMounts"]}
    assert mounts == {"/tmp": None, "/run/keys": "keys", "/ca": "ca.pem"}
    assert env_of(container(api)) == ["PORT"] and "envFrom" not in container(api)
    assert "SIGNING" in env_of(container(body(verdict, "Deployment", "web")))


def test_rotating_a_secret_restarts_the_pods_that_read_it_as_files():
    def annotations(rotation):
        keys = {"name": "keys", "generate": ["SIGNING"], "path": "/run/keys", "rotation": rotation}
        return body(accepted(shop(secrets=[keys])), "Deployment", "api")["spec"]["template"]["metadata"]["annotations"]

    assert annotations(1) != annotations(0)


def test_an_instance_moves_a_secrets_files():
    own = {"secrets": [{"name": "keys", "generate": ["A"], "path": "/a"}]}
    moved = {"dev": {"secrets": [{"name": "keys", "path": "/b", "variables": True}]}}
    api = container(body(accepted(shop(**own, instances=moved)), "Deployment", "api"))
    assert api["volumeMounts"][-1]["mountPath"] == "/b" and "A" in env_of(api)


@pytest.mark.parametrize(("value", "filled"), [("role/{system}-{env}", "role/shop-dev"), ("legacy/a", "legacy/a")])
def test_an_identity_within_policy_reaches_the_account_and_restarts_the_pods(value, filled):
    verdict = accepted(shop(serviceAccount={"annotations": {ROLE: value}}), policy=POLICY)
    assert body(verdict, "ServiceAccount", "api")["metadata"]["annotations"] == {ROLE: filled}
    templates = [body(one, "Deployment", "api")["spec"]["template"] for one in (verdict, accepted(shop()))]
    assert templates[0]["metadata"] != templates[1]["metadata"]
    assert not pod(verdict)["automountServiceAccountToken"]
    assert pod(accepted(shop(serviceAccount={"token": True})))["automountServiceAccountToken"]


def test_pod_spec_merges_over_the_pod_and_its_jobs():
    fields = {
        "nodeSelector": {"pool": "a"},
        "securityContext": {"supplementalGroups": [5]},
        "priorityClassName": "batch",
    }
    instances = {"dev": {"podSpec": {"nodeSelector": {"zone": "b"}}}}
    jobs = {"tidy": {"command": ["t"], "schedule": "@daily"}}
    verdict = accepted(shop(podSpec=fields, instances=instances, jobs=jobs), policy=POLICY)
    for spec in (pod(verdict), body(verdict, "CronJob", "api-tidy")["spec"]["jobTemplate"]["spec"]["template"]["spec"]):
        assert spec["nodeSelector"] == {"pool": "a", "zone": "b"}
        assert spec["securityContext"]["supplementalGroups"] == [5] and spec["securityContext"]["runAsNonRoot"]


def test_a_job_with_no_schedule_runs_once_after_each_release():
    def job(tag):
        verdict = accepted(
            shop(jobs={"seed": {"command": ["seed"]}}), files={"pins/shop/dev.yaml": f"api: {{tag: {tag}}}"}
        )
        (found,) = (built for built in objects(verdict).values() if built.kind in ("Job", "CronJob"))
        return found

    assert job("1").kind == "Job" and job("1").after == ("Deployment/api",) and job("1").wait_seconds == 0
    assert job("1").name == job("1").name != job("2").name


def paying(**keys):
    pay = {"host": "api.pay.example", "instances": {"dev": {"host": "test.pay.example"}}, **keys}
    return system(components={"api": service(uses=["pay"], egress="closed")}, externalServices={"pay": pay})


def test_an_external_service_gives_an_alias_variables_and_egress():

    verdict = accepted(paying(cidrs=["192.0.2.0/24"]))
    assert body(verdict, "Service", "pay")["spec"] == {"type": "ExternalName", "externalName": "test.pay.example"}
    given = {one["name"]: one["value"] for one in container(body(verdict, "Deployment", "api"))["env"]}
    assert (given["PAY_URL"], given["PAY_ADDR"]) == ("https://test.pay.example", "test.pay.example:443")
    allowed = {"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}], "ports": [{"protocol": "TCP", "port": 443}]}
    assert allowed in body(verdict, "NetworkPolicy", "api")["spec"]["egress"] and warnings(verdict) == []


def test_closed_egress_warns_of_an_external_service_with_no_cidrs():
    assert "cannot reach 'pay'" in warnings(judged(paying()))[0]


def test_an_external_service_cannot_be_in_the_cluster():
    assert "within the cluster" in refusal(paying(host="db.other-prod.svc"))


REFUSED = {
    "an image with its version": shop(sidecars={"proxy": {"image": "nginx"}}),
    "another of its containers is called 'api'": shop(sidecars={"api": PROXY}),
    "another of its containers is called 'x'": shop(sidecars={"x": PROXY}, initContainers={"x": {}}),
    "no port of its own": shop(sidecars={"proxy": PROXY | {"probes": {"liveness": "/"}}}),
    "sidecars.proxy.env.TOKEN: this looks like a secret": shop(sidecars={"proxy": PROXY | {"env": {"TOKEN": "x"}}}),
    "is not a variable that Moorage gives": shop(initContainers={"x": {"env": {"A": "${NOPE}"}}}),
    "PGHOST is given by": shop(initContainers={"x": {"env": {"PGHOST": "other"}}}),
    "something else is mounted at '/tmp'": shop(secretRefs=[{"name": "a", "path": "/tmp"}]),
    "nothing would read it": shop(secretRefs=[{"name": "a", "variables": False}]),
    "another team's identity": shop(serviceAccount={"annotations": {ROLE: "role/bank-dev"}}),
    "write `migrate`": shop(jobs={"migrate": {"command": ["m"]}}),
    "podSpec never sets containers": shop(podSpec={"containers": []}),
    "podSpec never sets volumes": shop(podSpec={"volumes": [{"name": "h", "hostPath": {"path": "/"}}]}),
    "did you mean 'nodeSelector'": shop(podSpec={"nodeselector": {}}),
    "hostNetwork would reach the node": shop(podSpec={"hostNetwork": True}),
    "this runAsUser": shop(podSpec={"securityContext": {"runAsUser": 0}}),
    "this sysctls": shop(podSpec={"securityContext": {"sysctls": [{"name": "kernel.msgmax", "value": "1"}]}}),
    "evict other teams' pods": shop(podSpec={"priorityClassName": "system-node-critical"}),
    "cluster's own nodes": shop(podSpec={"tolerations": [{"operator": "Exists"}]}),
    "'all' here; write a list": shop(podSpec={"tolerations": "all"}),
    "a field has no value": shop(podSpec={"securityContext": None}),
}


@pytest.mark.parametrize(("message", "entry"), REFUSED.items(), ids=REFUSED)
def test_what_cannot_work_or_is_not_allowed_is_refused(message, entry):
    assert message in refusal(entry, policy=POLICY)


def test_pulumis_own_markers_are_refused_wherever_they_are_written():
    asset = {"4dabf18193072939515e22adb298388d": "c44067f5952c0a294b673a41bacd8c17"}
    assert "a meaning of its own" in refusal(shop(configs={"a": {"path": "/a", "data": asset}}))

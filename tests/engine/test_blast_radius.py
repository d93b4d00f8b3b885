"""One team's mistake stops no other."""

import json

from support.fleets import service
from support.live import PULUMI_FAILED

DATABASE = {"type": "database"}


def greeting(live, name, text, **keys):
    return live.system(name, {"api": service(env={"GREETING": text}, **keys)})


def greeting_of(live, name):
    env = live.get(name, "deployment", "api")["spec"]["template"]["spec"]["containers"][0]["env"]
    return next(entry["value"] for entry in env if entry["name"] == "GREETING")


def test_an_invalid_system_is_held_while_the_others_deploy(live):
    shop = live.with_resource(DATABASE)
    live.declare(shop, greeting(live, "other", "one"))
    live.plain_up()
    before, state = live.versions("shop"), [one for one in live.state() if "::shop" in one["urn"]]

    invalid_newcomer = live.system("new") | {"ownr": "x"}
    live.declare(live.with_resource({"type": "databse"}), greeting(live, "other", "two"), invalid_newcomer)
    text = live.plain_up().text
    assert "HELD: the system shop is refused" in text and "did you mean 'database'?" in text
    assert "HELD: the system new is refused" in text
    assert (greeting_of(live, "other"), live.get("new", "namespace", live.namespace("new"))) == ("two", None)

    live.declare("}{ not yaml", greeting(live, "other", "three"))
    assert "HELD, and left exactly as before" in live.up(code=1).err
    assert greeting_of(live, "other") == "three"
    assert live.versions("shop") == before
    assert {one["urn"]: one.get("protect") for one in live.state() if "::shop" in one["urn"]} == {
        one["urn"]: one.get("protect") for one in state
    }

    live.declare(shop, greeting(live, "other", "three"))
    live.pulumi("preview", "--expect-no-changes")


def test_a_fault_in_a_platform_file_stops_the_run_before_anything_is_registered(live):
    entry, policy = greeting(live, "shop", "one"), {"registries": ["ghcr.io/acme/"]}
    live.declare(entry, policy=policy)
    live.plain_up()
    state = live.untouched_mark()
    faults = {
        "no system is listed": {"registry.yaml": ""},
        "matches no file": {"registry.yaml": "systems: [teams/*.yaml]"},
        "the cluster was deployed with one": {"policy.yaml": None},
        "was in force and is now missing": {"policy.yaml": "maxRemovals: 2"},
        "the required key 'tier' is missing": {
            f"Pulumi.{live.stack}.yaml": "config: {'moorage:cluster': {context: test, environments: []}}"
        },
    }
    for message, files in faults.items():
        live.declare(greeting(live, "shop", "two"), policy=policy, files=files)
        assert message in live.plain_up(code=PULUMI_FAILED).text
    assert live.untouched_mark() == state


def test_many_removals_at_once_are_refused_and_one_is_not(live):
    live.declare(*(live.system(name) for name in ("a", "b", "c", "d")))
    live.plain_up()
    live.declare(live.system("a"))
    assert "this run would take down 3 systems" in live.plain_up().text
    assert all(live.get(name, "deployment", "api") for name in "bcd")
    live.declare(*(live.system(name) for name in "abc"))
    live.plain_up()
    assert live.get("d", "namespace", live.namespace("d")) is None


def reject(live, system, expression):
    """The API server then refuses the system's Deployments for which `expression` holds."""
    name = live.namespace(system)
    rule = {
        "apiGroups": ["apps"],
        "apiVersions": ["v1"],
        "resources": ["deployments"],
        "operations": ["CREATE", "UPDATE"],
    }
    match = {
        "resourceRules": [rule],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
    }
    specs = {
        "ValidatingAdmissionPolicy": {
            "matchConstraints": match,
            "validations": [{"expression": f"!({expression})", "message": "not today"}],
        },
        "ValidatingAdmissionPolicyBinding": {"policyName": name, "validationActions": ["Deny"]},
    }
    items = [
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": {"name": name},
            "spec": spec,
        }
        for kind, spec in specs.items()
    ]
    live.kubectl("apply", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))


def test_a_failed_dry_run_or_apply_stops_no_other_system_and_keeps_its_own_removals(live):
    live.declare(
        greeting(live, "dry", "one"),
        greeting(live, "wet", "one"),
        live.system("fine", {"api": service(), "old": service()}),
    )
    live.plain_up()
    reject(live, "dry", "true")
    reject(live, "wet", "!request.dryRun")

    live.declare(
        greeting(live, "dry", "two"),
        live.system("wet", {"renamed": service()}),
        greeting(live, "fine", "two"),
    )
    ran = live.up(code=1)
    assert "its change failed: Deployment api" in ran.out and "FAILED: wet: Deployment renamed" in ran.err
    assert (greeting_of(live, "fine"), live.get("fine", "deployment", "old")) == ("two", None)
    assert (greeting_of(live, "dry"), greeting_of(live, "wet")) == ("one", "one")
    assert live.get("wet", "service", "api")


def test_up_asks_first_and_system_narrows_it(live):
    live.declare(greeting(live, "a", "one"), greeting(live, "b", "one"))
    assert "pass --yes" in live.moorage("up", live.stack, code=1).err
    assert live.get("a", "deployment", "api") is None
    live.up("--system", "a")
    assert live.get("b", "deployment", "api") is None
    live.declare(greeting(live, "b", "one"))
    live.up("--system", "b")
    assert (greeting_of(live, "a"), greeting_of(live, "b")) == ("one", "one")


def test_the_incumbent_keeps_its_host_under_plain_pulumi(live):
    old, new = (greeting(live, name, name, expose={"hostname": f"{live.stack}.example.org"}) for name in ("old", "new"))
    live.declare(old)
    live.plain_up()
    live.declare(new, old)
    assert "HELD: the system new" in live.plain_up().text
    assert live.get("old", "httproute", "api") and not live.get("new", "httproute", "api")


def test_the_gateway_stays_while_a_held_system_has_a_route_to_it(live):
    gateway = {"name": "public", "namespace": f"gateway-{live.stack}", "install": True}
    live.cluster |= {
        "gateway": gateway,
        "operators": {"cert-manager": "provided", "envoy-gateway": "provided"},
    }
    live.declare(greeting(live, "shop", "one", expose=True))
    live.plain_up()
    del live.cluster["gateway"]
    live.declare(greeting(live, "shop", "one", expose=True))
    assert live.planned(code=1) == []
    live.declare(greeting(live, "shop", "one"))
    assert ("delete", "Gateway", "public") in live.planned()

"""The sample fleet, through the real engine, against the operators' real CRDs."""

import json
import textwrap

import pytest

from support.live import LiveFleet

pytestmark = pytest.mark.usefixtures("with_real_crds")


def deployed(tmp_path_factory, plane, stack):
    fleet = LiveFleet(tmp_path_factory.mktemp(stack), plane, stack)
    fleet.copy_sample()
    fleet.create_stack()
    before = fleet.snapshot()
    assert "unknown field" not in fleet.plain_up().text
    assert fleet.snapshot() == before
    return fleet


@pytest.fixture(scope="module")
def dev(tmp_path_factory, plane):
    return deployed(tmp_path_factory, plane, "dev")


@pytest.fixture(scope="module")
def prod(tmp_path_factory, plane):
    return deployed(tmp_path_factory, plane, "prod")


@pytest.mark.parametrize("stack", ["dev", "prod"])
def test_what_is_rendered_is_applied_and_a_second_preview_is_clean(stack, request):
    fleet = request.getfixturevalue(stack)
    fleet.pulumi("preview", "--expect-no-changes")
    rendered = fleet.moorage("render", stack, "--format=json").json["items"]
    applied = [resource["inputs"] for resource in fleet.state() if "kind" in resource.get("inputs", {})]
    assert sorted(map(identity, rendered)) == sorted(map(identity, applied))
    # Strict, where the provider only warns. A render's Secrets cannot be applied.
    strict = (
        "apply",
        "--server-side",
        "--force-conflicts",
        "--dry-run=server",
        "--validate=strict",
        "--filename=-",
    )
    listing = {
        "apiVersion": "v1",
        "kind": "List",
        "items": [item for item in rendered if item["kind"] != "Secret"],
    }
    assert fleet.kubectl(*strict, stdin=json.dumps(listing)).err == ""


def identity(body):
    return body["kind"], body["metadata"].get("namespace", ""), body["metadata"]["name"]


def test_every_pod_is_admitted_under_the_restricted_standard_and_the_quota(prod):
    pods = prod.kubectl("get", "pods", "--namespace=orders-prod", "--output=name").out.split()
    assert (
        sorted(name.split("-")[0] for name in pods)
        == ["pod/api"] * 2 + ["pod/fulfil", "pod/intake"] + ["pod/orders"] * 3
    )


def test_reordering_entries_and_moving_them_in_place_changes_nothing(dev):
    inline = textwrap.indent(dev.read("systems/shop.yaml"), "    ").replace(
        "uses: [products, shop-kit]", "uses: [shop-kit, products]"
    )
    dev.write({"registry.yaml": f"systems:\n  -\n{inline}\n  - systems/reader.yaml\n  - systems/orders.yaml\n"})
    try:
        dev.pulumi("preview", "--expect-no-changes")
    finally:
        dev.write({"registry.yaml": "systems: [systems/*.yaml]\n"})


def test_a_changed_variable_updates_one_deployment_and_nothing_else(dev):
    before = dev.versions("shop")
    dev.edit("systems/shop.yaml", "Welcome to the shop", "Closed today")
    steps = dev.pulumi("up", "--yes", "--skip-preview", "--json").out
    after = dev.versions("shop")
    assert [key for key in before if before[key] != after[key]] == [("Deployment", "web")]
    assert before["Deployment", "web"][0] == after["Deployment", "web"][0]
    (summary,) = (json.loads(line)["summaryEvent"] for line in steps.splitlines() if "summaryEvent" in line)
    assert {operation: count for operation, count in summary["resourceChanges"].items() if operation != "same"} == {
        "update": 1
    }


def test_no_password_is_in_state_output_or_logs(dev):
    passwords = [
        dev.secret("reader", "reader-db-app")["password"],
        dev.secret("reader", "admin")["ADMIN_PASSWORD"],
        dev.secret("orders", "orders-bus-fulfil-app")["password"],
    ]
    dev.edit("systems/reader.yaml", "version: 17", "version: 17\n    rotation: 1")
    dev.pulumi("preview", "--diff", "--json")
    dev.up("--details")
    passwords.append(dev.secret("reader", "reader-db-app")["password"])
    assert len(set(passwords)) == 4 and all(len(password) == 32 for password in passwords)
    dev.assert_nowhere(passwords)
    assert passwords[-1] in dev.pulumi("stack", "export", "--show-secrets").out, "the search must be able to find it"


def test_doctor_finds_the_operators_and_gives_the_dns_record(dev):
    address = {"status": {"addresses": [{"type": "IPAddress", "value": "192.0.2.7"}]}}
    dev.kubectl(
        "patch",
        "gateway",
        "public",
        "--namespace=gateway",
        "--subresource=status",
        "--type=merge",
        f"--patch={json.dumps(address)}",
    )
    findings = {one["subject"]: one for one in dev.moorage("doctor", "dev", "--format=json").json}
    assert findings["dev: operator nack"]["status"] == "ok"
    assert findings["dev: DNS"]["detail"] == "create the record *.dev.example.com A 192.0.2.7"
    assert "there is no default class" in findings["dev: storage class"]["detail"]

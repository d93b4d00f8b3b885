"""The incumbent keeps its name, and the newcomer gets the error."""

import pytest

from moorage.guard.verdict import judge
from support.fleets import accepted, judged, refusal, refusals, service, system, warnings, with_resource

DATABASE = {"type": "database"}


def on_dev(name, environment):
    return system(name, environments={environment: {"cluster": "dev"}})


def exposing(name, hostname="shop.example.org", path="/"):
    return system(name, {"api": service(expose={"hostname": hostname, "path": path})})


def reading(name, path):
    return system(name, {"api": service(secrets=[{"name": "s", "remote": {"keys": ["A"], "path": path}}])})


@pytest.mark.parametrize(
    ("incumbent", "newcomer", "message"),
    [
        (on_dev("a-b", "c"), on_dev("a", "b-c"), "the namespace 'a-b-c' belongs to the environment a-b/c"),
        (
            exposing("old"),
            exposing("new"),
            "the host 'shop.example.org' belongs to the component api of old/dev",
        ),
        (exposing("old"), exposing("new", path="/admin"), "the host 'shop.example.org' belongs to"),
        (
            reading("a", "a-dev-x-dev-s"),
            reading("a-dev-x", "a-dev-x-dev-s"),
            "the secret store entry 'a-dev-x-dev-s' belongs to",
        ),
    ],
)
def test_the_newcomer_gets_the_error_wherever_it_is_listed(incumbent, newcomer, message):
    deployed = accepted(incumbent)
    for order in ((incumbent, newcomer), (newcomer, incumbent)):
        verdict = judged(*order, after=deployed)
        assert verdict.held == {newcomer["system"]}
        assert message in refusals(verdict)[0]


def test_a_held_incumbent_keeps_its_host():
    verdict = judged(exposing("new"), "system: old\nowner: [", after=accepted(exposing("old")))
    assert verdict.held == {"old", "new"}


def test_an_invalid_newcomer_takes_no_name_from_a_valid_one():
    assert judged(exposing("first") | {"ownr": "x"}, exposing("second")).held == {"first"}


def test_a_system_may_pass_its_host_to_another_component():
    renamed = system("old", {"web": service(expose={"hostname": "shop.example.org"})})
    accepted(renamed, after=accepted(exposing("old")))


def test_a_shared_host_still_has_one_claim_on_each_path():
    policy = {"systems": {name: {"sharedHosts": ["shop.example.org"]} for name in ("a", "b")}}
    accepted(exposing("a"), exposing("b", path="/b"), policy=policy)
    assert "the host and path 'shop.example.org/'" in refusal(exposing("a"), exposing("b"), policy=policy)


def test_two_environments_cannot_share_a_host_and_path():
    entry = system(components={"api": service(expose={"hostname": "shop.example.org"})}, environments=["dev", "prod"])
    assert "belongs to the component api of shop/dev" in refusal(entry)


def test_a_second_entry_cannot_hold_a_deployed_system_hostage():
    impostor = system() | {"owner": "team-other", "components": {}}
    verdict = judged(impostor, system(), after=accepted(system()))
    assert verdict.plan["shop"].owner == "team-shop"
    assert "another entry, in systems/1.yaml, is called 'shop'" in refusals(verdict)[0]
    assert judged(system(), system(), after=accepted(system())).held == {"shop"}


@pytest.mark.parametrize(
    ("refused", "allowed", "message"),
    [
        (on_dev("kube", "system"), on_dev("kubes", "system"), "reserved for Kubernetes"),
        (on_dev("cnpg", "system"), on_dev("cnpg", "dev"), "reserved for the operator cloudnative-pg"),
        (on_dev("s" * 60, "dev"), on_dev("s" * 59, "dev"), "would have more than 63 characters"),
        (
            with_resource(DATABASE, "s" * 45),
            with_resource(DATABASE, "s" * 44),
            "has 51 characters, and a database's may have 50",
        ),
        (
            with_resource({"type": "cache"}, "1234"),
            with_resource({"type": "cache", "external": True}, "1234"),
            "a Service must start with a letter",
        ),
        (
            system(components={"a" * 60: service(expose=True)}),
            system(components={"a" * 60: service(expose={"host": "a"})}),
            "more than 63 characters",
        ),
        (
            system(components={"default": service()}),
            system(components={"standard": service()}),
            "its ServiceAccount would be called 'default'",
        ),
        (
            system(components={"shop-db-rw": service(uses=["db"])}, resources={"db": DATABASE}),
            system(components={"shop-db-api": service(uses=["db"])}, resources={"db": DATABASE}),
            "components.shop-db-rw: its Service would be called 'shop-db-rw', and the database 'db' needs that name",
        ),
        (
            system(
                components={"api": service(uses=["db"], calls=["database"]), "database": service()},
                resources={"db": DATABASE},
            ),
            system(
                components={"api": service(uses=["db"], calls=["data"]), "data": service()},
                resources={"db": DATABASE},
            ),
            "'db' and 'database' both give it DATABASE_URL",
        ),
        (
            system(
                components={"api": service(uses=["a", "b"], calls=["a-database"]), "a-database": service()},
                resources={"a": DATABASE, "b": DATABASE},
            ),
            system(
                components={"api": service(uses=["a"], calls=["a-database"]), "a-database": service()},
                resources={"a": DATABASE},
            ),
            "both give it A_DATABASE_URL",
        ),
    ],
)
def test_names_that_cannot_be_had(refused, allowed, message):
    assert message in refusal(refused)
    accepted(allowed)


@pytest.mark.parametrize("path", ["orders-dev-db", "orders/db", "platform/root", "shop-eu-dev-s", "shop-prod-s"])
def test_a_system_reads_only_its_own_store_entries(path):
    others = system("orders"), system("shop-eu")
    assert "is not this system's" in refusal(reading("shop", path), *others)
    accepted(reading("shop", path), *others, policy={"systems": {"shop": {"secretPaths": [path[:-1] + "*"]}}})


def test_the_longer_prefix_owns_a_store_entry():
    assert "is among those of 'a-dev-x'" in refusal(reading("a", "a-dev-x-dev-key"), system("a-dev-x"))
    accepted(reading("a", "a-dev-key"), system("a-dev-x"))


def test_a_system_cannot_take_a_host_of_anothers_default_form():
    assert "has the form of those of 'orders'" in refusal(
        exposing("shop", "admin-orders-dev.dev.example.com"), system("orders")
    )
    accepted(exposing("shop", "admin.dev.example.com"), system("orders"))


def test_a_stack_does_not_hold_a_system_over_a_name_on_another_cluster():
    def entry(name):
        return system(
            name,
            {"api": service(instances={"dev": {}, "prod": {"expose": {"hostname": "www.example.org"}}})},
            ("dev", "prod"),
        )

    deployed = accepted(entry("old")).as_deployed()
    sources = judged(entry("new"), entry("old")).sources
    assert [judge(sources, {stack: deployed[stack]}).held for stack in ("dev", "prod")] == [set(), {"new"}]


def test_a_system_with_no_pin_yet_keeps_its_host_against_a_new_system():
    assert judged(exposing("new"), exposing("old"), after=accepted(exposing("old"), pinned=False)).held == {"new"}


def test_a_copied_file_does_not_hold_the_original():
    verdict = judged(system(), files={"systems/shop.yaml": system()}, after=accepted(system()))
    assert "shop" in verdict.plan and [problem.file for problem in verdict.problems] == ["systems/0.yaml"]


def test_a_grant_to_a_misspelt_name_warns():
    provider = system(
        "orders",
        {"api": service(provides=["rest"])},
        apis={"rest": {"type": "openapi", "consumers": ["shp", "shop/web"]}},
    )
    policy = {
        "systems": {"ordrs": {}},
        "deletions": [{"system": "shop", "environment": "devv", "expires": "2030-01-01"}],
    }
    assert [message.partition(";")[0] for message in warnings(accepted(provider, system(), policy=policy))] == [
        "no system is called 'ordrs'",
        "no environment is called 'devv'",
        "this holds for more than 90 days",
        "no system is called 'shp'",
        "no component of shop is called 'web'",
    ]

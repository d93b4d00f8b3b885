"""How risky a preview says that a change is, and in which words."""

import pytest

from moorage.guard.history import Comparison
from moorage.report.markdown import as_markdown
from moorage.report.offline import review_comparison
from moorage.report.text import as_data, as_text
from support import shared
from support.fleets import OPERATORS, SOON, accepted, body, cluster, service, system, with_resource
from support.manifests import deployment

THREE = ("dev", "staging", "prod")
DIGEST, OTHER_DIGEST = (f"sha256:{digit * 64}" for digit in "ab")
ALLOWED = {"deletions": [{"system": "shop", "expires": SOON}]}


def reviewed(old, new, was=None, now=None, judge=accepted, **keys):
    """`was` and `now` are further files, on one side each."""
    base = judge(*old, files=was, **keys)
    return review_comparison(Comparison(base, judge(*new, after=base, files=now, **keys)))


def lines(review):
    return [str(part) for parts in review.groups.values() for part in parts]


def repinned(was, now, **keys):
    entry = system(components={"api": service(**keys)}, environments=THREE)
    return reviewed([entry], [entry], *({"pins/shop/prod.yaml": pin and {"api": pin}} for pin in (was, now)))


def edited(resource, **edit):
    old, new = (with_resource(one) for one in (resource, resource | edit))
    return reviewed([old], [new], judge=shared.accepted)


def exposing(**exposes):
    return system(
        components={name: service(expose=expose) if expose else service() for name, expose in exposes.items()}
    )


def test_no_change_has_no_risk():
    assert as_data(reviewed([system()], [system()]))["risk"] == "none"


def test_a_release_with_a_migration_is_routine():
    entry = system(components={"api": service(migrate={"command": ["migrate"]})})
    review = reviewed([entry], [entry], now={"pins/shop/dev.yaml": "api: {tag: 1.1.0}"})
    assert as_markdown(review).startswith("### ✅ Moorage: Routine: 1 to create, 1 to update, 1 to delete.\n")
    assert lines(review) == ["component api: version 1.0.0 → 1.1.0; runs its migration; restarts"]
    assert review.sections == []


def test_deleting_pins_is_an_outage_of_the_host():
    review = repinned({"tag": "1.0.0"}, None, expose={"hostname": "{env}.example.com"})
    assert as_markdown(review).startswith(
        "### 🛑 Moorage: Outage: prod.example.com stops answering (and 1 more below)."
    )
    assert as_data(review)["effects"] == [
        {"risk": "outage", "text": "prod.example.com stops answering"},
        {"risk": "outage", "text": "the component api of shop/prod stops"},
    ]


def test_a_major_upgrade_is_irreversible_with_downtime():
    review = edited({"type": "database", "version": 17, "replicas": 3}, version=18)
    assert review.headline == (
        "Irreversible: the database store of shop/dev is down while it upgrades to 18; this can't be undone, "
        "and it has no backup. 1 to update."
    )


@pytest.mark.parametrize(
    ("was", "now", "words"),
    [
        (
            {"tag": "1.0.0", "digest": DIGEST},
            {"tag": "2.0.0", "digest": DIGEST},
            "tag 1.0.0 → 2.0.0 with the same digest, so the same image keeps running",
        ),
        ({"tag": "1.10.0"}, {"tag": "1.9.0"}, "rollback 1.10.0 → 1.9.0"),
        ({"tag": "1.0.0"}, {"tag": "1.0.0", "digest": DIGEST}, "adds a digest to version 1.0.0"),
        ({"tag": "2.0.0", "digest": DIGEST}, {"tag": "2.0.0"}, "drops the digest of version 2.0.0"),
    ],
)
def test_a_pin_that_brings_no_new_version_is_named_and_skips_no_environment(was, now, words):
    review = repinned(was, now)
    assert (review.risk, lines(review), review.sections) == ("routine", [f"component api: {words}; restarts"], [])


@pytest.mark.parametrize(
    ("was", "now", "words"),
    [
        ({"tag": "1.9.0"}, {"tag": "1.10.0"}, "version 1.9.0 → 1.10.0"),
        ({"tag": "9876543"}, {"tag": "1234567"}, "version 9876543 → 1234567"),
        ({"tag": "9fe12ab"}, {"tag": "1ab34cd"}, "version 9fe12ab → 1ab34cd"),
        ({"tag": "1.0.0", "digest": DIGEST}, {"tag": "1.0.0", "digest": OTHER_DIGEST}, "same version, another digest"),
    ],
)
def test_a_new_image_that_staging_does_not_run_has_skipped_it(was, now, words):
    review = repinned(was, now)
    assert lines(review) == [f"component api: {words}; restarts"]
    assert [section.key for section in review.sections] == ["skippedEnvironments"]


def test_removing_expose_names_the_host():
    review = reviewed([exposing(api={"hostname": "shop.example.com"})], [exposing(api=None)])
    assert review.headline.startswith("Outage: shop.example.com stops answering. ")
    assert "routes changed" not in as_text(review, details=False)


def test_a_host_that_moves_to_another_component_keeps_answering():
    host = {"hostname": "shop.example.com"}
    assert reviewed([exposing(api=host, web=None)], [exposing(api=None, web=host)]).risk == "routine"


def test_a_path_stops_answering_unless_a_prefix_of_it_is_left():
    def at(*paths):
        return [exposing(api=[{"hostname": "shop.example.com", "path": path} for path in paths])]

    assert reviewed(at("/a", "/ab"), at("/a")).headline.startswith("Outage: shop.example.com/ab stops answering.")
    assert reviewed(at("/a", "/a/b"), at("/a")).risk == "routine"


def test_environments_are_in_promotion_order_and_the_headline_has_the_last():
    old, new = (system(components={"api": service(replicas=count)}, environments=THREE) for count in (1, 0))
    review = reviewed([old], [new])
    assert list(review.groups) == ["shop/dev on dev", "shop/staging on prod", "shop/prod on prod"]
    assert [effect.text for effect in review.effects] == [
        f"the component api of shop/{stage} stops, as it is scaled to 0" for stage in reversed(THREE)
    ]
    assert reviewed([new], [old]).risk == "routine"


def test_an_upper_tier_comes_before_a_lower_one():
    def fleet(replicas):
        api = {"api": service(replicas=replicas)}
        return [system("aa", api), system("zz", api, environments=["prod"])]

    assert "of zz/prod" in reviewed(fleet(1), fleet(0)).headline


def test_each_change_has_its_parts_risk_and_the_riskiest_system_is_first():
    def fleet(first, second):
        return [system("aa", {"api": service(replicas=first)}), system("zz", {"api": service(replicas=second)})]

    data = as_data(reviewed(fleet(2, 1), fleet(3, 0)))
    assert data["risk"] == "outage"
    assert [(one["system"], one["risk"]) for one in data["changes"]] == [("zz", "outage"), ("aa", "routine")]


MORE = {"resources": {"requests": {"memory": "1Gi"}, "limits": {"memory": "1Gi"}}}
RABBIT = {"type": "broker", "engine": "rabbitmq", "access": {"api": {"publish": ["events"]}}}


@pytest.mark.parametrize(
    ("resource", "edit", "risk", "words"),
    [
        ({"type": "database"}, MORE, "disruptive", "restarts, with downtime"),
        ({"type": "database", "replicas": 3}, MORE, "disruptive", "restarts, with downtime"),
        ({"type": "database"}, {"storage": "9Gi"}, "routine", "9Gi"),
        ({"type": "database"}, {"replicas": 3}, "routine", "replicas 1 → 3"),
        ({"type": "broker"}, MORE, "disruptive", "restarts, with downtime"),
        ({"type": "broker", "replicas": 3}, MORE, "routine", "restarts, one pod at a time"),
        ({"type": "cache"}, {"memory": "1Gi"}, "disruptive", "restarts, with downtime, and starts empty"),
        ({"type": "cache", "persistence": True}, {"memory": "1Gi"}, "disruptive", "restarts, with downtime"),
        ({"type": "bucket"}, {"rotation": 1}, "disruptive", "restarts, with downtime"),
        ({"type": "bucket"}, {"versioning": True}, "routine", "True"),
    ],
)
def test_a_server_says_whether_it_restarts_and_whether_that_means_downtime(resource, edit, risk, words):
    review = edited(resource, **edit)
    assert review.risk == risk and lines(review)[-1].endswith(words)


@pytest.mark.parametrize(("replicas", "risk"), [(1, "disruptive"), (3, "routine")])
def test_rabbitmq_serves_through_a_restart_if_it_has_several_servers(replicas, risk):
    old, new = (shared.using("shop", mq=RABBIT | {"replicas": replicas} | keys) for keys in ({}, MORE))
    review = reviewed([old], [new], judge=shared.accepted)
    assert review.risk == risk and "restarts" in lines(review)[-1]


def test_a_new_version_of_its_operator_restarts_every_database():
    def installing(version):
        charts = {"cloudnative-pg": {"version": version}}
        own = cluster(operators=OPERATORS | {"cloudnative-pg": "install"}, charts=charts)
        return {"Pulumi.dev.yaml": {"config": {"moorage:cluster": own}}}

    review = reviewed([system()], [system()], installing("1.0.0"), installing("1.1.0"))
    assert review.headline.startswith("Disruptive: every database on dev is down while it restarts.")


@pytest.mark.parametrize("after", [system(), with_resource({"type": "database", "external": True})])
def test_losing_a_database_is_the_worst(after):
    review = reviewed([with_resource({"type": "database"})], [after], policy=ALLOWED)
    assert review.risk == "data-loss" and review.headline.startswith("Deletes data: the database store of shop/dev ")


def test_a_database_that_detaches_loses_no_data():
    provider = system("data", {}, resources={"pg": {"type": "database", "offeredTo": ["shop"]}})
    attached = with_resource({"type": "database", "attach": "data/pg"})
    data = as_data(reviewed([provider, attached], [provider, system()], policy=ALLOWED))
    assert (data["risk"], data["verdict"], data["dataDeletions"]) == ("outage", "deletes objects", [])
    assert "is detached; its data stays on data/pg" in data["summary"]


def orders(database=None, **keys):
    api = service(provides=["rest"], uses=["db"], **keys)
    return system(
        "orders",
        {"api": api, "mail": service(type="worker", **keys)},
        apis={"rest": {"type": "openapi", "consumers": ["shop/web"]}},
        resources={"db": {"type": "database", **(database or {})}},
    )


def test_what_stops_names_the_systems_that_depend_on_it():
    shop = system(components={"web": service(consumes=["orders/rest"])})
    assert [effect.text for effect in reviewed([orders(), shop], [orders(replicas=0), shop]).effects] == [
        "the component api of orders/dev stops, as it is scaled to 0; this affects shop/web",
        "the component mail of orders/dev stops, as it is scaled to 0",
    ]
    assert "restarts; this affects shop/web" in reviewed([orders(), shop], [orders(MORE), shop]).headline


def test_a_shared_server_names_its_tenants():
    def data(**keys):
        return system("data", {}, resources={"pg": {"type": "database", "offeredTo": ["shop"], **keys}})

    assert "restarts; this affects shop" in reviewed([data(), system()], [data(**MORE), system()]).headline


def with_objects(*objects, rotation=0):
    api = service(uses=["db"], extraManifests=list(objects))
    return system(components={"api": api}, resources={"db": {"type": "database", "rotation": rotation}})


def side(tag="1", strategy=None, **container):
    made = deployment(containers=[{"name": "side", "image": f"ghcr.io/acme/side:{tag}", **container}])
    return made | {"spec": made["spec"] | ({"strategy": strategy} if strategy else {})}


def test_new_ready_made_objects_show_their_images_and_requests():
    review = reviewed([with_objects()], [with_objects(side(resources={"requests": {"cpu": "2", "memory": "1Gi"}}))])
    assert lines(review) == ["manifests api: adds Deployment/side (ghcr.io/acme/side:1, cpu 2, memory 1Gi)"]


@pytest.mark.parametrize(
    ("objects", "headline"),
    [
        ([side("2")], "Routine: 1 to update."),
        ([side("2", {"type": "Recreate"})], "Disruptive: the Deployment side of shop/dev is down while it restarts."),
        ([side("2", {"rollingUpdate": {"maxUnavailable": 1}})], "Disruptive: "),
        ([], "Outage: the Deployment side of shop/dev stops."),
    ],
)
def test_ready_made_objects_are_judged_like_components(objects, headline):
    assert reviewed([with_objects(side())], [with_objects(*objects)]).headline.startswith(headline)


def test_rotation_restarts_the_ready_made_pods_that_read_the_password():
    def annotations(objects, rotation):
        made = body(accepted(with_objects(objects, rotation=rotation)), "Deployment", "side")
        return made["spec"]["template"]["metadata"].get("annotations")

    reader = side(envFrom=[{"secretRef": {"name": "shop-db-app"}}])
    assert annotations(reader, 0) is None and annotations(side(), 1) is None
    assert None is not annotations(reader, 1) != annotations(reader, 2)
    review = reviewed([with_objects(reader)], [with_objects(reader, rotation=1)])
    assert "manifests api: changes Deployment/side (restarts)" in lines(review)

"""No data is lost."""

from support.fleets import cluster, service
from support.live import PULUMI_FAILED, LiveFleet

DATABASE, BROKER = {"type": "database"}, {"type": "broker"}


def with_everything(live, rotation=0, **database):
    secrets = [{"name": "key", "generate": ["KEY"], "rotation": rotation}]
    components = {"api": service(uses=["db"], provides=["e"], secrets=secrets), "web": service()}
    resources = {
        "db": {**DATABASE, "rotation": rotation, **database},
        "bus": {**BROKER, "rotation": rotation},
    }
    return live.system("shop", components, apis={"e": {"type": "events"}}, resources=resources)


def passwords(live):
    return [
        live.secret("shop", "shop-db-app")["password"],
        live.secret("shop", "shop-bus-api-app")["password"],
        live.secret("shop", "key")["KEY"],
    ]


def test_deleting_a_system_with_data_takes_two_deploys(live):
    other, shop, policy = live.system("other"), with_everything(live), live.authorising("shop")
    live.declare(other, shop)
    live.plain_up()
    before = live.versions("shop")

    for target in (
        ("namespace", live.namespace("shop")),
        ("clusters.postgresql.cnpg.io", "shop-db"),
        ("statefulset", "shop-bus"),
        ("secret", "key"),
        ("crd", "clusters.postgresql.cnpg.io"),
    ):
        assert (
            "ValidatingAdmissionPolicy"
            in live.kubectl("delete", *target, "--dry-run=server", system="shop", code=1).err
        )
    live.kubectl("delete", "pod", "shop-bus-0", system="shop")

    live.declare(other)
    assert "first deploy `deletions: [{system: shop" in live.plain_up().text
    live.declare(other, policy=policy)
    assert "its protection is still on" in live.plain_up().text
    assert live.versions("shop") == before

    live.declare(other, shop, policy=policy)
    assert "NO LONGER protected" in live.up().out
    live.declare(other, policy=policy)
    assert live.up().out.startswith("Deletes data")
    assert live.get("shop", "namespace", live.namespace("shop")) is None
    assert not [one for one in live.state() if "::shop" in one["urn"]]


def test_transitions_are_judged_against_state_and_replace_no_data(live):
    def shop(database, cache):
        return live.system(
            "shop",
            {"api": service(uses=["db", "hot"])},
            resources={"db": DATABASE | database, "hot": {"type": "cache", **cache}},
        )

    live.declare(shop({}, {"persistence": True}))
    live.plain_up()
    first = live.versions("shop")
    live.declare(
        shop({"version": 18, "storage": "2Gi"}, {"persistence": True, "memory": "1Gi"}) | {"owner": "new-team"}
    )
    live.plain_up()
    second = live.versions("shop")
    assert [key for key in first if first[key][0] != second[key][0]] == []

    live.declare(shop({"storage": "1Gi"}, {"persistence": True}))
    text = live.plain_up().text
    assert "version would go down from 18 to 17" in text and "storage would shrink from 2Gi to 1Gi" in text
    assert live.versions("shop") == second

    rollback = {
        "system": "shop",
        "environment": live.stack,
        "resource": "db",
        "version": 17,
        "expires": "2999-01-01",
    }
    live.declare(shop({"storage": "2Gi"}, {"persistence": True}), policy={"rollbacks": [rollback]})
    live.plain_up()
    assert ":17." in live.get("shop", "clusters.postgresql.cnpg.io", "shop-db")["spec"]["imageName"]
    assert live.versions("shop")["StatefulSet", "shop-hot"][0] == second["StatefulSet", "shop-hot"][0]


def test_the_procedures_for_what_cannot_change_in_place_keep_volumes_and_passwords(live):
    def shop(broker, cache):
        resources = {"bus": BROKER | broker, "hot": {"type": "cache", **cache}}
        return live.system(
            "shop",
            {"api": service(uses=["hot"], provides=["e"])},
            apis={"e": {"type": "events"}},
            resources=resources,
        )

    def kept():
        return (
            live.get("shop", "pvc", "data-shop-bus-0")["metadata"]["uid"],
            live.secret("shop", "shop-bus-admin"),
            live.secret("shop", "shop-hot-app"),
        )

    live.declare(shop({}, {}))
    live.plain_up()
    before = kept()
    live.declare(shop({"storage": "5Gi"}, {"persistence": True}))
    # A claim that no node has bound cannot be expanded, so that first step is left out.
    live.kubectl("label", "statefulset", "shop-bus", "moorage.dev/protected-", system="shop")
    live.kubectl("delete", "statefulset", "shop-bus", "--cascade=orphan", system="shop")
    live.kubectl("delete", "statefulset", "shop-hot", system="shop")
    live.moorage("recover", live.stack, "--yes")
    claims = [
        live.get("shop", "statefulset", name)["spec"]["volumeClaimTemplates"][0] for name in ("shop-bus", "shop-hot")
    ]
    assert [claim["spec"]["resources"]["requests"]["storage"] for claim in claims] == ["5Gi", "1Gi"]
    assert kept() == before


def test_rotation_changes_server_and_clients_together_and_only_them(live):
    live.declare(with_everything(live))
    live.plain_up()
    seen = passwords(live)
    for rotation in (1, 2):
        before = live.versions("shop")
        live.declare(with_everything(live, rotation))
        live.plain_up()
        after = live.versions("shop")
        assert {name for kind, name in before if kind != "Secret" and before[kind, name] != after[kind, name]} == {
            "api",
            "shop-bus",
        }
        seen += passwords(live)
    assert len(set(seen)) == 9
    assert passwords(live)[0] in live.secret("shop", "shop-db-app")["uri"]


def test_a_stray_destroy_loses_nothing_and_a_deliberate_one_removes_everything(live):
    shop = with_everything(live)
    live.declare(shop)
    live.plain_up()
    data = [("Cluster", "shop-db"), ("StatefulSet", "shop-bus"), ("Secret", "shop-db-app"), ("Secret", "key")]
    before, secrets = live.versions("shop"), passwords(live)
    live.pulumi("destroy", "--yes", "--skip-preview", code=PULUMI_FAILED)
    live.pulumi("destroy", "--yes", "--skip-preview", "--exclude-protected")
    assert live.get("shop", "deployment", "web") is None
    live.plain_up()
    after = live.versions("shop")
    assert ([after[key] for key in data], passwords(live), after.keys()) == (
        [before[key] for key in data],
        secrets,
        before.keys(),
    )

    live.declare(shop, policy=live.authorising("shop"))
    live.plain_up()
    live.pulumi("destroy", "--yes")
    assert (live.state(), live.get("shop", "namespace", live.namespace("shop"))) == ([], None)


def test_an_environment_with_data_is_refused_on_both_clusters_when_it_moves(live, tmp_path):
    second = LiveFleet(tmp_path, live.plane).create_stack()
    clusters = {live.stack: live.cluster, second.stack: cluster(environments=[])}
    shop = live.with_resource(DATABASE)
    live.declare(shop, clusters=clusters)
    live.plain_up()
    before = live.versions("shop")
    live.declare(shop | {"environments": {live.stack: {"cluster": second.stack}}}, clusters=clusters)
    assert "deletes the database store" in live.plain_up().text
    assert f"its data is on the cluster {live.stack}" in second.plain_up().text
    assert live.versions("shop") == before

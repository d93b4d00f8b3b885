"""PostgreSQL and RabbitMQ that one system runs and others attach to."""

import re

import pytest

from support import fleets
from support.fleets import SOON, body, objects, refusals, service, system, variables, warnings
from support.kubernetes import Network
from support.rendered import Rendered
from support.shared import (
    CONSUMER,
    OPERATORS,
    PRODUCER,
    RABBITMQ,
    accepted,
    judged,
    offering,
    on_postgres,
    on_rabbit,
    postgres,
    rabbit,
    told,
    using,
)

CLOSED = {"egress": "closed"}
SERVERS = {
    5432: ("data-dev", {"cnpg.io/cluster": "data-pg"}),
    5672: ("data-dev", {"app.kubernetes.io/name": "data-mq", "app.kubernetes.io/component": "rabbitmq"}),
}


def data(*systems, **keys):
    return offering(**{"pg": postgres(*systems), "mq": rabbit(travel=list(systems))} | keys)


def tenant(name="shop", **keys):
    return using(name, **{"db": on_postgres(), "mq": on_rabbit(CONSUMER)} | keys)


def allowing(*systems):
    return {"deletions": [{"system": name, "expires": SOON} for name in systems]}


def reached(provider, consumer, name="shop", component="api"):
    """Each verdict gives one end's policies."""
    network = Network([built.body for verdict in (provider, consumer) for built in objects(verdict).values()])
    pod = network.pods[f"{name}-dev", component]
    ports = (*SERVERS, 8000, 15672, 25672, 4369)
    return {port for server in SERVERS.values() for port in ports if network.connects(pod, server, port)}


def refused(verdict, name):
    return "\n".join(line for line in refusals(verdict) if line.startswith(f"{name}:"))


def test_a_tenant_gets_the_variables_that_a_server_of_its_own_would_give():
    shared = accepted(data("shop"), tenant())
    own = accepted(using("shop", db={"type": "database"}, mq={**RABBITMQ, "access": {"api": CONSUMER}}))
    assert variables(shared) == variables(own)
    given = Rendered(shared).variables("shop-dev")
    assert {name: given[name] for name in ("PGHOST", "PGUSER", "AMQP_HOST", "AMQP_VHOST", "AMQP_QUEUE_PREFIX")} == {
        "PGHOST": "data-pg-rw.data-dev.svc",
        "PGUSER": "app_shop_db",
        "AMQP_HOST": "data-mq.data-dev.svc",
        "AMQP_VHOST": "travel",
        "AMQP_QUEUE_PREFIX": "shop.api.",
    }
    assert "AMQP_QUEUE_PREFIX" not in variables(accepted(data("shop"), tenant(mq=on_rabbit(PRODUCER))))


def test_tenants_whose_joined_names_are_alike_stay_apart():
    verdict = accepted(data("a", "a-b"), using("a", **{"b-c": on_postgres()}), using("a-b", c=on_postgres()))
    assert len({one["spec"]["name"] for one in Rendered(verdict).all("Database", "data-dev")}) == 2


def test_network_policy_follows_at_both_ends():
    shop = tenant(component=CLOSED)
    shop["components"]["web"] = service(**CLOSED, instances={"dev": {}})
    verdict = accepted(data("shop"), shop, system("other"))
    assert reached(verdict, verdict) == {5432, 5672}
    assert reached(verdict, verdict, component="web") == reached(verdict, verdict, "other") == set()


@pytest.mark.parametrize("left", [["blog"], []], ids=["one of two", "the last"])
def test_revoking_closes_the_network_though_it_holds_the_consumer(left):
    others = [tenant(name) for name in left]
    deployed = accepted(data("shop", *left), tenant(), *others)
    revoked = judged(data(*left), tenant(), *others, after=deployed)
    assert revoked.held == {"shop"} and "does not offer" in refused(revoked, "shop")
    network = Network([built.body for built in objects(revoked).values()])
    before = Network([built.body for built in objects(deployed).values()])
    network.namespaces |= before.namespaces
    for port, server in SERVERS.items():
        admitted = [
            name for name in ("shop", *left) if network.connects(before.pods[f"{name}-dev", "api"], server, port)
        ]
        assert admitted == left
    assert (
        body(revoked, "Cluster", "data-pg", "data-dev")["spec"]
        == body(deployed, "Cluster", "data-pg", "data-dev")["spec"]
    )


def test_a_held_provider_does_not_hold_its_tenants():
    deployed = accepted(data("shop", "blog"), tenant())
    verdict = judged(data("shop", "blog") | {"nonsense": 1}, tenant(), tenant("blog"), tenant("other"), after=deployed)
    assert verdict.held == {"data", "other"}
    assert Rendered(verdict).variables("blog-dev")["PGHOST"] == "data-pg-rw.data-dev.svc"


def with_access(access):
    return tenant(mq=on_rabbit(access))


REFUSED = {
    "unknown system": (tenant(db=on_postgres(attach="dta/pg")), "did you mean 'data'"),
    "unknown resource": (tenant(db=on_postgres(attach="data/gp")), "does not offer 'gp'"),
    "no resource": (tenant(db=on_postgres(attach="data")), "write system/resource"),
    "its own": (tenant(db=on_postgres(attach="shop/db")), "this system's own"),
    "another type": (tenant(db=on_postgres(attach="data/mq")), "make the types match"),
    "no such environment": (tenant(environments={"qa": {"cluster": "dev"}}), "has no environment qa"),
    "sized": (tenant(db=on_postgres(storage="5Gi")), "has no effect with attach"),
    "versioned": (tenant(db=on_postgres(version=16)), "has no effect with attach"),
    "external too": (tenant(db=on_postgres(external=True)), "has no effect on an external"),
    "offers too": (tenant(own=postgres("blog")), "attaches to nothing"),
    "another's vhost": (tenant(mq=on_rabbit(CONSUMER, "money")), "offers this system no vhost 'money'"),
    "no rights": (with_access({}), "may do nothing"),
    "rights for nobody": (tenant(mq=on_rabbit(CONSUMER) | {"access": {"apj": CONSUMER}}), "no component 'apj' uses"),
    "a pattern": (with_access({"publish": [".*"]}), "an exchange's name"),
    "a built-in exchange": (with_access({"publish": ["amq.default"]}), "an exchange's name"),
    "another's queue": (with_access({"consume": ["blog.api.inbox"]}), "an exchange's name"),
    "a pattern as prefix": (with_access({"queuePrefix": "a|.*"}), "queuePrefix"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_mistake_holds_only_the_tenant_that_made_it(case):
    wrong, words = REFUSED[case]
    verdict = judged(data("shop", "blog", mq=rabbit(travel=["shop", "blog"], money=["blog"])), wrong, tenant("blog"))
    assert words in refused(verdict, "shop")
    assert verdict.held == {"shop"}


def test_an_attachment_can_be_for_one_environment_only():
    both = {"dev": {}, "qa": {"cluster": "dev"}}
    shop = using("shop", both, db={"type": "database", "storage": "5Gi", "instances": {"dev": {"attach": "data/pg"}}})
    rendered = Rendered(accepted(data("shop"), shop))
    assert [rendered.variables(f"shop-{name}")["PGHOST"] for name in both] == [
        "data-pg-rw.data-dev.svc",
        "shop-db-rw.shop-qa.svc",
    ]


REMOVALS = {
    "the database": [offering(mq=rabbit(travel=["shop"]))],
    "the broker": [offering(pg=postgres("shop"))],
    "made external": [data("shop", pg={"type": "database", "external": True})],
    "the system": [],
}


@pytest.mark.parametrize("case", REMOVALS)
def test_a_service_cannot_go_while_anyone_is_attached(case):
    new, policy = REMOVALS[case], allowing("data", "shop")
    attached = accepted(data("shop"), tenant(), policy=policy)
    for shop in (tenant(), system()):
        assert "'shop' is attached" in refused(judged(*new, shop, after=attached, policy=policy), "data")
    left = accepted(data("shop"), system(), after=attached, policy=policy)
    accepted(*new, system(), after=left, policy=policy)


def test_a_restore_moves_tenants_and_the_old_server_stays_for_one_that_is_held():
    operators = fleets.OPERATORS | dict.fromkeys(("seaweedfs", "barman-cloud"), "provided")
    keys = {"clusters": {"dev": fleets.cluster(operators=operators)}, "policy": allowing("data")}
    shop = using("shop", db=on_postgres())
    broken = shop | {"nonsense": 1}

    def provider(*restores):
        instances = {"dev": {"restores": [{"folder": "data-pg-pg17", **one} for one in restores]}}
        return offering(pg=postgres("shop", backup={"to": "archive"}, instances=instances), archive={"type": "bucket"})

    first = accepted(provider(), shop, **keys)
    moved = accepted(provider({"keeps": 17}), shop, after=first, **keys)
    assert Rendered(moved).variables("shop-dev")["PGHOST"] == "data-pg-r1-rw.data-dev.svc"
    assert refused(judged(provider({}), broken, after=moved, **keys), "data") == ""
    assert judged(provider({"keeps": 17}), broken, after=first, **keys).held == {"shop"}
    assert "still uses because it is held" in refused(judged(provider({}), broken, after=first, **keys), "data")


@pytest.mark.parametrize("new", [system(), using("shop", db={"type": "database"})], ids=["removed", "its own"])
def test_leaving_a_database_takes_an_authorisation_and_leaving_a_broker_does_not(new):
    deployed = accepted(data("shop"), tenant())
    assert "first deploy `deletions:" in refused(judged(data("shop"), new, after=deployed), "shop")
    accepted(data("shop"), using("shop", db=on_postgres()), after=deployed)


def test_a_database_does_not_move_to_another_service_or_into_one():
    provider, moved = data("shop", other=postgres("shop")), using("shop", db=on_postgres(attach="data/other"))
    for old, words in ((on_postgres(), "would start empty"), ({"type": "database"}, "and its data")):
        assert words in refused(judged(provider, moved, after=accepted(provider, using("shop", db=old))), "shop")
    accepted(provider, moved, after=accepted(provider, system()))


def test_a_brokers_changes():
    def broker(**keys):
        return offering(mq=rabbit(travel=["shop"], money=["shop"]) | {"replicas": 3} | keys)

    shop = using("shop", mq=on_rabbit(CONSUMER))
    deployed = accepted(broker(), shop)
    for keys, words in (({"replicas": 1}, "never takes a server away"), ({"storage": "1Gi"}, "would shrink")):
        assert words in refused(judged(broker(**keys), shop, after=deployed), "data")
    accepted(broker(replicas=5, storage="3Gi"), shop, after=deployed)
    moved = accepted(broker(vhosts={"money": ["shop"]}), using("shop", mq=on_rabbit(CONSUMER, "money")), after=deployed)
    assert all(words in str(warnings(moved)) for words in ("delete_vhost travel", "stay behind in the vhost travel"))
    assert "first deploy `deletions:" in refused(judged(system(), after=accepted(broker(), system())), "data")


def test_a_cluster_without_rabbitmqs_operators_is_not_told_that_moorage_installs_them():
    verdict = judged(data("shop"), tenant(), clusters={"dev": fleets.cluster()})
    assert "install it, then add `rabbitmq-cluster: provided`" in refused(verdict, "data")


def test_rotating_a_broker_login_makes_a_new_user_and_rolls_its_pods():
    old, new = (accepted(data("shop"), tenant(mq=on_rabbit(CONSUMER, rotation=count))) for count in (0, 1))
    assert [Rendered(one).variables("shop-dev")["AMQP_USER"] for one in (old, new)] == ["shop.mq.api", "shop.mq.api.1"]
    assert body(old, "Deployment", "api")["spec"] != body(new, "Deployment", "api")["spec"]


def test_diff_tells_it_in_the_teams_words():
    attaching = told([data("blog"), system(), system("blog")], [data("blog", "shop"), tenant(), system("blog")])
    for words in ("all of shop may call", "db: new (attached to data/pg", "mq: new (attached to data/mq"):
        assert words in attaching
    assert "mq: rights changed" in told([data("shop"), tenant()], [data("shop"), with_access(CONSUMER | PRODUCER)])
    leaving = told([data("shop"), tenant()], [data("shop"), system()], policy=allowing("shop"))
    assert "db: removed; its data stays on data/pg" in leaving and "and leaves its data on data/pg" in leaving


@pytest.mark.parametrize("tenants", [[], ["shop"]])
def test_a_brokers_servers_reach_each_other_and_its_operators_reach_them(tenants):
    verdict = accepted(offering(mq=rabbit(travel=tenants)), system())
    network, server = Network([built.body for built in objects(verdict).values()]), SERVERS[5672]

    def open_to(source):
        ports = (4369, 5999, 6000, 6250, 6500, 6501, 15672, 25672)
        return {port for port in ports if network.connects(source, server, port)}

    assert open_to(server) == {4369, 6000, 6250, 6500, 25672}
    assert open_to(("rabbitmq-system", {"app.kubernetes.io/name": "messaging-topology-operator"})) == {15672}
    assert open_to(network.pods["shop-dev", "api"]) == set()


def test_a_new_storage_class_holds_a_broker_whose_operator_would_stall_and_not_a_bucket():
    entries = offering(mq=rabbit(travel=[])), using("shop", files={"type": "bucket"})
    fast = {"dev": fleets.cluster(operators=OPERATORS, storageClass="fast")}
    verdict = judged(*entries, after=accepted(*entries), clusters=fast)
    assert verdict.held == {"data"} and "its volumes keep the default storage class" in str(warnings(verdict))
    steps = "pauseReconciliation=true.*finalizers.*delete rabbitmqcluster/data-mq statefulset/.* --cascade=orphan"
    assert re.search(steps, refused(verdict, "data"))

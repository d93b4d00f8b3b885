"""Over random fleets: no two systems share an object, and no policy admits an undeclared peer."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from moorage.report.render import cluster_objects
from support.fleets import accepted, cluster, judged, objects, refusal, service, system
from support.kubernetes import Network

PORTS = {"database": 5432, "cache": 6379, "broker": 4222}
ALL_PORTS = (*PORTS.values(), 8080, 8222, 6222, 8000, 22)
GATEWAY = ("gateway", {})
STRANGER = ("default", {"moorage.dev/component": "a"})

# Few and hyphenated, so that joined names often collide.
names = st.sampled_from(["a", "b", "a-b", "b-a", "a-a", "a-b-rw", "a-b-app", "a-headless"])


def subsets(items):
    return st.lists(st.sampled_from(sorted(items)), unique=True, max_size=3) if items else st.just([])


@st.composite
def colliding_systems(draw):
    resources = draw(st.dictionaries(names, st.sampled_from([{"type": "database"}, {"type": "cache"}]), max_size=2))
    secrets = [{"name": name, "generate": ["KEY"]} for name in draw(st.lists(names, max_size=1))]
    components = {
        name: service(uses=list(resources), secrets=secrets, expose=draw(st.booleans()))
        for name in draw(st.sets(names, min_size=1, max_size=2))
    }
    return system(draw(names), components, {draw(names): {"cluster": "dev"}}, resources=resources)


@given(st.lists(colliding_systems(), min_size=2, max_size=6, unique_by=lambda entry: entry["system"]))
def test_no_two_parts_share_an_object_or_a_host(entries):
    verdict = judged(*entries)
    built = [one for _, one in cluster_objects(verdict, "dev")]
    keys = [(one.kind, one.body["metadata"].get("namespace"), one.name) for one in built]
    hosts = [host for one in built if one.kind == "HTTPRoute" for host in one.body["spec"]["hostnames"]]
    assert len(keys) == len(set(keys))
    assert len(hosts) == len(set(hosts))
    assert {entry["system"] for entry in entries} == {*verdict.plan, *verdict.held}


@st.composite
def linked_fleets(draw):
    """Valid entries, and the connections that they declare, as ((system, pod), (system, pod), port)."""
    systems, parts, edges = ("one", "two", "three"), ("a", "b", "c"), set()
    allowed = {
        name: draw(subsets([f"{other}/{part}" for other in systems if other != name for part in parts]))
        for name in systems
    }
    entries = []
    for name in systems:
        components = {}
        for part in parts:
            uses, calls = draw(subsets(["database", "cache"])), draw(subsets(set(parts) - {part}))
            outside = [other for other in systems if f"{name}/{part}" in allowed[other]]
            listens = part == "a" or draw(st.booleans())
            components[part] = service(
                uses=uses,
                calls=calls,
                provides=["rest", "news"] if part == "a" else [],
                consumes=[f"{other}/rest" for other in outside[:1]] + (["news"] if listens else []),
                expose=draw(st.booleans()),
                egress=draw(st.sampled_from(["open", "closed"])),
            )
            edges |= {
                ((name, part), (name, f"{name}-{used}"), PORTS[used])
                for used in (*uses, *(["broker"] if listens else []))
            }
            edges |= {((name, part), (name, callee), 8080) for callee in calls}
            edges |= {
                ((name, part), (other, "a"), 8080)
                for other in (outside if components[part]["egress"] == "open" else outside[:1])
            }
        apis = {"rest": {"type": "openapi", "consumers": allowed[name]}, "news": {"type": "events"}}
        entries.append(system(name, components, apis=apis, resources={kind: {"type": kind} for kind in PORTS}))
    return entries, edges


@given(linked_fleets())
def test_exactly_the_declared_connections_are_open(fleet):
    entries, declared = fleet
    verdict = accepted(*entries)
    network = Network([built.body for built in objects(verdict).values()])
    pods = {(namespace.removesuffix("-dev"), name): pod for (namespace, name), pod in network.pods.items()}
    open_ = {
        (source, target, port)
        for source, target in itertools.permutations(pods, 2)
        for port in ALL_PORTS
        if network.connects(pods[source], pods[target], port)
    }
    assert open_ == declared
    exposed = {
        (entry["system"], name) for entry in entries for name, one in entry["components"].items() if one["expose"]
    }
    assert {
        key for key, pod in pods.items() if any(network.connects(GATEWAY, pod, port) for port in ALL_PORTS)
    } == exposed
    assert not any(network.connects(STRANGER, pod, port) for pod in pods.values() for port in ALL_PORTS)


@given(linked_fleets())
def test_every_object_is_claimed_and_labelled_by_its_part(fleet):
    for plan in accepted(*fleet[0]).plan.values():
        for part in plan.parts_on("dev"):
            built = part.objects()
            assert {(one.kind, one.name) for one in built if one.kind != "Namespace"} <= set(
                part.type.claims(part.args)
            )
            assert all(one.body["metadata"]["labels"]["moorage.dev/system"] == plan.name for one in built)


def network_of(*entries, **keys):
    return Network([built.body for built in objects(judged(*entries, **keys)).values()])


def test_operators_reach_their_servers_but_a_team_cannot_pose_as_one():
    entry = system(components={"api": service(uses=["db"])}, resources={"db": {"type": "database"}})
    operator = {"app.kubernetes.io/name": "cloudnative-pg"}
    for mode, elsewhere in (("provided", True), ("install", False)):
        network = network_of(entry, system("other"), clusters={"dev": cluster(operators={"cloudnative-pg": mode})})
        database = network.pods["shop-dev", "shop-db"]
        assert network.connects(("cnpg-system", operator), database, 8000)
        assert network.connects(database, database, 5432)
        assert network.connects(("postgres", operator), database, 8000) is elsewhere
        assert not network.connects(("other-dev", operator), database, 8000)


def test_extra_peers_open_only_their_ports_and_allow_egress_to_closes_the_rest():
    api = service(
        allowIngressFrom=[{"namespace": "monitoring", "ports": [9090]}],
        allowEgressTo=[{"namespace": "mail", "podLabels": {"app": "smtp"}}],
    )
    network = network_of(system(components={"api": api}))
    pod = network.pods["shop-dev", "api"]
    assert [network.connects(("monitoring", {}), pod, port) for port in (9090, 8080)] == [True, False]
    assert [network.connects(pod, ("mail", {"app": app}), 25) for app in ("smtp", "other")] == [True, False]
    assert network.connects(pod, ("kube-system", {}), 53)


def test_revoking_a_consumer_closes_the_network_and_holds_the_consumer():
    def provider(*consumers):
        return system(
            "orders",
            {"api": service(provides=["rest"])},
            apis={"rest": {"type": "openapi", "consumers": list(consumers)}},
        )

    consumer = system(components={"api": service(consumes=["orders/rest"])})
    accepted(provider("shop"), consumer)
    assert "ask its owner to add 'shop' to apis.rest.consumers" in refusal(provider("shop/web"), consumer)
    assert ("NetworkPolicy", "orders-dev", "api") not in objects(judged(provider(), consumer))

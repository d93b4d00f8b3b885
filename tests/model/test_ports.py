"""Several ports, and components that share an image."""

import pytest

from support.fleets import accepted, body, container, objects, refusal, service, system, variables
from support.kubernetes import Network

PORTS = {"rpc": {"port": 9000, "protocol": "gRPC"}, "admin": 9100, "stats": {"port": 8125, "protocol": "udp"}}
EVERY_PORT = {(8080, "TCP"), (9000, "TCP"), (9100, "TCP"), (8125, "UDP")}


def shop(ports=PORTS, served_on="rpc", **keys):
    components = {
        "api": service(ports=ports, provides=["orders"], expose=True, **keys),
        "consumer": service(consumes=["orders"], egress="closed"),
        "caller": service(calls=["api"], egress="closed"),
    }
    return system(components=components, apis={"orders": {"type": "grpc", "port": served_on, "consumers": ["web"]}})


def test_each_client_gets_the_ports_that_it_declared_and_no_others():
    verdict = accepted(shop(), system("web", {"site": service(consumes=["shop/orders"])}))
    network = Network([built.body for built in objects(verdict).values()])
    pods = {name: pod for (_, name), pod in network.pods.items()} | {"gateway": ("gateway", {})}
    tried = {(number, protocol) for number, _ in EVERY_PORT for protocol in ("TCP", "UDP")}
    assert {
        name: {port for port in tried if network.connects(pods[name], pods["api"], *port)}
        for name in ("caller", "consumer", "site", "gateway")
    } == {"caller": EVERY_PORT, "consumer": {(9000, "TCP")}, "site": {(9000, "TCP")}, "gateway": {(8080, "TCP")}}
    assert variables(verdict, "consumer")["ORDERS_ADDR"] == "api.shop-dev.svc:9000"
    assert "api.shop-dev.svc:9000" in variables(verdict, "site", "web-dev").values()


def test_the_service_listens_on_80_first_and_marks_grpc():
    ports = body(accepted(shop()), "Service", "api")["spec"]["ports"]
    assert ports[0]["port"] == 80
    assert [port["name"] for port in ports if port.get("appProtocol") == "kubernetes.io/h2c"] == ["rpc"]


@pytest.mark.parametrize(
    ("message", "entry"),
    [
        ("already listens on 8080", shop(PORTS | {"again": 8080})),
        ("a name of the main port", shop(PORTS | {"http": 9200})),
        ("no TCP port", shop(served_on="stats")),
        ("a worker has no port", system(components={"api": service(type="worker", ports={"admin": 9100})})),
    ],
)
def test_a_port_that_cannot_be_served_is_refused(message, entry):
    assert message in refusal(entry)
    accepted(shop(PORTS | {"quic": {"port": 8080, "protocol": "udp"}}))


def sharing(**keys):
    worker = {"type": "worker", "imageFrom": "api", "args": ["work"], **keys}
    return system(components={"api": service(), "jobs": worker}, environments=["dev", "prod"])


def test_one_pin_moves_every_component_that_shares_the_image():
    verdict = accepted(sharing())
    assert {container(body(verdict, "Deployment", name))["image"] for name in ("api", "jobs")} == {
        "ghcr.io/acme/app:1.0.0"
    }


@pytest.mark.parametrize(
    ("message", "keys"),
    [
        ("none of its own", {"image": "ghcr.io/acme/other"}),
        ("not a component with an image of its own", {"imageFrom": "jobs"}),
        ("move this rule", {"instances": {"dev": {}, "prod": {"promote": "manual"}}}),
    ],
)
def test_a_shared_image_has_one_source(message, keys):
    assert message in refusal(sharing(**keys))
    accepted(sharing())

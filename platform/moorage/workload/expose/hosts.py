"""A host with a certificate of its own. It is a separate part, since several components may serve its paths."""

from collections.abc import Iterable

from moorage.core import names
from moorage.core.network import Peer, network_policy
from moorage.core.objects import Object, manifest
from moorage.core.part import PartArgs, PartType
from moorage.core.scalars import Hostname
from moorage.core.wording import Wording
from moorage.workload.expose.spec import Gateway

CERT_MANAGER = "cert-manager"
GATEWAY_API = "gateway.networking.k8s.io/v1"

_SOLVER_LABELS = {"acme.cert-manager.io/http01-solver": "true"}
_SOLVER_PORT = 8089


class HostArgs(PartArgs):
    hostname: Hostname
    # A ClusterIssuer.
    issuer: str
    # The Gateway that gets a listener for it. None where an Ingress names the certificate instead.
    gateway: Gateway | None = None
    # Where an HTTP-01 challenge comes from.
    proxies: tuple[Peer, ...] = ()


def host_object_name(hostname: str) -> str:
    return f"{hostname.partition('.')[0][:40]}-tls-{names.checksum(hostname)[:8]}"


class HostType(PartType[HostArgs]):
    name = "host"
    label = None
    wording = Wording(has_main_object=False)

    def build(self, args: HostArgs) -> list[Object]:
        """A deploy does not wait for the certificate, because its DNS record may not exist yet."""
        name = host_object_name(args.hostname)
        issuer = {"kind": "ClusterIssuer", "name": args.issuer}
        spec = {"secretName": name, "dnsNames": [args.hostname], "issuerRef": issuer}
        return [
            Object(manifest("cert-manager.io/v1", "Certificate", name, spec=spec), ready_when="Ready", wait_seconds=0),
            *([_listener(name, args.hostname, args.gateway)] if args.gateway else []),
            *network_policy(name, _SOLVER_LABELS, [proxy.on(_SOLVER_PORT) for proxy in args.proxies]),
        ]

    def claims(self, args: HostArgs) -> Iterable[tuple[str, str]]:
        name = host_object_name(args.hostname)
        return [(kind, name) for kind in ("Certificate", "Secret", "ListenerSet", "NetworkPolicy")]

    def operators(self, args: HostArgs) -> tuple[str, ...]:
        return (CERT_MANAGER, *(["envoy-gateway"] if args.gateway else []))


def _listener(name: str, hostname: str, gateway: Gateway) -> Object:
    tls = {"mode": "Terminate", "certificateRefs": [{"name": name}]}
    spec = {
        "parentRef": {"name": gateway.name, "namespace": gateway.namespace},
        "listeners": [{"name": "https", "hostname": hostname, "protocol": "HTTPS", "port": 443, "tls": tls}],
    }
    return Object(manifest(GATEWAY_API, "ListenerSet", name, spec=spec), ready_when="Programmed", wait_seconds=0)


HOST = HostType()

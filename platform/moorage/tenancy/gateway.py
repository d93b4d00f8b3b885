"""The Gateway that `gateway.install` creates, with its issuer and certificate."""

from moorage.config.cluster import GatewaySpec
from moorage.core import names
from moorage.core.models import Json
from moorage.core.objects import Object, elsewhere, manifest
from moorage.workload.expose.hosts import GATEWAY_API

HTTPS_LISTENER = "https"

_ENVOY = "gateway.envoyproxy.io/gatewayclass-controller"


def gateway_objects(cluster: str, gateway: GatewaySpec, domain: str, *, takes_listeners: bool = False) -> list[Object]:
    """A deploy does not wait for these, as getting an address and a signed certificate can take very long."""
    # Retained, since it may hold what people put there, such as the DNS solver's credentials.
    namespace = Object(manifest("v1", "Namespace", gateway.namespace), retained=True)
    class_name = gateway.class_name or f"moorage-{cluster}"
    new_class = manifest(GATEWAY_API, "GatewayClass", class_name, spec={"controllerName": _ENVOY})
    own_class = [] if gateway.class_name else [Object(new_class)]
    inside = [
        *_certificate(gateway, domain),
        _gateway(cluster, gateway, class_name, takes_listeners),
        _redirect(gateway),
    ]
    placed = (elsewhere(gateway.namespace, Object(body, after=(namespace.key,))) for body in inside)
    return [namespace, *own_class, *placed]


def _certificate(gateway: GatewaySpec, domain: str) -> list[Json]:
    issuer = gateway.issuer
    reference = (
        {"kind": "ClusterIssuer", "name": issuer.name} if issuer.name else {"kind": "Issuer", "name": gateway.name}
    )
    spec = {"secretName": _tls_secret(gateway), "dnsNames": [f"*.{domain}", domain], "issuerRef": reference}
    certificate = manifest("cert-manager.io/v1", "Certificate", gateway.name, spec=spec)
    if issuer.name:
        return [certificate]
    account = {"privateKeySecretRef": {"name": f"{gateway.name}-acme-account"}}
    signer = {"acme": account | issuer.acme} if issuer.acme else {"selfSigned": {}}
    return [manifest("cert-manager.io/v1", "Issuer", gateway.name, spec=signer), certificate]


def _gateway(cluster: str, gateway: GatewaySpec, class_name: str, takes_listeners: bool) -> Json:
    ours = {"from": "Selector", "selector": {"matchLabels": {names.CLUSTER: cluster}}}
    listeners: list[Json] = [
        {"name": "http", "protocol": "HTTP", "port": 80},
        {
            "name": HTTPS_LISTENER,
            "protocol": "HTTPS",
            "port": 443,
            "tls": {"mode": "Terminate", "certificateRefs": [{"name": _tls_secret(gateway)}]},
            "allowedRoutes": {"namespaces": ours},
        },
    ]
    spec: Json = {"gatewayClassName": class_name, "listeners": listeners}
    if takes_listeners:
        spec["allowedListeners"] = {"namespaces": ours}
        # An HTTP-01 challenge is answered from the namespace of its certificate.
        listeners[0]["allowedRoutes"] = {"namespaces": ours}
    return manifest(GATEWAY_API, "Gateway", gateway.name, spec=spec)


def _redirect(gateway: GatewaySpec) -> Json:
    to_https = {"type": "RequestRedirect", "requestRedirect": {"scheme": "https", "statusCode": 301}}
    spec = {"parentRefs": [{"name": gateway.name, "sectionName": "http"}], "rules": [{"filters": [to_https]}]}
    return manifest(GATEWAY_API, "HTTPRoute", f"{gateway.name}-to-https", spec=spec)


def _tls_secret(gateway: GatewaySpec) -> str:
    return f"{gateway.name}-tls"

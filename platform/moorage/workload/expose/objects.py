"""A workload's Service and HTTPRoutes."""

from collections.abc import Mapping

from moorage.core import names
from moorage.core.objects import Object, manifest, present, service
from moorage.workload.args import WorkloadArgs
from moorage.workload.ports import H2C

SERVICE_PORT = 80


def workload_service(args: WorkloadArgs, selector: Mapping[str, str]) -> list[Object]:
    if args.port is None:
        return []
    own = {"app": (args.port, args.port)} if args.port != SERVICE_PORT else {}
    built = service(args.name, selector, {"http": (SERVICE_PORT, args.port), **own})
    ports = [port | present(appProtocol=H2C if args.grpc else None) for port in built.body["spec"]["ports"]]
    built.body["spec"]["ports"] = [*ports, *(args.ports[name].service_port(name) for name in sorted(args.ports))]
    return [built]


def route_names(args: WorkloadArgs) -> dict[str, str]:
    """One HTTPRoute for each host, since a route's paths apply to all of its hosts."""
    hostnames = dict.fromkeys(route.hostname for route in args.routes)
    return {
        hostname: f"{args.name}-{names.checksum(hostname)[:6]}" if index else args.name
        for index, hostname in enumerate(hostnames)
    }


def http_routes(args: WorkloadArgs) -> list[Object]:
    if args.gateway is None:
        return []
    parent = present(name=args.gateway.name, namespace=args.gateway.namespace, sectionName=args.gateway.section)
    routes = []
    for hostname, name in route_names(args).items():
        paths = sorted({route.path for route in args.routes if route.hostname == hostname})
        rule = {
            "matches": [{"path": {"type": "PathPrefix", "value": path}} for path in paths],
            "backendRefs": [{"name": args.name, "port": SERVICE_PORT}],
        }
        spec = {"parentRefs": [parent], "hostnames": [hostname], "rules": [rule]}
        routes.append(Object(manifest("gateway.networking.k8s.io/v1", "HTTPRoute", name, spec=spec)))
    return routes

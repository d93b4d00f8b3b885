"""The workload as a part: which objects it is made of."""

from collections.abc import Iterable

from moorage.core import names
from moorage.core.binding import Binding, Variable
from moorage.core.network import Peer, network_policy
from moorage.core.objects import Object
from moorage.core.part import Footprint, PartType
from moorage.workload.args import WorkloadArgs
from moorage.workload.expose.objects import SERVICE_PORT, http_routes, route_names, workload_service
from moorage.workload.pod import pod_template
from moorage.workload.run.deployment import deployment, service_account


class WorkloadType(PartType[WorkloadArgs]):
    name = "component"
    label = names.COMPONENT

    def build(self, args: WorkloadArgs) -> list[Object]:
        selector = self.selector(args)
        needed = [service_account(args), *_network(args, selector)]
        template = pod_template(args, self.labels(args))
        return [
            deployment(args, selector, template, after=tuple(built.key for built in needed)),
            *needed,
            *workload_service(args, selector),
            *http_routes(args),
        ]

    def claims(self, args: WorkloadArgs) -> Iterable[tuple[str, str]]:
        kinds = ("Deployment", "ServiceAccount", "NetworkPolicy", *(("Service",) if args.port else ()))
        return [
            *((kind, args.name) for kind in kinds),
            *(("HTTPRoute", name) for name in route_names(args).values()),
        ]

    def operators(self, args: WorkloadArgs) -> tuple[str, ...]:
        # Where Moorage installs it, its chart is what defines HTTPRoute.
        return ("envoy-gateway",) if args.routes else ()

    def footprint(self, args: WorkloadArgs) -> Footprint:
        return Footprint(args.replicas, args.resources, args.image)

    def offer(self, args: WorkloadArgs, consumer: str) -> Binding:
        if args.port is None:
            raise ValueError(f"{args.name} has no port, so nothing can call it")
        selector = self.selector(args)
        endpoint = Peer(pods=selector, ports=(args.port,))
        return address_binding(selector[names.COMPONENT], args.name, args.namespace, endpoint)


def address_binding(name: str, service: str, namespace: str, endpoint: Peer) -> Binding:
    """`<NAME>_URL` and `<NAME>_ADDR`, for a called component or a request API."""
    host, prefix = names.service_host(service, namespace), names.variable_prefix(name)
    variables = (
        Variable(f"{prefix}_URL", f"http://{host}"),
        Variable(f"{prefix}_ADDR", f"{host}:{SERVICE_PORT}"),
    )
    return Binding(provider=name, variables=variables, endpoint=endpoint, overridable=True)


def _network(args: WorkloadArgs, selector: dict[str, str]) -> list[Object]:
    ingress = [client.on(args.port) if args.port else client for client in args.clients]
    endpoints = [binding.endpoint for binding in args.bindings if binding.endpoint]
    return network_policy(args.name, selector, ingress, None if args.egress is None else [*endpoints, *args.egress])


WORKLOAD = WorkloadType()

"""The workload as a part: which objects it is made of."""

import json
from collections.abc import Iterable, Mapping

from moorage.core import names
from moorage.core.binding import Binding, Variable
from moorage.core.models import Json
from moorage.core.network import Peer, network_policy
from moorage.core.objects import Object, autoscaler_fields, disruption_budget
from moorage.core.part import Footprint, PartType, Requests, Transition
from moorage.workload.args import WorkloadArgs
from moorage.workload.configs import config_maps
from moorage.workload.expose.objects import SERVICE_PORT, http_routes, route_names, workload_service
from moorage.workload.pod import pod_template
from moorage.workload.ports import PortSpec
from moorage.workload.run.deployment import deployment, service_account
from moorage.workload.run.jobs import cron_job_name, cron_jobs, migration
from moorage.workload.run.scaling import KEDA, autoscalers, keda_hpa_name, scale_transition


class WorkloadType(PartType[WorkloadArgs]):
    name = "component"
    label = names.COMPONENT

    def build(self, args: WorkloadArgs) -> list[Object]:
        labels, selector = self.labels(args), {**self.selector(args), names.ROLE: names.MAIN_ROLE}
        needed = [service_account(args), *_network(args, self.selector(args)), *config_maps(args.name, args.configs)]
        needed += migration(args, labels, after=tuple(built.key for built in needed))
        after = tuple(built.key for built in needed)
        main = deployment(args, selector, pod_template(args, labels), after)
        return [
            main,
            *needed,
            *cron_jobs(args, labels, after),
            *workload_service(args, selector),
            *http_routes(args),
            *(autoscalers(args.name, args.scale, main) if args.scale else ()),
            *([disruption_budget(args.name, selector)] if args.most_replicas > 1 else ()),
        ]

    def claims(self, args: WorkloadArgs) -> Iterable[tuple[str, str]]:
        kinds = [
            "Deployment",
            "ServiceAccount",
            "NetworkPolicy",
            "PodDisruptionBudget",
            *(["Service"] if args.port else []),
        ]
        claims = [*((kind, args.name) for kind in kinds), *(("HTTPRoute", name) for name in route_names(args).values())]
        claims += [("CronJob", cron_job_name(args.name, job)) for job in args.jobs]
        others = (*config_maps(args.name, args.configs), *migration(args, self.labels(args), ()))
        claims += [(built.kind, built.name) for built in others]
        if args.scale and args.scale.by_keda:
            claims += [("ScaledObject", args.name), ("TriggerAuthentication", args.name)]
        if args.scale:
            claims.append(("HorizontalPodAutoscaler", keda_hpa_name(args.name) if args.scale.by_keda else args.name))
        return claims

    def operators(self, args: WorkloadArgs) -> tuple[str, ...]:
        # Where Moorage installs Envoy Gateway, its chart is what defines HTTPRoute.
        needs = {"envoy-gateway": args.routes, KEDA: args.scale and args.scale.by_keda}
        return tuple(operator for operator, is_needed in needs.items() if is_needed)

    def footprint(self, args: WorkloadArgs) -> Footprint:
        return Footprint(args.most_replicas, args.resources, args.image)

    def requests_of(self, body: Json) -> Requests | None:
        """With an autoscaler, the least that it runs."""
        requests = super().requests_of(body)
        if requests and autoscaler_fields(body):
            return requests._replace(replicas=json.loads(body["metadata"]["annotations"][names.RECORD])["min"])
        return requests

    def facts(self, args: WorkloadArgs) -> Json:
        return args.scale.facts() if args.scale else {}

    def transition(self, old: Json, args: WorkloadArgs) -> Iterable[Transition]:
        return scale_transition(old, args.scale, args.replicas)

    def offer(self, args: WorkloadArgs, consumer: str) -> Binding:
        if args.port is None:
            raise ValueError(f"{args.name} has no port, so nothing can call it")
        selector = self.selector(args)
        endpoint = on_all_ports(Peer(pods=selector), args.port, args.ports)
        return address_binding(selector[names.COMPONENT], args.name, args.namespace, endpoint)


def on_all_ports(peer: Peer, port: int, extra: Mapping[str, PortSpec]) -> Peer:
    tcp = (one.port for one in extra.values() if not one.is_udp)
    return peer.on(port, *tcp, udp=[one.port for one in extra.values() if one.is_udp])


def address_binding(name: str, service: str, namespace: str, endpoint: Peer, port: int = SERVICE_PORT) -> Binding:
    """`<NAME>_URL` and `<NAME>_ADDR`, for a called component or a request API. `port` is the Service's."""
    host, prefix = names.service_host(service, namespace), names.variable_prefix(name)
    url = f"http://{host}" if port == SERVICE_PORT else f"http://{host}:{port}"
    variables = (Variable(f"{prefix}_URL", url), Variable(f"{prefix}_ADDR", f"{host}:{port}"))
    return Binding(provider=name, variables=variables, endpoint=endpoint, overridable=True)


def _network(args: WorkloadArgs, selector: dict[str, str]) -> list[Object]:
    ingress = [on_all_ports(client, args.port, args.ports) if args.port else client for client in args.clients]
    endpoints = [binding.endpoint for binding in args.bindings if binding.endpoint]
    return network_policy(args.name, selector, ingress, None if args.egress is None else [*endpoints, *args.egress])


WORKLOAD = WorkloadType()

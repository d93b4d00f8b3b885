"""One component in one environment, linked to what it uses and to who uses it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from moorage.config.policy import BUILT_IN_PROFILE
from moorage.core import names, quantity
from moorage.core.binding import Binding
from moorage.core.models import Resources
from moorage.core.network import Peer, component_peer, system_peer
from moorage.core.part import Part
from moorage.core.problems import remedy, shown
from moorage.fleet.configs import check_configs
from moorage.fleet.offers import Offers, consume
from moorage.fleet.plan import Origin
from moorage.fleet.scaling import resolve_scale
from moorage.fleet.scope import Scope
from moorage.registry.spec import EVENTS
from moorage.tenancy.gateway import HTTPS_LISTENER
from moorage.workload.args import WorkloadArgs
from moorage.workload.expose.objects import SERVICE_PORT
from moorage.workload.expose.spec import Gateway, Route
from moorage.workload.part import WORKLOAD, address_binding, on_all_ports
from moorage.workload.spec import ComponentSpec
from moorage.workload.variables import variable_faults
from moorage.workload.volumes import VolumeArgs


def workload_part(scope: Scope, name: str, backing: Mapping[str, Part], offers: Offers) -> tuple[Part, Origin]:
    """`backing` holds the environment's resources and secrets, by name."""
    component, where = scope.running[name], scope.entry.where.at("components", name)
    instance, there = scope.overrides(name), where.at("instances", scope.environment)
    origin = Origin(where, there, instance.model_fields_set)
    spec, volumes = scope.instances[name], component.volumes_in(instance)

    wanted = {*scope.entry.resources_of(component), *(secret.name for secret in component.secrets)}
    used = [backing[key] for key in sorted(wanted & backing.keys())]
    addresses = list(_addresses(scope, name, component, offers, origin))
    routes, gateway = _exposure(scope, name, spec, origin)
    pin, repository = scope.pin(name), scope.entry.components[scope.entry.pin_holder(name)].repository
    resources = _resources(scope, spec, origin)
    claims = {key: backing.get(names.claim_name(name, key)) for key, volume in volumes.items() if volume.size}
    args = WorkloadArgs(
        **scope.common_args(names.COMPONENT, name, name),
        image=scope.cluster.spec.mirrored(pin.on(repository) if pin else repository),
        port=spec.listens_on,
        command=tuple(spec.command),
        args=tuple(spec.args),
        replicas=spec.replicas,
        grpc=_main_port_is_grpc(scope, spec),
        ports=spec.ports,
        scale=resolve_scale(scope, name, spec, resources, backing, origin.at("scale")),
        resources=resources,
        probes=spec.probes,
        user=spec.user,
        volumes={key: volume.path for key, volume in volumes.items() if volume.path and not volume.size},
        mounts={
            key: claim.args.mounted_at(path)
            for key, claim in claims.items()
            if claim and isinstance(claim.args, VolumeArgs) and (path := volumes[key].path)
        },
        configs=component.configs_in(instance),
        jobs=spec.jobs,
        migrate=spec.migrate,
        env=component.env | instance.env,
        bindings=(*(part.type.offer(part.args, name) for part in used), *filter(None, addresses)),
        secret_refs=tuple(spec.secret_refs),
        image_pull_secrets=scope.cluster.spec.pull_secret_names,
        routes=routes,
        gateway=gateway,
        clients=tuple(_clients(scope, name, spec, gateway)),
        egress=_egress(scope, spec, used, origin),
    )
    # With a binding missing, every ${NAME} that it would have given would be reported too.
    is_linked = scope.entry.is_whole and all(addresses) and len(used) == len(wanted)
    for variable, message in variable_faults(args, all_bindings_known=is_linked):
        level = there if variable in instance.env else where
        (level.at("env", variable) if variable else where).error(message)
    for index, secret in enumerate(spec.secret_refs):
        if secret in args.image_pull_secrets:
            where.at("secretRefs", index).error(f"{shown(secret)} is the platform's pull secret; remove it")
    if args.configs and scope.entry.is_whole:
        check_configs(scope, args, lambda key: (there if key in instance.configs else where).at("configs", key))
    after = [part.id for part in (*used, *filter(None, claims.values()))]
    holder = scope.entry.pin_holder(name)
    if holder != name and holder in scope.instances and scope.instances[holder].migrate:
        after.append(scope.part_id(WORKLOAD.name, holder))
    return Part(scope.part_id(WORKLOAD.name, name), WORKLOAD, args, tuple(after)), origin


class _Call(NamedTuple):
    # What its variables are named after.
    label: str
    callee: str
    # None where there is nothing to reach.
    endpoint: Peer | None
    service_port: int = SERVICE_PORT


def _calls(scope: Scope, component: ComponentSpec) -> Iterator[_Call]:
    """Within its own system. A component that it calls is open on every port, and an API on its own."""
    entry = scope.entry
    for name in sorted(set(component.calls)):
        callee = scope.running.get(name)
        port = callee.listens_on if callee else None
        yield _Call(name, name, on_all_ports(component_peer(name), port, callee.ports) if callee and port else None)
    for api in sorted(set(component.consumes) & entry.spec.apis.keys()):
        provider, ports = entry.providers.get(api, ""), entry.api_ports(api)
        if ports and provider in scope.running:
            yield _Call(api, provider, component_peer(provider).on(ports[1]), ports[0])
        elif entry.spec.apis[api].type != EVENTS and provider not in entry.libraries:
            yield _Call(api, provider, None)


def _main_port_is_grpc(scope: Scope, component: ComponentSpec) -> bool:
    apis = filter(None, map(scope.entry.spec.apis.get, component.provides))
    return {api.type for api in apis if api.type != EVENTS and api.port is None} == {"grpc"}


def _addresses(
    scope: Scope, name: str, component: ComponentSpec, offers: Offers, origin: Origin
) -> Iterator[Binding | None]:
    """None for each that could not be linked."""
    for label, callee, endpoint, port in _calls(scope, component):
        yield address_binding(label, callee, scope.namespace, endpoint, port) if endpoint else None
    for index, reference in sorted(enumerate(component.consumes), key=lambda item: item[1]):
        if "/" in reference:
            place = (scope.environment, scope.cluster.name)
            yield consume(reference, (scope.entry.name, name), place, offers, origin.base.at("consumes", index))


def _clients(scope: Scope, name: str, spec: ComponentSpec, gateway: Gateway | None) -> Iterator[Peer]:
    for caller, component in scope.running.items():
        for call in _calls(scope, component):
            if call.callee == name and call.endpoint:
                yield component_peer(caller).on(*call.endpoint.ports, udp=call.endpoint.udp_ports)
    # From the provider's own list alone, so that revoking works whatever state the consumer is in.
    for api in sorted(scope.entry.spec.apis.keys() & set(spec.provides)):
        if ports := scope.entry.api_ports(api):
            for consumer in scope.entry.spec.apis[api].consumers:
                system, _, component_name = consumer.partition("/")
                yield system_peer(system, scope.environment, component_name).on(ports[1])
    if gateway and spec.listens_on:
        proxies = scope.cluster.spec.gateway_peers(gateway.name, gateway.namespace, scope.environment)
        yield from (proxy.on(spec.listens_on) for proxy in proxies)
    yield from (peer.peer(scope.environment) for peer in spec.allow_ingress_from)


def _egress(scope: Scope, spec: ComponentSpec, used: list[Part], origin: Origin) -> tuple[Peer, ...] | None:
    if (spec.egress or ("closed" if spec.allow_egress_to else scope.spec.egress)) == "open":
        return None
    for part in used:
        if part.id.name in scope.entry.resources and part.type.store_paths(part.args) and not spec.allow_egress_to:
            origin.base.warn(
                f"its egress is closed in {scope.environment}, so it cannot reach the external {part.id.type} "
                f"{shown(part.id.name)}; add that address to allowEgressTo"
            )
    return tuple(peer.peer(scope.environment) for peer in spec.allow_egress_to)


def _exposure(scope: Scope, name: str, spec: ComponentSpec, origin: Origin) -> tuple[tuple[Route, ...], Gateway | None]:
    if not spec.expose or spec.listens_on is None:
        return (), None
    cluster, where = scope.cluster, origin.at("expose")
    own = cluster.spec.gateway
    chosen = scope.entry.spec.gateway or own
    if chosen is None:
        where.error(
            f"the cluster {shown(cluster.name)} has no gateway; set gateway in {cluster.file}, or on the system"
        )
        return (), None
    default = scope.spec.host or (cluster.spec.domain and f"{{component}}-{{system}}-{{env}}.{cluster.spec.domain}")
    routes = []
    for index, route in enumerate(spec.expose):
        hostname = scope.fill(route.hostname or default or "", component=route.host or name)
        if not hostname:
            where.at(index).error(
                f"the cluster {shown(cluster.name)} has no domain to make a host from; "
                f"set domain in {cluster.file}, host on the environment, or hostname here"
            )
        elif not names.is_hostname(hostname):
            where.at(index).error(
                f"the host {shown(hostname)} has a label of more than 63 characters; set a shorter host or hostname"
            )
        else:
            routes.append(Route(hostname=hostname, path=route.path))
    is_ours = own is not None and own.install and (own.name, own.namespace) == (chosen.name, chosen.namespace)
    return tuple(routes), Gateway(
        name=chosen.name, namespace=chosen.namespace, section=HTTPS_LISTENER if is_ours else None
    )


def _resources(scope: Scope, spec: ComponentSpec, origin: Origin) -> Resources:
    policy = scope.sources.policy
    if spec.profile and spec.profile not in policy.profiles:
        advice = remedy(spec.profile, policy.profiles, "ask for it in policy.yaml")
        origin.at("profile").error(f"unknown profile {shown(spec.profile)}; {advice}")
    profile = policy.profiles.get(spec.profile or policy.default_profile or "", BUILT_IN_PROFILE)
    # An instance that selects a profile leaves the component's own figures behind.
    if spec.resources is None or ("profile" in origin.overridden and "resources" not in origin.overridden):
        return profile
    for key in ("cpu", "memory") if spec.profile in policy.profiles else ():
        # What the profile does not limit, it sizes by its request.
        side = "limits" if getattr(profile.limits, key) else "requests"
        most = getattr(getattr(profile, side), key)
        asked = getattr(spec.resources.limits, key) if side == "limits" else spec.resources.requested(key)
        if most and (quantity.amount(asked) > quantity.amount(most) if asked else side == "limits"):
            origin.at("resources").at(side, key).error(
                f"the profile {shown(spec.profile)} sets {side}.{key} to {most}, and resources may not loosen it; "
                f"set {most} or less, or select another profile"
            )
    return spec.resources

"""Who needs whom: `uses`, `calls`, events APIs and migrations."""

from collections.abc import Mapping, Sequence

from moorage.core.models import Json
from moorage.core.problems import shown
from moorage.edit.compose.addresses import Hosts
from moorage.edit.compose.backends import BROKER
from moorage.edit.compose.nodes import Node
from moorage.edit.compose.services import Service

# Each service that one needs, with the first place that says so.
Needs = dict[Service, Node]


def find_needs(service: Service, services: Mapping[str, Service], hosts: Hosts) -> Needs:
    """From its dependencies, and the addresses in its settings. Tells those services which ports it names."""
    needs: Needs = {}
    for one in service.dependencies:
        if one.key not in services:
            one.node.note(f"left out, as {shown(one.key)} is not imported; check that it runs without")
        elif not services[one.key].runs_once:
            needs.setdefault(services[one.key], one.node)
    test = service.node.peek("healthcheck").peek("test")
    probe = test.words() if test.is_list else [test.text()]
    found = [(hosts.in_variable(name, value or ""), node) for name, (value, node) in service.environment.items()]
    for words, node in ((service.entrypoint, service.node), (service.command, service.node), (probe, test)):
        found += [(addresses, node) for addresses in hosts.in_command(words)]
    for addresses, node in found:
        for address in addresses:
            if address.service is not service or node is not test:
                needs.setdefault(address.service, node)
            address.service.addressed_on += [address.port] if address.port else []
    return needs


def choose_holders(components: Sequence[Service], services: Mapping[str, Service]) -> dict[str, Service]:
    """For each image, the component that has its pin: one that waits for a migration, if any does."""

    def rank(service: Service) -> tuple[bool, bool]:
        waits = any(one.must_finish for one in service.dependencies if one.key in services)
        return not waits, not (service.node["ports"] or service.node["expose"])

    holders: dict[str, Service] = {}
    for service in sorted(components, key=rank):
        holders.setdefault(service.image.identity, service)
    return holders


def choose_migrations(services: Mapping[str, Service], holders: Mapping[str, Service]) -> dict[Service, Service]:
    """The one-off services that become migrations, by the component that runs each."""
    migrations: dict[Service, Service] = {}
    for once in (service for service in services.values() if service.runs_once):
        holder = holders.get(once.image.identity)
        if holder and holder not in migrations and (once.entrypoint or once.command):
            migrations[holder] = once
            continue
        once.node.ignore(*(once.node.value if once.node.is_map else ()))
        why = "it names no command" if holder else "no component has its image"
        why = "its image already has a migration" if holder in migrations else why
        once.node.note(f"left out, as it runs once and {why}; make it part of a component's `migrate`")
    gated = {(once.key, holder.image.identity) for holder, once in migrations.items()}
    for service in (service for service in services.values() if service.is_component):
        for one in service.dependencies:
            if one.must_finish and one.key in services and (one.key, service.image.identity) not in gated:
                one.node.note(f"it no longer waits for {shown(one.key)}; have it retry until that work is done")
    return migrations


def draft_events(broker: Service, clients: Sequence[Service], components: Mapping[str, Json]) -> Json:
    """A broker runs only for an events API, and Compose does not say who publishes."""
    if broker.backend is not BROKER or not clients:
        return {}
    api = f"{broker.name}-events"
    for index, client in enumerate(clients):
        components[client.name].setdefault("consumes" if index else "provides", []).append(api)
    broker.node.note(
        f"the events API {shown(api)} is a guess, in which {shown(clients[0].name)} publishes and the others read; "
        "declare one for each publisher, and use the subjects and consumers in its EVENTS_ variables"
    )
    return {api: {"type": "events", "broker": broker.name}}

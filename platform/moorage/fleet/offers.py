"""Request APIs between systems."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from moorage.core import names
from moorage.core.binding import Binding
from moorage.core.network import system_peer
from moorage.core.problems import remedy, shown
from moorage.registry.entry import Entry
from moorage.source.document import Where
from moorage.tenancy.environment import Offer
from moorage.workload.part import address_binding


@dataclass(frozen=True)
class Offers:
    # By system, then by environment and cluster, then by API.
    known: Mapping[str, Mapping[tuple[str, str], Mapping[str, Offer]]]
    # Held systems, each with a cluster whose state is not at hand. Their consumers there are not blamed.
    unsure: Set[tuple[str, str]] = frozenset()


def offers_of(entry: Entry, environment: str) -> dict[str, Offer]:
    running, offers = entry.running_in(environment), {}
    for name, api in entry.spec.apis.items():
        provider = entry.providers.get(name, "")
        if api.consumers and provider in running and (ports := entry.api_ports(name)):
            consumers = tuple(sorted(set(api.consumers)))
            offers[name] = Offer(component=provider, service_port=ports[0], port=ports[1], consumers=consumers)
    return offers


def consume(
    reference: str, consumer: tuple[str, str], place: tuple[str, str], offers: Offers, where: Where
) -> Binding | None:
    """`consumer` is a system and its component; `place` is their environment and its cluster."""
    system, _, api = reference.partition("/")
    environment, cluster = place
    offered = offers.known.get(system, {}).get(place)
    offer = (offered or {}).get(api)
    if not names.DNS_LABEL.fullmatch(api):
        where.error(f"{shown(reference)} does not name an API; write it as system/api")
    elif system == consumer[0]:
        where.error(f"{shown(reference)} is this system's own API; write just {shown(api)}")
    elif offer and {consumer[0], "/".join(consumer)} & set(offer.consumers):
        endpoint = system_peer(system, environment, offer.component).on(offer.port)
        return address_binding(
            api, offer.component, names.namespace_of(system, environment), endpoint, offer.service_port
        )
    elif (system, cluster) in offers.unsure:
        return None
    elif system not in offers.known:
        where.error(f"unknown system {shown(system)}; {remedy(system, offers.known)}")
    elif offered is None:
        where.error(
            f"{shown(system)} has no environment {environment} on the cluster {cluster}, and an API is "
            "consumed only there; ask its owner for one, or do not run this component in that environment"
        )
    else:
        ask = f"ask its owner to add {shown(consumer[0])} to apis.{api}.consumers"
        advice = ask if offer or not offered else remedy(api, offered, ask)
        where.error(f"{shown(system)} does not offer {shown(api)} to this component in {environment}; {advice}")
    return None

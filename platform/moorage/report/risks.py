"""Ranks each part's changes. Types judge their own objects; this adds what only the whole fleet can tell."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from moorage.core.changes import Change
from moorage.core.models import Json
from moorage.core.part import PartId
from moorage.core.record import record_of
from moorage.core.risk import RISKS, Risk, worst
from moorage.core.wording import Phrase
from moorage.guard.verdict import Verdict
from moorage.link.offers import resource_key
from moorage.link.part_types import part_types
from moorage.link.plan import EnvironmentPlan
from moorage.report.words import as_line, phrases_of
from moorage.workload.expose.routes import served_paths


@dataclass(frozen=True)
class PartChanges:
    part: PartId
    phrases: list[Phrase]
    changes: list[Change]

    @property
    def cluster(self) -> str:
        return self.changes[0].cluster

    @property
    def risk(self) -> Risk:
        return worst(["routine", *(phrase.risk for phrase in self.phrases)])

    def __str__(self) -> str:
        named = f"{self.part.type} {self.part.name}" if self.part.system else self.part.name
        return f"{named if self.part.name else 'namespace'}: {as_line(self.phrases, self.changes)}"


class Effect(NamedTuple):
    """What people will notice, as a sentence."""

    risk: Risk
    text: str

    def __str__(self) -> str:
        return f"{self.risk}: {self.text}"


def by_part(changes: list[Change], verdict: Verdict) -> list[PartChanges]:
    grouped: dict[tuple[str, PartId], list[Change]] = {}
    for change in changes:
        grouped.setdefault((change.cluster, change.part), []).append(change)
    types = part_types(verdict.sources.kinds)
    served = {(change.cluster, address) for change in changes for address in served_paths(change.new)}
    losing_data = {finding.part for finding in verdict.findings if finding.deletes_data}
    parts = []
    for (_, part), own in grouped.items():
        phrases = phrases_of(own, types)
        if lost := list(_lost_addresses(own, served, verdict)):
            phrases = [*(phrase for phrase in phrases if phrase.text != "routes changed"), *lost]
        if part in losing_data and all(phrase.risk != "data-loss" for phrase in phrases):
            phrases.append(Phrase("loses data", "data-loss", "loses data"))
        parts.append(PartChanges(part, phrases, own))
    return parts


def effects(parts: list[PartChanges], verdict: Verdict) -> list[Effect]:
    """The worst first. Among equals, upper tiers come first, then later environments, then public addresses."""
    namespaces = {one.part[:2]: change.old for one in parts for change in one.changes if change.kind == "Namespace"}
    ranked = []
    for one in parts:
        is_upper = verdict.sources.clusters[one.cluster].spec.tier == "upper"
        for phrase in _worst_of_each_subject(one.phrases):
            text = f"{phrase.subject or f'the {one.part}'} {phrase.effect}"
            old_offers = record_of(namespaces.get(one.part[:2], {})).get("offers", {})
            if phrase.risk != "routine" and (consumers := _consumers(one, old_offers, verdict)):
                text += f"; this affects {', '.join(consumers)}"
            rank = RISKS.index(phrase.risk), is_upper, stage_of(one.part, verdict), bool(phrase.subject)
            ranked.append((rank, Effect(phrase.risk, text)))
    return list(dict.fromkeys(effect for _, effect in sorted(ranked, key=lambda pair: pair[0], reverse=True)))


def stage_of(part: PartId, verdict: Verdict) -> int:
    """Its environment's place in the order of promotion. One that is being removed comes last."""
    entry = verdict.sources.entries.get(part.system)
    order = list(entry.spec.environments) if entry else []
    return order.index(part.environment) if part.environment in order else len(order)


def _worst_of_each_subject(phrases: list[Phrase]) -> Iterable[Phrase]:
    """So that an upgrade is not listed again as a restart."""
    rising = sorted((phrase for phrase in phrases if phrase.effect), key=lambda phrase: RISKS.index(phrase.risk))
    return {phrase.subject: phrase for phrase in rising}.values()


def _environment(change: Change, verdict: Verdict) -> EnvironmentPlan | None:
    system = verdict.plan.get(change.part.system)
    planned = system.on(change.cluster) if system else ()
    return next((one for one in planned if one.name == change.part.environment), None)


def _lost_addresses(own: list[Change], served: set[tuple[str, tuple[str, str]]], verdict: Verdict) -> Iterator[Phrase]:
    """An address is not lost if another route takes it over, or if the part still serves a prefix of it."""
    environment = _environment(own[0], verdict)
    planned = [part for part in environment.parts if part.id == own[0].part] if environment else []
    kept = [f"{host}{path.rstrip('/')}/" for part in planned for host, path in part.type.served(part.args)]
    for change in own:
        for host, path in served_paths(change.old):
            address = host + path.rstrip("/")
            if (change.cluster, (host, path)) not in served and not f"{address}/".startswith(tuple(kept)):
                yield Phrase(f"{address} stops answering", "outage", "stops answering", subject=address)


def _consumers(one: PartChanges, old_offers: Json, verdict: Verdict) -> list[str]:
    """Whom the part, or a component that uses it, is offered to.

    This reads the provider's own offers, because `diff` does not load the systems that a change leaves alone."""
    environment = _environment(one.changes[0], verdict)
    offers = {key: offer.as_recorded() for key, offer in environment.args.offers.items()} if environment else {}
    users = [part.id.name for part in environment.parts if one.part in part.after] if environment else []
    return sorted(
        {
            consumer
            for key, offer in (offers | old_offers).items()
            if key == resource_key(one.part.name) or offer.get("component") in (one.part.name, *users)
            for consumer in offer["consumers"]
        }
    )

"""The whole fleet, linked and judged: which systems deploy, and which are held as they are."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from moorage.config.policy import POLICY_FILE
from moorage.config.stacks import Cluster
from moorage.core.part import PartId
from moorage.core.problems import InvalidFiles, Problem, errors, in_order, shown
from moorage.fleet.claims import Claim, Incumbents, check_claims
from moorage.fleet.offers import Offers, offers_of
from moorage.fleet.plan import Plan, SystemPlan
from moorage.fleet.resolve import resolve_system
from moorage.fleet.sources import Sources
from moorage.guard.deployed import Deployed, DeployedSystem, as_deployed
from moorage.guard.ownership import Territories
from moorage.guard.policy import check_policy, check_policy_is_whole
from moorage.guard.removals import too_many_removals
from moorage.guard.transitions import Authority, Finding, judge_system
from moorage.registry.entry import Entry
from moorage.registry.load import UNNAMED
from moorage.registry.placement import place
from moorage.source.document import Where
from moorage.tenancy.environment import Offer
from moorage.tenancy.shared import SharedGroup, shared_groups

# Stands for the system of an entry that took a deployed system's name. Its errors hold nobody.
NEWCOMER = "(second entry)"
INTERNAL_FAULT = "a fault in Moorage keeps this entry from being resolved"


@dataclass(frozen=True)
class Verdict:
    sources: Sources
    problems: list[Problem]
    # The systems that may deploy.
    plan: Plan
    # Those with errors. One that is deployed stays exactly as it is; a new one creates nothing.
    held: frozenset[str]
    findings: list[Finding]
    # Two systems want one name, so knowing the incumbent would change who is told.
    is_contested: bool = False

    @property
    def fatal(self) -> list[Problem]:
        """The errors that are no single system's, and stop the whole run."""
        return [problem for problem in errors(self.problems) if problem.system is None]

    def unless_fatal(self) -> "Verdict":
        if self.fatal:
            raise InvalidFiles(self.problems)
        return self

    def shared_groups(self, cluster: str, kept: Iterable[DeployedSystem] = ()) -> list[SharedGroup]:
        """`kept` are the systems that stay as they are, whose data counts too."""
        planned = (environment for system in self.plan.values() for environment in system.on(cluster))
        has_data = any(environment.args.has_data for environment in planned) or any(
            part.is_protected for system in kept for part in system.parts.values()
        )
        sources = self.sources
        return shared_groups(
            sources.clusters[cluster], sources.stated_policy, sources.kinds, has_data=has_data
        )

    def as_deployed(self) -> dict[str, Deployed]:
        policy = self.sources.stated_policy
        keys = policy.restricting_keys() if policy else None
        return {name: as_deployed(self.plan, name, keys) for name in self.sources.clusters}


def judge(
    sources: Sources,
    deployed: Mapping[str, Deployed] | None = None,
    *,
    also: Iterable[Problem] = (),
    names_only: bool = False,
) -> Verdict:
    """`deployed` has the clusters whose present state is known. `also` holds systems for outside reasons.

    With `names_only`, that state only settles who has a name, and changes to it are not judged.
    """
    loaded = len(sources.found)
    try:
        sources.found.extend(also)
        return _Judge(sources, deployed or {}, names_only).verdict()
    finally:
        del sources.found[loaded:]


class _Judge:
    def __init__(self, sources: Sources, deployed: Mapping[str, Deployed], names_only: bool) -> None:
        self.sources, self.known = sources, deployed
        self.deployed = {} if names_only else deployed
        self.findings: list[Finding] = []
        self.entries: dict[str, Entry] = {}
        self.homes: dict[str, dict[str, Cluster]] = {}
        self.plan: Plan = {}

    def verdict(self) -> Verdict:
        sources = self.sources
        for deployed in self.deployed.values():
            if sources.platform_is_valid:
                check_policy_is_whole(sources, deployed)
        self._choose_entries()
        names = [where.system for where in sources.registry.listed]
        is_contested = (sources.platform_is_valid and self._link_and_judge()) or len(set(names)) < len(names)
        held = self._held()
        accepted = {name: system for name, system in sorted(self.plan.items()) if name not in held}
        return Verdict(
            sources, in_order(sources.found), accepted, frozenset(held), self.findings, is_contested
        )

    def _held(self) -> set[str]:
        return {problem.system for problem in errors(self.sources.found) if problem.system}

    def _link_and_judge(self) -> bool:
        sources = self.sources
        for name, entry in self.entries.items():
            placed = {
                environment: place(entry, environment, sources.clusters)
                for environment in entry.spec.environments
            }
            self.homes[name] = {environment: cluster for environment, cluster in placed.items() if cluster}
        standing_in = self._held()
        offers = self._offers(standing_in)
        for name, entry in self.entries.items():
            try:
                self.plan[name] = resolve_system(sources, entry, self.homes[name], offers)
                check_policy(sources, entry, self.plan[name])
            except Exception as error:  # One entry that trips a fault of ours must not stop the fleet.
                entry.where.error(f"{INTERNAL_FAULT} ({type(error).__name__}); report it, with this entry")

        incumbents = self._incumbents()
        territories = Territories(sources, self.plan.values(), incumbents)
        for environment in (
            environment for system in self.plan.values() for environment in system.environments
        ):
            territories.check(environment)
        # An entry that cannot deploy anyway must not take a name from one that can.
        broken = self._held()
        is_contested = check_claims(
            sources, sorted(self.plan.values(), key=lambda one: one.name in broken), incumbents
        )
        if not any(problem.system is None for problem in errors(sources.found)):
            for cluster, deployed in self.deployed.items():
                self._judge_changes(cluster, deployed)
        self._relink(standing_in)
        return is_contested

    def _choose_entries(self) -> None:
        """Of two entries with one name, the one with the deployed owner is the system; else neither is."""
        owners = {
            name: system.owner
            for deployed in self.known.values()
            for name, system in deployed.systems.items()
        }
        written: dict[str, list[Where]] = {}
        for where in self.sources.registry.listed:
            written.setdefault(str(where.system), []).append(where)
        by_place = {id(entry.where): entry for entry in self.sources.registry.entries}
        for name, places in written.items():
            if name == UNNAMED:
                continue
            rightful = [
                where
                for where in places
                if (entry := by_place.get(id(where))) and entry.spec.owner == owners.get(name)
            ]
            first = rightful[0] if len(rightful) == 1 else places[0]
            for where in places:
                if where is not first:
                    blamed = where.for_system(NEWCOMER) if len(rightful) == 1 else where
                    blamed.at("system").error(
                        f"another entry, in {first.document.file}, is called {shown(name)}; rename one of the two"
                    )
            if id(first) in by_place:
                self.entries[name] = by_place[id(first)]

    def _offers(self, held: set[str]) -> Offers:
        """A held system offers what it has deployed, whatever its entry now says."""
        standing_in = held - {UNNAMED, NEWCOMER} | self._unaccounted()
        known: dict[str, dict[tuple[str, str], dict[str, Offer]]] = {
            name: {} for name in (*self.homes, *standing_in)
        }
        for name, homes in self.homes.items():
            for environment, home in homes.items():
                if name not in standing_in or home.name not in self.deployed:
                    known[name][environment, home.name] = offers_of(self.entries[name], environment)
        for cluster, deployed in self.deployed.items():
            for name in standing_in & deployed.systems.keys():
                known[name] |= {(env, cluster): own for env, own in deployed.systems[name].offers().items()}
        unseen = self.sources.clusters.keys() - self.deployed.keys()
        return Offers(known, {(name, cluster) for name in standing_in for cluster in unseen})

    def _relink(self, standing_in: set[str]) -> None:
        """Links again the consumers of each system that has been held since they were linked."""
        while self.deployed and (newly_held := self._held() - standing_in):
            standing_in |= newly_held
            offers = self._offers(standing_in)
            for name, entry in self.entries.items():
                consumed = {
                    api.partition("/")[0]
                    for one in entry.components.values()
                    for api in one.consumes
                    if "/" in api
                }
                if name not in standing_in and consumed & newly_held:
                    self.plan[name] = resolve_system(self.sources, entry, self.homes[name], offers)

    def _incumbents(self) -> Incumbents:
        holders: dict[Claim, set[PartId]] = {}
        for system in (system for deployed in self.known.values() for system in deployed.systems.values()):
            for part_id, part in system.parts.items():
                for claim in part.claims:
                    holders.setdefault(claim, set()).add(part_id)
        return {claim: frozenset(parts) for claim, parts in holders.items()}

    def _unaccounted(self) -> set[str]:
        """While an entry's name cannot be read, any deployed system that is not listed may be that entry."""
        registry = self.sources.registry
        listed = {str(where.system) for where in registry.listed}
        present = {name for deployed in self.deployed.values() for name in deployed.systems}
        return present - listed if UNNAMED in listed or registry.guessed - present else set()

    def _judge_changes(self, cluster: str, deployed: Deployed) -> None:
        authority = Authority(self.sources.policy, self.sources.today)
        for name in self._unaccounted() & deployed.systems.keys():
            self._where(name).error(
                "it is deployed but not listed, and an entry that cannot be read may be its own; correct that entry"
            )
        held = self._held()
        new = {
            name: list(self.plan[name].parts_on(cluster)) if name in self.plan else []
            for name in deployed.systems
            if name not in held
        }
        for name, parts in new.items():
            for finding in judge_system(deployed.systems[name], parts, authority):
                self.findings.append(finding)
                self._where_of(finding).report("error" if finding.is_refusal else "warning", finding.message)
        removed = too_many_removals(deployed, new, authority)
        for name in removed:
            self._where(name).error(
                f"this run would take down {len(removed)} systems on {cluster}, or whole environments of them, and "
                f"{authority.policy.max_removals} is the most; restore it, or authorise it in {POLICY_FILE} with "
                f"`deletions: [{{system: {name}, expires: {authority.suggested_expiry}}}]`"
            )

    def _where(self, system: str) -> Where:
        return (
            self.plan[system].where if system in self.plan else self.sources.registry.where.for_system(system)
        )

    def _where_of(self, finding: Finding) -> Where:
        part = finding.part
        system: SystemPlan | None = self.plan.get(part.system)
        for environment in system.environments if system else ():
            if part in environment.origins:
                return environment.origins[part].at(finding.key)
        if system and part.name in self.entries[part.system].resources:
            return system.where.at("resources", part.name)
        return self._where(part.system)

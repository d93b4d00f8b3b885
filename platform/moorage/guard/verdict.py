"""The whole fleet, linked and judged: which systems deploy, and which are held as they are."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from moorage.config.stacks import Cluster
from moorage.core.part import PartId
from moorage.core.problems import InvalidFiles, Problem, errors, held_systems, in_order, shown
from moorage.fleet.claims import Claim, Incumbents, check_claims
from moorage.fleet.offers import Offers, offers_of
from moorage.fleet.plan import Plan, SystemPlan
from moorage.fleet.repositories import RepositoryArgs, plan_repositories
from moorage.fleet.resolve import resolve_system
from moorage.fleet.sources import Sources
from moorage.guard.changes import ChangeJudge, check_new_parts
from moorage.guard.deployed import Deployed, DeployedSystem, as_deployed
from moorage.guard.ownership import Territories
from moorage.guard.policy import check_policy, check_policy_is_whole
from moorage.guard.transitions import Finding
from moorage.observe.grafana.instances import grafana_groups
from moorage.observe.monitoring import monitoring_groups
from moorage.registry.autonomy import check_autonomy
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
    repositories: dict[str, list[RepositoryArgs]]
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
        groups = shared_groups(sources.clusters[cluster], sources.stated_policy, sources.kinds, has_data=has_data)
        groups += grafana_groups(sources.clusters[cluster], sources.policy)
        return [*groups, *monitoring_groups(sources.clusters[cluster])]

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
    repositories: Mapping[str, str] | None = None,
) -> Verdict:
    """`deployed` has the clusters whose present state is known. `also` holds systems for outside reasons.

    `repositories` has the system that each existing GitHub repository is for.
    With `names_only`, that state only settles who has a name, and changes to it are not judged.
    """
    loaded, also, standing_in = len(sources.found), list(also), frozenset[str]()
    consumed = {provider for entry in sources.registry.entries for provider in entry.depends_on}
    while True:
        try:
            sources.found.extend(also)
            verdict = _Judge(sources, deployed or {}, names_only, standing_in).verdict(
                repositories if deployed else repositories or {}
            )
        finally:
            del sources.found[loaded:]
        # A provider's consumers were linked to its entry. If it is held after all, they are judged anew.
        if verdict.held & consumed <= standing_in:
            return verdict
        standing_in |= verdict.held & consumed


def judge_share(sources: Sources, share: Container[str]) -> Verdict:
    """Resolves only these systems, against what all of them offer. No name that another has is known to be taken."""
    loaded = len(sources.found)
    try:
        return _Judge(sources, {}, False, frozenset(), share).verdict({})
    finally:
        del sources.found[loaded:]


class _Judge:
    def __init__(
        self,
        sources: Sources,
        deployed: Mapping[str, Deployed],
        names_only: bool,
        standing_in: frozenset[str],
        share: Container[str] | None = None,
    ) -> None:
        self.share = share
        self.sources, self.known, self.standing_in = sources, deployed, standing_in
        self.deployed = {} if names_only else deployed
        self.findings: list[Finding] = []
        self.entries: dict[str, Entry] = {}
        self.homes: dict[str, dict[str, Cluster]] = {}
        self.plan: Plan = {}

    def verdict(self, existing_repositories: Mapping[str, str] | None) -> Verdict:
        sources = self.sources
        for deployed in self.deployed.values():
            if sources.platform_is_valid:
                check_policy_is_whole(sources, deployed)
        self._choose_entries()
        repositories = plan_repositories(sources, existing_repositories) if sources.platform_is_valid else {}
        names = [where.system for where in sources.registry.listed]
        is_contested = (sources.platform_is_valid and self._link_and_judge()) or len(set(names)) < len(names)
        held = self._held()
        accepted = {name: system for name, system in sorted(self.plan.items()) if name not in held}
        return Verdict(
            sources,
            in_order(sources.found),
            accepted,
            frozenset(held),
            self.findings,
            repositories,
            is_contested,
        )

    def _held(self) -> set[str]:
        return held_systems(self.sources.found)

    def _link_and_judge(self) -> bool:
        sources = self.sources
        for name, entry in self.entries.items():
            placed = {
                environment: place(entry, environment, sources.clusters) for environment in entry.spec.environments
            }
            self.homes[name] = {environment: cluster for environment, cluster in placed.items() if cluster}
            check_autonomy(entry, self.homes[name])
        offers = self._offers(self._held() | self.standing_in)
        for name, entry in self.entries.items():
            if self.share is not None and name not in self.share:
                continue
            try:
                self.plan[name] = self._resolve(entry, offers)
                check_policy(sources, entry, self.plan[name])
            except Exception as error:  # One entry that trips a fault of ours must not stop the fleet.
                entry.where.error(f"{INTERNAL_FAULT} ({type(error).__name__}); report it, with this entry")

        incumbents, judged = self._incumbents(), set(self.known or sources.clusters)
        territories = Territories(sources, self.homes, incumbents, judged)
        for environment in (environment for system in self.plan.values() for environment in system.environments):
            territories.check(environment)
        # An entry that cannot deploy anyway takes no name from one that can, nor a new one from an older.
        broken, present = (
            self._held(),
            {name for deployed in self.known.values() for name in deployed.systems},
        )
        by_right = sorted(self.plan.values(), key=lambda one: (one.name in broken, one.name not in present))
        is_contested = check_claims(sources, by_right, incumbents, judged)
        check_new_parts(self.plan, self.deployed)
        if not any(problem.system is None for problem in errors(sources.found)):
            # Settled first, so that a refusal on one cluster hides no loss on another.
            held, unaccounted = self._held(), self._unaccounted()
            for cluster, deployed in self.deployed.items():
                self.findings += ChangeJudge(sources, self.plan, cluster, deployed).judge(held, unaccounted)
        return is_contested

    def _resolve(self, entry: Entry, offers: Offers) -> SystemPlan:
        present = [
            deployed.systems[entry.name] for deployed in self.deployed.values() if entry.name in deployed.systems
        ]
        lasting = {
            key.environment for system in present for key in system.parts if key.environment not in system.short_lived
        }
        return resolve_system(self.sources, entry, self.homes[entry.name], offers, lasting)

    def _choose_entries(self) -> None:
        """Of two entries with one name, the one with the deployed owner is the system; else neither is."""
        owners = {name: system.owner for deployed in self.known.values() for name, system in deployed.systems.items()}
        written: dict[str, list[Where]] = {}
        for where in self.sources.registry.listed:
            written.setdefault(str(where.system), []).append(where)
        by_place = {id(entry.where): entry for entry in self.sources.registry.entries}
        for name, places in written.items():
            if name == UNNAMED:
                continue
            rightful = [
                where for where in places if (entry := by_place.get(id(where))) and entry.spec.owner == owners.get(name)
            ]
            if len(rightful) > 1:  # A copied file, most likely.
                rightful = [where for where in rightful if PurePosixPath(where.document.file).stem == name]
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
        known: dict[str, dict[tuple[str, str], dict[str, Offer]]] = {name: {} for name in (*self.homes, *standing_in)}
        for name, homes in self.homes.items():
            for environment, home in homes.items():
                if name not in standing_in or home.name not in self.deployed:
                    known[name][environment, home.name] = offers_of(self.entries[name], environment)
        for cluster, deployed in self.deployed.items():
            for name in standing_in & deployed.systems.keys():
                known[name] |= {(env, cluster): own for env, own in deployed.systems[name].offers().items()}
        unseen = self.sources.clusters.keys() - self.deployed.keys()
        return Offers(known, {(name, cluster) for name in standing_in for cluster in unseen})

    def _incumbents(self) -> Incumbents:
        holders: dict[Claim, set[PartId]] = {}
        for system in (system for deployed in self.known.values() for system in deployed.systems.values()):
            for part_id, part in system.parts.items():
                for claim in part.claims:
                    holders.setdefault(claim, set()).add(part_id)
        return {claim: frozenset(parts) for claim, parts in holders.items()}

    def _unaccounted(self) -> set[str]:
        present = {name for deployed in self.deployed.values() for name in deployed.systems}
        return self.sources.registry.unaccounted(present)

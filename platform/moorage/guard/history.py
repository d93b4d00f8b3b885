"""Judges the working tree with a git revision standing in for what is deployed."""

import datetime
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from moorage.core.problems import MoorageError, Problem, errors
from moorage.guard.contacts import Contacts, contacts_in, reachable
from moorage.guard.verdict import Verdict, judge
from moorage.link.load import load_sources
from moorage.link.sources import Sources
from moorage.registry.load import REGISTRY_FILE
from moorage.source.git import ancestry, files_at


@dataclass(frozen=True)
class Comparison:
    # None where the revision held no fleet that could be deployed.
    base: Verdict | None
    head: Verdict

    @property
    def new_problems(self) -> list[Problem]:
        return new_problems(self.base, self.head)

    @property
    def problems(self) -> list[Problem]:
        """All of them. A system that was held for the same reasons before only warns: it is not this change's."""
        blamed = {problem.system for problem in errors(self.new_problems)}
        return [
            replace(problem, severity="warning", message=f"{problem.message} (held since before this change)")
            if problem.is_error and problem.system is not None and problem.system not in blamed
            else problem
            for problem in self.head.problems
        ]


def new_problems(before: Verdict | None, after: Verdict) -> list[Problem]:
    """Compared without positions, which an edit moves."""
    old = {(problem.system, problem.path, problem.message) for problem in (before.problems if before else ())}
    return [problem for problem in after.problems if (problem.system, problem.path, problem.message) not in old]


def compare_with(root: Path, revision: str, sources: Sources) -> Comparison:
    """A revision that cannot be deployed at all left the clusters as its ancestors did."""
    for commit, verdict in _deployable(root, revision, sources.today, {}):
        base, _ = as_merged(root, commit, verdict, {})
        return Comparison(base, judge_against(base, sources))
    return Comparison(None, judge(sources))


def as_merged(root: Path, commit: str, alone: Verdict, unread: Mapping[str, Contacts]) -> tuple[Verdict, set[str]]:
    """What deploying each commit in turn has left, given the last one judged `alone`, and the systems that this read.

    A held system runs as it last was valid, and a name stays with the system that had it first. Only the held systems
    and those in contact with them are followed back, so that they cost a large fleet little.
    """
    if not alone.held:
        return alone, set()
    sources = alone.sources
    files = {str(where.system): where.document.file for where in sources.registry.listed}
    contacts = {**contacts_in(alone, files.keys() | alone.held), **unread}
    start = [contacts[name] for name in alone.held]
    read = reachable(start, contacts)
    while True:
        skipped = {file: name for name, file in files.items() if name not in read and file != REGISTRY_FILE}
        chain = _since_valid(root, commit, alone, skipped)
        for older in chain:
            start += contacts_in(older, older.linked.keys()).values()
        if (reached := reachable(start, contacts)) <= read:
            break
        read |= reached
    if not chain:
        return alone, read
    base = chain.pop()
    for newer in (*reversed(chain), alone):
        base = _over(base, judge_against(base, newer.sources, names_only=True))
    # Once more, so that the consumers of a held system are linked to what it has deployed.
    return _over(base, judge_against(base, sources)), read


def _since_valid(root: Path, commit: str, alone: Verdict, unread: Mapping[str, str]) -> list[Verdict]:
    """The commit's ancestors, newest first, until each system that it holds has been valid or absent."""
    chain, held = [], set(alone.held)
    for _, older in _deployable(root, commit, alone.sources.today, unread, skip=1):
        chain.append(older)
        held &= older.held
        if not held:
            break
    return chain


def _over(old: Verdict, new: Verdict) -> Verdict:
    """Only the systems whose deployed version is not known still count as held."""
    staying = new.held | new.sources.registry.unaccounted(set(old.plan))
    kept = {name: old.plan[name] for name in staying & old.plan.keys()}
    return replace(new, plan=new.plan | kept, held=new.held - kept.keys())


def _deployable(
    root: Path, revision: str, today: datetime.date, unread: Mapping[str, str], skip: int = 0
) -> Iterator[tuple[str, Verdict]]:
    """Each is judged with its own descriptors and kinds, so that an edit of one shows as a change."""
    for commit in islice(ancestry(root, revision), skip, None):
        verdict = judge(load_sources(files_at(root, commit), today, unread=unread))
        # A revision with no registry is from before the fleet, so nothing older counts.
        if not verdict.sources.registry.where.document.exists:
            return
        if not verdict.fatal:
            yield commit, verdict


def judge_against(base: Verdict, sources: Sources, *, names_only: bool = False) -> Verdict:
    holders = {
        feature: {args.name.lower(): system for system, own in planned.items() for args in own}
        for feature, planned in base.outside.items()
    }
    deployed = base.as_deployed()
    for system in (system for cluster in deployed.values() for system in cluster.systems.values()):
        for part in system.parts.values():
            part.is_assumed = True
    return judge(sources, deployed, holders=holders, names_only=names_only)


def judge_with_incumbents(root: Path, sources: Sources) -> Verdict:
    """With no base given, the commits still settle who had a contested name first."""
    verdict = judge(sources)
    if not verdict.is_contested:
        return verdict
    with suppress(MoorageError):
        for commit, alone in _deployable(root, "HEAD", sources.today, {}):
            return judge(sources, as_merged(root, commit, alone, {})[0].as_deployed(), names_only=True)
    return verdict

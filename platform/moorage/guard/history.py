"""Judges the working tree with a git revision standing in for what is deployed."""

from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from moorage.core.problems import MoorageError, Problem, errors
from moorage.guard.verdict import Verdict, judge
from moorage.link.load import load_sources
from moorage.link.sources import Sources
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
    """What was invalid at the revision is deployed as it last was valid, so that is looked for in its ancestors."""
    history = (_judge_revision(root, commit, sources) for commit in ancestry(root, revision))
    # A revision with no registry is from before the fleet, so nothing older counts.
    fleets = takewhile(lambda verdict: verdict.sources.registry.where.document.exists, history)
    valid = (verdict for verdict in fleets if not verdict.fatal)
    base = next(valid, None)
    if base is None:
        return Comparison(None, judge(sources))
    head = judge_against(base, sources)
    released, plan = set(base.held - head.held), dict(base.plan)
    while released and (older := next(valid, None)):
        plan |= {name: older.plan[name] for name in released & older.plan.keys()}
        released &= older.held
    if plan.keys() == base.plan.keys():
        return Comparison(base, head)
    base = replace(base, plan=plan, held=base.held - plan.keys())
    return Comparison(base, judge_against(base, sources))


def _judge_revision(root: Path, revision: str, sources: Sources) -> Verdict:
    """With its own descriptors and kinds, so that an edit of one shows as a change."""
    return judge(load_sources(files_at(root, revision), sources.today))


def judge_against(base: Verdict, sources: Sources) -> Verdict:
    holders = {
        feature: {args.name.lower(): system for system, own in planned.items() for args in own}
        for feature, planned in base.outside.items()
    }
    return judge(sources, base.as_deployed(), holders=holders)


def judge_with_incumbents(root: Path, sources: Sources) -> Verdict:
    """With no base given, the last commit still settles who had a contested name first."""
    verdict = judge(sources)
    if not verdict.is_contested:
        return verdict
    try:
        committed = _judge_revision(root, "HEAD", sources)
    except MoorageError:
        return verdict
    return judge(sources, committed.as_deployed(), names_only=True)

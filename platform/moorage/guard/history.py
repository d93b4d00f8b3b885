"""Judges the working tree with a git revision standing in for what is deployed."""

from dataclasses import dataclass, replace
from pathlib import Path

from moorage.core.problems import MoorageError, Problem, errors
from moorage.fleet.sources import Sources, load_sources
from moorage.guard.verdict import Verdict, judge
from moorage.source.git import files_at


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
    return [
        problem for problem in after.problems if (problem.system, problem.path, problem.message) not in old
    ]


def compare_with(root: Path, revision: str, sources: Sources) -> Comparison:
    base = judge(load_sources(files_at(root, revision), sources.kinds, sources.today))
    if base.fatal:
        return Comparison(None, judge(sources))
    repositories = {args.name.lower(): system for system, own in base.repositories.items() for args in own}
    return Comparison(base, judge(sources, base.as_deployed(), repositories=repositories))


def judge_with_incumbents(root: Path, sources: Sources) -> Verdict:
    """With no base given, the last commit still settles who had a contested name first."""
    verdict = judge(sources)
    if not verdict.is_contested:
        return verdict
    try:
        committed = judge(load_sources(files_at(root, "HEAD"), sources.kinds, sources.today))
    except MoorageError:
        return verdict
    return judge(sources, committed.as_deployed(), names_only=True)

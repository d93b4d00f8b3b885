"""Finds a large fleet's problems on several CPUs. Where one share's verdict could depend on another's, it gives up."""

import os
import sys
from typing import NamedTuple

from moorage.core.problems import Problem, in_order
from moorage.guard.verdict import judge_share
from moorage.link.claims import Claim, fleet_claims
from moorage.link.sources import Sources

# With fewer, a process costs more than it saves.
SYSTEMS_PER_SHARE = 100


class _Result(NamedTuple):
    problems: list[Problem]
    claims: set[Claim]


def problems_in_shares(sources: Sources, count: int | None = None) -> list[Problem] | None:
    """None where the fleet is small or has an error, and must be judged whole."""
    names = list(sources.entries)
    count = count or min(os.cpu_count() or 1, len(names) // SYSTEMS_PER_SHARE)
    # The processes inherit `sources`, which would take longer to send than to judge.
    if count < 2 or sys.platform != "linux" or any(problem.is_error for problem in sources.problems):
        return None
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _inherited.append, (sources,)) as pool:
        results = list(pool.map(_judged, (set(names[start::count]) for start in range(count))))
    problems = in_order(problem for result in results for problem in result.problems)
    is_contested = sum(len(result.claims) for result in results) > len(
        {one for result in results for one in result.claims}
    )
    return None if is_contested or any(problem.is_error for problem in problems) else problems


_inherited: list[Sources] = []


def _judged(share: set[str]) -> _Result:
    verdict = judge_share(_inherited[0], share)
    plans = (plan for system in verdict.plan.values() for plan in system.environments)
    return _Result(
        verdict.problems, {claim for plan in plans for part in plan.declared for claim in fleet_claims(part)}
    )

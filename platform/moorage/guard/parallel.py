"""Spreads the judging of a large fleet over the CPUs, a batch of systems to each."""

import os
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

from moorage.core.problems import Problem, errors, in_order
from moorage.guard.verdict import Verdict, judge_batch
from moorage.link.claims import Claim, system_claims
from moorage.link.sources import Sources

T = TypeVar("T")

# With fewer, a process costs more than it saves.
SYSTEMS_PER_BATCH = 100


def judge_in_batches(sources: Sources, report: Callable[[Verdict], T], count: int | None = None) -> list[T]:
    """What `report` makes of each batch's verdict. No batch knows which names the others claim."""
    names = list(sources.entries)
    count = count or _batch_count(sources)
    if count < 2:
        return [report(judge_batch(sources, set(names)))]
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # The processes inherit `sources`, which would take longer to send than to judge.
    with ProcessPoolExecutor(
        count, multiprocessing.get_context("fork"), _inherited.extend, ([sources, report],)
    ) as pool:
        return list(pool.map(_judge_inherited, (set(names[start::count]) for start in range(count))))


def problems_in_parallel(sources: Sources, count: int | None = None) -> list[Problem] | None:
    """None if the fleet is small, has an error, or has two batches that claim one name. Then judge it whole."""
    if (count or _batch_count(sources)) < 2 or errors(sources.problems):
        return None
    batches = judge_in_batches(sources, _problems_and_claims, count)
    problems = in_order(problem for found, _ in batches for problem in found)
    claimants = Counter(claim for _, claims in batches for claim in claims)
    return None if errors(problems) or max(claimants.values(), default=0) > 1 else problems


def _batch_count(sources: Sources) -> int:
    return min(os.cpu_count() or 1, len(sources.entries) // SYSTEMS_PER_BATCH) if sys.platform == "linux" else 1


def _problems_and_claims(verdict: Verdict) -> tuple[list[Problem], set[Claim]]:
    return verdict.problems, {claim for system in verdict.plan.values() for claim in system_claims(system)}


_inherited: list[Any] = []


def _judge_inherited(batch: set[str]) -> Any:
    sources, report = _inherited
    return report(judge_batch(sources, batch))

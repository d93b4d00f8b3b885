"""The preview of a change since a git revision."""

from moorage.config.stacks import stack_file
from moorage.core.problems import Problem, errors
from moorage.guard.history import Comparison
from moorage.report.compare import compare
from moorage.report.review import Review, review
from moorage.source.document import Document, Where


def review_comparison(comparison: Comparison) -> Review:
    base, head = comparison.base, comparison.head
    changes = [] if head.fatal else compare(base, head)
    new = set(comparison.new_problems)
    # A warning that the base had too is not this change's news; that a system stays held is.
    problems = [
        shown
        for shown, judged in zip(comparison.problems, head.problems, strict=True)
        if judged.is_error or judged in new
    ]
    if base and not errors(problems):
        problems += [_was_held(head.plan[name].where) for name in sorted(base.held & head.plan.keys())]
    if base:
        problems += [
            _cluster_gone(name)
            for name in sorted(base.sources.clusters.keys() - head.sources.clusters.keys())
            if not head.fatal
        ]
    return review(changes, head, problems, base)


def _was_held(where: Where) -> Problem:
    return where.problem(
        "it was invalid at the base, so all of it is shown as new; the live preview compares it with what is deployed",
        "warning",
    )


def _cluster_gone(name: str) -> Problem:
    message = (
        "the cluster is no longer described, and what its stack deployed stays there; tear it down first"
    )
    return Where(Document(stack_file(name)), []).problem(message, "warning")

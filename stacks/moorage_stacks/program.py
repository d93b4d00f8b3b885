"""What plain `pulumi preview` and `pulumi up` run."""

from pathlib import Path

import pulumi

from moorage.config.stacks import GITHUB_STACK
from moorage.core.problems import MoorageError, Problem, errors, held_systems
from moorage.link.load import load_sources
from moorage.source.files import DiskFiles
from moorage_stacks.cluster import register
from moorage_stacks.confirming import Confirmer
from moorage_stacks.decision import Intent, decide
from moorage_stacks.stack import Stack


def run() -> None:
    """Pulumi starts a program in its own folder, which is the repository's root."""
    root, name = Path.cwd(), pulumi.get_stack()
    stack = Stack(root, name, f"{pulumi.get_organization()}/{pulumi.get_project()}/{name}")
    try:
        sources = load_sources(DiskFiles(root))
        if name == GITHUB_STACK:
            # Only this stack needs the GitHub SDK, which is slow to import.
            from moorage_stacks.github import decide_repositories, register_repositories

            repositories = decide_repositories(sources, stack.state())
            _warn(repositories.problems)
            register_repositories(repositories)
        else:
            decision = decide(sources, stack, Intent(), is_preview=pulumi.runtime.is_dry_run())
            _warn(decision.problems)
            register(decision, Confirmer(decision.kube))
    except MoorageError as error:
        # The one exception that Pulumi shows with no traceback.
        raise pulumi.RunError(f"Moorage stopped before changing anything.\n{error}") from None


def _warn(problems: list[Problem]) -> None:
    for problem in problems:
        if not problem.is_error:
            pulumi.log.warn(str(problem))
    for system in sorted(held_systems(problems)):
        reasons = "".join(f"\n  {problem}" for problem in errors(problems) if problem.system == system)
        # A warning, because an error would stop every other team's deploy.
        pulumi.log.warn(
            f"HELD: the system {system} is refused, so nothing of it is created, changed or deleted.{reasons}"
        )

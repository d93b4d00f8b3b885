"""What plain `pulumi preview` and `pulumi up` run."""

from pathlib import Path

import pulumi

from moorage.core.problems import MoorageError, errors
from moorage.fleet.sources import load_sources
from moorage.source.files import DiskFiles
from moorage_stacks.cluster import register
from moorage_stacks.decision import Intent, decide
from moorage_stacks.state import Stack


def run() -> None:
    """Pulumi starts a program in its own folder, which is the repository's root."""
    root, name = Path.cwd(), pulumi.get_stack()
    stack = Stack(root, name, f"{pulumi.get_organization()}/{pulumi.get_project()}/{name}")
    try:
        decision = decide(
            load_sources(DiskFiles(root)), stack, Intent(), is_preview=pulumi.runtime.is_dry_run()
        )
    except MoorageError as error:
        # The one exception that Pulumi shows with no traceback.
        raise pulumi.RunError(f"Moorage stopped before changing anything.\n{error}") from None

    for problem in decision.problems:
        if not problem.is_error:
            pulumi.log.warn(str(problem))
    refusals = errors(decision.problems)
    for system in sorted({str(problem.system) for problem in refusals}):
        outcome = (
            "it stays exactly as it is" if system in decision.deployed.systems else "nothing of it is created"
        )
        reasons = "".join(f"\n  {problem}" for problem in refusals if problem.system == system)
        # A warning, because an error would stop every other team's deploy.
        pulumi.log.warn(f"HELD: the system {system} is refused, and {outcome}.{reasons}")
    register(decision)

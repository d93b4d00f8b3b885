"""`moorage promote`."""

from pathlib import Path
from typing import Annotated

import typer

from moorage.core.problems import InvalidFiles, Problem, printable
from moorage.edit.lookup import find_instance
from moorage.edit.pins import pin_edits
from moorage.edit.promote import Promotion, promotion, waiting_promotions, was_overruled
from moorage.edit.write import apply_edits
from moorage.guard.verdict import Verdict
from moorage.link.sources import Sources
from moorage.report.faults import catching_faults
from moorage_cli.lock import editing
from moorage_cli.options import WaitOption
from moorage_cli.output import judged, load, say, say_problems
from moorage_ops.verify import verify


def promote(
    target: Annotated[str | None, typer.Argument(metavar="[SYSTEM/COMPONENT]")] = None,
    to: Annotated[str | None, typer.Option(metavar="E", help="The environment to promote to.")] = None,
    verified: Annotated[
        str | None,
        typer.Option(
            metavar="STACK", help="Instead, make every `after-...-smoke` promotion that passes on this stack."
        ),
    ] = None,
    wait: WaitOption = 0,
) -> None:
    """Give a component the exact version that the environment before it has."""
    if verified and not (target or to):
        _promote_verified(verified, wait)
    elif target and "/" in target and to and not verified:
        with editing():
            sources = load()
            _make(sources, [promotion(sources, *find_instance(sources, target, to), to)])
    else:
        raise typer.BadParameter("give SYSTEM/COMPONENT and --to, or --verified alone")


def _promote_verified(stack: str, wait: int) -> None:
    """A system that cannot be promoted is no error: the workflow must still commit the other systems' pins."""
    verdict, faults = judged(), list[Problem]()
    verdict.sources.cluster(stack)
    for name, system in verdict.plan.items():
        for environment in system.on(stack):
            with catching_faults(verdict.sources, name, faults):
                _promote_from(verdict, name, environment.name, wait)
    say_problems(faults)


def _promote_from(verdict: Verdict, name: str, environment: str, wait: int) -> None:
    entry, steps = verdict.sources.entries[name], []
    for step in sorted(waiting_promotions(verdict.sources, entry, environment), key=str):
        if entry.spec.autonomy.paused:
            say(f"Not promoting {step}: {name} has `autonomy: {{paused: true}}`; a person may still promote.")
        elif was_overruled(Path.cwd(), step):
            say(f"Not promoting {step}: someone has pinned another version there since.")
        else:
            steps.append(step)
    if not steps:
        return
    verification = verify(verdict, name, environment, wait)
    reasons = "".join(f"; {one.subject}: {one.detail}" for one in verification.checks if one.result != "passed")
    say(printable(f"{name}/{environment}: {verification.outcome}{reasons}"))
    if verification.outcome == "VERIFIED":
        try:
            # Verifying takes minutes, so it holds no lock.
            with editing():
                sources = load()
                _make(sources, [step for step in steps if _is_still_wanted(step, verdict.sources, sources)])
        except InvalidFiles as refused:
            say(f"Not promoting {name}:\n{refused}")


def _is_still_wanted(step: Promotion, before: Sources, now: Sources) -> bool:
    key = (step.system, step.target)
    if key in now.pins and now.pins[key].by_component.get(step.component) == before.pins[key].by_component.get(
        step.component
    ):
        return True
    say(f"Not promoting {step}: its pin there changed during the verification.")
    return False


def _make(sources: Sources, steps: list[Promotion]) -> None:
    """Writes the pins. The steps all belong to one system, and may go to several environments."""
    edits: dict[str, str | None] = {}
    for target in {step.target for step in steps}:
        edits |= pin_edits(
            sources,
            steps[0].system,
            target,
            {step.component: step.pin for step in steps if step.target == target},
        )
    say_problems(apply_edits(Path.cwd(), edits))
    for step in steps:
        print(f"Promoted {step}.")
        if step.pin.digest is None:
            say(
                f"warning: {step.pin.tag} has no digest, "
                f"so {step.target} may not get the image that {step.source} runs; pin with --digest"
            )

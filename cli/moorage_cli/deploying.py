"""The commands that run the engine."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from moorage.core.problems import counted, printable
from moorage_cli.output import (
    PROBLEM,
    DetailsOption,
    ReviewFormat,
    ReviewFormatOption,
    StackArgument,
    SystemsOption,
    YesOption,
    confirm,
    load,
    print_json,
    progress,
    say,
)

if TYPE_CHECKING:
    from moorage.report.changes import Change
    from moorage.report.review import Review
    from moorage_stacks.decision import Intent
    from moorage_stacks.deploy import Applied, Deployment, Preview

app = typer.Typer()

_PAST = {"create": "created", "update": "updated", "replace": "replaced", "delete": "deleted"}


@app.command()
def preview(
    stack: StackArgument,
    systems: SystemsOption = None,
    details: DetailsOption = False,
    output: ReviewFormatOption = ReviewFormat.text,
) -> None:
    """Show what `up` would do, as the real engine and the cluster see it."""
    review = run_preview(open_deployment(stack), intent_for(systems)).review()
    print_review(review, output, details=details)
    if review.refusals:
        raise typer.Exit(PROBLEM)


@app.command()
def up(
    stack: StackArgument,
    systems: SystemsOption = None,
    yes: YesOption = False,
    details: DetailsOption = False,
) -> None:
    """Preview, ask, and apply. A system that is refused or fails stops no other, and the exit code is 1."""
    deployment = open_deployment(stack)
    previewed = run_preview(deployment, intent_for(systems), will_apply=True)
    print_review(previewed.review(), ReviewFormat.text, details=details)
    if previewed.changes:
        confirm(f"Apply this to {stack}?", yes=yes)
    finish(previewed, apply(deployment, previewed))


def open_deployment(stack: str, env: Mapping[str, str] | None = None) -> "Deployment":
    from moorage_stacks.deploy import Deployment
    from moorage_stacks.state import Stack

    return Deployment(load(), Stack(Path.cwd(), stack), _say_done, env or {})


def intent_for(systems: list[str] | None) -> "Intent":
    from moorage_stacks.decision import Intent

    return Intent(only=frozenset(systems) if systems else None)


def run_preview(deployment: "Deployment", intent: "Intent", *, will_apply: bool = False) -> "Preview":
    from moorage.report.render import not_deployed

    with progress(f"Previewing {deployment.stack.name}"):
        previewed = deployment.preview(intent, will_apply=will_apply)
    for line in (
        *previewed.warnings,
        *not_deployed(previewed.decision.verdict, deployment.stack.name, intent.only or ()),
    ):
        say(printable(line))
    return previewed


def print_review(review: "Review", output: ReviewFormat, *, details: bool) -> None:
    from moorage.report.text import as_data, as_text

    if output is ReviewFormat.json:
        print_json(as_data(review))
    else:
        print(as_text(review, details=details), end="", flush=True)


def apply(deployment: "Deployment", previewed: "Preview") -> "Applied":
    # Even with no changes to show: protection, and a context's name, change only the state.
    with progress(f"Applying to {deployment.stack.name}"):
        return deployment.apply(previewed)


def finish(previewed: "Preview", applied: "Applied") -> None:
    for warning in applied.warnings:
        say(printable(warning))
    print(f"\nApplied {len(applied.done)} of {counted(len(previewed.changes), 'change')}.", flush=True)
    for system, why in applied.failures.items():
        say(printable(f"FAILED: {system or 'the cluster'}: {why}"))
    if held := previewed.review().held:
        say(f"HELD, and left exactly as before: {', '.join(held)}. See 'Refused' above.")
    if held or applied.failures:
        raise typer.Exit(PROBLEM)


def _say_done(change: "Change") -> None:
    place = f"{change.part.system}/{change.part.environment}" if change.part.system else change.cluster
    if change.kind != "Password":
        say(f"  {place}: {_PAST[change.operation]} {change.kind} {change.name}")

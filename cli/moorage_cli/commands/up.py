"""`moorage up`, and `moorage preview`, which is its first half."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from moorage.core.problems import MoorageError, counted, printable
from moorage_cli.commands.drift import print_drift, read_drift
from moorage_cli.output import (
    PROBLEM,
    DataOption,
    DetailsOption,
    ReviewFormat,
    ReviewFormatOption,
    StackArgument,
    SystemsOption,
    YesOption,
    confirm,
    load,
    print_review,
    progress,
    say,
)

if TYPE_CHECKING:
    from moorage.report.changes import Change
    from moorage.report.health import PartStatus
    from moorage.report.review import Review
    from moorage_stacks.decision import Intent
    from moorage_stacks.deploy import Applied, Deployer, Preview

ChangedOption = Annotated[
    bool, typer.Option("--changed", help="Only the systems that differ from what was last applied with success.")
]
_PAST = {"create": "created", "update": "updated", "replace": "replaced", "delete": "deleted"}


def preview(
    stack: StackArgument,
    systems: SystemsOption = None,
    changed: ChangedOption = False,
    details: DetailsOption = False,
    data: DataOption = None,
    job_summary: Annotated[
        bool, typer.Option("--job-summary", help="Also write it to the workflow's summary.")
    ] = False,
    output: ReviewFormatOption = ReviewFormat.text,
) -> None:
    """Show what `up` would do, as the real engine and the cluster see it."""
    if not _is_cluster(stack):
        _plain_pulumi(
            stack, "preview", "--diff", refused=bool(systems or changed or data) or output is not ReviewFormat.text
        )
    review = live_review(stack, data, systems, changed=changed)
    print_review(review, output, details=details)
    if job_summary:
        from moorage.report.markdown import as_markdown
        from moorage_ops.comments import write_job_summary

        write_job_summary(as_markdown(review, title=f"Deploying {stack}"))
    if review.refusals:
        raise typer.Exit(PROBLEM)


def up(
    stack: StackArgument,
    systems: SystemsOption = None,
    changed: ChangedOption = False,
    yes: YesOption = False,
    details: DetailsOption = False,
    repair: Annotated[bool, typer.Option("--repair", help="First restore what was changed by hand.")] = False,
    unattended: Annotated[bool, typer.Option(help="Stop if a `manual` environment would change.")] = False,
) -> None:
    """Preview, ask, and apply. A system that is refused or fails stops no other, and the exit code is 1."""
    if not _is_cluster(stack):
        _plain_pulumi(
            stack, "up", *(["--yes"] if yes else []), refused=bool(systems or changed or repair or unattended)
        )
    # A repair changes the state first.
    deployer = open_deployer(stack, read_ahead=not repair, decrypted=changed)
    is_repaired = not repair or _repair(deployer, systems, yes=yes)
    previewed = run_preview(deployer, intent_for(systems, changed=changed), will_apply=True)
    review = previewed.review()
    print_review(review, ReviewFormat.text, details=details)
    if unattended and review.needs_approval:
        raise MoorageError("this changes an environment that needs a person's approval, so nothing was applied")
    if previewed.changes:
        confirm(f"Apply this to {stack}?", yes=yes)
    finish(previewed, apply(deployer, previewed))
    if not is_repaired:
        raise typer.Exit(PROBLEM)


def live_review(stack: str, data: str | None, systems: list[str] | None = None, *, changed: bool = False) -> "Review":
    deployer = open_deployer(stack, read_ahead=True, decrypted=changed)
    from moorage.link.load import load_sources
    from moorage.source.git import data_at

    intent = intent_for(systems, changed=changed)
    if not data:
        return run_preview(deployer, intent).review()
    files, ignored = data_at(Path.cwd(), data)
    previewed = run_preview(replace(deployer, sources=load_sources(files)), intent)
    notes = [f"The change to {path} is not in this preview; the offline one has it." for path in ignored]
    return previewed.review(before=deployer.sources).with_warnings(notes)


def _repair(deployer: "Deployer", systems: list[str] | None, *, yes: bool) -> bool:
    """False if the server would not take some object back."""
    from moorage_ops import drift
    from moorage_stacks.kube import Kube

    found = read_drift(deployer.stack.name, systems)
    if not found:
        return True
    print_drift(found)
    confirm("Restore these as they were last applied?", yes=yes)
    kube, restored = Kube(deployer.sources.cluster(deployer.stack.name).spec.context), True
    for one in found:
        try:
            if one.live is not None:
                drift.restore(kube, one)
                say(f"  restored {one.subject}")
        except MoorageError as error:
            say(printable(f"FAILED: {one.subject}: {drift.without_values(one, str(error))}"))
            restored = False
    drift.forget(deployer.stack, [one for one in found if one.live is None])
    return restored


def _is_cluster(stack: str) -> bool:
    from moorage.config.stacks import CONFIG_KEY, read_stack
    from moorage.source.files import DiskFiles

    return read_stack(DiskFiles(Path.cwd()), stack).key == CONFIG_KEY


def _plain_pulumi(stack: str, *args: str, refused: bool) -> NoReturn:
    """Moorage summarises only a cluster's changes. For another type of stack, Pulumi's own output is shown."""
    from moorage_stacks.programs import require_program, search_path

    if refused:
        raise typer.BadParameter("that option is for clusters' stacks")
    os.execve(
        require_program("pulumi"),
        ["pulumi", *args, "--stack", stack],
        {**os.environ, "PATH": search_path()},
    )


def open_deployer(
    stack: str, env: Mapping[str, str] | None = None, *, read_ahead: bool = False, decrypted: bool = False
) -> "Deployer":
    from moorage_stacks.stack import Stack

    own = Stack(Path.cwd(), stack)
    if read_ahead:
        own.read_ahead(decrypted=decrypted)
    from moorage_stacks.deploy import Deployer

    return Deployer(load(), own, _say_done, env or {})


def intent_for(systems: list[str] | None, *, changed: bool = False) -> "Intent":
    from moorage_stacks.decision import Intent

    return Intent(only=frozenset(systems) if systems else None, changed=changed)


def run_preview(deployer: "Deployer", intent: "Intent", *, will_apply: bool = False) -> "Preview":
    from moorage.report.render import not_deployed

    with progress(f"Previewing {deployer.stack.name}"):
        previewed = deployer.preview(intent, will_apply=will_apply)
    if intent.changed:
        selected = sorted(previewed.decision.intent.only or ())
        say(f"Changed since the last deploy: {', '.join(selected) or 'no system'}.")
    for line in (
        *previewed.warnings,
        *not_deployed(previewed.decision.verdict, deployer.stack.name, intent.only or ()),
    ):
        say(printable(line))
    return previewed


def apply(deployer: "Deployer", previewed: "Preview") -> "Applied":
    # Even with no changes to show: protection, and a context's name, change only the state.
    with progress(f"Applying to {deployer.stack.name}"):
        return deployer.apply(previewed)


def finish(previewed: "Preview", applied: "Applied") -> None:
    for warning in applied.warnings:
        say(printable(warning))
    print(f"\nApplied {len(applied.done)} of {counted(len(previewed.changes), 'change')}.", flush=True)
    failing = _failing_parts(previewed, applied)
    for system, why in applied.failures.items():
        say(printable(f"FAILED: {system or 'the cluster'}: {why}"))
        for one in (one for one in failing if one.system == system):
            for line in (f"  {one.type} {one.name} in {one.environment}: {one.reason}", *map("    {}".format, one.log)):
                say(printable(line))
    if held := previewed.review().held:
        say(f"HELD, and left exactly as before: {', '.join(held)}. See 'Refused' above.")
    if held or applied.failures:
        raise typer.Exit(PROBLEM)


def _failing_parts(previewed: "Preview", applied: "Applied") -> list["PartStatus"]:
    """What the cluster says of the parts that failed. The engine only knows that it waited in vain."""
    from moorage_ops.status import statuses

    decision, systems = previewed.decision, {part.system for part in applied.failed_parts} - {""}
    try:
        found = statuses(decision.verdict, decision.cluster.name, systems) if systems else []
    except MoorageError:
        return []
    return [
        one
        for one in found
        if (one.system, one.environment, one.type, one.name) in applied.failed_parts
        and one.health in ("failing", "progressing")
    ]


def _say_done(change: "Change") -> None:
    place = f"{change.part.system}/{change.part.environment}" if change.part.system else change.cluster
    if change.kind != "Password":
        say(f"  {place}: {_PAST[change.operation]} {change.kind} {change.name}")

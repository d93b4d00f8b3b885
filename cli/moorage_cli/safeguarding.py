"""The commands that back up, restore and upgrade data."""

import datetime
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moorage.core.problems import MoorageError, printable
from moorage_cli.output import PROBLEM, EnvironmentOption, PartArgument, load, print_table, progress, say, say_problems

if TYPE_CHECKING:
    from moorage_ops.backups import Request
    from moorage_stacks.kube import Kube

app = typer.Typer()

TargetArgument = Annotated[str, typer.Argument(metavar="SYSTEM[/RESOURCE]")]


@app.command()
def backup(
    target: TargetArgument,
    environment: EnvironmentOption,
    wait: Annotated[int, typer.Option(metavar="SECONDS", min=0, help="Wait this long for them to complete.")] = 0,
    listing: Annotated[bool, typer.Option("--list", help="Instead, show the backups that the cluster knows.")] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Instead, restore a database's latest backup into a scratch server.")
    ] = False,
) -> None:
    """Take a backup now: of one database, or of all in the environment that has backups."""
    from moorage.edit.resources import find_plan
    from moorage.guard.verdict import judge
    from moorage_ops.backups import requests
    from moorage_stacks.kube import Kube

    if listing and verify:
        raise typer.BadParameter("--list and --verify are two commands; pass one")
    if listing and wait:
        raise typer.BadParameter("--list takes no backup, so there is nothing to --wait for")
    verdict = judge(load()).unless_fatal()
    wanted = requests(verdict, target, environment, datetime.datetime.now(datetime.UTC))
    stack = find_plan(verdict, target.partition("/")[0], environment).cluster
    kube = Kube(verdict.sources.cluster(stack).spec.context)
    kube.read()
    # One that fails does not stop the others.
    if listing:
        faults = _list(wanted, kube)
    elif verify:
        faults = _verify(wanted, kube, wait)
    else:
        faults = _take(wanted, kube, stack, wait)
    for fault in faults:
        say(printable(fault))
    if faults:
        raise typer.Exit(PROBLEM)


def _take(wanted: list["Request"], kube: "Kube", stack: str, wait: int) -> list[str]:
    from moorage_ops.backups import outcomes, start

    started, faults = [], []
    for request in wanted:
        try:
            start(request, kube, stack)
        except MoorageError as error:
            faults.append(str(error))
        else:
            started.append(request)
            print(request.backup.name, flush=True)
    for request, health in outcomes(started, kube, wait) if wait else ():
        name = request.backup.name
        if health.state == "healthy":
            say(f"{name} is complete.")
        elif health.state in ("unknown", "progressing"):
            faults.append(f"{name} is not complete after {wait}s ({health.reason}); it goes on, and --list shows it")
        else:
            faults.append(f"{name} failed: {health.reason}")
    return faults


def _verify(wanted: list["Request"], kube: "Kube", wait: int) -> list[str]:
    from moorage.kinds.database import DATABASE
    from moorage_ops.rehearsal import DEFAULT_SECONDS, rehearse

    # So that a cancelled CI job still removes the scratch server.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    databases, faults = [request.part for request in wanted if request.part.type is DATABASE], []
    for part in databases:
        try:
            with progress(f"Restoring {part.id.name} into a scratch server"):
                contents = rehearse(part, kube, wait or DEFAULT_SECONDS)
        except MoorageError as error:
            faults += str(error).splitlines()
        else:
            print(printable(contents), flush=True)
    return faults if databases else ["--verify is for databases, and none here has a backup"]


def _list(wanted: list["Request"], kube: "Kube") -> list[str]:
    from moorage_ops.backups import Known, known

    rows, faults = list[Known](), []
    for request in wanted:
        try:
            rows += known(request, kube)
        except MoorageError as error:
            faults.append(str(error))
    if rows:
        print_table([[field.upper() for field in Known._fields], *rows])
    elif not faults:
        say("The cluster knows no backup of it yet.")
    return faults


@app.command()
def restore(
    target: TargetArgument,
    environment: EnvironmentOption,
    time: Annotated[
        str | None, typer.Option(metavar="T", help="A database: the moment, like 2026-03-01T14:30:00Z.")
    ] = None,
    latest: Annotated[bool, typer.Option("--latest", help="A database: the end of its archive.")] = False,
    folder: Annotated[
        str | None, typer.Option("--from", metavar="FOLDER", help="A database: an earlier server's archive.")
    ] = None,
    lost: Annotated[bool, typer.Option("--lost", help="A database: its cluster is gone, so keep no server.")] = False,
    name: Annotated[str | None, typer.Option("--backup", metavar="NAME", help="Volumes: the backup to copy.")] = None,
    components: Annotated[
        list[str] | None, typer.Option("--component", metavar="C", help="Volumes: only this one's. Repeatable.")
    ] = None,
    finish: Annotated[bool, typer.Option("--finish", help="Volumes: move over to the copies.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="A server: go back to what its last restore replaced.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="A server: do not ask.")] = False,
) -> None:
    """Restore data. For a database or components' volumes it edits the entry; any other server is restored now."""
    from moorage.edit.restore import finished_restore, volume_restore
    from moorage.edit.write import apply_edits
    from moorage.guard.verdict import judge
    from moorage_ops.archives import prepared_restore

    if undo or ("/" in target and name is not None):
        from moorage_cli.restore import restore_server

        if "/" not in target or undo == bool(name) or any((time, latest, folder, lost, components, finish)):
            raise typer.BadParameter("a server, as SYSTEM/RESOURCE, takes either --backup or --undo, and no more")
        restore_server(target, environment, name, yes=yes)
        return
    if "/" in target:
        if (time is not None) == latest or name is not None or components or finish:
            raise typer.BadParameter("a database takes either --time or --latest, and may take --from and --lost")
    elif (name is not None) == finish or (finish and components) or latest or lost or {time, folder} != {None}:
        raise typer.BadParameter(
            "an environment's volumes take either --backup, with any --component, or --finish; "
            "for a database, write SYSTEM/RESOURCE"
        )
    verdict = judge(load()).unless_fatal()
    if "/" in target:
        step = prepared_restore(verdict, target, environment, time=time, folder=folder, is_lost=lost)
    elif name is not None:
        step = volume_restore(verdict, target, environment, name, components or ())
    else:
        step = finished_restore(verdict, target, environment)
    say_problems(apply_edits(Path.cwd(), step.edits, is_deployed=not lost))
    for warning in step.warnings:
        say(f"warning: {warning}")
    print("\n".join(step.lines))


@app.command()
def upgrade(
    target: PartArgument,
    to: Annotated[str, typer.Option(metavar="V", help="A version, or an exact build of one.")],
    environment: EnvironmentOption,
    skip_verify: Annotated[
        bool, typer.Option("--skip-verify", help="Do not ask the cluster about the environment before.")
    ] = False,
    no_backup: Annotated[
        bool, typer.Option("--no-backup", help="On a dev cluster: upgrade a database that has no backups.")
    ] = False,
) -> None:
    """Raise a resource's version in one environment, once the one before it runs that version well."""
    from moorage.edit.resources import find_plan
    from moorage.edit.upgrade import plan_upgrade
    from moorage.edit.write import apply_edits, check_edits
    from moorage.guard.verdict import judge
    from moorage_ops.upgrades import require_backup, require_verified

    verdict = judge(load()).unless_fatal()
    step = plan_upgrade(verdict, target, to, environment)
    if step is None:
        print(f"{target} already has {to} in {environment}.")
        return
    # Before anyone is sent off to take a backup.
    check_edits(Path.cwd(), step.edits)
    if step.previous and not skip_verify:
        require_verified(verdict, step.previous)
    require_backup(verdict, step, is_waived=no_backup)
    say_problems(apply_edits(Path.cwd(), step.edits))
    print(f"{target} in {environment}: {step.was} → {to} ({', '.join(step.edits)})")
    if step.is_folded:
        print("That was the last step, so the version is the resource's own again.")
    stack = find_plan(verdict, step.part.id.system, environment).cluster
    hurry = ", while the backup is less than an hour old" if step.evidence else ""
    then = f" Then run `moorage upgrade {target} --to {to} --env {step.following}`." if step.following else ""
    print(f"Next: merge this, and run `moorage up {stack}`{hurry}.{then}")

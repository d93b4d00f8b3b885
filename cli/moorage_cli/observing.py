"""The commands that look at a live cluster, and the one that writes to its secret store."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moorage.core.problems import MoorageError, counted, errors, printable, remedy, shown
from moorage_cli.output import (
    PROBLEM,
    EnvironmentOption,
    Format,
    FormatOption,
    PartArgument,
    StackArgument,
    SystemsOption,
    load,
    print_json,
    print_table,
    say,
    say_problems,
)

if TYPE_CHECKING:
    from moorage.report.health import PartStatus
    from moorage_ops.drift import Drift

app = typer.Typer()
secret = typer.Typer(help="Values in the secret store.", no_args_is_help=True)
app.add_typer(secret, name="secret")


@app.command()
def status(stack: StackArgument, systems: SystemsOption = None, output: FormatOption = Format.text) -> None:
    """Show each part in each environment: its versions, replicas and health."""
    from moorage.guard.verdict import judge
    from moorage_ops.status import statuses

    verdict = judge(load()).unless_fatal()
    verdict.sources.refuse_unknown_systems(systems or ())
    found = statuses(verdict, stack, systems or ())
    refusals = [problem for problem in errors(verdict.problems) if not systems or problem.system in systems]
    if output is Format.json:
        print_json([asdict(one) for one in found])
    else:
        for system in dict.fromkeys(one.system for one in found):
            _print_grid(system, [one for one in found if one.system == system])
    if refusals:
        say("These entries have errors, so their health is unknown:")
        say_problems(refusals)
    if refusals or any(one.health in ("failing", "missing") for one in found):
        raise typer.Exit(PROBLEM)


def _print_grid(system: str, found: list["PartStatus"]) -> None:
    environments = list(dict.fromkeys(one.environment for one in found))
    cells = {(one.type, one.name, one.environment): _cell(one) for one in found}
    parts = sorted({(one.type, one.name) for one in found})
    print_table(
        [
            [system, *environments],
            *([f"  {' '.join(part)}", *(cells.get((*part, stage), "-") for stage in environments)] for part in parts),
        ]
    )
    for one in found:
        if one.health not in ("healthy", "not deployed"):
            print(printable(f"  ! {one.name} in {one.environment}: {one.reason}"))
            for line in one.log:
                print(printable(f"      {line}"))
    print()


def _cell(one: "PartStatus") -> str:
    if one.pinned is None:
        return one.health
    others = "" if one.running == (one.pinned,) else f" (runs {', '.join(one.running) or 'nothing'})"
    return f"{one.health} {one.ready}/{one.replicas} {one.pinned}{others}"


@app.command()
def drift(stack: StackArgument, systems: SystemsOption = None, output: FormatOption = Format.text) -> None:
    """Name each object and field that was changed by hand since it was applied."""
    found = read_drift(stack, systems)
    if output is Format.json:
        print_json([_drift_data(one) for one in found])
    else:
        print_drift(found)
    if found:
        say(f"{counted(len(found), 'object')} drifted; `moorage up {stack} --repair` restores them.")
        raise typer.Exit(PROBLEM)
    say("No drift.")


def read_drift(stack: str, systems: list[str] | None) -> list["Drift"]:
    from moorage_ops.drift import find_drift
    from moorage_stacks.stack import Stack

    sources = load()
    sources.refuse_unknown_systems(systems or ())
    found, unread = find_drift(Stack(Path.cwd(), stack), sources.cluster(stack), systems or ())
    if unread:
        say(f"Not checked, as this identity may not read them: {', '.join(unread)}.")
    return found


def print_drift(found: list["Drift"]) -> None:
    from moorage.report.text import shown_value

    for one in found:
        by = f" (by {', '.join(one.changed_by)})" if one.changed_by else ""
        print(printable(f"{one.subject}{' was deleted' if one.live is None else by}"))
        for path, old, new in one.fields:
            before, after = ("nothing" if value is None else shown_value(value) for value in (old, new))
            print(printable(f"  {path}: applied {before}, now {after}"))


def _drift_data(one: "Drift") -> dict[str, object]:
    return {
        "system": one.part.system or None,
        "environment": one.part.environment or None,
        "kind": one.applied["kind"],
        "name": one.applied["metadata"]["name"],
        "deleted": one.live is None,
        "changedBy": one.changed_by,
        "fields": [{"path": path, "applied": old, "live": new} for path, old, new in one.fields],
    }


@secret.command("set")
def set_secret(
    target: PartArgument,
    environment: EnvironmentOption,
    key: Annotated[str | None, typer.Argument(metavar="[KEY]", help="Needed when it has several.")] = None,
    path: Annotated[str | None, typer.Option("--path", help="Which entry, for an external broker.")] = None,
) -> None:
    """Write one value of a remote secret or external resource, from stdin. For other stores, say what to set."""
    from moorage.edit.pins import find_entry, find_environment
    from moorage.guard.verdict import judge
    from moorage_ops import store

    sources, (system, _, name) = load(), target.partition("/")
    find_environment(find_entry(sources, system), environment)
    entries = {one.path: one for one in store.store_entries(judge(sources).unless_fatal(), system, name, environment)}
    namespace = store.backing_namespace(next(iter(entries.values())))
    if namespace is None:
        for one in entries.values():
            print(f"{one.path}: {', '.join(one.keys)}")
        say(f"Nothing was written, as {one.store} is no Kubernetes-backed store that you can read; use its own tools.")
        # With a key, a script means its value to be stored.
        raise typer.Exit(PROBLEM if key else 0)
    entry = entries[_chosen("entry", path, list(entries), "--path")]
    key = _chosen("key", key, entry.keys, "KEY")
    value = typer.prompt(key, hide_input=True, err=True).encode() if sys.stdin.isatty() else sys.stdin.buffer.read()
    # `echo` ends a value with a newline that is not part of it; a file of several lines keeps its own.
    value = value.rstrip(b"\r\n") if value.count(b"\n") == 1 else value
    if not value:
        raise MoorageError("stdin is empty, so nothing was written; pipe the value in")
    store.write_value(entry, namespace, key, value)
    print(f"Set {key} of {entry.path} in the store {entry.store}.")
    say("Running pods keep the old value; raise `rotation` once the store has been read, to restart them.")


def _chosen(what: str, given: str | None, choices: list[str], argument: str) -> str:
    if given is None and len(choices) > 1:
        raise typer.BadParameter(f"give {argument}, one of: {', '.join(choices)}")
    if given is not None and given not in choices:
        raise MoorageError(f"it has no {what} {shown(given)}; {remedy(given, choices)}")
    return given or choices[0]

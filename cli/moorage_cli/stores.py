"""The command that says what a secret backend needs."""

import sys
from typing import Annotated

import typer

from moorage.core.problems import MoorageError, counted, errors
from moorage_cli.output import (
    PROBLEM,
    Format,
    FormatOption,
    StackArgument,
    SystemsOption,
    load,
    print_json,
    print_table,
    say,
    say_problems,
)

app = typer.Typer()

_NEXT = {
    "kubernetes": "`moorage up` creates these, so there is nothing to apply.",
    "vault": "Run this with `sh`, logged in to Vault as someone who may write policies and roles.",
    "infisical": "Create each machine identity with these permissions, and put its Universal Auth login in its Secret.",
}


@app.command("secret-store")
def secret_store(
    stack: StackArgument,
    systems: SystemsOption = None,
    entries: Annotated[
        bool, typer.Option("--entries", help="List the entries to fill, in place of the roles.")
    ] = False,
    output: FormatOption = Format.text,
) -> None:
    """Print the roles and policies that the cluster's secret backend needs."""
    from moorage.features.stores.part import StoreArgs
    from moorage.guard.verdict import judge
    from moorage_ops import store_access
    from moorage_ops.store_entries import needed_entries, once_moved

    sources = load()
    cluster = sources.cluster(stack)
    backend = cluster.spec.secret_backend
    if backend is None:
        raise MoorageError(f"the cluster {stack} has no secret backend; set secretBackend in {cluster.file}")
    sources.refuse_unknown_systems(systems or ())
    verdict = judge(once_moved(sources, stack)).unless_fatal()
    present = judge(sources) if cluster.spec.secret_store else None
    needed = needed_entries(verdict, present, stack, systems or ())
    plans = (plan for name, plan in verdict.plan.items() if not systems or name in systems)
    stores = [part.args for plan in plans for part in plan.parts_on(stack) if isinstance(part.args, StoreArgs)]

    if output is Format.json:
        identities = [store_access.access_of(store) for store in stores]
        print_json({"backend": backend.type, "identities": identities, "entries": [one._asdict() for one in needed]})
    elif not stores:
        say(f"Nothing reads the secret backend of {stack}.")
    elif entries:
        print_table([(one.entry, ", ".join(one.keys), f"from {one.source}" if one.source else "") for one in needed])
    else:
        sys.stdout.write(store_access.as_text(backend, stores))
        sys.stdout.flush()
        say(_NEXT[backend.type])
    if present:
        say(f"This is for when secretStore is gone from {cluster.file}.")
    # The others' roles are printed all the same: one team's mistake must not keep them waiting.
    if refused := [problem for problem in errors(verdict.problems) if not systems or problem.system in systems]:
        say_problems(refused)
        say(f"Left out for these errors: {counted(len({problem.system for problem in refused}), 'system')}.")
        raise typer.Exit(PROBLEM)

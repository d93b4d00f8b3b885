"""The commands that start a repository, and add a cluster to it."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from moorage.core.problems import MoorageError, counted
from moorage_cli.output import progress, say, say_problems

app = typer.Typer()
cluster = typer.Typer(help="The fleet's clusters.", no_args_is_help=True)
app.add_typer(cluster, name="cluster")


class Tier(Enum):
    dev = "dev"
    upper = "upper"


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False)] = Path(),
    source: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Where pip gets Moorage. Default: where this copy came from."),
    ] = None,
) -> None:
    """Write a working fleet repository: two stacks, a sample system and editor schemas."""
    from moorage.edit.write import write_atomically
    from moorage_ops import scaffold

    source = source or scaffold.install_source()
    files = scaffold.starting_files(folder, source) | scaffold.schema_files()
    # A repository made on GitHub often starts with these two, and they are the user's.
    files = {
        path: text
        for path, text in files.items()
        if not (path in ("README.md", ".gitignore") and (folder / path).exists())
    }
    if present := [path for path in files if (folder / path).exists()]:
        raise MoorageError(f"{folder} already has {', '.join(present[:3])}; name a new folder")
    for path, text in files.items():
        write_atomically(folder / path, text.encode())
    print(f"Wrote {counted(len(files), 'file')} to {folder}. Next:\n")
    print(
        f"  cd {folder}\n  moorage check\n  moorage sandbox up dev\n  moorage sandbox exec dev -- moorage up dev"
    )
    if "file://" in source:
        say(
            f"\nrequirements.txt installs Moorage from {source}; for CI, change that to a URL that it can reach."
        )


@cluster.command()
def add(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The cluster's and its stack's name.")],
    context: Annotated[str | None, typer.Option(metavar="C", help="Its kubeconfig context.")] = None,
    tier: Annotated[Tier | None, typer.Option()] = None,
    environments: Annotated[
        list[str] | None, typer.Option("--env", metavar="E", help="An environment to place here. Repeatable.")
    ] = None,
    backend: Annotated[
        str | None, typer.Option(metavar="URL", help="Saved in Pulumi.yaml. Default: your login.")
    ] = None,
    secrets_provider: Annotated[
        str | None, typer.Option(metavar="URL", help="Such as awskms://..., or passphrase.")
    ] = None,
) -> None:
    """Write a cluster's config, and create its stack. For a cluster that has its file, only the keys given change."""
    from moorage.config.stacks import stack_file
    from moorage_ops.clusters import add_cluster

    if not (Path.cwd() / stack_file(name)).exists() and not (context and tier):
        raise typer.BadParameter("a new cluster needs --context and --tier")
    given = {"tier": tier and tier.value, "context": context, "environments": environments}
    with progress(f"Creating the stack {name}"):
        warnings, created = add_cluster(
            Path.cwd(), name, {key: value for key, value in given.items() if value}, backend, secrets_provider
        )
    say_problems(warnings)
    print(
        f"{stack_file(name)} describes the cluster, and its stack {'is created' if created else 'was already there'}."
    )
    print(f"Next, set its domain, gateway and operators in that file, and run `moorage doctor {name}`.")

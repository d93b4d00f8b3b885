"""The commands that start a repository, and add a cluster to it."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from moorage.core.problems import InvalidFiles, MoorageError, counted, errors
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
    organization: Annotated[str | None, typer.Option("--org", metavar="NAME", help="Your GitHub organisation.")] = None,
    update: Annotated[bool, typer.Option("--update", help="Refresh an existing repository's generated files.")] = False,
) -> None:
    """Write a working fleet repository: two stacks, a sample system, schemas, workflows and CODEOWNERS."""
    from moorage.edit.write import write_atomically
    from moorage.link.load import load_sources
    from moorage.source.files import DiskFiles, EditedFiles
    from moorage_ops import scaffold

    files = {} if update else _starting_files(folder, source or scaffold.install_source())
    files |= scaffold.github_files(folder, organization)
    sources = load_sources(EditedFiles(DiskFiles(folder), files))
    if fatal := [problem for problem in errors(sources.problems) if problem.system is None]:
        raise InvalidFiles(fatal)
    files |= scaffold.generated_files(folder, sources)
    for path, text in files.items():
        write_atomically(folder / path, text.encode())
    if update:
        print("\n".join(f"Wrote {path}" for path in files) or "Every generated file is up to date.")
        return
    print(f"Wrote {counted(len(files), 'file')} to {folder}. Next:\n")
    print(f"  cd {folder}\n  moorage check\n  moorage sandbox up dev\n  moorage sandbox exec dev -- moorage up dev")
    if "file://" in files["requirements.txt"]:
        say("\nrequirements.txt installs Moorage from a path on this machine; for CI, change it to a git URL.")


def _starting_files(folder: Path, source: str) -> dict[str, str]:
    from moorage_ops.scaffold import starting_files

    files = starting_files(folder, source)
    # A repository made on GitHub often starts with these two, and they are the user's.
    present = [path for path in files if (folder / path).exists()]
    if taken := [path for path in present if path not in ("README.md", ".gitignore")]:
        raise MoorageError(f"{folder} already has {', '.join(taken[:3])}; name a new folder, or pass --update")
    return {path: text for path, text in files.items() if path not in present}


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

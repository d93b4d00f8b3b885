"""The commands that read the repository and nothing else."""

import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moorage.core.problems import InvalidFiles, Problem, counted, errors
from moorage_cli.output import PROBLEM, StackArgument, SystemsOption, load, print_json, say, say_problems

if TYPE_CHECKING:
    from moorage.fleet.sources import Sources

app = typer.Typer()


class CheckFormat(StrEnum):
    text = "text"
    json = "json"
    github = "github"


class RenderFormat(StrEnum):
    yaml = "yaml"
    json = "json"


class SchemaKind(StrEnum):
    registry = "registry"
    policy = "policy"
    pins = "pins"
    cluster = "cluster"
    type = "type"


@app.command()
def check(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE]...",
            help="Report on these only. One that the registry does not list is checked as if it did.",
        ),
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Also judge the change since this git revision.")
    ] = None,
    output: Annotated[CheckFormat, typer.Option("--format")] = CheckFormat.text,
) -> None:
    """Report every problem, with its file, line and remedy."""
    from moorage.fleet.selection import sources_for
    from moorage.guard.history import compare_with, judge_with_incumbents
    from moorage.guard.shares import problems_in_shares
    from moorage.report.annotations import annotation
    from moorage.report.codeowners import codeowners_warnings
    from moorage.source.files import DiskFiles
    from moorage_stacks.types import unknown_stack_types

    root = Path.cwd()
    sources, is_wanted = sources_for(root, files or [])
    if base:
        problems = compare_with(root, base, sources).problems + codeowners_warnings(sources, DiskFiles(root))
    elif (clean := problems_in_shares(sources)) is not None:
        problems = clean
    else:
        problems = judge_with_incumbents(root, sources).problems
    problems = list(filter(is_wanted, [*unknown_stack_types(sources.files), *problems]))

    if output is CheckFormat.json:
        print_json([asdict(problem) for problem in problems])
    else:
        for problem in problems:
            print(annotation(problem) if output is CheckFormat.github else problem)
        sys.stdout.flush()
        say(_check_summary(sources, problems))
    if errors(problems):
        raise typer.Exit(PROBLEM)


def _check_summary(sources: "Sources", problems: list[Problem]) -> str:
    refused = len(errors(problems))
    found = [
        counted(count, noun) for count, noun in ((refused, "error"), (len(problems) - refused, "warning")) if count
    ]
    fleet = f"{counted(len(sources.registry.listed), 'system')} on {counted(len(sources.clusters), 'cluster')}"
    return f"{fleet}: {', '.join(found) or 'no problems'}."


@app.command()
def render(
    stack: StackArgument,
    systems: SystemsOption = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a kustomize tree here.")] = None,
    output: Annotated[RenderFormat, typer.Option("--format")] = RenderFormat.yaml,
) -> None:
    """Show a cluster's objects. Secrets show their keys, never a value."""
    from moorage.edit.tree import replace_tree
    from moorage.guard.history import judge_with_incumbents
    from moorage.report import render as rendering
    from moorage.report.dumping import as_yaml

    verdict = judge_with_incumbents(Path.cwd(), load()).unless_fatal()
    verdict.sources.cluster(stack)
    verdict.sources.refuse_unknown_systems(systems or ())
    problems = [problem for problem in verdict.problems if not systems or problem.system in systems]
    if errors(problems):
        raise InvalidFiles(problems)
    say_problems(problems)
    for line in rendering.not_deployed(verdict, stack, systems or ()):
        say(line)

    objects = rendering.cluster_objects(verdict, stack, systems or ())
    if out:
        tree = rendering.as_tree(objects)
        replace_tree(out, tree)
        say(f"Wrote {counted(len(tree), 'file')} to {out}.")
    else:
        bodies = (rendering.visible(built) for _, built in objects)
        sys.stdout.write(rendering.as_json(bodies) if output is RenderFormat.json else as_yaml(bodies))


@app.command()
def schema(
    kind: Annotated[SchemaKind, typer.Argument(metavar="[KIND]", help="Which file's.")] = SchemaKind.registry,
) -> None:
    """Print the JSON Schema, for completion in editors."""
    from moorage.fleet.sources import load_kinds
    from moorage.report.schema import json_schema
    from moorage.source.files import DiskFiles

    found: list[Problem] = []
    kinds = load_kinds(DiskFiles(Path.cwd()), found) if kind is SchemaKind.registry else {}
    if errors(found):
        raise InvalidFiles(found)
    print_json(json_schema(kind.value, kinds))


@app.command()
def rbac(stack: StackArgument) -> None:
    """Print the roles that the previewing and deploying identities need."""
    from moorage.config.releases import releases
    from moorage.report.dumping import as_yaml
    from moorage.tenancy.rbac import identity_roles

    cluster = load().cluster(stack)
    sys.stdout.write(as_yaml(identity_roles(cluster.name)))
    if installed := [release.name for release in releases(cluster.spec)]:
        say(
            f"These roles cannot install operators, and {cluster.file} installs {', '.join(installed)}; "
            "have an administrator run the `up` that installs or upgrades one."
        )

"""`moorage render`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from moorage.core.problems import InvalidFiles, counted, errors
from moorage_cli.output import StackArgument, SystemsOption, load, say, say_problems


class RenderFormat(StrEnum):
    yaml = "yaml"
    json = "json"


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

"""The commands that set versions."""

from pathlib import Path
from typing import Annotated

import typer

from moorage_cli.output import load, say_problems

app = typer.Typer()


def _system_and_component(target: str) -> str:
    if target.count("/") != 1:
        raise typer.BadParameter("write it as SYSTEM/COMPONENT")
    return target


Target = Annotated[str, typer.Argument(metavar="SYSTEM/COMPONENT", callback=_system_and_component)]
EnvironmentOption = Annotated[str, typer.Option("--env", metavar="E", help="The environment.")]


@app.command()
def pin(
    target: Target,
    environment: EnvironmentOption,
    tag: Annotated[str, typer.Option(metavar="T", help="The image's tag.")],
    digest: Annotated[str | None, typer.Option(metavar="D", help="The image's digest, as sha256:...")] = None,
) -> None:
    """Set the version that a component runs in one environment. An older one rolls it back."""
    from moorage.edit.pins import find_instance, make_pin, pin_edits
    from moorage.edit.write import apply_edits

    sources = load()
    entry, component = find_instance(sources, target, environment)
    before = sources.pins[entry.name, environment].by_component.get(component)
    edits = pin_edits(sources, entry.name, environment, {component: make_pin(tag, digest)})
    say_problems(apply_edits(Path.cwd(), edits))
    print(
        f"{target} in {environment}: {before.tag if before else 'not deployed'} → {tag} ({', '.join(edits)})"
    )

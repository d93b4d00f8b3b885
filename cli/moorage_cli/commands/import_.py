"""`moorage import`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from moorage.core.problems import InvalidFiles, counted, errors
from moorage.edit.compose.draft import draft_from_compose
from moorage.edit.write import apply_edits, check_edits
from moorage_cli.commands.entry import EnvironmentsOption, OwnerOption
from moorage_cli.lock import editing
from moorage_cli.options import FormatOption
from moorage_cli.output import PROBLEM, load, print_json, say, say_problems
from moorage_ops.scaffold import refresh_codeowners

import_ = typer.Typer(name="import", help="Draft a system from another tool's files.", no_args_is_help=True)


@import_.command()
@editing()
def compose(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    system: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the file's `name`, or its folder.")
    ] = None,
    owner: OwnerOption = None,
    environments: EnvironmentsOption = None,
    profiles: Annotated[
        list[str] | None, typer.Option("--profile", metavar="P", help="Import this profile's services too. Repeatable.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the files, and write nothing.")] = False,
    output: FormatOption = "text",
) -> None:
    """Draft an entry and its pins from a Docker Compose file, and list what was not carried over."""
    root = Path.cwd()
    draft = draft_from_compose(
        load(), file, system=system, owner=owner, envs=environments or (), profiles=profiles or ()
    )
    try:
        problems = (check_edits if dry_run else apply_edits)(root, draft.files)
    except InvalidFiles as refusal:
        problems = refusal.problems
    is_written = not dry_run and not errors(problems)
    files = draft.files | (refresh_codeowners(root) if is_written else {})

    if output == "json":
        listed = {"notes": list(map(asdict, draft.notes)), "problems": list(map(asdict, problems))}
        print_json({"system": draft.system, "written": is_written, "files": files, **listed})
    else:
        for path, text in files.items():
            print(f"Wrote {path}" if is_written else f"--- # {path}\n{text.rstrip()}", flush=True)
        say_problems([*draft.notes, *problems])
    if errors(problems):
        say(
            f"Nothing was written, as this fleet refuses the draft for the {counted(len(errors(problems)), 'error')} "
            "listed. The draft is on stdout: save and correct it, or import again once the platform team allows it."
        )
        raise typer.Exit(PROBLEM)
    notes = counted(len(draft.notes), "note")
    say(f"Next: work through the {notes}, then run moorage check" if is_written else "Nothing was written.")

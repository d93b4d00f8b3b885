"""What the commands share. Results go to stdout, and everything else to stderr."""

import contextlib
import json
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moorage.core.problems import Problem, printable

if TYPE_CHECKING:
    from moorage.guard.verdict import Verdict
    from moorage.link.sources import Sources
    from moorage.report.review import Review

PROBLEM = 1
_HEARTBEAT_SECONDS = 30


class Format(StrEnum):
    text = "text"
    json = "json"


class ReviewFormat(StrEnum):
    text = "text"
    markdown = "markdown"
    json = "json"


StackArgument = Annotated[str, typer.Argument(metavar="STACK", help="The cluster's stack, such as dev.")]
SystemsOption = Annotated[list[str] | None, typer.Option("--system", metavar="S", help="Only this system. Repeatable.")]
FormatOption = Annotated[Format, typer.Option("--format")]
ReviewFormatOption = Annotated[ReviewFormat, typer.Option("--format")]
DetailsOption = Annotated[bool, typer.Option("--details", help="List each object, and each field that changes.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask. Deleting data still needs policy.yaml.")]


EnvironmentOption = Annotated[str, typer.Option("--env", metavar="E", help="The environment.")]
DataOption = Annotated[
    str | None, typer.Option(metavar="REF", help="Take entries, pins and policy from this git revision.")
]


def _two_names(target: str) -> str:
    if target.count("/") != 1:
        raise typer.BadParameter("write the system's name, a '/', and the part's")
    return target


TargetArgument = Annotated[str, typer.Argument(metavar="SYSTEM[/RESOURCE]")]
PartArgument = Annotated[str, typer.Argument(metavar="SYSTEM/NAME", callback=_two_names)]
ComponentArgument = Annotated[str, typer.Argument(metavar="SYSTEM/COMPONENT", callback=_two_names)]


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def say_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        say(str(problem))


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2, default=str))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_review(review: "Review", output: ReviewFormat, *, details: bool) -> None:
    from moorage.report.markdown import COMMENT_LIMIT, as_markdown
    from moorage.report.text import as_data, as_text

    if output is ReviewFormat.json:
        print_json(as_data(review))
    elif output is ReviewFormat.markdown:
        print(as_markdown(review, limit=COMMENT_LIMIT), end="")
    else:
        print(as_text(review, details=details), end="", flush=True)


def load() -> "Sources":
    from moorage.link.load import load_sources
    from moorage.source.files import DiskFiles

    return load_sources(DiskFiles(Path.cwd()))


def judged() -> "Verdict":
    from moorage.guard.verdict import judge

    return judge(load()).unless_fatal()


def confirm(question: str, *, yes: bool) -> None:
    """Ends the command unless the answer is yes."""
    if yes:
        return
    if not sys.stdin.isatty():
        say("Nothing was applied, as there is no terminal to ask on; pass --yes to go ahead.")
        raise typer.Exit(PROBLEM)
    typer.confirm(question, abort=True, err=True)


@contextlib.contextmanager
def progress(message: str) -> Iterator[None]:
    """A spinner on a terminal; in a log, a line every half minute."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = (
            SpinnerColumn(finished_text="✓"),
            TextColumn("{task.description}", markup=False),
            TimeElapsedColumn(),
        )
        with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as display:
            task = display.add_task(message, total=1)
            yield
            display.advance(task)
        return
    say(f"{message} ...")
    started, finished = time.monotonic(), threading.Event()

    def beat() -> None:
        while not finished.wait(_HEARTBEAT_SECONDS):
            say(f"  still at it after {time.monotonic() - started:.0f}s")

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()

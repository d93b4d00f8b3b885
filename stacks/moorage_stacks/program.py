"""What plain `pulumi preview` and `pulumi up` run."""

from pathlib import Path

import pulumi

from moorage.core.problems import MoorageError
from moorage.link.load import load_sources
from moorage.source.files import DiskFiles
from moorage_stacks.stack import Stack
from moorage_stacks.types import stack_type


def run() -> None:
    """Pulumi starts a program in its own folder, which is the repository's root."""
    root, name = Path.cwd(), pulumi.get_stack()
    stack = Stack(root, name, f"{pulumi.get_organization()}/{pulumi.get_project()}/{name}")
    try:
        sources = load_sources(DiskFiles(root))
        stack_type(sources.files, name)(sources, stack).run()
    except MoorageError as error:
        # The one exception that Pulumi shows with no traceback.
        raise pulumi.RunError(f"Moorage stopped before changing anything.\n{error}") from None

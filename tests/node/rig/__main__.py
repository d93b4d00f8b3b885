"""Starts a node with CloudNativePG, runs a command in the current folder, and removes the node.

The command has the context and the stack `dev`, a local backend, and `moorage`, `pulumi` and `kubectl` on PATH.
Write each operator as `provided`: the node reaches no chart and no registry.
"""

import argparse
import contextlib
import signal
import subprocess
import sys
from pathlib import Path

from moorage.config.policy import PROJECT_FILE
from moorage.core.problems import MoorageError
from moorage_cli.output import progress
from moorage_ops.sandbox.workspace import Sandbox
from moorage_ops.toolchain.plugins import ensure_plugins
from moorage_ops.toolchain.tools import ENGINE_TOOLS, ensure
from node.rig import operators, workspace
from node.rig.machine import Node, why_no_node
from node.rig.settings import CONTEXT

_MORE = {one.__name__.replace("_", "-"): one for one in operators.EVERYTHING if one not in operators.ALWAYS}


def run(command, more):
    if reason := why_no_node():
        raise MoorageError(reason)
    ensure(ENGINE_TOOLS, progress)
    ensure_plugins(progress)
    with contextlib.closing(Node()) as node:
        with progress("Starting a node"):
            node.start()
            operators.install(node, [*operators.ALWAYS, *more])
        return subprocess.run([*node.prefix, *command], env=_environment(node), check=False).returncode


def _environment(node):
    """The stack's project is a copy, so that Pulumi writes nothing into the folder."""
    sandbox = Sandbox(Path.cwd(), node.folder / "workspace")
    with contextlib.ExitStack() as undo:
        # The command may be about to write the fleet.
        if not Path(PROJECT_FILE).exists():
            Path(PROJECT_FILE).write_text("name: fleet\nruntime: python\n")
            undo.callback(Path(PROJECT_FILE).unlink)
        workspace.create_stack(sandbox, CONTEXT)
        variables = workspace.environment(sandbox, CONTEXT, node.kubeconfig)
    return {key: value for key, value in variables.items() if not key.lower().endswith("_proxy")}


def main():
    parser = argparse.ArgumentParser("tests/node/run", description=__doc__)
    parser.add_argument("--with", dest="more", action="append", default=[], choices=_MORE, help="install this too")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not options.command:
        parser.error("name a command, such as bash")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        return run(options.command, [_MORE[name] for name in options.more])
    except MoorageError as error:
        return str(error)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())

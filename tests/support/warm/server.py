"""Imports everything once, and then forks a fresh process for each client."""

import contextlib
import gc
import importlib
import marshal
import os
import runpy
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

from moorage.core.models import Spec
from moorage_cli.main import make_app

IMPORTED = ("moorage_stacks.program", "moorage_stacks.deploy", "moorage_ops.sandbox.random_stand_in")
# Pulumi asks this before every run, to find the plugins that the program needs.
PIP_LIST = ["-m", "pip", "list", "-v", "--format", "json"]


def start_up_variables():
    return {key: value for key, value in os.environ.items() if key.startswith(("PYTHON", "LANG", "LC_"))}


def build_validators(model):
    model.model_rebuild()
    for subclass in model.__subclasses__():
        build_validators(subclass)


def next_client(folder):
    """Returns only in a child."""
    listener = socket.create_server(str(folder / "socket"), family=socket.AF_UNIX)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print("ready", flush=True)
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        connection, _ = listener.accept()
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            listener.close()
            return connection
        connection.close()
    shutil.rmtree(folder)
    sys.exit()


def supervise(child, connection):
    """The child ends with its client, and the client with the child's exit code."""

    def kill_when_the_client_goes():
        connection.recv(1)
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)

    threading.Thread(target=kill_when_the_client_goes, daemon=True).start()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with contextlib.suppress(OSError):
        connection.send(bytes([code % 256]))
    os._exit(0)


def run(arguments):
    """As `python` would. It ends as any program does, by returning or raising."""
    if arguments[0] == "-u":
        sys.stdout.reconfigure(line_buffering=True)
        arguments = arguments[1:]
    if arguments[0] == "-m":
        sys.argv, sys.path = arguments[1:], [str(Path.cwd()), *sys.path]
        sys.modules.pop(sys.argv[0], None)
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path = arguments, [str(Path(arguments[0]).parent), *sys.path]
        runpy.run_path(arguments[0], run_name="__main__")


def main():
    started_with = start_up_variables()
    packages = subprocess.run([sys.executable, *PIP_LIST], capture_output=True, text=True, check=True).stdout
    # gRPC reads this as it is imported, which a real command does only after it has set it.
    os.environ["GRPC_VERBOSITY"] = "NONE"
    for module in IMPORTED:
        importlib.import_module(module)
    make_app()
    build_validators(Spec)
    gc.freeze()

    connection = next_client(Path(sys.argv[1]))
    streams = socket.recv_fds(connection, 1, 3)[1]
    arguments, folder, variables = marshal.load(connection.makefile("rb"))
    if child := os.fork():
        supervise(child, connection)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    if arguments == PIP_LIST:
        print(packages)
    elif start_up_variables() != started_with or arguments[0] in ("-c", "--version"):
        os.execv(sys.executable, [sys.executable, *arguments])
    else:
        run(arguments)


main()

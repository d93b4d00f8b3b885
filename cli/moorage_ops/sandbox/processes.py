"""Servers that outlive the command that started them."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from moorage.core.problems import MoorageError
from moorage.source.programs import find_program

LOOPBACK = "127.0.0.1"


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as held:
        servers = [held.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


@dataclass(frozen=True)
class Daemon:
    folder: Path
    program: str

    @property
    def log(self) -> Path:
        return self.folder / f"{self.program}.log"

    @property
    def _pid_file(self) -> Path:
        return self.folder / f"{self.program}.pid"

    def start(self, *args: str) -> None:
        with self.log.open("wb") as log:
            command = [find_program(self.program) or self.program, *args]
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        self._pid_file.write_text(str(process.pid))
        # It is meant to run on, so Python need not warn that it does.
        process.returncode = 0

    def pid(self) -> int | None:
        """None unless the server is running. After a reboot, the saved id may belong to any process."""
        if not self._pid_file.exists():
            return None
        pid = int(self._pid_file.read_text())
        return pid if str(self.folder) in _command_line(pid) else None

    def wait_until(self, is_ready: Callable[[], bool], seconds: float = 90) -> None:
        deadline = time.monotonic() + seconds
        while not is_ready():
            time.sleep(0.1)
            if self.pid() is None or time.monotonic() > deadline:
                last = "\n".join(self.log.read_text(errors="replace").splitlines()[-5:])
                raise MoorageError(f"{self.program} did not start; its log ends:\n{last}")

    def stop(self) -> None:
        if (pid := self.pid()) is not None:
            # Its data is about to be thrown away, so there is nothing to shut down gracefully.
            os.kill(pid, signal.SIGKILL)
            while self.pid() is not None:
                time.sleep(0.02)
        self._pid_file.unlink(missing_ok=True)


def _command_line(pid: int) -> str:
    if Path("/proc/self").exists():
        try:
            return Path(f"/proc/{pid}/cmdline").read_text(errors="replace")
        except OSError:
            return ""
    return subprocess.run(
        ["ps", "-ww", "-o", "command=", "-p", str(pid)], capture_output=True, text=True, check=False
    ).stdout

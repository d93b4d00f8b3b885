"""Starts and stops a node, and runs commands inside it."""

import json
import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from moorage.core.problems import MoorageError
from node.rig import cgroups, settings
from node.rig.packages import CLOUDNATIVE_PG, cached, conda, debian

_TESTS = Path(__file__).resolve().parents[2]
_NAMESPACES = ("--net", "--mount", "--pid", "--uts", "--ipc", "--cgroup")
_HOST_PROGRAMS = ("unshare", "nsenter", "setpriv", "mount", "ip", "openssl", "apt-get", "dpkg-deb")
_FIREWALL = (
    *("iptables", "libip4tc2", "libip6tc2", "libxtables12", "libnetfilter-conntrack3", "libnfnetlink0"),
    *("libnftnl11", "libmnl0", "ipset", "libipset13", "conntrack"),
)


def why_no_node():
    if (platform.system(), platform.machine()) != ("Linux", "x86_64") or os.geteuid():
        return "the node needs root, on Linux for x86-64"
    missing = [name for name in _HOST_PROGRAMS if not shutil.which(name)]
    return f"the node needs {', '.join(missing)}" if missing else None


def kubernetes_programs():
    versioned = (f"kubernetes-{part}=1.34.3" for part in ("node", "server", "client"))
    return conda("kubernetes", *versioned, "etcd", "runc", "cni-plugins", "coredns")


def _firewall_programs():
    """Debian's, wrapped so that they find their libraries where they were unpacked."""
    unpacked = debian("firewall", *_FIREWALL)
    libraries = unpacked / "usr/lib/x86_64-linux-gnu"
    variables = f"LD_LIBRARY_PATH={shlex.quote(str(libraries))} XTABLES_LIBDIR={shlex.quote(str(libraries))}/xtables"
    programs = {name: name for name in ("ipset", "conntrack")} | {
        f"{family}{end}": f"{family}-nft{end}"
        for family in ("iptables", "ip6tables")
        for end in ("", "-save", "-restore")
    }

    def make(folder):
        for name, real in programs.items():
            program = shlex.quote(str(unpacked / "usr/sbin" / real))
            (folder / name).write_text(f'#!/bin/sh\n{variables} exec {program} "$@"\n')
            (folder / name).chmod(0o755)

    return cached("firewall-commands", [variables, programs], make)


def search_path():
    folders = (
        _firewall_programs(),
        kubernetes_programs() / "bin",
        debian("containerd", "containerd") / "usr/bin",
        CLOUDNATIVE_PG.program("network-policy").parent,
    )
    return os.pathsep.join([*map(str, folders), "/usr/sbin:/usr/bin:/sbin:/bin"])


def wait_until(what, is_done, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := is_done()):
        if time.monotonic() > deadline:
            raise MoorageError(f"gave up waiting for {what} after {seconds}s")
        time.sleep(0.5)
    return result


class Node:
    def __init__(self):
        self._path = search_path()
        self.folder = Path(tempfile.mkdtemp(prefix="moorage-node-"))
        self.kubeconfig = self.folder / "kubeconfig"
        self._cgroups = cgroups.groups_for(self.folder.name)
        self._process = self._first_pid = None

    def start(self):
        settings.write_files(self.folder, kubernetes_programs() / "lib/cni")
        cgroups.create(self._cgroups)
        joining = "".join(f"echo $$ > {shlex.quote(str(group))}/cgroup.procs; " for group in self._cgroups.values())
        # It ends with the process that started it, even if that one is killed.
        command = ["setpriv", "--pdeathsig=KILL", "unshare", *_NAMESPACES, "--fork", "--kill-child", "--mount-proc"]
        command += [sys.executable, "-m", "node.rig.init", str(self.folder), *self._cgroups]
        with (self.folder / "logs/init.log").open("wb") as log:
            self._process = subprocess.Popen(
                ["sh", "-ec", f'{joining}exec "$@"', "sh", *command],
                cwd=self.folder,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_until("the node's servers", self._has_started)
        pid = self._process.pid
        self._first_pid = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    def _has_started(self):
        if self._process.poll() is not None:
            raise MoorageError(f"the node did not start:\n{(self.folder / 'logs/init.log').read_text()[-2000:]}")
        return (self.folder / "logs/kubelet.log").exists()

    def _environment(self):
        home, kubeconfig = str(self.folder), str(self.kubeconfig)
        return {"PATH": self._path, "HOME": home, "KUBECONFIG": kubeconfig, "PYTHONPATH": str(_TESTS)}

    def close(self):
        if self._process and self._process.poll() is None:
            # The first process is the last to go, and `unshare` waits for it.
            os.kill(self._first_pid or self._process.pid, signal.SIGKILL)
            self._process.wait()
        cgroups.remove(self._cgroups)
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def prefix(self):
        """Before a command, it gives that the node's network. The files are still the host's."""
        return ["nsenter", f"--target={self._first_pid}", "--net"]

    def run(self, *command, stdin="", check=True):
        done = subprocess.run(
            [*self.prefix, "--mount", *map(str, command)],
            input=stdin,
            env=self._environment(),
            capture_output=True,
            text=True,
            check=False,
        )
        if check and done.returncode:
            raise MoorageError(f"{shlex.join(map(str, command))} failed on the node:\n{done.stderr[-2000:]}")
        return done.stdout

    def apply(self, *bodies):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": bodies})
        self.run("kubectl", "apply", "--server-side", "--force-conflicts", "--validate=false", "-f-", stdin=listed)

    def load(self, *archives):
        for archive in archives:
            self.run("ctr", "--namespace=k8s.io", "images", "import", archive)

"""The node's first process. When it ends, the kernel ends every pod, and drops every mount and interface."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from node.rig import settings

# Kubelet sets these for the whole machine unless they already read so. It gets files that do.
_KERNEL_VALUES = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}
_CGROUPS = Path("/sys/fs/cgroup")


def run(*command):
    subprocess.run([str(word) for word in command], check=True)


def mount_cgroups(hierarchies):
    if hierarchies == [""]:
        run("mount", "-t", "cgroup2", "cgroup2", _CGROUPS)
        # A group cannot both hold processes and hand its controllers down.
        (_CGROUPS / "init").mkdir()
        for pid in (_CGROUPS / "cgroup.procs").read_text().split():
            (_CGROUPS / "init" / "cgroup.procs").write_text(pid)
        controllers = (_CGROUPS / "cgroup.controllers").read_text().split()
        (_CGROUPS / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))
        return
    run("mount", "-t", "tmpfs", "tmpfs", _CGROUPS)
    for hierarchy in filter(None, hierarchies):
        folder = _CGROUPS / hierarchy.removeprefix("name=")
        folder.mkdir()
        run("mount", "-t", "cgroup", "-o", f"none,{hierarchy}" if "=" in hierarchy else hierarchy, "cgroup", folder)


def mount_own_folders(folder):
    run("mount", "-t", "tmpfs", "tmpfs", "/run")
    for name in ("lib", "log"):
        (folder / "var" / name).mkdir(parents=True)
        run("mount", "--bind", folder / "var" / name, f"/var/{name}")


def protect_kernel_settings(folder):
    """Only /proc/sys/net stays writable, and that belongs to the node's own network namespace."""
    for path in ("/proc/sys", "/proc/sys/net"):
        run("mount", "--bind", path, path)
    run("mount", "-o", "remount,bind,ro", "/proc/sys")
    for path, value in _KERNEL_VALUES.items():
        shown = folder / path.replace("/", ".")
        shown.write_text(f"{value}\n")
        run("mount", "--bind", shown, f"/proc/sys/{path}")


def make_network():
    """With no default route, and no link to the host."""
    for command in (
        "link set lo up",
        # Otherwise the bridge takes a pod's address, and changes it when that pod goes.
        f"link add {settings.BRIDGE} address 02:00:00:00:00:01 type bridge",
        f"address add {settings.NODE_IP}/24 dev {settings.BRIDGE}",
        f"link set {settings.BRIDGE} up",
        f"route add {settings.SERVICES} dev {settings.BRIDGE}",
    ):
        run("ip", *command.split())
    for name in ("ipv4/ip_forward", "bridge/bridge-nf-call-iptables"):
        Path("/proc/sys/net", name).write_text("1")


def start(folder, commands):
    for name, command in commands.items():
        with (folder / "logs" / f"{name}.log").open("wb") as log:
            subprocess.Popen(command, stdout=log, stderr=log)


def wait_for(*kubectl):
    while subprocess.run(["kubectl", *kubectl], capture_output=True, check=False).returncode:
        time.sleep(0.3)


def main(folder, hierarchies):
    socket.sethostname(settings.NODE_NAME)
    run("mount", "-t", "sysfs", "-o", "ro", "sysfs", "/sys")
    mount_cgroups(hierarchies)
    mount_own_folders(folder)
    protect_kernel_settings(folder)
    run("mount", "--make-rshared", "/")
    make_network()
    start(folder, settings.first_servers(folder))
    wait_for("get", "--raw=/readyz")
    start(folder, settings.clients(folder))
    wait_for("get", "node", settings.NODE_NAME)
    start(folder, settings.network_clients(folder))
    while True:
        os.wait()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])

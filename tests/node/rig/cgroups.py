"""The node's control groups. They are removed with it."""

import contextlib
import os
from pathlib import Path

_ROOT = Path("/sys/fs/cgroup")


def groups_for(name):
    """By hierarchy, as /proc/self/cgroup names it."""
    if (_ROOT / "cgroup.controllers").exists():
        # With cgroup v2, the caller's own group holds processes and so cannot hand controllers down.
        return {"": _ROOT / name}
    # Inside the caller's own, so that its limits still apply.
    own = (line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {
        hierarchy: _ROOT / hierarchy.removeprefix("name=") / path.lstrip("/") / name
        for hierarchy, path in own
        if hierarchy and (_ROOT / hierarchy.removeprefix("name=")).is_dir()
    }


def create(groups):
    for hierarchy, group in groups.items():
        group.mkdir()
        for name in ("cpuset.cpus", "cpuset.mems") if hierarchy == "cpuset" else ():
            (group / name).write_text((group.parent / name).read_text())


def remove(groups):
    for group in groups.values():
        for folder, _, _ in os.walk(group, topdown=False):
            with contextlib.suppress(FileNotFoundError):
                Path(folder).rmdir()

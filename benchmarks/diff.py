"""`python -m benchmarks.diff`: `diff` of one line among 1,000 systems, with an empty cache and with a full one."""

import os
import subprocess
import tempfile
from pathlib import Path

from benchmarks.fleets import full_fleet
from benchmarks.measuring import MOORAGE, Cost, machine, median_of, once, report


def changed_fleet(count: int, root: Path) -> Path:
    """A committed fleet, with one line changed since."""
    full_fleet(count).write(root)
    for step in (("init",), ("add", "."), ("-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "a")):
        subprocess.run(["git", *step], cwd=root, capture_output=True, check=True)
    changed = min(root.glob("systems/*.yaml"))
    changed.write_text(changed.read_text().replace("LOG_LEVEL: ", "LOG_LEVEL: very-", 1))
    return root


def _times(cost: Cost) -> str:
    return f"{cost.seconds:.1f} s, {cost.cpu_seconds:.1f} s of CPU"


def main(folder: Path) -> None:
    print(machine())
    root, rounds = changed_fleet(1000, folder / "fleet"), []
    # In turns, so that a change in the machine's speed affects all three alike.
    for number in range(3):
        env = {**os.environ, "XDG_CACHE_HOME": str(folder / f"cache{number}")}
        rounds.append([once([*MOORAGE, command], root, env) for command in ("check", "diff", "diff")])
    check, cold, warm = map(median_of, zip(*rounds, strict=True))
    if cold.output != warm.output or b"very-" not in warm.output:
        raise SystemExit("diff does not show the change, or shows it otherwise when cached")
    ratio, cpu_ratio = cold.seconds / check.seconds, cold.cpu_seconds / check.cpu_seconds
    report("check", _times(check))
    report("diff, cold", f"{_times(cold)}: {ratio:.2f} times check, {cpu_ratio:.2f} in CPU", ratio < 1.5)
    report("diff, warm", _times(warm), warm.seconds < 2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

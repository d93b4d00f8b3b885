"""`python -m benchmarks.engine [overhead | narrow | first-up COUNT...]`: the real engine, on a sandbox."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.fleets import Fleet, full_fleet
from benchmarks.measuring import machine, report
from benchmarks.stacks import STACK, Deployment, sandboxed
from moorage.core.objects import Password, as_applied
from moorage.guard.verdict import judge
from moorage.link.load import load_sources
from moorage.report.render import cluster_objects
from moorage.source.files import DiskFiles
from moorage_components.objects import type_token

_READ_STATE = (
    "import pathlib, time, moorage_stacks.state; from moorage_stacks.stack import Stack; "
    "started = time.perf_counter(); "
    f"Stack(pathlib.Path.cwd(), '{STACK}').state().deployed(); print(time.perf_counter() - started)"
)


def overhead(folder: Path) -> None:
    """One cluster at a time, so that neither pays for the other's control plane."""
    ours, bare = (full_fleet(30).write(folder / name) for name in ("ours", "bare"))
    _make_bare(bare)
    seconds = []
    for root in (ours, bare):
        with sandboxed(root) as stack:
            stack.seed()
            seconds.append(stack.pulumi("preview", "--expect-no-changes", runs=3).seconds)
    ratio = seconds[0] / seconds[1]
    report(
        "preview, 30 systems", f"{seconds[0]:.1f} s against {seconds[1]:.1f} s bare: {ratio:.2f} times", ratio <= 1.15
    )


def narrow(folder: Path) -> None:
    fleet = full_fleet(100)
    with sandboxed(fleet.write(folder / "narrow")) as stack:
        stack.seed()
        _report_state(stack, 100)
        name = fleet.systems[0]["system"]
        entry = stack.root / f"systems/{name}.yaml"
        entry.write_text(entry.read_text().replace("LOG_LEVEL: ", "LOG_LEVEL: very-", 1))
        whole = stack.moorage("preview", STACK).seconds
        for option in (f"--system={name}", "--changed"):
            own = stack.moorage("preview", STACK, option, runs=3).seconds
            result = f"{own:.1f} s against {whole:.1f} s: {whole / own:.1f} times faster"
            report(f"preview {option.partition('=')[0]}, 100 systems", result, whole / own >= 10)
        report(
            "up --changed of one line, 100 systems", f"{stack.moorage('up', STACK, '--changed', '--yes').seconds:.0f} s"
        )
        _report_one_more(stack, 100)


def first_up(folder: Path, count: int) -> None:
    with sandboxed(full_fleet(count).write(folder / f"first{count}")) as stack:
        report(f"first up, {count} systems", f"{stack.pulumi('up', '--yes', '--skip-preview').seconds:.0f} s")
        _report_state(stack, count)
        _report_one_more(stack, count)


def _report_state(stack: Deployment, count: int) -> None:
    resources = json.loads(stack.state_file.read_text())["checkpoint"]["latest"]["resources"]
    reading = float(stack.run(sys.executable, "-c", _READ_STATE).output)
    size = stack.state_file.stat().st_size / 2**20
    report(
        f"state, {count} systems", f"{len(resources)} resources, {size:.1f} MB, read by the guards in {reading:.1f} s"
    )


def _report_one_more(stack: Deployment, count: int) -> None:
    larger = full_fleet(count + 1)
    name = larger.systems[-1]["system"]
    added = Fleet({path: data for path, data in larger.files.items() if Path(path).stem == name or f"/{name}/" in path})
    shutil.copytree(added.write(stack.root.with_name("added")), stack.root, dirs_exist_ok=True)
    seconds = stack.moorage("up", STACK, f"--system={name}", "--yes").seconds
    report(f"up of one more system, {count} systems", f"{seconds:.0f} s")


def _make_bare(root: Path) -> None:
    listed = [
        (
            type_token(built.body),
            as_applied(built, 0),
            {
                key: [{"password": f"{part}/{one.key}"} if isinstance(one, Password) else one for one in pieces]
                for key, pieces in built.secret_values.items()
            },
        )
        for part, built in cluster_objects(judge(load_sources(DiskFiles(root))), STACK)
    ]
    (root / "objects.json").write_text(json.dumps(listed))
    shutil.copy(Path(__file__).with_name("bare.py"), root / "__main__.py")


def main(folder: Path, work: str = "", *counts: str) -> None:
    print(machine())
    if work not in ("", "overhead", "narrow", "first-up"):
        sys.exit(__doc__)
    if work in ("", "overhead"):
        overhead(folder)
    if work in ("", "narrow"):
        narrow(folder)
    for count in (counts or (10, 30)) if work in ("", "first-up") else ():
        first_up(folder, int(count))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])

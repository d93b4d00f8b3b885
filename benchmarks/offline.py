"""`python -m benchmarks.offline`: `check` and `render`."""

import json
import tempfile
from pathlib import Path

import yaml

from benchmarks import templating
from benchmarks.fleets import CHECKOUT, full_fleet, wide_fleet
from benchmarks.measuring import MOORAGE, Cost, machine, median, once, report
from moorage.core.models import Json
from moorage.source.programs import require_program

STACKS = ("dev", "prod")


def costs_at(count: int, folder: Path) -> dict[str, Cost]:
    root = full_fleet(count).write(folder / f"full{count}")
    wide = wide_fleet(count).write(folder / f"wide{count}")
    return {
        "check": median([*MOORAGE, "check"], root),
        "render": median([*MOORAGE, "render", "dev", "--format=json"], wide),
    }


def against_templates(folder: Path) -> None:
    root = full_fleet(100).write(folder / "templated")
    renders = [median([*MOORAGE, "render", stack], root) for stack in STACKS]
    stages = templating.by_stage([body for cost in renders for body in _objects(cost)])
    expected = _canonical([body for stage in stages.values() for own in stage.values() for body in own])
    ours, theirs = sum(cost.seconds for cost in renders), {}
    for tool, calls in (("helm", templating.helm_calls), ("kustomize", templating.kustomize_calls)):
        commands = [call for name, stage in stages.items() for call in calls(folder / tool / name, stage)]
        costs = [once([require_program(tool), *command], folder) for command in commands]
        if _canonical([body for cost in costs for body in _objects(cost)]) != expected:
            raise SystemExit(f"{tool} gives other objects than Moorage")
        theirs[tool] = sum(cost.seconds for cost in costs)
    ratio = min(theirs.values()) / ours
    others = ", ".join(f"{tool} {seconds:.1f} s" for tool, seconds in theirs.items())
    report("render, 100 systems", f"{ours:.1f} s against {others}: {ratio:.1f} times faster", ratio >= 5)


def _objects(cost: Cost) -> list[Json]:
    return list(filter(None, yaml.load_all(cost.output, yaml.CSafeLoader)))


def _canonical(objects: list[Json]) -> list[str]:
    return sorted(json.dumps(body, sort_keys=True) for body in objects)


def main(folder: Path) -> None:
    print(machine())
    sample = median([*MOORAGE, "check"], CHECKOUT, runs=9)
    report("check, the sample", f"{sample.seconds:.2f} s", sample.seconds < 0.5)
    small, large = costs_at(100, folder), costs_at(1000, folder)
    for work, (seconds, megabytes) in {"check": (3, 300), "render": (10, None)}.items():
        cost = large[work]
        is_met = cost.seconds < seconds and cost.megabytes < (megabytes or float("inf"))
        report(f"{work}, 1,000 systems", f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB", is_met)
        time, memory = cost.seconds / small[work].seconds, cost.megabytes / small[work].megabytes
        report(
            f"{work}, ten times the fleet",
            f"{time:.1f} times the time, {memory:.1f} the memory",
            max(time, memory) <= 11,
        )
    against_templates(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

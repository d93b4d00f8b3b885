"""Finding one environment, or one resource in it, for a command that acts on its data."""

from moorage.core.part import Part
from moorage.core.problems import InvalidFiles, MoorageError, errors, remedy, shown
from moorage.edit.pins import find_entry, find_environment
from moorage.guard.verdict import Verdict
from moorage.link.plan import EnvironmentPlan


def find_plan(verdict: Verdict, system: str, environment: str) -> EnvironmentPlan:
    find_environment(find_entry(verdict.sources, system), environment)
    if system not in verdict.plan:
        raise InvalidFiles(problem for problem in errors(verdict.problems) if problem.system in (None, system))
    return next(plan for plan in verdict.plan[system].environments if plan.name == environment)


def find_server(verdict: Verdict, target: str, environment: str) -> Part:
    """`target` is SYSTEM/RESOURCE. Refuses one whose server this system does not run there."""
    system, _, name = target.partition("/")
    plan, entry = find_plan(verdict, system, environment), verdict.sources.entries[system]
    if name not in entry.resources:
        advice = remedy(name, entry.resources, "add it first")
        raise MoorageError(f"{system} has no resource {shown(name)}; {advice}")
    kind, settings = entry.kind_of[name], entry.settings_of(name, environment)
    if name not in entry.resources_in(environment):
        raise MoorageError(f"{target} does not run in {environment}, as nothing uses it there; name another --env")
    if settings.external:
        raise MoorageError(f"{target} is external in {environment}; do this with its provider's tools")
    if service := kind.attached_to(settings):
        raise MoorageError(f"{target} is attached to {service} in {environment}; ask that service's owner")
    return next(part for part in plan.parts if (part.id.type, part.id.name) == (kind.name, name))

"""Pinning a version."""

from pydantic import ValidationError

from moorage.config.pins import Pin
from moorage.core.problems import InvalidFiles, MoorageError, errors, remedy, shown
from moorage.edit.lines import YamlText
from moorage.edit.write import Edits
from moorage.link.sources import Sources
from moorage.registry.entry import Entry


def find_entry(sources: Sources, system: str) -> Entry:
    entry = sources.entries.get(system)
    if entry is None:
        if blocking := [problem for problem in errors(sources.problems) if problem.system in (None, system)]:
            raise InvalidFiles(blocking)
        raise MoorageError(f"unknown system {shown(system)}; {remedy(system, sources.entries)}")
    return entry


def find_environment(entry: Entry, environment: str) -> str:
    if environment not in entry.spec.environments:
        advice = remedy(environment, entry.spec.environments)
        raise MoorageError(f"{entry.name} has no environment {shown(environment)}; {advice}")
    return environment


def find_instance(sources: Sources, target: str, environment: str) -> tuple[Entry, str]:
    """`target` is SYSTEM/COMPONENT."""
    system, _, component = target.partition("/")
    entry = find_entry(sources, system)
    if component in entry.libraries:
        raise MoorageError(f"{target} is a library, which has no version to run; name a component that runs")
    if component not in entry.components:
        raise MoorageError(f"{system} has no component {shown(component)}; {remedy(component, entry.components)}")
    if holder := entry.components[component].image_from:
        raise MoorageError(f"{target} runs the version of {holder}; name {system}/{holder} instead")
    if not entry.components[component].takes_a_pin:
        raise MoorageError(f"{target} runs the version of its chart or folder; set its `image` to pin that image")
    if component not in entry.running_in(find_environment(entry, environment)):
        raise MoorageError(f"{target} does not run in {environment}; add `{environment}: {{}}` to its instances")
    return entry, component


def make_pin(tag: str, digest: str | None) -> Pin:
    try:
        return Pin.model_validate({"tag": tag, "digest": digest} if digest is not None else {"tag": tag})
    except ValidationError as error:
        raise MoorageError("\n".join(str(finding["ctx"]["error"]) for finding in error.errors())) from None


def pin_edits(sources: Sources, system: str, environment: str, pins: dict[str, Pin]) -> Edits:
    document = sources.pins[system, environment].where.document
    if document.failure or document.duplicates or not isinstance(document.data, dict | None):
        raise InvalidFiles(problem for problem in sources.problems if problem.file == document.file)
    text = YamlText(document)
    for component, pin in pins.items():
        present = text.get((component,))
        if not isinstance(present, dict) or "tag" not in present:
            text.set((component,), pin.model_dump(exclude_none=True))
            continue
        # Key by key, so that the comments between them stay.
        text.set((component, "tag"), pin.tag)
        if pin.digest:
            text.set((component, "digest"), pin.digest)
        elif "digest" in present:
            text.remove((component, "digest"))
    return {document.file: str(text)}

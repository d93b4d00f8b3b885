"""The file's services: what each is called, what it needs, and what it becomes."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from moorage.core.problems import MoorageError, remedy, shown
from moorage.edit.compose.backends import Backend, backend_of
from moorage.edit.compose.images import Image, read_image
from moorage.edit.compose.naming import Names, label
from moorage.edit.compose.nodes import Node
from moorage.kinds import BUILT_IN_KINDS
from moorage.workload.run.jobs import MIGRATING_NAME_LIMIT

_VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]{0,252}")


class Setting(NamedTuple):
    # None when Compose would take it from the shell.
    value: str | None
    node: Node


class Dependency(NamedTuple):
    key: str
    node: Node
    must_finish: bool = False
    alias: str = ""


@dataclass(eq=False)
class Service:
    key: str
    node: Node
    image: Image
    entrypoint: list[str]
    command: list[str]
    environment: dict[str, Setting]
    dependencies: list[Dependency]
    backend: Backend | None
    name: str = ""
    runs_once: bool = False
    # The ports that other services' settings reach it on.
    addressed_on: list[int] = field(default_factory=list)

    @property
    def is_component(self) -> bool:
        return not self.backend and not self.runs_once


def read_services(root: Node, system: str, profiles: Collection[str]) -> dict[str, Service]:
    """The services to import, by their keys in the file."""
    nodes = root["services"].entries()
    services = {key: _read(key, node) for key, node in _active(nodes, profiles)}
    for service in services.values():
        for needed in service.dependencies:
            if needed.key not in nodes and not root.peek("include"):
                advice = remedy(needed.key, nodes, "add it under services")
                needed.node.fail(f"unknown service {shown(needed.key)}; {advice}")
            elif needed.must_finish and needed.key in services:
                services[needed.key].runs_once, services[needed.key].backend = True, None
    _name(services.values(), system)
    return services


def _active(nodes: dict[str, Node], wanted: Collection[str]) -> Iterator[tuple[str, Node]]:
    profiles = {key: [item.text() for item in node.peek("profiles").items()] for key, node in nodes.items()}
    known = sorted({name for listed in profiles.values() for name in listed})
    for name in sorted(set(wanted) - set(known)):
        raise MoorageError(f"no service has the profile {shown(name)}; {remedy(name, known, 'leave out --profile')}")
    for key, node in nodes.items():
        if profiles[key] and not set(profiles[key]) & set(wanted):
            node.note(f"left out, as it has a profile; to import it, pass --profile {shown(profiles[key][0])}")
        else:
            node.ignore("profiles")
            yield key, node


def _read(key: str, node: Node) -> Service:
    image, entrypoint, command = read_image(node), node["entrypoint"].words(), node["command"].words()
    backend = backend_of(image.repository, [*entrypoint, *command])
    environment = dict(_environment(node["environment"]))
    return Service(key, node, image, entrypoint, command, environment, list(_dependencies(node)), backend)


def _environment(node: Node) -> Iterator[tuple[str, Setting]]:
    if node.is_map:
        settings = [(name, Setting(one.text() if one else None, one)) for name, one in node.entries().items()]
    else:
        pairs = [(item.text().partition("="), item) for item in node.items()]
        settings = [(name, Setting(value if equals else None, item)) for (name, equals, value), item in pairs]
    for name, setting in settings:
        if _VARIABLE_NAME.fullmatch(name):
            yield name, setting
        else:
            setting.node.note("left out, as this is no variable's name; use letters, digits and '_', as in LOG_LEVEL")


def _dependencies(node: Node) -> Iterator[Dependency]:
    depends_on = node["depends_on"]
    if depends_on.is_map:
        for key, one in depends_on.entries().items():
            one.ignore("required")
            yield Dependency(key, one, one["condition"].text() == "service_completed_successfully")
    else:
        yield from (Dependency(item.text(), item) for item in depends_on.items())
    for link in node["links"].items():
        key, _, alias = link.text().partition(":")
        yield Dependency(key, link, alias=alias)


def _name(services: Collection[Service], system: str) -> None:
    names = Names()
    # A name that is valid as it stands is never lost to one that had to change.
    for service in sorted(services, key=lambda one: label(one.key, "app") != one.key):
        limit = MIGRATING_NAME_LIMIT
        if service.backend:
            limit = max(BUILT_IN_KINDS[service.backend.type].name_limit - len(system) - 1, 3)
        service.name = names.claim(label(service.key, "app"), limit)
        if service.name != service.key and not service.runs_once:
            service.node.note(
                f"it is now called {shown(service.name)}; change the name in any code, file or secret that holds it"
            )

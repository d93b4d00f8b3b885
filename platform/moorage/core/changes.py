"""One object's change. The offline diff and the engine's events both come down to these."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from moorage.core.models import Json
from moorage.core.objects import WAIT_FOR

if TYPE_CHECKING:
    from moorage.core.part import PartId

Operation = Literal["create", "update", "replace", "delete"]
OPERATIONS: tuple[Operation, ...] = ("create", "update", "replace", "delete")
SIGNS: dict[Operation, str] = {"create": "+", "update": "~", "replace": "±", "delete": "-"}
ARROW = "→"

PASSWORD = "Password"
RELEASE = "Release"


class FieldChange(NamedTuple):
    path: str
    # None where the field is absent.
    old: Any
    new: Any


@dataclass(frozen=True)
class Change:
    cluster: str
    operation: Operation
    part: "PartId"
    kind: str
    name: str
    # Empty where there is none. A Secret's values are never in them.
    old: Json
    new: Json

    def fields(self) -> list[FieldChange]:
        found = field_changes(self.old, self.new) if self.old and self.new else ()
        # What a run waits for follows from the other fields.
        return [field for field in found if WAIT_FOR not in field.path]


def field_changes(old: Any, new: Any, path: str = "") -> Iterator[FieldChange]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from field_changes(old.get(key), new.get(key), path + field_step(key))
    elif isinstance(old, list) and isinstance(new, list):
        before, after = _keyed(old), _keyed(new)
        for key in {**before, **after}:
            yield from field_changes(before.get(key), after.get(key), f"{path}[{key}]")
    else:
        yield FieldChange(path.removeprefix("."), old, new)


def field_step(key: str) -> str:
    return f'["{key}"]' if "." in key or "/" in key else f".{key}"


def _keyed(items: list[Any]) -> dict[object, Any]:
    """By name where items have one, so that adding a variable does not show all later ones as changed."""
    named: dict[object, Any] = {item["name"]: item for item in items if isinstance(dig(item, "name"), str)}
    return named if len(named) == len(items) else dict(enumerate(items))


def dig(body: Any, *path: str) -> Any:
    for key in path:
        body = body.get(key) if isinstance(body, dict) else None
    return body

"""Text to objects, read as Kubernetes' own tools read it."""

import math
from typing import Any

from moorage.core.models import Json
from moorage.core.problems import shown
from moorage.source.document import child_node
from moorage.source.files import MAX_FILE_BYTES
from moorage.source.parse import (
    MAX_ALIASED_VALUES,
    MAX_DEPTH,
    PULUMI_MARKERS,
    BadYaml,
    Path,
    parse_manifests,
    root_nodes,
)


class CannotExpand(Exception):
    """Its text says what is wrong, and what to do."""


def objects_in(text: str) -> list[Json]:
    if len(text) > MAX_FILE_BYTES:
        raise CannotExpand(f"this is more than {MAX_FILE_BYTES >> 20} MiB of objects; bring fewer")
    try:
        documents = plain(parse_manifests(text))
    except BadYaml as error:
        raise CannotExpand(f"on line {error.line} of the objects, {error.message}") from None
    found: list[Json] = []
    for document in filter(None, documents):
        is_list = isinstance(document, dict) and document.get("kind") == "List"
        found += document["items"] if is_list and isinstance(document.get("items"), list) else [document]
    return found


def line_of(text: str, body: Json, path: Path) -> int:
    """Where one of the text's objects has that field, or else the nearest field above it."""

    def follow(node: Any, steps: Path) -> Any:
        child = child_node(node, steps[0]) if steps else None
        return follow(child[1], steps[1:]) if child else node

    identity = (body["kind"], body["metadata"]["name"])
    for root in root_nodes(text):
        items = follow(root, ("items",))
        for node in items.value if items.id == "sequence" else [root]:
            if (follow(node, ("kind",)).value, follow(node, ("metadata", "name")).value) == identity:
                return int(follow(node, path).start_mark.line) + 1
    return 1


def plain(value: Any) -> Any:
    """A copy with no nulls, which Pulumi drops, and with only what JSON can carry."""
    budget = MAX_ALIASED_VALUES

    def copy(item: Any, depth: int) -> Any:
        nonlocal budget
        budget -= 1
        if budget < 0 or depth > MAX_DEPTH:
            raise CannotExpand("the objects are too large or nested too deep; bring fewer")
        if isinstance(item, dict):
            if hidden := next((key for key in map(str, item) if key.startswith("__")), None):
                raise CannotExpand(f"Pulumi drops the key {shown(hidden)}, as it starts with '__'; rename it")
            return {copy(str(key), depth): copy(own, depth + 1) for key, own in item.items() if own is not None}
        if isinstance(item, list):
            return [copy(own, depth + 1) for own in item if own is not None]
        if (
            not isinstance(item, str | int | float)
            or item in PULUMI_MARKERS
            or item != item
            or item in (math.inf, -math.inf)
        ):
            raise CannotExpand(
                "a value is binary, not finite, or one that Pulumi gives a meaning of its own; change it"
            )
        if isinstance(item, int) and float(min(abs(item), 2**64)) != abs(item):
            raise CannotExpand("Pulumi would round a whole number that is above 2^53; put quotes round it")
        return item

    return copy(value, 0)

"""One line for each part that changes. A system's parts are described by their types."""

from collections.abc import Mapping
from typing import Any

from moorage.core.changes import ARROW, RELEASE, Change
from moorage.core.part import PartType
from moorage.core.wording import Wording


def in_words(changes: list[Change], types: Mapping[str, PartType[Any]]) -> str:
    """`changes` are all of one part."""
    part = changes[0].part
    if changes[0].kind == RELEASE:
        return "; ".join(map(_release, changes))
    if not part.system:
        # What the cluster has once can hold objects of any type's kinds.
        topics = {kind: topic for one in types.values() for kind, topic in one.wording.topics.items()}
        phrases = Wording(topics, fact_names={"policy": "policy keys"}, has_main_object=False).describe(changes)
    else:
        # A type can be removed together with its last part.
        phrases = types.get(part.type, Wording()).describe(changes)
    texts = dict.fromkeys(phrase.text for phrase in phrases)
    return "; ".join(texts) or ", ".join(sorted({change.kind for change in changes})) + " changed"


def _release(change: Change) -> str:
    was, now = change.old.get("version"), change.new.get("version")
    if change.operation == "create":
        return f"installs {change.name} {now or ''}".strip()
    if change.operation == "delete":
        return f"{change.name} is left running, no longer managed"
    return f"{change.name} {was} {ARROW} {now}" if was != now else f"{change.name} is configured anew"

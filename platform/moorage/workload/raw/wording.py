"""How changes to ready-made objects read: object by object, as Moorage does not know what they mean."""

from collections.abc import Iterator

from moorage.core.changes import ARROW, Change, dig
from moorage.core.wording import Phrase, Wording, label_phrases
from moorage.workload.raw.shapes import pod_of


class ObjectWording(Wording):
    def describe(self, changes: list[Change]) -> Iterator[Phrase]:
        return (Phrase(_words(change)) for change in changes)


def _words(change: Change) -> str:
    key = f"{change.kind}/{change.name}"
    if host := dig(change.new, "spec", "externalName"):
        return f"leads to {host}"
    if not (change.old and change.new):
        return f"adds {key}" if change.new else f"removes {key}"
    images = [[one["image"] for one in pod_of(body).get("containers", [])] for body in (change.old, change.new)]
    phrases = [phrase.text for phrase in label_phrases(change.old, change.new)]
    if images[0] != images[1]:
        phrases.append(f"{', '.join(images[0])} {ARROW} {', '.join(images[1])}")
    return f"changes {key}" + (f" ({'; '.join(phrases)})" if phrases else "")

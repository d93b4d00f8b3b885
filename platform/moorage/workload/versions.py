"""What a change from one image to another amounts to."""

import re

from moorage.core import names
from moorage.core.changes import ARROW
from moorage.core.wording import Phrase, is_lower


def version_of(image: str) -> str:
    tag = re.search(r":([^/:@]+)(@|$)", image)
    return tag[1] if tag else image


def is_new_version(old: str, new: str) -> bool:
    """False for a rollback, for a digest added to the tag that runs, and for another tag on the digest that runs."""
    was, now = version_of(old), version_of(new)
    if _digest(old) and _digest(new):
        return _digest(old) != _digest(new) and not is_lower(now, was)
    return was != now and not is_lower(now, was)


def version_phrase(old: str, new: str) -> Phrase | None:
    was, now = version_of(old), version_of(new)
    if was == now:
        if _digest(old) == _digest(new):
            return None
        if _digest(old) and _digest(new):
            return Phrase("same version, another digest")
        return Phrase(f"{'adds a digest to' if _digest(new) else 'drops the digest of'} version {now}")
    if _digest(old) and _digest(old) == _digest(new):
        return Phrase(
            f"tag {was} {ARROW} {now} with the same digest, so the same image keeps running",
            effect=f"keeps running the same image, because its tag changes to {now} and its digest does not",
        )
    if is_lower(now, was) and names.image_repository(old) == names.image_repository(new):
        return Phrase(f"rollback {was} {ARROW} {now}", effect=f"rolls back to {now}")
    return Phrase(f"version {was} {ARROW} {now}")


def _digest(image: str) -> str:
    return image.partition("@")[2]

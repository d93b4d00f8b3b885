"""Compose's names as DNS labels."""

import re
import unicodedata
from collections.abc import Iterable

from moorage.workload.run.jobs import MIGRATING_NAME_LIMIT


def label(text: str, fallback: str, limit: int = MIGRATING_NAME_LIMIT) -> str:
    """Turns text into a DNS label that starts with a letter, as a Service's name must."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    tidy = re.sub(r"[^a-z0-9]+", "-", plain.lower()).strip("-")
    return (tidy if tidy[:1].isalpha() else f"{fallback}-{tidy}")[:limit].rstrip("-")


class Names:
    """Hands out each name once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def claim(self, wanted: str, limit: int = MIGRATING_NAME_LIMIT) -> str:
        name, number = wanted[:limit].rstrip("-"), 1
        while name in self._taken:
            number += 1
            # With no '-' before it: claims that end in one are databases' and brokers'.
            name = f"{wanted[: limit - len(str(number))].rstrip('-0123456789')}{number}"
        self._taken.add(name)
        return name

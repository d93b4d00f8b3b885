"""Which build of an engine's version runs."""

import re
from typing import Annotated

from moorage.core.problems import shown
from moorage.core.scalars import Text, matching

ImageTag = Annotated[Text, matching(r"[0-9][-A-Za-z0-9_.]{0,127}", "an engine's image tag", "write it like 9.1.5")]

_TAGGED = re.compile(r"(?P<repository>[^@]+):(?P<number>[0-9]+(?:\.[0-9]+)*)(?P<variant>[^:/@]*)")


def tag_of(image: str) -> str:
    return image.rpartition(":")[2]


def retagged(image: str, tag: str) -> str:
    return f"{image.rpartition(':')[0]}:{tag}"


def tag_fault(image: str, tag: str, version: object) -> str | None:
    """Refuses a tag of another variant, such as alpine. Its C library may sort differently, which breaks indexes."""
    usual = _TAGGED.fullmatch(image)
    start = "" if version is None else re.escape(f"{version}.")
    # A descriptor's version may have no likeness to its image's tag.
    if usual is None or not re.match(start, f"{usual['number']}."):
        return "this version's image is fixed; remove imageTag"
    if re.fullmatch(rf"{start}[0-9]+(\.[0-9]+)*{re.escape(usual['variant'])}", tag):
        return None
    form = f"{version}.N{usual['variant']}" if usual["number"] == version else tag_of(image)
    return f"{shown(tag)} is not a build of this version; write one of the form {form}, or remove imageTag"

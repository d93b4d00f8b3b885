"""Copies of a chart in which `now` is a fixed time, to find out whether its objects depend on the clock."""

import io
import re
import tarfile
from functools import lru_cache

# Two times that differ in all but the year. No chart prints a time in this layout.
TIMES = ("2030x01x01x01x01x01", "2030x11x22x22x44x55")
_LAYOUT = "2006x01x02x15x04x05"

_STRING = rb'"(?:[^"\\\n]|\\.)*+"?+|`[^`]*+`?+'
_ACTION = re.compile(rb"\{\{(?:-? ?/\*(?s:.*?)(?:\*/|\Z)|" + _STRING + rb"|[^}])*+")
_NOW = re.compile(_STRING + rb"|(?<![\w.$])(now)\b")
_CHARTS = r"(charts/[^_./][^/]*/)*"
_TEMPLATED = re.compile(rf"{_CHARTS}(templates/.*|values\.yaml)|\.values\.json")
# The chart itself has the empty path. Only archives that Helm has read within its limits are opened.
_ARCHIVE = re.compile(rf"({_CHARTS}charts/[^_./][^/]*\.tgz)?")


@lru_cache(maxsize=1024)
def at_time(path: str, content: bytes, time: str) -> bytes:
    """`path` is from the chart's root. A file that never asks for the time is returned as it is."""
    if _ARCHIVE.fullmatch(path):
        return _archive_at_time(content, time)
    if b"now" not in content or not _TEMPLATED.fullmatch(path):
        return content
    fixed = f"(toDate `{_LAYOUT}` `{time}`)".encode()
    return _ACTION.sub(lambda action: _NOW.sub(lambda word: fixed if word[1] else word[0], action[0]), content)


def _archive_at_time(content: bytes, time: str) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        files = {one.name: file.read() for one in archive if one.isfile() and (file := archive.extractfile(one))}
    edited = {name: at_time(name.partition("/")[2] or name, own, time) for name, own in files.items()}
    if edited == files:
        return content
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for name, own in edited.items():
            member = tarfile.TarInfo(name)
            member.size = len(own)
            archive.addfile(member, io.BytesIO(own))
    return packed.getvalue()

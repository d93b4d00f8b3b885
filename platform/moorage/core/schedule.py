"""Cron schedules, in Kubernetes' dialect. Python's cron libraries accept more, which would fail only at apply."""

import re
from typing import Annotated

from pydantic import AfterValidator

from moorage.core.problems import shown

_MACROS = ("@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
# Each field's name, lowest and highest value, and the words for its values.
_FIELDS = (
    ("minute", 0, 59, ()),
    ("hour", 0, 23, ()),
    ("day of the month", 1, 31, ()),
    ("month", 1, 12, _MONTHS),
    ("day of the week", 0, 6, _DAYS),
)
_TERM = re.compile(r"(?:[*?]|([a-z]{3}|[0-9]{1,2})(?:-([a-z]{3}|[0-9]{1,2}))?)(?:/[1-9][0-9]?)?")


def _is_term(term: str, low: int, high: int, words: tuple[str, ...]) -> bool:
    match = _TERM.fullmatch(term.lower())
    if match is None:
        return False
    numbers = {word: low + index for index, word in enumerate(words)}
    ends = [int(end) if end.isdigit() else numbers.get(end, -1) for end in match.groups() if end]
    return ends == sorted(ends) and all(low <= end <= high for end in ends)


def checked_schedule(text: str) -> str:
    fields = text.split()
    if text in _MACROS:
        return text
    if len(fields) != len(_FIELDS):
        raise ValueError(f'{shown(text)} is not a schedule; write five fields, like "30 3 * * *", or @daily')
    for field, (name, low, high, words) in zip(fields, _FIELDS, strict=True):
        if not all(_is_term(term, low, high, words) for term in field.split(",")):
            raise ValueError(f"{shown(field)} is not a valid {name}; use {low} to {high}, ranges, lists or */step")
    return " ".join(fields)


Schedule = Annotated[str, AfterValidator(checked_schedule)]


def with_seconds(schedule: str) -> str:
    """For a scheduler that reads six fields, and would take our minutes for seconds."""
    return schedule if schedule in _MACROS else f"0 {schedule}"


def longest_gap_hours(schedule: str) -> int:
    """At most this long passes between two runs."""
    if schedule in _MACROS:
        return {"@weekly": 7 * 24, "@monthly": 31 * 24, "@yearly": 366 * 24, "@annually": 366 * 24}.get(schedule, 24)
    day, month, weekday = (field not in ("*", "?") for field in schedule.split()[2:])
    # Two months can pass between one 31st and the next.
    return 24 * (366 if month else 62 if day else 7 if weekday else 1)

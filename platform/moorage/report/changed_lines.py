"""The lines that differ between two texts, in a time that grows only with their length."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile

# difflib's time grows with the cube of this.
_MOST_MATCHED = 300


def changed_lines(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Each with its sign."""
    before, after = old.split("\n"), new.split("\n")
    if max(len(before), len(after)) > _MOST_MATCHED:
        for _ in ("from the start", "from the end"):
            same = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False))))
            before, after = before[same:][::-1], after[same:][::-1]
    if max(len(before), len(after)) > _MOST_MATCHED:
        yield from _in_one_pass(before, after)
        return
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if tag != "equal":
            yield from (("-", line) for line in before[old_start:old_end])
            yield from (("+", line) for line in after[new_start:new_end])


def _in_one_pass(before: list[str], after: list[str]) -> Iterator[tuple[str, str]]:
    """It misses no change, but where lines have moved, it may list more than it has to."""
    surplus = Counter(before)
    surplus.subtract(after)
    position = 0
    for line in before:
        while position < len(after) and after[position] != line and surplus[line] <= 0:
            yield "+", after[position]
            surplus[after[position]] += 1
            position += 1
        if after[position : position + 1] == [line]:
            position += 1
        else:
            yield "-", line
            surplus[line] -= 1
    yield from (("+", line) for line in after[position:])

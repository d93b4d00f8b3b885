"""Warnings for numbers in a component's free-form YAML that do not arrive as they were typed."""

from collections.abc import Iterator
from typing import Any

from moorage.source.document import MOST_PROBLEMS, Where
from moorage.source.parse import Path
from moorage.source.plain_values import Bare, meaning, takes_only_text

# Helm holds every number as a float, and prints one of this size with an exponent.
_HELMS_EXPONENT = 1_000_000


def check_numbers(component: dict[str, Any], where: Where) -> None:
    """`component` is as it was written, and valid."""
    instances = (component.get("instances") or {}).items()
    for level, place in [(component, where), *((own or {}, where.at("instances", name)) for name, own in instances)]:
        for key in level.keys() & {"podSpec", "extraManifests"}:
            _check(level[key], place.at(key), is_object=True)
        for key in (level.get("external") or {}).keys() & {"values", "envValues"}:
            _check(level["external"][key], place.at("external", key), is_object=False)


def _check(written: Any, where: Where, *, is_object: bool) -> None:
    enough = len(where.found) + MOST_PROBLEMS
    for path, text in _bare_values(written, ()):
        if len(where.found) >= enough:
            return
        number = meaning(text)
        # A file's mode is meant to be octal.
        is_mode = bool(path) and str(path[-1]).lower().endswith("mode")
        if isinstance(number, str | bool) or is_mode or (is_object and takes_only_text(path)):
            continue
        if (read := str(number).removesuffix(".0")) != text:
            where.at(*path).warn(f'{text} is read as the number {read}; write "{text}" to keep it as text, or {read}')
        elif not is_object and abs(number) >= _HELMS_EXPONENT:
            where.at(*path).warn(f'a chart may print {text} with an exponent, like 1e+06; write "{text}" to keep it')


def _bare_values(value: Any, path: Path) -> Iterator[tuple[Path, Bare]]:
    if isinstance(value, Bare):
        yield path, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bare_values(item, (*path, key))

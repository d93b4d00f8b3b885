"""What an unquoted value means to Helm and kubectl, where no schema of ours says what it is."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

_TRUE = ("y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE")
_FALSE = ("n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE")
_FLAGS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
_WHOLE = re.compile(r"[-+]?(0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|0[oO]?[0-7]{1,22}|0|[1-9][0-9]{0,19})")
_FRACTION = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_AS_IN_JSON = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?|true|false")
# Fields of Kubernetes' objects that take only text, and those whose items do.
_TEXT_FIELDS = ("name", "key", "value")
_TEXT_HOLDERS = (
    "labels",
    "matchLabels",
    "annotations",
    "nodeSelector",
    "data",
    "stringData",
    "args",
    "command",
    "values",
)


class Bare(str):
    """An unquoted number or boolean, which the functions below convert."""


def meaning(text: str) -> bool | int | float | str:
    """By the rules of go-yaml 2, which both tools read with."""
    if text in _FLAGS:
        return _FLAGS[text]
    if text[:1] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if _WHOLE.fullmatch(digits):
        return int(digits, 8 if re.fullmatch(r"[-+]?0[0-7]+", digits) else 0)
    return float(digits) if _FRACTION.fullmatch(digits) and math.isfinite(float(digits)) else text


def takes_only_text(path: Sequence[object]) -> bool:
    """For a path in a Kubernetes object. There, `gpu: yes` has no other meaning that the API server would accept."""
    return any(key in _TEXT_FIELDS for key in path[-1:]) or any(key in _TEXT_HOLDERS for key in path[-2:-1])


def as_json(value: Any) -> Any:
    """Converts only what JSON would spell the same way."""
    return _typed(value, (), lambda path: True)


def as_helm_values(value: Any) -> Any:
    return _typed(value, (), lambda path: False)


def as_object(value: Any) -> Any:
    """For a Kubernetes object, or a part of one."""
    return _typed(value, (), takes_only_text)


def _typed(value: Any, path: tuple[object, ...], prefers_text: Callable[[Sequence[object]], bool]) -> Any:
    if isinstance(value, dict):
        return {str(key): _typed(item, (*path, key), prefers_text) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item, (*path, index), prefers_text) for index, item in enumerate(value)]
    if not isinstance(value, Bare):
        return value
    return meaning(str(value)) if _AS_IN_JSON.fullmatch(value) or not prefers_text(path) else str(value)

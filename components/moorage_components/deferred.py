"""Runs the model's builders on args that hold Outputs.

A resource must not be registered inside `apply`, and a whole `spec` that is unknown can replace a Deployment. So the
builder first runs with a stand-in for each Output. Each field that changes with a stand-in then becomes an Output,
which runs the builder again with the real values.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any, TypeVar

import pulumi
from pydantic import BaseModel

from moorage.core import names
from moorage.core.objects import Object
from moorage_components.objects import LateNamedJob

A = TypeVar("A")
R = TypeVar("R")
_Path = tuple[Any, ...]


def deferred(args: A, compute: Callable[[A], R]) -> R:
    """`compute(args)`, with an Output in each place that depends on one. Its shape must not depend on any."""
    outputs = dict(_outputs_in(args))
    if not outputs:
        return compute(args)
    stand_ins = _stand_ins(args)

    def given(values: Mapping[_Path, Any]) -> R:
        return compute(_with_all(args, {**stand_ins, **values}))

    def later(field: _Path, needed: list[_Path]) -> pulumi.Output[Any]:
        values = pulumi.Output.all(*(outputs[path] for path in needed))
        return values.apply(lambda known: _at(given(dict(zip(needed, known, strict=True))), field))

    shape = given({})
    needs: dict[_Path, list[_Path]] = {}
    for path, stand_in in stand_ins.items():
        for field in _differences(shape, given({path: f"other-{stand_in}"})):
            needs.setdefault(field, []).append(path)
    return _with_all(shape, {field: later(field, needed) for field, needed in needs.items()})


def deferred_objects(args: A, build: Callable[[A], list[Object]]) -> list[Object]:
    stand_ins = _stand_ins(args)
    shapes = build(_with_all(args, stand_ins))
    if not stand_ins:
        return shapes
    filled = deferred(args, lambda plain: [(one.body, repr(one.secret_values)) for one in build(plain)])
    return [_filled(shape, *one) for shape, one in zip(shapes, filled, strict=True)]


def _filled(shape: Object, body: dict[str, Any], secret_values: object) -> Object:
    is_renamed = isinstance(body["metadata"]["name"], pulumi.Output)
    if isinstance(secret_values, pulumi.Output) or (is_renamed and shape.kind != "Job"):
        raise ValueError(f"the name or secret data of a {shape.kind} cannot come from an Output; pass a plain value")
    if not is_renamed:
        return replace(shape, body=body)
    late_name = body["metadata"]["name"].apply(_with_other_hash)
    body["metadata"]["name"] = shape.name
    return LateNamedJob(body, after=shape.after, wait_seconds=shape.wait_seconds, late_name=late_name)


def _with_other_hash(name: str) -> str:
    """When a plain image becomes an Output, its old Job is still in the cluster under the usual name."""
    prefix, _, digest = name.rpartition("-")
    return f"{prefix}-{names.checksum(digest)[: len(digest)]}"


def _stand_ins(args: object) -> dict[_Path, str]:
    return {path: f"input-{index}.invalid" for index, (path, _) in enumerate(_outputs_in(args))}


def _children(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, BaseModel):
        return value.__dict__
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}


def _outputs_in(value: Any, path: _Path = ()) -> Iterator[tuple[_Path, pulumi.Output[Any]]]:
    if isinstance(value, pulumi.Output):
        yield path, value
    elif not isinstance(value, str):
        for key, child in _children(value).items():
            yield from _outputs_in(child, (*path, key))


def _differences(one: Any, other: Any, path: _Path = ()) -> Iterator[_Path]:
    if one == other:
        return
    ours, theirs = _children(one), _children(other)
    if not ours or ours.keys() != theirs.keys():
        yield path
        return
    for key in ours:
        yield from _differences(ours[key], theirs[key], (*path, key))


def _at(value: Any, path: _Path) -> Any:
    """None where a builder has left an empty value out."""
    return reduce(lambda parent, key: _children(parent).get(key), path, value)


def _with_all(value: A, replacements: Mapping[_Path, Any]) -> A:
    for path, new in replacements.items():
        value = _with(value, path, new)
    return value


def _with(value: Any, path: _Path, new: Any) -> Any:
    """A copy, with `new` at `path`."""
    if not path:
        return new
    changed = {path[0]: _with(_children(value)[path[0]], path[1:], new)}
    if isinstance(value, BaseModel):
        return value.model_copy(update=changed)
    if isinstance(value, dict):
        return value | changed
    items = {**_children(value), **changed}.values()
    return value._make(items) if hasattr(value, "_make") else type(value)(items)

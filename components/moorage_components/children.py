"""Attributes that give a component's Kubernetes objects by their kind."""

from collections.abc import Sequence
from typing import Protocol

from moorage_components.objects import KubernetesObject


class _Parent(Protocol):
    @property
    def resources(self) -> Sequence[KubernetesObject]: ...


class Child:
    """The component's first object of one of these kinds. None if its args call for none."""

    def __init__(self, *kinds: str) -> None:
        self._kinds = kinds

    def __get__(self, parent: _Parent, owner: object = None) -> KubernetesObject | None:
        if parent is None:
            return self  # Asked of the class, as `help` does.
        return next((child for child in parent.resources if child.object_kind in self._kinds), None)


class Children:
    """All of the component's objects of these kinds, by name."""

    def __init__(self, *kinds: str) -> None:
        self._kinds = kinds

    def __get__(self, parent: _Parent, owner: object = None) -> dict[str, KubernetesObject]:
        if parent is None:
            return self
        return {child.object_name: child for child in parent.resources if child.object_kind in self._kinds}

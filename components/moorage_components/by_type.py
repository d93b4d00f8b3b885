"""The component class for each type of part."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from moorage.core.part import PartType
from moorage.kinds.described import DescribedKind
from moorage_components import features, resources, workload
from moorage_components.described import Described, OfType
from moorage_components.part import PartComponent

# A class's token is in its objects' URNs, so adding or removing a class moves whatever is deployed of its type.
COMPONENTS = {
    component.part_type.name: component
    for module in (features, resources, workload)
    for _, component in inspect.getmembers(module, inspect.isclass)
    if issubclass(component, PartComponent) and hasattr(component, "part_type")
}


def component_of(type_: PartType[Any]) -> Callable[..., PartComponent[Any]]:
    if isinstance(type_, DescribedKind):
        return partial(Described, type=type_)
    return COMPONENTS.get(type_.name) or partial(OfType, type=type_)

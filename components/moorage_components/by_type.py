"""The component class for each type of part."""

from collections.abc import Callable
from functools import partial
from typing import Any

from moorage.core.part import PartType
from moorage.kinds.described import DescribedKind
from moorage_components import resources
from moorage_components.described import Described, OfType
from moorage_components.features import GrafanaFolder, Monitoring, Store, Telemetry
from moorage_components.part import PartComponent
from moorage_components.workload import Workload

# A class's token is in its objects' URNs, so adding or removing one here moves whatever is deployed of that type.
_CLASSES: list[type[PartComponent[Any]]] = [
    resources.AttachedDatabase,
    resources.AttachedRabbitMQ,
    resources.Broker,
    resources.Bucket,
    resources.Cache,
    resources.Database,
    resources.EnvironmentBackup,
    resources.ExternalService,
    resources.Host,
    resources.Manifests,
    resources.PublicReads,
    resources.RabbitMQ,
    resources.Secret,
    resources.Volume,
    GrafanaFolder,
    Monitoring,
    Store,
    Telemetry,
    Workload,
]
COMPONENTS = {component.part_type.name: component for component in _CLASSES}


def component_of(type_: PartType[Any]) -> Callable[..., PartComponent[Any]]:
    if isinstance(type_, DescribedKind):
        return partial(Described, type=type_)
    return COMPONENTS.get(type_.name) or partial(OfType, type=type_)

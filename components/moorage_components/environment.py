from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

import pulumi

from moorage.core.part import Part, PartId
from moorage.tenancy.environment import ENVIRONMENT, EnvironmentArgs
from moorage_components.by_type import component_of
from moorage_components.children import Child
from moorage_components.objects import DEFAULT_WAIT_SECONDS, child_name
from moorage_components.part import PartComponent

# Each operator's Helm release, which must be installed before the objects that need it.
Operators = Mapping[str, pulumi.Resource]


class Environment(PartComponent[EnvironmentArgs]):
    """A namespace with its Pod Security level, default-deny ingress, quota and owner's access.

    Other components go into it with `after=environment.resources`.
    """

    part_type = ENVIRONMENT
    token = "Environment"

    namespace_object = Child("Namespace")
    quota = Child("ResourceQuota")

    def __init__(
        self,
        name: str,
        args: EnvironmentArgs,
        opts: pulumi.ResourceOptions | None = None,
        *,
        parts: Sequence[Part] = (),
        operators: Operators | None = None,
        neighbours: Mapping[PartId, PartComponent[Any]] | None = None,
        after: Sequence[pulumi.Resource] = (),
        wait: int = DEFAULT_WAIT_SECONDS,
    ) -> None:
        def installing(needed: Sequence[str]) -> list[pulumi.Resource]:
            return [release for operator, release in (operators or {}).items() if operator in needed]

        args = args.but(name=args.namespace)
        super().__init__(name, args, opts, after=[*after, *installing(ENVIRONMENT.operators(args))], wait=wait)
        self.parts: dict[PartId, PartComponent[Any]] = {}
        # Another system's part is missing where this run leaves that system as it is.
        known = ChainMap(self.parts, dict(neighbours or {}))
        for part in parts:
            # What comes after a part of this environment comes after the environment too.
            follows = any(_resources_of(self.parts.get(earlier)) for earlier in part.after)
            needed = [
                *(() if follows else self.last_resources),
                *installing(part.type.operators(part.args)),
                *(resource for earlier in part.after for resource in _resources_of(known.get(earlier))),
            ]
            component, own = component_of(part.type), pulumi.ResourceOptions(parent=self)
            self.parts[part.id] = component(child_name(name, part.id.name), part.args, own, after=needed, wait=wait)


def _resources_of(part: PartComponent[Any] | None) -> Sequence[pulumi.Resource]:
    return part.last_resources if part else ()

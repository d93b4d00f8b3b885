"""The base classes of the components that each register one part."""

from collections.abc import Sequence
from typing import Any, ClassVar, Generic

import pulumi
from pydantic.alias_generators import to_camel

from moorage.core import names
from moorage.core.binding import Binding
from moorage.core.objects import Object
from moorage.core.part import A, PartType
from moorage_components.children import Child
from moorage_components.deferred import deferred, deferred_objects
from moorage_components.objects import DEFAULT_WAIT_SECONDS, last_of, register_objects

TYPE_PREFIX = "moorage:index:"


def own_dependencies(opts: pulumi.ResourceOptions | None) -> list[pulumi.Resource]:
    """`opts.depends_on`, to pass on: Pulumi does not make a component's children wait for it."""
    listed: Any = opts.depends_on if opts else None
    return list(listed) if isinstance(listed, Sequence) else [listed] if listed is not None else []


class PartComponent(pulumi.ComponentResource, Generic[A]):
    """`wait` is how many seconds each object has to become ready; 0 does not wait."""

    part_type: ClassVar[PartType[Any]]
    token: ClassVar[str]
    # The attributes that it registers as outputs, beside `namespace`. Each is in state once for every part of a fleet.
    outputs: ClassVar[tuple[str, ...]] = ()

    network_policy = Child("NetworkPolicy")

    def __init__(
        self,
        name: str,
        args: A,
        opts: pulumi.ResourceOptions | None = None,
        *,
        after: Sequence[pulumi.Resource] = (),
        wait: int = DEFAULT_WAIT_SECONDS,
    ) -> None:
        self.args = named(args, name)
        objects = deferred_objects(self.args, self._build)
        super().__init__(TYPE_PREFIX + self.token, name, None, opts)
        self.namespace = self.args.namespace
        self.resources = register_objects(self, name, objects, [*after, *own_dependencies(opts)], wait)
        self.last_resources = last_of(objects, self.resources)
        self.register_outputs({to_camel(key): getattr(self, key) for key in ("namespace", *self.outputs)})

    def _build(self, args: A) -> list[Object]:
        return self.part_type.objects(args)

    def binding(self, consumer: str) -> Binding:
        """The variables and network access that this gives the workload called `consumer`."""
        return deferred(self.args, lambda args: self.part_type.offer(args, consumer))


def named(args: A, name: str) -> A:
    if args.name:
        return args
    if not names.DNS_LABEL.fullmatch(name) or len(name) > names.LABEL_LIMIT:
        raise ValueError(f"'{name}' cannot name Kubernetes objects; use a DNS label, or set `name` in its args")
    return args.but(name=name)


class ResourceWithSecret(PartComponent[A]):
    """A resource whose address and login are in one Secret. Each subclass says which keys that has."""

    outputs = ("secret_name",)

    @property
    def secret_name(self) -> str:
        return names.app_secret(self.args.name)

"""Folders that a component writes to: scratch space, or a volume that outlives its pods."""

import posixpath
import re
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from moorage.core import names
from moorage.core.models import Args, Json, Resources, Spec
from moorage.core.objects import Object, manifest
from moorage.core.part import Footprint, PartArgs, PartType, Requests, Transition
from moorage.core.problems import shown
from moorage.core.scalars import ObjectName, Size
from moorage.core.signals import Panel, fullness
from moorage.core.wording import Wording
from moorage.kinds.stateful import claim_spec, shrinking
from moorage.workload.volume_restores import Filled

AccessMode = Literal["ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"]
_ONE_NODE: tuple[AccessMode, ...] = ("ReadWriteOnce",)


def _mount_path(path: str) -> str:
    if not re.fullmatch(r"(/[^/:\s]+)+/?", path) or ".." in path.split("/"):
        raise ValueError(f"{shown(path)} is not a folder to mount at; write an absolute path, like /var/cache/app")
    return posixpath.normpath(path)


MountPath = Annotated[str, AfterValidator(_mount_path)]


class VolumeSpec(Spec):
    """A writable folder. A path alone is scratch space; with a size it is kept, and counts as data."""

    short_type = "string"

    path: MountPath | None = Field(None, description="Where it is mounted. An instance may leave it out.")
    size: Size | None = Field(None, description="It can grow later, if its storage class allows that.")
    storage_class: ObjectName | None = Field(None, description="Default: the cluster's.")
    access_modes: list[AccessMode] = Field(
        list(_ONE_NODE), description="Without ReadWriteMany there is one pod, which stops before the next starts."
    )

    @model_validator(mode="after")
    def _has_a_mode(self) -> Self:
        if not self.access_modes or ("ReadWriteOncePod" in self.access_modes and len(set(self.access_modes)) > 1):
            raise ValueError("these access modes do not go together; list one, such as [ReadWriteOnce]")
        return self


class Mount(Args):
    """A claim, as a workload mounts it."""

    claim: str
    path: MountPath
    # Several pods may use it at once.
    shared: bool = False
    # A change restarts the pods.
    revision: str = ""


class VolumeArgs(PartArgs):
    size: Size
    storage_class: str | None = None
    access_modes: tuple[AccessMode, ...] = _ONE_NODE

    # The number of the restore whose claim is in use, and of those whose claims stand beside it. 0 is the first claim.
    restore: int = 0
    beside: tuple[int, ...] = ()
    filled: Filled | None = None
    # The restore that is filling one of its claims.
    copying: str = ""

    @property
    def claims(self) -> list[str]:
        """The one in use first."""
        return [names.restored_name(self.name, number) for number in (self.restore, *self.beside)]

    def mounted_at(self, path: str) -> Mount:
        shared = "ReadWriteMany" in self.access_modes
        return Mount(claim=self.claims[0], path=path, shared=shared, revision=self.copying)


class VolumeType(PartType[VolumeArgs]):
    name = "volume"
    wording = Wording(hidden_facts=("claim", "claims"))

    def build(self, args: VolumeArgs) -> list[Object]:
        spec = claim_spec(args.size, args.storage_class, args.access_modes)
        return [
            Object(manifest("v1", "PersistentVolumeClaim", name, spec=spec), protected=True) for name in args.claims
        ]

    def holds_data(self, args: VolumeArgs) -> bool:
        return True

    def footprints(self, args: VolumeArgs) -> list[Footprint]:
        return [Footprint(1, Resources(), None, args.size)] * len(args.claims)

    def requests_of(self, body: Json) -> Requests | None:
        return Requests(1, [], [body["spec"]["resources"]["requests"]["storage"]]) if body else None

    def panels(self, args: VolumeArgs) -> list[Panel]:
        return [Panel("Space used", fullness(args.namespace, args.claims[0]), "percentunit")]

    def facts(self, args: VolumeArgs) -> Json:
        facts = {
            "storage": args.size,
            "storageClass": args.storage_class,
            "accessModes": sorted(set(args.access_modes)),
        }
        return facts | ({} if args.claims == [args.name] else {"claim": args.claims[0], "claims": args.claims})

    def transition(self, old: Json, args: VolumeArgs) -> Iterable[Transition]:
        yield from (shrunk._replace(key="size") for shrunk in shrinking(old["storage"], args.size))
        yield from _claims_transition(old.get("claims", [args.name]), args)
        new = self.facts(args)
        for key in ("storageClass", "accessModes"):
            if old[key] != new[key]:
                way_back = "put it back" + (" here or in the cluster's config" if key == "storageClass" else "")
                yield Transition(
                    key,
                    f"a volume's {key} cannot change from {old[key] or 'the default'} to {new[key] or 'the default'}; "
                    f"{way_back}, or add a volume under another name and copy the data",
                )


def _claims_transition(had: list[str], args: VolumeArgs) -> Iterable[Transition]:
    current = args.claims[0]
    for claim in sorted(set(had) - set(args.claims)):
        yield Transition("", f"this deletes the claim {claim} and its data", "deletion", claim)
    if current not in had:
        yield Transition(
            "",
            f"the claim {current} is not there, and would start empty; "
            "put `restores` back, or deploy `step: copy` first",
        )
    elif current != had[0]:
        evidence = args.filled.evidence() if args.filled else None
        message = f"its pods move to the claim {current}; what they wrote to {had[0]} is not there"
        yield Transition("", message, "notice", evidence=evidence)


VOLUME = VolumeType()

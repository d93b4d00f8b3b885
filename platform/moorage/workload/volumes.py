"""Folders that a component writes to: scratch space, or a volume that outlives its pods."""

import posixpath
import re
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from moorage.core.models import Args, Json, Resources, Spec
from moorage.core.objects import Object, manifest, present
from moorage.core.part import Footprint, PartArgs, PartType, Requests, Transition
from moorage.core.problems import shown
from moorage.core.scalars import ObjectName, Size
from moorage.kinds.stateful import shrinking

AccessMode = Literal["ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"]
_ONE_NODE: tuple[AccessMode, ...] = ("ReadWriteOnce",)


def _mount_path(path: str) -> str:
    if not re.fullmatch(r"(/[^/:\s]+)+/?", path) or ".." in path.split("/"):
        raise ValueError(f"{shown(path)} is not a folder to mount at; write an absolute path, like /var/cache/app")
    return posixpath.normpath(path)


MountPath = Annotated[str, AfterValidator(_mount_path)]


class VolumeSpec(Spec):
    """A writable folder. A path alone is scratch space; with a size it is kept, and counts as data."""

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


class VolumeArgs(PartArgs):
    size: Size
    storage_class: str | None = None
    access_modes: tuple[AccessMode, ...] = _ONE_NODE

    def mounted_at(self, path: str) -> Mount:
        return Mount(claim=self.name, path=path, shared="ReadWriteMany" in self.access_modes)


class VolumeType(PartType[VolumeArgs]):
    name = "volume"

    def build(self, args: VolumeArgs) -> list[Object]:
        spec = {
            "accessModes": sorted(set(args.access_modes)),
            "resources": {"requests": {"storage": args.size}},
            **present(storageClassName=args.storage_class),
        }
        return [Object(manifest("v1", "PersistentVolumeClaim", args.name, spec=spec), protected=True)]

    def claims(self, args: VolumeArgs) -> Iterable[tuple[str, str]]:
        return [("PersistentVolumeClaim", args.name)]

    def holds_data(self, args: VolumeArgs) -> bool:
        return True

    def footprint(self, args: VolumeArgs) -> Footprint:
        return Footprint(1, Resources(), None, args.size)

    def requests_of(self, body: Json) -> Requests | None:
        return Requests(1, [], [body["spec"]["resources"]["requests"]["storage"]]) if body else None

    def facts(self, args: VolumeArgs) -> Json:
        return {"storage": args.size, "storageClass": args.storage_class, "accessModes": sorted(set(args.access_modes))}

    def transition(self, old: Json, args: VolumeArgs) -> Iterable[Transition]:
        yield from (shrunk._replace(key="size") for shrunk in shrinking(old["storage"], args.size))
        new = self.facts(args)
        for key in ("storageClass", "accessModes"):
            if old[key] != new[key]:
                way_back = "put it back" + (" here or in the cluster's config" if key == "storageClass" else "")
                yield Transition(
                    key,
                    f"a volume's {key} cannot change from {old[key] or 'the default'} to {new[key] or 'the default'}; "
                    f"{way_back}, or add a volume under another name and copy the data",
                )


VOLUME = VolumeType()

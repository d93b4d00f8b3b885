"""Which volumes an environment's backup should hold, and which of them one does."""

from collections.abc import Sequence

from moorage.core.changes import dig
from moorage.core.models import Json
from moorage.core.part import Part
from moorage.kinds.base import Kind
from moorage.workload.volumes import VolumeArgs
from moorage_stacks.kube import Kube, stub

CLAIM = "PersistentVolumeClaim"


def stateful_sets(part: Part, kube: Kube) -> dict[str, Json | None]:
    """The part's live StatefulSets by name, with None for each that the cluster lacks."""
    own = part.type.stateful_sets(part.args) if isinstance(part.type, Kind) else _declared(part, "StatefulSet")
    live = kube.existing(stub("apps/v1", "StatefulSet", part.args.namespace, name) for name in own)
    return {name: live.get(("StatefulSet", part.args.namespace, name)) for name in own}


def claims_in_use(part: Part, sets: dict[str, Json | None]) -> list[str]:
    if isinstance(part.args, VolumeArgs):
        return part.args.claims[:1]
    made = (
        f"{template['metadata']['name']}-{name}-{index}"
        for name, body in sets.items()
        if body
        for template in body["spec"].get("volumeClaimTemplates", [])
        for index in range(body["spec"]["replicas"])
    )
    return [*made, *_declared(part, CLAIM)]


def volume_copies(backup: Json, kube: Kube) -> dict[str, Json]:
    """The completed PodVolumeBackups of a live Backup, by the name of the claim that each copied."""
    metadata = backup["metadata"]
    listed = kube.items(
        "podvolumebackups.velero.io",
        f"--namespace={metadata['namespace']}",
        f"--selector=velero.io/backup-uid={metadata['uid']}",
    )
    return {
        claim: copy
        for copy in listed
        if (claim := dig(copy, "metadata", "annotations", "velero.io/pvc-name"))
        and dig(copy, "status", "phase") == "Completed"
    }


def missing_volumes(backup: Json, parts: Sequence[Part], kube: Kube) -> list[str]:
    """The parts' volumes that the backup lacks. Velero calls a backup complete even if it skipped some."""
    copies = volume_copies(backup, kube) if parts else {}
    missing = []
    for part in parts:
        sets = stateful_sets(part, kube)
        missing += [f"the volumes of {name}" for name, body in sets.items() if body is None]
        missing += [claim for claim in claims_in_use(part, sets) if claim not in copies]
    return sorted(missing)


def _declared(part: Part, wanted: str) -> list[str]:
    return [name for kind, name in part.type.claims(part.args) if kind == wanted]

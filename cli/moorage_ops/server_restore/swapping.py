"""Puts the incoming volumes behind the server's claims, and the old ones behind claims of their own.

Each step can be repeated. No claim is deleted until its volume is set to outlive it.
"""

from collections.abc import Sequence

from moorage.core import names
from moorage.core.changes import dig
from moorage.core.models import Json
from moorage.core.objects import manifest, present
from moorage.core.problems import MoorageError
from moorage.source.programs import ProgramFailed
from moorage.workload.raw.shapes import mounted_claims
from moorage_ops.backup_contents import CLAIM, stateful_sets
from moorage_ops.server_restore.journal import Journal, Swap, Volume
from moorage_ops.server_restore.server import Server

# What Kubernetes notes on a claim about the volume that it has.
_BINDING_NOTES = ("pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/storage-provisioner")


def planned_swaps(server: Server, journal: Journal) -> tuple[Swap, ...]:
    live = server.claims()

    def volume_of(claim: str) -> Volume | None:
        name = dig(live, claim, "spec", "volumeName")
        body = server.get(_volume(name)) if name else None
        return Volume(name=name, reclaim_policy=body["spec"]["persistentVolumeReclaimPolicy"]) if body else None

    swaps = []
    for name in journal.claims:
        if (new := volume_of(journal.incoming(name))) is None:
            raise MoorageError(f"the claim {journal.incoming(name)} has lost its volume")
        swaps.append(Swap(claim=live[name], old=volume_of(name), new=new))
    return tuple(swaps)


def swap(server: Server, journal: Journal) -> None:
    swaps = journal.swaps
    volumes = [volume for one in swaps for volume in (one.old, one.new) if volume]
    for volume in volumes:
        _set_policy(server, volume, "Retain")

    incoming = [journal.incoming(one.name) for one in swaps]
    server.delete(map(server.claim, incoming))
    server.wait(lambda: _still_there([name for name in server.claims() if name in incoming]))
    # Whoever makes the claim again, we or its StatefulSet, then gets this volume and not an empty one.
    for one in swaps:
        _reserve(server, one.new, one.name)

    _stop(server, swaps)
    for one in swaps:
        _claim_again(server, one)
    for body in filter(None, stateful_sets(server.part, server.kube).values()):
        # It failed to start pods while the claims were going, and would wait ever longer to try again.
        server.touch(body)

    bound = {one.name: one.new.name for one in swaps}
    for one in swaps:
        if one.old:
            kept = journal.kept(one.name)
            _reserve(server, one.old, kept)
            _create_claim(server, server.spare(CLAIM, kept, journal.number) | {"spec": _spec(one, one.old)})
            bound[kept] = one.old.name
    server.wait(lambda: _unbound(server, bound))
    for volume in volumes:
        _set_policy(server, volume, volume.reclaim_policy)


def _stop(server: Server, swaps: Sequence[Swap]) -> None:
    """No pod starts while its claim is being deleted, whatever an operator wants.

    Our finalizer keeps every claim in that state until the last pod has ended, so that a restored server never meets a
    peer that still has the newer data.
    """
    uids = {one.claim["metadata"]["uid"] for one in swaps}

    def old_claims() -> dict[str, Json]:
        return {name: one for name, one in server.claims().items() if one["metadata"]["uid"] in uids}

    def running() -> str | None:
        # In this order, so that a new pod is not taken for an old one: their claims have the same names.
        listed, left = server.listed("pods"), set(old_claims())
        pods = [pod for pod in listed if pod["spec"].get("nodeName") and mounted_claims(pod) & left]
        server.delete(pod for pod in pods if "deletionTimestamp" not in pod["metadata"])
        return f"the pod {pods[0]['metadata']['name']} has not stopped" if pods else None

    if not (old := old_claims()):
        return
    for claim in old.values():
        if "deletionTimestamp" not in claim["metadata"]:
            held = {"finalizers": [names.RESTORING], "labels": {names.PROTECTED: None}}
            server.patch(claim, {"metadata": held}, "strategic")
    server.delete(old.values())
    # Those with no volume too, which may remember what the others held.
    server.delete(server.listed("pods", server.selector))
    server.wait(running)
    for claim in old_claims().values():
        if names.RESTORING in claim["metadata"].get("finalizers", []):
            server.patch(claim, {"metadata": {"$deleteFromPrimitiveList/finalizers": [names.RESTORING]}}, "strategic")
    server.wait(lambda: running() or _still_there(list(old_claims())))


def _claim_again(server: Server, one: Swap) -> None:
    was, body = one.claim["metadata"], server.claim(one.name)
    notes = {key: value for key, value in was.get("annotations", {}).items() if not key.startswith(_BINDING_NOTES)}
    body["metadata"] |= present(labels=was.get("labels"), annotations=notes, ownerReferences=was.get("ownerReferences"))
    _create_claim(server, body | {"spec": _spec(one, one.new)})
    # A chart's claim is Pulumi's, whose next change would conflict with another manager's fields.
    if applied := [entry for entry in was.get("managedFields", []) if entry["operation"] == "Apply"]:
        server.kube.set_managed_fields(body, applied)


def _spec(one: Swap, volume: Volume) -> Json:
    same = ("accessModes", "resources", "storageClassName", "volumeMode")
    return {key: value for key, value in one.claim["spec"].items() if key in same} | {"volumeName": volume.name}


def _create_claim(server: Server, body: Json) -> None:
    def refused() -> str | None:
        try:
            server.ensure(body)
        except ProgramFailed as error:
            # The StatefulSet was quicker, or the quota still counts a claim that has just gone.
            if "AlreadyExists" not in error.stderr and "exceeded quota" not in error.stderr:
                raise
            return str(error)
        return None

    server.wait(refused)


def _reserve(server: Server, volume: Volume, claim: str) -> None:
    body = _volume(volume.name)
    if dig(server.get(body), "spec", "claimRef", "name") != claim:
        reference = {"namespace": server.namespace, "name": claim, "uid": None, "resourceVersion": None}
        server.patch(body, {"spec": {"claimRef": reference}})


def _unbound(server: Server, wanted: dict[str, str]) -> str | None:
    live = server.claims()
    for claim, volume in wanted.items():
        if (dig(live, claim, "status", "phase"), dig(live, claim, "spec", "volumeName")) != ("Bound", volume):
            return f"the claim {claim} is not bound to the volume {volume}"
    return None


def _still_there(claims: Sequence[str]) -> str | None:
    return f"the claim {claims[0]} is still being deleted" if claims else None


def _set_policy(server: Server, volume: Volume, policy: str) -> None:
    server.patch(_volume(volume.name), {"spec": {"persistentVolumeReclaimPolicy": policy}})


def _volume(name: str) -> Json:
    return manifest("v1", "PersistentVolume", name)

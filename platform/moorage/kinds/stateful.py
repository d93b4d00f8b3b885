"""What the resource types that are a StatefulSet of our own share."""

from collections.abc import Iterable, Mapping

from moorage.core import names, quantity
from moorage.core.models import Json
from moorage.core.objects import manifest, present
from moorage.core.part import Transition
from moorage.kinds.spec import ResourceArgs

VOLUME = "data"
# A pod's controller-revision-hash label is the set's name and 11 more characters.
NAME_LIMIT = 52


def lasting_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """The labels without the owner, because the owner may change and a claim template cannot be edited."""
    return {key: value for key, value in labels.items() if key != names.OWNER}


def claim_spec(storage: str, storage_class: str | None, modes: Iterable[str] = ("ReadWriteOnce",)) -> Json:
    resources = {"requests": {"storage": storage}}
    return present(accessModes=sorted(set(modes)), resources=resources, storageClassName=storage_class)


def claim_template(labels: Mapping[str, str], storage: str, storage_class: str | None, name: str = VOLUME) -> Json:
    return {"metadata": {"name": name, "labels": lasting_labels(labels)}, "spec": claim_spec(storage, storage_class)}


def stateful_set(
    name: str, selector: Mapping[str, str], labels: Mapping[str, str], pod: Json, restart_on: object, **spec: object
) -> Json:
    """Its pods restart when `restart_on` changes. `spec` adds to its spec, or replaces a default."""
    metadata = {"labels": dict(labels), "annotations": {names.CHECKSUM: names.checksum(restart_on)}}
    usual = {
        "replicas": 1,
        "serviceName": name,
        # With OrderedReady, a pod that is not ready is never replaced, not even by the edit that would repair it.
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": dict(selector)},
        "template": {"metadata": metadata, "spec": pod},
    }
    return manifest("apps/v1", "StatefulSet", name, spec=usual | spec)


def shrinking(old: str, new: str) -> Iterable[Transition]:
    if quantity.amount(new) < quantity.amount(old):
        yield Transition(
            "storage",
            f"storage would shrink from {old} to {new}, which no volume can; keep {old} or more, "
            "or add a smaller one under another name and copy the data",
        )


def volume_transition(old: Json, args: ResourceArgs, storage: str, replicas: int) -> Iterable[Transition]:
    """Kubernetes cannot edit a claim template, and replacing the StatefulSet is not ours to decide."""
    yield from shrinking(old["storage"], storage)
    kubectl = f"kubectl -n {args.namespace}"
    statefulset = f"statefulset {args.name}"
    if quantity.amount(storage) > quantity.amount(old["storage"]):
        claims = " ".join(f"{VOLUME}-{args.name}-{index}" for index in range(replicas))
        patch = f'{{"spec":{{"resources":{{"requests":{{"storage":"{storage}"}}}}}}}}'
        yield Transition(
            "storage",
            f"storage cannot grow from {old['storage']} to {storage} in place; the platform team runs "
            f"`{kubectl} patch pvc {claims} -p '{patch}'`, {_recreating(args, statefulset)}",
        )
    yield from class_transition(old, args, statefulset)


def class_transition(old: Json, args: ResourceArgs, holders: str, first: str = "") -> Iterable[Transition]:
    """`holders` names, for kubectl, the objects that must be created again to take another class, after `first`."""
    if old["storageClass"] != args.storage_class:
        yield Transition(
            "storage",
            f"its volumes have {_class(old['storageClass'])}, and the cluster's config now asks for "
            f"{_class(args.storage_class)}; put that back, or to keep these volumes as they are run "
            f"{first}{_recreating(args, holders)}",
        )


def _recreating(args: ResourceArgs, holders: str) -> str:
    kubectl = f"kubectl -n {args.namespace}"
    return (
        f"`{kubectl} label {holders} {names.PROTECTED}-`, "
        f"`{kubectl} delete {holders} --cascade=orphan` and `moorage recover STACK`, "
        "which deploys this change; the volumes and their data stay throughout"
    )


def operated_volume_transition(old: Json, args: ResourceArgs, storage: str) -> Iterable[Transition]:
    """For a StatefulSet whose operator leaves its claim templates as they were created."""
    yield from shrinking(old["storage"], storage)
    if old["storageClass"] != args.storage_class:
        yield Transition(
            "storage",
            f"its volumes keep {_class(old['storageClass'])}, though the cluster's config now asks for "
            f"{_class(args.storage_class)}",
            "notice",
        )


def downgrade(old: object, new: object, why: str) -> Iterable[Transition]:
    if _numbers(new) < _numbers(old):
        yield Transition("version", f"version would go down from {old} to {new}, and {why}", "rollback")


def _numbers(version: object) -> list[int]:
    return [int(number) for number in str(version).split(".")]


def _class(name: str | None) -> str:
    return f"the storage class {name}" if name else "the default storage class"

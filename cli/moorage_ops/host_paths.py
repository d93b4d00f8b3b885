"""Finds storage that Velero cannot copy: it skips a hostPath volume, and still calls the backup complete."""

from collections.abc import Iterator

from moorage.config.stacks import Cluster
from moorage.core import names
from moorage.core.changes import dig
from moorage.core.models import Json
from moorage.kinds.backup import VELERO
from moorage_stacks.kube import Kube

_LOCAL_PATH = "rancher.io/local-path"
_HOST_PATH_PROVISIONERS = (
    "docker.io/hostpath",
    "k8s.io/minikube-hostpath",
    "kubernetes.io/host-path",
    "microk8s.io/hostpath",
)


def host_path_warnings(cluster: Cluster, kube: Kube, storage_class: Json | None) -> Iterator[str]:
    """`storage_class` is the one that the cluster's volumes get."""
    if VELERO not in cluster.spec.operators:
        return
    if storage_class and (remedy := _remedy(storage_class)):
        yield f"the class {storage_class['metadata']['name']} makes hostPath volumes, which no backup holds; {remedy}"
    # Those that this identity may not read are left out.
    schedules = kube.labelled([("velero.io/v1", "Schedule")], f"{names.CLUSTER}={cluster.name}", ())
    backed_up = {one["metadata"]["name"] for one in schedules.get("Schedule", [])}
    claims = sorted(
        f"{claim['namespace']}/{claim['name']}"
        for volume in kube.labelled([("v1", "PersistentVolume")], "", ()).get("PersistentVolume", [])
        if "hostPath" in volume["spec"] and (claim := volume["spec"].get("claimRef"))
        if claim["namespace"] in backed_up
    )
    if claims:
        yield f"no backup holds the hostPath volumes of {', '.join(claims)}; move their data to another storage class"


def _remedy(storage_class: Json) -> str | None:
    provisioner = storage_class["provisioner"]
    if provisioner == _LOCAL_PATH and dig(storage_class, "metadata", "annotations", "defaultVolumeType") != "local":
        name = storage_class["metadata"]["name"]
        return f"before it makes any, run `kubectl annotate storageclass {name} defaultVolumeType=local`"
    return "set storageClass to another" if provisioner in _HOST_PATH_PROVISIONERS else None

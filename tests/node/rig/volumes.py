"""Stands in for a storage driver: a folder for each claim. Its size is recorded, but not enforced."""

import json
import subprocess
from pathlib import Path

CLASS = "local"
_FOLDER = Path("/var/lib/volumes")


def kubectl(*args, body=None):
    subprocess.run(["kubectl", *args], input=json.dumps(body), text=True, check=False)


def provide(namespace, name, uid, size, modes):
    (_FOLDER / uid).mkdir(parents=True)
    anywhere = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
    spec = {
        "storageClassName": CLASS,
        "capacity": {"storage": size},
        "accessModes": json.loads(modes),
        "claimRef": {"namespace": namespace, "name": name, "uid": uid},
        # Not hostPath, which ignores fsGroup and which Velero passes over.
        "local": {"path": str(_FOLDER / uid)},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [anywhere]}},
    }
    metadata = {"name": f"pvc-{uid}"}
    body = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec}
    kubectl("create", "--filename=-", body=body)


def grow(namespace, name, volume, size):
    capacity = {"capacity": {"storage": size}}
    kubectl("patch", "pv", volume, f"--patch={json.dumps({'spec': capacity})}")
    status = json.dumps({"status": capacity})
    kubectl("patch", "pvc", name, f"--namespace={namespace}", "--subresource=status", f"--patch={status}")


def main():
    fields = (
        *(f"metadata.{key}" for key in ("namespace", "name", "uid")),
        # Kubernetes sets this once it has found no volume that is reserved for the claim.
        r"metadata.annotations.volume\.kubernetes\.io/storage-provisioner",
        *(f"spec.{key}" for key in ("volumeName", "accessModes", "resources.requests.storage")),
        "status.capacity.storage",
    )
    template = "|".join(f"{{.{field}}}" for field in fields) + r'{"\n"}'
    command = ["kubectl", "get", "pvc", "--all-namespaces", "--watch", f"--output=jsonpath={template}"]
    # The API server ends a watch after a while.
    while True:
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
            for line in watch.stdout:
                namespace, name, uid, provisioner, volume, modes, wanted, size = line.rstrip("\n").split("|")
                if provisioner and not volume and not (_FOLDER / uid).exists():
                    provide(namespace, name, uid, wanted, modes)
                elif size and size != wanted:
                    grow(namespace, name, volume, wanted)


if __name__ == "__main__":
    main()

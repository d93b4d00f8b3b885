"""Has Velero fill new claims from a backup, while the server keeps running.

A Restore fills a volume only for a pod of the name that the backup has, and the running server has that name. So this
creates what a Restore would: a pod that mounts the claims and waits, and a PodVolumeRestore for each claim.
"""

from collections.abc import Sequence

from moorage.config.operators import VELERO_IMAGE
from moorage.core import names, quantity
from moorage.core.changes import dig
from moorage.core.models import Json
from moorage.core.objects import condition_of, present
from moorage.core.pods import hardened_pod, spread
from moorage.core.problems import MoorageError
from moorage.kinds.backup import NOT_BACKED_UP
from moorage.workload.raw.shapes import mounted_claims
from moorage.workload.volume_restores import VELERO_API, WAITING, idle_container
from moorage_ops.backup_contents import CLAIM, stateful_sets
from moorage_ops.server_restore.journal import Journal, owned_by
from moorage_ops.server_restore.planning import copies_of
from moorage_ops.server_restore.server import Server
from moorage_stacks.kube import stub

_NOBODY = 65534


def fill(server: Server, journal: Journal, owner: Json) -> None:
    """`owner` is the journal's ConfigMap."""
    copies, live = copies_of(server, journal.backup, journal.claims), server.claims()
    # One pod's claims are filled through one helper, which puts their volumes in the same zone.
    by_pod: dict[str, list[str]] = {}
    for claim, copy in copies.items():
        by_pod.setdefault(copy["spec"]["pod"]["name"], []).append(claim)
        server.ensure(server.spare(CLAIM, journal.incoming(claim)) | {"spec": _new_claim_spec(server, live[claim])})
    requests = {}
    for claims in by_pod.values():
        pod = server.ensure(_helper(server, journal, live, claims, owner["metadata"]["uid"]))
        for index, claim in enumerate(claims):
            requests[claim] = server.ensure(owned_by(owner, _request(server, pod, index, copies[claim])))

    def behind(*phases: str | None) -> str | None:
        statuses = {claim: _status(server, claim, request) for claim, request in requests.items()}
        late = [claim for claim, status in statuses.items() if status.get("phase") in phases]
        return f"Velero has not begun to fill {journal.incoming(late[0])}{_why_waiting(server)}" if late else None

    server.wait(lambda: behind(None, "New"))
    # A large copy takes hours, and Velero has time limits of its own from here on.
    server.wait(lambda: behind("Accepted", "Prepared", "InProgress", "Canceling"), without_limit=True)


def remove_helpers(server: Server) -> None:
    server.delete(_helpers(server))


def _helpers(server: Server) -> list[Json]:
    return server.listed("pods", f"{names.RESTORING}={server.part.id.name}")


def _status(server: Server, claim: str, request: Json) -> Json:
    status: Json = (server.get(request) or {"status": {"phase": "Canceled"}}).get("status", {})
    if status.get("phase") in ("Failed", "Canceled"):
        raise MoorageError(f"Velero could not copy {claim}: {status.get('message') or 'it was cancelled'}")
    return status


def _why_waiting(server: Server) -> str:
    for pod in _helpers(server):
        states = [dig(one, "state", "waiting") or {} for one in dig(pod, "status", "initContainerStatuses") or []]
        states.append(condition_of(pod, "PodScheduled"))
        if message := next((one["message"] for one in states if one.get("message")), None):
            return f" ({pod['metadata']['name']}: {message})"
    return "; see that its node-agent runs on every node"


def _new_claim_spec(server: Server, claim: Json) -> Json:
    """Large enough for the claim's template too, since the StatefulSet may be the one to make the claim again."""
    spec = claim["spec"]
    templates = (
        template["spec"]
        for name, body in stateful_sets(server.part, server.kube).items()
        for template in dig(body, "spec", "volumeClaimTemplates") or []
        if claim["metadata"]["name"].startswith(f"{template['metadata']['name']}-{name}-")
    )
    size = max((one["resources"]["requests"]["storage"] for one in (spec, *templates)), key=quantity.amount)
    same = {key: spec[key] for key in ("accessModes", "storageClassName") if key in spec}
    return same | {"resources": {"requests": {"storage": size}}}


def _helper(server: Server, journal: Journal, live: dict[str, Json], claims: Sequence[str], mark: str) -> Json:
    """Velero writes a file called `mark` into each volume that it has filled."""
    labels, idle = {names.RESTORING: server.part.id.name}, idle_container(server.cluster.mirrored(VELERO_IMAGE))
    volumes = {_volume_name(index): journal.incoming(claim) for index, claim in enumerate(claims)}
    waits = {
        "name": WAITING,
        "command": ["/velero-restore-helper", mark],
        "volumeMounts": [{"name": name, "mountPath": f"/restores/{name}"} for name in volumes],
    }
    own: Json = next((pod["spec"] for pod in server.listed("pods") if claims[0] in mounted_claims(pod)), {})
    spec = hardened_pod(_NOBODY, server.cluster.pull_secret_names) | present(
        restartPolicy="Never",
        initContainers=[idle | waits],
        containers=[idle],
        volumes=[{"name": name, "persistentVolumeClaim": {"claimName": claim}} for name, claim in volumes.items()],
        # A volume is made where its first pod runs, so this one goes where the server's may.
        nodeSelector=own.get("nodeSelector"),
        tolerations=own.get("tolerations"),
        affinity=present(nodeAffinity=dig(own, "affinity", "nodeAffinity")),
        topologySpreadConstraints=spread(labels),
    )
    # The files must keep the group that they had.
    del spec["securityContext"]["fsGroup"]
    pod = stub("v1", "Pod", server.namespace, journal.incoming(claims[0]))
    pod["metadata"]["labels"] = labels | NOT_BACKED_UP
    # With an owner, admission takes the pod as the platform's, and does not hold its image to the team's registries.
    return owned_by(live[claims[0]], pod) | {"spec": spec}


def _volume_name(index: int) -> str:
    return f"volume-{index}"


def _request(server: Server, pod: Json, index: int, copy: Json) -> Json:
    metadata = pod["metadata"]
    body = stub(VELERO_API, "PodVolumeRestore", server.velero_namespace, f"moorage-{metadata['uid']}-{index}")
    # By this label, Velero's agent finds the request once the pod has started.
    body["metadata"]["labels"] = {"velero.io/pod-uid": metadata["uid"]}
    spec = {
        "pod": {"kind": "Pod", **{key: metadata[key] for key in ("namespace", "name", "uid")}},
        "volume": _volume_name(index),
        "snapshotID": copy["status"]["snapshotID"],
        "sourceNamespace": server.namespace,
        **{key: copy["spec"].get(key, "") for key in ("backupStorageLocation", "repoIdentifier", "uploaderType")},
    }
    return body | {"spec": spec}

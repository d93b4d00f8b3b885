"""The one pod template behind every way of running a component."""

from collections.abc import Mapping

from moorage.core import names
from moorage.core.models import Json
from moorage.core.objects import present
from moorage.core.pods import hardened_container, hardened_pod, spread
from moorage.workload.args import WorkloadArgs
from moorage.workload.variables import container_env

TMP_VOLUME = "tmp"
# Long enough for gateways and kube-proxy to stop sending new requests.
_PRE_STOP_SECONDS = 5
_FIRST_UNPRIVILEGED_PORT = 1024


def pod_template(args: WorkloadArgs, labels: Mapping[str, str]) -> Json:
    pod = {
        **hardened_pod(args.user, args.image_pull_secrets),
        "serviceAccountName": args.name,
        "containers": [_container(args)],
        "volumes": [_volume(args, name) for name in _folders(args)],
        # Even for one replica, so that adding a second restarts nothing.
        "topologySpreadConstraints": spread({names.COMPONENT: labels[names.COMPONENT]}),
    }
    if args.port and min([args.port, *(extra.port for extra in args.ports.values())]) < _FIRST_UNPRIVILEGED_PORT:
        pod["securityContext"]["sysctls"] = [{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}]
    # Of our inputs, never of Pulumi's outputs: an unknown there would replace the Deployment.
    revisions = sorted((binding.provider, binding.revision) for binding in args.bindings if binding.revision)
    metadata = {"labels": dict(labels), "annotations": {names.CHECKSUM: names.checksum(revisions)}}
    return {"metadata": metadata, "spec": pod}


def _container(args: WorkloadArgs) -> Json:
    return present(
        name=args.name,
        image=args.image,
        command=list(args.command),
        args=list(args.args),
        ports=args.port
        and [
            {"name": "http", "containerPort": args.port},
            *(args.ports[name].container_port(name) for name in sorted(args.ports)),
        ],
        env=container_env(args),
        envFrom=[{"secretRef": {"name": name}} for name in args.secret_refs],
        resources=args.resources.body(),
        **args.probes.fields(args.port),
        lifecycle=args.port and {"preStop": {"sleep": {"seconds": _PRE_STOP_SECONDS}}},
        securityContext=hardened_container(),
        volumeMounts=[{"name": name, "mountPath": path} for name, path in _folders(args).items()],
    )


def _folders(args: WorkloadArgs) -> dict[str, str]:
    own = args.volumes | {name: mount.path for name, mount in args.mounts.items()}
    return dict(sorted((own if "/tmp" in own.values() else {TMP_VOLUME: "/tmp", **own}).items()))


def _volume(args: WorkloadArgs, name: str) -> Json:
    if name in args.mounts:
        return {"name": name, "persistentVolumeClaim": {"claimName": args.mounts[name].claim}}
    return {"name": name, "emptyDir": {}}

"""The one pod template behind every way of running a component."""

from collections.abc import Mapping, Sequence

from moorage.core import names
from moorage.core.models import Json
from moorage.core.objects import present
from moorage.core.pods import hardened_container, hardened_pod, spread
from moorage.workload.args import WorkloadArgs
from moorage.workload.configs import config_volume
from moorage.workload.variables import container_env

TMP_VOLUME = "tmp"
# Long enough for gateways and kube-proxy to stop sending new requests.
_PRE_STOP_SECONDS = 5
_FIRST_UNPRIVILEGED_PORT = 1024


def pod_template(args: WorkloadArgs, labels: Mapping[str, str]) -> Json:
    serving = present(
        command=list(args.command),
        args=list(args.args),
        ports=args.port
        and [
            {"name": "http", "containerPort": args.port},
            *(args.ports[name].container_port(name) for name in sorted(args.ports)),
        ],
        **args.probes.fields(args.port),
        lifecycle=args.port and {"preStop": {"sleep": {"seconds": _PRE_STOP_SECONDS}}},
    )
    template = _template(args, {**labels, names.ROLE: names.MAIN_ROLE}, serving)
    pod = template["spec"]
    # Even for one replica, so that adding a second restarts nothing.
    pod["topologySpreadConstraints"] = spread({names.COMPONENT: labels[names.COMPONENT], names.ROLE: names.MAIN_ROLE})
    if args.port and min([args.port, *(extra.port for extra in args.ports.values())]) < _FIRST_UNPRIVILEGED_PORT:
        pod["securityContext"]["sysctls"] = [{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}]
    return template


def task_template(args: WorkloadArgs, labels: Mapping[str, str], command: Sequence[str]) -> Json:
    """Without the volumes that only one pod can hold, since the component's own does."""
    shared = args.model_copy(update={"mounts": {name: mount for name, mount in args.mounts.items() if mount.shared}})
    template = _template(shared, {**labels, names.ROLE: names.JOB_ROLE}, {"command": list(command)})
    template["spec"]["restartPolicy"] = "Never"
    return template


def _template(args: WorkloadArgs, labels: Mapping[str, str], running: Json) -> Json:
    configs = sorted(args.configs.items())
    files = [(config_volume(name), one.object_name(args.name, name), one.path) for name, one in configs if one.path]
    container = present(
        name=args.name,
        image=args.image,
        **running,
        env=container_env(args),
        envFrom=[
            *({"configMapRef": {"name": one.object_name(args.name, name)}} for name, one in configs if one.variables),
            *({"secretRef": {"name": name}} for name in args.secret_refs),
        ],
        resources=args.resources.body(),
        securityContext=hardened_container(),
        volumeMounts=[
            *({"name": name, "mountPath": path} for name, path in folders(args).items()),
            *({"name": name, "mountPath": path, "readOnly": True} for name, _, path in files),
        ],
    )
    pod = {
        **hardened_pod(args.user, args.image_pull_secrets),
        "serviceAccountName": args.name,
        "containers": [container],
        "volumes": [
            *(_volume(args, name) for name in folders(args)),
            *({"name": name, "configMap": {"name": source}} for name, source, _ in files),
        ],
    }
    # Of our inputs, never of Pulumi's outputs: an unknown there would replace the Deployment.
    revisions = sorted((binding.provider, binding.revision) for binding in args.bindings if binding.revision)
    checksum = names.checksum([*revisions, *((name, config.data) for name, config in configs)])
    return {"metadata": {"labels": dict(labels), "annotations": {names.CHECKSUM: checksum}}, "spec": pod}


def folders(args: WorkloadArgs) -> dict[str, str]:
    own = args.volumes | {name: mount.path for name, mount in args.mounts.items()}
    return dict(sorted((own if "/tmp" in own.values() else {TMP_VOLUME: "/tmp", **own}).items()))


def _volume(args: WorkloadArgs, name: str) -> Json:
    if name in args.mounts:
        return {"name": name, "persistentVolumeClaim": {"claimName": args.mounts[name].claim}}
    return {"name": name, "emptyDir": {}}

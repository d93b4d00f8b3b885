"""The one pod template behind every way of running a component."""

from collections.abc import Mapping

from moorage.core import names
from moorage.core.models import Json
from moorage.core.objects import present
from moorage.core.pods import hardened_container, hardened_pod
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
        "volumes": [{"name": name, "emptyDir": {}} for name in _scratch(args)],
    }
    if args.port and args.port < _FIRST_UNPRIVILEGED_PORT:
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
        ports=args.port and [{"name": "http", "containerPort": args.port}],
        env=container_env(args),
        envFrom=[{"secretRef": {"name": name}} for name in args.secret_refs],
        resources=args.resources.body(),
        **args.probes.fields(args.port),
        lifecycle=args.port and {"preStop": {"sleep": {"seconds": _PRE_STOP_SECONDS}}},
        securityContext=hardened_container(),
        volumeMounts=[{"name": name, "mountPath": path} for name, path in _scratch(args).items()],
    )


def _scratch(args: WorkloadArgs) -> dict[str, str]:
    tmp = {} if "/tmp" in args.volumes.values() else {TMP_VOLUME: "/tmp"}
    return dict(sorted((tmp | args.volumes).items()))

"""A throwaway Grafana with Loki, Tempo and Prometheus, in one pod. It runs as root, and has no login."""

from moorage.core import names
from moorage.core.models import sized
from moorage.core.network import Peer, network_policy
from moorage.core.objects import Object, manifest, present, service
from moorage.features.telemetry.collector import HTTP_PORT, TelemetryArgs

RESOURCES = sized(cpu="200m", memory="768Mi", memory_limit="2Gi")
UI_PORT = 3000


def objects(args: TelemetryArgs, collector: Peer) -> list[Object]:
    """Only the collector is let in. People use a port-forward, which needs their own rights."""
    name, selector = args.lgtm_name, {names.TELEMETRY: args.lgtm_name}
    container = {
        "name": "lgtm",
        "image": args.lgtm_image,
        "ports": [{"name": "ui", "containerPort": UI_PORT}, {"name": "otlp", "containerPort": HTTP_PORT}],
        "resources": RESOURCES.body(),
        "readinessProbe": {"exec": {"command": ["cat", "/tmp/ready"]}},
        "securityContext": {"allowPrivilegeEscalation": False},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    pod = present(
        automountServiceAccountToken=False,
        enableServiceLinks=False,
        securityContext={"seccompProfile": {"type": "RuntimeDefault"}},
        imagePullSecrets=[{"name": secret} for secret in args.image_pull_secrets],
        containers=[container],
        # Bounded, as the node's disk is shared.
        volumes=[{"name": "data", "emptyDir": {"sizeLimit": "5Gi"}}],
    )
    spec = {
        "replicas": 1,
        "strategy": {"type": "Recreate"},
        "selector": {"matchLabels": selector},
        "template": {"metadata": {"labels": args.labels | selector}, "spec": pod},
    }
    return [
        Object(manifest("apps/v1", "Deployment", name, spec=spec), wait_seconds=0),
        service(name, selector, {"ui": (UI_PORT, UI_PORT), "otlp": (HTTP_PORT, HTTP_PORT)}),
        *network_policy(name, selector, [collector.on(HTTP_PORT)]),
    ]

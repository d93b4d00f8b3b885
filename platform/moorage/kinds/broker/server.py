"""The NATS servers: their config, StatefulSet and Services."""

from collections.abc import Mapping, Sequence

from moorage.core import names
from moorage.core.models import Json
from moorage.core.objects import Object, disruption_budget, manifest, present, service
from moorage.core.pods import hardened_container, hardened_pod, spread
from moorage.kinds import stateful
from moorage.kinds.broker.config import DATA_DIR, PID_FILE, server_config, server_env
from moorage.kinds.broker.spec import CLIENT_PORT, MONITOR_PORT, ROUTE_PORT, BrokerArgs

_USER = 1000
_CONFIG_DIR = "/etc/nats-config"
_PORTS = {"nats": CLIENT_PORT, "monitor": MONITOR_PORT, "cluster": ROUTE_PORT}


def server_objects(args: BrokerArgs, image: str, labels: Mapping[str, str], secrets: Sequence[Object]) -> list[Object]:
    selector = {names.RESOURCE: labels[names.RESOURCE]}
    config = server_config(args)
    ports = {name: (port, port) for name, port in _PORTS.items()}
    needed = [
        Object(manifest("v1", "ConfigMap", args.name, data={"nats.conf": config})),
        service(args.name, selector, {name: ports[name] for name in ("nats", "monitor")}),
        # Servers must find each other before any of them can be ready.
        service(args.headless_service, selector, ports, clusterIP="None", publishNotReadyAddresses=True),
    ]
    body = stateful.stateful_set(
        args.name,
        selector,
        labels,
        _pod(args, image, selector),
        # A server reads its users at start, so a new user or password must restart it.
        restart_on=[config, args.revision],
        replicas=args.replicas,
        serviceName=args.headless_service,
        volumeClaimTemplates=[stateful.claim_template(labels, args.storage, args.storage_class)],
    )
    budget = [disruption_budget(args.name, selector)] if args.replicas > 1 else []
    after = tuple(built.key for built in (*needed, *secrets))
    return [Object(body, protected=True, after=after), *needed, *budget]


def _pod(args: BrokerArgs, image: str, selector: Mapping[str, str]) -> Json:
    container = {
        "name": "nats",
        "image": image,
        "args": ["--config", f"{_CONFIG_DIR}/nats.conf"],
        "env": server_env(args),
        "ports": [{"name": name, "containerPort": port} for name, port in _PORTS.items()],
        **present(resources=args.resources.body()),
        "startupProbe": _probe("/healthz", failures=90),
        "readinessProbe": _probe("/healthz?js-server-only=true", failures=3),
        "livenessProbe": _probe("/healthz?js-enabled-only=true", failures=9),
        # Lame duck mode hands over leadership and sends clients elsewhere before the server stops.
        "lifecycle": {"preStop": {"exec": {"command": ["nats-server", f"-sl=ldm={PID_FILE}"]}}},
        "securityContext": hardened_container(),
        "volumeMounts": [
            {"name": "config", "mountPath": _CONFIG_DIR, "readOnly": True},
            {"name": "pid", "mountPath": PID_FILE.rpartition("/")[0]},
            {"name": stateful.VOLUME, "mountPath": DATA_DIR},
        ],
    }
    return {
        **hardened_pod(_USER, args.image_pull_secrets),
        "terminationGracePeriodSeconds": 60,
        "containers": [container],
        "volumes": [{"name": "config", "configMap": {"name": args.name}}, {"name": "pid", "emptyDir": {}}],
        **present(topologySpreadConstraints=spread(selector) if args.replicas > 1 else None),
    }


def _probe(path: str, failures: int) -> Json:
    return {
        "httpGet": {"path": path, "port": MONITOR_PORT},
        "timeoutSeconds": 5,
        "failureThreshold": failures,
    }

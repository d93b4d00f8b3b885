"""Objects for the servers that come with no manifests, and adjustments to those that do."""

import yaml

from moorage.core.objects import manifest

_RBAC = "rbac.authorization.k8s.io"


def placed(namespace, body):
    body["metadata"]["namespace"] = namespace
    return body


def server(name, namespace, container, *, ports=(), labels=None, role=None, cluster_ip=None, **pod):
    """One pod, with a Service on `ports`. With a `role`, it has that ClusterRole everywhere."""
    selector = {"app": name, **(labels or {})}
    template = {
        "metadata": {"labels": selector},
        "spec": {
            "serviceAccountName": name,
            "enableServiceLinks": False,
            "containers": [{"name": name, **container}],
            **pod,
        },
    }
    bodies = [
        manifest("v1", "ServiceAccount", name),
        manifest("apps/v1", "Deployment", name, spec={"selector": {"matchLabels": selector}, "template": template}),
    ]
    if ports:
        listed = [{"port": port, "protocol": "TCP"} if isinstance(port, int) else port for port in ports]
        named = [{"name": f"port-{index}", **port} for index, port in enumerate(listed)]
        bodies.append(
            manifest("v1", "Service", name, spec={"selector": selector, "ports": named, "clusterIP": cluster_ip})
        )
    binding = manifest(
        f"{_RBAC}/v1",
        "ClusterRoleBinding",
        f"{namespace}-{name}",
        roleRef={"apiGroup": _RBAC, "kind": "ClusterRole", "name": role},
        subjects=[{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
    )
    inside = [placed(namespace, body) for body in bodies]
    return [manifest("v1", "Namespace", namespace), *inside, *([binding] if role else [])]


def listening(port):
    return {"readinessProbe": {"tcpSocket": {"port": port}, "periodSeconds": 2}}


def parsed(text):
    return [body for body in yaml.load_all(text, yaml.CSafeLoader) if body]


def for_the_node(bodies, image=None):
    """Images come from the node, and their unoptimised programs need more CPU and time than the real ones.

    `image` gives the image for a container's name.
    """
    for body in bodies:
        pod = body["spec"]["template"]["spec"] if body["kind"] in ("Deployment", "DaemonSet") else {}
        for container in (*pod.get("containers", ()), *pod.get("initContainers", ())):
            container |= {"imagePullPolicy": "IfNotPresent", "resources": {}}
            container["image"] = image(container["name"]) if image else container["image"]
            container.pop("livenessProbe", None)
            # A leader that is too busy to renew its lease exits.
            container["args"] = [word for word in container.get("args") or () if word != "--leader-elect"]
            if probe := container.get("readinessProbe"):
                probe |= {"initialDelaySeconds": 0, "periodSeconds": 3, "timeoutSeconds": 10}
    return bodies

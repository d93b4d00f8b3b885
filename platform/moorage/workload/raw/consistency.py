"""The API server's rules that relate one field to another. Everything here has passed its schema."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from moorage.core.models import Json
from moorage.core.problems import remedy, shown
from moorage.core.quantity import amount
from moorage.core.schedule import checked_schedule
from moorage.source.parse import Path
from moorage.workload.raw.pod_rules import Breach, containers_of, under
from moorage.workload.raw.shapes import SERVING_KINDS, claims_in, pod_of, size_of, template_path, value_at

_NAME_LIMITS = {"CronJob": 52, "Service": 63, "StatefulSet": 63}
_HANDLERS = ("exec", "httpGet", "tcpSocket", "grpc")


def inconsistencies(body: Json) -> Iterator[Breach]:
    kind, spec = body["kind"], body.get("spec", {})
    if path := template_path(body):
        yield from under((*path, "spec"), _pod(body))
    if len(body["metadata"]["name"]) > (limit := _NAME_LIMITS.get(kind, 253)):
        yield Breach(("metadata", "name"), f"the name of a {kind} may have {limit} characters; shorten it")
    if kind == "Service" and not re.fullmatch("[a-z][-a-z0-9]*", body["metadata"]["name"]):
        yield Breach(("metadata", "name"), "the name of a Service starts with a letter and has no '.'; rename it")
    if not all(claim["spec"].get("accessModes") for claim in claims_in(body)):
        yield Breach(("spec",), "a claim needs accessModes; write [ReadWriteOnce]")
    if not all(amount(size_of(claim)) for claim in claims_in(body)):
        yield Breach(("spec",), "a claim needs a size above 0; write one like 1Gi")
    if rules := _BY_KIND.get(kind):
        yield from under(("spec",), rules(spec))


def _serving(spec: Json) -> Iterator[Breach]:
    labels, selector = value_at(spec, ("template", "metadata", "labels"), {}), spec["selector"]
    if not (any(selector.values()) and selector.get("matchLabels", {}).items() <= labels.items()):
        yield Breach(("selector",), "this does not select its own pods; repeat the template's labels in it")
    if spec.get("strategy", {}).get("type") == "Recreate" and "rollingUpdate" in spec["strategy"]:
        yield Breach(("strategy", "rollingUpdate"), "this does not go with type: Recreate; remove it")


def _service(spec: Json) -> Iterator[Breach]:
    ports = spec.get("ports", [])
    if not ports and spec.get("clusterIP") != "None":
        yield Breach((), "a Service needs ports, unless it is headless; add one")
    if len(ports) > 1 and not all(port.get("name") for port in ports):
        yield Breach(("ports",), "with several ports, each needs a name; add them")
    yield from _repeated(("ports",), ports)


def _budget(spec: Json) -> Iterator[Breach]:
    if {"minAvailable", "maxUnavailable"} <= spec.keys():
        yield Breach((), "this has both minAvailable and maxUnavailable; keep one")


def _autoscaler(spec: Json) -> Iterator[Breach]:
    if not 1 <= spec.get("minReplicas", 1) <= spec["maxReplicas"]:
        yield Breach(("minReplicas",), "this is out of range; write a number from 1 to maxReplicas")
    if not spec["scaleTargetRef"].get("apiVersion", "").startswith("apps/"):
        yield Breach(("scaleTargetRef", "apiVersion"), "this is not its target's; write apps/v1")


def _cron_job(spec: Json) -> Iterator[Breach]:
    try:
        if not spec["schedule"].startswith("@every "):
            checked_schedule(spec["schedule"])
    except ValueError as error:
        yield Breach(("schedule",), str(error))


_BY_KIND = {
    **dict.fromkeys(SERVING_KINDS, _serving),
    "CronJob": _cron_job,
    "HorizontalPodAutoscaler": _autoscaler,
    "PodDisruptionBudget": _budget,
    "Service": _service,
}


def pod_inconsistencies(pod: Json) -> Iterator[Breach]:
    """Of the fields that `podSpec` can set."""
    for index, toleration in enumerate(pod.get("tolerations", [])):
        if toleration.get("operator") == "Exists" and toleration.get("value"):
            yield Breach(("tolerations", index, "value"), "operator: Exists takes no value; remove it")
        if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
            yield Breach(("tolerations", index), "tolerationSeconds needs effect: NoExecute; add that")
    if pod.get("dnsPolicy") == "None" and not pod.get("dnsConfig", {}).get("nameservers"):
        yield Breach(("dnsPolicy",), "None needs dnsConfig.nameservers; add them")
    yield from _expressions(pod.get("affinity"), ("affinity",))


def _expressions(value: object, path: Path) -> Iterator[Breach]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _expressions(item, (*path, index))
    elif isinstance(value, dict) and path[-2:-1] == ("matchExpressions",):
        takes_values = value["operator"] not in ("Exists", "DoesNotExist")
        if takes_values != bool(value.get("values")):
            advice = "needs values; add some" if takes_values else "takes no values; remove them"
            yield Breach(path, f"{value['operator']} {advice}")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _expressions(item, (*path, key))


def _pod(body: Json) -> Iterator[Breach]:
    kind, pod = body["kind"], pod_of(body)
    yield from pod_inconsistencies(pod)
    policies = ["Always"] if kind in SERVING_KINDS else ["Never", "OnFailure"]
    if (pod.get("restartPolicy") or "Always") not in policies:
        yield Breach(("restartPolicy",), f"a {kind} needs this to be {' or '.join(policies)}; set it")
    claims = (value_at(one, ("metadata", "name"), "") for one in claims_in(body))
    volumes = [*(one["name"] for one in pod.get("volumes", [])), *claims]
    yield from _repeated(("containers",), [container for _, container in containers_of(pod)])
    yield from _repeated(("volumes",), pod.get("volumes", []))
    for path, container in containers_of(pod):
        yield from _repeated((*path, "ports"), container.get("ports", []))
        yield from _repeated((*path, "env"), container.get("env", []))
        yield from _repeated((*path, "volumeMounts"), container.get("volumeMounts", []), "mountPath")
        for index, mount in enumerate(container.get("volumeMounts", [])):
            if (name := mount["name"]) not in volumes:
                way = remedy(name, volumes, "add it under volumes")
                yield Breach((*path, "volumeMounts", index, "name"), f"the pod has no volume {shown(name)}; {way}")
        for index, variable in enumerate(container.get("env", [])):
            if variable.get("value") and "valueFrom" in variable:
                yield Breach((*path, "env", index), "this has both value and valueFrom; keep one")
        yield from under((*path, "resources"), _resources(container.get("resources", {})))
        for key in ("livenessProbe", "readinessProbe", "startupProbe"):
            if key in container and len(container[key].keys() & _HANDLERS) != 1:
                yield Breach((*path, key), f"a probe needs exactly one of {', '.join(_HANDLERS)}; write one")


def _resources(resources: Json) -> Iterator[Breach]:
    for key in resources.get("requests", {}).keys() & resources.get("limits", {}).keys():
        # Kubernetes has ways to write a quantity that Moorage cannot compare.
        with suppress(ValueError):
            if amount(str(resources["requests"][key])) > amount(str(resources["limits"][key])):
                yield Breach(("limits", key), "this is less than the request; raise it")


def _repeated(path: Path, items: list[Json], key: str = "name") -> Iterator[Breach]:
    for value, count in Counter(item.get(key) for item in items).items():
        if value and count > 1:
            yield Breach(path, f"the {key} {shown(value)} is used {count} times; give each its own")

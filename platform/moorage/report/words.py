"""One part's changes, in the words that its team uses."""

from collections.abc import Iterator

from moorage.core import names
from moorage.core.changes import ARROW, RELEASE, Change, dig
from moorage.core.models import Json
from moorage.core.objects import WORKLOAD_KINDS
from moorage.core.record import record_of
from moorage.report.workload_words import first_container, version_of, workload_phrases
from moorage.workload.aliases import ALIAS
from moorage.workload.expose.hosts import HOST
from moorage.workload.expose.reads import PUBLIC_READS
from moorage.workload.raw.part import MANIFESTS
from moorage.workload.raw.shapes import pod_of
from moorage.workload.run.jobs import MIGRATE

_RUNS_PODS = (*WORKLOAD_KINDS, "StatefulSet")
_COPIES = ("Cluster", "PersistentVolumeClaim")
# Facts that another phrase covers, or that mean nothing to a team.
_UNSPOKEN = (
    "format",
    "data",
    "rotation",
    "external",
    "fixed",
    "unprotected",
    "servers",
    "claims",
    "restores",
    "keepsFolder",
    "vhost",
    "claim",
    "server",
)
_FACT_NAMES = {
    "storageClass": "storage class",
    "offers": "offers to other systems",
    "attachedTo": "attached to",
    "copying": "copying from",
    "policy": "policy keys",
    "shortLived": "short-lived",
    "promotion": "promotion rules",
}
_TOPICS = {
    "NetworkPolicy": "network access",
    "HTTPRoute": "routes",
    "Ingress": "routes",
    "SecurityPolicy": "login",
    "AnalysisTemplate": "analyses",
    "ServiceAccount": "identity",
    "Service": "ports",
    "ResourceQuota": "quota",
    "RoleBinding": "owner's access",
    "ExternalSecret": "store entry",
    "ClusterSecretStore": "connection",
    "Role": "readable entries",
    "ConfigMap": "config",
    "CronJob": "jobs",
    "Stream": "streams",
    "Consumer": "consumers",
    "PrometheusRule": "alerts",
    "PrometheusServiceLevel": "objectives",
    "PodMonitor": "scraping",
    "Probe": "uptime probes",
    "AlertmanagerConfig": "routing",
    "GrafanaFolder": "access list",
    "GrafanaDatasource": "data sources",
    "GrafanaDashboard": "dashboards",
    "GrafanaAlertRuleGroup": "alert rules",
    "GrafanaContactPoint": "contact points",
    "GrafanaMuteTiming": "mute timings",
    "GrafanaServiceAccount": "service accounts",
    "ScheduledBackup": "backup schedule",
    "ObjectStore": "archive",
    "Permission": "rights",
    "User": "users",
}
# These come and go with their topic. Others need not: without its NetworkPolicy, a part may have more access.
_WATCHING = ("PrometheusRule", "PrometheusServiceLevel", "PodMonitor", "Probe", "AlertmanagerConfig")
_VERBS = {"create": "added", "delete": "removed"}


def in_words(changes: list[Change]) -> str:
    """`changes` are all of one part."""
    if changes[0].kind == RELEASE:
        return "; ".join(map(_release, changes))
    if changes[0].part.type in (MANIFESTS.name, ALIAS.name):
        return "; ".join(map(_ready_made, changes))
    old, new = _main([change.old for change in changes]), _main([change.new for change in changes])
    operations = {change.operation for change in changes}
    migrates = [_job_phrase(one) for one in changes if one.kind == "Job" and one.operation in ("create", "replace")]
    is_whole = not changes[0].part.system or changes[0].part.type in (HOST.name, PUBLIC_READS.name)
    if operations == {"create"} and (new or is_whole):
        facts = [
            f"{name} {value}" for name, value in _facts(new).items() if value and not isinstance(value, dict | list)
        ]
        details = ["external"] if record_of(new).get("external") else [*facts, *migrates]
        return "new" + (f" ({', '.join(details)})" if details else "")
    if operations == {"delete"} and (old or is_whole):
        if record_of(old).get("data") and (service := record_of(old).get("attachedTo")):
            return f"removed; its data stays on {service}"
        if old.get("kind") == "GrafanaFolder":
            return "removed; its folder stays" if record_of(old)["keepsFolder"] else "deleted, with its folder"
        return "deleted, with its data" if record_of(old).get("data") else "removed"
    phrases = list(_main_phrases(old, new)) if old and new else []
    phrases += _topic_phrases(changes)
    phrases += [*migrates, *_copy_phrases(changes)]
    for change in changes:
        if change.kind in _RUNS_PODS and change.old and change.new:
            if change.operation == "replace":
                phrases.append("is replaced")
            elif dig(change.old, "spec", "template") != dig(change.new, "spec", "template"):
                stops_first = dig(change.new, "spec", "strategy", "type") == "Recreate"
                phrases.append("restarts, with an outage" if stops_first else "restarts")
    if old and new and old["kind"] != new["kind"]:
        phrases.append("restarts")
    return "; ".join(dict.fromkeys(phrases)) or ", ".join(sorted({change.kind for change in changes})) + " changed"


def _topic_phrases(changes: list[Change]) -> Iterator[str]:
    spoken = [change for change in changes if _is_own_topic(change)]
    for change in spoken:
        topic = _TOPICS[change.kind]
        operations = {one.operation for one in spoken if _TOPICS[one.kind] == topic}
        verb = _VERBS.get(change.operation) if change.kind in _WATCHING and len(operations) == 1 else None
        yield f"{topic} {verb or 'changed'}"


def _copy_phrases(changes: list[Change]) -> Iterator[str]:
    """Of the servers and claims that stand beside the one in use, after a restore."""
    for change in changes:
        was, now = (names.PROTECTED in (dig(body, "metadata", "labels") or {}) for body in (change.old, change.new))
        if change.kind not in _COPIES or _is_main(change.old) or _is_main(change.new):
            continue
        if change.operation == "create":
            yield f"adds {change.name}"
        elif change.operation == "delete":
            yield f"deletes {change.name}, with its data"
        elif was and not now:
            yield f"{change.name} is NO LONGER protected from deletion"


def _job_phrase(change: Change) -> str:
    job = change.name.removeprefix(f"{change.part.name}-").rpartition("-")[0]
    return "runs its migration" if job == MIGRATE else f"runs its job {job}"


def _ready_made(change: Change) -> str:
    """Object by object, as Moorage does not know what they mean."""
    key = f"{change.kind}/{change.name}"
    if host := dig(change.new, "spec", "externalName"):
        return f"leads to {host}"
    if not (change.old and change.new):
        return f"adds {key}" if change.new else f"removes {key}"
    images = [[one["image"] for one in pod_of(body).get("containers", [])] for body in (change.old, change.new)]
    phrases = list(_label_phrases(*(dig(body, "metadata", "labels") or {} for body in (change.old, change.new))))
    if images[0] != images[1]:
        phrases.append(f"{', '.join(images[0])} {ARROW} {', '.join(images[1])}")
    return f"changes {key}" + (f" ({'; '.join(phrases)})" if phrases else "")


def _main(bodies: list[Json]) -> Json:
    """Of a collector's two Deployments, the one with the record."""
    return max(filter(_is_main, bodies), key=lambda body: bool(record_of(body)), default={})


def _is_main(body: Json) -> bool:
    return body.get("kind") in (*WORKLOAD_KINDS, "Namespace") or bool(record_of(body))


def _is_own_topic(change: Change) -> bool:
    """Labels and annotations change on all of a part's objects at once, and are spoken of once."""
    if change.kind not in _TOPICS:
        return False
    if change.kind == "ServiceAccount":
        return change.operation == "update" and any("annotations" in field.path for field in change.fields())
    spoken = (field for field in change.fields() if not field.path.startswith(("metadata", "spec.selector")))
    return change.operation != "update" or any(spoken)


def _facts(body: Json) -> Json:
    if body.get("kind") in WORKLOAD_KINDS:
        record = record_of(body)
        replicas = (
            "{min} to {max} on {trigger}".format(**record) if "scaler" in record else body["spec"].get("replicas")
        )
        return {
            "version": version_of(first_container(body)["image"]),
            "replicas": replicas,
            **{key: record.get(key) for key in ("rollout", "ui", "exportTo")},
        }
    facts = {_FACT_NAMES.get(key, key): value for key, value in record_of(body).items() if key not in _UNSPOKEN}
    if body.get("kind") == "Namespace":
        facts["policy"] = dig(body, "metadata", "labels", names.POLICY)
    return facts


def _main_phrases(old: Json, new: Json) -> Iterator[str]:
    before, after = record_of(old), record_of(new)
    if before.get("external") != after.get("external"):
        yield "becomes external" if after.get("external") else "moves into the cluster"
        return
    old_facts, new_facts = _facts(old), _facts(new)
    for name in {**old_facts, **new_facts}:
        was, now = old_facts.get(name), new_facts.get(name)
        if was != now:
            is_simple = not isinstance(was, dict | list) and not isinstance(now, dict | list)
            yield f"{name} {_or_none(was)} {ARROW} {_or_none(now)}" if is_simple else f"{name} changed"
    if new["kind"] in _COPIES and old["metadata"]["name"] != new["metadata"]["name"]:
        yield f"its users move from {old['metadata']['name']} to {new['metadata']['name']}"
    if before.get("rotation") != after.get("rotation"):
        yield "new passwords"
    yield from _label_phrases(dig(old, "metadata", "labels") or {}, dig(new, "metadata", "labels") or {})
    if new["kind"] in WORKLOAD_KINDS:
        yield from workload_phrases(old, new)
    elif _resources(old) != _resources(new) and "memory" not in new_facts:
        yield "resources changed"


def _label_phrases(old: Json, new: Json) -> Iterator[str]:
    if (names.PROTECTED in old) != (names.PROTECTED in new):
        yield "now protected from deletion" if names.PROTECTED in new else "NO LONGER protected from deletion"
    if old.get(names.OWNER) != new.get(names.OWNER):
        yield f"owner {old.get(names.OWNER)} {ARROW} {new.get(names.OWNER)}"


def _resources(body: Json) -> object:
    return dig(body, "spec", "resources") or first_container(body).get("resources")


def _release(change: Change) -> str:
    was, now = change.old.get("version"), change.new.get("version")
    if change.operation == "create":
        return f"installs {change.name} {now or ''}".strip()
    if change.operation == "delete":
        return f"{change.name} is left running, no longer managed"
    return f"{change.name} {was} {ARROW} {now}" if was != now else f"{change.name} is configured anew"


def _or_none(value: object) -> object:
    return "none" if value is None else value

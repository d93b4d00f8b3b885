"""Alerting rules: those that every namespace gets, and a team's own."""

import re
from collections.abc import Mapping, Sequence

from moorage.core.objects import Object, manifest, present
from moorage.core.promql import confined
from moorage.core.signals import Alert, fullness, series
from moorage.features.monitoring.scraping import API
from moorage.features.telemetry.spec import RuleSpec

# From one rule. Alertmanager is shared, and Prometheus drops everyone's alerts once its queue is full.
ALERT_LIMIT = 1000
_TEMPLATE = re.compile(r"(\{\{ *\$(?:value|labels\.[A-Za-z_][A-Za-z0-9_]*) *\}\})|\{(?=\{)")


def namespace_alerts(namespace: str) -> list[Alert]:
    """From kube-state-metrics and the kubelet, so they hold for every pod and volume, whoever made it."""
    waiting = series("kube_pod_container_status_waiting_reason", namespace, reason="CrashLoopBackOff")
    killed = series("kube_pod_container_status_last_terminated_reason", namespace, reason="OOMKilled")
    restarts = series("kube_pod_container_status_restarts_total", namespace)
    return [
        Alert(
            "CrashLooping",
            # Between two crashes it is not waiting.
            f"max by (pod, container) (max_over_time({waiting}[5m])) == 1",
            "{{ $labels.container }} in {{ $labels.pod }} keeps crashing.",
            lasting="10m",
        ),
        Alert(
            "OutOfMemory",
            f"max by (pod, container) (increase({restarts}[15m])) > 0 and on (pod, container) {killed} == 1",
            "{{ $labels.container }} in {{ $labels.pod }} was killed at its memory limit.",
            lasting="1m",
        ),
        Alert(
            "VolumeNearlyFull",
            f"{fullness(namespace, '.+')} > 0.85",
            "{{ $labels.persistentvolumeclaim }} is more than 85% full.",
            lasting="15m",
        ),
    ]


def own_alert(rule: RuleSpec, namespace: str) -> Alert:
    return Alert(rule.name, confined(rule.query, namespace), as_text(rule.summary), rule.severity, rule.lasting)


def as_text(summary: str) -> str:
    """A template can run queries of its own, so all but a value and a label is escaped."""
    return _TEMPLATE.sub(lambda match: match[1] or '{{ "{" }}', summary)


def prometheus_rule(name: str, alerts: Sequence[Alert], labels: Mapping[str, str]) -> Object:
    """`labels` say whose the alerts are, whatever their queries return."""
    rules = [
        present(
            alert=alert.name,
            expr=alert.query,
            **{"for": alert.lasting},
            labels={**labels, **present(part=alert.part), "severity": alert.severity},
            annotations=present(summary=alert.summary),
        )
        for alert in alerts
    ]
    group = {"name": name, "limit": ALERT_LIMIT, "rules": rules}
    return Object(manifest(API, "PrometheusRule", name, spec={"groups": [group]}))

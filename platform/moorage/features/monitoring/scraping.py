"""What Prometheus reads: pods' metrics, and probes of public hosts."""

from typing import NamedTuple

from moorage.core.models import Json
from moorage.core.network import Peer, network_policy
from moorage.core.objects import Object, manifest, present
from moorage.core.signals import SAMPLE_LIMIT, Alert, Scrape, series

API = "monitoring.coreos.com/v1"
_DAY = 24 * 3600


class UptimeProbe(NamedTuple):
    component: str
    urls: tuple[str, ...]
    interval_seconds: int = 60

    @property
    def per_minute(self) -> float:
        return len(self.urls) * 60 / self.interval_seconds


def monitor_name(target: Scrape) -> str:
    """The name has a dot, which no other part's object has, so it cannot clash."""
    return f"{target.label}.{target.name}"


def pod_monitor(target: Scrape, namespace: str) -> Object:
    relabelings: list[Json] = [
        # By number, since a container need not declare the port.
        *(
            _replace("__address__", f"{host}:{target.port}", sourceLabels=["__meta_kubernetes_pod_ip"], regex=address)
            for address, host in (("([^:]+)", "$1"), ("(.*:.*)", "[$1]"))
        ),
        # A pod is listed once for each container and port. With the same labels, those become one target.
        {"action": "labeldrop", "regex": "container"},
        _replace(target.label, target.name),
    ]
    endpoint = present(
        path=target.path,
        relabelings=relabelings,
        honorLabels=target.relays or None,
        # Whatever labels it keeps, it cannot speak for another namespace.
        metricRelabelings=[_replace("namespace", namespace)] if target.relays else None,
    )
    spec = {"selector": {"matchLabels": target.pods}, "sampleLimit": SAMPLE_LIMIT, "podMetricsEndpoints": [endpoint]}
    return Object(manifest(API, "PodMonitor", monitor_name(target), spec=spec))


def admission(target: Scrape, prometheus: Peer) -> list[Object]:
    return network_policy(monitor_name(target), target.pods, [prometheus.on(target.port)])


def probe(uptime: UptimeProbe, blackbox: str, module: str) -> Object:
    spec = {
        "prober": {"url": blackbox},
        "module": module,
        "interval": f"{uptime.interval_seconds}s",
        "targets": {"staticConfig": {"static": list(uptime.urls), "labels": {"component": uptime.component}}},
    }
    return Object(manifest(API, "Probe", f"uptime.{uptime.component}", spec=spec))


def probe_alerts(namespace: str) -> list[Alert]:
    success, expiry = (
        f"min by (component, instance) ({series(metric, namespace)})"
        for metric in ("probe_success", "probe_ssl_earliest_cert_expiry")
    )
    return [
        Alert("HostDown", f"{success} == 0", "{{ $labels.instance }} does not answer.", "critical"),
        Alert(
            "CertificateExpiring",
            f"{expiry} - time() < {7 * _DAY}",
            "The certificate of {{ $labels.instance }} expires within a week.",
            lasting="1h",
        ),
    ]


def _replace(label: str, value: str, **keys: object) -> Json:
    return {"action": "replace", "targetLabel": label, "replacement": value, **keys}

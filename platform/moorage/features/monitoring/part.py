"""All that the cluster's Prometheus does for one environment."""

from typing import Self

from pydantic import model_validator

from moorage.config.monitoring import PROMETHEUS, SLOTH, MonitoringSpec
from moorage.core import names
from moorage.core.models import Json
from moorage.core.network import Peer
from moorage.core.objects import Object, present
from moorage.core.part import PartArgs, PartType
from moorage.core.signals import Alert, Scrape
from moorage.core.wording import Wording
from moorage.features.monitoring import alerts, scraping, slos
from moorage.features.monitoring.routing import Receiver, routing_objects
from moorage.features.monitoring.scraping import UptimeProbe
from moorage.features.telemetry.spec import RuleSpec
from moorage.kinds import remote
from moorage.workload.signals import SloSpec


class MonitoringArgs(PartArgs):
    cluster: MonitoringSpec = MonitoringSpec()
    scrapes: tuple[Scrape, ...] = ()
    # Its pods, for network policy. With None, none is written.
    prometheus: Peer | None = None
    # Besides those that every namespace gets.
    alerts: tuple[Alert, ...] = ()
    rules: tuple[RuleSpec, ...] = ()
    # By component, then by name.
    slos: dict[str, dict[str, SloSpec]] = {}
    probes: tuple[UptimeProbe, ...] = ()
    receivers: tuple[Receiver, ...] = ()

    @model_validator(mode="after")
    def _probes_have_an_exporter(self) -> Self:
        if self.probes and not self.cluster.blackbox:
            raise ValueError("nothing would make the probes; set cluster=MonitoringSpec(blackbox=...)")
        return self

    @property
    def alert_labels(self) -> dict[str, str]:
        keys = {"system": names.SYSTEM, "environment": names.ENVIRONMENT, "owner": names.OWNER}
        return present(namespace=self.namespace, **{key: self.labels.get(label) for key, label in keys.items()})


class MonitoringType(PartType[MonitoringArgs]):
    name = "monitoring"
    label = None
    wording = Wording(
        {
            "PrometheusRule": "alerts",
            "PrometheusServiceLevel": "objectives",
            "PodMonitor": "scraping",
            "Probe": "uptime probes",
            "AlertmanagerConfig": "routing",
        },
        says_added=True,
    )

    def build(self, args: MonitoringArgs) -> list[Object]:
        namespace, labels, cluster = args.namespace, args.alert_labels, args.cluster
        usual = [
            *alerts.namespace_alerts(namespace),
            *args.alerts,
            *(scraping.probe_alerts(namespace) if args.probes else ()),
        ]
        own = [alerts.own_alert(rule, namespace) for rule in args.rules]
        read = [
            alerts.prometheus_rule(f"moorage.{args.name}", usual, labels),
            # Apart, since one rule that Prometheus refuses takes its whole object with it.
            *([alerts.prometheus_rule(f"own.{args.name}", own, labels)] if own else []),
            *(scraping.pod_monitor(target, namespace) for target in args.scrapes),
            *(slos.service_level(name, one, namespace, labels) for name, one in args.slos.items()),
            *(scraping.probe(one, str(cluster.blackbox), cluster.module) for one in args.probes),
            *routing_objects(f"moorage.{args.name}", args.receivers, labels.get("system"), cluster.mail_server),
        ]
        for built in read:
            built.body["metadata"]["labels"] = dict(cluster.labels)
        peer = args.prometheus
        return [*read, *(built for one in args.scrapes if peer for built in scraping.admission(one, peer))]

    def operators(self, args: MonitoringArgs) -> tuple[str, ...]:
        needs = {PROMETHEUS: True, SLOTH: args.slos, remote.OPERATOR: self.platform_paths(args)}
        return tuple(operator for operator, is_needed in needs.items() if is_needed)

    def platform_paths(self, args: MonitoringArgs) -> list[str]:
        return [one.entry.path for one in args.receivers if one.entry]

    def facts(self, args: MonitoringArgs) -> Json:
        return {"receivers": ", ".join(one.spec.type for one in args.receivers) or "none"}


MONITORING = MonitoringType()

"""What watches a namespace."""

from moorage.observe.collector import TelemetryArgs
from moorage.observe.monitoring import MONITORING, MonitoringArgs
from moorage.observe.telemetry import TELEMETRY
from moorage_components.children import Child, Children
from moorage_components.part import PartComponent


class Telemetry(PartComponent[TelemetryArgs]):
    """An OpenTelemetry collector. A Workload that `uses` it gets the OTEL_* variables."""

    part_type = TELEMETRY
    token = "Telemetry"

    deployment = Child("Deployment")
    service = Child("Service")


class Monitoring(PartComponent[MonitoringArgs]):
    """Scraping, alerts, objectives and probes. The cluster needs the Prometheus operator, and Sloth for objectives."""

    part_type = MONITORING
    token = "Monitoring"

    rules = Children("PrometheusRule")
    pod_monitors = Children("PodMonitor")

"""What watches a namespace."""

from moorage.features.monitoring.part import MONITORING, MonitoringArgs
from moorage.features.telemetry.collector import TelemetryArgs
from moorage.features.telemetry.part import TELEMETRY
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

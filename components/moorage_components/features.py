"""The components of the features: telemetry, monitoring, Grafana and secret stores."""

from moorage.features.grafana.accounts import token_secret
from moorage.features.grafana.args import GrafanaArgs
from moorage.features.grafana.part import GRAFANA
from moorage.features.monitoring.part import MONITORING, MonitoringArgs
from moorage.features.stores.part import STORE, StoreArgs
from moorage.features.telemetry.collector import TelemetryArgs
from moorage.features.telemetry.part import TELEMETRY
from moorage.kinds.remote import Remote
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


class GrafanaFolder(PartComponent[GrafanaArgs]):
    """A folder with its data sources, dashboards, alerts and service accounts. The folder outlives this resource."""

    part_type = GRAFANA
    token = "GrafanaFolder"
    outputs = ("folder_uid",)

    folder = Child("GrafanaFolder")
    dashboards = Children("GrafanaDashboard")

    @property
    def folder_uid(self) -> str:
        return self.args.uid()

    def secret_name_of(self, account: str) -> str:
        """The Secret whose key `token` holds that service account's token."""
        return token_secret(account)


class Store(PartComponent[StoreArgs]):
    """A secret store for one namespace, with an identity of its own. The cluster needs External Secrets."""

    part_type = STORE
    token = "Store"

    store = Child("ClusterSecretStore", "SecretStore")

    def remote(self, path: str) -> Remote:
        """For the `remote` of a secret or of an external resource."""
        if path not in self.args.entries:
            raise ValueError(f"'{path}' is not among this store's entries; add it there")
        return self.args.remote(path)

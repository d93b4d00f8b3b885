from moorage.features.grafana.accounts import token_secret
from moorage.features.grafana.args import GrafanaArgs
from moorage.features.grafana.part import GRAFANA
from moorage_components.children import Child, Children
from moorage_components.part import PartComponent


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

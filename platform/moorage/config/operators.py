"""The operators that a cluster can have, and the charts that Moorage installs them from."""

from dataclasses import dataclass, field
from typing import NamedTuple

from moorage.core.models import Json

_KEEP = {"helm.sh/resource-policy": "keep"}
_GATEWAY_API = "gateway.networking.k8s.io"
_NAME = "app.kubernetes.io/name"
# The chart's own, which also runs in the pods that it restores volumes through.
VELERO_IMAGE = "docker.io/velero/velero:v1.18.1"
# Each environment brings its own location and credentials.
_VELERO_VALUES = {
    "deployNodeAgent": True,
    "snapshotsEnabled": False,
    "credentials": {"useSecret": False},
    "configuration": {"backupStorageLocation": [], "volumeSnapshotLocation": []},
    "initContainers": [
        {
            "name": "velero-plugin-for-aws",
            "image": "docker.io/velero/velero-plugin-for-aws:v1.14.2",
            "volumeMounts": [{"name": "plugins", "mountPath": "/target"}],
        }
    ],
}

_PROMETHEUS_VALUES = {
    "grafana": {"enabled": False},
    "prometheus": {
        "prometheusSpec": {
            # Otherwise it reads only the objects of its own release.
            **{f"{kind}SelectorNilUsesHelmValues": False for kind in ("serviceMonitor", "podMonitor", "rule", "probe")},
            # An objective is over 30 days.
            "retention": "35d",
        }
    },
}


@dataclass(frozen=True)
class Chart:
    chart: str
    version: str
    repository: str | None = None
    values: Json = field(default_factory=dict)


class CustomKind(NamedTuple):
    group: str
    version: str
    kind: str
    plural: str
    # It stands in systems' namespaces; the others are the platform's.
    for_systems: bool = True
    namespaced: bool = True
    # Older versions of the operator lack it, and serve for all else.
    optional: bool = False

    @property
    def definition(self) -> str:
        return f"{self.plural}.{self.group}"


@dataclass(frozen=True)
class Operator:
    # Where it is installed by convention. No system may take this name.
    namespace: str | None = None
    # None for an operator that can only be `provided`.
    chart: Chart | None = None
    # The pods that call into systems' namespaces, which network policy must admit.
    pod_labels: dict[str, str] = field(default_factory=dict)
    # The kinds of it that Moorage writes.
    kinds: tuple[CustomKind, ...] = ()
    # The operators that its chart needs first.
    needs: tuple[str, ...] = ()


OPERATORS: dict[str, Operator] = {
    "cloudnative-pg": Operator(
        "cnpg-system",
        Chart("cloudnative-pg", "0.29.0", "https://cloudnative-pg.github.io/charts"),
        pod_labels={_NAME: "cloudnative-pg"},
        kinds=tuple(
            CustomKind("postgresql.cnpg.io", "v1", kind, f"{kind.lower()}s", optional=kind != "Cluster")
            for kind in ("Cluster", "Backup", "ScheduledBackup", "Database", "DatabaseRole")
        ),
    ),
    "nack": Operator(
        "nack-system",
        Chart(
            "nack",
            "0.34.0",
            "https://nats-io.github.io/k8s/helm/charts/",
            {"jetstream": {"controlLoop": True}},
        ),
        pod_labels={"app": "nack"},
        kinds=tuple(
            CustomKind("jetstream.nats.io", "v1beta2", kind, f"{kind.lower()}s")
            for kind in ("Account", "Stream", "Consumer")
        ),
    ),
    "external-secrets": Operator(
        "external-secrets",
        Chart(
            "external-secrets",
            "2.9.0",
            "https://charts.external-secrets.io",
            {"crds": {"annotations": _KEEP}},
        ),
        kinds=(
            CustomKind("external-secrets.io", "v1", "ExternalSecret", "externalsecrets"),
            CustomKind(
                "external-secrets.io",
                "v1",
                "ClusterSecretStore",
                "clustersecretstores",
                for_systems=False,
                namespaced=False,
                optional=True,
            ),
        ),
    ),
    "cert-manager": Operator(
        "cert-manager",
        Chart("oci://quay.io/jetstack/charts/cert-manager", "v1.21.1", values={"crds": {"enabled": True}}),
        kinds=(
            CustomKind("cert-manager.io", "v1", "Certificate", "certificates"),
            CustomKind("cert-manager.io", "v1", "Issuer", "issuers", for_systems=False),
        ),
    ),
    # Its chart brings the Gateway API's definitions too.
    "envoy-gateway": Operator(
        "envoy-gateway-system",
        Chart("oci://docker.io/envoyproxy/gateway-helm", "v1.9.0"),
        kinds=(CustomKind("gateway.envoyproxy.io", "v1alpha1", "SecurityPolicy", "securitypolicies"),),
    ),
    "gateway-api": Operator(
        kinds=(
            CustomKind(_GATEWAY_API, "v1", "HTTPRoute", "httproutes"),
            CustomKind(_GATEWAY_API, "v1", "ListenerSet", "listenersets", optional=True),
            CustomKind(_GATEWAY_API, "v1", "Gateway", "gateways", for_systems=False),
            CustomKind(_GATEWAY_API, "v1", "GatewayClass", "gatewayclasses", for_systems=False, namespaced=False),
        )
    ),
    "argo-rollouts": Operator(
        "argo-rollouts",
        Chart("argo-rollouts", "2.41.0", "https://argoproj.github.io/argo-helm"),
        kinds=tuple(
            CustomKind("argoproj.io", "v1alpha1", kind, f"{kind.lower()}s") for kind in ("Rollout", "AnalysisTemplate")
        ),
    ),
    "barman-cloud": Operator(
        "cnpg-system",
        Chart("plugin-barman-cloud", "0.7.0", "https://cloudnative-pg.github.io/charts"),
        kinds=(CustomKind("barmancloud.cnpg.io", "v1", "ObjectStore", "objectstores"),),
        needs=("cert-manager", "cloudnative-pg"),
    ),
    "grafana-operator": Operator(
        "grafana-operator",
        # Otherwise Helm would never upgrade its definitions.
        Chart("oci://ghcr.io/grafana/helm-charts/grafana-operator", "5.24.0", values={"crds": {"immutable": False}}),
        kinds=tuple(
            CustomKind("grafana.integreatly.org", "v1beta1", f"Grafana{kind}", f"grafana{kind.lower()}s", for_systems)
            for for_systems, kinds in (
                (True, ("Dashboard", "AlertRuleGroup", "ContactPoint", "MuteTiming")),
                (False, ("", "Folder", "Datasource", "ServiceAccount")),
            )
            for kind in kinds
        ),
    ),
    "k6-operator": Operator("k6-operator"),
    "keda": Operator(
        "keda",
        Chart("keda", "2.20.2", "https://kedacore.github.io/charts", {"crds": {"additionalAnnotations": _KEEP}}),
        pod_labels={"app": "keda-operator"},
        kinds=tuple(
            CustomKind("keda.sh", "v1alpha1", kind, f"{kind.lower()}s")
            for kind in ("ScaledObject", "TriggerAuthentication")
        ),
    ),
    "keycloak": Operator(),
    "kyverno": Operator("kyverno"),
    "metrics-server": Operator(
        "kube-system", Chart("metrics-server", "3.13.1", "https://kubernetes-sigs.github.io/metrics-server/")
    ),
    "mongodb-community": Operator(),
    "prometheus-operator": Operator(
        "monitoring",
        Chart("oci://ghcr.io/prometheus-community/charts/kube-prometheus-stack", "88.5.3", values=_PROMETHEUS_VALUES),
        pod_labels={_NAME: "prometheus"},
        kinds=(
            *(
                CustomKind("monitoring.coreos.com", "v1", kind, f"{kind.lower()}s")
                for kind in ("PodMonitor", "PrometheusRule", "Probe")
            ),
            CustomKind("monitoring.coreos.com", "v1alpha1", "AlertmanagerConfig", "alertmanagerconfigs"),
        ),
    ),
    "rabbitmq-cluster": Operator(
        "rabbitmq-system",
        pod_labels={_NAME: "rabbitmq-cluster-operator"},
        kinds=(CustomKind("rabbitmq.com", "v1beta1", "RabbitmqCluster", "rabbitmqclusters"),),
    ),
    "rabbitmq-topology": Operator(
        "rabbitmq-system",
        pod_labels={_NAME: "messaging-topology-operator"},
        kinds=tuple(
            CustomKind("rabbitmq.com", "v1beta1", kind, f"{kind.lower()}s") for kind in ("Vhost", "User", "Permission")
        ),
    ),
    "seaweedfs": Operator(
        "seaweedfs-operator",
        Chart("seaweedfs-operator", "0.1.39", "https://seaweedfs.github.io/seaweedfs-operator/"),
        pod_labels={_NAME: "seaweedfs-operator"},
        kinds=tuple(
            CustomKind("seaweed.seaweedfs.com", "v1", kind, f"{kind.lower()}s") for kind in ("Seaweed", "Bucket")
        ),
    ),
    "sloth": Operator(
        "monitoring",
        # Its plugins would be pulled from a branch on GitHub at every start.
        Chart("sloth", "0.16.0", "https://slok.github.io/sloth", {"commonPlugins": {"enabled": False}}),
        kinds=(CustomKind("sloth.slok.dev", "v1", "PrometheusServiceLevel", "prometheusservicelevels"),),
        needs=("prometheus-operator",),
    ),
    "velero": Operator(
        "velero",
        Chart("velero", "12.1.0", "https://vmware-tanzu.github.io/helm-charts", _VELERO_VALUES),
        kinds=tuple(
            CustomKind("velero.io", "v1", kind, f"{kind.lower()}s", for_systems=False)
            for kind in (
                "Schedule",
                "BackupStorageLocation",
                "Backup",
                "Restore",
                "PodVolumeBackup",
                "PodVolumeRestore",
            )
        ),
    ),
}

CUSTOM_KINDS = [kind for operator in OPERATORS.values() for kind in operator.kinds]

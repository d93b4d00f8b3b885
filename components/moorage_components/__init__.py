"""Moorage's ComponentResources. Each works alone in any Pulumi program."""

from moorage.config.grafana import CredentialSpec, DataSourceSpec, FolderGrantSpec
from moorage.config.monitoring import MonitoringSpec, ReceiverSpec, SmtpSpec
from moorage.config.secret_backend import SecretBackendSpec
from moorage.core.models import Resources
from moorage.core.network import Peer, component_peer
from moorage.core.signals import Alert, Panel, Scrape
from moorage.features.backup.part import BackupArgs
from moorage.features.grafana.args import GrafanaArgs
from moorage.features.grafana.spec import ContactPointSpec, GrafanaAccountSpec, GrafanaRuleSpec, MuteTimingSpec
from moorage.features.monitoring.part import MonitoringArgs
from moorage.features.monitoring.routing import Receiver
from moorage.features.monitoring.scraping import UptimeProbe
from moorage.features.repositories.args import RepositoryArgs, Starter
from moorage.features.stores.part import StoreArgs
from moorage.features.telemetry.collector import TelemetryArgs
from moorage.features.telemetry.spec import RuleSpec
from moorage.kinds.backup import Backup, Target
from moorage.kinds.broker import BrokerArgs, BrokerUser
from moorage.kinds.bucket import BucketArgs
from moorage.kinds.cache import CacheArgs
from moorage.kinds.database import DatabaseArgs, DatabaseTenantArgs
from moorage.kinds.described import DescribedArgs
from moorage.kinds.rabbitmq import AccessSpec, Login, RabbitArgs, RabbitTenantArgs
from moorage.kinds.remote import Remote
from moorage.kinds.shared_service import Service
from moorage.tenancy.environment import EnvironmentArgs
from moorage.workload.expose.hosts import HostArgs
from moorage.workload.expose.reads import PublicReadsArgs
from moorage.workload.expose.spec import Auth, Gateway, Route
from moorage.workload.ports import PortSpec
from moorage.workload.probes import Probes
from moorage.workload.raw.part import ManifestsArgs
from moorage.workload.run.job_specs import JobSpec, MigrateSpec
from moorage.workload.run.rollouts import RolloutSpec
from moorage.workload.run.scaling import Scale
from moorage.workload.secrets import SecretArgs
from moorage.workload.signals import SloSpec
from moorage.workload.volumes import VolumeArgs
from moorage_components.args import AliasArgs, ConfigSpec, ContainerSpec, ServiceAccountSpec, SidecarSpec, WorkloadArgs
from moorage_components.described import Described
from moorage_components.environment import Environment
from moorage_components.features import GrafanaFolder, Monitoring, Store, Telemetry
from moorage_components.objects import KubernetesObject
from moorage_components.resources import (
    AttachedDatabase,
    AttachedRabbitMQ,
    Broker,
    Bucket,
    Cache,
    Database,
    EnvironmentBackup,
    ExternalService,
    Host,
    Manifests,
    PublicReads,
    RabbitMQ,
    Secret,
    Volume,
)
from moorage_components.system import System, SystemArgs
from moorage_components.workload import Workload

__all__ = [
    "AccessSpec",
    "Alert",
    "AliasArgs",
    "AttachedDatabase",
    "AttachedRabbitMQ",
    "Auth",
    "Backup",
    "BackupArgs",
    "Broker",
    "BrokerArgs",
    "BrokerUser",
    "Bucket",
    "BucketArgs",
    "Cache",
    "CacheArgs",
    "ConfigSpec",
    "ContactPointSpec",
    "ContainerSpec",
    "CredentialSpec",
    "DataSourceSpec",
    "Database",
    "DatabaseArgs",
    "DatabaseTenantArgs",
    "Described",
    "DescribedArgs",
    "Environment",
    "EnvironmentArgs",
    "EnvironmentBackup",
    "ExternalService",
    "FolderGrantSpec",
    "Gateway",
    "GrafanaAccountSpec",
    "GrafanaArgs",
    "GrafanaFolder",
    "GrafanaRuleSpec",
    "Host",
    "HostArgs",
    "JobSpec",
    "KubernetesObject",
    "Login",
    "Manifests",
    "ManifestsArgs",
    "MigrateSpec",
    "Monitoring",
    "MonitoringArgs",
    "MonitoringSpec",
    "MuteTimingSpec",
    "Panel",
    "Peer",
    "PortSpec",
    "Probes",
    "PublicReads",
    "PublicReadsArgs",
    "RabbitArgs",
    "RabbitMQ",
    "RabbitTenantArgs",
    "Receiver",
    "ReceiverSpec",
    "Remote",
    "RepositoryArgs",
    "Resources",
    "RolloutSpec",
    "Route",
    "RuleSpec",
    "Scale",
    "Scrape",
    "Secret",
    "SecretArgs",
    "SecretBackendSpec",
    "Service",
    "ServiceAccountSpec",
    "SidecarSpec",
    "SloSpec",
    "SmtpSpec",
    "Starter",
    "Store",
    "StoreArgs",
    "System",
    "SystemArgs",
    "Target",
    "Telemetry",
    "TelemetryArgs",
    "UptimeProbe",
    "Volume",
    "VolumeArgs",
    "Workload",
    "WorkloadArgs",
    "component_peer",
]


def __getattr__(name: str) -> object:
    """Repository is imported on first use, so that a cluster's stack never loads the GitHub SDK."""
    if name != "Repository":
        raise AttributeError(name)
    from moorage_components.repository import Repository

    return Repository

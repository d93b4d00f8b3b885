"""One system in one environment on one cluster: what all of its parts are resolved against."""

from dataclasses import dataclass
from functools import cached_property

from moorage.config.pins import Pin, Pins
from moorage.config.stacks import Cluster
from moorage.core import names
from moorage.core.models import Json
from moorage.core.part import PartId
from moorage.core.problems import shown
from moorage.fleet.sources import Sources
from moorage.kinds.remote import Remote
from moorage.registry.entry import Entry
from moorage.registry.spec import EnvironmentSpec
from moorage.source.document import Where
from moorage.workload.spec import ComponentSpec, InstanceSpec


@dataclass(frozen=True)
class Scope:
    sources: Sources
    entry: Entry
    environment: str
    cluster: Cluster
    # It is deployed, and not as a short-lived environment.
    is_lasting: bool

    @property
    def spec(self) -> EnvironmentSpec:
        return self.entry.spec.environments[self.environment]

    @property
    def where(self) -> Where:
        return self.entry.where.at("environments", self.environment)

    @property
    def is_short_lived(self) -> bool:
        return self.spec.expires is not None and not self.is_lasting

    @property
    def pins(self) -> Pins:
        return self.sources.pins[self.entry.name, self.environment]

    @cached_property
    def namespace(self) -> str:
        return names.namespace_of(self.entry.name, self.environment)

    @cached_property
    def running(self) -> dict[str, ComponentSpec]:
        return self.entry.running_in(self.environment)

    @cached_property
    def instances(self) -> dict[str, ComponentSpec]:
        """The components that run here, with their instances' keys."""
        return {name: spec.in_instance(self.overrides(name)) for name, spec in self.running.items()}

    def overrides(self, component: str) -> InstanceSpec:
        """What the component's instance here sets."""
        return self.entry.instances(self.running[component])[self.environment]

    def pin(self, component: str) -> Pin | None:
        return self.pins.by_component.get(self.entry.pin_holder(component))

    @cached_property
    def labels(self) -> dict[str, str]:
        return {
            names.SYSTEM: self.entry.name,
            names.ENVIRONMENT: self.environment,
            names.CLUSTER: self.cluster.name,
            names.OWNER: self.entry.spec.owner,
        }

    def part_id(self, type_name: str, name: str) -> PartId:
        return PartId(self.entry.name, self.environment, type_name, name)

    def fill(self, template: str, **values: str) -> str:
        return names.fill(template, system=self.entry.name, env=self.environment, **values)

    def common_args(self, label: str, name: str, object_name: str) -> Json:
        deletable = self.sources.policy.allows_deleting(self.entry.name, self.environment, name, self.sources.today)
        return {
            "namespace": self.namespace,
            "name": object_name,
            "labels": {**self.labels, label: name},
            "protect": not (deletable or self.is_short_lived),
        }

    def remote(self, path: str, refresh_interval: str, where: Where) -> Remote:
        store = self.entry.spec.secret_store or self.cluster.spec.secret_store
        if store is None:
            where.error(
                f"the cluster {shown(self.cluster.name)} has no secret store to read this from; "
                f"set secretStore in {self.cluster.file}, or on the system"
            )
            return Remote(store="", path=path)
        return Remote(store=store.name, store_kind=store.kind, path=path, refresh_interval=refresh_interval)

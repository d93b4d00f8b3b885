from typing import Self

from pydantic import model_validator

from moorage.config.policy import BUILT_IN_PROFILE
from moorage.core.binding import Binding
from moorage.core.models import Resources
from moorage.core.network import Peer
from moorage.core.part import PartArgs
from moorage.core.scalars import Port, Replicas, VariableName
from moorage.workload.configs import ConfigSpec
from moorage.workload.expose.spec import Gateway, Route
from moorage.workload.ports import PortName, PortSpec
from moorage.workload.probes import Probes
from moorage.workload.run.scaling import Scale
from moorage.workload.run.tasks import JobSpec, MigrateSpec
from moorage.workload.spec import DEFAULT_PORT, DEFAULT_USER, UserId
from moorage.workload.volumes import Mount, MountPath


class WorkloadArgs(PartArgs):
    # With its tag or digest.
    image: str
    # None for a worker, which gets no Service.
    port: Port | None = DEFAULT_PORT
    # The main port speaks gRPC.
    grpc: bool = False
    ports: dict[PortName, PortSpec] = {}
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    replicas: Replicas = 1
    # With this, `replicas` is not used.
    scale: Scale | None = None
    resources: Resources = BUILT_IN_PROFILE
    probes: Probes = Probes()
    user: UserId = DEFAULT_USER
    # Scratch folders, and mounted claims, by name.
    volumes: dict[str, MountPath] = {}
    mounts: dict[str, Mount] = {}
    configs: dict[str, ConfigSpec] = {}
    jobs: dict[str, JobSpec] = {}
    migrate: MigrateSpec | None = None
    env: dict[VariableName, str] = {}
    bindings: tuple[Binding, ...] = ()
    secret_refs: tuple[str, ...] = ()
    image_pull_secrets: tuple[str, ...] = ()
    routes: tuple[Route, ...] = ()
    gateway: Gateway | None = None
    # Who may connect. With nobody listed and open egress, it gets no NetworkPolicy.
    clients: tuple[Peer, ...] = ()
    # None leaves egress open. Otherwise it reaches DNS, its bindings' endpoints, and these.
    egress: tuple[Peer, ...] | None = None

    @property
    def most_replicas(self) -> int:
        return self.scale.max if self.scale else self.replicas

    @model_validator(mode="after")
    def _routes_can_be_served(self) -> Self:
        if self.routes and not (self.gateway and self.port):
            raise ValueError("routes need a gateway and a port")
        return self

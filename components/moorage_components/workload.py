from collections.abc import Sequence
from typing import Any

import pulumi

from moorage.core import names
from moorage.core.objects import Object
from moorage.workload.args import WorkloadArgs
from moorage.workload.part import WORKLOAD
from moorage.workload.variables import variable_faults
from moorage_components.children import Child, Children
from moorage_components.objects import DEFAULT_WAIT_SECONDS
from moorage_components.part import PartComponent, named


class Workload(PartComponent[WorkloadArgs]):
    """A hardened Deployment, with its ServiceAccount, Service, routes and NetworkPolicy.

    It gets the variables of each Database, Cache, Broker, Secret or Workload in `uses`, and starts after it.
    """

    part_type = WORKLOAD
    token = "Workload"
    outputs = ("url",)

    deployment = Child("Deployment", "Rollout")
    service = Child("Service")
    service_account = Child("ServiceAccount")
    autoscaler = Child("HorizontalPodAutoscaler", "ScaledObject")
    routes = Children("HTTPRoute", "Ingress")
    config_maps = Children("ConfigMap")
    jobs = Children("Job", "CronJob")

    def __init__(
        self,
        name: str,
        args: WorkloadArgs,
        opts: pulumi.ResourceOptions | None = None,
        *,
        uses: Sequence[PartComponent[Any]] = (),
        after: Sequence[pulumi.Resource] = (),
        wait: int = DEFAULT_WAIT_SECONDS,
    ) -> None:
        args = named(args, name)
        if strangers := [used.args.name for used in uses if used.namespace != args.namespace]:
            raise ValueError(f"{args.name} cannot use {', '.join(strangers)}; put them in its namespace")
        args = args.but(bindings=(*args.bindings, *(used.binding(args.name) for used in uses)))
        needed = [resource for used in uses for resource in used.resources]
        super().__init__(name, args, opts, after=[*after, *needed], wait=wait)

    def _build(self, args: WorkloadArgs) -> list[Object]:
        if faults := [f"{fault.variable or 'env'}: {fault.message}" for fault in variable_faults(args)]:
            raise ValueError(f"{args.name}: {'; '.join(faults)}")
        return super()._build(args)

    @property
    def url(self) -> str | None:
        """Within the cluster. A worker has none."""
        return f"http://{names.service_host(self.args.name, self.namespace)}" if self.args.port else None

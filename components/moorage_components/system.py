from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pulumi

from moorage.core.part import PartId
from moorage.core.problems import InvalidFiles, errors
from moorage.guard.verdict import judge
from moorage.link.load import load_sources
from moorage.link.plan import EnvironmentPlan
from moorage.link.single import as_repository
from moorage_components.environment import Environment, Operators
from moorage_components.objects import DEFAULT_WAIT_SECONDS, child_name
from moorage_components.part import TYPE_PREFIX, PartComponent, own_dependencies


@dataclass(frozen=True)
class SystemArgs:
    environments: Sequence[EnvironmentPlan]

    @classmethod
    def from_entry(
        cls,
        entry: Mapping[str, Any],
        *,
        cluster_name: str,
        cluster: Mapping[str, Any],
        pins: Mapping[str, Any],
        policy: Mapping[str, Any] | None = None,
    ) -> Self:
        """Each mapping is what its file would hold; `pins` is by environment. Raises InvalidFiles."""
        verdict = judge(load_sources(as_repository(entry, cluster_name, cluster, pins, policy)))
        if errors(verdict.problems):
            raise InvalidFiles(errors(verdict.problems))
        (system,) = verdict.plan.values()
        return cls(system.on(cluster_name))


class System(pulumi.ComponentResource):
    """All that one registry entry runs on one cluster."""

    token = "System"

    def __init__(
        self,
        name: str,
        args: SystemArgs,
        opts: pulumi.ResourceOptions | None = None,
        *,
        operators: Operators | None = None,
        neighbours: Mapping[PartId, PartComponent[Any]] | None = None,
        wait: int = DEFAULT_WAIT_SECONDS,
    ) -> None:
        super().__init__(TYPE_PREFIX + self.token, name, None, opts)
        self.environments = {
            plan.name: Environment(
                child_name(name, plan.name),
                plan.args,
                pulumi.ResourceOptions(parent=self),
                parts=plan.parts,
                operators=operators,
                neighbours=neighbours,
                after=own_dependencies(opts),
                wait=wait,
            )
            for plan in args.environments
        }
        self.namespaces = {stage: environment.namespace for stage, environment in self.environments.items()}
        self.register_outputs({"namespaces": self.namespaces})

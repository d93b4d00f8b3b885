"""Refuses a run that would take many systems down at once, as a slip in a glob or a lost folder would."""

from collections.abc import Mapping

from moorage.core.part import Part
from moorage.guard.deployed import Deployed, DeployedSystem
from moorage.guard.transitions import Authority
from moorage.workload.part import WORKLOAD


def too_many_removals(deployed: Deployed, new: Mapping[str, list[Part]], authority: Authority) -> list[str]:
    """The systems to refuse. `new` has the parts of each deployed system that is not held already."""
    losing = [
        name
        for name, parts in new.items()
        if any(
            not authority.policy.allows_deleting(name, environment, None, authority.today)
            for environment in _emptied(deployed.systems[name], parts)
        )
    ]
    return sorted(losing) if len(losing) > authority.policy.max_removals else []


def _emptied(old: DeployedSystem, new: list[Part]) -> set[str]:
    """The environments that go, or that lose their last workload."""
    gone = {key.environment for key in old.parts} - {part.id.environment for part in new}
    served = {key.environment for key in old.parts if key.type == WORKLOAD.name}
    return gone | (served - {part.id.environment for part in new if part.type is WORKLOAD})

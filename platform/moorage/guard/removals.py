"""Refuses a run that would take many systems down at once, as a slip in a glob or a lost folder would."""

from collections.abc import Mapping

from moorage.core.part import Part
from moorage.guard.deployed import Deployed, DeployedSystem
from moorage.guard.transitions import Authority
from moorage.workload.part import WORKLOAD


def too_many_removals(deployed: Deployed, new: Mapping[str, list[Part]], authority: Authority) -> dict[str, list[str]]:
    """The environments to keep, by system. `new` has the parts of each deployed system that is not held already."""
    losing = {}
    for name, parts in sorted(new.items()):
        emptied = _emptied(deployed.systems[name], parts)
        if unasked := [
            one for one in sorted(emptied) if not authority.policy.allows_deleting(name, one, None, authority.today)
        ]:
            losing[name] = unasked
    return {} if authority.policy.allows_removing(losing.keys()) else losing


def _emptied(old: DeployedSystem, new: list[Part]) -> set[str]:
    """The environments that go, or that lose their last workload. Empty and short-lived ones do not count."""
    gone = {key.environment for key in old.parts if key.name} - {part.id.environment for part in new}
    served = {key.environment for key in old.parts if key.type == WORKLOAD.name}
    unserved = served - {part.id.environment for part in new if part.type is WORKLOAD}
    return (gone | unserved) - old.short_lived

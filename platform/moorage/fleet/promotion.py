"""Who moves a version into an environment: a person, or the workflow."""

from moorage.core.part import PartId
from moorage.fleet.sources import Sources
from moorage.registry.entry import Entry
from moorage.workload.part import WORKLOAD
from moorage.workload.spec import MANUAL


def promotion_rule(entry: Entry, environment: str, component: str | None = None) -> str | None:
    """None for the first of several environments, where versions are pinned and not promoted."""
    order = list(entry.spec.environments)
    if environment == order[0]:
        return None
    instance = (
        entry.instances(entry.components[component]).get(environment)
        if component in entry.components
        else None
    )
    return (instance and instance.promote) or entry.spec.environments[environment].promote or MANUAL


def needs_approval(sources: Sources, cluster: str, part: PartId) -> bool:
    """Where no rule says, as for a removed environment or the cluster's own objects, its tier does."""
    entry = sources.entries.get(part.system)
    is_known = entry is not None and part.environment in entry.spec.environments
    rule = (
        entry
        and is_known
        and promotion_rule(entry, part.environment, part.name if part.type == WORKLOAD.name else None)
    )
    return rule == MANUAL if rule else sources.clusters[cluster].spec.tier == "upper"

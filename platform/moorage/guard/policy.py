"""An entry against policy.yaml, and policy.yaml against what it was."""

from moorage.config.policy import POLICY_FILE
from moorage.core import names
from moorage.core.problems import Severity, remedy, shown
from moorage.fleet.plan import EnvironmentPlan, SystemPlan
from moorage.fleet.resolve import allowed_registries, is_allowed
from moorage.fleet.sources import Sources
from moorage.guard.deployed import Deployed
from moorage.guard.limits import check_limits
from moorage.registry.entry import Entry


def check_policy(sources: Sources, entry: Entry, system: SystemPlan) -> None:
    policy = sources.policy
    if policy.owners is not None and system.owner not in policy.owners and entry.has_owner:
        advice = remedy(system.owner, policy.owners, f"ask the platform team to add it to {POLICY_FILE}")
        entry.where.at("owner").error(f"unknown owner {shown(system.owner)}; {advice}")
    allowed = allowed_registries(sources, entry)
    for index, prefix in enumerate(entry.spec.registries):
        if allowed is not None and not any(names.is_under(prefix.rstrip("/"), one) for one in allowed):
            advice = remedy(prefix, policy.extra_registries, "ask the platform team to add it to extraRegistries")
            entry.where.at("registries", index).error(f"{POLICY_FILE} does not allow {shown(prefix)}; {advice}")
    for environment in system.environments:
        tier = sources.clusters[environment.cluster].spec.tier
        if environment.args.policy == "off" and tier == "upper" and not policy.grants(system.name).policy_off:
            entry.where.at("environments", environment.name, "policy").error(
                f"'off' on the upper cluster {shown(environment.cluster)} needs the platform team's permission; "
                f"use audit or enforce, or ask for systems.{system.name}.policyOff in {POLICY_FILE}"
            )
        if environment.args.policy != "off":
            _check_images(sources, entry, environment, allowed)
        if tier in policy.tiers:
            check_limits(environment, tier, policy.tiers[tier])


def check_policy_is_whole(sources: Sources, deployed: Deployed) -> None:
    if deployed.policy_keys is None:
        return
    where = sources.policy_where
    if sources.stated_policy is None:
        where.error("the file is missing, and the cluster was deployed with one; restore it")
        return
    for key in sorted(set(deployed.policy_keys) - sources.policy.model_fields_set):
        lifted = "{}" if key == "tiers" else "any"
        where.at(key).error(
            f"this key was in force and is now missing; restore it, or write `{key}: {lifted}` to lift it"
        )


def _check_images(sources: Sources, entry: Entry, environment: EnvironmentPlan, allowed: list[str] | None) -> None:
    """The same rules as the admission policy, with the same weight."""
    severity: Severity = "error" if environment.args.policy == "enforce" else "warning"
    # Auditing needs nobody's permission, so on an upper cluster it must not open the platform's list.
    is_upper = sources.clusters[environment.cluster].spec.tier == "upper"
    pins = sources.pins[entry.name, environment.name]
    for name, component in entry.pinnable_in(environment.name).items():
        pin = pins.by_component.get(name)
        if pin and pin.tag == "latest" and not pin.digest:
            pins.where.at(name, "tag").report(
                severity, "'latest' can change with no preview; pin a version, or add the image's digest"
            )
        if (
            allowed is not None
            and (component.image or component.repo)
            and not is_allowed(component.repository, allowed)
        ):
            extra = next(
                (one for one in sources.policy.extra_registries if is_allowed(component.repository, [one])),
                None,
            )
            advice = (
                f"add {shown(extra)} to the system's registries"
                if extra
                else f"use one from {', '.join(allowed) or 'nowhere'}, or ask the platform team to change {POLICY_FILE}"
            )
            entry.where.at("components", name, "image" if component.image else "repo").report(
                "error" if is_upper else severity,
                f"the image {shown(component.repository)} is from a registry that is not allowed; {advice}",
            )

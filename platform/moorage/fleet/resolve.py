"""One entry to one SystemPlan."""

from collections.abc import Container

from moorage.config.stacks import Cluster
from moorage.core import names
from moorage.core.part import Part, PartId
from moorage.core.problems import shown
from moorage.fleet.offers import Offers, offers_of
from moorage.fleet.plan import EnvironmentPlan, Origin, SystemPlan
from moorage.fleet.promotion import promotion_rules
from moorage.fleet.resources import resource_parts, secret_parts
from moorage.fleet.scope import Scope
from moorage.fleet.sources import Sources
from moorage.fleet.volumes import volume_parts
from moorage.fleet.workloads import workload_part
from moorage.kinds.remote import Remote
from moorage.registry.entry import Entry
from moorage.registry.secrets import Declared, declared_secrets
from moorage.tenancy.environment import ENVIRONMENT, EnvironmentArgs
from moorage.tenancy.rbac import owner_role_name
from moorage.workload.part import WORKLOAD


def resolve_system(
    sources: Sources, entry: Entry, homes: dict[str, Cluster], offers: Offers, lasting: Container[str]
) -> SystemPlan:
    """`homes` has the cluster of each environment that could be placed. `lasting` are deployed for good."""
    secrets = declared_secrets(entry)
    scopes = (
        Scope(sources, entry, environment, cluster, environment in lasting) for environment, cluster in homes.items()
    )
    environments = tuple(_environment(scope, secrets, offers) for scope in scopes if _namespace_fits(scope))
    return SystemPlan(entry.name, entry.spec.owner, environments, entry.where)


def allowed_registries(sources: Sources, entry: Entry) -> list[str] | None:
    policy = sources.policy
    if policy.registries is None:
        return None
    granted = (
        own
        for own in entry.spec.registries
        if any(names.is_under(own.rstrip("/"), extra) for extra in policy.extra_registries)
    )
    return [prefix.rstrip("/") for prefix in (*policy.registries, *granted)]


def is_allowed(image: str, registries: list[str]) -> bool:
    return any(names.is_under(names.image_repository(image), prefix) for prefix in registries)


def _namespace_fits(scope: Scope) -> bool:
    excess = len(scope.namespace) - names.LABEL_LIMIT
    if excess > 0:
        scope.where.error(
            f"the namespace {shown(scope.namespace)} would have more than {names.LABEL_LIMIT} characters; "
            f"shorten the system's or the environment's name by {excess}",
            on_key=True,
        )
    return excess <= 0


def _environment(scope: Scope, secrets: dict[str, Declared], offers: Offers) -> EnvironmentPlan:
    _check_expiry(scope)
    backing = [*volume_parts(scope), *resource_parts(scope), *secret_parts(scope, secrets)]
    by_name = {part.id.name: part for part, _ in backing}
    # One that shares an image comes after its holder, whose migration it may wait for.
    in_order = sorted(scope.running, key=lambda name: scope.running[name].image_from is not None)
    workloads = [workload_part(scope, name, by_name, offers) for name in in_order]
    pinned = set(filter(scope.pin, scope.running))
    parts = (*by_name.values(), *(part for part, _ in workloads if part.id.name in pinned))
    frame = Part(scope.part_id(ENVIRONMENT.name, ""), ENVIRONMENT, _frame_args(scope, parts))
    origins: dict[PartId, Origin] = {part.id: origin for part, origin in (*backing, *workloads)}
    for part in by_name.values():
        _check_operators(scope, part, origins[part.id])
    return EnvironmentPlan(
        name=scope.environment,
        cluster=scope.cluster.name,
        frame=frame,
        parts=parts,
        not_deployed=tuple(part for part, _ in workloads if part.id.name not in pinned),
        origins={frame.id: Origin(scope.where), **origins},
    )


def _check_expiry(scope: Scope) -> None:
    if scope.spec.expires is None:
        return
    where = scope.where.at("expires")
    if scope.cluster.spec.tier != "dev":
        where.error(
            f"only an environment on a dev cluster may expire, and {shown(scope.cluster.name)} is upper; "
            "remove this key"
        )
    elif scope.spec.is_due(scope.sources.today):
        where.warn(
            f"this environment expired on {scope.spec.expires}; run `moorage expire` to remove it, or set a later date"
        )
    if scope.is_lasting:
        where.warn(
            "it was deployed without expires, so its data stays protected; "
            "deleting that needs `deletions` in policy.yaml"
        )


def _frame_args(scope: Scope, parts: tuple[Part, ...]) -> EnvironmentArgs:
    cluster, policy = scope.cluster.spec, scope.sources.policy
    store = cluster.secret_store
    return EnvironmentArgs(
        namespace=scope.namespace,
        name=scope.namespace,
        labels=scope.labels,
        policy=scope.spec.policy or ("enforce" if cluster.tier == "upper" else "audit"),
        registries=_admitted_registries(scope, parts),
        has_data=any(part.holds_data and part.args.protect for part in parts),
        short_lived=scope.is_short_lived,
        promotion=promotion_rules(scope.entry, scope.environment),
        owner_group=policy.group_of(scope.entry.spec.owner),
        owner_role=owner_role_name(scope.cluster.name),
        quota=policy.tier(cluster.tier).quota,
        pull_secrets={
            secret.name: Remote(store=store.name, store_kind=store.kind, path=secret.path)
            for secret in cluster.image_pull_secrets
            if secret.path and store
        },
        offers=offers_of(scope.entry, scope.environment),
    )


def _admitted_registries(scope: Scope, parts: tuple[Part, ...]) -> tuple[str, ...] | None:
    """What the system may use, and what the platform chose for it: resources' images, and mirrors."""
    allowed = allowed_registries(scope.sources, scope.entry)
    if allowed is None:
        return None
    chosen = set()
    for part in parts:
        if (footprint := part.type.footprint(part.args)) and footprint.image:
            component = scope.entry.components[scope.entry.pin_holder(part.id.name)] if part.type is WORKLOAD else None
            if component is None or is_allowed(component.repository, allowed):
                chosen.add(names.image_repository(footprint.image))
    return tuple(sorted({*allowed, *(repository for repository in chosen if not is_allowed(repository, allowed))}))


def _check_operators(scope: Scope, part: Part, origin: Origin) -> None:
    cluster = scope.cluster
    for name in part.type.operators(part.args):
        operator = cluster.spec.operators.get(name)
        if operator is None:
            origin.base.error(
                f"this needs the operator {name}, which the cluster {shown(cluster.name)} lacks; "
                f"add `{name}: install` to operators in {cluster.file}",
            )
        elif scope.spec.operators and operator.mode != "provided":
            scope.where.at("operators").error(
                f"'owner' says that the cluster's owner installs {name}, but {cluster.file} says install; "
                "remove this key, or write provided there"
            )

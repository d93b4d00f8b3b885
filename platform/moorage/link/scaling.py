"""A component's `scale`, linked to the queue that it watches."""

from collections.abc import Mapping

from moorage.core import names
from moorage.core.models import Resources
from moorage.core.part import Part
from moorage.core.problems import remedy, shown
from moorage.link.scope import Scope
from moorage.registry.spec import EVENTS
from moorage.source.document import Where
from moorage.workload.run.scaling import KEDA, Scale, ScaleSpec, keda_hpa_name
from moorage.workload.spec import ComponentSpec


def watched_resource(scope: Scope, spec: ComponentSpec) -> str | None:
    """The resource that KEDA must reach for it."""
    on = spec.scale.on if spec.scale else None
    if on is None:
        return None
    return scope.entry.broker_of(on.consumes) if on.consumes else on.cache


def resolve_scale(
    scope: Scope, name: str, spec: ComponentSpec, resources: Resources, backing: Mapping[str, Part], where: Where
) -> Scale | None:
    scale = spec.scale
    if scale is None:
        return None
    if percent := scale.on.cpu or scale.on.memory:
        measure = "cpu" if scale.on.cpu else "memory"
        if not resources.requested(measure):
            where.at("on", measure).error(
                f"this is a percentage of the {measure} request, and there is none; set resources.requests.{measure}"
            )
        return Scale(min=scale.min, max=scale.max, on=measure, percent=percent)

    _check_keda(scope, name, spec, scale, where)
    part = _queue_holder(scope, spec, scale, backing, where.at("on"))
    if part is None:
        return None
    on, kind = scale.on, scope.sources.kinds[part.id.type]
    queue = kind.backlog and kind.backlog.queue(part.args, name, str(on.consumes or on.list), on.lag or on.length or 1)
    if queue is None:
        where.at("on").error(
            f"the backlog of the external {kind.name} {shown(part.id.name)} cannot be read; scale on cpu or memory"
        )
        return None
    return Scale(min=scale.min, max=scale.max, on=queue)


def _check_keda(scope: Scope, name: str, spec: ComponentSpec, scale: ScaleSpec, where: Where) -> None:
    cluster, entry = scope.cluster, scope.entry
    if KEDA not in cluster.spec.operators:
        where.at("on").error(
            f"a queue trigger needs the operator {KEDA}, which the cluster {shown(cluster.name)} lacks; "
            f"add `{KEDA}: install` to operators in {cluster.file}"
        )
    if len(keda_hpa_name(name)) > names.LABEL_LIMIT:
        where.error(
            f"KEDA's autoscaler {shown(keda_hpa_name(name))} would have too long a name; shorten the component's"
        )
    serves_api = any(api in entry.spec.apis and entry.spec.apis[api].type != EVENTS for api in spec.provides)
    is_called = any(name in other.calls for other in scope.running.values())
    if scale.min == 0 and (spec.expose or serves_api or is_called):
        where.at("min").error(
            "it is exposed, called or provides a request API, and a request would find no pod; set min to 1 or more"
        )


def _queue_holder(
    scope: Scope, spec: ComponentSpec, scale: ScaleSpec, backing: Mapping[str, Part], where: Where
) -> Part | None:
    entry, on = scope.entry, scale.on
    if on.consumes:
        key, wanted, choices = "consumes", on.consumes, [api for api in spec.consumes if entry.broker_of(api)]
        what, advice = "an events API that it consumes through a broker", "list one in consumes"
    else:
        lists = (used for used in entry.resources_of(spec) if entry.kind_of[used].backlog and used not in entry.brokers)
        key, wanted, choices = "cache", str(on.cache), list(lists)
        what, advice = "a cache that it uses", "list one in uses"
    if wanted in choices:
        return backing.get(str(watched_resource(scope, spec)))
    if entry.is_whole:
        where.at(key).error(f"{shown(wanted)} is not {what}; {remedy(wanted, choices, advice)}")
    return None

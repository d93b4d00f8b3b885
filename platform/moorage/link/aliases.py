"""The external services that one environment's components use."""

from collections.abc import Iterator

from moorage.core import names
from moorage.core.part import Part
from moorage.link.plan import Origin
from moorage.link.scope import Scope
from moorage.workload.aliases import ALIAS, AliasArgs


def alias_parts(scope: Scope) -> Iterator[tuple[Part, Origin]]:
    for name, service in sorted(scope.entry.spec.external_services.items()):
        if not any(name in component.uses for component in scope.running.values()):
            continue
        instance, where = service.instances.get(scope.environment), scope.entry.where.at("externalServices", name)
        spec = service.overlaid(instance) if instance else service
        if spec.host:
            common = scope.common_args(names.RESOURCE, name, name)
            args = AliasArgs(**common, host=spec.host, port=spec.port, scheme=spec.scheme, cidrs=tuple(spec.cidrs))
            yield Part(scope.part_id(ALIAS.name, name), ALIAS, args), Origin(where)
        elif scope.entry.is_whole:
            where.error(f"it has no host in {scope.environment}; add one here, or under instances")

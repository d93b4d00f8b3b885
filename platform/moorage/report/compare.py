"""What the engine would do to get from one revision's Plan to another's, worked out with no engine."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import NamedTuple

from moorage.config.releases import releases
from moorage.core.changes import PASSWORD, RELEASE, Change, Operation
from moorage.core.models import Json
from moorage.core.objects import Object, SecretValue, as_applied, ceded_fields, generations, without_ceded_fields
from moorage.core.part import Part, PartId
from moorage.core.problems import Problem
from moorage.guard.verdict import Verdict
from moorage.report.render import HIDDEN
from moorage.tenancy.cluster_wide import OPERATORS_GROUP, shared_id


class _Resource(NamedTuple):
    body: Json
    secret_values: Mapping[str, SecretValue] = {}


_Key = tuple[PartId, str, str]


def compare(old: Verdict | None, new: Verdict, faults: list[Problem] | None = None) -> list[Change]:
    """A held system does not change, and nothing is replaced, as such changes are refused.

    `old=None` is a repository that did not exist. `faults` collects the systems that cannot be built."""
    changes: list[Change] = []
    for cluster in new.sources.clusters:
        base = old if old and cluster in old.sources.clusters else None
        wait = new.sources.clusters[cluster].spec.wait_seconds
        old_wait = base.sources.clusters[cluster].spec.wait_seconds if base else wait
        changes += _between(cluster, _shared(base, cluster), _shared(new, cluster))
        for name in sorted({*new.plan, *(base.plan if base else ())} - new.held):
            before, after = _parts(base, name, cluster), _parts(new, name, cluster)
            # Most parts are as they were, and those need not be built.
            same = {key for key in before.keys() & after.keys() if before[key] == after[key] and wait == old_wait}
            try:
                changes += _between(
                    cluster,
                    _built((part for key, part in before.items() if key not in same), old_wait),
                    _built((part for key, part in after.items() if key not in same), wait),
                )
            except Exception as error:
                if faults is None:
                    raise
                faults.append(new.fault(name, error))
    return changes


def _parts(verdict: Verdict | None, system: str, cluster: str) -> dict[PartId, Part]:
    plan = verdict.plan.get(system) if verdict else None
    return {part.id: part for part in plan.parts_on(cluster)} if plan else {}


def _built(parts: Iterable[Part], wait: int) -> dict[_Key, _Resource]:
    return {key: resource for part in parts for key, resource in _resources(part.id, part.objects(), wait)}


def _shared(verdict: Verdict | None, cluster: str) -> dict[_Key, _Resource]:
    if verdict is None:
        return {}
    spec = verdict.sources.clusters[cluster].spec
    groups = verdict.shared_groups(cluster)
    resources = {key: one for group in groups for key, one in _resources(shared_id(group.name), group.objects, 0)}
    for release in releases(spec):
        body = asdict(release) | {"wait": bool(spec.wait_seconds)}
        resources[shared_id(OPERATORS_GROUP), RELEASE, release.name] = _Resource(body)
    return resources


def _resources(part: PartId, objects: list[Object], wait: int) -> Iterator[tuple[_Key, _Resource]]:
    for built in objects:
        # The engine hides the keys too.
        hidden = {"data": HIDDEN} if built.secret_values else {}
        yield (part, built.kind, built.name), _Resource(as_applied(built, wait) | hidden, built.secret_values)
    for password in generations(objects):
        yield (part, PASSWORD, password.key), _Resource({})


def _between(cluster: str, old: dict[_Key, _Resource], new: dict[_Key, _Resource]) -> Iterator[Change]:
    for key in {**new, **old}:
        before, after = old.get(key), new.get(key)
        operation: Operation = "create" if before is None else "delete" if after is None else "update"
        if before and after and ceded_fields(before.body) and ceded_fields(after.body):
            before, after = (one._replace(body=without_ceded_fields(one.body)) for one in (before, after))
        if before != after:
            yield Change(cluster, operation, *key, before.body if before else {}, after.body if after else {})

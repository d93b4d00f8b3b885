"""Reads and checks everything that the repository says, entry by entry."""

import datetime
from collections.abc import Mapping

from moorage.config.github import load_github
from moorage.config.load_policy import load_policy
from moorage.config.pins import load_pins
from moorage.config.stacks import load_clusters
from moorage.core.problems import Problem
from moorage.features.table import FEATURES
from moorage.kinds import BUILT_IN_KINDS, described_kinds, shipped_kinds
from moorage.kinds.base import Kinds
from moorage.link.own_kinds import own_kinds
from moorage.link.part_types import part_types
from moorage.link.pins import check_pins, check_stray_pins
from moorage.link.sources import Sources
from moorage.registry.load import UNNAMED, load_registry
from moorage.registry.mentions import check_mentions
from moorage.registry.references import check_references
from moorage.registry.rules import check_rules
from moorage.registry.spec import system_model
from moorage.source.files import Files
from moorage.tenancy.cluster_wide import PLATFORM

SYSTEM_MODEL = system_model(
    [one.system_keys for one in FEATURES if one.system_keys],
    [one.environment_keys for one in FEATURES if one.environment_keys],
)


def load_sources(
    files: Files,
    today: datetime.date | None = None,
    drafts: Mapping[str, bytes] | None = None,
    unread: Mapping[str, str] = {},
) -> Sources:
    """For `drafts` and `unread`, see `load_registry`."""
    today = today or datetime.datetime.now(datetime.UTC).date()
    found: list[Problem] = []
    clusters = load_clusters(files, found)
    policy, policy_where = load_policy(files, found, today)
    for feature in FEATURES:
        feature.check_config(clusters, policy, policy_where)
    github = load_github(files, found)
    kinds = load_kinds(files, found)
    platform_is_valid = not any(problem.is_error for problem in found)
    registry = load_registry(files, kinds, found, drafts or {}, SYSTEM_MODEL, unread)
    pins = {}
    for entry in registry.entries:
        with entry.where.holding_on_fault():
            check_references(entry)
            check_rules(entry)
        for environment in entry.spec.environments:
            if entry.where.system != UNNAMED and (entry.name, environment) not in pins:
                with entry.where.holding_on_fault():
                    pins[entry.name, environment] = load_pins(files, entry.name, environment, found)
                    check_pins(entry, environment, pins[entry.name, environment])
    check_stray_pins(files, registry, found)
    check_mentions(registry, policy, policy_where)
    return Sources(
        files,
        kinds,
        today,
        clusters,
        policy,
        policy_where,
        github,
        registry,
        pins,
        tuple(found),
        platform_is_valid,
    )


def load_kinds(files: Files, found: list[Problem]) -> Kinds:
    # State tells parts apart by their type's name, so no two types may share one.
    coded = BUILT_IN_KINDS | own_kinds(files, {PLATFORM, *part_types(BUILT_IN_KINDS), *shipped_kinds()}, found)
    return {**coded, **described_kinds(files, {PLATFORM, *part_types(coded)}, found)}

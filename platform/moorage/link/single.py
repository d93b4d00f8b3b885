"""Plans one entry that is given in code, with no repository."""

from collections.abc import Mapping
from typing import Any

import yaml

from moorage.config.pins import pins_file
from moorage.config.policy import POLICY_FILE
from moorage.config.stacks import CONFIG_KEY, stack_file
from moorage.registry.load import REGISTRY_FILE
from moorage.source.files import MemoryFiles


def as_repository(
    entry: Mapping[str, Any],
    cluster_name: str,
    cluster: Mapping[str, Any],
    pins: Mapping[str, Any],
    policy: Mapping[str, Any] | None,
) -> MemoryFiles:
    """Writes the entry as a repository's files, so that it passes through the same checks."""
    documents = {
        REGISTRY_FILE: {"systems": [dict(entry)]},
        stack_file(cluster_name): {"config": {CONFIG_KEY: dict(cluster)}},
        **{pins_file(str(entry.get("system")), environment): own for environment, own in pins.items()},
        **({} if policy is None else {POLICY_FILE: dict(policy)}),
    }
    return MemoryFiles({path: yaml.safe_dump(data, sort_keys=False).encode() for path, data in documents.items()})

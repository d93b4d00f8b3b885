"""The end of a failing pod's log, fit to be shown in a CI job's own."""

import base64
from collections.abc import Iterator
from typing import Any

from moorage.core.models import Json
from moorage.core.objects import manifest
from moorage.report.changes import dig
from moorage.report.pod_faults import PodFault, last_lines
from moorage_stacks.kube import Kube
from moorage_stacks.programs import ProgramFailed

# What our own Secrets hold besides passwords. A reader needs these to make sense of an error.
_PLAIN_KEYS = frozenset({"host", "port", "dbname", "database", "user", "username", "vhost", "endpoint", "bucket"})
_SHORTEST_SECRET = 6


def log_of(fault: PodFault, kube: Kube) -> tuple[str, ...]:
    """Nothing, if this identity may not read it. The values of the pod's Secrets are left out, if it may read those."""
    metadata = fault.pod["metadata"]
    if fault.container is None:
        return ()
    try:
        place = (f"--namespace={metadata['namespace']}", metadata["name"], f"--container={fault.container}")
        log = kube.run("logs", *place, "--tail=40", "--limit-bytes=200000")
        return last_lines(log, list(_secret_values(fault.pod, kube)))
    except (ProgramFailed, UnicodeDecodeError):
        return ()


def _secret_values(pod: Json, kube: Kube) -> Iterator[str]:
    wanted = [manifest("v1", "Secret", name) for name in set(_secret_names(pod["spec"]))]
    for body in wanted:
        body["metadata"]["namespace"] = pod["metadata"]["namespace"]
    for secret in kube.existing(wanted, forbidden=set()).values():
        for key, value in secret.get("data", {}).items():
            lines = () if key in _PLAIN_KEYS else base64.b64decode(value).decode(errors="replace").splitlines()
            yield from (line for line in map(str.strip, lines) if len(line) >= _SHORTEST_SECRET)


def _secret_names(node: Any) -> Iterator[str]:
    for key, value in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        if key in ("secretKeyRef", "secretRef", "secret") and (name := dig(value, "name") or dig(value, "secretName")):
            yield name
        else:
            yield from _secret_names(value)

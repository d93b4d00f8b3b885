"""What a container runs, and as whom: its command, health check and user."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from moorage.core.models import Json
from moorage.edit.compose.addresses import Client, Hosts
from moorage.edit.compose.interpolation import GIVEN, for_command, unset_in
from moorage.edit.compose.nodes import Node
from moorage.edit.compose.secrecy import Secrecy
from moorage.edit.compose.services import Service
from moorage.workload.spec import DEFAULT_USER

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_TIME = r"(\d{1,12}(?:\.\d{1,9})?)(ns|us|ms|s|m|h)"
_DAY = 86_400
_DOCKER_SECONDS = 30


@dataclass(frozen=True)
class Commands:
    client: Client
    hosts: Hosts
    secrecy: Secrecy

    def draft(self, service: Service) -> Json:
        keys = {}
        for own, key, words in (("entrypoint", "command", service.entrypoint), ("command", "args", service.command)):
            if service.node[own] and not words:
                service.node[own].note("an empty one cannot clear the image's; write the whole `command` in the draft")
            keys[key] = self.words(words, service.node[own], key)
        return keys

    def words(self, words: Sequence[str], node: Node, key: str) -> list[str]:
        return [for_command(word) for word in self._checked(words, node, key)]

    def probes(self, service: Service) -> Json:
        """Readiness alone, since Compose never restarts a container for its health."""
        check = service.node["healthcheck"]
        test, is_disabled = check["test"], check["disable"].is_true()
        kind, *words = (test.words() or ["NONE"]) if test.is_list else ["CMD-SHELL", test.text()]
        if kind not in ("CMD", "CMD-SHELL", "NONE"):
            test.fail("a list must start with CMD, CMD-SHELL or NONE; put one of them first")
        if is_disabled or kind == "NONE" or not any(words):
            if check:
                check.note("there is no test to run, so a service gets a TCP check; set `probes` if that will not do")
            return {}
        timing = {
            "periodSeconds": _seconds(check["interval"]),
            "timeoutSeconds": _seconds(check["timeout"]) or _DOCKER_SECONDS,
            "failureThreshold": min(check["retries"].count() or 0, _DAY),
        }
        by_shell = kind == "CMD-SHELL"
        # Its own Service sends nothing to a pod that is not ready yet.
        words = self._checked(["/bin/sh", "-c", " ".join(words)] if by_shell else words, test, "probes", service)
        if not by_shell and any(GIVEN.search(word) for word in words):
            test.note("left out, as only a shell can read a resource's variables; write it in `probes` with sh -c")
            return {}
        if not words:
            return {}
        check.note("it is now a readiness probe, so failing stops traffic; to restart too, copy it to `liveness`")
        command = [for_command(word, by_shell=by_shell) for word in words]
        return {"readiness": {"exec": {"command": command}, **{key: one for key, one in timing.items() if one}}}

    def _checked(self, words: Sequence[str], node: Node, key: str, localhost: Service | None = None) -> list[str]:
        found = self.hosts.in_command(words)
        new = [self.client.rewritten(word, addresses, localhost) for word, addresses in zip(words, found, strict=True)]
        if self.secrecy.in_command(new):
            node.note(f"left out, as it seems to hold a secret; write `{key}` by hand, with the value in `secrets`")
            return []
        if new != list(words):
            node.note(f"its addresses now lead to what those services became; check `{key}`, and any login in it")
        if unset := unset_in(new):
            node.note(f"{unset} has no default, and stays as text; write its value into `{key}`")
        return new


def _seconds(node: Node) -> int:
    match = node.matching(f"0|({_TIME})+", "a duration", "30s or 1m30s")
    parts = re.findall(_TIME, match[0].lower()) if match else []
    return min(math.ceil(sum(float(number) * _SECONDS[unit] for number, unit in parts)), _DAY)


def draft_user(node: Node) -> int | None:
    user, _, group = node.known().partition(":")
    if not user:
        return None
    if not re.fullmatch(r"[1-9][0-9]{0,8}", user):
        why = "pods never run as root" if user in ("0", "root") else "it is no UID"
        node.note(f"left out, as {why}; it runs as {DEFAULT_USER} unless you set `user` to another number")
        return None
    if group not in ("", user):
        node.note(f"the group is now {user} too; check that it can read the image's files")
    return int(user)

"""The live cluster. It is asked through kubectl, which reads a kubeconfig exactly as Pulumi's provider does."""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from moorage.core.models import Json
from moorage.core.problems import MoorageError, shown
from moorage_stacks.programs import ProgramFailed, run

ObjectKey = tuple[str, str, str]

_UNKNOWN_KIND = (
    "no matches for kind",
    "doesn't have a resource type",
    "could not find the requested resource",
)


def key_of(body: Json) -> ObjectKey:
    return body["kind"], body["metadata"].get("namespace", ""), body["metadata"]["name"]


@dataclass(frozen=True)
class Kube:
    context: str

    def run(self, *args: str, stdin: str = "") -> str:
        return run("kubectl", f"--context={self.context}", "--request-timeout=30s", *args, stdin=stdin)

    def identity(self) -> str:
        """kube-system's UID, which lasts exactly as long as the cluster."""
        try:
            return str(
                json.loads(self.run("get", "--raw", "/api/v1/namespaces/kube-system"))["metadata"]["uid"]
            )
        except ProgramFailed as error:
            reason = error.stderr.splitlines()[-1] if error.stderr else "no reason given"
            raise MoorageError(
                f"the cluster of the kubeconfig context {shown(self.context)} cannot be read ({reason}); "
                "check KUBECONFIG and your login, or try things out with `moorage sandbox up`"
            ) from None

    def items(self, resource: str, *args: str) -> list[Json]:
        """Empty, where the cluster does not know the kind."""
        return self._get(resource, *args)

    def existing(self, bodies: Iterable[Json], *, skip_forbidden: bool = False) -> dict[ObjectKey, Json]:
        """The live objects that have the kinds and names of `bodies`."""
        by_kind: dict[tuple[str, str], list[Json]] = {}
        for body in bodies:
            metadata = {
                key: body["metadata"][key] for key in ("name", "namespace") if key in body["metadata"]
            }
            stub = {"apiVersion": body["apiVersion"], "kind": body["kind"], "metadata": metadata}
            by_kind.setdefault((body["apiVersion"], body["kind"]), []).append(stub)

        def fetch(stubs: list[Json]) -> list[Json]:
            try:
                listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": stubs})
                return self._get("--filename=-", "--ignore-not-found", stdin=listing)
            except ProgramFailed as error:
                if skip_forbidden and "Forbidden" in error.stderr:
                    return []
                raise

        # One call for each kind, so that a kind that is not defined yet hides no other.
        with ThreadPoolExecutor(max_workers=4) as pool:
            return {key_of(body): body for found in pool.map(fetch, by_kind.values()) for body in found}

    def _get(self, *args: str, stdin: str = "") -> list[Json]:
        try:
            text = self.run("get", "--output=json", "--show-managed-fields", *args, stdin=stdin)
        except ProgramFailed as error:
            if any(words in error.stderr for words in _UNKNOWN_KIND):
                return []
            raise
        found: Json = json.loads(text) if text.strip() else {"items": []}
        items: list[Json] = found.get("items", [found])
        return items

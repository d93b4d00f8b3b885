"""The live cluster. It is asked through kubectl, which reads a kubeconfig exactly as Pulumi's provider does."""

import contextlib
import json
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from moorage.core.models import Json
from moorage.core.problems import MoorageError, shown
from moorage.source.programs import ProgramFailed, run

ObjectKey = tuple[str, str, str]

# Starting kubectl takes as long as fetching dozens of objects, so this many are first asked for in one call.
_AT_ONCE = 200
_UNKNOWN_KIND = (
    "no matches for kind",
    "doesn't have a resource type",
    "could not find the requested resource",
)


def key_of(body: Json) -> ObjectKey:
    return body["kind"], body["metadata"].get("namespace", ""), body["metadata"]["name"]


def stub(api_version: str, kind: str, namespace: str, name: str) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}}


def stub_of(body: Json) -> Json:
    """Only the fields that identify the object."""
    metadata = {key: body["metadata"][key] for key in ("name", "namespace") if key in body["metadata"]}
    return {"apiVersion": body["apiVersion"], "kind": body["kind"], "metadata": metadata}


def as_list(bodies: list[Json]) -> str:
    """Several objects as one document for kubectl's stdin."""
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": bodies})


@dataclass(frozen=True)
class Kube:
    context: str

    def run(self, *args: str, stdin: str = "") -> str:
        return run("kubectl", f"--context={self.context}", "--request-timeout=30s", *args, stdin=stdin)

    def may(self, *request: str) -> bool:
        """Takes the words of `kubectl auth can-i`."""
        try:
            self.run("auth", "can-i", *request)
        except ProgramFailed:
            return False
        return True

    def identity(self) -> str:
        """kube-system's UID, which lasts exactly as long as the cluster."""
        return str(json.loads(self.read("/api/v1/namespaces/kube-system"))["metadata"]["uid"])

    def read(self, path: str = "/version") -> str:
        """Anyone may read the default path, which shows whether the cluster can be reached."""
        try:
            return self.run("get", "--raw", path)
        except ProgramFailed as error:
            reason = error.stderr.splitlines()[-1] if error.stderr else "no reason given"
            raise MoorageError(
                f"the cluster of the kubeconfig context {shown(self.context)} cannot be read ({reason}); "
                "check KUBECONFIG and your login, or try things out with `moorage sandbox up`"
            ) from None

    def items(self, *args: str, stdin: str = "") -> list[Json]:
        """What `kubectl get` finds. Empty if the cluster does not know the kind."""
        try:
            return self._items(*args, stdin=stdin)
        except ProgramFailed as error:
            if any(words in error.stderr for words in _UNKNOWN_KIND):
                return []
            raise

    def _items(self, *args: str, stdin: str) -> list[Json]:
        text = self.run("get", "--output=json", "--show-managed-fields", *args, stdin=stdin)
        found: Json = json.loads(text) if text.strip() else {"items": []}
        items: list[Json] = found.get("items", [found])
        return items

    def get(self, body: Json) -> Json | None:
        """The live object with this one's kind, namespace and name."""
        return self.existing([body]).get(key_of(body))

    def existing(self, bodies: Iterable[Json], *, forbidden: set[str] | None = None) -> dict[ObjectKey, Json]:
        """The live objects that have the kinds and names of `bodies`. Given `forbidden`, unreadable kinds go there."""
        stubs, flags = [stub_of(body) for body in bodies], ("--filename=-", "--ignore-not-found")
        kinds = dict.fromkeys(one["kind"] for one in stubs)
        if len(kinds) > 1 and len(stubs) <= _AT_ONCE:
            with contextlib.suppress(ProgramFailed):
                return {key_of(body): body for body in self._items(*flags, stdin=as_list(stubs))}

        def fetch(kind: str) -> list[Json]:
            return self.items(*flags, stdin=as_list([one for one in stubs if one["kind"] == kind]))

        return {key_of(body): body for found in _each_kind(fetch, kinds, forbidden).values() for body in found}

    def labelled(
        self, kinds: Iterable[tuple[str, str]], selector: str, namespaces: Sequence[str]
    ) -> dict[str, list[Json]]:
        """Lists objects by kind, in `namespaces` or else in all. Kinds that this identity may not read are left out."""
        names = {kind: f"{kind}.{'.'.join(reversed(version.rpartition('/')[::2]))}" for version, kind in kinds}
        scopes = [f"--namespace={name}" for name in namespaces] or ["--all-namespaces"]

        def fetch(kind: str) -> list[Json]:
            return [body for scope in scopes for body in self.items(names[kind], scope, f"--selector={selector}")]

        return _each_kind(fetch, names, set())

    def set_managed_fields(self, body: Json, entries: list[Json]) -> None:
        patch = json.dumps([{"op": "replace", "path": "/metadata/managedFields", "value": entries}])
        self.run("patch", "--filename=-", "--type=json", f"--patch={patch}", stdin=json.dumps(stub_of(body)))


def _each_kind(
    fetch: Callable[[str], list[Json]], kinds: Iterable[str], forbidden: set[str] | None
) -> dict[str, list[Json]]:
    """Fetches each kind separately, so that one undefined or forbidden kind does not hide the others."""
    with ThreadPoolExecutor(max_workers=4) as pool:
        calls = {kind: pool.submit(fetch, kind) for kind in kinds}
    found = {}
    for kind, call in calls.items():
        try:
            found[kind] = call.result()
        except ProgramFailed as error:
            if forbidden is None or "Forbidden" not in error.stderr:
                raise
            forbidden.add(kind)
    return found

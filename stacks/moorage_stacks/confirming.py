"""Makes the engine wait until a change has really taken effect.

Pulumi's provider can wait only for fields of the object itself, and some operators leave `Ready` true across a
change. So such an object also waits for an annotation that names its spec. While the run lasts, a thread looks at the
cluster and writes that annotation. Order, time limits, failure and the retry in the next run all stay the engine's.
"""

import contextlib
import json
import threading
import time

import pulumi

from moorage.core import names
from moorage.core.models import Json
from moorage.core.objects import WAIT_FOR, without_ceded_fields
from moorage.core.problems import MoorageError
from moorage.report.changes import dig
from moorage.report.effect import EFFECTS, outstanding
from moorage_stacks.freeze import Frozen
from moorage_stacks.kube import Kube, ObjectKey, key_of, stub_of
from moorage_stacks.state import State

_CONFIRMED = f"jsonpath={{.metadata.annotations['{names.IN_EFFECT}']}}="
_POLL_SECONDS = 1.5


def awaiting_confirmation(body: Json) -> Json:
    conditions = _conditions(body)
    if body.get("kind") not in EFFECTS or not conditions or _awaited(body):
        return body
    own = _CONFIRMED + names.checksum(without_ceded_fields(body)["spec"])
    return _waiting_for(body, [*conditions, own])


def without_confirmation(body: Json) -> Json:
    """As it was declared, and as an offline diff shows it."""
    return _waiting_for(body, _conditions(body)[:-1]) if _awaited(body) else body


def _waiting_for(body: Json, conditions: list[str]) -> Json:
    annotations = body["metadata"]["annotations"] | {
        WAIT_FOR: json.dumps(conditions) if conditions[1:] else conditions[0]
    }
    return body | {"metadata": body["metadata"] | {"annotations": annotations}}


def _conditions(body: Json) -> list[str]:
    text = dig(body, "metadata", "annotations", WAIT_FOR) or "[]"
    return list(json.loads(text)) if text.startswith("[") else [text]


def _awaited(body: Json) -> str | None:
    return next((one.removeprefix(_CONFIRMED) for one in _conditions(body) if one.startswith(_CONFIRMED)), None)


class Confirmer:
    def __init__(self, kube: Kube, state: State) -> None:
        self._kube, self._state = kube, state
        self._waiting: dict[ObjectKey, Json] = {}
        self._first_seen: dict[ObjectKey, float] = {}
        self._closed = threading.Event()

    def start(self) -> None:
        """Call it in the program, before the first resource."""
        pulumi.runtime.register_stack_transformation(self._transform)
        if not pulumi.runtime.is_dry_run():
            threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _transform(self, args: pulumi.ResourceTransformationArgs) -> pulumi.ResourceTransformationResult | None:
        declared = args.props
        if not isinstance(declared, dict) or declared.get("kind") not in EFFECTS:
            return None
        known = self._state.objects.get(key_of(declared), {})
        # A held system's objects are registered from state, and stay exactly as they are.
        body = declared if isinstance(args.resource, Frozen) else awaiting_confirmation(declared)
        is_applied = without_ceded_fields(known.get("inputs", {})) == without_ceded_fields(body)
        if _awaited(body) and (known.get("initErrors") or not is_applied):
            self._waiting[key_of(body)] = body
        return pulumi.ResourceTransformationResult(body, args.opts)

    def _watch(self) -> None:
        while not self._closed.wait(_POLL_SECONDS):
            # If the cluster stays out of reach, the engine's own time limit reports it.
            with contextlib.suppress(MoorageError):
                for key, live in self._kube.existing(list(self._waiting.values())).items():
                    if _awaited(live) == _awaited(self._waiting[key]):
                        self._confirm(key, live)

    def _confirm(self, key: ObjectKey, live: Json) -> None:
        effect, metadata = EFFECTS[live["kind"]], live["metadata"]
        waited = time.monotonic() - self._first_seen.setdefault(key, time.monotonic())
        kinds = ",".join(kind for _, kind in effect.reads)
        neighbours = self._kube.items(kinds, f"--namespace={metadata['namespace']}") if kinds else []
        is_early = metadata["generation"] > 1 and waited < effect.patience_seconds
        is_done = not is_early and outstanding(live, neighbours) is None
        # An earlier confirmation is taken back, or going back to that spec would pass at once.
        value = _awaited(live) if is_done else None
        if value != metadata["annotations"].get(names.IN_EFFECT):
            patch = json.dumps({"metadata": {"annotations": {names.IN_EFFECT: value}}})
            flags = ("--filename=-", "--type=merge", "--field-manager=moorage", f"--patch={patch}")
            self._kube.run("patch", *flags, stdin=json.dumps(stub_of(live)))
        if is_done:
            del self._waiting[key]

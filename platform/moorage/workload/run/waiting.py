"""Holds a job's pod back until what it uses answers.

A network plugin admits a new pod's connections a few seconds after the pod starts, and a server may be restarting.
A component's own pods try again until they are ready, but a job has one chance.
"""

from collections.abc import Sequence

from moorage.core.binding import Binding
from moorage.core.models import Json, sized
from moorage.core.pods import hardened_container, literal

WAIT_IMAGE = "docker.io/library/busybox:1.37.0"

_NAME = "wait-for-resources"
_RESOURCES = sized(cpu="10m", memory="16Mi", memory_limit="32Mi")
_MOST_SECONDS = 300
# A component that it calls may have no pin yet, or may itself be waiting for this migration.
_CALL_SECONDS = 10
_SCRIPT = """\
start=$(date +%s)
answers() {
  until nc -w 2 "$2" "$3" -e true 2>/dev/null; do
    [ $(($(date +%s) - start)) -lt "$1" ] || { echo "$2:$3 did not answer within $1 seconds"; return 1; }
    sleep 0.5
  done
}
"""


def after_waiting(job: Json, bindings: Sequence[Binding], image: str) -> Json:
    """`job` is a Job's spec. The wait ends well before its deadline, which would delete the pod and its log."""
    patience = max(1, min(job["activeDeadlineSeconds"] // 2, _MOST_SECONDS))
    resources = sorted({one.address for one in bindings if one.address and one.family})
    calls = sorted({one.address for one in bindings if one.address and not one.family})
    if not (resources or calls):
        return job
    lines = [
        *(f"answers {min(patience, _CALL_SECONDS)} {host} {port} || true" for host, port in calls),
        *(f"answers {patience} {host} {port} || exit 1" for host, port in resources),
    ]
    pod = job["template"]["spec"]
    # After the sidecars, one of which may carry its connections.
    earlier = pod.get("initContainers", [])
    taken = {container["name"] for container in (*earlier, *pod["containers"])}
    waiting = {
        "name": next(name for name in (_NAME, *(f"{_NAME}-{n}" for n in range(len(taken)))) if name not in taken),
        "image": image,
        "command": ["sh", "-c", literal(_SCRIPT + "\n".join(lines))],
        "resources": _RESOURCES.body(),
        "securityContext": hardened_container(),
    }
    return job | {"template": job["template"] | {"spec": pod | {"initContainers": [*earlier, waiting]}}}

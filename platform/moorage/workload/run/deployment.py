"""What keeps a component's pods running: a Deployment, or a Rollout in its place."""

from collections.abc import Mapping
from dataclasses import replace

from moorage.core.models import Json
from moorage.core.objects import Object, manifest
from moorage.workload.args import WorkloadArgs
from moorage.workload.run.analyses import ARGO

_ROLLED_OUT = 'conditions[?(@.type=="Progressing")].reason=NewReplicaSetAvailable'


def deployment(args: WorkloadArgs, selector: Mapping[str, str], template: Json, after: tuple[str, ...]) -> Object:
    spec = {
        **({} if args.scale else {"replicas": args.replicas}),
        "revisionHistoryLimit": 3,
        "selector": {"matchLabels": dict(selector)},
        "strategy": _strategy(args),
        "template": template,
    }
    if not args.rollout.by_argo:
        built = Object(manifest("apps/v1", "Deployment", args.name, spec=spec), after=after)
        # The provider's own wait can end while an old pod still has the volumes. Conditions lead to a closer look.
        return replace(built, ready_when="Available", ready_also=(_ROLLED_OUT,)) if args.mounts else built
    # Available, not Healthy: a run waits for the first pods, so that the Deployment that they take over from
    # goes only then, but never for a canary's steps, which would hold up every other team's deploy.
    body = manifest(ARGO, "Rollout", args.name, spec=spec | {"progressDeadlineAbort": True})
    return Object(body, after=after, ready_when="Available")


def _strategy(args: WorkloadArgs) -> Json:
    if args.rollout.by_argo:
        return args.rollout.body(args.name)
    if not all(mount.shared for mount in args.mounts.values()):
        # A new pod would wait for ever for a volume that the old one holds.
        return {"type": "Recreate"}
    # No old pod stops before a new one is ready, so a bad version takes no capacity away.
    return {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0, "maxSurge": "25%"}}

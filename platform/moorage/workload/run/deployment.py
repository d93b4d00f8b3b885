from collections.abc import Mapping

from moorage.core.models import Json
from moorage.core.objects import Object, manifest
from moorage.workload.args import WorkloadArgs


def service_account(args: WorkloadArgs) -> Object:
    return Object(manifest("v1", "ServiceAccount", args.name, automountServiceAccountToken=False))


def deployment(args: WorkloadArgs, selector: Mapping[str, str], template: Json, after: tuple[str, ...]) -> Object:
    # No old pod stops before a new one is ready, so a bad version takes no capacity away.
    rolling = {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0, "maxSurge": "25%"}}
    spec = {
        **({} if args.scale else {"replicas": args.replicas}),
        "revisionHistoryLimit": 3,
        "selector": {"matchLabels": dict(selector)},
        # A new pod would wait for ever for a volume that the old one holds.
        "strategy": rolling if all(mount.shared for mount in args.mounts.values()) else {"type": "Recreate"},
        "template": template,
    }
    return Object(manifest("apps/v1", "Deployment", args.name, spec=spec), after=after)

"""Jobs outlive the specs that they were made from, as only a new name runs one again."""

from collections.abc import Iterable

import pulumi

from moorage.core import names
from moorage.core.models import Json
from moorage.report.changes import Change, dig
from moorage.workload.run.jobs import declared_name
from moorage_components.objects import child_name
from moorage_stacks.decision import Decision
from moorage_stacks.kube import Kube, key_of
from moorage_stacks.urns import Urn


def keep_existing_jobs(decision: Decision) -> None:
    """Call it in the program, before the first resource."""
    earlier = {}
    for (kind, _, _), job in decision.state.objects.items():
        urn = Urn.parse(job["urn"])
        if kind == "Job" and (name := declared_name(job["inputs"])) != urn.own_name:
            earlier[child_name(urn.name.rpartition("/")[0], name)] = urn.name
    adopted = {key_of(stray.declared.body): stray.live for stray in decision.strays if decision.intent.adopt}

    def transform(args: pulumi.ResourceTransformationArgs) -> pulumi.ResourceTransformationResult | None:
        body = args.props
        if not isinstance(body, dict) or body.get("kind") != "Job":
            return None
        if args.name in earlier:
            args.opts.aliases = [pulumi.Alias(name=earlier[args.name])]
        if live := adopted.get(key_of(body)):
            body = body | {"metadata": body["metadata"] | {"name": live["metadata"]["name"]}, "spec": live["spec"]}
        return pulumi.ResourceTransformationResult(body, args.opts)

    pulumi.runtime.register_stack_transformation(transform)


def free_claims(kube: Kube, removals: Iterable[Change]) -> None:
    """Kubernetes keeps a claim while any pod names it, even a job's that ended long ago."""
    for claim in (change.old["metadata"] for change in removals if change.kind == "PersistentVolumeClaim"):
        place = f"--namespace={claim['namespace']}"
        pods = kube.items("pods", place, f"--selector={names.ROLE}={names.JOB_ROLE}")
        if ended := [pod["metadata"]["name"] for pod in pods if _has_ended_with(pod, claim["name"])]:
            kube.run("delete", "pods", place, *ended)


def _has_ended_with(pod: Json, claim: str) -> bool:
    claims = [dig(volume, "persistentVolumeClaim", "claimName") for volume in pod["spec"].get("volumes", ())]
    return claim in claims and dig(pod, "status", "phase") in ("Succeeded", "Failed")

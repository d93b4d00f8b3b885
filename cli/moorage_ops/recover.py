"""Brings a stack's state back in line with its cluster, after a killed run or a deletion by hand."""

import contextlib

from moorage.config.releases import releases
from moorage.config.stacks import Cluster
from moorage.core import names
from moorage.source.programs import ProgramFailed
from moorage_stacks.decision import Stray, confirm_cluster
from moorage_stacks.helm import blocked_releases
from moorage_stacks.kube import Kube
from moorage_stacks.stack import Stack


def unlock_and_refresh(stack: Stack, cluster: Cluster) -> None:
    state, kube = stack.state(), Kube(cluster.spec.context)
    # Against the wrong cluster, a refresh would conclude that everything is gone.
    confirm_cluster(cluster, state, kube)
    # Some backends report an error when there is nothing to cancel.
    with contextlib.suppress(ProgramFailed):
        stack.pulumi("cancel", "--yes")
    # Before the refresh, which forgets what the killed run was doing.
    for blocked in blocked_releases(releases(cluster.spec), state, kube):
        if blocked.is_ours:
            # Only Helm's record goes. The objects stay, and the next install or upgrade takes them over.
            kube.run("delete", "secret", blocked.secret, f"--namespace={blocked.release.namespace}")
    if state.resources or state.is_interrupted:
        stack.refresh("--clear-pending-creates")


def is_our_own(stray: Stray) -> bool:
    """True if the object's labels show that a run of this stack created it, and was killed before recording it."""
    declared, live = (body["metadata"].get("labels", {}) for body in (stray.declared.body, stray.live))
    return all(declared.get(key) == live.get(key) for key in (names.CLUSTER, names.SYSTEM, names.ENVIRONMENT))

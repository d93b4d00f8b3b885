"""The cluster stack under plain `pulumi`. `moorage up` runs the same steps several times; see deploy.py."""

import pulumi

from moorage.core.problems import Problem
from moorage_stacks.cluster import register
from moorage_stacks.confirming import Confirmer
from moorage_stacks.decision import Decision, Intent, decide
from moorage_stacks.types.base import StackType


class ClusterStack(StackType[Decision]):
    """The model loads and plans clusters, so that `check` and `diff` can judge them with no state."""

    def decide(self) -> tuple[Decision, list[Problem]]:
        decision = decide(self.sources, self.stack, Intent(), is_preview=pulumi.runtime.is_dry_run())
        return decision, decision.problems

    def register(self, decision: Decision) -> None:
        register(decision, Confirmer(decision.kube))

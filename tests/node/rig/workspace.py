"""A backend and providers of a fleet's own, as a sandbox has, for a cluster in which pods run."""

from dataclasses import dataclass
from pathlib import Path

from moorage.source.programs import SANDBOX_VARIABLE


@dataclass(frozen=True)
class RealCluster:
    """In place of a sandbox's control plane."""

    folder: Path
    # It is no sandbox, so `up` waits, and installs charts.
    identity = ""

    def kubeconfig(self, context):
        return {}


def environment(sandbox, stack, kubeconfig):
    variables = sandbox.environment(stack, RealCluster(sandbox.folder))
    del variables[SANDBOX_VARIABLE]
    return variables | {"KUBECONFIG": str(kubeconfig), "MOORAGE_OFFLINE": "1"}


def create_stack(sandbox, stack):
    sandbox.create_stack(stack, RealCluster(sandbox.folder))

"""The scenarios run on a node that they start, or with --context on a cluster that is already there."""

import contextlib
import os
from pathlib import Path

import pytest
import yaml

from moorage.config.stacks import CONFIG_KEY
from node.cluster import Cluster, OwnNode
from node.fleet import Fleet
from node.rig import operators
from node.rig.machine import why_no_node
from support.tools import lacking, require_sandbox


@pytest.fixture(scope="session")
def cluster(request, tmp_path_factory):
    require_sandbox()
    option = request.config.getoption
    if context := option("context"):
        if not os.environ.get("KUBECONFIG"):
            raise pytest.UsageError("--context needs KUBECONFIG, so that no scenario meets a cluster by accident")
        stack_file = option("like") and yaml.safe_load(Path(option("like")).read_text())
        config = stack_file["config"][CONFIG_KEY] if stack_file else {}
        yield Cluster(os.environ["KUBECONFIG"], context, config, option("app_image"))
        return
    if reason := why_no_node():
        lacking(reason)
    is_long = any(item.path.parent.name == "long" for item in request.session.items)
    node = OwnNode(operators.EVERYTHING if is_long else operators.USUAL, tmp_path_factory.mktemp("offsite"))
    with contextlib.closing(node):
        node.start()
        yield node


@pytest.fixture
def fleet(cluster, tmp_path):
    with contextlib.closing(Fleet(tmp_path, cluster)) as own:
        yield own

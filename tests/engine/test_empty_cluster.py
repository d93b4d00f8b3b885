"""Operators, and Moorage itself, from nothing."""

import shutil
import sys

import pytest

from moorage_ops.sandbox.control_plane import ControlPlane
from support.live import LiveFleet
from support.repository import Repository, run
from support.tools import CHECKOUT, require_sandbox


def test_one_up_installs_an_operator_and_then_what_needs_it(tmp_path):
    require_sandbox()
    plane = ControlPlane(tmp_path / "plane")
    plane.start(None)
    try:
        plane.kubectl("delete", "crd", "clusters.postgresql.cnpg.io")
        live = LiveFleet(tmp_path, plane).create_stack()
        shutil.copytree(CHECKOUT / "tests/fixtures/chart", live.root / "charts/tiny")
        chart = {"chart": "./charts/tiny", "values": {"greeting": "hello"}}
        live.outside_sandbox = True
        live.cluster |= {
            "wait": False,
            "operators": {"cloudnative-pg": "install"},
            "charts": {"cloudnative-pg": chart},
        }
        live.declare(live.with_resource({"type": "database"}))
        assert "installs cloudnative-pg" in live.up().out
        assert live.get("shop", "clusters.postgresql.cnpg.io", "shop-store")
        live.pulumi("preview", "--expect-no-changes")

        live.cluster |= {"operators": {"cloudnative-pg": "provided"}, "charts": {}}
        live.declare(live.with_resource({"type": "database"}))
        live.plain_up()
        assert (
            plane.kubectl(
                "get",
                "configmap",
                "settings",
                "--namespace=cnpg-system",
                "--output=jsonpath={.data.greeting}",
            )
            == "hello"
        )
    finally:
        plane.stop()


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree as a git repository of its own."""
    source = Repository(tmp_path_factory.mktemp("source"))
    for name in ("platform", "components", "stacks", "cli"):
        shutil.copytree(CHECKOUT / name, source.root / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, source.root)
    source.commit()
    return source


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_install_outside_the_checkout_runs_init_check_and_up(way, clone, tmp_path):
    require_sandbox()
    source = f"git+{clone.root.as_uri()}"
    if way == "wheel":
        run(
            sys.executable,
            "-m",
            "hatchling",
            "build",
            "--target=wheel",
            f"--directory={tmp_path}",
            cwd=clone.root,
        )
        (source,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", tmp_path / "venv", cwd=tmp_path)
    install = [
        tmp_path / "venv/bin/pip",
        "install",
        "--quiet",
        "--no-compile",
        f"--constraint={CHECKOUT / 'requirements.lock'}",
        source,
    ]
    run(*install, cwd=tmp_path)
    env = {key: value for key, value in clone.env.items() if key not in ("MOORAGE_CRDS", "PYTHONPATH")}

    def moorage(*args, **keys):
        return run(tmp_path / "venv/bin/moorage", *args, cwd=tmp_path, env=env, **keys)

    moorage("init", "fleet")
    assert (
        f"moorage @ {source.as_uri() if way == 'wheel' else source}"
        in (tmp_path / "fleet/requirements.txt").read_text()
    )
    moorage("-C", "fleet", "check")
    inside = ("-C", "fleet", "sandbox", "exec", "dev", "--")
    assert "no sandbox is running" in moorage(*inside, "true", code=1).err
    try:
        assert "no pod ever runs" in moorage("-C", "fleet", "sandbox", "up", "dev").out
        moorage(
            *inside,
            *(("moorage", "up", "dev") if way == "wheel" else ("pulumi", "up", "--skip-preview")),
            "--yes",
        )
        assert (
            moorage(*inside, "kubectl", "get", "deployments", "--namespace=hello-dev", "--output=name").out
            == "deployment.apps/web\n"
        )
        moorage(*inside, "sh", "-c", "exit 7", code=7)
    finally:
        assert "Removed the sandbox" in moorage("-C", "fleet", "sandbox", "down").out

"""Pulumi's provider plugins for the sandbox, on machines where Pulumi cannot download them too."""

import contextlib
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from moorage.core.problems import MoorageError
from moorage.source.programs import ProgramFailed, cache_dir, run
from moorage_ops.toolchain.tools import GO, Progress, build_step, ensure, locked, reaches_pulumi

_MODULE = "github.com/pulumi/pulumi-kubernetes/provider/v4"
_MODULE_VERSION = "v4.0.0-20260115033456-f47bc2d6f199"
_BUILT_VERSION = "v4.25.0"
# The module's own command embeds generated files that the module lacks, and the provider runs without them.
_MAIN = f"""package main

import "{_MODULE}/pkg/provider"

func main() {{ provider.Serve("kubernetes", "{_BUILT_VERSION}", []byte("{{}}"), []byte("{{}}")) }}
"""


def pulumi_home() -> Path:
    """A PULUMI_HOME for sandboxes, so that they never see the user's logins."""
    return cache_dir() / "pulumi-home"


def built_provider() -> Path:
    return cache_dir() / "fallback" / "pulumi-resource-kubernetes"


def has_real_plugin(name: str) -> bool:
    home = pulumi_home() / "plugins" / f"resource-{name}-v{version(f'pulumi-{name}')}"
    is_downloaded = home.is_dir() and not home.with_name(f"{home.name}.partial").exists()
    return is_downloaded or shutil.which(f"pulumi-resource-{name}") is not None


def has_kubernetes_provider() -> bool:
    return has_real_plugin("kubernetes") or built_provider().exists()


def ensure_plugins(progress: Progress) -> None:
    missing = [name for name in ("kubernetes", "random") if not has_real_plugin(name)]
    if missing and reaches_pulumi():
        for name in missing:
            # If the download fails, the provider is built below, and the sandbox has a stand-in for random.
            with progress(f"Downloading Pulumi's {name} plugin"), contextlib.suppress(ProgramFailed):
                plugin = ("resource", name, version(f"pulumi-{name}"))
                run("pulumi", "plugin", "install", *plugin, env={"PULUMI_HOME": str(pulumi_home())})
    with locked("kubernetes-provider"):
        if not has_kubernetes_provider():
            _build_provider(progress)


def _build_provider(progress: Progress) -> None:
    ensure([GO], progress)
    target = built_provider()
    target.parent.mkdir(parents=True, exist_ok=True)
    message = "Building Pulumi's Kubernetes provider, which cannot be downloaded here (about 6 minutes, once)"
    with progress(message), tempfile.TemporaryDirectory(dir=target.parent) as folder:
        module = Path(folder)
        (module / "main.go").write_text(_MAIN)
        (module / "go.mod").write_text(f"module provider\n\ngo 1.24\n\nrequire {_MODULE} {_MODULE_VERSION}\n")
        # Unoptimised, which halves the time.
        flags = [
            "-gcflags=all=-N -l -dwarf=false",
            f"-ldflags=-X {_MODULE}/pkg/version.Version={_BUILT_VERSION}",
        ]
        try:
            build_step(["go", "mod", "tidy"], cwd=module)
            build_step(["go", "build", *flags, "-o", "built", "."], cwd=module, env={"CGO_ENABLED": "0"})
        except MoorageError as error:
            raise MoorageError(
                "Pulumi's Kubernetes provider could be neither downloaded nor built; put pulumi-resource-kubernetes "
                f"from https://github.com/pulumi/pulumi-kubernetes/releases on PATH\n{error}"
            ) from None
        (module / "built").replace(target)

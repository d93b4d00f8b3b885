"""A repository's sandbox: a local backend, and a shadow project that keeps Pulumi away from its files."""

import json
import os
import secrets
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from moorage.config.policy import PROJECT_FILE
from moorage.config.stacks import CONFIG_KEY, stack_file
from moorage.core import names
from moorage.core.changes import dig
from moorage.core.models import Json
from moorage.core.problems import MoorageError
from moorage.edit.write import write_atomically
from moorage.source.document import read_document
from moorage.source.files import DiskFiles
from moorage.source.plain_values import as_json
from moorage.source.programs import SANDBOX_VARIABLE, cache_dir, find_program, run, search_path
from moorage_ops.sandbox.control_plane import ControlPlane
from moorage_ops.toolchain.plugins import built_provider, has_real_plugin, pulumi_home

_PROJECT_VARIABLE = "MOORAGE_SANDBOX_PROJECT"


@dataclass(frozen=True)
class Sandbox:
    root: Path
    folder: Path

    @classmethod
    def of(cls, root: Path) -> "Sandbox":
        root = root.resolve()
        return cls(root, cache_dir() / "sandboxes" / names.checksum(str(root)))

    def plane(self, stack: str) -> ControlPlane:
        """Each stack has its own, as each has its own cluster."""
        return ControlPlane(self.folder / "clusters" / stack)

    @property
    def stacks(self) -> list[str]:
        return sorted(path.name for path in self.folder.glob("clusters/*"))

    @property
    def uses_stand_in(self) -> bool:
        return (self._bin / "pulumi-resource-random").exists()

    @property
    def _bin(self) -> Path:
        return self.folder / "bin"

    def _shadow(self, stack: str) -> Path:
        """The folder that Pulumi runs in. Each stack has its own, as Pulumi remembers the selected stack by folder."""
        return self.folder / "projects" / stack

    def create_stack(self, stack: str, plane: ControlPlane) -> None:
        """Creates the stack with an empty state, to match the control plane that was just started."""
        if not (self.folder / "passphrase").exists():
            self._lay_out()
        for stale in (
            *self.folder.glob(f"backend/.pulumi/stacks/*/{stack}.json*"),
            self._shadow(stack) / stack_file(stack),
        ):
            stale.unlink(missing_ok=True)
        for locks in self.folder.glob(f"backend/.pulumi/locks/*/*/{stack}"):
            shutil.rmtree(locks)
        env = self.environment(stack, plane)
        run("pulumi", "-C", str(self._shadow(stack)), "stack", "init", stack, "--non-interactive", env=env)

    def environment(self, stack: str, plane: ControlPlane) -> dict[str, str]:
        """The environment variables for a command in the sandbox. Also copies the project and stack files afresh."""
        self._copy_project(stack)
        context = self._copy_stack_config(stack)
        kubeconfig = self.folder / f"kubeconfig-{stack}"
        if isinstance(context, str) or not kubeconfig.exists():
            write_atomically(kubeconfig, json.dumps(plane.kubeconfig(context or stack)).encode())
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("PULUMI_")}
        return {
            **inherited,
            "PATH": os.pathsep.join([str(self._bin), str(Path(sys.executable).parent), search_path()]),
            "KUBECONFIG": str(kubeconfig),
            "KUBECACHEDIR": str(plane.folder / "kubectl-cache"),
            "PULUMI_HOME": str(pulumi_home()),
            "PULUMI_BACKEND_URL": (self.folder / "backend").as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": (self.folder / "passphrase").read_text(),
            "PULUMI_STACK": stack,
            _PROJECT_VARIABLE: str(self._shadow(stack)),
            "PULUMI_PYTHON_CMD": sys.executable,
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            SANDBOX_VARIABLE: plane.identity,
        }

    def remove(self) -> None:
        for stack in self.stacks:
            self.plane(stack).stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _lay_out(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        for folder in (self._bin, self.folder / "backend"):
            folder.mkdir(exist_ok=True)
        self._shim("pulumi", f'{shlex.quote(str(find_program("pulumi")))} -C "${_PROJECT_VARIABLE}"')
        # Settled once, so that a sandbox never changes providers under its state.
        if not has_real_plugin("kubernetes"):
            self._shim("pulumi-resource-kubernetes", shlex.quote(str(built_provider())))
        if not has_real_plugin("random"):
            self._shim("pulumi-resource-random", '"$PULUMI_PYTHON_CMD" -m moorage_ops.sandbox.random_stand_in')
        (self.folder / "passphrase").write_text(secrets.token_hex(16))

    def _shim(self, name: str, command: str) -> None:
        (self._bin / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (self._bin / name).chmod(0o755)

    def _copy_project(self, stack: str) -> None:
        project = read_document(DiskFiles(self.root), PROJECT_FILE).data
        if not isinstance(dig(project, "name"), str):
            raise MoorageError(
                f"{self.root} has no {PROJECT_FILE} with a name; restore it, or start with `moorage init`"
            )
        shadow = {
            "name": project["name"],
            "runtime": "python",
            "main": f"{self.root}/",
            "config": as_json(project.get("config") or {}),
        }
        write_atomically(self._shadow(stack) / PROJECT_FILE, json.dumps(shadow).encode())

    def _copy_stack_config(self, stack: str) -> Any:
        """Returns the stack's context. The shadow keeps its own salt, and takes none of the user's secrets."""
        config = dig(read_document(DiskFiles(self.root), stack_file(stack)).data, "config")
        shadow = read_document(DiskFiles(self._shadow(stack)), stack_file(stack)).data
        if shadow and isinstance(config, dict):
            plain: Json = {key: value for key, value in as_json(config).items() if '"secure"' not in json.dumps(value)}
            write_atomically(self._shadow(stack) / stack_file(stack), json.dumps({**shadow, "config": plain}).encode())
        return dig(config, CONFIG_KEY, "context")

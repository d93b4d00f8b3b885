"""A fleet repository on disk, and the real command run in it."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.fleets import fleet_files
from support.tools import CHECKOUT
from support.warm import warm_python

FLEET_PATHS = ("registry.yaml", "policy.yaml", "systems", "pins")


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    def __repr__(self):
        return f"exit {self.code}\n{self.text[-6000:]}"


def run(*command, cwd, env=None, code=0, stdin="", timeout=300):
    """`code` is an exit code, several, or None for any."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=env,
        input=stdin,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    ran = Ran(done.returncode, done.stdout, done.stderr)
    is_expected = ran.code in code if isinstance(code, tuple) else code in (None, ran.code)
    if "Traceback" in ran.text or "pydantic" in ran.text or not is_expected:
        pytest.fail(f"{command} gave {ran!r}")
    return ran


class Repository:
    timeout = 300

    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        # No test may reach the user's clusters, backend or GitHub.
        hidden = ("PULUMI_", "GITHUB_", "GH_", "GIT_")
        self.env = {
            key: value for key, value in os.environ.items() if not key.startswith(hidden) or key == "GIT_SSL_CAINFO"
        }
        self.env |= {
            "KUBECONFIG": str(self.root / "no-kubeconfig"),
            "MOORAGE_OFFLINE": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
        }
        self.write(
            {
                "Pulumi.yaml": "name: fleet\nruntime: python\n",
                "__main__.py": (CHECKOUT / "__main__.py").read_text(),
            }
        )

    def write(self, files):
        for path, content in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write({path: self.read(path).replace(old, new)})

    def declare(self, *entries, **keys):
        """Replaces the whole fleet."""
        for path in (self.root / name for name in FLEET_PATHS):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        self.write(fleet_files(*entries, **keys))

    def copy_sample(self):
        for name in (*FLEET_PATHS, "Pulumi.yaml", "Pulumi.dev.yaml", "Pulumi.prod.yaml"):
            (shutil.copytree if (CHECKOUT / name).is_dir() else shutil.copy)(CHECKOUT / name, self.root / name)

    def snapshot(self):
        files = (
            path for path in self.root.rglob("*") if path.is_file() and not {".git", "__pycache__"} & set(path.parts)
        )
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in files}

    def python(self):
        return warm_python()

    def environment(self):
        return self.env

    def run(self, *command, env=None, **keys):
        return run(*command, cwd=self.root, env=self.environment() | (env or {}), timeout=self.timeout, **keys)

    def moorage(self, *args, **keys):
        return self.run(self.python(), "-m", "moorage_cli", *args, **keys)

    def git(self, *args):
        return run(
            "git",
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            *args,
            cwd=self.root,
            env=self.env,
        ).out.strip()

    def commit(self):
        if not (self.root / ".git").exists():
            self.git("init", "--quiet", "--initial-branch=main")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=change")
        return self.git("rev-parse", "HEAD")

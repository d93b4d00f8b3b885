"""Runs Helm and kustomize on a copy of the repository's files, with no credentials and no network."""

import json
import os
import posixpath
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from moorage.core import names
from moorage.core.models import Json
from moorage.core.problems import shown
from moorage.source.files import MAX_FILE_BYTES, Files, inside
from moorage.source.programs import cache_dir, find_program
from moorage.workload.raw.clock import TIMES, at_time
from moorage.workload.raw.reading import CannotExpand, objects_in
from moorage.workload.raw.spec import HelmSpec

# Fixed, so that what a chart gives does not depend on the machine's Helm.
_KUBERNETES_VERSION = "1.34.0"
_SECONDS = 60
# Processor time, which a busy machine does not use up, and memory.
_CPU_SECONDS, _GIBIBYTES = 10, 2
_LIMITED = ("/bin/sh", "-c", f'ulimit -t {_CPU_SECONDS}; ulimit -d {_GIBIBYTES << 20} 2>/dev/null; exec "$@"', "sh")
_MOST_FILES = 2000
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_LOADED_KEYS = ("resources", "bases", "components", "generators", "transformers", "validators", "crds")
_NOWHERE = "http://127.0.0.1:0"

_Tree = tuple[tuple[str, bytes], ...]


class TooCostly(CannotExpand):
    """It would cost as much again in each other environment."""


def helm_objects(files: Files, helm: HelmSpec, release: str, namespace: str, values: Json) -> list[Json]:
    chart = "chart.tgz" if helm.repository else inside(helm.chart)
    tree = {chart: _pulled(helm)} if helm.repository else _folder(files, chart)
    arguments = ("template", release, f"./{chart}", f"--namespace={namespace}", "--values=.values.json", "--skip-tests")
    inputs = (*tree.items(), (".values.json", json.dumps(values, ensure_ascii=False).encode()))
    command = (_program("helm"), *arguments, f"--kube-version={_KUBERNETES_VERSION}")
    output = _output(command, inputs, 1)
    objects = objects_in(output)
    early, late = (
        tuple((path, at_time(path.removeprefix(chart).lstrip("/"), content, time)) for path, content in inputs)
        for time in TIMES
    )
    # For a chart that never asks for the time, the first of these is the run above.
    first, second = _output(command, early, 1).replace(*TIMES), _output(command, late, 2)
    if first != second:
        unstable = [one for one, again in zip(objects_in(first), objects_in(second), strict=False) if one != again]
        kinds = ", ".join(sorted({str(one.get("kind")) for one in unstable if isinstance(one, dict)}))
        raise CannotExpand(
            f"the chart gives another {kinds or 'result'} each time, as it prints the time or something random; "
            "turn that off in its values. For a password, name an existing Secret, and make that one with `secrets`"
        )
    return objects


def kustomize_objects(files: Files, folder: str) -> list[Json]:
    tree: dict[str, bytes] = {}
    _gather(files, inside(folder), tree, set())
    standalone = find_program("kustomize")
    command = (standalone, "build") if standalone else (_program("kubectl"), "kustomize")
    return objects_in(_output((*command, f"./{inside(folder)}"), tuple(tree.items()), 1))


def _gather(files: Files, folder: str, tree: dict[str, bytes], seen: set[str]) -> None:
    """The folder, and those that it builds on. Kustomize would download any that it did not find."""
    seen.add(folder)
    tree |= _folder(files, folder)
    text = next((tree[path] for name in _KUSTOMIZATIONS if (path := f"{folder}/{name}") in tree), None)
    if text is None:
        raise CannotExpand(f"{shown(folder)} has no kustomization.yaml; add one")
    for reference in _references(objects_in(text.decode(errors="replace"))):
        path = posixpath.normpath(posixpath.join(folder, reference))
        if "://" in reference or not (path in tree or files.glob(f"{path}/*")):
            raise CannotExpand(f"{folder} needs {shown(reference)}, which is not in this repository; copy it here")
        if path not in tree and path not in seen:
            _gather(files, path, tree, seen)


def _references(documents: Sequence[Any]) -> Iterator[str]:
    for document in documents:
        for key in _LOADED_KEYS if isinstance(document, dict) else ():
            listed = document.get(key) if isinstance(document.get(key), list) else []
            # One with several lines is a transformer written in place.
            yield from (item for item in listed if isinstance(item, str) and "\n" not in item)


def _folder(files: Files, path: str) -> dict[str, bytes]:
    paths = files.glob(f"{path}/**/*") or [path]
    if len(paths) > _MOST_FILES:
        raise CannotExpand(f"{shown(path)} has more than {_MOST_FILES} files; name a smaller folder")
    tree = {}
    for one in paths:
        content = files.read(one)
        if content is None:
            raise CannotExpand(f"there is no {shown(one)}; write its path from the repository's root")
        if len(content) > MAX_FILE_BYTES:
            raise CannotExpand(f"{shown(one)} is larger than {MAX_FILE_BYTES >> 20} MiB; move it elsewhere")
        tree[inside(one)] = content
    return tree


def _pulled(helm: HelmSpec) -> bytes:
    """Downloaded once for each machine. Only this step has the user's registry logins."""
    repository = str(helm.repository).rstrip("/")
    kept = cache_dir() / "charts" / f"{names.checksum([repository, helm.chart, helm.version])}.tgz"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        source = (
            [f"{repository}/{helm.chart}"] if repository.startswith("oci:") else [helm.chart, f"--repo={repository}"]
        )
        with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
            _run((_program("helm"), "pull", *source, f"--version={helm.version}"), folder, dict(os.environ))
            next(Path(folder).glob("*.tgz")).replace(kept)
    return kept.read_bytes()


def _output(command: tuple[str, ...], tree: _Tree, attempt: int) -> str:
    if isinstance(outcome := _outcome(command, tree, attempt), CannotExpand):
        raise outcome
    return outcome


@lru_cache(maxsize=256)
def _outcome(command: tuple[str, ...], tree: _Tree, attempt: int) -> str | CannotExpand:
    """Remembered, failures too, as one command judges the fleet several times. Each `attempt` runs anew."""
    with tempfile.TemporaryDirectory() as folder:
        for path, content in tree:
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(content)
        env = {"HOME": f"{folder}/.home", "PATH": "", "HTTP_PROXY": _NOWHERE, "HTTPS_PROXY": _NOWHERE}
        try:
            return _run(command, folder, env)
        except CannotExpand as error:
            return error


def _run(command: tuple[str, ...], folder: str, env: dict[str, str]) -> str:
    name = f"{Path(command[0]).name} {command[1]}"
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            code = subprocess.call(
                (*_LIMITED, *command) if os.name == "posix" else command,
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise TooCostly(f"{name} did not end within {_SECONDS} seconds; run it by hand to see why") from None
        out.seek(0)
        err.seek(0)
        output, reason = out.read(MAX_FILE_BYTES + 1), err.read(MAX_FILE_BYTES)
    if code < 0 or (code and re.search(rb"out of memory|cannot allocate memory", reason)):
        raise TooCostly(
            f"{name} needs more than {_CPU_SECONDS} seconds of processor time or {_GIBIBYTES} GiB of memory; "
            "look for a long loop in it"
        )
    if code:
        words = " ".join(reason.decode(errors="replace").replace(f"{folder}/", "").split())
        raise CannotExpand(f"{name} failed ({words.partition('Use --debug')[0].strip()[:600]}); correct that")
    if len(output) > MAX_FILE_BYTES:
        raise TooCostly(f"{name} gives more than {MAX_FILE_BYTES >> 20} MiB of objects; bring fewer")
    return output.decode(errors="replace")


def _program(name: str) -> str:
    if found := find_program(name):
        return found
    raise CannotExpand(f"{name} is not on PATH; install it, or run `moorage doctor --install`")

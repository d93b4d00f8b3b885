"""Loads the kinds that a fleet writes in Python, from the same revision as its other files."""

import ast
import contextlib
import hashlib
import json
import sys
import traceback
from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath
from types import ModuleType

from moorage.core.problems import OWN_KIND_MODULE, InvalidFiles, Problem, shown, trace_if_debugging
from moorage.kinds import UnreadableKind
from moorage.kinds.base import TYPE_NAME, TYPE_NAME_ADVICE, AnyKind, Kind, Kinds
from moorage.link.plan import SystemPlan
from moorage.registry.spec import resource_model
from moorage.source.files import Files, Unreadable
from moorage.source.main_file import MAIN_FILE, KindFile, listed_kind_files, python_problem


def own_kinds(files: Files, reserved: set[str], found: list[Problem]) -> Kinds:
    """Each is named after its file. `reserved` has the names of Moorage's own types."""
    kinds: Kinds = {}
    taken = set(reserved)
    for listed in listed_kind_files(files, found):
        name = PurePosixPath(listed.path).stem
        try:
            kind = _load(files, listed, name)
            names = [name, *([kind.sharing.tenant.name] if kind.sharing else [])]
            for clash in taken.intersection(names):
                message = f"there is already a type called {shown(clash)}; rename this one and its file"
                raise _refusal(MAIN_FILE, listed.line, message)
            kinds[name] = kind
            taken.update(names)
        except InvalidFiles as error:
            found += error.problems
            if name not in taken:
                kinds[name] = UnreadableKind(name, listed.path)
    return kinds


def check_own_objects(system: SystemPlan) -> None:
    """Moorage's own types are tested to build only what JSON can carry. A fleet's may not be."""
    for part in (part for environment in system.environments for part in environment.parts):
        if type(part.type).__module__.startswith(OWN_KIND_MODULE):
            bodies = [built.body for built in part.objects()]
            try:
                json.dumps(bodies, allow_nan=False)
            except (TypeError, ValueError) as error:
                advice = "in its `build`, use only dicts, lists, text, numbers and booleans"
                system.where.error(f"the kind {part.type.name} builds what Kubernetes cannot take ({error}); {advice}")


def _load(files: Files, listed: KindFile, name: str) -> AnyKind:
    path, line = listed
    try:
        source = files.read(path) if path.endswith(".py") else None
    except Unreadable:
        source = None
    if source is None:
        raise _refusal(MAIN_FILE, line, f"{shown(path)} is not a Python file in this repository; correct the path")
    if not TYPE_NAME.fullmatch(name):
        raise _refusal(MAIN_FILE, line, f"{shown(name)} cannot name a type; {TYPE_NAME_ADVICE}")
    try:
        _refuse_other_files(files, path, source)
        return _kind_in(path, source, name)
    except InvalidFiles:
        raise
    except (Exception, SystemExit) as error:
        trace_if_debugging(error)
        frames = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
        at = frames[-1] if frames else getattr(error, "lineno", None)
        reason = f"{type(error).__name__}: {getattr(error, 'msg', error)}".partition("\n")[0]
        raise _refusal(path, at, f"this kind cannot be loaded ({reason}); correct it") from None


@cache
def _kind_in(path: str, source: bytes, name: str) -> AnyKind:
    # `diff` holds two revisions of one file at once, and pydantic looks a class's module up by its name.
    module = ModuleType(OWN_KIND_MODULE + hashlib.sha256(path.encode() + source).hexdigest())
    sys.modules[module.__name__] = module
    # Standard output may be a command's JSON.
    with contextlib.redirect_stdout(sys.stderr):
        exec(compile(source, path, "exec"), vars(module))
    for kind in vars(module).values():
        if isinstance(kind, Kind) and getattr(kind, "name", None) == name:
            # Built now, so that a mistake in them is reported here and not against each system that uses the kind.
            resource_model(kind).model_rebuild()
            kind.args.model_rebuild()
            if not isinstance(kind.data_crds, tuple | list) or not all(isinstance(one, str) for one in kind.data_crds):
                raise _refusal(path, 1, 'data_crds is not a tuple of names; write it like ("caches.example.com",)')
            return kind
    advice = f'give its class `name = "{name}"`, and end the file with a line like `KIND = MyKind()`'
    raise _refusal(path, 1, f"this file makes no Kind called {shown(name)}; {advice}")


def _refuse_other_files(files: Files, path: str, source: bytes) -> None:
    """Python would read them from the working tree, even for another revision, and `diff` would miss their edits."""
    tree = ast.parse(source)
    for module, line in _imports(tree):
        folder, package = module.replace(".", "/"), module.partition(".")[0]
        # A folder with no __init__.py does not hide a package of its name, so a team's secrets/ is harmless.
        inside = "__init__" if package in sys.stdlib_module_names or package in sys.modules else "*"
        if files.glob(f"{folder}.py") or files.glob(f"{folder}/{inside}.py"):
            raise _refusal(path, line, f"a kind cannot import {module} from this repository; move that code here")
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        if ast.unparse(call.func).rpartition(".")[2] in ("open", "read_text", "read_bytes"):
            raise _refusal(path, call.lineno, "a kind cannot read files; write their content here")


def _imports(tree: ast.AST) -> Iterator[tuple[str, int]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, node.lineno) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module, node.lineno


def _refusal(file: str, line: int | None, message: str) -> InvalidFiles:
    return InvalidFiles([python_problem(file, line, message)])

"""Reads which files a fleet's `__main__.py` passes to `run(kinds=[...])`. Running it would load Pulumi."""

import ast
from typing import NamedTuple

from moorage.core.problems import Problem
from moorage.source.files import Files, Unreadable, inside

MAIN_FILE = "__main__.py"
LISTING_ADVICE = 'write the list in the call itself, like run(kinds=["kinds/memcached.py"])'


class KindFile(NamedTuple):
    path: str
    # Where `__main__.py` lists it.
    line: int


def python_problem(file: str, line: int | None, message: str) -> Problem:
    return Problem(file, line or 1, 1, None, "", "error", message)


def listed_kind_files(files: Files, found: list[Problem]) -> list[KindFile]:
    try:
        tree = ast.parse(files.read(MAIN_FILE) or b"")
    except Unreadable as error:
        found.append(python_problem(MAIN_FILE, 1, f"the path {error}"))
        return []
    except SyntaxError as error:
        found.append(python_problem(MAIN_FILE, error.lineno, f"this is not valid Python ({error.msg}); correct it"))
        return []
    listed = []
    for written in filter(None, map(_kinds_argument, ast.walk(tree))):
        for item in written.elts if isinstance(written, ast.List | ast.Tuple) else [None]:
            if not (isinstance(item, ast.Constant) and isinstance(item.value, str)):
                message = f"`kinds` must be a list of quoted paths, which `check` can read; {LISTING_ADVICE}"
                found.append(python_problem(MAIN_FILE, (item or written).lineno, message))
                continue
            try:
                listed.append(KindFile(inside(item.value), item.lineno))
            except Unreadable as error:
                found.append(python_problem(MAIN_FILE, item.lineno, f"the path {error}"))
    return listed


def _kinds_argument(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.Call) and ast.unparse(node.func) in ("run", "program.run", "moorage_stacks.program.run"):
        return next((keyword.value for keyword in node.keywords if keyword.arg == "kinds"), None)
    return None

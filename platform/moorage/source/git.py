"""A repository's files as they were at a git revision."""

import posixpath
import re
import subprocess
from pathlib import Path

from moorage.core.problems import MoorageError, shown
from moorage.source.files import DiskFiles, Files, MemoryFiles

_SYMLINK_MODE = b"120000"
_YAML_SUFFIXES = (b".yaml", b".yml", b".json")


def git(root: Path, *args: str, stdin: bytes = b"") -> bytes:
    try:
        done = subprocess.run(["git", "-C", str(root), *args], input=stdin, capture_output=True, check=False)
    except FileNotFoundError:
        raise MoorageError("git is not on PATH; install it to compare with a revision") from None
    if done.returncode:
        raise MoorageError(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def commit_of(root: Path, revision: str, sort: str = "commit") -> str:
    try:
        return (
            git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{{sort}}}").decode().strip()
        )
    except MoorageError:
        raise MoorageError(
            f"{shown(revision)} is not a commit of a git repository at {root}; "
            "name one that exists here, or fetch it first"
        ) from None


def files_at(root: Path, revision: str) -> MemoryFiles:
    """The YAML files below `root`, read in two calls however many there are."""
    entries = []
    for line in git(root, "ls-tree", "-rz", commit_of(root, revision, "tree")).split(b"\0"):
        header, _, path = line.partition(b"\t")
        if path.endswith(_YAML_SUFFIXES) and b" blob " in header:
            mode, _, blob = header.split()
            entries.append((path.decode(errors="replace"), mode, blob))
    stream = git(root, "cat-file", "--batch", stdin=b"".join(blob + b"\n" for _, _, blob in entries))

    contents, links, offset = {}, {}, 0
    for name, mode, _ in entries:
        start = stream.index(b"\n", offset) + 1
        size = int(stream[offset:start].split()[2])
        content, offset = stream[start : start + size], start + size + 1
        if mode == _SYMLINK_MODE:
            links[name] = posixpath.normpath(posixpath.join(posixpath.dirname(name), content.decode()))
        else:
            contents[name] = content
    return MemoryFiles(
        contents | {name: contents[target] for name, target in links.items() if target in contents}
    )


def earlier_versions(root: Path, path: str) -> list[bytes]:
    """A file's last few committed contents, newest first. Outside a git repository it has none."""
    try:
        commits = (
            git(root, "log", "--max-count=30", "--diff-filter=AM", "--format=%H", "--", path).decode().split()
        )
    except MoorageError:
        return []
    return [git(root, "show", f"{commit}:./{path}") for commit in commits]


def data_at(root: Path, revision: str) -> Files:
    """A revision's entries, pins and policy, with the working tree's Pulumi files.

    Those choose charts and contexts, which a pull request must not do where there are credentials.
    """
    theirs, ours = files_at(root, revision).contents, DiskFiles(root)
    trusted = {path: ours.read(path) or b"" for path in ours.glob("Pulumi*.yaml")}
    return MemoryFiles(
        {path: content for path, content in theirs.items() if not re.fullmatch(r"Pulumi[^/]*", path)}
        | trusted
    )

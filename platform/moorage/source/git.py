"""A repository's files as they were at a git revision."""

import posixpath
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from moorage.core.problems import MoorageError, shown
from moorage.source.files import DiskFiles, Files, MemoryFiles

_LOOK_BACK = 50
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
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{{sort}}}").decode().strip()
    except MoorageError:
        raise MoorageError(
            f"{shown(revision)} is not a commit of a git repository at {root}; "
            "name one that exists here, or fetch it first"
        ) from None


def ancestry(root: Path, revision: str) -> list[str]:
    """The revision and the commits that its branch had before it, newest first, as far as they are worth reading."""
    return (
        git(root, "rev-list", "--first-parent", f"--max-count={_LOOK_BACK}", commit_of(root, revision)).decode().split()
    )


def files_at(root: Path, revision: str, only: Sequence[str] = ()) -> MemoryFiles:
    """The YAML files below `root`, read in two calls however many there are."""
    entries = []
    for line in git(root, "ls-tree", "-rz", commit_of(root, revision, "tree"), "--", *only).split(b"\0"):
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
    return MemoryFiles(contents | {name: contents[target] for name, target in links.items() if target in contents})


def versions_of(root: Path, paths: list[str]) -> Iterator[MemoryFiles]:
    """Some files as each commit that changed one of them left them, newest first. None, outside a repository."""
    try:
        commits = (
            git(root, "log", "--first-parent", f"--max-count={_LOOK_BACK}", "--format=%H", "--", *paths)
            .decode()
            .split()
        )
    except MoorageError:
        return
    for commit in commits:
        yield files_at(root, commit, paths)


def data_at(root: Path, revision: str) -> tuple[Files, list[str]]:
    """A revision's entries, pins and policy with the working tree's Pulumi files, and which of those it changes.

    They choose charts and contexts, which a pull request must not do where there are credentials.
    """
    theirs, ours = dict(files_at(root, revision).contents), DiskFiles(root)
    trusted = {path: ours.read(path) or b"" for path in ours.glob("Pulumi*.yaml")}
    proposed = {path: theirs.pop(path) for path in MemoryFiles(theirs).glob("Pulumi*.yaml")}
    changed = [path for path in sorted(trusted | proposed) if trusted.get(path) != proposed.get(path)]
    return MemoryFiles(theirs | trusted), changed

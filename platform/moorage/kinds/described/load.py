"""Reads descriptors: those that come with Moorage, and a fleet's own."""

from collections.abc import Container
from functools import cache
from importlib import resources
from pathlib import Path, PurePosixPath

from pydantic import model_validator

from moorage.core.problems import InvalidFiles, MoorageError, Problem, shown
from moorage.kinds.base import TYPE_NAME, TYPE_NAME_ADVICE
from moorage.kinds.described.checks import check_descriptor
from moorage.kinds.described.descriptor import DescriptorSpec
from moorage.kinds.described.kind import DescribedKind
from moorage.kinds.described.transitions import SHIPPED
from moorage.kinds.spec import ResourceSettings
from moorage.source.document import Document, Where, parse_document, read_document
from moorage.source.files import Files
from moorage.source.validate import validate, without_anchor_holders

TYPES_FOLDER = "types"


class _AnySettings(ResourceSettings):
    @model_validator(mode="before")
    @classmethod
    def _keep_common_keys(cls, data: object) -> object:
        known = {field.alias for field in cls.model_fields.values()}
        return {key: value for key, value in data.items() if key in known} if isinstance(data, dict) else data


class UnreadableKind(DescribedKind):
    """Stands in for a type whose file is broken, so that the entries that use it are not blamed too."""

    def __init__(self, name: str, file: str) -> None:
        super().__init__(name, DescriptorSpec.model_construct(description="", versions={"0": ""}), file)  # type: ignore[call-arg]
        self.settings = _AnySettings


@cache
def shipped_kinds() -> dict[str, DescribedKind]:
    files = sorted((resources.files(__package__) / "shipped").iterdir(), key=lambda file: file.name)
    named = {file.name.removesuffix(".yaml"): file for file in files if file.name.endswith(".yaml")}
    return {
        name: _sound_kind(name, parse_document(SHIPPED + file.name, file.read_bytes())) for name, file in named.items()
    }


def kind_in_file(path: Path) -> DescribedKind:
    """The type is named after the file. Raises InvalidFiles."""
    if not path.is_file():
        raise MoorageError(f"{path} is not a file; name a descriptor, such as {TYPES_FOLDER}/memcached.yaml")
    return _sound_kind(path.stem, parse_document(str(path), path.read_bytes()))


def described_kinds(files: Files, reserved: Container[str], found: list[Problem]) -> dict[str, DescribedKind]:
    """The shipped types and the fleet's own. A fleet's descriptor replaces a shipped one of the same name."""
    kinds = dict(shipped_kinds())
    for path in files.glob(f"{TYPES_FOLDER}/*.y*ml"):
        name, where = PurePosixPath(path).stem, Where(read_document(files, path), found)
        if name in reserved:
            where.error(f"there is a type called {shown(name)}, which a descriptor cannot replace; rename this file")
        elif path.endswith(".yaml"):
            kinds[name] = _kind(name, where) or UnreadableKind(name, path)
        else:
            # As a mere warning, this slip would hand the type's servers to a shipped descriptor.
            where.error(f"only .yaml files are read; rename it to {TYPES_FOLDER}/{name}.yaml, or remove it")
            kinds.setdefault(name, UnreadableKind(name, path))
    return kinds


def _sound_kind(name: str, document: Document) -> DescribedKind:
    found: list[Problem] = []
    if kind := _kind(name, Where(document, found)):
        return kind
    raise InvalidFiles(found)


def _kind(name: str, where: Where) -> DescribedKind | None:
    before = len(where.found)
    if not TYPE_NAME.fullmatch(name):
        where.error(f"{shown(name)} cannot name a type; {TYPE_NAME_ADVICE}")
    if where.report_unparsed():
        return None
    descriptor = validate(DescriptorSpec, without_anchor_holders(where.document.data), where)
    # A key that was dropped as invalid would be reported again by whatever refers to it.
    if descriptor is None or where.found[before:]:
        return None
    check_descriptor(descriptor, where)
    return None if where.found[before:] else DescribedKind(name, descriptor, where.document.file)

"""Pulumi.github.yaml: the organisation that the fleet's repositories and teams are in."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from moorage.config.stacks import GITHUB_STACK, stack_file
from moorage.core.models import Spec
from moorage.core.problems import Problem
from moorage.core.scalars import LabelValue, matching
from moorage.source.document import Where, read_document
from moorage.source.files import Files
from moorage.source.validate import validate

GITHUB_FILE = stack_file(GITHUB_STACK)
# The provider's own key, so that what Moorage checks is what the provider uses.
OWNER_KEY = "github:owner"
CONFIG_KEY = "moorage:github"

Slug = Annotated[
    str, matching(r"[A-Za-z0-9_][-A-Za-z0-9_.]*", "a GitHub name", "use letters, digits, '-', '_' and '.'")
]


class GitHubSpec(Spec):
    """`moorage:github` in `Pulumi.github.yaml`, beside `github:owner`, which names the organisation."""

    fleet_repository: Slug = Field(description="This repository's name, where starters propose their pins.")
    platform_team: LabelValue = Field("platform", description="The team that owns all but app teams' files.")


class _Config(Spec):
    owner: Slug = Field(alias=OWNER_KEY)
    github: GitHubSpec = Field(alias=CONFIG_KEY)


@dataclass(frozen=True)
class GitHub:
    organization: str
    spec: GitHubSpec


def load_github(files: Files, found: list[Problem]) -> GitHub | None:
    document = read_document(files, GITHUB_FILE)
    root = Where(document, found)
    if root.report_unparsed() or not document.exists:
        return None
    config = document.data.get("config") if isinstance(document.data, dict) else None
    ours = (
        {key: value for key, value in config.items() if key == OWNER_KEY or key.startswith("moorage:")}
        if isinstance(config, dict)
        else {}
    )
    valid = validate(_Config, ours, root.at("config"))
    return GitHub(valid.owner, valid.github) if valid else None

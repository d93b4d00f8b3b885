"""The GitHub stack: the one owner of every repository that a component asks for."""

from dataclasses import dataclass, field

import pulumi

from moorage.config.github import GITHUB_FILE
from moorage.core.problems import InvalidFiles, MoorageError, Problem, errors
from moorage.features.repositories.args import RepositoryArgs
from moorage.guard.verdict import judge
from moorage.link.sources import Sources
from moorage.registry.load import UNNAMED
from moorage_components.objects import child_name
from moorage_components.part import TYPE_PREFIX
from moorage_components.repository import Repository, repository
from moorage_stacks.freeze import Registered, freeze
from moorage_stacks.state import State
from moorage_stacks.urns import Urn

_COMPONENT = TYPE_PREFIX + Repository.token


@dataclass
class _Existing:
    """One repository in state. Its Pulumi name is `<system>/<repository>`."""

    system: str
    name: str = ""
    description: str = ""
    is_archived: bool = False
    is_protected: bool = False
    files: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class GitHubDecision:
    state: State
    existing: dict[str, _Existing]
    wanted: dict[str, RepositoryArgs]
    problems: list[Problem]
    held: set[str]


def decide_repositories(sources: Sources, state: State) -> GitHubDecision:
    existing = _existing(state)
    incumbents = {one.name.lower(): one.system for one in existing.values() if one.name}
    verdict = judge(sources, holders={"repositories": incumbents}).unless_fatal()
    if sources.github is None:
        raise MoorageError(f"{GITHUB_FILE} is missing; restore it")
    planned, problems = verdict.outside["repositories"], verdict.problems
    held = {str(problem.system) for problem in errors(problems)}
    wanted = {
        child_name(system, args.name.lower()): args
        for system, own in planned.items()
        if system not in held
        for args in own
    }
    if UNNAMED in held or sources.registry.guessed:
        held |= {one.system for one in existing.values()} - sources.entries.keys()

    leaving = [
        one for key, one in existing.items() if key not in wanted and one.system not in held and not one.is_archived
    ]
    if len({one.system for one in leaving}) > sources.policy.max_removals:
        raise InvalidFiles(
            [
                sources.registry.where.problem(
                    f"this run would archive the repositories of more than {sources.policy.max_removals} systems; "
                    "restore them, or raise maxRemovals in policy.yaml for this run"
                )
            ]
        )
    return GitHubDecision(state, existing, wanted, problems, held)


def register_repositories(decision: GitHubDecision) -> None:
    registered = Registered()
    for key, args in decision.wanted.items():
        known = decision.existing.get(key)
        # The branch is protected last, and after that a new file could not be written anyway.
        Repository(key, args, seeded=known.files if known and known.is_protected else None)
    for key, known in decision.existing.items():
        if key not in decision.wanted and known.system not in decision.held and known.name:
            # It stays in state, archived, so that nothing is ever deleted and nobody else takes its name.
            parent = pulumi.ComponentResource(_COMPONENT, key)
            repository(parent, key, known.name, description=known.description, archived=True)
            parent.register_outputs({})
    # All that is left: a held system's repositories, and what stands in an archived one, which is read-only.
    freeze(
        decision.state,
        lambda urn: urn.types[0] == _COMPONENT and _key(urn) not in decision.wanted,
        registered,
        None,
    )


def _key(urn: Urn) -> str:
    return "/".join(urn.name.split("/")[:2])


def _existing(state: State) -> dict[str, _Existing]:
    existing: dict[str, _Existing] = {}
    for resource in state.resources:
        urn, inputs = Urn.parse(resource["urn"]), resource.get("inputs", {})
        if urn.types[0] != _COMPONENT:
            continue
        one = existing.setdefault(_key(urn), _Existing(urn.name.partition("/")[0]))
        if urn.type.endswith(":RepositoryFile"):
            one.files.append(inputs["file"])
        elif urn.type.endswith(":BranchProtection"):
            one.is_protected = True
        elif urn.type.startswith("github:") and urn.type.endswith(":Repository"):
            one.name, one.description, one.is_archived = (
                inputs["name"],
                inputs.get("description", ""),
                bool(inputs.get("archived")),
            )
    return existing

"""CODEOWNERS: app teams own their entries and pins, and the platform team the rest."""

import re

from moorage.config.github import GitHub
from moorage.fleet.sources import Sources
from moorage.registry.load import REGISTRY_FILE


def codeowners(sources: Sources, github: GitHub) -> str:
    lines = [f"* @{github.organization}/{github.spec.platform_team}"]
    for name, entry in sorted(sources.entries.items()):
        team, file = (
            f"@{github.organization}/{sources.policy.team_of(entry.spec.owner)}",
            entry.where.document.file,
        )
        # An entry written in place shares its file, and a name with a wildcard could match another's.
        owned = [file] if file != REGISTRY_FILE and re.fullmatch(r"[-\w./]+", file) else []
        if entry.has_owner:
            lines += ["", *(f"/{path} {team}" for path in (*owned, f"pins/{name}/"))]
    return "\n".join(lines) + "\n"

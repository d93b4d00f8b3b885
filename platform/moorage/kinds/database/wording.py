"""How a database's changes read."""

from moorage.core.models import Json
from moorage.core.wording import Server, Wording


class _DatabaseWording(Wording):
    def upgrade_effect(self, old: Json, new: Json) -> str:
        backup = "" if "backup" in old else ", and it has no backup"
        return f"is down while it upgrades to {new['version']}; this can't be undone{backup}"


DATABASE_WORDING = _DatabaseWording(
    {"ScheduledBackup": "backup schedule", "ObjectStore": "archive"},
    hidden_facts=("server", "servers", "restores"),
    copied_kind="Cluster",
    # The operator restarts the primary in place, so standbys do not spare its users the downtime.
    server=Server(
        "Cluster",
        restarts_on=r"spec\.(imageName|resources|imagePullSecrets|plugins$)",
        restarts_with="cloudnative-pg",
    ),
    has_one_password=True,
)

"""How far a restore has come. It is kept in the cluster, so that the command can go on after it was killed."""

from typing import Literal

from moorage.core.models import Args, Json
from moorage_ops.server_restore.server import Server
from moorage_stacks.kube import stub

_KEY = "journal.json"


class Volume(Args):
    name: str
    # The policy to put back. The restore sets Retain while no claim holds the volume.
    reclaim_policy: str


class Swap(Args):
    """One claim, whose volume is exchanged for another."""

    # The claim as it was before the restore.
    claim: Json
    # None if its volume no longer exists.
    old: Volume | None
    new: Volume

    @property
    def name(self) -> str:
        return str(self.claim["metadata"]["name"])


class Journal(Args):
    # Empty when it undoes the restore before it.
    backup: str
    number: int
    claims: tuple[str, ...]
    stage: Literal["copy", "swap", "start"] = "copy"
    swaps: tuple[Swap, ...] = ()
    # The data that comes in has other passwords than the deployed ones.
    changes_passwords: bool = False

    def incoming(self, name: str) -> str:
        """The claim or Secret whose content takes the place of `name`'s."""
        return f"{name}.r{self.number}" if self.backup else kept_name(name, self.number - 1)

    def kept(self, name: str) -> str:
        return kept_name(name, self.number)


def kept_name(name: str, number: int) -> str:
    return f"{name}.before-r{number}"


def journal_map(server: Server) -> Json:
    """The journal's ConfigMap. It names volumes, so it is in Velero's namespace, where no team can edit it."""
    return stub("v1", "ConfigMap", server.velero_namespace, f"{server.namespace}.{server.part.id.name}.restore")


def read_journal(server: Server) -> Journal | None:
    live = server.get(journal_map(server))
    return Journal.model_validate_json(live["data"][_KEY]) if live else None


def write_journal(server: Server, journal: Journal) -> Json:
    """Returns its ConfigMap, as the owner of what the restore creates in Velero's namespace."""
    data = {"data": {_KEY: journal.model_dump_json()}}
    live = server.ensure(journal_map(server) | data)
    if live["data"] != data["data"]:
        server.patch(live, data)
    return live


def owned_by(owner: Json, body: Json) -> Json:
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    body["metadata"]["ownerReferences"] = [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]
    return body

from typing import Annotated, Literal

from pydantic import Field

from moorage.core import names
from moorage.core.models import Args, Resources, Spec, sized
from moorage.core.network import Peer
from moorage.core.scalars import Hostname, Moment, Name, Port, Size, matching, one_of, whole
from moorage.kinds.backup import Backup, BackupSpec
from moorage.kinds.remote import Remote, path_template
from moorage.kinds.shared_service import ServiceName
from moorage.kinds.spec import ResourceArgs, ResourceSettings

# Upper clusters run these until an entry says otherwise, so a later build goes in `Upgrades.later_images`.
IMAGES = {
    major: f"ghcr.io/cloudnative-pg/postgresql:{major}.{minor}-standard-trixie"
    for major, minor in ((15, 19), (16, 15), (17, 11), (18, 6))
}
API = "postgresql.cnpg.io/v1"
PORT = 5432
NAME_LIMIT = 50
# The operator accepts longer ones, but its Jobs for them, such as <server>-1-major-upgrade, could not be created.
SERVER_NAME_LIMIT = names.LABEL_LIMIT - len("-1-major-upgrade")

Version = Annotated[int, one_of(*IMAGES, what="a supported PostgreSQL major version")]
Instances = Annotated[int, whole(1, 25)]
Folder = Annotated[
    str,
    matching(r"[a-z][-a-z0-9]{0,62}-pg[0-9]{2}", "an archive folder", "write the server and its version: shop-db-pg17"),
]
Identifier = Annotated[
    str, matching(r"[A-Za-z_][-A-Za-z0-9_.@]{0,62}", "a PostgreSQL name", "use letters, digits, '_', '-', '.' and '@'")
]


class RestoreSpec(Spec):
    """One restore. Each makes a new server, and stays in the list for as long as the database does."""

    folder: Folder = Field(description="The archive to read: a server's name, `-pg` and its major version.")
    time: Moment | None = Field(None, description="The moment to go back to. Default: the end of the archive.")
    keeps: Version | None = Field(
        None, description="The version of the server that it replaces, which runs on until this key is removed."
    )

    @property
    def version(self) -> int:
        return int(self.folder[-2:])


class ImportSpec(Spec):
    """A database elsewhere, which a new one starts as a copy of."""

    host: Hostname = Field(description="Its host.")
    port: Port = Field(PORT, description="Its port.")
    database: Identifier = Field(description="Its name.")
    user: Identifier = Field(description="A role that can read all of it.")
    sslmode: Literal["disable", "prefer", "require"] = Field("require", description="As in libpq.")
    path: Annotated[str, path_template("resource")] | None = Field(
        None,
        description="The store entry whose key `password` is that role's. Default: the resource's, with `-import`.",
    )


class Import(Args):
    source: ImportSpec
    password: Remote


class DatabaseSettings(ResourceSettings):
    """PostgreSQL, run by CloudNativePG."""

    version: Version = Field(17, description="The major version: 15, 16, 17 or 18.")
    replicas: Instances = Field(1, description="Servers, the primary included.")
    storage: Size = Field("1Gi", description="The size of each server's volume.")
    resources: Resources | None = Field(None, description="Default: 100m and 256Mi, limited to 1Gi.")
    backup: BackupSpec | None = Field(None, description="Continuous archiving, with base backups on a schedule.")
    restores: list[RestoreSpec] = Field([], description="On an instance. `moorage restore` adds to it.")
    import_from: ImportSpec | None = Field(None, description="On an instance that is not deployed yet.")
    offered_to: list[Name] = Field([], description="The systems that may attach, each to a database of its own.")
    tenant_connections: Annotated[int, whole(1, 90)] = Field(20, description="The most that one of them may hold.")
    attach: ServiceName | None = Field(None, description="`system/resource`: a database on that shared server.")


class DatabaseArgs(ResourceArgs):
    version: Version = 17
    replicas: Instances = 1
    storage: Size = "1Gi"
    resources: Resources = sized(cpu="100m", memory="256Mi", memory_limit="1Gi")
    backup: Backup | None = None
    restores: tuple[RestoreSpec, ...] = ()
    import_from: Import | None = None
    # Confines every role to the database of its own name.
    shared: bool = False

    @property
    def server(self) -> str:
        """The one that its Secret leads to."""
        return server_name(self.name, len(self.restores))

    @property
    def folder(self) -> str:
        """Where that server archives."""
        return folder_of(self.server, self.version)

    def is_own_server(self, server: str) -> bool:
        """Also one that is gone, or that an earlier list of restores made."""
        number = server.rpartition("-r")[2]
        return server == self.name or (number.isdecimal() and server == server_name(self.name, int(number)))

    @property
    def servers(self) -> dict[str, int]:
        """Each that runs, with its version; the current one first."""
        kept = {server_name(self.name, index): one.keeps for index, one in enumerate(self.restores) if one.keeps}
        return {self.server: self.version, **kept}

    @property
    def revision(self) -> str:
        return f"{super().revision}/{self.server}" if self.restores and not self.remote else super().revision

    def made_by(self, server: str) -> RestoreSpec | None:
        made = (one for index, one in enumerate(self.restores, 1) if server_name(self.name, index) == server)
        return next(made, None)


def server_name(name: str, restores: int) -> str:
    """A restored one's is shortened where it must be, so that every database can be restored."""
    whole = names.restored_name(name, restores)
    if not restores or len(whole) <= SERVER_NAME_LIMIT:
        return whole
    return names.restored_name(f"{name[:35]}-{names.checksum(name)[:6]}", restores)


def pods_of(server: str) -> Peer:
    return Peer(pods={"cnpg.io/cluster": server})


def folder_of(server: str, version: int) -> str:
    """Recovery cannot cross major versions, and a new server must find its folder empty."""
    return f"{server}-pg{version}"

from typing import Annotated

from pydantic import Field

from moorage.core.models import Args, Resources, Spec, sized
from moorage.core.network import Peer
from moorage.core.scalars import Name, Size, matching, one_of
from moorage.kinds.shared_service import ServiceName
from moorage.kinds.spec import ResourceArgs, ResourceSettings

IMAGES = {"4.2": "docker.io/library/rabbitmq:4.2.9-management"}
API = "rabbitmq.com/v1beta1"
PORT = 5672
CLUSTER_OPERATOR, TOPOLOGY_OPERATOR = "rabbitmq-cluster", "rabbitmq-topology"

Version = Annotated[str, one_of(*IMAGES, what="a supported RabbitMQ version")]
Servers = Annotated[int, one_of(1, 3, 5, what="a size that a broker can have")]
# One right covers queues and exchanges alike. Queues have two dots or more, so no exchange's name is one's.
Exchange = Annotated[
    str,
    matching(
        r"(?!amq\.)[a-z0-9][-a-z0-9_]{0,99}(\.[a-z0-9][-a-z0-9_]{0,99})?",
        "an exchange's name",
        "write it like flights.events: no pattern, one dot at most, and not amq.*",
    ),
]


class AccessSpec(Spec):
    """What one component may do."""

    publish: list[Exchange] = Field([], description="Exchanges that it may declare and publish to.")
    consume: list[Exchange] = Field([], description="Exchanges that it may bind its queues to.")
    queue_prefix: Name | None = Field(
        None, description="Its queues start with `<system>.<this>.`. Default, if it consumes: its name."
    )


class RabbitSettings(ResourceSettings):
    """RabbitMQ, for one system or shared between several."""

    version: Annotated[Version, Field(json_schema_extra={"type": ["string", "number"]})] = Field(
        "4.2", description="The minor line: 4.2."
    )
    replicas: Servers = Field(1, description="Servers: 1, 3 or 5. It cannot go down.")
    storage: Size = Field("2Gi", description="The size of each server's volume.")
    resources: Resources | None = Field(None, description="Default: 200m and 1Gi, limited to 1Gi.")
    vhosts: dict[Name, list[Name]] = Field({}, description="By domain, the systems that may attach to it.")
    attach: ServiceName | None = Field(None, description="`system/resource`: use that shared broker.")
    vhost: Name | None = Field(None, description="Where its components work. Default: the system's name.")
    access: dict[Name, AccessSpec] = Field({}, description="By component. Each that uses it needs an entry.")


class Login(Args):
    """One component's user."""

    component: Name
    access: AccessSpec = AccessSpec()


class RabbitArgs(ResourceArgs):
    version: Version = "4.2"
    replicas: Servers = 1
    storage: Size = "2Gi"
    resources: Resources = sized(cpu="200m", memory="1Gi", memory_limit="1Gi")
    # Starts the name of every user and queue. Default: the broker's name.
    system: Name = ""
    # Its own users' vhost. Default: `system`.
    vhost: Name | None = None
    logins: tuple[Login, ...] = ()
    # Those that other systems attach to.
    shared_vhosts: tuple[Name, ...] = ()
    topology_operator: Peer | None = None


def pods_of(server: str) -> Peer:
    return Peer(pods={"app.kubernetes.io/name": server, "app.kubernetes.io/component": "rabbitmq"})


def logins_of(settings: RabbitSettings, users: list[str]) -> tuple[Login, ...]:
    return tuple(Login(component=name, access=settings.access.get(name, AccessSpec())) for name in users)

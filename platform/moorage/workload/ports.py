"""A component's ports beyond its main one."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from moorage.core.models import Json, Spec
from moorage.core.objects import present
from moorage.core.scalars import Port, matching

MAIN_PORT_NAMES = ("http", "app")
# What tells a gateway or a mesh to speak HTTP/2 in clear, as gRPC needs.
H2C = "kubernetes.io/h2c"

PortName = Annotated[
    str,
    matching(
        r"(?=.{1,15}$)[a-z][a-z0-9]*(-[a-z0-9]+)*", "a port's name", "use up to 15 lower-case letters, digits and '-'"
    ),
]


class PortSpec(Spec):
    """Another port. A number alone is short for `{port: ...}`."""

    short_type = "integer"

    port: Port = Field(description="Its number, on the pod and on the Service.")
    protocol: Annotated[
        Literal["tcp", "udp", "grpc"], BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
    ] = Field("tcp", description="In any case.")

    @property
    def is_udp(self) -> bool:
        return self.protocol == "udp"

    def container_port(self, name: str) -> Json:
        return {"name": name, "containerPort": self.port, "protocol": "UDP" if self.is_udp else "TCP"}

    def service_port(self, name: str) -> Json:
        port = {"name": name, "port": self.port, "targetPort": self.port, "protocol": "UDP" if self.is_udp else "TCP"}
        return port | present(appProtocol=H2C if self.protocol == "grpc" else None)

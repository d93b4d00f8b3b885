"""Liveness and readiness, and the startup probe that follows from them."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from moorage.core.models import Json, Spec
from moorage.core.scalars import Counter, Port, Text, UrlPath, whole

Positive = Annotated[int, whole(1, 86_400)]

_HANDLERS = ("httpGet", "tcpSocket", "grpc", "exec")
_STARTUP = {"periodSeconds": 2, "failureThreshold": 150}


class TcpProbe(Spec):
    """Passes when the port accepts a connection."""

    port: Port | None = Field(None, description="Default: the component's.")


class HttpHeader(Spec):
    """A header of an HTTP probe."""

    name: Text = Field(description="Its name.")
    value: Text = Field(description="Its value.")


class HttpProbe(TcpProbe):
    """Passes on a status from 200 to 399."""

    path: UrlPath = Field("/", description="The path to get.")
    scheme: Literal["HTTP", "HTTPS"] | None = Field(None, description="Default: HTTP.")
    http_headers: list[HttpHeader] | None = Field(None, description="Headers to send.")


class GrpcProbe(TcpProbe):
    """Uses the gRPC health protocol."""

    service: Text | None = Field(None, description="The service to ask about.")


class ExecProbe(Spec):
    """Passes when the command exits with 0."""

    command: list[Text] = Field(description="Run in the container, with no shell.")


class Probe(Spec):
    """A Kubernetes probe. A path alone is short for `{httpGet: {path: ...}}`."""

    short_type = "string"

    http_get: HttpProbe | None = Field(None, description="An HTTP request.")
    tcp_socket: TcpProbe | None = Field(None, description="A TCP connection.")
    grpc: GrpcProbe | None = Field(None, description="A gRPC health check.")
    exec: ExecProbe | None = Field(None, description="A command.")
    initial_delay_seconds: Counter | None = Field(None, description="As in Kubernetes.")
    period_seconds: Positive | None = Field(None, description="As in Kubernetes.")
    timeout_seconds: Positive | None = Field(None, description="As in Kubernetes.")
    failure_threshold: Positive | None = Field(None, description="As in Kubernetes.")

    @model_validator(mode="after")
    def _has_one_handler(self) -> Self:
        if sum(handler is not None for handler in (self.http_get, self.tcp_socket, self.grpc, self.exec)) != 1:
            raise ValueError(f"a probe needs exactly one of {', '.join(_HANDLERS)}; or write just a path")
        return self

    @property
    def needs_default_port(self) -> bool:
        handler = self.http_get or self.tcp_socket or self.grpc
        return handler is not None and handler.port is None

    def body(self, port: int | None) -> Json:
        body = self.model_dump(by_alias=True, exclude_none=True)
        for handler in body.keys() & set(_HANDLERS) - {"exec"}:
            body[handler].setdefault("port", port)
        return body


_PathOrProbe = Annotated[
    Probe, BeforeValidator(lambda value: {"httpGet": {"path": value}} if isinstance(value, str) else value)
]


class Probes(Spec):
    """A startup probe is derived, which gives the component five minutes to start."""

    liveness: _PathOrProbe | None = Field(None, description="Failing it restarts the pod. Default: TCP.")
    readiness: _PathOrProbe | None = Field(None, description="Failing it stops traffic. Default: TCP.")

    def fields(self, port: int | None) -> Json:
        """The container's probe fields."""
        listening = {"tcpSocket": {"port": port}} if port else None
        liveness = self.liveness.body(port) if self.liveness else listening
        readiness = self.readiness.body(port) if self.readiness else listening
        startup = liveness and {key: liveness[key] for key in (*_HANDLERS, "timeoutSeconds") if key in liveness}
        probes = {
            "startupProbe": startup and startup | _STARTUP,
            "livenessProbe": liveness,
            "readinessProbe": readiness,
        }
        return {key: probe for key, probe in probes.items() if probe}

"""`expose`, as entries write it."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from moorage.core.models import Args, Spec, not_supported
from moorage.core.problems import shown
from moorage.core.scalars import Hostname, Name, hostname_fault, parse_flag, template


def _path_prefix(path: str) -> str:
    segments = path.strip("/").split("/") if path != "/" else []
    plain = all(re.fullmatch(r"[-A-Za-z0-9._~!$&'()*+,;=:@]+", part) and part.strip(".") for part in segments)
    if not (path.startswith("/") and plain and len(path) <= 1024):
        raise ValueError(f"{shown(path)} is not a path prefix; write it like /api, with no query, '..' or '//'")
    # To a gateway, /api and /api/ are the same prefix.
    return "/" + "/".join(segments)


PathPrefix = Annotated[str, AfterValidator(_path_prefix)]
HostTemplate = Annotated[str, template("component", "system", "env", check=hostname_fault)]


class RouteSpec(Spec):
    """One way in from outside the cluster."""

    refused_keys = not_supported("auth", "tls", "public")

    host: Name | None = Field(None, description="Fills `{component}` in the environment's host template.")
    hostname: HostTemplate | None = Field(None, description="A full name. It takes the same placeholders.")
    path: PathPrefix = Field("/", description="A prefix, which is not stripped.")

    @model_validator(mode="after")
    def _has_one_host(self) -> Self:
        if self.host and self.hostname:
            raise ValueError("host and hostname both name the host; keep one")
        return self


def _routes(value: object) -> object:
    if isinstance(value, str | bool):
        try:
            return [{}] if parse_flag(value) else []
        except ValueError:
            raise ValueError(
                f"{shown(value)} is not true, false or a route; write true, or {{hostname: app.example.com}}"
            ) from None
    return [value] if isinstance(value, dict) else value


Expose = Annotated[list[RouteSpec], BeforeValidator(_routes)]


class Route(Args):
    hostname: Hostname
    path: PathPrefix = "/"


class Gateway(Args):
    name: str
    namespace: str
    # One listener, by name. Default: all that admit the route.
    section: str | None = None

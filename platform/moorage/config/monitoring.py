"""The platform's side of monitoring: what a cluster has, and where each owner's alerts go."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from moorage.core.models import Spec
from moorage.core.scalars import Flag, LabelKey, LabelValue, matching
from moorage.core.signals import Severity

PROMETHEUS, SLOTH = "prometheus-operator", "sloth"

_GLOBAL = "global"
_HOST_PORT = r"[a-z0-9][-a-z0-9.]*:[0-9]{1,5}"

_Address = Annotated[str, matching(_HOST_PORT, "an address", "write it as host:port")]
_MailHost = Annotated[str, matching(f"{_HOST_PORT}|{_GLOBAL}", "a mail server", "write it as host:port, or global")]
_Plain = Annotated[str, matching(r"[^\s{}]+", "usable here", "write it with no spaces and no braces")]
_Url = Annotated[str, matching(r"https?://[^\s{}@]+", "a URL", "write it like http://pager.ops:8080/alerts")]
_Path = Annotated[str, matching(r"\w[-\w.]*(/\w[-\w.]*)*", "a store path", "write it like alerts/team-shop")]
# The keys that each type needs, as alternatives, and those that it may have besides.
_KEYS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "slack": (("path",), ("channel",)),
    "pagerduty": (("path",), ()),
    "opsgenie": (("path",), ()),
    "webhook": (("path", "url"), ()),
    "email": (("to",), ()),
}


class SmtpSpec(Spec):
    """The mail server that `email` receivers use. `global` alone is short for `{host: global}`."""

    short_type = "string"

    host: _MailHost = Field(description="Its host and port, or `global` if Alertmanager's own settings name one.")
    sender: _Plain | None = Field(None, alias="from", description="The address that alerts come from.")
    username: _Plain | None = Field(None, description="For a server that asks for a login.")
    path: _Path | None = Field(None, description="A store entry whose key `value` is that login's password.")
    require_tls: Flag = Field(True, description="Set it to false for a relay that has no STARTTLS.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.host == _GLOBAL and self.model_fields_set != {"host"}:
            raise ValueError("global takes every setting from Alertmanager's own; remove the other keys")
        if self.host != _GLOBAL and not self.sender:
            raise ValueError("mail needs a sender; write {host: HOST:PORT, from: ADDRESS}")
        if bool(self.username) != bool(self.path):
            raise ValueError("a login needs both username and path; write both, or neither")
        return self


def _host_alone(value: object) -> object:
    return {"host": value} if isinstance(value, str) else value


class MonitoringSpec(Spec):
    """More about the cluster's Prometheus."""

    labels: dict[LabelKey, LabelValue] = Field({}, description="Labels that a provided one selects its objects by.")
    blackbox: _Address | None = Field(None, description="A blackbox exporter. With one, exposed hosts are probed.")
    module: _Plain = Field("http_2xx", description="That exporter's module.")
    smtp: Annotated[SmtpSpec, BeforeValidator(_host_alone)] | None = Field(
        None, description="`email` receivers need it."
    )

    @property
    def mail_server(self) -> SmtpSpec | None:
        """The one that each email receiver must name, which a global one need not be."""
        return self.smtp if self.smtp and self.smtp.host != _GLOBAL else None


class ReceiverSpec(Spec):
    """Where alerts go."""

    type: Literal["slack", "pagerduty", "opsgenie", "webhook", "email"] = Field(description="The service.")
    path: _Path | None = Field(None, description="A store entry whose key `value` is its URL, routing key or API key.")
    url: _Url | None = Field(None, description="For a webhook whose URL is no secret.")
    channel: _Plain | None = Field(None, description="For Slack. Default: its URL's.")
    to: _Plain | None = Field(None, description="For email. The cluster needs `monitoring.smtp`.")
    severities: list[Severity] = Field([], description="Default: all.")

    @model_validator(mode="after")
    def _has_its_own_keys(self) -> Self:
        needed, optional = _KEYS[self.type]
        given = {key for key in ("path", "url", "channel", "to") if getattr(self, key)}
        if len(given & set(needed)) != 1:
            raise ValueError(f"a {self.type} receiver needs {' or '.join(needed)}; write exactly that")
        if foreign := sorted(given - {*needed, *optional}):
            raise ValueError(f"a {self.type} receiver has no use for {', '.join(foreign)}; remove that")
        return self


Receivers = Annotated[
    list[ReceiverSpec],
    BeforeValidator(lambda value: [value] if isinstance(value, dict) else value, ReceiverSpec | list[ReceiverSpec]),
]

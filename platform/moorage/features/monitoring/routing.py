"""Sends one namespace's alerts to its owner's receivers."""

from collections.abc import Sequence
from dataclasses import replace

from moorage.config.monitoring import ReceiverSpec, SmtpSpec
from moorage.core.models import Args, Json
from moorage.core.objects import Object, manifest, present
from moorage.kinds.remote import Remote, external_secret

_KEY = "value"
# An empty key, or a URL that ends in a newline, passes the operator's check and then fails every team's config.
_CHECKED_VALUE = '{{ with trim .value }}{{ . }}{{ else }}{{ fail "the key value is empty" }}{{ end }}'
_SECRET_FIELDS = {
    "slack": "apiURL",
    "pagerduty": "routingKey",
    "opsgenie": "apiKey",
    "webhook": "urlSecret",
    "email": "authPassword",
}
_SLACK_TEXT = "{{ range .Alerts }}{{ .Annotations.summary }}\n{{ end }}"


class Receiver(Args):
    spec: ReceiverSpec
    # Where its `path` is, or for email, the mail server's.
    entry: Remote | None = None
    # Ends its objects' names, so that they stay when an earlier receiver is left out. Default: its place in the list.
    number: int | None = None


def routing_objects(
    name: str, receivers: Sequence[Receiver], system: str | None, smtp: SmtpSpec | None
) -> list[Object]:
    """One AlertmanagerConfig for each receiver, since the operator skips a whole object when one Secret is missing.

    The operator confines each route to alerts with this namespace's label, so no team can page another.
    """
    # The cluster's general alerts would repeat ours.
    ours = [{"name": "system", "matchType": "=", "value": system}] if system else []
    objects = []
    for index, one in enumerate(receivers):
        own = f"{name}.{index if one.number is None else one.number}"
        secrets = [_fetched(own, one.entry)] if one.entry else []
        severities = "|".join(sorted(one.spec.severities))
        chosen = [{"name": "severity", "matchType": "=~", "value": severities}] if severities else []
        spec = {
            "route": present(receiver=own, groupBy=["alertname", "part"], matchers=[*ours, *chosen]),
            "receivers": [_receiver(own, one.spec, smtp if one.spec.type == "email" else None)],
        }
        body = manifest("monitoring.coreos.com/v1alpha1", "AlertmanagerConfig", own if index else name, spec=spec)
        objects += [Object(body, after=tuple(built.key for built in secrets)), *secrets]
    return objects


def _fetched(name: str, entry: Remote) -> Object:
    built = external_secret(name, entry, [_KEY])
    built.body["spec"]["target"]["template"] = {"data": {_KEY: _CHECKED_VALUE}}
    # A missing entry is the platform's to fill, and must not fail a team's deploy.
    return replace(built, wait_seconds=0)


def _receiver(name: str, spec: ReceiverSpec, smtp: SmtpSpec | None) -> Json:
    config = present(
        sendResolved=True,
        url=spec.url,
        channel=spec.channel,
        to=spec.to,
        text=_SLACK_TEXT if spec.type == "slack" else None,
    )
    if smtp:
        config |= present(smarthost=smtp.host, authUsername=smtp.username, requireTLS=smtp.require_tls)
        config["from"] = smtp.sender
    if spec.path or (smtp and smtp.path):
        config[_SECRET_FIELDS[spec.type]] = {"name": name, "key": _KEY}
    return {"name": name, f"{spec.type}Configs": [config]}

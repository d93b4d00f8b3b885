"""Finds the other services in a value, and points it at what they became."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from moorage.core import names
from moorage.edit.compose.backends import BROKER, CACHE, DATABASE
from moorage.edit.compose.interpolation import given
from moorage.edit.compose.services import Service

HOST_VARIABLE = re.compile(r"(HOSTS?|HOST_?NAME|SERVERS?|ADDR(ESS)?|ENDPOINT|URL|URI|DSN|SEEDS)$", re.I)

_PORT = r"\d{2,5}\b|\x00\w+\x00"
_ADDRESS = re.compile(
    r"(?P<scheme>\b[a-z][a-z0-9+.:-]{0,30})://(?P<login>[^\s/]*@|[^\s/:@]*:(?!\d+[/?,])\S{1,500}?@)?"
    rf"""(?P<url_host>[\w.-]+)(:(?P<url_port>{_PORT}))?(?P<path>/[^\s?"';,]*)?(?P<query>\?[^\s"']*)?"""
    r"|(?P<before>(?<![a-z])(host|hostname|server)=|(?<!\S)(-h|--[\w-]{0,30}host) +)"
    rf"(?P<named_host>[\w.-]+)(?![\w.-]|://)(:(?P<named_port>{_PORT}))?"
    rf"|(?<![\w./:$-])(?P<pair_host>[\w.-]+):(?P<pair_port>{_PORT})(?![.-])",
    re.I,
)
_BARE = re.compile(r"(?<![^,])(?P<bare_host>[\w.-]+)(?![^,])")
_HOST_FLAG = re.compile(r"-h|--?[\w-]*host(name)?")
_KEYWORDS = {
    "user": r"user(?: ?name| id)?|uid",
    "password": r"password|pwd",
    "database": r"dbname|database",
    "port": r"port",
}


@dataclass(frozen=True)
class Address:
    service: Service
    match: re.Match[str]

    def part(self, name: str) -> str:
        return next((text for key, text in self.match.groupdict().items() if text and key.endswith(name)), "")

    @property
    def port(self) -> int | None:
        if self.part("port").isdigit():
            return int(self.part("port"))
        return 80 if self.part("scheme") == "http" and not self.part("port") else None


class Hosts:
    """Every name that a service answers to."""

    def __init__(self, services: Mapping[str, Service]) -> None:
        aliases = {alias: service for service in services.values() for alias in _aliases(service)}
        links = (one for service in services.values() for one in service.dependencies if one.key in services)
        aliases |= {link.alias: services[link.key] for link in links} | dict(services)
        self._services = {name.lower(): one for name, one in aliases.items() if name not in ("", "localhost")}

    def get(self, host: str) -> Service | None:
        service = self._services.get(host.lower())
        return service if service and not service.runs_once else None

    def in_variable(self, name: str, value: str) -> list[Address]:
        return self._find(value, is_host=bool(HOST_VARIABLE.search(name)))

    def in_command(self, words: Sequence[str]) -> list[list[Address]]:
        """The addresses in each word of the command."""
        pairs = zip(["", *words], words, strict=False)
        return [self._find(word, is_host=bool(_HOST_FLAG.fullmatch(before))) for before, word in pairs]

    def _find(self, text: str, *, is_host: bool) -> list[Address]:
        found = []
        for match in list(_ADDRESS.finditer(text)) or (_BARE.finditer(text) if is_host else ()):
            if service := self.get(match[_host_group(match)]):
                address = Address(service, match)
                # `postgres:16` is an image.
                is_tag = service.backend and address.part("pair_port") and (address.port or 1024) < 1024
                found += [] if is_tag else [address]
        return found


def _aliases(service: Service) -> Iterator[str]:
    yield from (service.node.peek(key).text() for key in ("container_name", "hostname"))
    networks = service.node.peek("networks")
    for name in networks.value if networks.is_map else ():
        yield from (alias.text() for alias in networks.peek(name).peek("aliases").items())


@dataclass(frozen=True)
class Client:
    """A component, with the resources that it uses."""

    system: str
    resources: Sequence[Service]

    def variables(self, resource: Service) -> dict[str, str]:
        """The names of the variables that Moorage gives for this resource, by role, such as "host"."""
        is_one_of_several = sum(one.backend is resource.backend for one in self.resources) > 1
        prefix = f"{names.variable_prefix(resource.name)}_" if is_one_of_several else ""
        return {role: prefix + name for role, name in resource.backend.variables.items()} if resource.backend else {}

    def rewritten(self, text: str, addresses: Sequence[Address], localhost: Service | None = None) -> str:
        for address in reversed(addresses):
            if address.service.backend:
                new = self._resource_address(address)
            else:
                new = _with_host(address, "localhost" if address.service is localhost else address.service.name)
            text = text[: address.match.start()] + new + text[address.match.end() :]
        resource = next((one.service for one in addresses if one.service.backend), None)
        if resource and re.match(r"\w[\w ]*=|\S+[?,]\w+=\S*$", text):
            return self._with_keywords(text, resource)
        return text

    def _resource_address(self, address: Address) -> str:
        backend, scheme, query = address.service.backend, address.part("scheme"), address.part("query")
        values = {role: given(name) for role, name in self.variables(address.service).items()}
        if backend is BROKER:
            host = names.resource_name(self.system, address.service.name)
            return values["url"] if scheme == "nats" else _with_host(address, host, login=False)
        server = f"{values['host']}:{values['port']}"
        if not scheme:
            return address.part("before") + (server if address.part("port") else values["host"])
        if backend is CACHE and scheme.startswith(("redis", "valkey")):
            if scheme == "redis" and address.part("path") in ("", "/", "/0") and not query:
                return values["url"]
            return f"{scheme}://default:{values['password']}@{server}{address.part('path')}{query}"
        if backend is not DATABASE or scheme == "tcp":
            return f"{scheme}://{server}{address.part('path')}{query}"
        if scheme in ("postgres", "postgresql") and not query:
            return values["url"]
        login = "" if scheme.startswith("jdbc:") else f"{values['user']}:{values['password']}@"
        return f"{scheme}://{login}{server}/{values['database']}{query}"

    def _with_keywords(self, text: str, resource: Service) -> str:
        """As in `host=db user=app`, `Host=db;Username=app` and `?user=app`."""
        value = r"[^;]*" if ";" in text else r"[^&]*" if "://" in text else r"'[^']*'|\S*"
        for role, name in self.variables(resource).items():
            if role in _KEYWORDS:
                text = re.sub(rf"(?i)\b({_KEYWORDS[role]})=(?:{value})", rf"\1={given(name)}", text)
        return text


def _with_host(address: Address, host: str, *, login: bool = True) -> str:
    match, group = address.match, _host_group(address.match)
    before, after = match.string[match.start() : match.start(group)], match.string[match.end(group) : match.end()]
    return (before if login else before.removesuffix(address.part("login"))) + host + after


def _host_group(match: re.Match[str]) -> str:
    return next(key for key, text in match.groupdict().items() if text and key.endswith("host"))

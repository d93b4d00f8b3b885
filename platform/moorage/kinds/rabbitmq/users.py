"""One system's users on a RabbitMQ, its own or another's. Their rights are made from names, never from patterns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from moorage.core import names
from moorage.core.binding import Binding, Variable, from_secret
from moorage.core.network import Peer
from moorage.core.objects import Object, Password, SecretValue, elsewhere, manifest, secret
from moorage.core.part import Transition
from moorage.kinds.rabbitmq.spec import API, PORT, Login

# What previews call its objects.
TOPICS = {"Permission": "rights", "User": "users"}
VARIABLES = {f"AMQP_{key.upper()}": key for key in ("url", "host", "port", "vhost", "user", "password")}


@dataclass(frozen=True)
class Users:
    # The resource's name, and the one that its Secrets start with.
    resource: str
    name: str
    system: str
    logins: tuple[Login, ...]
    rotation: int
    vhost: str
    server: str
    server_namespace: str

    def secret_name(self, component: str) -> str:
        return names.app_secret(f"{self.name}-{component}")

    def claims(self) -> list[tuple[str, str]]:
        return [("Secret", self.secret_name(login.component)) for login in self.logins]

    def faults(self) -> Iterable[tuple[str, str]]:
        for login in self.logins:
            if not (login.access.publish or self._queue_prefix(login)):
                name = login.component
                yield (
                    "access",
                    f"{name} uses it, but may do nothing; add access: {{{name}: {{publish: [...]}}}}, or consume",
                )

    def objects(self, after: tuple[str, ...] = ()) -> list[Object]:
        return [built for login in self.logins for built in self._objects_of(login, after)]

    def binding(self, consumer: str, endpoint: Peer) -> Binding:
        login = next((login for login in self.logins if login.component == consumer), None)
        if login is None:
            raise ValueError(f"the broker {self.name} has no login '{consumer}'; add one to its `logins`")
        prefix = self._queue_prefix(login)
        return Binding(
            address=(names.service_host(self.server, self.server_namespace), PORT),
            provider=self.resource,
            family="rabbitmq",
            variables=(
                *from_secret(self.secret_name(consumer), VARIABLES),
                *([Variable("AMQP_QUEUE_PREFIX", prefix)] if prefix else []),
            ),
            revision=f"{self.rotation}/{self.vhost}",
            endpoint=endpoint.on(PORT),
        )

    def _queue_prefix(self, login: Login) -> str | None:
        chosen = login.access.queue_prefix or (login.access.consume and login.component)
        return f"{self.system}.{chosen}." if chosen else None

    def _permissions(self, login: Login) -> dict[str, str]:
        """Binding a queue takes write on it and read on the exchange."""
        prefix = self._queue_prefix(login)

        def pattern(exchanges: list[str]) -> str:
            choices = [*([f"{re.escape(prefix)}.*"] if prefix else []), *map(re.escape, sorted(set(exchanges)))]
            return f"^({'|'.join(choices)})$" if choices else "^$"

        published = pattern(login.access.publish)
        return {"configure": published, "write": published, "read": pattern(login.access.consume)}

    def _objects_of(self, login: Login, after: tuple[str, ...]) -> list[Object]:
        # The operator imports a password once. A new user takes the next, and the old one works until pods have rolled.
        user = f"{self.system}.{self.resource}.{login.component}" + (f".{self.rotation}" if self.rotation else "")
        name, password = f"{self.server}.{user}", Password(f"user.{login.component}", self.rotation)
        reference = {"rabbitmqClusterReference": {"name": self.server}}
        imported = secret(name, {"username": (user,), "password": (password,)}, protected=False)
        imported.body["metadata"]["labels"] = {"rabbitmq.com/topology-operator": "true"}
        account = manifest(API, "User", name, spec={**reference, "importCredentialsSecret": {"name": name}})
        rights = {**reference, "user": user, "vhost": self.vhost, "permissions": self._permissions(login)}
        on_server = [
            imported,
            Object(account, after=(imported.key, *after), ready_when="Ready"),
            # Its vhost cannot change, so it is in the name.
            Object(
                manifest(API, "Permission", f"{name}.{self.vhost}", spec=rights),
                after=(f"User/{name}",),
                ready_when="Ready",
            ),
        ]
        own = replace(self._credentials(login, user, password), after=(on_server[-1].key,))
        return [own, *(elsewhere(self.server_namespace, built) for built in on_server)]

    def _credentials(self, login: Login, user: str, password: Password) -> Object:
        host = names.service_host(self.server, self.server_namespace)
        values: dict[str, SecretValue] = {
            "url": (f"amqp://{user}:", password, f"@{host}:{PORT}/{self.vhost}"),
            "host": (host,),
            "port": (str(PORT),),
            "vhost": (self.vhost,),
            "user": (user,),
            "password": (password,),
        }
        return secret(self.secret_name(login.component), values, protected=False)


def vhost_transition(old: str, new: str) -> Iterable[Transition]:
    if old != new:
        yield Transition("vhost", f"its queues and their messages stay behind in the vhost {old}", "notice")

"""All the services as one system."""

from collections.abc import Mapping

from moorage.config.policy import BUILT_IN_PROFILE, Policy
from moorage.core import names
from moorage.core.models import Json
from moorage.core.objects import present
from moorage.core.problems import shown
from moorage.edit.compose.addresses import Client, Hosts
from moorage.edit.compose.backends import BROKER
from moorage.edit.compose.commands import Commands, draft_user
from moorage.edit.compose.credentials import server_settings
from moorage.edit.compose.links import Needs, choose_holders, choose_migrations, draft_events, find_needs
from moorage.edit.compose.naming import Names
from moorage.edit.compose.ports import draft_ports
from moorage.edit.compose.resources import draft_resource
from moorage.edit.compose.secrecy import Secrecy, has_secret_name
from moorage.edit.compose.services import Service
from moorage.edit.compose.sizes import draft_sizes, read_replicas
from moorage.edit.compose.variables import SecretValue, draft_secrets, draft_variables
from moorage.edit.compose.volumes import draft_volumes
from moorage.link.images import is_allowed

# Reserved for examples, so that no stranger can publish an image there.
_NO_REGISTRY = "registry.example.com"


class SystemDraft:
    def __init__(self, services: Mapping[str, Service], system: str, environments: list[str], policy: Policy) -> None:
        self._system, self._environments, self._policy = system, environments, policy
        self._components = [one for one in services.values() if one.is_component]
        self._resources = {one: one.backend for one in services.values() if one.backend}
        self._hosts, self._secrecy = Hosts(services), _secrecy(services)
        self._holders = choose_holders(self._components, services)
        self._migrations = choose_migrations(services, self._holders)
        self._needs = {one: find_needs(one, services, self._hosts) for one in self._components}
        for holder, once in self._migrations.items():
            self._needs[holder] = find_needs(once, services, self._hosts) | self._needs[holder]
        needed = {one for needs in self._needs.values() for one in needs}
        self._ports = {one: draft_ports(one, is_needed=one in needed) for one in self._components}
        self._taken = Names(one.name for one in self._resources)
        self._volume_holders: dict[str, str] = {}
        self._secret_values: dict[str, list[SecretValue]] = {}

    def sections(self) -> Json:
        """The entry's keys after `environments`."""
        components = {one.name: self._component(one) for one in self._components}
        secrets = draft_secrets(self._secret_values, self._system, self._environments[0], self._taken)
        apis: Json = {}
        for resource in self._resources:
            clients = [one for one in self._components if resource in self._needs[one]]
            apis |= draft_events(resource, clients, components)
        for name, keys in components.items():
            keys |= {"secrets": secrets[name], "instances": {stage: {} for stage in self._environments}}
        return present(
            registries=self._extra_registries([keys["image"] for keys in components.values() if "image" in keys]),
            components={name: present(**keys) for name, keys in components.items()},
            apis=apis,
            resources={one.name: draft_resource(one, backend) for one, backend in self._resources.items()},
        )

    def pins(self) -> Json:
        return {holder.name: holder.image.pin for holder in self._holders.values() if holder.image.pin}

    def _extra_registries(self, images: list[str]) -> list[str]:
        policy = self._policy
        refused = [one for one in images if policy.registries is not None and not is_allowed(one, policy.registries)]
        return [prefix for prefix in policy.extra_registries if any(is_allowed(one, [prefix]) for one in refused)]

    def _component(self, service: Service) -> Json:
        needs, ports, policy = self._needs[service], self._ports[service], self._policy
        client = Client(self._system, [one for one in needs if one.backend])
        commands = Commands(client, self._hosts, self._secrecy)
        calls, replicas = self._calls(needs), read_replicas(service.node)
        env, self._secret_values[service.name] = draft_variables(
            service, client, calls, ports.get("port"), self._hosts, self._secrecy
        )
        return {
            "type": "service" if ports else "worker",
            **self._image(service),
            **ports,
            **commands.draft(service),
            "user": draft_user(service.node["user"]),
            "replicas": None if replicas == 1 else replicas,
            "resources": draft_sizes(service.node, policy.profiles.get(policy.default_profile or "", BUILT_IN_PROFILE)),
            "probes": commands.probes(service),
            "migrate": self._migrate(service, commands),
            "volumes": draft_volumes(service, replicas, self._volume_holders, self._taken),
            "env": env,
            "uses": [one.name for one in client.resources if one.backend is not BROKER],
            "calls": calls,
        }

    def _calls(self, needs: Needs) -> list[str]:
        for needed, node in needs.items():
            if needed.is_component and not self._ports[needed]:
                advice = "if it listens, give it one, and list it in `calls`"
                node.note(f"{shown(needed.name)} has no port to call; {advice}")
        return [one.name for one in needs if self._ports.get(one)]

    def _image(self, service: Service) -> Json:
        holder, image, system = self._holders[service.image.identity], service.image, self._system
        if service.node["build"]:
            service.node["build"].note("Moorage builds nothing; have your CI build and push the image")
        if holder is not service:
            return {"imageFrom": holder.name}
        pin = f"`moorage pin {system}/{service.name} --env {self._environments[0]} --tag TAG`"
        if not image.repository:
            image.node.note(f"it names no image to pull, so `image` is a placeholder; correct it, and run {pin}")
            registry = next(iter(self._policy.registries or ()), _NO_REGISTRY).rstrip("/")
            return {"image": f"{registry}/{system}-{service.name}"}
        if not image.pin:
            image.node.note(f"its tag is missing, unset or 'latest', so it has no pin and will not run; run {pin}")
        return {"image": names.qualified_image(image.repository)}

    def _migrate(self, holder: Service, commands: Commands) -> Json:
        once = self._migrations.get(holder)
        command = commands.words([*once.entrypoint, *once.command], once.node, "migrate") if once else []
        if not once or not command:
            return {}
        once.node.note(f"it is now the `migrate` of {shown(holder.name)}, run for each version; make it safe to repeat")
        if not once.entrypoint:
            once.node["command"].note("`migrate` bypasses the image's entrypoint; if it needs that, put it first")
        for name, (value, node) in once.environment.items():
            if name not in holder.environment or holder.environment[name].value != value:
                node.note(f"left out, as a migration has the variables of {shown(holder.name)}; check {name} there")
        return {"command": command}


def _secrecy(services: Mapping[str, Service]) -> Secrecy:
    settings = [(name, one.value or "") for service in services.values() for name, one in service.environment.items()]
    of_servers = [server_settings(one).get("password", "") for one in services.values() if one.backend]
    public = [f"{one.key} {one.image.repository}" for one in services.values()]
    public += [value for name, value in settings if name.upper().endswith(("USER", "NAME", "DB", "DATABASE"))]
    return Secrecy([*of_servers, *(value for name, value in settings if has_secret_name(name, value))], public)

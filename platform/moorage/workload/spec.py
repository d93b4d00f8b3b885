"""A component, as entries write it."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from moorage.config.cluster import short_form
from moorage.config.peers import PeerSpec
from moorage.core.models import Resources, Spec, not_supported
from moorage.core.problems import shown
from moorage.core.scalars import (
    EnvironmentName,
    Flag,
    Name,
    ObjectName,
    Port,
    Replicas,
    Text,
    VariableName,
    matching,
    whole,
)
from moorage.workload.configs import ConfigSpec
from moorage.workload.expose.spec import Expose
from moorage.workload.ports import PortName, PortSpec
from moorage.workload.probes import Probes
from moorage.workload.run.scaling import ScaleSpec
from moorage.workload.run.tasks import JobSpec, MigrateSpec
from moorage.workload.secrets import SecretSpec
from moorage.workload.volumes import VolumeSpec

DEFAULT_PORT = 8080
DEFAULT_USER = 65532
MANUAL = "manual"


def _repository(image: str) -> str:
    if version := re.search(r"[:@][^/]*$", image):
        tag = version[0][1:].partition("@")[0] if version[0][0] == ":" else "TAG"
        raise ValueError(
            f"{shown(image)} has a version, and versions live in pins; write {shown(image[: version.start()])} "
            f"and run `moorage pin SYSTEM/COMPONENT --env ENV --tag {tag}`"
        )
    if not re.fullmatch(r"([-A-Za-z0-9.]+(:[0-9]+)?/)?[a-z0-9][-a-z0-9._]*(/[a-z0-9][-a-z0-9._]*)*", image):
        raise ValueError(f"{shown(image)} is not an image's name; write it in lower case, like ghcr.io/acme/api")
    return image


def _not_root(value: object) -> object:
    if str(value) in ("0", "root"):
        raise ValueError(f"{shown(value)} is root, and pods never run as root; use a UID such as 1000")
    return value


UserId = Annotated[int, whole(1, 2**31 - 1), BeforeValidator(_not_root)]
Promote = Annotated[
    str,
    matching(r"manual|after-[-a-z0-9]+-smoke", "a promotion rule", "write manual or after-<environment>-smoke"),
]
Repo = Annotated[str, matching(r"[A-Za-z0-9][-A-Za-z0-9]*/[-A-Za-z0-9_.]+", "a repository", "write it as owner/name")]
Egress = Literal["open", "closed"]
Secrets = list[Annotated[SecretSpec, short_form("name")]]


class Tunables(Spec):
    """The keys that an instance may set anew."""

    replicas: Replicas = Field(1, description="How many pods.")
    scale: ScaleSpec | None = Field(None, description="An autoscaler, in place of `replicas`.")
    command: list[Text] = Field([], description="Replaces the image's entrypoint.")
    args: list[Text] = Field([], description="Replaces the image's arguments.")
    probes: Probes = Field(Probes(), description="Health checks. Default: TCP on the port.")
    volumes: dict[Name, Annotated[VolumeSpec, short_form("path")]] = Field(
        {}, description="Writable folders, by name. `/tmp` is always one."
    )
    configs: dict[Name, ConfigSpec] = Field({}, description="Files and variables, by name.")
    jobs: dict[Name, JobSpec] = Field({}, description="Scheduled commands, by name.")
    migrate: MigrateSpec | None = Field(None, description="Runs before each version starts.")
    profile: Name | None = Field(None, description="A size from `policy.yaml`.")
    resources: Resources | None = Field(None, description="Requests and limits. Default: the profile's.")
    env: dict[VariableName, Text] = Field(
        {}, description="Variables. `${NAME}` takes one that Moorage gives it; `$${` escapes that."
    )
    secrets: Secrets = Field([], description="Secret variables.")
    expose: Expose = Field([], description="`true`, a route, or a list of routes.")
    allow_ingress_from: list[PeerSpec] = Field([], description="More peers that may connect to it.")
    allow_egress_to: list[PeerSpec] = Field([], description="More peers that it may reach. Closes its egress.")
    egress: Egress | None = Field(None, description="`closed` allows only DNS and what it declares.")


class InstanceSpec(Tunables):
    """A component in one environment. `env`, `secrets`, `volumes` and `configs` merge; other keys replace."""

    refused_keys = not_supported("autonomy", "rollout")
    # Left empty, these would look switched off while the component's still ran.
    needs_value = frozenset({"migrate", "jobs", "scale"})

    promote: Promote | None = Field(None, description="Overrides the environment's rule.")


class _Identity(Spec):
    type: str
    lang: Name | None = Field(None, description="Its language, such as python, go, java or typescript.")
    repo: Repo | None = Field(None, description="Its GitHub repository, as owner/name.")
    create_repo: Flag = Field(False, description="The GitHub stack creates `repo`, with starter files for `lang`.")
    provides: list[Text] = Field([], description="The APIs that it provides.")
    consumes: list[Text] = Field([], description="The APIs that it uses; `system/api` for another system's.")


class LibrarySpec(_Identity):
    """A component that other components build with. It runs nowhere."""

    refused_keys = dict.fromkeys(
        ("instances", "image", "port", "env", "uses", "replicas", "expose", "secrets", "resources"),
        "is not for a library, which runs nowhere; remove it, or make the component a service",
    )

    type: Literal["library"] = Field(description="What it is.")


class ComponentSpec(Tunables, _Identity):
    """A component that runs."""

    refused_keys = not_supported(
        *("metrics", "external", "rollout", "slos"),
        *("podSpec", "extraManifests", "sidecars", "initContainers"),
    )

    type: Literal["service", "website", "worker"] = Field(description="A worker has no port and no Service.")
    image: Annotated[str, AfterValidator(_repository)] | None = Field(
        None, description="With no tag: versions are in pins. Default: `ghcr.io/<repo>`, in lower case."
    )
    port: Port = Field(DEFAULT_PORT, description="Exported as `PORT`. The Service listens on 80, and on this.")
    image_from: Name | None = Field(None, description="Another component, whose image and pin this one shares.")
    ports: dict[PortName, Annotated[PortSpec, short_form("port")]] = Field({}, description="More ports, by name.")
    user: UserId = Field(DEFAULT_USER, description="The UID, which is also the group and `fsGroup`.")
    secret_refs: list[ObjectName] = Field([], description="Existing Secrets, loaded whole as variables.")
    uses: list[Text] = Field([], description="The resources and libraries that it uses.")
    calls: list[Text] = Field([], description="Components of this system that it calls without a declared API.")
    instances: dict[EnvironmentName, InstanceSpec] | None = Field(
        None, description="The environments that it runs in. Default: the first."
    )

    def in_instance(self, instance: InstanceSpec) -> "ComponentSpec":
        """With the keys that the instance replaces. Its `replicas` also replace the component's `scale`."""
        spec = self.overlaid(instance)
        is_fixed = "replicas" in instance.model_fields_set and instance.scale is None
        return spec.model_copy(update={"scale": None}) if is_fixed and spec.scale else spec

    def volumes_in(self, instance: InstanceSpec) -> dict[str, VolumeSpec]:
        overridden = {
            name: self.volumes[name].overlaid(own) if name in self.volumes else own
            for name, own in instance.volumes.items()
        }
        return self.volumes | overridden

    def configs_in(self, instance: InstanceSpec) -> dict[str, ConfigSpec]:
        overridden = {
            name: self.configs[name].overridden_by(own) if name in self.configs else own
            for name, own in instance.configs.items()
        }
        return self.configs | overridden

    @property
    def listens_on(self) -> int | None:
        return None if self.type == "worker" else self.port

    @property
    def repository(self) -> str:
        return self.image or f"ghcr.io/{self.repo}".lower()

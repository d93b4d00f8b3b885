from typing import Annotated

from pydantic import Field

from moorage.core.models import Resources, not_supported, sized
from moorage.core.scalars import Size, one_of, whole
from moorage.kinds.base import ResourceArgs, ResourceSettings

IMAGES = {
    major: f"ghcr.io/cloudnative-pg/postgresql:{major}.{minor}-standard-trixie"
    for major, minor in ((15, 19), (16, 15), (17, 11), (18, 6))
}

Version = Annotated[int, one_of(*IMAGES, what="a supported PostgreSQL major version")]
Instances = Annotated[int, whole(1, 25)]


class DatabaseSettings(ResourceSettings):
    """PostgreSQL, run by CloudNativePG."""

    refused_keys = not_supported("backup")

    version: Version = Field(17, description="The major version: 15, 16, 17 or 18.")
    replicas: Instances = Field(1, description="Servers, the primary included.")
    storage: Size = Field("1Gi", description="The size of each server's volume.")
    resources: Resources | None = Field(None, description="Default: 100m and 256Mi, limited to 1Gi.")


class DatabaseArgs(ResourceArgs):
    version: Version = 17
    replicas: Instances = 1
    storage: Size = "1Gi"
    resources: Resources = sized(cpu="100m", memory="256Mi", memory_limit="1Gi")

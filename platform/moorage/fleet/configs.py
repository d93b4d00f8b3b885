"""Checks of an instance's configs, against all else that its pods mount and are given."""

from collections.abc import Callable

from moorage.core import names
from moorage.core.problems import shown
from moorage.source.document import Where
from moorage.workload.args import WorkloadArgs
from moorage.workload.configs import config_volume
from moorage.workload.pod import folders
from moorage.workload.variables import injected, looks_secret

# Kubernetes allows 1 MiB, but a config is in Pulumi's state twice, and every team's run reads that.
_MOST_KIB = 256


def check_configs(args: WorkloadArgs, where_of: Callable[[str], Where]) -> None:
    volumes = folders(args)
    paths, variables = set(volumes.values()), {*injected(args), *args.env}
    for name, config in args.configs.items():
        where = where_of(name)
        if bool(config.data) == bool(config.existing):
            where.error("a config has exactly one source; write either data or existing")
        if not (config.path or config.variables):
            where.error("nothing would read it; add path, or variables: true")
        if config_volume(name) in volumes or len(config_volume(name)) > names.LABEL_LIMIT:
            where.error(f"its volume's name {shown(config_volume(name))} is taken or too long; rename it", on_key=True)
        if config.path in paths:
            where.at("path").error(f"something else is mounted at {shown(config.path)}; choose another folder")
        paths.update(filter(None, [config.path]))
        if sum(len(text.encode()) for text in config.data.values()) > _MOST_KIB * 1024:
            where.at("data").error(f"this is more than {_MOST_KIB} KiB; put large files in the image")
        for key, value in config.data.items() if config.variables else ():
            if key in variables:
                where.at("data", key).error(f"the variable {key} is already set; remove one of the two")
            elif looks_secret(key, value):
                where.at("data", key).error(
                    "this looks like a secret, and the registry is readable by all; move it to `secrets`"
                )
            variables.add(key)

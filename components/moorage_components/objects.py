"""Registers Objects with Pulumi, and generates their passwords."""

from collections.abc import Sequence
from importlib.metadata import version

import pulumi
from pulumi_random import RandomPassword

from moorage.core.models import Json
from moorage.core.objects import Object, Password, as_applied, ceded_fields, encoded, generations

KUBERNETES_VERSION = version("pulumi-kubernetes")
DEFAULT_WAIT_SECONDS = 180

# Deleting waits for finalizers, whether or not the cluster's config waits for readiness.
_DELETE_TIMEOUT = "5m"


def type_token(body: Json) -> str:
    api_version = "core/v1" if body["apiVersion"] == "v1" else body["apiVersion"]
    return f"kubernetes:{api_version}:{body['kind']}"


def child_name(parent: str, name: str) -> str:
    return f"{parent}/{name}"


def register_objects(
    parent: pulumi.Resource, name: str, objects: Sequence[Object], after: Sequence[pulumi.Resource], wait: int
) -> list[pulumi.CustomResource]:
    """In the order of `objects`. Each waits for `after`, which a parent's `depends_on` would not make it do."""
    passwords = {
        password: _password(parent, child_name(name, password.key), password, protect)
        for password, protect in generations(objects).items()
    }
    by_key = {built.key: built for built in objects}
    registered: dict[str, pulumi.CustomResource] = {}

    def register(built: Object) -> pulumi.CustomResource:
        if built.key not in registered:
            needed: list[pulumi.Resource] = [register(by_key[key]) for key in built.after] or list(after)
            registered[built.key] = _object(parent, name, built, passwords, needed, wait)
        return registered[built.key]

    return [register(built) for built in objects]


def _password(parent: pulumi.Resource, name: str, password: Password, protect: bool) -> pulumi.Output[str]:
    # Any change to the recipe would make a new password, as would an imported one's default arguments.
    options = pulumi.ResourceOptions(parent=parent, protect=protect, ignore_changes=["length", "special"])
    return RandomPassword(name, length=password.length, special=False, opts=options).result


def _object(
    parent: pulumi.Resource,
    parent_name: str,
    built: Object,
    passwords: dict[Password, pulumi.Output[str]],
    needed: list[pulumi.Resource],
    wait: int,
) -> pulumi.CustomResource:
    inputs = dict(as_applied(built, wait))
    if built.secret_values:
        inputs["data"] = _data(built, passwords)
    timeout = f"{built.wait_seconds or wait}s" if wait else None
    options = pulumi.ResourceOptions(
        parent=parent,
        depends_on=needed,
        protect=built.protected,
        retain_on_delete=built.retained,
        # Merely leaving the replicas out would reset them to 1, in the run that hands them to the autoscaler.
        ignore_changes=ceded_fields(built.body),
        aliases=[pulumi.Alias(name=child_name(parent_name, built.formerly))] if built.formerly else None,
        version=KUBERNETES_VERSION,
        additional_secret_outputs=["data"] if built.secret_values else None,
        custom_timeouts=pulumi.CustomTimeouts(create=timeout, update=timeout, delete=_DELETE_TIMEOUT),
    )
    # Untyped on purpose: the bodies are already in Kubernetes' own form, and the typed classes are slow.
    return pulumi.CustomResource(type_token(built.body), child_name(parent_name, built.name), inputs, options)


def _data(built: Object, passwords: dict[Password, pulumi.Output[str]]) -> pulumi.Output[dict[str, str]]:
    """One Output for all of its keys, as each costs the SDK several tasks."""
    own = built.passwords

    def data(texts: list[str]) -> dict[str, str]:
        known = dict(zip(own, texts, strict=True))
        return {key: encoded(value, known) for key, value in built.secret_values.items()}

    return pulumi.Output.secret(pulumi.Output.all(*(passwords[one] for one in own)).apply(data) if own else data([]))


def last_of(objects: Sequence[Object], resources: Sequence[pulumi.CustomResource]) -> list[pulumi.CustomResource]:
    """Those that no other comes after. Waiting for them is waiting for all, and state lists every dependency."""
    earlier = {key for built in objects for key in built.after}
    return [resource for built, resource in zip(objects, resources, strict=True) if built.key not in earlier]

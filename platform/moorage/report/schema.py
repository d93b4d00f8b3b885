"""JSON Schema for editors, from the models that validate the files."""

from typing import Any

from pydantic import create_model
from pydantic.json_schema import models_json_schema

from moorage.config.cluster import ClusterSpec
from moorage.config.pins import Pin
from moorage.config.policy import Policy
from moorage.config.stacks import CONFIG_KEY
from moorage.core.models import Json, Spec
from moorage.kinds import BUILT_IN_KINDS, DescriptorSpec
from moorage.kinds.base import AnyKind, Kinds, engines_of, written_types
from moorage.link.load import SYSTEM_MODEL
from moorage.registry.spec import resource_model
from moorage.workload.spec import ComponentSpec, LibrarySpec

FILE_KINDS = ("registry", "policy", "pins", "cluster", "type")

_ANCHOR_HOLDERS: Json = {"patternProperties": {"^x-": {}}}
# Models that a single value, or nothing at all, may stand for.
_SHORT_FORMS = {
    "PortSpec": "integer",
    "VolumeSpec": "string",
    "Probe": "string",
    "SecretSpec": "string",
    "OperatorSpec": "string",
    "PullSecretSpec": "string",
    "SecretBackendSpec": "string",
    "SmtpSpec": "string",
    "PublicSpec": "boolean",
    "UptimeSpec": "boolean",
    "MetricsSpec": "string",
    "SloSpec": "number",
    "HeadersSpec": "string",
    "GrafanaSpec": "string",
    "RolloutSpec": "string",
    "AuthSpec": "string",
    "HelmSpec": "string",
    "SecretRefSpec": "string",
    "ExternalServiceSpec": "string",
}


def json_schema(file_kind: str, kinds: Kinds) -> Json:
    """The `registry` schema takes both registry.yaml and a file that holds one system."""
    if file_kind == "registry":
        root, definitions = _registry(kinds)
    elif file_kind == "policy":
        definitions = _definitions([Policy])
        root = definitions.pop("Policy") | _ANCHOR_HOLDERS
        for key in ("owners", "registries", "domains", "chartRepositories"):
            root["properties"][key]["anyOf"][1] = {"const": "any"}
        receivers = root["properties"]["receivers"]
        receivers["additionalProperties"] = {"anyOf": [_ref("ReceiverSpec"), receivers["additionalProperties"]]}
    elif file_kind == "pins":
        definitions = _definitions([Pin])
        definitions["Pin"]["properties"]["tag"]["type"] = ["string", "number"]
        root = {"type": "object", "additionalProperties": _ref("Pin")}
    elif file_kind == "type":
        definitions = _definitions([DescriptorSpec])
        root = definitions.pop("DescriptorSpec") | _ANCHOR_HOLDERS
    else:
        definitions = _definitions([ClusterSpec])
        root = {"properties": {"config": {"properties": {CONFIG_KEY: _ref("ClusterSpec")}}}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": definitions}


def _registry(kinds: Kinds) -> tuple[Json, Json]:
    resources = {name: _resource_model(kind) for name, kind in kinds.items()}
    definitions = _definitions([SYSTEM_MODEL, ComponentSpec, LibrarySpec, *resources.values()])
    system = definitions["SystemSpec"]
    system |= _ANCHOR_HOLDERS
    running = dict.fromkeys(definitions["ComponentSpec"]["properties"]["type"]["enum"], ComponentSpec)
    system["properties"]["components"]["additionalProperties"] = _by_type({**running, "library": LibrarySpec})
    system["properties"]["resources"]["additionalProperties"] = _by_kind(kinds, resources)
    for holder in ("ComponentSpec", "InstanceSpec"):
        expose = definitions[holder]["properties"]["expose"]
        forms = [{"type": "boolean"}, _ref("RouteSpec"), {"type": "array", "items": _ref("RouteSpec")}]
        definitions[holder]["properties"]["expose"] = {"description": expose["description"], "anyOf": forms}
    rollout = definitions["RolloutSpec"]["properties"]
    by_name, listed = rollout["analyses"], {"type": "array", "items": {"type": "string"}}
    rollout["analyses"] = {"description": by_name.pop("description"), "anyOf": [by_name, listed]}
    listing = {
        "properties": {
            "systems": {
                "type": "array",
                "minItems": 1,
                "items": {"anyOf": [{"type": "string"}, _ref("SystemSpec")]},
            }
        },
        "additionalProperties": False,
        **_ANCHOR_HOLDERS,
    }
    return {
        "type": "object",
        "if": {"required": ["systems"]},
        "then": listing,
        "else": _ref("SystemSpec"),
    }, definitions


def _resource_model(kind: AnyKind) -> type[Spec]:
    model = resource_model(kind)
    if kind.name in BUILT_IN_KINDS:
        return model
    # Definitions go by name, and a fleet's type `route` must not take RouteSpec's.
    return create_model(f"Described{model.__name__}", __base__=model, __doc__=model.__doc__)


def _by_type(models: dict[str, type[Spec]]) -> Json:
    cases = [
        {"if": {"properties": {"type": {"const": name}}}, "then": _ref(model.__name__)}
        for name, model in models.items()
    ]
    return {
        "type": "object",
        "required": ["type"],
        "properties": {"type": {"enum": list(models)}},
        "allOf": cases,
    }


def _by_kind(kinds: Kinds, models: dict[str, type[Spec]]) -> Json:
    schema = _by_type({name: models[name] for name in written_types(kinds)})
    for name, case in zip(written_types(kinds), schema["allOf"], strict=True):
        for engine, kind in engines_of(kinds, name).items():
            if kind.name != name:
                chosen = {"required": ["engine"], "properties": {"engine": {"const": engine}}}
                case["then"] = {"if": chosen, "then": _ref(models[kind.name].__name__), "else": case["then"]}
    return schema


def _definitions(models: list[type[Spec]]) -> Json:
    definitions: Json = models_json_schema([(model, "validation") for model in models])[1]["$defs"]
    for name, definition in definitions.items():
        definition["type"] = ["object", _SHORT_FORMS.get(name, "null")]
        for field in definition["properties"].values():
            field.pop("title", None)
            if isinstance(field.get("default"), dict | list | None):
                field.pop("default", None)
    return definitions


def _ref(name: str) -> dict[str, Any]:
    return {"$ref": f"#/$defs/{name}"}

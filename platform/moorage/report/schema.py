"""JSON Schema for editors, from the models that validate the files."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, GetPydanticSchema, TypeAdapter, create_model
from pydantic.json_schema import GenerateJsonSchema, NoDefault
from pydantic_core import core_schema

from moorage.config.cluster import ClusterSpec
from moorage.config.pins import Pin
from moorage.config.policy import Policy
from moorage.config.stacks import CONFIG_KEY
from moorage.core.models import Json
from moorage.core.scalars import Name
from moorage.kinds import DescriptorSpec
from moorage.kinds.base import Kinds, engines_of, written_types
from moorage.link.load import SYSTEM_MODEL
from moorage.registry.entry import COMPONENT_MODELS
from moorage.registry.spec import resource_model

FileKind = Literal["registry", "policy", "pins", "cluster", "type"]


class _ForEditors(GenerateJsonSchema):
    """Leaves out what only clutters an editor's hints: each key's title, and any default but a single value."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def get_default_value(self, schema: core_schema.WithDefaultSchema) -> Any:
        default = super().get_default_value(schema)
        return default if isinstance(default, str | int | float) else NoDefault


def json_schema(file_kind: FileKind, kinds: Kinds) -> Json:
    """The `registry` schema takes both registry.yaml and a file that holds one system."""
    shapes: dict[str, Any] = {
        "registry": _composed({"system": _system_model(kinds)}, _registry_or_system),
        "policy": Policy,
        "pins": dict[str, Pin],
        "cluster": _composed({CONFIG_KEY: ClusterSpec}, lambda own: {"properties": {"config": {"properties": own}}}),
        "type": DescriptorSpec,
    }
    return {
        "$schema": _ForEditors.schema_dialect,
        **TypeAdapter(shapes[file_kind]).json_schema(schema_generator=_ForEditors),
    }


def _composed(models: Mapping[str, Any], compose: Callable[[Json], Json]) -> Any:
    """A type whose schema is what `compose` makes of those of `models`."""
    hook = GetPydanticSchema(
        lambda _, handler: core_schema.tuple_schema([handler.generate_schema(model) for model in models.values()]),
        lambda core, handler: compose(dict(zip(models, handler(core)["prefixItems"], strict=True))),
    )
    return Annotated[Any, hook]


def _system_model(kinds: Kinds) -> Any:
    """The reader validates each component and resource by its `type`, so its own model leaves them open."""
    resources = {name: resource_model(kind) for name, kind in kinds.items()}
    sections = {
        "components": _composed(COMPONENT_MODELS, _by_type),
        "resources": _composed(resources, lambda schemas: _by_type_and_engine(kinds, schemas)),
    }
    fields: dict[str, Any] = {
        key: (dict[Name, item], Field({}, description=SYSTEM_MODEL.model_fields[key].description))  # type: ignore[valid-type]
        for key, item in sections.items()
    }
    return create_model("SystemSpec", __base__=SYSTEM_MODEL, __doc__=SYSTEM_MODEL.__doc__, **fields)


def _registry_or_system(schemas: Json) -> Json:
    systems = {"type": "array", "minItems": 1, "items": {"anyOf": [{"type": "string"}, schemas["system"]]}}
    registry = {"properties": {"systems": systems}, "additionalProperties": False, "patternProperties": {"^x-": {}}}
    return {"type": "object", "if": {"required": ["systems"]}, "then": registry, "else": schemas["system"]}


def _by_type(schemas: Json) -> Json:
    cases = [{"if": {"properties": {"type": {"const": name}}}, "then": schema} for name, schema in schemas.items()]
    return {"type": "object", "required": ["type"], "properties": {"type": {"enum": list(schemas)}}, "allOf": cases}


def _by_type_and_engine(kinds: Kinds, schemas: Json) -> Json:
    by_type = {name: schemas[name] for name in written_types(kinds)}
    for name in by_type:
        for engine, kind in engines_of(kinds, name).items():
            if kind.name != name:
                chosen = {"required": ["engine"], "properties": {"engine": {"const": engine}}}
                by_type[name] = {"if": chosen, "then": schemas[kind.name], "else": by_type[name]}
    return _by_type(by_type)

"""A JSON Schema of scenario files, so that editors complete keys and mark typos.

Nothing in it is required, since any key may come from the scenario that a file extends.
"""

from functools import cache
from typing import Any, get_args, get_origin

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from netsim.base.registry import Registry
from netsim.base.settings import Settings
from netsim.policies import POLICIES
from netsim.scenario.catalogue import hint_of, kinds_of, mentioned, registries
from netsim.scenario.schema import Scenario

Schema = dict[str, Any]
EXTENDS = "A scenario file or bundled name that supplies every key not given here."
ENTRY_KEYS: dict[str, Schema] = {
    "kind": {"type": "string", "description": "The policy, if the label is not its name."},
    "label": {"type": "string", "description": "Its name in the results, in a list of policies."},
    "model": {"type": "string", "description": "A file from `netsim train`, used as it is."},
    "tune": {
        "type": "object",
        "additionalProperties": {"type": "array", "minItems": 1},
        "description": "Settings, each with values to try; the best on tuning seeds is used.",
    },
}
_PYTHON = {"type": "string", "pattern": ":", "description": "file.py:Class or module:Class"}


def _ref(*names: str) -> Schema:
    return {"$ref": f"#/definitions/{'.'.join(names)}"}


def inner(field: FieldInfo) -> Registry[Any] | type[Settings] | None:
    """The registry or the block of settings that a key takes, alone or in a list."""
    parts = list(mentioned(hint_of(field)))
    blocks = [part for part in parts if isinstance(part, type) and issubclass(part, Settings)]
    return next(iter([part for part in parts if isinstance(part, Registry)] + blocks), None)


def default_of(field: FieldInfo) -> Any:
    """A setting's default as a scenario would write it."""
    return to_jsonable_python(field.get_default(call_default_factory=True), fallback=str)


def field_schema(field: FieldInfo) -> Schema:
    """The values that one setting takes."""
    if (block := inner(field)) is None:
        schema = TypeAdapter(hint_of(field)).json_schema()
        if "prefixItems" in schema:  # which draft 7 calls `items`
            schema["items"] = schema.pop("prefixItems")
        if schema.get("items", {}) == {"type": "string", "format": "path"}:
            schema["type"] = ["array", "string"]
        return schema
    schema = {"allOf": [_ref(block.role)]} if isinstance(block, Registry) else _block(block)
    if get_origin(field.annotation) is list:
        return {"type": "array", "items": schema}
    if get_origin(field.annotation) is dict:
        return {"type": "object", "additionalProperties": schema}
    if any(get_origin(one) is list for one in get_args(field.annotation)):  # one, or many
        return {"if": {"type": "array"}, "then": {"items": schema, "minItems": 1}, "else": schema}
    is_optional = type(None) in get_args(field.annotation)
    return {"anyOf": [schema, {"type": "null"}]} if is_optional else schema


def _described(field: FieldInfo, schema: Schema) -> Schema:
    default = {} if field.is_required() else {"default": default_of(field)}
    return schema | default | {"description": field.description or ""}


@cache
def _block(model: type[Settings]) -> Schema:
    properties = {
        key: _described(
            field, _policies() if (model, key) == (Scenario, "policies") else field_schema(field)
        )
        for key, field in model.model_fields.items()
    }
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _definitions(registry: Registry[Any]) -> dict[str, Schema]:
    role, kinds = registry.role, kinds_of(registry)
    names = {"anyOf": [*({"const": k.name, "description": k.summary} for k in kinds), _PYTHON]}
    found = {f"{role}.name": names}
    for kind in kinds:
        block = _block(kind.settings)
        extra = ENTRY_KEYS if registry is POLICIES else {"kind": {"type": "string"}}
        found[f"{role}.kinds.{kind.name}"] = block | {"properties": block["properties"] | extra}
    cases: list[Schema] = [
        {
            "if": {"required": ["kind"], "properties": {"kind": {"const": kind.name}}},
            "then": _ref(role, "kinds", kind.name),
        }
        for kind in kinds
    ]
    if registry is not POLICIES:  # without `kind`, it is the default or an inherited one
        any_kind = {"anyOf": [_ref(role, "kinds", kind.name) for kind in kinds]}
        cases.append({"if": {"required": ["kind"]}, "else": any_kind})
    mapping = {"type": "object", "properties": {"kind": _ref(role, "name")}, "allOf": cases}
    return found | {role: {"if": {"type": "string"}, "then": _ref(role, "name"), "else": mapping}}


def _policies() -> Schema:
    entry = {"if": {"type": "null"}, "else": _ref(POLICIES.role)}
    without_kind = {"type": "object", "not": {"required": ["kind"]}}
    labels = {
        name: {"if": without_kind, "then": _ref(POLICIES.role, "kinds", name), "else": entry}
        for name in POLICIES.targets()
    }
    return {
        "type": ["object", "array", "string"],
        "properties": labels,
        "additionalProperties": entry,
        "items": _ref(POLICIES.role),
    }


def scenario_schema() -> Schema:
    """The schema, in draft 7, with the parts that are installed now."""
    root = _block(Scenario)
    definitions = {k: v for registry in registries() for k, v in _definitions(registry).items()}
    extends = {"extends": {"type": "string", "description": EXTENDS}}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "netsim scenario",
        **root,
        "properties": extends | root["properties"],
        "definitions": definitions,
    }

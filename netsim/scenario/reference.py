"""docs/scenario-reference.md: every key with its default and meaning, from the settings."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_origin

from pydantic.fields import FieldInfo

from netsim.base.registry import Registry
from netsim.base.settings import Settings
from netsim.policies import POLICIES
from netsim.scenario.catalogue import kinds_of, registries, summary_of
from netsim.scenario.json_schema import ENTRY_KEYS, EXTENDS, Schema, default_of, field_schema, inner
from netsim.scenario.schema import Scenario

_HEAD = ["| Key | Default | Values | Meaning |", "|---|---|---|---|"]
_WORDS = {
    "integer": "whole number",
    "string": "text",
    "boolean": "true, false",
    "object": "mapping",
}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def _values(schema: Schema) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_values, schema["anyOf"]))
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{value}`" for value in schema.get("enum") or [schema["const"]])
    if schema.get("format") == "path":
        return "file"
    if "maxItems" in schema and schema["maxItems"] == schema.get("minItems"):
        return f"list of {schema['maxItems']}"
    if "items" in schema:
        most = f" (at most {schema['maxItems']})" if "maxItems" in schema else ""
        return f"list{most}: {_values(schema['items'])}"
    limits = [f"{sign} {schema[key]:g}" for key, sign in _BOUNDS.items() if key in schema]
    kind: str = schema.get("type", "anything")
    return " ".join([_WORDS.get(kind, kind), ", ".join(limits)]).strip()


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = default_of(field)
    text = value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
    return "`" + (text if text == '""' else text.replace('"', "")) + "`"


def _rows(model: type[Settings], prefix: str = "") -> Iterator[str]:
    for key, field in model.model_fields.items():
        block, meaning = inner(field), field.description or ""
        if key == "kind" and not prefix:
            continue
        if isinstance(block, type):
            is_list = field_schema(field).get("type") == "array"
            default = "required" if field.is_required() else ""
            yield _row(f"`{prefix}{key}`", default, "list" if is_list else "mapping", meaning)
            step = "KIND." if get_origin(field.annotation) is dict else "N." * is_list
            yield from _rows(block, f"{prefix}{key}.{step}")
        else:
            yield _row(f"`{prefix}{key}`", _default(field), _values(field_schema(field)), meaning)


def _table(model: type[Settings]) -> list[str]:
    rows = list(_rows(model))
    return [*_HEAD, *rows, ""] if rows else []


def _kinds(registry: Registry[Any]) -> Iterator[str]:
    if registry is POLICIES:
        yield from ("Every policy also takes:", "", *_HEAD)
        for key, schema in ENTRY_KEYS.items():
            yield _row(f"`{key}`", "", _values(schema), schema["description"])
        yield ""
    for kind in kinds_of(registry, installed=False):
        yield from (f"### {registry.role} `{kind.name}`", "", kind.summary, "")
        yield from _table(kind.settings)


def reference_page() -> str:
    """The whole page, as Markdown."""
    opening = (Path(__file__).parent / "templates" / "reference.md").read_text(encoding="utf-8")
    top = [opening, "## Top level", "", *_HEAD, _row("`extends`", "", "text", EXTENDS)]
    sections: list[str] = []
    keys_of = registries()
    for key, field in Scenario.model_fields.items():
        block, meaning = POLICIES if key == "policies" else inner(field), field.description or ""
        if block is None:
            top.append(_row(f"`{key}`", _default(field), _values(field_schema(field)), meaning))
            continue
        title = ", ".join(keys_of[block]) if isinstance(block, Registry) else key
        link = f"[below](#{title.replace(', ', '-')})"
        top.append(
            _row(f"`{key}`", _default(field) if isinstance(block, Registry) else "", link, meaning)
        )
        if isinstance(block, type):
            sections += [f"## {title}", "", summary_of(block), "", *_table(block)]
        elif key == keys_of[block][0]:
            sections += [f"## {title}", "", *_kinds(block)]
    return "\n".join([*top, "", *sections])

"""Every kind of part that a scenario can name, for listings, the JSON Schema and the reference."""

import inspect
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, get_args

from pydantic.fields import FieldInfo

from netsim.base.registry import Registry
from netsim.base.settings import Settings
from netsim.network.handles.policy import settings_model
from netsim.policies import POLICIES
from netsim.scenario.schema import Scenario


class CatalogueEntry(NamedTuple):
    """One name in a registry."""

    name: str  # what `kind` takes
    summary: str  # from the class's docstring
    settings: type[Settings]  # the keys that it takes


def hint_of(field: FieldInfo) -> Any:
    """A setting's type, with its limits."""
    return Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation


def mentioned(hint: Any) -> Iterator[Any]:
    """A type and everything inside it."""
    yield hint
    for part in get_args(hint):
        yield from mentioned(part)


def registries() -> dict[Registry[Any], list[str]]:
    """Each registry, with the scenario keys that take its kinds."""
    found: dict[Registry[Any], list[str]] = {POLICIES: ["policies"]}
    for key, field in Scenario.model_fields.items():
        for part in mentioned(hint_of(field)):
            if isinstance(part, Registry):
                found.setdefault(part, []).append(key)
    return found


def summary_of(thing: type) -> str:
    """The first paragraph of a class's own description, on one line."""
    return " ".join(inspect.cleandoc(thing.__doc__ or "").partition("\n\n")[0].split())


def kinds_of(registry: Registry[Any], *, installed: bool = True) -> list[CatalogueEntry]:
    """The built-in kinds and, if `installed`, those that other packages add."""
    kinds = []
    for name in registry.targets() if installed else registry.built_in:
        try:
            found = registry.find(name)
        except ValueError as error:
            kinds.append(CatalogueEntry(name, f"Not usable: {error}", Settings))
            continue
        model = settings_model(found) if registry is POLICIES else found
        kinds.append(CatalogueEntry(name, summary_of(found), model))
    return kinds

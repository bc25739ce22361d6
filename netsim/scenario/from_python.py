"""Python's values as a scenario file's: classes by name, objects by their settings.

Only these plain copies go further, so no run can change or share the caller's object.
"""

import os
import reprlib
from collections import Counter
from collections.abc import Iterator, KeysView, Mapping, Sequence, ValuesView
from itertools import islice
from typing import Any

import numpy as np
from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_jsonable_python

from netsim.base.errors import InputError
from netsim.base.frames import as_file, is_frame
from netsim.base.registry import name_of
from netsim.base.settings import Part, Settings, explained
from netsim.learning.live_models import is_model, model_name
from netsim.network.handles.policy import Policy, settings_model
from netsim.scenario.entries import MAX_LABEL, label_of
from netsim.scenario.yaml_tree import MAX_DEPTH, MAX_VALUES


def plain(value: Any, at: tuple[str, ...] = ()) -> Any:
    """A copy of the value at the keys `at`, in the types that YAML has. Raises InputError."""
    if len(at) > MAX_DEPTH:
        raise InputError(f"{at[0]}: more than {MAX_DEPTH} levels")
    if is_frame(value):
        file = str(as_file(value))
        return {"kind": "table", "file": file} if _last_key(at) == "mobility" else file
    if _last_key(at) == "estimator" and is_model(value):
        return model_name(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, type) and issubclass(value, Part | Policy):
        return name_of(value)
    if isinstance(value, Settings | Policy):
        return _settings_of(value, at)
    if isinstance(value, Mapping):
        return _mapping(value, at)
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        return value.item()
    is_listed = isinstance(value, Sequence | Iterator | KeysView | ValuesView) or hasattr(
        value, "tolist"
    )
    if not is_listed or isinstance(value, str | bytes | type):
        try:
            to_jsonable_python(value)
        except (PydanticSerializationError, UnicodeError):
            if not isinstance(value, str):
                reason = "expected a number, a text, or a part's class or object"
                raise InputError(f"{'.'.join(at)}: {reason}, not {reprlib.repr(value)}") from None
        return value
    if (
        not isinstance(value, list)
        and len(value := list(islice(value, MAX_VALUES + 1))) > MAX_VALUES
    ):
        raise InputError(f"{'.'.join(at)}: a scenario has at most {MAX_VALUES:,} values")
    items = [plain(item, (*at, str(number))) for number, item in enumerate(value)]
    return _labelled(items, value) if at == ("policies",) else items


def _last_key(at: tuple[str, ...]) -> str:
    return next((key.rpartition(".")[2] for key in reversed(at) if not key.isdecimal()), "")


def _mapping(given: Mapping[Any, Any], at: tuple[str, ...]) -> dict[Any, Any]:
    found = {}
    for key, value in given.items():
        name = label_of(name_of(key)) if isinstance(key, type) else key
        if isinstance(key, Policy):
            raise InputError(f"policies: write {{label: {type(key).__name__}(…)}}, the label first")
        if name in found:
            raise InputError(f"two policies are called '{name}'; give each a label and a `kind`")
        found[name] = plain(value, (*at, str(name)))
        if isinstance(key, type) and isinstance(found[name] or {}, dict) and ":" in name_of(key):
            found[name] = {"kind": name_of(key), **(found[name] or {})}
    if isinstance(given.get("kind"), Part | Policy):  # an object, with keys laid over it
        return found.pop("kind") | found
    return found


def _settings_of(thing: Settings | Policy, at: tuple[str, ...]) -> dict[str, Any]:
    """Every setting, so that none is taken from the scenario that it is laid over."""
    place = f"{'.'.join(at)}: {type(thing).__name__}"
    try:
        settings = thing if isinstance(thing, Settings) else _policy_settings(thing, place)
        values = settings.model_dump(mode="json")
        for name, again in type(settings).model_validate(values):
            own = getattr(settings, name)
            if isinstance(own, Settings) and type(again) is not type(own):
                raise InputError(f"{place}.{name}: its type does not store a {type(own).__name__}")
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, (place, *fault["loc"])))
        raise InputError(f"{key}: {explained(fault)}") from None
    except PydanticSerializationError as error:
        raise InputError(f"{place} has a setting that no scenario can store: {error}") from None
    if isinstance(thing, Part | Policy):
        values.pop("kind", None)
        return {"kind": name_of(type(thing)), **values}
    return values


def _policy_settings(policy: Policy, place: str) -> Settings:
    model = settings_model(type(policy))
    if state := sorted(vars(policy).keys() - model.model_fields.keys()):
        raise InputError(
            f"{place}.{state[0]} is not a setting, and each run makes its own object from the "
            f"settings; declare it, as in `{state[0]}: float = 1`, or set it in `prepare`"
        )
    return model.model_validate(vars(policy))


def _labelled(entries: list[Any], given: Any) -> list[Any]:
    """Objects whose class is listed more than once are labelled by the settings that differ."""
    kinds = [entry.get("kind") if isinstance(entry, dict) else entry for entry in entries]
    objects = [e for e, one in zip(entries, given, strict=True) if isinstance(one, Policy)]
    counts, labels = Counter(map(str, kinds)), {}
    for entry in objects:
        if counts[entry["kind"]] > 1:
            peers = [one for one in objects if one["kind"] == entry["kind"]]
            keys = [key for key in entry if any(one[key] != entry[key] for one in peers)]
            values = ", ".join(f"{key}={_brief(entry[key])}" for key in keys)
            labels[id(entry)] = f"{label_of(entry['kind'])}({values})"[:MAX_LABEL]
    return [e | {"label": labels[id(e)]} if id(e) in labels else e for e in entries]


def _brief(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float | str) else reprlib.repr(value)

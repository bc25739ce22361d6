"""A scenario's sweep as the scenarios that it stands for."""

import json
import os
from collections.abc import Mapping, Sequence
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from netsim.base.errors import InputError
from netsim.scenario.editing import edited, validated, value_at
from netsim.scenario.entries import MAX_LABEL, grid, label_of
from netsim.scenario.schema import POINT_NAME, Scenario
from netsim.scenario.yaml_tree import Key

MAX_POINTS = 2000
MAX_RUNS = 100_000
_WHOLE_STUDY = "seed", "replications", "description", "bounds", "baseline", "ranking", "sweep"


class Point(NamedTuple):
    keys: dict[str, Any]  # what the tables show for each swept key
    scenario: Scenario  # with no sweep


def as_text(value: Any) -> str:
    """A setting's value as it could be written in a scenario."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=repr)


def described(values: Mapping[str, Any]) -> str:
    """Keys and their values in one line."""
    return ", ".join(f"{key}={as_text(value)}" for key, value in values.items())


def point_title(keys: Mapping[str, Any]) -> str:
    """A point's name, or else its keys and their values."""
    return str(keys.get(POINT_NAME) or described(keys))


def _shortened(values: Sequence[Any], scenarios: Sequence[Scenario], key: str) -> list[Any]:
    """Parts that are given whole, as objects are, without the settings that they have in common."""
    whole = [
        value
        for value, scenario in zip(values, scenarios, strict=True)
        if isinstance(value, dict) and "kind" in value and value == _own(scenario, key)
    ]

    def short(part: dict[str, Any]) -> Any:
        kind = part["kind"]
        peers = [one for one in whole if one["kind"] == kind]
        own = {k: v for k, v in part.items() if any(one.get(k) != v for one in peers)}
        if len({one["kind"] for one in whole if label_of(one["kind"]) == label_of(kind)}) == 1:
            kind = label_of(kind)
        return f"{kind}({described(own)})" if own else kind

    found = [short(value) if value in whole else value for value in values]
    return found if len(set(map(repr, found))) == len(set(map(repr, values))) else list(values)


def _names(points: list[dict[str, Any]]) -> list[str]:
    """The points' names, if any has one. Raises ValueError with a reason and a point's number."""
    if not any(POINT_NAME in point for point in points):
        return []
    names: list[str] = []
    for number, point in enumerate(points):
        given = point.get(POINT_NAME)
        name = as_text(given) if isinstance(given, str | int | float) else ""
        if not name.strip() or len(name) > MAX_LABEL or not name.isprintable():
            reason = f"give every point a name of 1 to {MAX_LABEL} printable characters, or none"
            raise ValueError(reason, number)
        if name in names:
            raise ValueError(f"two points are called '{name}'", number)
        names.append(name)
    return names


def _column(values: Sequence[Any]) -> list[Any]:
    """Values of one type: numbers or truth values if they all are, and otherwise text."""
    kinds = set(map(type, values))
    if kinds in ({bool}, {int}):
        return list(values)
    if kinds == {str} and all(map(os.path.isabs, values)):  # files, without the folder they share
        home = os.path.commonpath([os.path.dirname(value) for value in values])
        return [os.path.relpath(value, home) for value in values]
    return list(map(float if kinds <= {int, float} else as_text, values))


def sweep_points(
    scenario: Scenario, source: str = "", lines: Mapping[Key, int] | None = None
) -> list[Point]:
    """Each point, checked; one with no keys if nothing is swept. Raises InputError."""
    sweep, lines = scenario.sweep, lines or {}
    if not sweep:
        return [Point({}, scenario)]

    def fault(reason: str, *at: str | int) -> InputError:
        line = lines.get(("sweep", *at)) or lines.get(("sweep",))
        place = f"{source}, line {line}: " if line else ""
        return InputError(f"{place}sweep: {reason}")

    count = prod(map(len, sweep.values())) if isinstance(sweep, dict) else len(sweep)
    if count > MAX_POINTS or count * scenario.replications > MAX_RUNS:
        raise fault(
            f"{count} points of {scenario.replications} replications; "
            f"the limits are {MAX_POINTS} points and {MAX_RUNS} runs"
        )
    given = grid(sweep) if isinstance(sweep, dict) else sweep
    try:
        names = _names(given)
    except ValueError as error:
        raise fault(*error.args) from None
    titles = names or list(map(described, given))
    given = [{k: v for k, v in values.items() if k != POINT_NAME} for values in given]
    keys = list(dict.fromkeys(key for values in given for key in values))
    for key in keys:
        if key == "policies" or key.partition(".")[0] in _WHOLE_STUDY:
            hint = "; use `replications`" if key == "seed" else ""
            raise fault(f"'{key}' holds for a whole study and cannot be swept{hint}", key)

    tree: dict[str, Any] = scenario.model_dump(mode="json") | {"sweep": {}}
    scenarios, rows = [], []
    for number, values in enumerate(given):
        try:
            scenarios.append(validated(edited(tree, values), Path()))
        except InputError as error:
            named = next((key for key in keys if key in str(error)), "")
            at = named if isinstance(sweep, dict) else number
            raise fault(f"at {titles[number]}: {error}", at) from None
        if scenarios[-1].labels != scenario.labels:
            raise fault(f"at {titles[number]}: a point cannot change the list of policies")
        rows.append([values[k] if k in values else _own(scenarios[-1], k) for k in keys])
    columns = [
        _column(_shortened(values, scenarios, key))
        for key, values in zip(keys, zip(*rows, strict=True), strict=True)
    ]
    if names:
        keys, columns = [POINT_NAME, *keys], [names, *columns]
    points: dict[tuple[Any, ...], Point] = {}
    for number, one in enumerate(scenarios):
        row = tuple(column[number] for column in columns)
        if row in points:
            raise fault(f"the point {described(points[row].keys)} comes twice", number)
        points[row] = Point(dict(zip(keys, row, strict=True)), one)
    return list(points.values())


def _own(scenario: Scenario, key: str) -> Any:
    """The value of a key that other points set and this one does not."""
    try:
        return value_at(scenario.model_dump(mode="json"), key)
    except KeyError:
        return None

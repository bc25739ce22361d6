"""A scenario's sweep as the scenarios that it stands for."""

import json
import os
from collections.abc import Mapping, Sequence
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from netsim.base.errors import InputError
from netsim.scenario.editing import edited, validated, value_at
from netsim.scenario.entries import grid
from netsim.scenario.schema import Scenario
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
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def described(values: Mapping[str, Any]) -> str:
    """Keys and their values in one line."""
    return ", ".join(f"{key}={as_text(value)}" for key, value in values.items())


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
            raise fault(f"at {described(values)}: {error}", at) from None
        if scenarios[-1].labels != scenario.labels:
            raise fault(f"at {described(values)}: a point cannot change the list of policies")
        rows.append([values[k] if k in values else _own(scenarios[-1], k) for k in keys])
    columns = [_column(values) for values in zip(*rows, strict=True)]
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

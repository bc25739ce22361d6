"""Changing a scenario: by dotted keys, by laying another over it, or by choosing policies."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from netsim.base.errors import InputError, suggest
from netsim.base.registry import Registry, anchored
from netsim.base.settings import explained
from netsim.network.sensing.base import SENSORS
from netsim.network.setup import BOUNDS
from netsim.scenario.entries import by_label, label_of
from netsim.scenario.schema import POINT_NAME, Scenario
from netsim.scenario.yaml_tree import Key

_MOST_FAULTS_SHOWN = 10
_ANTENNA_KEYS = {"antenna", "antennas", "rsu_antenna", "array", "codebook", "columns", "rows"}
_ONE_ANTENNA = (
    "unknown key. All RSUs share one antenna: set it in `rsu_antenna`, at the top of the scenario."
)
_GROUPS_OF_PARTS = "policies", "metrics", "traffic", "sensors"
_PARTS = {
    (key,)
    for key, field in Scenario.model_fields.items()
    if key == "traffic" or any(isinstance(note, Registry) for note in field.metadata)
}


def validated(
    tree: Any, folder: Path, source: str = "", lines: Mapping[Key, int] | None = None
) -> Scenario:
    """A Scenario, or an InputError that gives the file, line and key of each fault."""
    try:
        return Scenario.model_validate(tree, context={"folder": folder})
    except ValidationError as error:
        raise InputError(_fault_report(error, source, lines or {})) from None


def _fault_report(error: ValidationError, source: str, lines: Mapping[Key, int]) -> str:
    report = []
    for fault in error.errors()[:_MOST_FAULTS_SHOWN]:
        key = tuple(part for part in fault["loc"] if part != "[key]")
        known = [lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in lines]
        place = f"{source}, line {known[0]}" if known else source
        reason = _ONE_ANTENNA if _is_own_antenna(key) else explained(fault)
        report.append(": ".join(filter(None, [place, ".".join(map(str, key)), reason])))
    return "\n".join(report)


def _is_own_antenna(at: Key) -> bool:
    """Whether a key tries to give one RSU an antenna of its own."""
    return len(at) == 3 and at[0] == "rsus" and str(at[2]).lower() in _ANTENNA_KEYS


def _is_part(at: Key) -> bool:
    """Whether `kind` chooses a class here. Elsewhere it is a key like any other."""
    if len(at) == 3 and (at[0] == "sweep" or at[:2] == ("training", "overrides")):
        at = tuple(str(at[2]).split(".", 1))
    return at in _PARTS or (len(at) == 2 and at[0] in _GROUPS_OF_PARTS)


def merged(base: Any, over: Any, at: Key, folder: Path) -> Any:
    """`over` laid on `base`. Mappings merge, except parts of two kinds; the rest replaces."""
    if not isinstance(base, dict):
        return over
    if "kind" in base and _is_part(at):
        over = {"kind": over} if isinstance(over, str) else over
        if not isinstance(over, dict):
            return over
        if len({anchored(str(one.get("kind", base["kind"])), folder) for one in (base, over)}) > 1:
            return over
        if isinstance(tune := base.get("tune"), dict):  # a setting that is given is no longer tuned
            base = base | {"tune": {name: tune[name] for name in tune if name not in over}}
        if over.keys() >= base.keys() - {"tune", "model"}:  # all of it, as an object gives
            return base | over
    if not isinstance(over, dict):
        return over
    return base | {k: merged(base.get(k), value, (*at, k), folder) for k, value in over.items()}


def value_at(node: Any, dotted: str) -> Any:
    """The value at a dotted key. Raises KeyError if there is none."""
    children = dict(enumerate(node)) if isinstance(node, list) else node
    for name in sorted(children, key=lambda k: -len(str(k))) if isinstance(children, dict) else ():
        if f"{dotted}.".startswith(f"{name}."):
            rest = dotted[len(str(name)) + 1 :]
            return value_at(children[name], rest) if rest else children[name]
    raise KeyError(dotted)


def _holds(tree: Any, dotted: str) -> bool:
    try:
        value_at(tree, dotted)
    except KeyError:
        return False
    return True


def _without_swept(tree: dict[str, Any], is_fixed: Callable[[str], bool]) -> dict[str, Any]:
    """`tree` with the keys that `is_fixed` picks taken out of its sweep."""

    def kept(block: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in block.items() if not is_fixed(key)}

    if isinstance(sweep := tree["sweep"], dict):
        return tree | {"sweep": kept(sweep)}
    if not isinstance(sweep, list) or not all(isinstance(point, dict) for point in sweep):
        return tree
    points = {repr(point): point for point in map(kept, sweep)}
    is_swept = any(point.keys() - {POINT_NAME} for point in points.values())
    return tree | {"sweep": list(points.values()) if is_swept else {}}


def _only_policies(tree: dict[str, Any], labels: Collection[str]) -> dict[str, Any]:
    """`tree` without its baseline and swept keys where they are of policies not in `labels`."""
    if tree["baseline"] not in [*labels, *BOUNDS]:
        tree = tree | {"baseline": None}
    homes = tuple(f"policies.{label}." for label in labels)
    return _without_swept(
        tree, lambda key: key.startswith("policies.") and not f"{key}.".startswith(homes)
    )


def extended(base: Scenario, over: dict[str, Any], folder: Path, place: str) -> dict[str, Any]:
    """`over` laid on `base`. Its `policies` replace the list, but inherit each label's settings.

    `place` says where those policies are written, for messages.
    """
    tree = base.model_dump(mode="json")
    try:
        policies = by_label(over.get("policies"))
    except ValidationError as error:
        raise InputError(_fault_report(error, place, {})) from None
    if isinstance(policies, dict):
        # A label on its own keeps the kind that it has in the base.
        bare: Any = {k: {} for k, entry in policies.items() if entry in (None, {"kind": k})}
        over = over | {"policies": policies | bare}
        tree["policies"] = {label: tree["policies"].get(label, {}) for label in policies}
        tree = _only_policies(tree, policies)
    tree = _without_swept(tree, lambda key: "sweep" in over or _holds(over, key))
    return merged(tree, over, (), folder)


def _assign(node: Any, dotted: str, value: Any, at: Key, folder: Path) -> Any:
    """`node` with the value below it at `dotted` changed."""
    name, _, rest = dotted.partition(".")
    whole = ".".join(map(str, (*at, dotted)))
    if isinstance(node, list):
        if not (name.isdecimal() and int(name) < len(node)):
            raise InputError(
                f"{whole}: expected a position from 0 to {len(node) - 1}, not '{name}'"
            )
        items, number = list(node), int(name)
        if rest:
            items[number] = _assign(node[number], rest, value, (*at, number), folder)
        else:
            items[number] = merged(node[number], value, (*at, number), folder)
        return items
    node = {} if node is None and at == ("area",) else node
    if not isinstance(node, dict):
        raise InputError(f"{whole}: '{name}' is below a plain value")
    # A label may itself hold dots.
    name = max((k for k in node if f"{dotted}.".startswith(f"{k}.")), key=len, default=name)
    if not (rest := dotted[len(name) + 1 :]):
        # Another kind of flow starts from its own defaults, but must not turn round.
        is_flow = at[:1] == ("traffic",) and "direction" in node
        kept = {"direction": node["direction"]} if is_flow else {}
        return merged(node, kept | {name: value}, at, folder)
    if name == "sweep" and isinstance(node.get(name), dict):
        return node | {name: node[name] | {rest: value}}
    if name == "tune" and _is_part(at):
        return node | {name: (node.get(name) or {}) | {rest: value}}
    if _is_own_antenna((*at, name)):
        raise InputError(f"{whole}: {_ONE_ANTENNA}")
    if at == ("served", "mountings"):  # any kind may be named
        node = {name: {}} | node
    if at == ("sensors",) and name in SENSORS.built_in and name not in node:
        return node | {name: {rest: value}}
    if name not in node:
        raise InputError(f"{whole}: unknown key '{name}'. {suggest(name, node)}")
    if name == "overrides":
        return node | {name: node[name] | {rest: value}}
    return node | {name: _assign(node[name], rest, value, (*at, name), folder)}


def edited(
    tree: dict[str, Any], values: Mapping[str, Any], folder: Path = Path()
) -> dict[str, Any]:
    """A scenario's plain values with dotted keys set, in order. A key set is no longer swept."""
    for dotted, value in values.items():
        if dotted == "policies" and isinstance(value, dict):
            tree = _only_policies(tree, value)
        if dotted in ("policies", "sweep"):
            tree = tree | {dotted: value}
        else:
            tree = _without_swept(tree, partial(_holds, {dotted: value}))
            tree = _assign(tree, dotted, value, (), folder)
    return tree


def changed(scenario: Scenario, values: Mapping[str, Any], folder: Path = Path()) -> Scenario:
    """A scenario with dotted keys set, in order. Paths in `values` are relative to `folder`."""
    if not values:
        return scenario
    return validated(edited(scenario.model_dump(mode="json"), values, folder), folder)


def with_policies(scenario: Scenario, names: Sequence[str | dict[str, Any]]) -> Scenario:
    """A scenario with only these policies. A name keeps the settings that the scenario lists."""
    listed = scenario.model_dump(mode="json")["policies"]
    chosen: dict[str, Any] = {}
    for name in {repr(name): name for name in names if name not in BOUNDS}.values():
        if isinstance(name, dict):
            entry = dict(name)
            found = {str(entry.pop("label", label_of(entry["kind"]))): entry}
        else:
            kind = anchored(name, Path())
            labels = [name] if name in listed else [k for k in listed if listed[k]["kind"] == kind]
            found = {label: listed[label] for label in labels} or {label_of(name): {"kind": kind}}
        for label, entry in found.items():
            if chosen.setdefault(label, entry) != entry:
                raise InputError(
                    f"two policies are called '{label}'; label them in a scenario or a mapping"
                )
    bounds = [bound for bound in BOUNDS if bound in names or bound in scenario.bounds]
    return changed(scenario, {"policies": chosen, "bounds": bounds})

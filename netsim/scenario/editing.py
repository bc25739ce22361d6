"""Changing a scenario: by dotted keys, by laying another over it, or by choosing policies."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from netsim.base.errors import InputError, suggest
from netsim.base.registry import anchored
from netsim.base.settings import explained
from netsim.network.setup import BOUNDS
from netsim.scenario.entries import by_label, label_of
from netsim.scenario.schema import Scenario
from netsim.scenario.yaml_tree import Key

_MOST_FAULTS_SHOWN = 10


def validated(
    tree: Any, folder: Path, source: str = "", lines: Mapping[Key, int] | None = None
) -> Scenario:
    """A Scenario, or an InputError that gives the file, line and key of each fault."""
    try:
        return Scenario.model_validate(tree, context={"folder": folder})
    except ValidationError as error:
        raise InputError(fault_report(error, source, lines or {})) from None


def fault_report(error: ValidationError, source: str, lines: Mapping[Key, int]) -> str:
    report = []
    for fault in error.errors()[:_MOST_FAULTS_SHOWN]:
        key = tuple(part for part in fault["loc"] if part != "[key]")
        known = [lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in lines]
        place = f"{source}, line {known[0]}" if known else source
        report.append(": ".join(filter(None, [place, ".".join(map(str, key)), explained(fault)])))
    return "\n".join(report)


def merged(base: Any, over: Any) -> Any:
    """`over` laid on `base`. Mappings merge unless their kinds differ; the rest replaces."""
    if isinstance(base, dict) and "kind" in base and isinstance(over, str):
        over = {"kind": over}
    if not isinstance(base, dict) or not isinstance(over, dict):
        return over
    if "kind" in base and over.get("kind", base["kind"]) != base["kind"]:
        return over
    if isinstance(tune := base.get("tune"), dict):  # a setting that is given is no longer tuned
        base = base | {"tune": {name: tune[name] for name in tune if name not in over}}
    return base | {key: merged(base.get(key), value) for key, value in over.items()}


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


def _unswept(tree: dict[str, Any], is_fixed: Callable[[str], bool]) -> dict[str, Any]:
    """`tree` with the keys that `is_fixed` picks taken out of its sweep."""

    def kept(block: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in block.items() if not is_fixed(key)}

    if isinstance(sweep := tree["sweep"], dict):
        return tree | {"sweep": kept(sweep)}
    if not isinstance(sweep, list) or not all(isinstance(point, dict) for point in sweep):
        return tree
    points = {repr(point): point for point in map(kept, sweep)}
    return tree | {"sweep": list(points.values()) if any(points.values()) else {}}


def _among(tree: dict[str, Any], labels: Collection[str]) -> dict[str, Any]:
    """`tree` without its baseline and swept keys where they are of policies not in `labels`."""
    if tree["baseline"] not in [*labels, *BOUNDS]:
        tree = tree | {"baseline": None}
    homes = tuple(f"policies.{label}." for label in labels)
    return _unswept(
        tree, lambda key: key.startswith("policies.") and not f"{key}.".startswith(homes)
    )


def extended(base: Scenario, over: dict[str, Any]) -> dict[str, Any]:
    """`over` laid on `base`. Its `policies` replace the list, but inherit each label's settings."""
    tree = base.model_dump(mode="json")
    if isinstance(policies := by_label(over.get("policies")), dict):
        # A label on its own keeps the kind that it has in the base.
        bare: dict[str, Any] = {
            k: {} for k, entry in policies.items() if entry in (None, {"kind": k})
        }
        over = over | {"policies": policies | bare}
        tree["policies"] = {label: tree["policies"].get(label, {}) for label in policies}
        tree = _among(tree, policies)
    tree = _unswept(tree, lambda key: "sweep" in over or _holds(over, key))
    return merged(tree, over)


def _assign(node: Any, dotted: str, value: Any, whole: str) -> Any:
    """`node` with the value below it at `dotted` changed."""
    name, _, rest = dotted.partition(".")
    if isinstance(node, list):
        if not (name.isdecimal() and int(name) < len(node)):
            raise InputError(
                f"{whole}: expected a position from 0 to {len(node) - 1}, not '{name}'"
            )
        at = int(name)
        changed = _assign(node[at], rest, value, whole) if rest else merged(node[at], value)
        return [*node[:at], changed, *node[at + 1 :]]
    if not isinstance(node, dict):
        raise InputError(f"{whole}: '{name}' is below a plain value")
    # A label may itself hold dots.
    name = max((k for k in node if f"{dotted}.".startswith(f"{k}.")), key=len, default=name)
    if not (rest := dotted[len(name) + 1 :]):
        return merged(node, {name: value})
    if name == "sweep" and isinstance(node.get(name), dict):
        return node | {name: node[name] | {rest: value}}
    if name == "tune" and "kind" in node:
        return node | {name: (node.get(name) or {}) | {rest: value}}
    if name not in node:
        raise InputError(f"{whole}: unknown key '{name}'. {suggest(name, node)}")
    if name == "overrides":
        return node | {name: node[name] | {rest: value}}
    return node | {name: _assign(node[name], rest, value, whole)}


def edited(tree: dict[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A scenario's plain values with dotted keys set, in order. A key set is no longer swept."""
    for dotted, value in values.items():
        if dotted == "policies" and isinstance(value, dict):
            tree = _among(tree, value)
        if dotted in ("policies", "sweep"):
            tree = tree | {dotted: value}
        else:
            tree = _assign(_unswept(tree, partial(_holds, {dotted: value})), dotted, value, dotted)
    return tree


def changed(scenario: Scenario, values: Mapping[str, Any], folder: Path = Path()) -> Scenario:
    """A scenario with dotted keys set, in order. Paths in `values` are relative to `folder`."""
    if not values:
        return scenario
    return validated(edited(scenario.model_dump(mode="json"), values), folder)


def with_policies(scenario: Scenario, names: Sequence[str]) -> Scenario:
    """A scenario with only the named policies, keeping the settings of those that it lists."""
    listed = scenario.model_dump(mode="json")["policies"]
    chosen: dict[str, Any] = {}
    for name in dict.fromkeys(name for name in names if name not in BOUNDS):
        kind = anchored(name, Path())
        labels = [name] if name in listed else [k for k in listed if listed[k]["kind"] == kind]
        if not labels and label_of(name) in chosen:
            raise InputError(
                f"two policies are called '{label_of(name)}'; label them in a scenario"
            )
        chosen |= {label: listed[label] for label in labels} or {label_of(name): {"kind": kind}}
    bounds = [bound for bound in BOUNDS if bound in names or bound in scenario.bounds]
    return changed(scenario, {"policies": chosen, "bounds": bounds})

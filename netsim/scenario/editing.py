"""Changing a scenario: by dotted keys, by laying another over it, or by choosing policies."""

from collections.abc import Mapping, Sequence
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
    return base | {key: merged(base.get(key), value) for key, value in over.items()}


def extended(base: Scenario, over: dict[str, Any]) -> dict[str, Any]:
    """`over` laid on `base`. Its `policies` replace the list, but inherit each label's settings."""
    tree = base.model_dump(mode="json")
    if isinstance(policies := by_label(over.get("policies")), dict):
        over = over | {"policies": {label: entry or {} for label, entry in policies.items()}}
        tree["policies"] = {label: tree["policies"].get(label, {}) for label in policies}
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
    if name not in node:
        raise InputError(f"{whole}: unknown key '{name}'. {suggest(name, node)}")
    if name == "overrides":
        return node | {name: node[name] | {rest: value}}
    return node | {name: _assign(node[name], rest, value, whole)}


def changed(scenario: Scenario, values: Mapping[str, Any], folder: Path = Path()) -> Scenario:
    """A scenario with dotted keys set, in order. Paths in `values` are relative to `folder`."""
    if not values:
        return scenario
    tree = scenario.model_dump(mode="json")
    for dotted, value in values.items():
        tree = (
            tree | {dotted: value} if dotted == "policies" else _assign(tree, dotted, value, dotted)
        )
    return validated(tree, folder)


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

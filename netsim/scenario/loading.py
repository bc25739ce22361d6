"""Finding and reading scenario files."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from netsim.base.errors import InputError, suggest
from netsim.network.handles.policy import Policy
from netsim.policies import POLICIES
from netsim.scenario import yaml_tree
from netsim.scenario.editing import changed, extended, validated, with_policies
from netsim.scenario.entries import label_of
from netsim.scenario.points import sweep_points
from netsim.scenario.schema import Scenario

# Names or classes, or a scenario's `policies` block, in which a class may stand for its name.
Policies = Sequence[str | type[Policy]] | Mapping[Any, Any]


def bundled() -> dict[str, Path]:
    """The scenarios that come with netsim, by name."""
    package = Path(__file__).parent.parent
    # A wheel carries the checkout's `scenarios/` as `netsim/bundled/`.
    folder = package / "bundled" if (package / "bundled").is_dir() else package.parent / "scenarios"
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}


def locate(name: str | Path, folder: Path = Path()) -> Path:
    """The file behind a path or a bundled name. A file of that name wins."""
    file = folder / os.path.expanduser(str(name))
    if os.path.isfile(file):
        return file
    if str(name) in bundled():
        return bundled()[str(name)]
    raise InputError(f"no scenario file or bundled scenario '{name}'. {suggest(name, bundled())}")


def read_scenario(
    file: Path,
    children: tuple[Path, ...] = (),
    sifted: Callable[[dict[str, Any]], dict[str, Any]] = dict,
) -> Scenario:
    """A file laid over those that it extends. `sifted` may drop keys from each one's tree."""
    if file.resolve() in children:
        raise InputError(f"{file} extends itself")
    tree, lines = yaml_tree.read(file)
    if not isinstance(tree, dict):
        raise InputError(f"{file}: expected keys and values, such as `duration_s: 10`")
    tree = sifted(tree)
    if "extends" in tree:
        try:
            base = locate(str(tree.pop("extends")), file.parent)
        except InputError as error:
            raise InputError(f"{file}, line {lines['extends',]}: extends: {error}") from None
        parent = read_scenario(base, (*children, file.resolve()), sifted)
        place = f"{file}, line {lines.get(('policies',))}: policies"
        tree = extended(parent, tree, file.parent, place)
    scenario = validated(tree, file.parent, str(file), lines)
    if "sweep" in tree and not children:
        sweep_points(scenario, str(file), lines)
    return scenario


def _name_of(policy: str | type[Policy]) -> str:
    if isinstance(policy, str):
        return policy
    if not isinstance(policy, type) or "." in policy.__qualname__:
        raise InputError(
            f"{policy!r}: expected a policy's name, or a class at a module's top level"
        )
    target = f"{policy.__module__}:{policy.__name__}"
    return next((name for name, known in POLICIES.built_in.items() if known == target), target)


def _block_of(policies: Mapping[Any, Any]) -> dict[str, Any]:
    """A `policies` block in plain values. A class or its path as a key is labelled as in a list."""
    block: dict[str, Any] = {}
    for key, given in policies.items():
        name = _name_of(key)
        entry = {"kind": given} if isinstance(given, str | type) else {} if given is None else given
        if isinstance(entry, Mapping):
            entry = dict(entry)
            if "kind" in entry:
                entry["kind"] = _name_of(entry["kind"])
            elif ":" in name:
                entry["kind"], name = name, label_of(name)
        if name in block:
            raise InputError(f"two policies are called '{name}'; give each a label and a `kind`")
        block[name] = entry
    return block


def load_scenario(
    source: str | Path | Mapping[str, Any] | Scenario,
    overrides: Mapping[str, Any] | None = None,
    policies: Policies = (),
) -> Scenario:
    """A validated scenario from a file, a bundled name or a mapping. Raises InputError.

    `policies` replaces its list of policies, and then `overrides` sets dotted keys. As a mapping
    it also gives settings, which are laid over those that the scenario has for each label.
    """
    if isinstance(source, Mapping):
        tree = dict(source)
        if "extends" in tree:
            base = read_scenario(locate(tree.pop("extends")))
            tree = extended(base, tree, Path(), "policies")
        source = validated(tree, Path())
    scenario = source if isinstance(source, Scenario) else read_scenario(locate(source))
    if policies and isinstance(policies, Mapping):
        tree = extended(scenario, {"policies": _block_of(policies)}, Path(), "policies")
        scenario = validated(tree, Path())
    elif policies:
        given = [policies] if isinstance(policies, str | type) else policies
        scenario = with_policies(scenario, [_name_of(policy) for policy in given])
    scenario = changed(scenario, overrides or {})
    sweep_points(scenario)
    return scenario

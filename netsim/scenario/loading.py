"""Finding and reading scenario files."""

import os
from collections.abc import Callable, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

from netsim.base.errors import InputError, suggest
from netsim.network.handles.policy import Policy
from netsim.scenario import yaml_tree
from netsim.scenario.editing import changed, extended, validated, with_policies
from netsim.scenario.entries import label_of
from netsim.scenario.from_python import plain
from netsim.scenario.points import sweep_points
from netsim.scenario.schema import Scenario

Source = str | Path | Mapping[str, Any] | Scenario
# Names, classes or objects; or a scenario's `policies` block, which may hold them too.
Policies = Sequence[str | type[Policy] | Policy] | Mapping[Any, Any] | str | type[Policy] | Policy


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


def _block_of(policies: dict[Any, Any]) -> dict[str, Any]:
    """A `policies` block in which a class's path as a key is labelled as in a list."""
    block: dict[str, Any] = {}
    for key, given in policies.items():
        name = str(key)
        entry = {"kind": given} if isinstance(given, str) else {} if given is None else given
        if isinstance(entry, dict) and "kind" not in entry and ":" in name:
            entry, name = entry | {"kind": name}, label_of(name)
        if name in block:
            raise InputError(f"two policies are called '{name}'; give each a label and a `kind`")
        block[name] = entry
    return block


def _with_given(scenario: Scenario, policies: Policies) -> Scenario:
    is_one = isinstance(policies, str | type | Policy)
    listed: Any = (
        [policies] if is_one else list(policies) if isinstance(policies, Set) else policies
    )
    given = plain(listed, ("policies",))
    if not given or given == [""]:
        return scenario
    if isinstance(given, dict):
        tree = extended(scenario, {"policies": _block_of(given)}, Path(), "policies")
        return validated(tree, Path())
    entries = given if isinstance(given, list) else [given]
    for entry in entries:
        if not isinstance(entry.get("kind") if isinstance(entry, dict) else entry, str):
            raise InputError(f"{entry!r}: expected a policy's name, its class or an object of it")
    return with_policies(scenario, entries)


def load_scenario(
    source: Source,
    overrides: Mapping[str, Any] | None = None,
    policies: Policies = (),
) -> Scenario:
    """A validated scenario from a file, a bundled name or a mapping. Raises InputError.

    `policies` replaces its list of policies, and then `overrides` sets dotted keys. As a mapping
    it also gives settings, which are laid over those that the scenario has for each label.
    A class may stand for a name, an object for a name with all its settings, and a DataFrame for
    a file.
    """
    if isinstance(source, Mapping):
        tree = plain(source)
        if "extends" in tree:
            base = read_scenario(locate(tree.pop("extends")))
            tree = extended(base, tree, Path(), "policies")
        source = validated(tree, Path())
    scenario = source if isinstance(source, Scenario) else read_scenario(locate(source))
    scenario = changed(_with_given(scenario, policies), plain(overrides or {}))
    sweep_points(scenario)
    return scenario

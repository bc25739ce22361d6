"""Finding and reading scenario files."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from netsim.base.errors import InputError, suggest
from netsim.network.policy import Policy
from netsim.policies import POLICIES
from netsim.scenario import yaml_tree
from netsim.scenario.editing import changed, extended, fault_report, validated, with_policies
from netsim.scenario.schema import Scenario
from netsim.scenario.sweeps import sweep_points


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


def _extended(base: Scenario, tree: dict[str, Any], place_of_policies: str) -> dict[str, Any]:
    try:
        return extended(base, tree)
    except ValidationError as error:
        raise InputError(fault_report(error, place_of_policies, {})) from None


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
        tree = _extended(parent, tree, f"{file}, line {lines.get(('policies',))}: policies")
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


def load_scenario(
    source: str | Path | Mapping[str, Any] | Scenario,
    overrides: Mapping[str, Any] | None = None,
    policies: Sequence[str | type[Policy]] = (),
) -> Scenario:
    """A validated scenario from a file, a bundled name or a mapping. Raises InputError.

    `policies` replaces its list of policies, and then `overrides` sets dotted keys.
    """
    if isinstance(source, Mapping):
        tree = dict(source)
        if "extends" in tree:
            base = read_scenario(locate(tree.pop("extends")))
            tree = _extended(base, tree, "policies")
        source = validated(tree, Path())
    scenario = source if isinstance(source, Scenario) else read_scenario(locate(source))
    if policies:
        given = [policies] if isinstance(policies, str) else policies
        scenario = with_policies(scenario, [_name_of(policy) for policy in given])
    scenario = changed(scenario, overrides or {})
    sweep_points(scenario)
    return scenario

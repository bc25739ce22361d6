"""Checks that the author of a policy can run on it, as netsim's tests do on the built-in ones."""

import ast
import inspect
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from netsim.base.errors import InputError, PolicyError, suggest
from netsim.learning.model_file import TrainedModel
from netsim.network.handles.actor import Actor, LinkEnd
from netsim.network.handles.link import Link
from netsim.network.handles.policy import Policy, settings_model
from netsim.network.handles.rsu import Rsu
from netsim.network.handles.vehicle import Vehicle
from netsim.radio.antennas.codebook import Beam, BeamSet, Codebook
from netsim.scenario.loading import load_scenario
from netsim.scenario.model import ScenarioModel
from netsim.scenario.schema import Scenario
from netsim.study.replication import Tables, build_simulation, tables_of
from netsim.study.training import named_model, plan_training, train

# Short but eventful: vehicles arrive, leave, are blocked and change RSU, and some send no position.
PROVING_GROUND: dict[str, Any] = {
    "duration_s": 2,
    "mobility": {"length_m": 140, "speed_kmh": 90, "mean_gap_m": 25},
    "buildings": "rows",
    "rsus": [{"x_m": -20, "reach_m": 30}, {"x_m": 20, "y_m": 5, "azimuth_deg": -90, "reach_m": 30}],
    "radio": {"tx_power_dbm": 10},
    "rsu_antenna": {"columns": 8, "rows": 2, "element": "3gpp"},
    "channel": {"step_ms": 20},
    "protocol": {"report_loss_pct": 10},
    "positions": {"connected_pct": 70},
    "sensors": {"camera": {}, "radar": {}},
    "training": {"episodes": 2, "duration_s": 2},
}


def check_policy(
    policy: str | type[Policy],
    scenario: str | Path | Mapping[str, Any] | Scenario | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> pd.Series:
    """Raise PolicyError unless a policy keeps the contract and repeats with the seed.

    `policy` is a class, or any name that a scenario accepts. It is trained twice if it learns, and
    run three times, in `scenario` or else in PROVING_GROUND. Nothing is cached or written.
    Returns the metrics of its run.
    """
    values = {"mode": "paired", "bounds": [], "output.decisions": True, **(overrides or {})}
    base = load_scenario(PROVING_GROUND if scenario is None else scenario, values, [policy])
    label, listed = next(iter(base.policies.items()))
    twin, entry = f"{label} (twin)", listed.dump("json") | dict(settings or {})
    alone, both = (
        load_scenario(base, {"policies": dict.fromkeys(labels, entry)})
        for labels in ([label], [twin, label])
    )
    _check_declarations(label, alone.policies[label].policy_class)
    _check_privacy(label, alone.policies[label].policy_class)

    model = _repeatable_model(label, alone)
    first = _run(alone, model)
    metrics = first["runs"].set_index("policy").iloc[0]
    if not metrics["served_s"]:
        raise InputError("the scenario serves no vehicle, so it can check nothing")
    if not metrics.filter(["throughput_mbps", "uplink_throughput_mbps"]).sum() > 0:
        raise PolicyError(f"policy '{label}' delivered no data; does it ever call link.use?")
    if alone.output.decisions and "decisions" not in first:  # NR's access gives it a wide beam
        raise PolicyError(f"policy '{label}' chose no beam; does it ever call link.use?")
    second = _run(both, model)
    for name in (label, twin):
        _check_same(label, _rows(first, label), _rows(second, name))
    return metrics


def _check_declarations(label: str, policy: type[Policy]) -> None:
    if policy.run is Policy.run and policy.run_rsu is Policy.run_rsu:
        raise PolicyError(f"policy '{label}' has neither `run` nor `run_rsu`")
    known = settings_model(policy).model_fields
    for name in sorted(set(policy.run_time_settings) - set(known)):
        raise PolicyError(
            f"policy '{label}' lists '{name}' in run_time_settings, but has no such setting. "
            + suggest(name, known)
        )


def _underscored(source: str) -> list[tuple[ast.Attribute, bool]]:
    """Each use of a private attribute, and whether it is on `self`."""
    if source[0].isspace():  # dedenting would trip over multi-line strings
        source = f"if True:\n{source}"
    return [
        (node, isinstance(node.value, ast.Name) and node.value.id == "self")
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Attribute) and node.attr[0] == "_" and node.attr[-1] != "_"
    ]


@cache
def _hidden_names() -> set[str]:
    classes = Actor, LinkEnd, Link, Rsu, Vehicle, Codebook, BeamSet, Beam
    return {n.attr for c in classes for n, own in _underscored(inspect.getsource(c)) if own}


def _check_privacy(label: str, policy: type[Policy]) -> None:
    """The simulator's private attributes lead to the true channel."""
    members = [m for c in policy.__mro__ if c not in Policy.__mro__ for m in vars(c).values()]
    for method in filter(inspect.isfunction, members):
        try:
            source = inspect.getsource(method)
        except OSError:  # typed at a prompt
            continue
        for node, own in _underscored(source):
            if not own and node.attr in _hidden_names():
                raise PolicyError(
                    f"policy '{label}' uses the simulator's private `{node.attr}` in "
                    f"{method.__qualname__}; a policy may know only what messages bring it"
                )


def _repeatable_model(label: str, scenario: Scenario) -> TrainedModel | None:
    built = ScenarioModel(scenario)
    training_plan = plan_training(built, label)
    if training_plan is None:
        return named_model(built, label)
    first, second = train(training_plan), train(training_plan)
    for name in sorted({*first.arrays, *second.arrays}):
        try:
            np.testing.assert_array_equal(first.arrays.get(name), second.arrays.get(name))
        except AssertionError:
            raise PolicyError(
                f"policy '{label}' fitted two different '{name}' from one seed; "
                "give its learner a fixed seed, such as random_state=0"
            ) from None
    for array in first.arrays.values():
        array.flags.writeable = False  # as when read from a file
    return first


def _run(scenario: Scenario, model: TrainedModel | None) -> Tables:
    simulation = build_simulation(
        ScenarioModel(scenario), 0, dict.fromkeys(scenario.policies, model)
    )
    simulation.run()
    return tables_of(simulation)


def _rows(tables: Tables, label: str) -> Tables:
    return {
        name: table[table["policy"] == label].drop(columns="policy").reset_index(drop=True)
        for name, table in tables.items()
    }


def _check_same(label: str, first: Tables, second: Tables) -> None:
    for name in sorted({*first, *second}):
        if name not in first or name not in second or not first[name].equals(second[name]):
            raise PolicyError(
                f"policy '{label}' gave different {name} with the same seed. Draw random numbers "
                "from link.rng, keep state on self (set in prepare) and not on the class or "
                "module, and do not iterate over a set of links"
            )

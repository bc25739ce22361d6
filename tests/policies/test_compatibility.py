"""Every bundled policy runs on every bundled antenna and channel, or the check says why not."""

import numpy as np
import pandas as pd
import pytest

import netsim
from netsim.base.errors import InputError
from netsim.policies import POLICIES
from netsim.radio.antennas.base import ANTENNAS
from netsim.radio.channels.base import CHANNELS
from netsim.study.runner import Study

SETTINGS = {"situational": {"parameters": {"n_estimators": 2}, "learning_sweep_ms": 10}}
SETTINGS["predictive"] = {"set_b": 2, "parameters": {"n_estimators": 2}}
# Each refusal that is expected, with a part of its message.
REFUSED = {
    "gaussian": {"wigig_sls": "one element"},
    "measured": {"wigig_sls": "one element"},
    "beam_log": {
        "wigig_sls": "one element",
        "hierarchical": "wide beams",
        "geometric": "directions",
        "nr_ssb": "SSBs",
    },
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    beams = [np.exp(2j * np.pi * n * np.arange(4) / 4) for n in range(4)] + [[1, 0, 0, 0]]
    weights = [
        {"beam": n, "row": 0, "column": k, "real": w.real, "imag": w.imag, "level": n // 4}
        for n, beam in enumerate(np.array(beams))
        for k, w in enumerate(beam)
    ]
    path = {"time_s": 0, "vehicle": "car_0", "delay_s": 7e-8, "gain_db": -88, "phase_deg": 0}
    path |= {"departure_azimuth_deg": 80, "arrival_azimuth_deg": -100}
    path |= {"departure_zenith_deg": 100, "arrival_zenith_deg": 80}
    log = [
        {"pass": trip, "x_m": x_m, "y_m": 15}
        | {f"power_db_{beam}": -abs(beam - x_m) for beam in range(8)}
        for trip in range(3)
        for x_m in range(8)
    ]
    tables = {"weights": weights, "paths": [path], "other": [path | {"gain_db": -87}], "log": log}
    tables["patterns"] = [
        {"beam": n, "level": n // 4, "azimuth_deg": at, "gain_dbi": 12 - abs(at - peak) / width}
        for n, (peak, width) in enumerate([(-45, 3), (-15, 3), (15, 3), (45, 3), (-30, 6), (30, 6)])
        for at in range(-90, 91, 15)
    ]
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(folder / f"{name}.csv", index=False)
    return {name: str(folder / f"{name}.csv") for name in tables}


def scenario(antenna, channel, files, policies):
    antennas = {
        "planar": {"columns": 8},
        "weights_file": {"file": files["weights"], "rows": 1},
        "measured": {"file": files["patterns"]},
        "beam_log": {"file": files["log"]},
    }
    channels = {"path_table": {"file": files["paths"], "max_age_ms": 1000}}
    tree = {
        "duration_s": 0.3,
        "mobility": {"kind": "listed", "vehicles": [{"x_m": 4, "y_m": 15}]},
        "rsu_antenna": {"kind": antenna, **antennas.get(antenna, {})},
        "channel": {"kind": channel, **channels.get(channel, {})},
        "training": {"episodes": 1, "duration_s": 0.5},
        "policies": {name: SETTINGS.get(name, {}) for name in policies},
    }
    if channel == "path_table":
        tree["training"]["overrides"] = {"channel.file": files["other"]}
    if channel == "beam_log":
        tree["mobility"] = {"kind": "beam_log", "file": files["log"]}
        tree["vehicle_antenna"] = {"columns": 1, "rows": 1}
        tree["training"]["overrides"] = {"mobility.passes": "training"}
    return tree


def refusal(tree):
    """What `netsim check` says against a scenario, if anything."""
    try:
        Study(netsim.load_scenario(tree))
    except InputError as error:
        return str(error)
    return None


@pytest.mark.parametrize("channel", CHANNELS.built_in)
@pytest.mark.parametrize("antenna", ANTENNAS.built_in)
@pytest.mark.usefixtures("fixed_types")
def test_a_policy_runs_or_is_refused_with_its_reason(antenna, channel, files):
    said = {name: refusal(scenario(antenna, channel, files, [name])) for name in POLICIES.built_in}
    if (antenna == "beam_log") != (channel == "beam_log"):
        assert all(f"which '{channel}' lacks" in message for message in said.values())
        return
    reasons = REFUSED.get(antenna, {}) | {"optimal": "only pilots cost time"}
    assert {
        name: message for name, message in said.items() if name not in reasons and message
    } == {}
    assert all(reason in said[name] for name, reason in reasons.items())
    able = [name for name in said if name not in reasons]
    summary = netsim.run(scenario(antenna, channel, files, able), jobs=1).summary
    rates_mbps = summary.set_index("policy")["throughput_mbps"]
    assert rates_mbps[able].min() > 0, rates_mbps

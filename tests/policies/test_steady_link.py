"""NR's CQI and measurement errors must not set a policy sweeping on a link that does not change."""

from pathlib import Path

import pytest
from timelines import PARKED

import netsim
from netsim.policies import POLICIES

ROOT = Path(__file__).parents[2]
# `optimal` is solved for ideal control only, and `wigig_sls` is for 802.11ad's.
BUILT_IN = sorted(set(POLICIES.built_in) - {"optimal", "wigig_sls"})
CARS = [{"x_m": 11 * n - 40, "y_m": y_m} for n, y_m in enumerate([4, 15, 9, 20, 12, 6, 18, 8])]
STEADY = PARKED | {
    "duration_s": 2.5,
    "warmup_s": 0.5,
    "mobility": {"kind": "listed", "speed_kmh": 0, "start_spread_m": 1, "vehicles": CARS},
    "protocol": {"tdd": "DDDSU"},
    "training": {"episodes": 2, "duration_s": 1, "overrides": {"protocol.control": "ideal"}},
    "bounds": [],
    "sweep": {"protocol.control": ["ideal", "standard"]},
}


ONE_SWEEP = 1 / (2 * len(CARS)) + 1e-9  # may fall on either side of the warm-up's end


def sweeps_per_s(folder, overrides):
    """Of every built-in and example policy and the template, with a column a control plane."""
    template = (ROOT / "netsim/commands/templates/policy.py.txt").read_text("utf-8")
    (folder / "mine.py").write_text(template.replace("$class_name", "Mine"), "utf-8")
    examples = netsim.load_scenario(ROOT / "docs/examples/compare.yaml").policies
    policies = {label: {"kind": entry.kind} for label, entry in examples.items()}
    policies |= {name: {} for name in BUILT_IN} | {"mine": {"kind": f"{folder}/mine.py:Mine"}}
    summary = netsim.run(STEADY | {"policies": policies}, overrides=overrides, jobs=1).summary
    assert summary["throughput_mbps"].min() > 0
    return summary.pivot(index="policy", columns="protocol.control", values="sweeps_per_s")


# At 30 dBm the 4-bit CQI is at its top, far below the sweeps' levels. Each seed has other errors.
@pytest.mark.parametrize(("power_dbm", "seeds"), [(5, 2), (15, 2), (30, 1)])
def test_no_policy_takes_nr_s_reports_or_their_errors_for_a_drop(power_dbm, seeds, tmp_path):
    sweeps = sweeps_per_s(tmp_path, {"radio.tx_power_dbm": power_dbm, "replications": seeds})
    assert sweeps.index[sweeps["standard"] > sweeps["ideal"] + ONE_SWEEP].tolist() == []

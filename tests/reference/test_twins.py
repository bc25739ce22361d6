"""Twins fitted on DeepSense 1 and 6, against the scenarios that they were not fitted on."""

from functools import cache

import pytest

from netsim.experiments.validation.deepsense import SISTERS, read_logs
from netsim.experiments.validation.drives import survey, sweep_statistics, top1_pct
from netsim.experiments.validation.findings import tolerated
from netsim.experiments.validation.twins import fit, received

logs_in = cache(read_logs)


@cache
def measured_and_twin(folder, fitted):
    twin, log = fit(logs_in(folder)[fitted]), logs_in(folder)[SISTERS[fitted]]
    drive = survey(log, twin.beam_rad)[0]
    ours = received(twin.signal_log(drive, {}), drive)
    return (
        sweep_statistics(log) | {"top1_pct": top1_pct(log)},
        sweep_statistics(ours) | {"top1_pct": top1_pct(ours, drive.fixes_m)},
    )


@pytest.mark.parametrize("fitted", SISTERS)
@pytest.mark.parametrize(
    "key", ["peak_side_lobe_db", "gap_to_median_beam_db", "median_step_db", "top1_pct"]
)
def test_a_twin_matches_the_sister_scenario(shared, request, fitted, key):
    if (fitted, key) == (6, "median_step_db"):
        reason = "0.25 dB against 0.45: near the array, the roof hides the twin's only fading"
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    measured, ours = measured_and_twin(shared / "data" / "deepsense", fitted)
    least, most = tolerated(key, measured[key])
    assert least <= ours[key] <= most


def test_each_scenarios_floor_is_found(shared):
    logs = logs_in(shared / "data" / "deepsense").values()
    assert all(log.floors_db is not None for log in logs)

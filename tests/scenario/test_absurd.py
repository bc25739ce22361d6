"""Inputs that would otherwise be misread, or take all memory before the first event."""

import pytest

import netsim
from netsim.base.errors import InputError

DAY = {"duration_s": 86_400}


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ({"duration_s": True}, "duration_s: should be a number"),
        ({"rsu_antenna": {"panels_deg": [True]}}, "panels_deg: should be a number"),
        ({"mobility": {"mix": {"car": True}}}, "mix: should be a number"),
        ({"policies": {"exhaustive": {"period_ms": True}}}, "period_ms: should be a number"),
        ({"duration_s": float("nan")}, "finite"),
        ({"rsus": [{"x_m": float("inf")}]}, "finite"),
        ({"duration_s": -1}, "greater than 0"),
        ({"duration_s": "1,000"}, "valid number"),
        ({"mobility": {"kind": "fcd", "file": "a" * 5000}}, "no such file"),
        ({"mobility": ".a:b"}, "cannot import"),
        ({"mobility": {"length_m": 100_000, "speed_kmh": 1}}, "the limits are"),
        (DAY | {"mobility": {"kind": "highway", "mean_gap_m": 2}}, "the limits are"),
        (DAY | {"mobility": {"kind": "loop", "length_m": 50, "speed_kmh": 500}}, "the limits are"),
        ({"mobility": {"kind": "listed", "vehicles": [{}] * 900}}, "the limit is 500"),
    ],
)
def test_it_is_refused(scenario, message):
    with pytest.raises(InputError, match=message):
        netsim.run(scenario, jobs=1)

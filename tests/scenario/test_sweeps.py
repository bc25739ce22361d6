import pytest

from netsim import InputError, load_scenario
from netsim.scenario.points import sweep_points


def test_a_grid_has_every_combination():
    sweep = {"radio.tx_power_dbm": [5, 7.5], "rate": ["mcs", "shannon"]}
    points = sweep_points(load_scenario({"sweep": sweep}))
    expected = [(5, "mcs"), (5, "shannon"), (7.5, "mcs"), (7.5, "shannon")]
    assert [tuple(point.keys.values()) for point in points] == expected
    assert [(p.scenario.radio.tx_power_dbm, p.scenario.rate.kind) for p in points] == expected


def test_a_listed_point_shows_the_scenarios_value_for_a_key_that_it_leaves():
    sweep = [{"duration_s": 2}, {"cqi.period_ms": None}]
    points = sweep_points(
        load_scenario({"duration_s": 7, "cqi": {"period_ms": 20}, "sweep": sweep})
    )
    assert [list(point.keys.values()) for point in points] == [[2, "20"], [7, "null"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("  radio.tx_power: [1]", "line 4: sweep: .*Did you mean 'tx_power_dbm'"),
        ("  duration_s: [1, -1]", "line 4: sweep: at .*duration_s=-1: duration_s: should be"),
        ("  duration_s: 3", "line 4: sweep.duration_s: expected a list"),
        ("  duration_s: []", "line 4: sweep.duration_s: expected a list"),
        ("  duration_s: [1, 1.0]", "comes twice"),
        ("  seed: [1, 2]", "line 4: .*use `replications`"),
        ("  policies.exhaustiv.period_ms: [1]", "line 4: .*Did you mean 'exhaustive'"),
        ("  policies.other: [exhaustive]", "line 2: sweep: .*list of policies"),
        ("".join(f"  k{n}: [1, 2, 3]\n" for n in range(40)), "the limits are 2000 points"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_sweep_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "s.yaml").write_text(f"seed: 1\nsweep:\n  warmup_s: [0]\n{text}")
    with pytest.raises(InputError, match=message):
        load_scenario(tmp_path / "s.yaml")

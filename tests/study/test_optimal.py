from itertools import product

import pytest

import netsim
from netsim.base.errors import InputError
from netsim.network.recorder import Recording
from netsim.network.simulation import Simulation
from netsim.scenario.model import ScenarioModel
from netsim.study.optimal import check_solvable, solve_optima

# Mbit/s and stability, from two independent implementations of the paper's equations.
EXACT = {
    60: {
        "fixed_7_2": (19.455723, 0.931583),
        "fixed_15_1": (19.157187, 0.983833),
        "fixed_5_5": (19.200945, 0.867658),
        "optimal": (19.947937, 0.969220),
    },
    90: {
        "fixed_7_2": (19.298660, 0.915031),
        "fixed_15_1": (19.066166, 0.972687),
        "fixed_5_5": (18.910106, 0.827575),
        "optimal": (19.802048, 0.943327),
    },
}


@pytest.mark.parametrize("speed_kmh", EXACT)
def test_the_exact_table(speed_kmh):
    results = netsim.run(
        "paper_beamwidth_exact", overrides={"mobility.speed_kmh": speed_kmh}, jobs=1
    )
    summary = results.summary.set_index("policy")
    for label, expected in EXACT[speed_kmh].items():
        found = summary.loc[label, "throughput_mbps"], summary.loc[label, "stability_pct"] / 100
        assert found == pytest.approx(expected, rel=1e-5)


def schedules(left_s):
    """Every way to cover that time with levels 0 and 1 and intervals of 1 and 2 s."""
    if left_s <= 0:
        return [[]]
    steps = product((0, 1), (1, 2))
    return [[step, *rest] for step in steps for rest in schedules(left_s - step[1])]


@pytest.mark.parametrize(
    "changes",
    [
        {"rsu_antenna.half_widths_deg": [4, 12]},
        # Arrays, reflections, steps that straddle a cell's edge, and a trip over several blocks.
        {
            "rsu_antenna": {"kind": "planar", "columns": 16, "rows": 1, "levels": 2},
            "vehicle_antenna.columns": 2,
            "channel": {"kind": "ray_traced", "step_ms": 6, "max_depth": 1},
            "protocol.slot_us": 2000,
        },
    ],
)
def test_no_schedule_beats_it(changes):
    short = {
        "duration_s": 3.9,
        "rsus.0.x_m": 120,
        "rsus.0.reach_m": 115,  # so it comes into reach after the start
        "mobility.vehicles": [{"y_m": 35}],
        "policies": {"optimal": {"intervals_ms": [1000, 2000]}},
    }
    built = ScenarioModel(netsim.load_scenario("paper_beamwidth_exact", short | changes))
    setup, every = built.setup(1), schedules(4)
    labelled = [built.labelled_policy("optimal") for _ in range(len(every) + 1)]
    solve_optima(setup, labelled[:1])
    for labelled_policy, schedule in zip(labelled[1:], every, strict=True):
        labelled_policy.policy.follow({0: [schedule]})
    simulation = Simulation(setup, labelled, recording=Recording(best_pairs=False))
    simulation.run()
    solved, *tried = (int(one.recorder.visits[0].counters["bits"]) for one in simulation.networks)
    assert solved == max(tried) > 1.01 * min(tried)


@pytest.mark.parametrize(
    ("scenario", "changes", "message"),
    [
        ("urban_canyon", {"policies": ["optimal"]}, "protocol.airtime: per_link"),
        ("paper_beamwidth_exact", {"protocol.report_loss_pct": 1}, "report_loss_pct: 0$"),
        ("paper_beamwidth_exact", {"policies.optimal.intervals_ms": [1005]}, "number of slots"),
        ("paper_beamwidth_exact", {"policies.optimal.intervals_ms": [40]}, "search, 49 ms"),
    ],
)
def test_refuses_what_it_cannot_solve(scenario, changes, message):
    with pytest.raises(InputError, match=message):
        check_solvable(ScenarioModel(netsim.load_scenario(scenario, changes)))

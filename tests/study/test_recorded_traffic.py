"""Replications of a recording get traffic of their own, and learners never see it."""

import numpy as np
import pandas as pd
import pytest
from study_kit import TINY

import netsim
from netsim.datasets.writing import write_dataset
from netsim.report.data import ReportData
from netsim.report.verdict import verdict
from netsim.study.runner import Study


def trace(seed=0, stay_s=1.0, length_s=8, cars=3):
    """Cars at 10 Hz, of which all are replaced by new ones every `stay_s`."""
    rng, times_s = np.random.default_rng(seed), np.arange(round(10 * stay_s)) / 10
    return pd.concat(
        pd.DataFrame(
            {
                "id": f"car_{wave}_{car}",
                "time": np.round(100 + wave * stay_s + times_s, 1),
                "x": np.round(rng.uniform(-30, 0) + rng.uniform(2, 5) * times_s, 2),
                "y": 3 * car,
            }
        )
        for wave in range(round(length_s / stay_s))
        for car in range(cars)
    )


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="a.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return str(tmp_path / name)

    return save


def scenario(file, replications, **mobility):
    keys = {"mobility": {"kind": "table", "file": file, **mobility}, "replications": replications}
    # A vehicle's element errors would differ from one replay of a stretch to the next.
    perfect = TINY["vehicle_antenna"] | {"phase_error_deg": 0, "amplitude_error_db": 0}
    return TINY | keys | {"duration_s": 1, "vehicle_antenna": perfect}


def run(*args, **mobility):
    results = netsim.run(scenario(*args, **mobility), jobs=1)
    headline, details = verdict(ReportData(results))
    return results, " ".join([headline, *details])


def test_each_replication_takes_the_next_stretch(saved):
    results, said = run(saved(trace()), 4, start_s=102)
    assert results.runs.groupby("replication")["trace_start_s"].first().tolist() == [
        *range(102, 106)
    ]
    waves = results.vehicles["vehicle"].str.split("_").str[1].astype(int)
    assert (waves == results.vehicles["replication"] + 2).all()
    assert said.startswith("seldom wins") and "paired over 4 replications" in said
    assert "recording" not in said
    fewer, _ = run(saved(trace()), 2, start_s=102)
    pd.testing.assert_frame_equal(fewer.runs, results.runs.query("replication < 2"))


def test_replications_take_several_files_in_turn(saved):
    results, _ = run(saved(trace(0)), 4, more_files=[saved(trace(1, cars=2), "b.csv")])
    runs = results.runs.query("policy == 'oracle'")
    found = runs[["trace_file", "trace_start_s", "vehicles"]].to_numpy().tolist()
    assert found == [[0, 100, 3], [1, 100, 2], [0, 101, 3], [1, 101, 2]]
    assert set(results.summary["batches"]) == {4}


def test_a_copy_of_a_file_is_no_further_recording(saved):
    with pytest.raises(netsim.InputError, match=r"b\.csv holds the same traffic as .*a\.csv"):
        run(saved(trace()), 2, more_files=[saved(trace()[::-1], "b.csv")])


@pytest.mark.parametrize(("stay_s", "length_s"), [(1, 1), (4, 4)], ids=["short", "the same cars"])
def test_one_sample_of_traffic_names_no_winner(saved, stay_s, length_s):
    results, said = run(saved(trace(0, stay_s, length_s)), 4)
    assert set(results.summary["batches"]) == {1}
    assert said.startswith("seldom leads often by") and "leave out the variation in traffic" in said
    assert not results.comparisons["significant"].any()
    assert "wins" not in said and "p <" not in said and "p =" not in said


def test_replaying_a_stretch_again_adds_no_certainty(saved):
    (once, _), (thrice, said) = (run(saved(trace(length_s=3)), count) for count in (3, 9))
    widths_mbps = [one.summary["throughput_ci95_mbps"].iloc[-1] for one in (once, thrice)]
    assert widths_mbps[1] == pytest.approx(widths_mbps[0])
    assert "rest on 3 batches" in said


def test_stretches_that_share_their_cars_are_batched(saved):
    results, _ = run(saved(trace(stay_s=2)), 8)
    assert results.runs.groupby("replication")["batch"].first().tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize("reach_m", [60, 500])
def test_vehicles_far_from_every_rsu_count_as_unserved(saved, reach_m):
    far = trace(1, cars=1).assign(x=lambda frame: frame["x"] + 9000, id="far")
    far = far[far["time"].between(100, 100.5) | far["time"].between(107, 108)]
    tree = scenario(saved(pd.concat([trace(stay_s=8), far]).sample(frac=1, random_state=0)), 2)
    summary = netsim.run(tree, overrides={"rsus.0.reach_m": reach_m}, jobs=1).summary
    assert summary["served_pct"].tolist() == pytest.approx([100 * 6 / 6.5] * 3)


def test_a_data_set_ends_with_its_recording(saved, tmp_path):
    loaded = netsim.load_scenario(scenario(saved(trace(length_s=2)), 1))
    assert write_dataset(loaded, tmp_path / "log.csv", rows=1000) <= 2 * 3 * 10


def check(judged, taught, **training):
    learner = {"policies": ["aperiodic_rl"], "training": {"trace": taught, **training}}
    Study(netsim.load_scenario(scenario(judged, 2) | learner))


@pytest.mark.parametrize(
    "leak",
    [
        lambda frame: frame.sort_values(["id", "time"], ascending=False),
        lambda frame: frame[frame["time"] >= 104],
        lambda frame: frame[(frame["time"] >= 104) & (frame["y"] == 0)],
        lambda frame: frame[frame["time"] >= 104].assign(time=lambda f: f["time"] - 104),
        lambda frame: frame[frame["time"] >= 104].assign(id=lambda f: "other_" + f["id"]),
        lambda frame: frame[np.round(10 * frame["time"]) % 3 == 1],
    ],
    ids=["sorted otherwise", "cut", "one lane", "another clock", "renamed", "sampled less often"],
)
def test_a_trace_made_from_the_training_trace_is_refused(saved, leak):
    with pytest.raises(netsim.InputError, match="must not train on the trace"):
        check(saved(leak(trace()), "judged.csv"), saved(trace()))


@pytest.mark.parametrize(
    "part",
    [
        lambda frame: frame[frame["y"] < 5],
        lambda frame: frame[frame["x"] > -15],
        lambda frame: pd.concat(
            [frame[frame["time"] < 101], trace(1, cars=6).query("time >= 101")]
        ),
        lambda frame: frame[np.round(10 * frame["time"]) % 2 == 1],
    ],
    ids=["some vehicles", "some of the road", "the first second", "the samples between"],
)
def test_training_on_part_of_what_is_judged_is_refused(saved, part):
    whole = trace(cars=6)
    with pytest.raises(netsim.InputError, match="must not train on the trace"):
        check(saved(whole[np.round(10 * whole["time"]) % 2 == 0], "judged.csv"), saved(part(whole)))


def test_other_traffic_on_the_same_lanes_is_accepted(saved):
    for seed in range(1, 20):
        check(saved(trace(seed), f"judged_{seed}.csv"), saved(trace()))
    check(saved(trace(stay_s=8)), saved(trace(stay_s=8)), overrides={"mobility.start_s": 102})
    check(saved(trace()), saved(trace()), overrides={"mobility.start_s": 102})
    with pytest.raises(netsim.InputError, match="must not train on the trace"):
        check(saved(trace()), saved(trace()), overrides={"mobility.start_s": 101})


@pytest.mark.parametrize("speeds_mps", [(10, 15), (13.89, 13.89)])
def test_separate_traffic_in_one_lane_is_accepted(saved, speeds_mps):
    def lane(seed, length_s):
        rng, times_s = np.random.default_rng(seed), np.arange(0, 14, 0.2).round(1)
        starts_s = np.cumsum(1 + rng.exponential(4, length_s // 5).round())
        cars = [
            {
                "id": n,
                "time": start_s + times_s,
                "x": rng.uniform(*speeds_mps) * times_s - 90,
                "y": 0,
            }
            for n, start_s in enumerate(starts_s)
        ]
        return saved(pd.concat(map(pd.DataFrame, cars)), f"{seed}.csv")

    taught = lane(0, 600)
    for seed in range(1, 9):
        tree = scenario(lane(seed, 60), 2, start_s=25) | {"policies": ["aperiodic_rl"]}
        Study(netsim.load_scenario(tree | {"duration_s": 10, "training": {"trace": taught}}))


def test_a_path_table_holds_for_one_stretch_and_not_for_training(saved):
    path = {"time_s": 0, "delay_s": 7e-8, "gain_db": -88, "phase_deg": 0}
    path |= {"departure_azimuth_deg": 80, "arrival_azimuth_deg": -100}
    path |= {"departure_zenith_deg": 100, "arrival_zenith_deg": 80}
    paths = pd.DataFrame(path | {"vehicle": f"car_0_{n}", "gain_db": -80 - n} for n in range(3))
    channel = {"kind": "path_table", "file": saved(paths, "paths.csv"), "max_age_ms": 1000}
    tree = scenario(saved(trace()), 3) | {"channel": channel}
    assert set(netsim.run(tree, jobs=1).runs["trace_start_s"]) == {100}
    copy = {"channel.file": saved(paths[::-1], "copy.csv")}
    for overrides in {}, copy:
        training = {"trace": saved(trace(1), "b.csv"), "overrides": overrides}
        with pytest.raises(netsim.InputError, match="must not train on paths"):
            Study(netsim.load_scenario(tree | {"policies": ["aperiodic_rl"], "training": training}))


def test_a_beam_log_sorted_otherwise_is_refused_for_training(saved):
    rng = np.random.default_rng(0)
    logs = [
        pd.DataFrame(rng.normal(-60, 5, (30, 8)).round(2))
        .add_prefix("power_db_")
        .assign(**{"pass": np.repeat(range(3), 10), "x_m": np.tile(range(10), 3), "y_m": 15})
        for _ in range(2)
    ]
    tree = {
        "mobility": {"kind": "beam_log", "file": saved(logs[0]), "passes": "all"},
        "channel": "beam_log",
        "rsu_antenna": {"kind": "beam_log", "file": saved(logs[0])},
        "vehicle_antenna": {"columns": 1, "rows": 1},
        "policies": ["situational"],
    }
    Study(netsim.load_scenario(tree | {"training": {"trace": saved(logs[1], "other.csv")}}))
    with pytest.raises(netsim.InputError, match="must not train on the trace"):
        Study(netsim.load_scenario(tree | {"training": {"trace": saved(logs[0][::-1], "b.csv")}}))

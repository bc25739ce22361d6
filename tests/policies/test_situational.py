import numpy as np
import pytest
from timelines import PERFECT

import netsim
from netsim.learning import estimators
from netsim.policies.situational import Situational

STREET = {
    "duration_s": 2,
    "mobility": {"length_m": 100, "mix": {"car": 1}},
    "rsu_antenna": {"columns": 8, "rows": 1},
    "vehicle_antenna": {"columns": 4, "rows": 1},
    "channel": {"max_depth": 0, "step_ms": 10},
    "positions": {"error_m": 0.2},
    "training": {"duration_s": 60},
    "bounds": [],
}


def run(policies, **changes):
    return netsim.run(STREET | changes | {"policies": policies}, jobs=1)


def row(settings, **changes):
    return run({"situational": settings}, **changes).summary.iloc[0]


class Watched(Situational):
    """Keeps scikit-learn's own forest beside the packed one."""

    def fit(self):
        samples, levels_db, _ = map(np.array, zip(*self._seen, strict=True))
        model = super().fit()
        return model | {"own_samples": samples, "own_levels": levels_db[:, model["candidates"]]}

    def load(self, model):
        super().load(model)
        self._forest = estimators.make("forest", self.parameters)
        self._forest.fit(model["own_samples"], model["own_levels"])

    def likeliest(self, link):
        pairs = super().likeliest(link)
        if pairs is not None:
            (levels_db,) = self._forest.predict(
                self._sample(link, link.rsu.positions(), link.now_s)
            )
            ranked = self._pairs[self._ranker.candidates].tolist()
            ours_db = levels_db[[ranked.index(pair) for pair in pairs.tolist()]]
            link.record(gap_db=np.abs(ours_db - np.sort(levels_db)[::-1][: len(pairs)]).max())
        return pairs


def test_predictions_in_the_timeline_are_scikit_learns():
    settings = {"estimator": "forest", "target": "power", "report": "all", "features": "ordered"}
    settings |= {"kind": f"{__file__}:Watched", "parameters": {"n_estimators": 5}}
    gaps_db = run({"watched": settings}).records["gap_db"]
    assert len(gaps_db) > 100
    assert gaps_db.max() < 1e-4


def test_it_finds_the_beam_from_positions_alone_and_loses_it_when_they_are_wrong():
    good, bad = (row({"confirm": 0}, positions={"error_m": error}) for error in (0.2, 30))
    assert good["top1_pct"] > 85
    assert good["throughput_ratio_pct"] > 95
    assert good["sweep_pilots_per_s"] < 32  # a link's first search, and no more
    assert bad["top1_pct"] < good["top1_pct"] - 20


def test_each_of_two_rsus_facing_different_ways_gets_its_own_beams():
    rsus = [{"x_m": -25, "reach_m": 30}, {"x_m": 25, "y_m": 5, "azimuth_deg": -70, "reach_m": 30}]
    assert row({}, rsus=rsus)["top1_pct"] > 80


def test_without_wide_beams_unconnected_vehicles_get_a_periodic_sweep():
    policies = {"situational": {"sweep_ms": 160}, "exhaustive": {"period_ms": 160}}
    narrow = {end: STREET[end] | {"levels": 1} for end in ("rsu_antenna", "vehicle_antenna")}
    # Under NR only `exhaustive` has its sweeps configured once, and saves their requests.
    ideal = {"control": "ideal"}
    summary = run(policies, positions={"connected_pct": 0}, protocol=ideal, **narrow).summary
    assert summary["throughput_mbps"][0] == pytest.approx(summary["throughput_mbps"][1], rel=1e-3)


def test_a_link_recovers_from_a_model_of_another_street():
    wrong = {"duration_s": 20, "overrides": {"rsus.0.azimuth_deg": 0}}
    weak = {"radio": {"tx_power_dbm": -6}, "training": wrong | {"seed": 1}}
    often, never = (row({"confirm": 1, "sweep_ms": ms}, **weak) for ms in (80, 1e6))
    assert often["outage_pct"] < never["outage_pct"] - 10


def test_in_service_it_sweeps_less_only_while_predictions_prove_good():
    def pilots(error_m):
        learner = {"learning": "in_service", "confirm": 1, "trust_pct": 80}
        late = {"duration_s": 12, "warmup_s": 6, "positions": {"error_m": error_m}}
        late["positions"]["correlation_s"] = 0
        # Each vehicle's own element errors are a second thing that no position can predict.
        late |= {end: STREET[end] | PERFECT for end in ("rsu_antenna", "vehicle_antenna")}
        found = row(learner | {"period_ms": 1000, "drop_db": None}, **late)
        assert np.isnan(found["training_airtime_s"])
        return found["sweep_pilots_per_s"]

    assert pilots(0.2) < 0.6 * pilots(30)


def test_a_full_report_of_a_vast_codebook_is_refused():
    with pytest.raises(netsim.InputError, match="8192 pairs are too many"):
        row({"report": "all"}, rsu_antenna={"columns": 256, "rows": 4}, vehicle_antenna={})


def test_a_vehicle_that_reports_no_position_is_served_about_as_well_as_by_hierarchical():
    policies = {"situational": {}, "hierarchical": {}}
    rates_mbps = run(policies, positions={"connected_pct": 0}).summary["throughput_mbps"]
    assert rates_mbps[0] > 0.98 * rates_mbps[1]

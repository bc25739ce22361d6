"""The fits behind the situational-awareness paper's tables and figures, for one seed's drops."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any, cast

import numpy as np

from netsim.base.seeds import derive
from netsim.base.units import from_db
from netsim.datasets.snapshots import Listener, snapshots
from netsim.learning import estimators
from netsim.learning.beam_ranking import Learner, Ranker
from netsim.learning.situation import Encoder
from netsim.learning.twin import MapErrors, Twin
from netsim.network.messages import Positions
from netsim.radio.channels.ray_traced import RayTraced
from netsim.radio.phy.cqi import Cqi, quantised_db
from netsim.scenario.editing import changed
from netsim.scenario.model import ScenarioModel
from netsim.scenario.schema import Scenario

PAPER_MAX_DBM = 44.23  # its strongest power; its limits are placed as far from ours
NEIGHBOURS = 4
QUANTILES = np.linspace(0, 1, 201)
KNOWLEDGE: dict[str, dict[str, float]] = {
    "error_0.5m": {"error_m": 0.5},
    "error_1m": {"error_m": 1},
    "error_3m": {"error_m": 3},
    "half_connected": {"connected_pct": 50},
}
_SVR_WITHIN_M = 30
_BOOSTING = "HistGradientBoostingRegressor", {"max_iter": 300}


@dataclass(frozen=True)
class Plan:
    """How much is computed."""

    seeds: int = 3
    training: int = 12_000
    test: int = 3_000
    trees: int = 12  # of the many forests of the figures and of Table III
    vehicles: tuple[int, ...] = tuple(range(4 * NEIGHBOURS + 1))
    limits_dbm: tuple[tuple[int, int], ...] = ((45, 0), (45, -10), (40, 0), (35, 0), (30, 0))
    steps_db: tuple[float, ...] = (0.1, 0.2, 0.5, 1, 2, 5, 10)
    beyond: bool = True  # wrong positions, a tracer without diffraction, learning in service

    @property
    def fits(self) -> int:
        """How many trials one seed has, for showing progress."""
        grids = len(self.vehicles) + len(self.limits_dbm) * len(self.steps_db)
        return 21 + grids + self.beyond * (3 * len(KNOWLEDGE) + 2)


QUICK = Plan(
    seeds=2, trees=5, vehicles=(0, 1, 2, 4, 8, 16), limits_dbm=((45, 0), (35, 0)),
    steps_db=(0.1, 1, 2, 5), beyond=False,
)  # fmt: skip


@dataclass(frozen=True)
class Trial:
    """One fit. The first rows of `samples` have `labels`, and the rest have `truth_db`."""

    names: Mapping[str, str]  # the figure that each wanted measure becomes
    samples: np.ndarray
    labels: np.ndarray
    truth_db: np.ndarray
    blocked: np.ndarray
    estimator: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    recovery: tuple[float, float] = (1, 0)  # scale and offset from a label to dB
    reported: np.ndarray | None = None  # the pair of each label, if only some were fed back

    def run(self) -> dict[str, Any]:
        known, asked = np.split(self.samples, [len(self.labels)])
        if self.reported is None:
            model = estimators.train(self.estimator, self.parameters, known, self.labels)
            predicted = estimators.predictor(model)(asked) * self.recovery[0] + self.recovery[1]
            chosen = predicted.argmax(axis=1)
        else:
            learner = Learner(self.estimator, "nearness", self.parameters)
            ranker = Ranker(learner.fit(known, self.labels, self.reported))
            predicted, chosen = ranker.scores(asked), ranker.best(asked, 1)[:, 0]
        errors_db = np.abs(predicted.max(axis=1) - self.truth_db.max(axis=1))
        alignment_pct, ratio_pct = selection_pct(self.truth_db, chosen)
        measures = {
            "rmse": _rms(errors_db),
            "blocked": _rms(errors_db[self.blocked]),
            "clear": _rms(errors_db[~self.blocked]),
            "within": 100 * np.mean(errors_db < 1),
            "errors": np.quantile(errors_db, QUANTILES),
            "pa": alignment_pct,
            "rt": ratio_pct,
        }
        return {name: measures[measure] for measure, name in self.names.items()}


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def selection_pct(snr_db: np.ndarray, chosen: np.ndarray) -> tuple[float, float]:
    """The alignment probability PA and the throughput ratio RT (eq. 7) of a pair for each row."""
    rates = np.log2(1 + from_db(snr_db))
    got, best = rates[np.arange(len(chosen)), chosen], rates.max(axis=1)
    return 100 * float(np.mean(got == best)), 100 * float(got.sum() / best.sum())


class DropSet:
    """Training and test drops of one seed, traced once."""

    def __init__(self, scenario: Scenario, seed: int, plan: Plan) -> None:
        self.built, self.seed, self.plan = ScenarioModel(scenario), seed, plan
        self.encoder = Encoder(scenario.rsus, NEIGHBOURS)
        self._worlds, taken, size = [], list[Any](), plan.training + plan.test
        for number in count():
            world_seed = derive(seed, "world", number)
            world = self.built.world(world_seed)
            found = list(snapshots(self.built, world, world_seed))[: size - len(taken)]
            self._worlds.append((world, world_seed, found))
            taken += found
            if len(taken) == size:
                break
        self.snr_db = np.array([snapshot.snr_db for snapshot in taken])
        self.blocked = np.array([snapshot.blocked for snapshot in taken])
        self.known_db = self.snr_db[: plan.training]
        self.strongest_db = self.known_db.max(axis=1, keepdims=True)

    def heard(self, **positioning: float) -> tuple[np.ndarray, list[tuple[Positions, int]]]:
        """Each drop's features and reports, with some settings of `positions` changed."""
        settings = self.built.scenario.positions.model_copy(update=positioning)
        scenes: list[tuple[Positions, int]] = []
        for world, seed, found in self._worlds:
            scenes += filter(None, map(Listener(world, settings, seed).heard, found))
        return np.array([self.encoder.encode(p, row, 0, p.time_s) for p, row in scenes]), scenes

    def cqi(self, high_dbm: float, low_dbm: float, step_db: float) -> Cqi:
        """The paper's quantiser (eq. 3, 4), its limits given on the paper's scale."""
        # In quarters, which floats hold exactly: a rounding error would add a step to the range.
        shift_db = round(4 * (self.strongest_db.max() - PAPER_MAX_DBM)) / 4
        limits = {"high_db": high_dbm + shift_db, "low_db": low_dbm + shift_db}
        return Cqi.model_validate({**limits, "step_db": step_db, "recovery": "ceiling"})

    def trial(
        self,
        names: Mapping[str, str],
        samples: np.ndarray,
        labels: np.ndarray,
        estimator: str = "forest",
        parameters: Mapping[str, Any] | None = None,
        **more: Any,
    ) -> Trial:
        if parameters is None:
            is_forest = estimator in ("forest", "classifier", "extra_trees")
            parameters = {"n_estimators": self.plan.trees} if is_forest else {}
        test = slice(self.plan.training, None)
        truth = self.snr_db[test], self.blocked[test]
        return Trial(names, samples, labels, *truth, estimator, parameters, **more)


def _rmse(name: str) -> dict[str, str]:
    return {"rmse": f"rmse_db_{name}"}


def _split_rmse(name: str) -> dict[str, str]:
    return _rmse(name) | {part: f"rmse_db_{name}_{part}" for part in ("blocked", "clear")}


def _selection(name: str) -> dict[str, str]:
    return {"pa": f"alignment_pct{name}", "rt": f"throughput_ratio_pct{name}"}


def trials(scenario: Scenario, seed: int, plan: Plan) -> Iterator[Trial]:
    """Every fit of one seed."""
    drops = DropSet(scenario, seed, plan)
    features, scenes = drops.heard()
    ordered = features[:, drops.encoder.paper_columns()]
    yield from _strongest_power(drops, ordered)
    yield from _label_forms(drops, ordered)
    yield from _beam_selection(drops, ordered, features[:, drops.encoder.columns("geometric")])
    yield from _boosted(drops, features, scenes, "")
    if not plan.beyond:
        return
    # Virtual vehicles 10 km away swamp the features' scale, which matters to SVR and not to trees.
    near = np.clip(ordered, -_SVR_WITHIN_M, _SVR_WITHIN_M)
    yield drops.trial(
        _rmse("svr_clipped"), near, drops.strongest_db, "svr", {"C": 10, "epsilon": 1}
    )
    for name, positioning in KNOWLEDGE.items():
        features, scenes = drops.heard(**positioning)
        samples = features[:, drops.encoder.paper_columns()]
        yield drops.trial(_rmse(f"forest_{name}"), samples, drops.strongest_db)
        yield from _boosted(drops, features, scenes, f"_{name}")
    # The same drops. A link with no path at all is put at the lowest level that can be reported.
    bare = DropSet(changed(scenario, {"channel.diffraction": False}), seed, plan)
    for levels_db in (bare.snr_db, bare.strongest_db):
        np.maximum(levels_db, scenario.cqi.low_db, out=levels_db)
    yield bare.trial(_split_rmse("forest_no_diffraction"), ordered, bare.strongest_db)


def _strongest_power(drops: DropSet, ordered: np.ndarray) -> Iterator[Trial]:
    """Table II and Figures 3 to 5."""
    strongest_db = drops.strongest_db
    names = _split_rmse("forest") | {"within": "within_1db_pct_exact", "errors": "errors_exact"}
    yield drops.trial(names, ordered, strongest_db, parameters={})
    yield drops.trial(_rmse("location_only"), ordered[:, :2], strongest_db, parameters={})
    yield drops.trial(_rmse("mean_power"), ordered, strongest_db, "DummyRegressor")
    for estimator in ("linear", "svr", "boosting"):
        yield drops.trial(_rmse(estimator), ordered, strongest_db, estimator)
    for vehicles in drops.plan.vehicles:
        samples = ordered[:, : 2 + 2 * vehicles]
        yield drops.trial(_rmse(f"vehicles_{vehicles}"), samples, strongest_db)
    for number, (high_dbm, low_dbm) in enumerate(drops.plan.limits_dbm):
        for step_db in drops.plan.steps_db:
            names = _rmse(f"cqi_{high_dbm}_{low_dbm}_{step_db:g}")
            if not number and step_db in (1, 2, 5):
                names |= {"within": f"within_1db_pct_{step_db}", "errors": f"errors_{step_db}"}
            grid = drops.cqi(high_dbm, low_dbm, step_db).grid
            yield drops.trial(names, ordered, quantised_db(grid, strongest_db))


def _label_forms(drops: DropSet, ordered: np.ndarray) -> Iterator[Trial]:
    """The rest of Table I at 1 dB; Table III has the original and the regressor form."""
    grid = drops.cqi(45, -10, 1).grid
    levels_db = quantised_db(grid, drops.known_db)
    indices = np.round((levels_db - grid.low_db) / grid.step_db)
    yield drops.trial(_rmse("form_cqi"), ordered, indices, recovery=(grid.step_db, grid.low_db))
    for kept in (1, 4):
        yield drops.trial(_rmse(f"form_top_{kept}"), ordered, -np.sort(-levels_db)[:, :kept])


def _beam_selection(drops: DropSet, ordered: np.ndarray, geometric: np.ndarray) -> Iterator[Trial]:
    """Table III, its baselines, and what top-M feedback leaves of it."""
    known_db = drops.known_db
    yield drops.trial(_selection("") | _rmse("form_original"), ordered, known_db)
    yield drops.trial(_selection("_classifier"), ordered, known_db, "classifier")
    yield drops.trial(_selection("_fixed_pair"), ordered, known_db, "DummyClassifier")
    yield drops.trial(_selection("_location_only"), ordered[:, :2], known_db)
    for step_db in (1, 2, 5):
        names = _selection(f"_cqi_{step_db}") | (_rmse("form_regressor") if step_db == 1 else {})
        yield drops.trial(names, ordered, quantised_db(drops.cqi(45, -10, step_db).grid, known_db))
    # The vehicle ranks the pairs before it quantises them.
    ranking, grid = np.argsort(-known_db, kind="stable"), drops.cqi(45, -10, 1).grid
    ranked_db = quantised_db(grid, np.take_along_axis(known_db, ranking, 1))
    for name, samples, estimator, kept in (
        ("_top_1", ordered, "forest", 1),
        ("_top_4", ordered, "forest", 4),
        ("_geometric", geometric, "extra_trees", 16),
    ):
        labels, reported = ranked_db[:, :kept], ranking[:, :kept]
        yield drops.trial(_selection(name), samples, labels, estimator, reported=reported)


def _boosted(
    drops: DropSet, features: np.ndarray, scenes: list[tuple[Positions, int]], suffix: str
) -> Iterator[Trial]:
    """Boosting on all features, and on those with the twin's strongest power."""
    channel = cast(RayTraced, drops.built.scenario.channel)
    twin = Twin(drops.built.deployment, channel, 0, MapErrors(), drops.seed)
    parts = [twin.snr_db(scenes[at : at + 1000]) for at in range(0, len(scenes), 1000)]
    with_twin = np.column_stack([features, np.vstack(parts).max(axis=1)])
    yield drops.trial(_rmse(f"geometric{suffix}"), features, drops.strongest_db, *_BOOSTING)
    yield drops.trial(_rmse(f"best{suffix}"), with_twin, drops.strongest_db, *_BOOSTING)

"""Predictors of the best beams of a beam log. Each learns from some rows and ranks the others."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from netsim.learning.beam_ranking import Learner, Ranker, highest, nearness
from netsim.learning.situation import Encoder
from netsim.world.beam_log import BeamLog

RANKS = 3
# Called with a log, the rows to learn from and those to predict; gives their beams, best first.
Predictor = Callable[[BeamLog, np.ndarray, np.ndarray], np.ndarray]

ENCODER = Encoder([], 4)  # names the situation's columns in a log
# Measured beams overlap, and their floor of noise may lie only a few dB below the best.
_TREES = Learner(
    "extra_trees", "nearness", {"n_estimators": 50, "min_samples_leaf": 6}, 1.25, is_brisk=True
)
_FOREST = Learner("forest", "power", is_brisk=True)
_AIM_DECADE_DB = 0.2
_AIM_LENGTHS = 3, 1, 0.1  # along the road, across it and between RSUs, in standard deviations
_AIM_RIDGE, _AIM_CENTRES = 0.1, 300


def _labels_db(log: BeamLog) -> np.ndarray:
    return log.levels_db if log.reported_db is None else log.reported_db


def _place(log: BeamLog, known: np.ndarray) -> np.ndarray:
    """(bearing, range, RSU); without the RSU's position, (along the road, across it, RSU)."""
    if log.rsus_m is None:
        centred_m = log.positions_m - log.positions_m[known].mean(axis=0)
        axes = np.linalg.eigh(centred_m[known].T @ centred_m[known])[1][:, ::-1]
        return np.column_stack([centred_m @ axes, log.rsus])
    offsets_m = (log.positions_m - log.rsus_m[log.rsus]) @ [1, 1j]
    # Measured from the mean bearing, so that the turn from π to −π falls behind the RSU.
    ahead = np.exp(1j * np.angle(offsets_m[known])).sum()
    return np.column_stack([np.angle(offsets_m * ahead.conj()), np.abs(offsets_m), log.rsus])


def _situation(log: BeamLog, columns: np.ndarray) -> list[np.ndarray]:
    names = [ENCODER.names[column] for column in columns]
    return [log.extras[name] for name in names if name in log.extras]


def _aim(place: np.ndarray, known: np.ndarray, levels_db: np.ndarray) -> np.ndarray:
    """The best beam's number as a smooth function of place, by robust kernel ridge regression.

    Trees split along their axes, so they gain from a feature along which the best beam changes.
    """
    from scipy.spatial.distance import cdist

    weights = nearness(levels_db, _AIM_DECADE_DB)
    numbers = weights @ np.arange(weights.shape[1]) / weights.sum(axis=1)
    spread = np.maximum(place[known].std(axis=0), 1e-6) * _AIM_LENGTHS
    points = (place - place[known].mean(axis=0)) / spread
    centres = points[known[:: -(-len(known) // _AIM_CENTRES)]]
    sizes, patterns = np.linalg.eigh(np.exp(-cdist(centres, centres)))
    basis = np.exp(-cdist(points, centres)) @ (patterns / np.sqrt(np.maximum(sizes, 1e-8)))
    basis = np.column_stack([basis, 10 * points, np.full(len(points), 10)])  # a nearly free plane
    seen, huber = basis[known], np.ones(len(known))
    for _ in range(3):  # Huber's weights: a blocked sample's best beam may lie anywhere
        normal = seen.T * huber @ seen + _AIM_RIDGE * np.eye(seen.shape[1])
        aims = basis @ np.linalg.solve(normal, seen.T @ (huber * numbers))
        misses = np.abs(numbers - aims[known])
        huber = 1 / np.maximum(1, misses / (2 * np.median(misses) + 1e-9))
    return aims


def default(log: BeamLog, known: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Extra trees on the place and any logged blockers: half with the smooth aim, half without."""
    place, levels_db = _place(log, known), _labels_db(log)[known]
    plain = np.column_stack([place, *_situation(log, ENCODER.columns("geometric"))])
    scores = np.zeros(())
    for samples in (plain, np.column_stack([plain, _aim(place, known, levels_db)])):
        ranker = Ranker(_TREES.fit(samples[known], levels_db))
        scores = scores + ranker.scores(samples[asked])
    return ranker.candidates[highest(scores, RANKS)]


def _from_position(
    learner: Learner, log: BeamLog, known: np.ndarray, asked: np.ndarray
) -> np.ndarray:
    samples = np.column_stack([log.positions_m - log.positions_m[known].mean(axis=0), log.rsus])
    return Ranker(learner.fit(samples[known], _labels_db(log)[known])).best(samples[asked], RANKS)


def paper_forest(log: BeamLog, known: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """A forest from the ordered lists of neighbours to each beam's level in dB."""
    samples = np.column_stack(_situation(log, ENCODER.columns("ordered")))
    model = _FOREST.fit(samples[known], _labels_db(log)[known])
    return Ranker(model).best(samples[asked], RANKS)


def fixed_beam(log: BeamLog, known: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """The beams that were best most often, wherever the vehicle is."""
    wins = np.bincount(_labels_db(log)[known].argmax(axis=1))
    return np.tile(highest(wins, RANKS), (len(asked), 1))


def predictors(log: BeamLog, estimators: Mapping[str, str]) -> dict[str, Predictor]:
    """Those that suit a log, and the estimators, which are names by label, on its positions."""
    learners = {
        "location_forest": _FOREST,
        "location_classifier": Learner("classifier", "power"),
        "nearest_neighbours": Learner("KNeighborsClassifier", "power"),
        **{
            label: Learner(name, "nearness", decade_db=_TREES.decade_db)
            for label, name in estimators.items()
        },
    }
    has_lists = all(ENCODER.names[column] in log.extras for column in ENCODER.paper_columns())
    return {
        "default": default,
        **({"paper_forest": paper_forest} if has_lists else {}),
        **{name: partial(_from_position, learner) for name, learner in learners.items()},
        "fixed_beam": fixed_beam,
    }

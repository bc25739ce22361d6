"""3GPP's scores of beam prediction from Set B, for models and baselines, on a beam log."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from netsim.base.errors import InputError
from netsim.base.progress import Progress
from netsim.learning import set_predictors
from netsim.learning.beam_ranking import highest
from netsim.learning.beam_sets import BeamSets, Layout, Task, windows
from netsim.learning.set_predictors import Prediction
from netsim.world.beam_log import BeamLog
from netsim.world.noise_floor import without_floor_db

LEAST_EXAMPLES = 20
_SWEEPING = "hold_best", "exhaustive"  # they measure all of Set A, and need no further pilots
BASELINES = "best_of_set_b", *_SWEEPING


@dataclass(frozen=True)
class Scoring:
    """What is scored, and how."""

    task: Task
    confirm: int = 0  # the likeliest choices that are tried with pilots
    top_k: int = 3
    sample_ms: float = 100  # between the rows of a log without times
    vehicle_beams: int | None = None  # of a log that does not say


class Examples(NamedTuple):
    """The rows of a log that have their whole history and future."""

    sets: BeamSets
    log: BeamLog
    rows: np.ndarray  # [example, offset], as `windows` gives them
    features: np.ndarray
    labels_db: np.ndarray
    true_db: np.ndarray  # [row of the log, pair of Set A]
    reported_db: np.ndarray  # likewise

    @property
    def now(self) -> np.ndarray:
        """The row of each example's last measurement."""
        return self.rows[:, self.sets.task.history - 1]


def _layout(log: BeamLog, vehicle_beams: int | None) -> Layout:
    pairs, angles = log.levels_db.shape[1], log.angles_deg
    known = len(angles["rsu_beam"]) if "rsu_beam" in angles else 0
    count = vehicle_beams or (pairs // known if known else 1)
    if not count or pairs % count or known not in (0, pairs // count):
        raise InputError(
            f"the log's {pairs} powers are not {count} vehicle beams for each RSU beam"
        )
    if any(np.isnan(found).any() for found in angles.values()):
        raise InputError("the beams' angles differ between rows; score each codebook by itself")
    ssb_deg = angles.get("ssb", np.empty((0, 2)))
    heard = 0 if log.ssb_db is None or not len(ssb_deg) else log.ssb_db.shape[1] // len(ssb_deg)
    return Layout(
        angles.get("rsu_beam", np.full((pairs // count, 2), np.nan)), count, ssb_deg, heard
    )


def examples_of(log: BeamLog, scoring: Scoring) -> Examples:
    """Raises InputError if the task does not suit the log."""
    sets = BeamSets(scoring.task, _layout(log, scoring.vehicle_beams))
    points = np.zeros_like(log.passes) if log.points is None else log.points
    links = np.unique(np.column_stack([points, log.passes, log.rsus]), axis=0, return_inverse=True)[
        1
    ]
    times_s = log.times_s
    if times_s is None:
        times_s = pd.Series(links).groupby(links).cumcount().to_numpy() * scoring.sample_ms / 1000
    rows = windows(links, times_s, sets.offsets_ms)
    true_db = log.levels_db[:, sets.pairs_a]
    # Where there is no path all beams tie, and any guess would be right.
    has_best = (np.ptp(true_db, axis=1) > 0)[rows[:, scoring.task.history :]]
    rows = rows[(rows >= 0).all(axis=1) & has_best.all(axis=1)]
    if len(rows) < LEAST_EXAMPLES:
        raise InputError(
            f"{len(rows)} rows have a best beam and the history and future that this task needs; "
            f"{LEAST_EXAMPLES} are needed"
        )
    told_db = log.levels_db if log.reported_db is None else log.reported_db
    set_b_db = (log.ssb_db if sets.is_ssb and log.ssb_db is not None else told_db)[:, sets.pairs_b]
    found = sets.examples(rows, set_b_db, true_db)
    return Examples(sets, log, rows, *found, true_db, told_db[:, sets.pairs_a])


def check_apart(known: Examples, asked: Examples) -> None:
    """Raise InputError unless a test log has the same beams as the training log, and other rows."""
    own, other = known.sets, asked.sets
    is_alike = np.array_equal(own.layout.rsu_deg, other.layout.rsu_deg, equal_nan=True)
    if not is_alike or (own.features, own.vehicle_beams) != (other.features, other.vehicle_beams):
        raise InputError("the test log has other beams than the log that is learned from")
    seen, tested = (
        {row.tobytes() for row in one.true_db[one.now].astype(np.float32) if np.ptp(row)}
        for one in (known, asked)
    )
    if shared := len(seen & tested):
        raise InputError(
            f"{shared} rows of the test log are in the other log too; write it with another seed"
        )


def _cross_validated(name: str, data: Examples, fold_of: np.ndarray) -> Prediction:
    """`fold_of` is by row of the log. No example is learned that has a row in the tested fold."""
    scores, levels_db = np.empty(data.labels_db.shape), np.full(data.labels_db.shape, np.nan)
    for fold in np.unique(fold_of[data.now]):
        asked, inside = fold_of[data.now] == fold, np.zeros(len(fold_of), bool)
        inside[data.rows[asked]] = True
        if (known := ~inside[data.rows].any(axis=1)).sum() < 5:
            raise InputError("one pass holds nearly all rows, which leaves none to learn from")
        found = _learned(name, data, known)(data.features[asked])
        scores[asked] = found.scores
        if found.levels_db is not None:
            levels_db[asked] = found.levels_db
    return Prediction(scores, levels_db)


def _learned(name: str, data: Examples, known: np.ndarray | slice) -> set_predictors.Predictor:
    model = set_predictors.fit(data.sets, name, {}, data.features[known], data.labels_db[known])
    return set_predictors.fitted(data.sets, model)


class Outcome(NamedTuple):
    """What a predictor chose at one instant. Choices are places in Set A, best first."""

    beams: np.ndarray  # [example, rank]
    pairs: np.ndarray  # [example, rank]
    first: np.ndarray  # the first choice before any pilots
    predicted_db: np.ndarray  # its RSRP


def _outcome(
    sets: BeamSets, found: Prediction, instant: int, heard_db: np.ndarray, scoring: Scoring
) -> Outcome:
    """`heard_db[example, pair]` is what pilots would show at that instant."""
    scores, each, count = found.scores[:, instant], np.arange(len(heard_db)), sets.vehicle_beams
    ranked = highest(scores, scores.shape[1])
    first, tried = ranked[:, 0].copy(), ranked[:, : scoring.confirm]
    order = highest(np.take_along_axis(sets.labels(heard_db), tried, 1), scoring.confirm)
    tried[:] = np.take_along_axis(tried, order, 1)
    if sets.of_pairs:
        places = ranked.argsort(axis=1).reshape(len(ranked), -1, count)
        beams, pairs = highest(-places.min(axis=2), scoring.top_k), ranked[:, : scoring.top_k]
    else:
        beams = ranked[:, : scoring.top_k]
        pairs = beams * count + heard_db.reshape(len(each), -1, count)[each[:, None], beams].argmax(
            2
        )
    levels_db = found.levels_db
    predicted_db = (
        np.full(len(each), np.nan) if levels_db is None else levels_db[each, instant, first]
    )
    return Outcome(beams, pairs, first, predicted_db)


def _rows(data: Examples, instant: int, outcome: Outcome) -> pd.DataFrame:
    """A row for each prediction. Beams and pairs have the log's numbers."""
    sets, log, now = data.sets, data.log, data.now
    pair_db = data.true_db[data.rows[:, sets.task.history + instant]]
    beam_db = pair_db.reshape(len(now), -1, sets.vehicle_beams).max(axis=2)
    best_db = beam_db.max(axis=1)
    columns = {
        "ahead_ms": float(sets.task.ahead_ms[instant]),
        **log.places(now),
        "best_db": best_db,
        "predicted_db": outcome.predicted_db,
        "rsrp_error_db": outcome.predicted_db
        - data.labels_db[np.arange(len(now)), instant, outcome.first],
    }
    for name, prefix, numbers, levels_db, ranked in (
        ("beam", "", sets.set_a, beam_db, outcome.beams),
        ("pair", "pair_", sets.pairs_a, pair_db, outcome.pairs),
    ):
        losses_db = best_db[:, None] - np.take_along_axis(levels_db, ranked, 1)
        columns[f"best_{name}"] = numbers[levels_db.argmax(axis=1)]
        columns |= {f"{name}_{n + 1}": numbers[column] for n, column in enumerate(ranked.T)}
        columns[f"{prefix}loss_db"] = losses_db[:, 0]
        columns[f"{prefix}top_k_loss_db"] = losses_db.min(axis=1)
    if log.floors_db is not None:
        floors_db = log.floors_db[sets.pairs_a]
        signals_db = without_floor_db(pair_db, floors_db).reshape(*beam_db.shape, -1).max(axis=2)
        chosen_db = np.take_along_axis(signals_db, outcome.beams[:, :1], 1)[:, 0]
        columns["signal_loss_db"] = signals_db.max(axis=1) - chosen_db
    return pd.DataFrame(columns)


def summarised(predictions: pd.DataFrame, top_k: int) -> dict[str, float]:
    """The scores of some rows of the predictions. A beam that ties with the best is right."""
    scores: dict[str, float] = {}
    for prefix in "", "pair_":
        loss_db = predictions[f"{prefix}loss_db"]
        scores |= {
            f"{prefix}top1_pct": 100 * (loss_db == 0).mean(),
            f"{prefix}top{top_k}_pct": 100 * (predictions[f"{prefix}top_k_loss_db"] == 0).mean(),
            f"{prefix}within_1db_pct": 100 * (loss_db <= 1).mean(),
            f"{prefix}within_3db_pct": 100 * (loss_db <= 3).mean(),
            f"{prefix}power_loss_db": loss_db.mean(),
        }
    if "signal_loss_db" in predictions:
        scores["signal_loss_db"] = predictions["signal_loss_db"].mean()
    errors_db = predictions["rsrp_error_db"].abs()
    return scores | {
        "rsrp_error_db": errors_db.mean(),
        "rsrp_error_p90_db": errors_db.quantile(0.9),
    }


def score_sets(
    known: Examples,
    tested: Examples | None,
    fold_of: np.ndarray,
    models: Mapping[str, str],
    scoring: Scoring,
    progress: Progress,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores and the predictions of `models`, which are names by label, and of the baselines.

    They learn from `known`, and are scored on `tested` or else on the folds of `known`.
    """
    data = tested or known
    sets, history = data.sets, scoring.task.history
    labels = [*models, *(name for name in BASELINES if name != "hold_best" or sets.is_temporal)]
    full = sets.instants * len(sets.pairs_a)
    scores, predictions = [], []
    for done, label in enumerate(labels):
        progress("Scoring", done, len(labels))
        split, heard = "test" if tested else "pass", data.rows[:, history:]
        pilots = sets.pilots(scoring.confirm)
        if label == "best_of_set_b":
            found = set_predictors.best_of_set_b(sets)(data.features)
        elif label in _SWEEPING:
            pilots = full
            if label == "hold_best":
                heard, pilots = np.repeat(data.now[:, None], sets.instants, 1), len(sets.pairs_a)
            found = Prediction(*[sets.labels(data.reported_db)[heard]] * 2)
        elif (given := set_predictors.ready_model(models[label])) is not None:
            found, split = set_predictors.as_given(sets, given)(data.features), "as_given"
        elif tested:
            found = _learned(models[label], known, slice(None))(data.features)
        else:
            found = _cross_validated(models[label], data, fold_of)
        for instant, ahead_ms in enumerate(scoring.task.ahead_ms):
            heard_db = data.reported_db[heard[:, instant]]
            outcome = _outcome(sets, found, instant, heard_db, scoring)
            if label in _SWEEPING:
                outcome = outcome._replace(pairs=highest(heard_db, scoring.top_k))
            rows = _rows(data, instant, outcome)
            rows.insert(0, "predictor", label)
            predictions.append(rows)
            scores.append(
                {"predictor": label, "split": split, "ahead_ms": float(ahead_ms)}
                | summarised(rows, scoring.top_k)
                | {"pilots": pilots, "overhead_pct": 100 * pilots / full}
            )
    progress("Scoring", len(labels), len(labels))
    return pd.DataFrame(scores), pd.concat(predictions, ignore_index=True)


def notes_of(data: Examples, scoring: Scoring) -> list[str]:
    """What the task came to on this log, and what had to be assumed."""
    sets, log = data.sets, data.log
    set_b = f"{len(sets.set_b)} SSBs" if sets.is_ssb else f"beams {sets.set_b.tolist()}"
    left_out = len(log.passes) - len(data.rows)
    notes = {
        f"Set A: {len(sets.set_a)} RSU beams. Set B: {set_b}. "
        f"Vehicle beams: {sets.vehicle_beams}. Rows scored: {len(data.rows)}.": True,
        f"Rows left out for lack of a best beam, a history or a future: {left_out}.": left_out,
        "The log has no angles, so each power counts as an RSU beam; if they are pairs, give "
        "vehicle_beams.": not log.angles_deg and not scoring.vehicle_beams,
        f"The log has no times, so rows are taken to be {scoring.sample_ms:g} ms apart "
        "(sample_ms).": log.times_s is None and sets.is_temporal,
        "The log has no reported_db, so a measurement is its own truth: `exhaustive` is always "
        "right, and confirming pilots never err.": log.reported_db is None,
    }
    return [note for note, applies in notes.items() if applies]

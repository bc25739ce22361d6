"""From the reports of Set B to the choices of Set A: a baseline, a learner, and users' models."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.learning import estimators, live_models
from netsim.learning.beam_ranking import nearness
from netsim.learning.beam_sets import BeamSets
from netsim.learning.trees import PackedTrees, is_packable, pack
from netsim.radio.paths import unit_vectors

DEFAULT = "extra_trees"
_PER_DB = 0.01  # so small that the levels hardly disturb the ranking that is learned with them
_DEPTH_DB = 20  # a beam further below the best is taught as this
_SPAN_DB = 40  # around the strongest report
_AS_NEAR = 1.2  # a beam between two of Set B belongs to both


class Prediction(NamedTuple):
    """Both are `[sample, instant, choice]`."""

    scores: np.ndarray  # the highest is the likeliest
    levels_db: np.ndarray | None  # the predicted RSRP, of a model that gives it


Predictor = Callable[[np.ndarray], Prediction]


def best_of_set_b(sets: BeamSets) -> Predictor:
    """No model: the strongest of the last report, then the beams of Set A that lie nearest it."""
    layout = sets.layout
    angles_deg = layout.rsu_deg[sets.set_a], (layout.ssb_deg if sets.is_ssb else layout.rsu_deg)
    own, measured = (unit_vectors(*np.radians(angles).T) for angles in angles_deg)
    apart = np.nan_to_num(np.linalg.norm(own[:, None] - measured[sets.set_b], axis=2))
    if not sets.is_ssb:  # numbers tell where angles do not
        apart += 1e-3 * np.abs(sets.set_a[:, None] - sets.set_b)
    outside_db = np.where(apart <= _AS_NEAR * apart.min(axis=1, keepdims=True), 0, np.inf)
    penalty_db = outside_db + 1e-3 * apart / max(apart.max(), 1e-9)

    def predict(features: np.ndarray) -> Prediction:
        last_db = features[:, -sets.reported :].reshape(len(features), len(sets.set_b), -1)
        if sets.is_ssb:  # a wide vehicle beam says nothing of the narrow ones
            last_db = last_db.max(axis=2, keepdims=True)
        levels_db = np.full((len(features), len(sets.set_a), sets.choices // len(own)), -np.inf)
        for beam, column in enumerate(penalty_db.T):
            np.maximum(levels_db, last_db[:, None, beam] - column[:, None], out=levels_db)
        scores = np.repeat(levels_db.reshape(len(features), 1, -1), sets.instants, axis=1)
        return Prediction(scores, scores)

    return predict


def _relative(sets: BeamSets, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features less the last report's strongest, with that appended; and the strongest."""
    top_db = features[:, -sets.reported :].max(axis=1, keepdims=True)
    return np.hstack([features - top_db, top_db]), top_db[:, :, None]


def fit(
    sets: BeamSets,
    estimator: str,
    parameters: Mapping[str, Any],
    features: np.ndarray,
    labels_db: np.ndarray,
) -> dict[str, np.ndarray]:
    """The arrays of a model for each instant. A regressor learns the ranking and the levels."""
    from sklearn.base import is_classifier

    samples, top_db = _relative(sets, features)
    best_db = labels_db.max(axis=2, keepdims=True)
    # Measured beams may differ by a few dB only, and simulated ones by tens.
    decade_db = float(
        np.clip(np.median(best_db[..., 0] - np.median(labels_db, axis=2)) / 3, 0.1, 10)
    )
    above_db = np.clip(np.maximum(labels_db, best_db - _DEPTH_DB) - top_db, -_SPAN_DB, _SPAN_DB)
    ranks_only = is_classifier(estimators.make(estimator, parameters))
    model: dict[str, np.ndarray] = {}
    for instant in range(sets.instants):
        targets = nearness(labels_db[:, instant], decade_db)
        if not ranks_only:
            targets = np.hstack([targets, _PER_DB * above_db[:, instant]])
        arrays = estimators.train(estimator, parameters, samples, targets.astype(np.float32))
        model |= {f"{instant}.{name}": array for name, array in arrays.items()}
    return model | {"task": np.array(_described(sets))}


def _described(sets: BeamSets) -> str:
    return (
        f"{sets.task.predict} prediction of {sets.set_a.tolist()} from "
        f"{'SSBs ' * sets.is_ssb}{sets.set_b.tolist()} at {list(map(float, sets.offsets_ms))} ms"
    ).replace("-0.0", "0.0")


def fitted(sets: BeamSets, model: Mapping[str, np.ndarray]) -> Predictor:
    """The predictor of what `fit` returned."""
    if str(model.get("task")) != _described(sets):
        raise InputError(f"the model is for {model.get('task')}, not {_described(sets)}")
    parts = [
        estimators.predictor({k[2:]: v for k, v in model.items() if k.startswith(f"{instant}.")})
        for instant in range(sets.instants)
    ]

    def predict(features: np.ndarray) -> Prediction:
        samples, top_db = _relative(sets, features)
        found = np.stack([part(samples) for part in parts], axis=1)
        scores, above = found[..., : sets.choices], found[..., sets.choices :]
        return Prediction(scores, top_db + above / _PER_DB if above.size else None)

    return predict


def ready_model(name: str) -> Any:
    """The user's fitted model or function of that name; None for what netsim is to fit."""
    model = live_models.held(name)
    return model if model is not None and live_models.is_ready(model) else None


def as_given(sets: BeamSets, model: Any) -> Predictor:
    """A user's fitted model or function, from a data set's `set_b_db` columns.

    It gives the `set_a_db` columns, or the best choice at each instant, or their probabilities.
    """
    title = getattr(model, "__name__", type(model).__name__)
    names = list(getattr(model, "feature_names_in_", sets.feature_names))
    if (getattr(model, "n_features_in_", sets.features), names) != (
        sets.features,
        sets.feature_names,
    ):
        raise InputError(
            f"{title} was fitted on other columns than this task's, which are set_b_db_0 to "
            f"set_b_db_{sets.features - 1} in order; give it the task of its data set"
        )
    classes = getattr(model, "classes_", None) if hasattr(model, "predict_proba") else None
    call = getattr(model, "predict", model) if classes is None else model.predict_proba
    needs_frame = hasattr(model, "feature_names_in_")
    is_forest = type(model).__module__.startswith("sklearn.") and is_packable(model)
    if is_forest and not isinstance(classes, list):  # far faster on a single row
        call, needs_frame = PackedTrees(pack(model), sets.features).predict, False

    def predict(features: np.ndarray) -> Prediction:
        samples: Any = features.astype(np.float32)
        if needs_frame:
            import pandas as pd

            samples = pd.DataFrame(samples, columns=names)
        found, shape = call(samples), (len(features), sets.instants, sets.choices)
        if classes is None:
            return _read(title, found, shape)
        each = list(zip(classes, found, strict=True)) if type(found) is list else [(classes, found)]
        if len(each) != sets.instants:
            raise InputError(f"{title} predicts {len(each)} instants, not {sets.instants}")
        scores = np.zeros(shape)
        for instant, (known, chances) in enumerate(each):
            scores[:, instant, _choices(title, known, sets.choices)] = chances
        return Prediction(scores, None)

    return predict


def _read(title: str, found: Any, shape: tuple[int, int, int]) -> Prediction:
    """Levels or choices, whichever a model's answer has the shape of."""
    rows, instants, choices = shape
    values = np.asarray(found)
    width = values.size // rows if values.shape[:1] == (rows,) else 0
    if width == instants:
        best = _choices(title, values, choices).reshape(rows, instants, 1)
        return Prediction(-np.abs(np.arange(choices) - best), None)
    if width != instants * choices or values.dtype.kind not in "fiu":
        raise InputError(
            f"{title} must give {instants * choices} levels, or {instants} best of Set A, for each "
            f"of {rows} rows; it gave {values.dtype} of shape {values.shape}"
        )
    if np.isnan(levels_db := values.reshape(shape).astype(float)).any():
        raise InputError(f"{title} gave a level that is not a number")
    return Prediction(levels_db, levels_db)


def _choices(title: str, values: np.ndarray, count: int) -> np.ndarray:
    if values.dtype.kind not in "fiu" or not np.all((values > -0.5) & (values < count - 0.5)):
        raise InputError(f"{title} must give places in Set A from 0 to {count - 1}, as best_0 has")
    return np.rint(values).astype(np.int64)

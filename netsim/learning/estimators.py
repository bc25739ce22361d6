"""Any scikit-learn regressor or classifier by name, stored as arrays and never pickled."""

import json
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

import numpy as np

from netsim.base.errors import InputError, suggest
from netsim.learning.live_models import held
from netsim.learning.trees import PackedTrees, is_packable, leaf_means, pack

_FOREST = {"n_estimators": 30, "min_samples_leaf": 5, "max_features": 1.0}
SHORT_NAMES: dict[str, tuple[str, dict[str, Any]]] = {
    "forest": ("RandomForestRegressor", _FOREST),
    "extra_trees": ("ExtraTreesRegressor", _FOREST),
    "classifier": ("RandomForestClassifier", _FOREST),
    "boosting": ("GradientBoostingRegressor", {}),
    "linear": ("LinearRegression", {}),
    "svr": ("SVR", {}),
}
MOST_LEAF_BYTES = 80e6
_MANY_OUTPUTS, _COMPONENTS = 64, 24
_LISTING = threading.Lock()
Predict = Callable[[np.ndarray], np.ndarray]


@cache
def _classes() -> dict[str, Any]:
    from sklearn.utils import all_estimators

    with _LISTING:  # it tries imports that fail, which trips up another thread that does the same
        return dict(all_estimators(["regressor", "classifier"]))


def make(name: str, parameters: Mapping[str, Any]) -> Any:
    """An unfitted estimator, from a short name, a class's in scikit-learn, or a user's object's."""
    from sklearn.base import clone

    estimator = _named(name) if (own := held(name)) is None else clone(own)
    known = estimator.get_params()
    if unknown := set(parameters) - set(known):
        hint = suggest(min(unknown), known)
        raise InputError(f"{type(estimator).__name__} has no '{min(unknown)}'. {hint}")
    seeded = {key: 0 for key in known if key.endswith("random_state") and known[key] is None}
    return estimator.set_params(**{**seeded, **parameters})


def _named(name: str) -> Any:
    from sklearn import ensemble

    name, defaults = SHORT_NAMES.get(name, (name, {}))
    bare = name.rpartition(".")[2] if name.startswith("sklearn.") else name
    # Listing all classes imports all of scikit-learn, which the usual ones can be spared.
    kind = getattr(ensemble, bare) if defaults else _classes().get(bare)
    if kind is None:
        hint = suggest(bare, [*SHORT_NAMES, *_classes()])
        raise InputError(f"scikit-learn has no regressor or classifier '{name}'. {hint}")
    try:
        return kind(**defaults)
    except TypeError:
        raise InputError(f"{bare} is built from other estimators; name a plain one") from None


@contextmanager
def quietly() -> Iterator[None]:
    """Without the warnings that scikit-learn gives of ordinary beam data."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


def _fitted(estimator: Any, samples: np.ndarray, targets: np.ndarray) -> Any:
    """Classifiers learn each row's highest column; all but trees get standardised features."""
    from sklearn.base import is_classifier
    from sklearn.multioutput import MultiOutputRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.utils import get_tags

    name, is_tree = type(estimator).__name__, "min_samples_leaf" in estimator.get_params()
    if is_classifier(estimator):
        targets = targets.argmax(axis=1)
    elif targets.shape[1] == 1:
        targets = targets[:, 0]
    elif not get_tags(estimator).target_tags.multi_output:
        estimator = MultiOutputRegressor(estimator)
    if not is_tree:
        estimator = make_pipeline(StandardScaler(), estimator)
    try:
        with quietly():
            return estimator.fit(samples, targets)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} cannot be fitted: {error}") from error


def check(name: str, parameters: Mapping[str, Any]) -> None:
    """Raise InputError now, on a toy problem, for what would fail after all the training."""
    rng = np.random.default_rng(0)
    _fitted(make(name, parameters), rng.random((200, 40)), 1 + rng.random((200, 2)))


def train(
    name: str,
    parameters: Mapping[str, Any],
    samples: np.ndarray,
    targets: np.ndarray,
    is_brisk: bool = False,
) -> dict[str, np.ndarray]:
    """A model of `targets[sample, output]`: packed trees, or else its settings and its data.

    A forest's cost grows with its outputs. If it `is_brisk`, a regression forest with many chooses
    its splits by their leading principal components, and its leaves still hold all of them.
    """
    estimator, samples = make(name, parameters), samples.astype(np.float32)
    shape = {"shape": np.array([samples.shape[1], targets.shape[1]])}
    if not is_packable(estimator):
        settings = np.array(json.dumps([name, dict(parameters)]))
        return shape | {"estimator": settings, "samples": samples, "targets": targets}
    most_leaves = int(MOST_LEAF_BYTES / (4 * targets.shape[1] + 32))
    most_leaves //= getattr(estimator, "n_estimators", 1)
    if estimator.max_leaf_nodes is None and len(samples) > most_leaves * estimator.min_samples_leaf:
        estimator.max_leaf_nodes = max(most_leaves, 2)
    is_forest = type(estimator).__name__ in ("RandomForestRegressor", "ExtraTreesRegressor")
    if is_brisk and is_forest and targets.shape[1] > _MANY_OUTPUTS:
        axes = np.linalg.eigh(np.cov(targets.T))[1][:, -_COMPONENTS:]
        fitted = _fitted(estimator, samples, targets @ axes)
        return shape | pack(fitted) | {"leaves": leaf_means(fitted, samples, targets)}
    fitted = _fitted(estimator, samples, targets)
    classes = {"classes": fitted.classes_} if hasattr(fitted, "classes_") else {}
    return shape | pack(fitted) | classes


@lru_cache(maxsize=4)  # each replication loads its model anew
def _refitted(settings: str, rows: int, samples: bytes, targets: bytes) -> tuple[Predict, Any]:
    """An estimator's scores, and its classes if it has any."""
    data = (np.frombuffer(array, np.float32).reshape(rows, -1) for array in (samples, targets))
    name, parameters = json.loads(settings)
    fitted = _fitted(make(name, parameters), *data)
    classes = getattr(fitted, "classes_", None)

    def predict(asked: np.ndarray) -> np.ndarray:
        asked = asked.astype(np.float32)
        try:
            if hasattr(fitted, "predict_proba"):
                return fitted.predict_proba(asked)
            found = fitted.predict(asked).reshape(len(asked), -1)
        except ValueError as error:
            raise InputError(f"{name} cannot predict: {error}") from error
        return found if classes is None else 1.0 * (found == classes)

    return predict, classes


def predictor(model: Mapping[str, np.ndarray]) -> Predict:
    """The function from `[sample, feature]` to `[sample, output]` of what `train` returned.

    A classifier gives each output's probability of being the highest.
    """
    features, width = model["shape"].tolist()
    if "estimator" in model:
        data = (model[name].astype(np.float32).tobytes() for name in ("samples", "targets"))
        predict, classes = _refitted(str(model["estimator"]), len(model["samples"]), *data)
    else:
        predict, classes = PackedTrees(model, features).predict, model.get("classes")
    if classes is None:
        return predict

    def with_unseen_classes(samples: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(samples), width), np.float32)
        scores[:, classes] = predict(samples)
        return scores

    return with_unseen_classes

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from netsim.base.errors import InputError
from netsim.learning import estimators
from netsim.learning.beam_ranking import Learner, Ranker
from netsim.learning.model_file import TrainedModel, read_model, write_model
from netsim.learning.trees import PackedTrees, pack

RNG = np.random.default_rng(3)
SAMPLES = RNG.normal(0, 30, (300, 4)).astype(np.float32)
TARGETS = np.column_stack([SAMPLES[:, 0], -SAMPLES[:, 0], SAMPLES[:, 1], np.full(300, -999)])


def stored(model, folder):
    write_model(folder / "model.npz", TrainedModel(model, {}))
    return read_model(folder / "model.npz").arrays


@pytest.mark.parametrize("name", ["forest", "extra_trees", "DecisionTreeRegressor"])
def test_packed_trees_equal_scikit_learn_even_at_their_thresholds(name):
    fitted = estimators.make(name, {}).fit(SAMPLES, TARGETS)
    tree = getattr(fitted, "estimators_", [fitted])[0].tree_
    edges = tree.threshold.astype(np.float32)
    edges = np.concatenate([edges, *(np.nextafter(edges, np.float32(to)) for to in (-1e9, 1e9))])
    asked = np.vstack([SAMPLES, edges[:, None].repeat(4, axis=1)])
    packed = PackedTrees(pack(fitted), 4).predict(asked)
    np.testing.assert_allclose(packed, fitted.predict(asked), atol=2e-3)


def test_a_classifier_gives_probabilities_and_none_to_a_class_it_never_saw(tmp_path):
    model = stored(estimators.train("classifier", {}, SAMPLES, TARGETS[:, ::-1]), tmp_path)
    fitted = estimators.make("classifier", {}).fit(SAMPLES, TARGETS[:, ::-1].argmax(axis=1))
    scores = estimators.predictor(model)(SAMPLES)
    np.testing.assert_allclose(scores[:, 1:], fitted.predict_proba(SAMPLES), atol=1e-5)
    assert not scores[:, 0].any()


def test_an_estimator_without_a_packed_form_is_refitted_from_its_data(tmp_path):
    model = estimators.train("sklearn.linear_model.Ridge", {"alpha": 50}, SAMPLES, TARGETS)
    direct = make_pipeline(StandardScaler(), Ridge(50)).fit(SAMPLES, TARGETS).predict(SAMPLES)
    np.testing.assert_allclose(
        estimators.predictor(stored(model, tmp_path))(SAMPLES), direct, atol=1e-3
    )


@pytest.mark.parametrize("name", ["svr", "boosting", "LinearSVC", "KNeighborsClassifier"])
def test_any_kind_of_estimator_learns_to_rank(name):
    ranker = Ranker(Learner(name, "power").fit(SAMPLES[:200], TARGETS[:200]))
    assert 3 not in ranker.candidates
    assert np.mean(ranker.best(SAMPLES[200:], 1)[:, 0] == TARGETS[200:].argmax(axis=1)) > 0.7


@pytest.mark.parametrize("target", ["power", "nearness"])
def test_reports_of_the_strongest_two_are_enough_to_rank(target):
    pairs = np.argsort(-TARGETS)[:, :2]
    model = Learner("forest", target).fit(SAMPLES, np.take_along_axis(TARGETS, pairs, 1), pairs)
    assert np.mean(Ranker(model).best(SAMPLES, 1)[:, 0] == pairs[:, 0]) > 0.9


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("RandomForestRegresor", {}, "Did you mean 'RandomForestRegressor'"),
        ("os.system", {}, "has no regressor or classifier"),
        ("VotingRegressor", {}, "built from other estimators"),
        ("forest", {"n_estimator": 3}, "Did you mean 'n_estimators'"),
        ("forest", {"n_estimators": "many"}, "cannot be fitted"),
    ],
)
def test_a_bad_estimator_is_refused_before_training(name, parameters, message):
    with pytest.raises(InputError, match=message):
        estimators.check(name, parameters)


@pytest.mark.parametrize(("column", "value"), [(0, 4), (1, 0), (2, 10**6)])
def test_damaged_trees_are_refused_not_walked(column, value):
    model = estimators.train("forest", {"n_estimators": 2}, SAMPLES, TARGETS)
    model["links"][0, column] = value
    with pytest.raises(InputError, match="damaged"):
        estimators.predictor(model)


def test_trees_stop_growing_at_the_size_limit(monkeypatch):
    def size():
        model = estimators.train("forest", {"min_samples_leaf": 1}, SAMPLES, TARGETS)
        return sum(array.nbytes for array in model.values())

    assert size() > 100_000
    monkeypatch.setattr(estimators, "MOST_LEAF_BYTES", 20_000)
    assert 15_000 < size() <= 20_000


def test_an_estimator_that_fits_but_cannot_predict_is_named():
    model = estimators.train("RadiusNeighborsClassifier", {}, SAMPLES, TARGETS)
    with pytest.raises(InputError, match="RadiusNeighborsClassifier cannot predict: No neighbors"):
        estimators.predictor(model)(SAMPLES + 1000)


@pytest.mark.parametrize("name", ["forest", "extra_trees"])
def test_a_brisk_forest_is_the_same_forest_when_its_targets_have_few_components(name):
    rng = np.random.default_rng(0)
    samples = rng.random((300, 1))
    targets = np.sin(9 * samples * [1, 2, 3]) @ rng.normal(size=(3, 80)) + np.arange(80)
    plain, brisk = (
        estimators.predictor(estimators.train(name, {"n_estimators": 3}, samples, targets, flag))
        for flag in (False, True)
    )
    np.testing.assert_allclose(brisk(samples), plain(samples), atol=1e-3)

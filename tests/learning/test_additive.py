import numpy as np
import pytest

from netsim.learning.additive import Additive, Axis

X, Y, Z = Axis(0, 0, 1, 3), Axis(1, -1, 1, 4), Axis(2, 0, 1, 2)


def truth(rows):
    return 20 + 3 * rows[..., 0] * rows[..., 1] * rows[..., 2] - abs(rows[..., 0] - 0.5)


def test_recovers_a_function_from_its_means_in_any_batches():
    rng = np.random.default_rng(0)
    samples, rows = rng.random((300, 4, 3)), rng.random((50, 3))
    model = Additive([(1e-9, []), (1e-9, [X]), (1e-9, [X, Y, Z])])
    for batch in np.split(samples, [10, 100]):
        model.learn(batch, truth(batch).mean(axis=1), np.ones(len(batch)))
    assert model(rows) == pytest.approx(truth(rows), abs=1e-4)


def test_unknown_features_leave_a_table_out_and_far_ones_count_as_the_end():
    model = Additive([(1, []), (1, [Z])])
    model.weights[:] = 10, 1, 2
    rows = np.array([[0, 0, z] for z in (np.nan, -5, 0.25, np.inf)])
    assert model(rows).tolist() == [10, 11, 11.25, 12]

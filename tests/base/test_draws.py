import numpy as np
from scipy import stats

from netsim.base.draws import fill_uniform, normal
from netsim.base.seeds import derive


def fill_normal(key, entities, moment, out):
    for row, index in np.ndindex(out.shape):
        out[row, index] = normal(key, entities[row], moment, index)


def test_draws_follow_their_distributions():
    uniforms, normals = np.empty(50_000), np.empty((500, 100))
    fill_uniform(derive(1, "a"), uniforms)
    fill_normal(derive(1, "b"), np.arange(500), 7, normals)
    assert stats.kstest(uniforms, "uniform").pvalue > 0.01
    assert stats.kstest(normals.ravel(), "norm").pvalue > 0.01


def test_neighbouring_keys_are_uncorrelated():
    now, later = np.empty((2, 300, 300))
    fill_normal(5, np.arange(300), 0, now)
    fill_normal(5, np.arange(300), 1, later)
    for a, b in ((now, later), (now[1:], now[:-1]), (now[:, 1:], now[:, :-1]), (now, now.T[::-1])):
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.015

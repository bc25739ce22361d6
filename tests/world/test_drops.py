import numpy as np
import pytest

from netsim.base.errors import InputError
from netsim.world.mobility.base import Extent
from netsim.world.mobility.drops import Drops

HOLD_NS = 100_000_000


def dropped(count, **settings):
    tracks = Drops(**settings).tracks(1, Extent(count * HOLD_NS, np.zeros((1, 3))))
    return tracks, tracks.samples[::2], np.array(tracks.kinds)


def test_each_drop_has_one_receiver_in_its_lane_and_no_overlap():
    tracks, poses, kinds = dropped(300, receiver_lane=1)
    own = poses[kinds == "receiver"]
    assert own["time_ns"].tolist() == [n * HOLD_NS for n in range(300)]
    assert set(own["y_m"]) == {1.75}
    assert 28 < np.abs(own["x_m"]).max() <= 30
    assert abs(np.corrcoef(own["x_m"][1:], own["x_m"][:-1])[0, 1]) < 0.2
    order = np.lexsort((poses["x_m"], poses["y_m"], poses["time_ns"]))
    poses, halves_m = poses[order], tracks.bodies_m[order, 0] / 2
    same_lane = (np.diff(poses["y_m"]) == 0) & (np.diff(poses["time_ns"]) == 0)
    assert (np.diff(poses["x_m"]) - halves_m[1:] - halves_m[:-1])[same_lane].min() >= 2 - 1e-9


def test_the_density_and_the_mix_are_as_set_all_along_the_road():
    _, poses, kinds = dropped(2000, receiver_lane=1)
    near = poses["y_m"] < 0
    counts, _ = np.histogram(poses["x_m"][near], 10, (-130, 130))
    np.testing.assert_allclose(counts / 2000, 26 / (12 + 0.6 * 5 + 0.4 * 12), rtol=0.04)
    assert np.mean(kinds[near] == "truck") == pytest.approx(0.4, abs=0.01)


def test_too_many_drops_are_refused():
    with pytest.raises(InputError, match="raise replications"):
        dropped(10**6)

"""The estimate of service and the search, against counting by hand and trying everything."""

import itertools

import numpy as np
import pytest

from netsim.planning.choosing import Chooser
from netsim.planning.service import Links
from netsim.planning.stand_ins import lent_links
from netsim.world.sites import Site
from netsim.world.tracks import POSE

INSTANTS, VEHICLES = 4, 40


def town(seed, poles=9):
    """Vehicles on a line, and two options on each pole. Returns them and each sample's place."""
    rng = np.random.default_rng(seed)
    x_m, sites, links = rng.uniform(0, 1500, INSTANTS * VEHICLES), [], []
    for pole_m in rng.uniform(0, 1500, poles).repeat(2):
        sites.append(Site(x_m=pole_m, reach_m=150))
        near = np.flatnonzero((abs(x_m - pole_m) < 150) & (rng.random(len(x_m)) < 0.8))
        pulls, sharers = rng.random(len(near)), rng.integers(0, 9, len(near))
        links.append(Links(near.astype("i4"), pulls.astype("f4"), sharers.astype("i2")))
    samples = np.arange(INSTANTS).repeat(VEHICLES), rng.random(len(x_m)) < 0.9
    chooser = Chooser(sites, np.arange(2 * poles) // 2, links, *samples)
    return chooser, links, samples, np.column_stack([x_m, 0 * x_m])


def served_by_hand(chosen, links, instants, counts):
    best = {}
    for option in chosen:
        for sample, pull, sharers in zip(*links[option], strict=True):
            best[sample] = max(best.get(sample, (-1,)), (pull, option, sharers))
    cells = [(option, instants[sample]) for sample, (_, option, _) in best.items()]
    return sum(
        counts[sample] and sharers >= cells.count((option, instants[sample]))
        for sample, (_, option, sharers) in best.items()
    )


@pytest.mark.parametrize("seed", range(4))
def test_what_an_option_adds_is_the_difference_of_two_counts(seed):
    chooser, links, samples, _ = town(seed)
    rng, losses = np.random.default_rng(seed), 0
    for size in 0, 5, 6, 3, 7, 1:  # one chooser, so that the gains it remembers are tested too
        chosen = (2 * rng.permutation(9)[:size] + rng.integers(2, size=size)).tolist()
        before, gains = served_by_hand(chosen, links, *samples), np.floor(chooser.gains(chosen))
        assert chooser.is_served(chosen).sum() == before
        for option in range(len(links)):
            if option // 2 in [one // 2 for one in chosen]:
                assert gains[option] < -len(samples[0])
            else:
                assert gains[option] == served_by_hand([*chosen, option], links, *samples) - before
                losses += gains[option] < before
    assert losses


def test_the_search_comes_close_to_the_best_of_all_plans():
    shares = []
    for seed in range(8):
        chooser, _, _, places_m = town(seed, poles=6)
        plans = (
            [2 * pole + side for pole, side in zip(poles, sides, strict=True)]
            for poles in itertools.combinations(range(6), 3)
            for sides in itertools.product((0, 1), repeat=3)
        )
        most_pct = max(map(chooser.service_pct, plans))
        shares.append(chooser.service_pct(chooser.best(3, places_m)) / most_pct)
    assert np.median(shares) == 1
    assert min(shares) > 0.95


def test_the_integer_programme_escapes_the_trap_of_taking_the_largest_first():
    # Two rows cover all 14 squares. The columns of 8, 4 and 2 each look better in their turn.
    columns = [[*range(a, b), *range(7 + a, 7 + b)] for a, b in ((0, 4), (4, 6), (6, 7))]
    covers = [*columns, range(7), range(7, 14)]
    links = [
        Links(np.array(c, "i4"), np.ones(len(c), "f4"), np.full(len(c), 99, "i2")) for c in covers
    ]
    chooser = Chooser([Site()] * 5, range(5), links, np.zeros(14, int), np.ones(14, bool))
    assert chooser.service_pct(chooser.swapped(chooser.grown([], 2))) < 90
    assert sorted(chooser.best(2, 100.0 * np.indices((14, 2))[0])) == [3, 4]


def test_the_order_to_build_in_starts_with_what_serves_most():
    chooser, *_ = town(1)
    chosen = chooser.grown([], 5)
    order = chooser.in_order(chosen[::-1])
    assert sorted(order) == sorted(chosen)
    for built in range(5):
        reached_pct = [chooser.service_pct([*order[:built], one]) for one in order[built:]]
        assert reached_pct[0] == max(reached_pct)


def test_a_vehicle_borrows_the_links_of_the_nearest_traced_one_that_drives_its_way():
    def poses(*rows):
        return np.array([(x_m, 0, heading_rad, 0, True) for x_m, heading_rad in rows], POSE)

    traced = poses((0, 0), (2, np.pi), (50, 0), (90, 0))
    others = poses((88, 0), (2, 0), (45, 0), (0, np.pi), (-9, 0))
    links = Links(np.array([0, 1, 3]), np.array([10.0, 11, 13]), np.array([5, 6, 8]))
    (lent,) = lent_links([links], traced, others)
    assert np.array(lent).tolist() == [[0, 1, 3, 4], [13, 10, 11, 10], [8, 5, 6, 5]]

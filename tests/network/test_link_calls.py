"""A link's periodic search, its reuse of a sweep's plan, and its wait for a drop."""

import pytest
from scripted import act, cell, now_ms


def test_a_search_with_a_period_is_configured_once():
    def at_rsu(link):
        for _ in range(8):
            yield link.search(period_ms=20)
            yield link.tick(ms=20)

    _, events = act(cell(20), at_rsu)
    assert ((events["event"] == "other") & (events["vehicle"] == "car_0")).sum() == 1


def test_pairs_that_a_policy_rewrites_are_swept_as_they_now_are():
    best = []

    def at_rsu(link):
        pairs = link.codebook.cross([0], [0])
        for beam in range(3):
            pairs[0, 0] = beam
            best.append((yield link.sweep(pairs)).best.rsu)

    act(cell(20), at_rsu, {"rsu_antenna.columns": 4})
    assert best == [0, 1, 2]


@pytest.mark.parametrize(
    ("error_db", "claimed_db", "drop_ms"),
    [(0, 22.2, 0), (1, 22.2, 100), (1, 24.5, 0), (1, 20, 100), (1, 19, None)],
)
def test_a_drop_counts_from_the_first_cqi_if_that_is_within_the_margin(
    error_db, claimed_db, drop_ms
):
    times_ms = []

    def at_rsu(link):
        yield link.next_drop(claimed_db, 2)
        times_ms.append(now_ms(link) // 50 * 50)

    act(cell([(0, 20), (50, 18.5), (100, 17.5)]), at_rsu, {"protocol.pilot_error_db": error_db})
    assert times_ms == ([] if drop_ms is None else [drop_ms])

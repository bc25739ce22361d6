"""`Rsu.observe`, `probe` and `use`: the per-link calls as arrays."""

import numpy as np
import pandas as pd
import pytest
from scripted import SYMBOL_MS, act, cell, now_ms
from timelines import PARKED, STREET, simulate

from netsim import Policy, PolicyError

# The uplink is 38 dB below the downlink, so at 15 dB only it has faded.
WEAK = {"uplink.tx_power_dbm": -23, "cell.monitor_period_ms": 1000, "cell.n310": 20}
ONE_PAIR = np.zeros((1, 1, 2), int)


def chosen_pairs(rsu, count):
    """Up to six pairs for each link, with gaps, and none for some."""
    narrow = rsu.codebook.pairs()
    pairs = narrow[rsu.rng.integers(len(narrow), size=(count, 6))]
    pairs[rsu.rng.random((count, 6)) < 0.3] = pairs[rsu.rng.random(count) < 0.2] = -1
    return pairs


def one_by_one(rsu, pairs, links, use_best):
    """What a probe with a deadline of 5 ms stands for."""
    levels_db, end_s = np.full((len(links), pairs.shape[-2]), np.nan), rsu.now_s + 0.005
    connections = [link._connection for link in links]
    orders = [one.orders_given for one in connections]

    def hear(row, columns, report):
        if report is None:
            return
        if rsu.now_s < end_s:
            levels_db[row, columns] = report.snr_db
        if use_best[row] and (rsu.now_s < end_s or connections[row].orders_given == orders[row]):
            links[row].use(report.best)

    shared = rsu.sweep(pairs, "all") if pairs.ndim == 2 else None
    for row, link in enumerate(links):
        columns = np.flatnonzero((pairs if shared else pairs[row])[:, 0] >= 0)
        if len(columns):
            answer = shared[link] if shared else link.sweep(pairs[row, columns], "all")
            answer.callbacks.append(lambda got, at=(row, columns): hear(*at, got.value))
    return levels_db


@pytest.mark.parametrize(
    "overrides",
    [
        {"protocol.tdd": "DDDSU", "rsus": [{"x_m": -15}, {"x_m": 15}], "association": "a3"},
        {"protocol.control": "ideal", "protocol.airtime": "per_link", "policies": ["fixed"]},
    ],
)
def test_the_same_decisions_give_the_same_tables(overrides):
    def outcome(as_arrays):
        found = []

        def run_rsu(rsu):
            for step in range(10**6):
                links = rsu.links
                pairs = chosen_pairs(rsu, len(links)) if step % 3 else rsu.codebook.pairs()[::3]
                use_best = rsu.rng.random(len(links)) < 0.5
                if as_arrays:
                    levels_db = rsu.probe(pairs, deadline_ms=5, use_best=use_best).levels_db
                else:
                    levels_db = one_by_one(rsu, pairs, links, use_best)
                yield rsu.wait(ms=6)
                found.append(levels_db.ravel())
                best = np.nan_to_num(levels_db, nan=-99).argmax(axis=1)
                best_db = levels_db[np.arange(len(links)), best]
                used = pairs[best] if pairs.ndim == 2 else pairs[np.arange(len(links)), best]
                used[np.isnan(best_db)] = -1
                if as_arrays:
                    rsu.use(used, best_db, links)
                for link, pair, level_db in (
                    () if as_arrays else zip(links, used, best_db, strict=True)
                ):
                    if pair[0] >= 0:
                        link.use(pair, level_db)
                yield rsu.tick(ms=20)

        policy = type("Own", (Policy,), {"run_rsu": staticmethod(run_rsu)})()
        values = {"duration_s": 0.5, "protocol.report_loss_pct": 20, "bounds": [], **overrides}
        tables = simulate(STREET, values, [policy], events_until_ns=10**11, decisions=True)
        return tables, np.concatenate(found)

    (tables, levels_db), (wanted, wanted_db) = outcome(True), outcome(False)
    np.testing.assert_array_equal(levels_db, wanted_db)
    assert 0.05 < np.isnan(levels_db).mean() < 0.9
    assert len(tables["decisions"]) > 30
    for name in wanted:
        pd.testing.assert_frame_equal(tables[name], wanted[name], check_exact=True)


def test_a_probe_ends_with_its_last_report_or_at_its_deadline():
    ends = []

    def run_rsu(rsu):
        for start_ms in 11, 41:
            yield rsu.wait(ms=start_ms - now_ms(rsu))
            levels_db = yield rsu.probe(ONE_PAIR, deadline_ms=7)
            ends.append((now_ms(rsu) - start_ms, levels_db, rsu.observe()["is_probing"][0]))
        yield rsu.wait(ms=120)
        ends.append(rsu.observe()["is_probing"][0])

    act(cell([(0, 45), (30, 15), (90, 45)]), overrides=WEAK, run_rsu=run_rsu)
    heard, unheard, is_probing = ends
    # A request, the notice, the pilot, the wait for the report, the report and its delay.
    assert heard[0] == pytest.approx((1 + 28 + 1 + 28 + 1) * SYMBOL_MS + 0.5, abs=1e-3)
    assert (heard[1].item(), heard[2]) == (pytest.approx(45, abs=0.01), False)
    assert (unheard[0], unheard[2]) == (pytest.approx(7), True)
    assert not is_probing  # the report has come since, and has changed nothing
    assert np.isnan(unheard[1]).all()


@pytest.mark.parametrize("is_overtaken", [False, True])
def test_a_late_report_is_used_unless_a_later_order_has_overtaken_it(is_overtaken):
    used = []

    def run_rsu(rsu):
        yield rsu.wait(ms=1)
        yield rsu.probe([[[1, 0]]], deadline_ms=0.1, use_best=True)
        if is_overtaken:
            rsu.use([[2, 0]])
        yield rsu.wait(ms=5)
        used.extend(rsu.observe()["pair"].tolist())

    act(PARKED, overrides={"protocol.control": "ideal"}, run_rsu=run_rsu)
    assert used == [[1 + is_overtaken, 0]]


def test_an_unheard_vehicle_shows_nothing_new():
    rows = []

    class Own(Policy):
        needs = frozenset({"ssb", "positions"})

        def run_rsu(self, rsu):
            for _ in range(10**6):
                rows.append(rsu.observe()[0])
                yield rsu.tick(ms=50)

    tables = simulate(cell([(0, 45), (50, 15)]), WEAK, [Own()], events_until_ns=10**11)
    first, heard, _, late = rows
    assert np.isnan([*first["ssb_db"], first["ssb_age_s"], first["x_m"]]).all()
    for row in heard, late:
        assert (row["cqi_db"], *row["ssb_db"]) == pytest.approx((45, 45), abs=0.01)
    for age in "cqi_age_s", "ssb_age_s":
        assert 0 < heard[age] <= 0.02
        assert late[age] == pytest.approx(heard[age] + 0.1)
    assert heard["x_m"] == pytest.approx(4, abs=4)
    assert late["control_s"] == pytest.approx(8 * SYMBOL_MS / 1000, rel=1e-3)  # a report a burst
    assert late["acknowledged_bits"] == tables["vehicles"]["delivered_bits"].item() > 0


def test_a_policy_sees_only_the_sensors_that_it_pays_for():
    names = []

    def run_rsu(rsu):
        yield rsu.wait(ms=30)
        names.extend(rsu.observe().dtype.names)

    act(cell(45), run_rsu=run_rsu)
    assert "cqi_db" in names
    assert not {"x_m", "ssb_db"} & set(names)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rsu: rsu.probe(np.zeros((2, 3, 2), int)), r"\[1 links, k, 2\]"),
        (lambda rsu: rsu.probe(ONE_PAIR + 0.5), "not float64"),
        (lambda rsu: rsu.probe([[[-1, 0]]]), "no RSU beam -1"),
        (lambda rsu: rsu.probe(ONE_PAIR, "complex"), "the K strongest or 'all'"),
        (lambda rsu: rsu.probe(ONE_PAIR, use_best=[True, False]), "one for each link"),
        (lambda rsu: rsu.probe(ONE_PAIR, deadline_ms=-1), "not negative"),
        (lambda rsu: rsu.use([0, 0]), r"\[1 links, 2\]"),
        (lambda rsu: rsu.use([[0, 999]]), "no vehicle beam 999"),
        (lambda rsu: rsu.use([[0, 0]], [1, 2]), "one for each link"),
    ],
)
def test_mistakes_are_named(call, message):
    def run_rsu(rsu):
        yield rsu.wait(ms=1)
        call(rsu)

    with pytest.raises(PolicyError, match=message):
        act(PARKED, run_rsu=run_rsu)

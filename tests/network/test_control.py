"""Control messages, sweeps and beam changes under NR and 802.11ad, against arithmetic."""

import numpy as np
import pytest
from scripted import SYMBOL_MS, act, cell, now_ms

from netsim.base.units import from_db, to_db

QUIET = {"cqi.period_ms": None}
# No procedure of the cell's steps in.
PATIENT = QUIET | {"cell.monitor_period_ms": 1000}
ARRAYS = QUIET | {"rsu_antenna.columns": 4, "vehicle_antenna.columns": 4}
WIGIG = {"rate": "wigig", "radio.carrier_ghz": 60.48, "radio.bandwidth_mhz": 2160}
WIGIG["radio.tx_power_dbm"] = 15 + to_db(2160 / 400).item()  # so that the script's SNRs hold


def near(value):
    return pytest.approx(value, abs=1e-3)


def needed_db(mbps):
    """A DCI of 64 bits in 432 elements needs −7 dB, and another rate as Shannon's formula says."""
    bits_per_element = mbps * 1000 * SYMBOL_MS / (264 * 9)
    return -7 + to_db((2**bits_per_element - 1) / (2 ** (64 / 432) - 1)).item()


def chatter(end):
    yield end.wait(ms=5)
    for _ in range(1500):
        end.send(None)
        yield end.wait(ms=0.1)


@pytest.mark.parametrize(("over_db", "loss_pct"), [(-1.23, 50), (0, 10), (1, 1), (6, 0)])
@pytest.mark.parametrize(("way", "mbps"), [("down", 10), ("down", 100), ("up", 10)])
def test_a_message_is_lost_by_its_sinr(way, mbps, over_db, loss_pct):
    # Down, nothing is sturdier than aggregation level 16. Up, the vehicle has 8 dB more power.
    level_db = needed_db(mbps) - 8 if way == "up" else max(needed_db(mbps), -10.12)
    scenario, values = cell([(0, 20), (5, level_db + over_db)]), {"protocol.control_mbps": mbps}
    hooks = {"at_rsu": chatter} if way == "down" else {"run_vehicle": chatter}
    row, _ = act(scenario, overrides=PATIENT | values, **hooks)
    spread_pct = np.sqrt(loss_pct * (100 - loss_pct) / 1500)
    assert row["control_loss_pct"] == pytest.approx(loss_pct, abs=3.5 * spread_pct)


def test_report_loss_pct_is_lost_once_on_the_uplink_at_any_sinr():
    values = QUIET | {"protocol.report_loss_pct": 20}
    assert act(cell(20), chatter, values)[0]["control_loss_pct"] == 0
    row, _ = act(cell(20), overrides=values, run_vehicle=chatter)
    assert row["control_loss_pct"] == pytest.approx(20, abs=3)


def symbols_of(steps, overrides=None):
    """How many symbols of each use the link's own control took."""
    _, events = act(cell(20), steps, QUIET | (overrides or {}))
    own = events[(events["airtime_ns"] > 0) & (events["vehicle"] == "car_0")]
    return (
        (own.groupby("event", observed=True)["airtime_ns"].sum() / 1e6 / SYMBOL_MS)
        .round(1)
        .to_dict()
    )


@pytest.mark.parametrize(("bits", "symbols"), [(0, 1), (65, 1), (66, 2), (1000, 12)])
def test_a_message_takes_whole_symbols(bits, symbols):
    def at_rsu(link):  # a symbol holds 89 bits, and the header has 24
        yield link.send(None, bits=bits)

    assert symbols_of(at_rsu) == {"other": symbols}


@pytest.mark.parametrize(
    ("pilots", "form", "requests", "reports"),
    [(8, 1, 1, 1), (8, 4, 1, 1), (8, 5, 1, 2), (64, "all", 1, 16), (130, 1, 3, 3)],
)
def test_a_large_sweep_or_report_is_split_and_paid_for(pilots, form, requests, reports):
    def at_rsu(link):
        report = yield link.sweep([(0, 0)] * pilots, form)
        assert len(report.snr_db) == (pilots if form == "all" else form)

    found = symbols_of(at_rsu, {"cqi.step_db": 1})
    assert found == {"pilot": pilots, "other": requests, "feedback": reports}


@pytest.mark.parametrize(("period_ms", "symbols"), [(None, 10), (20, 4), (30, 4 * 7)])
def test_a_periodic_sweep_is_configured_once_as_long_as_it_keeps_its_period(period_ms, symbols):
    def at_rsu(link):
        for _ in range(7 if period_ms == 30 else 10):
            yield link.sweep([(0, 0)], period_ms=period_ms)
            yield link.tick(ms=20)

    assert symbols_of(at_rsu)["other"] == symbols  # a request has one, and a configuration four


@pytest.mark.parametrize(
    ("limit", "each"), [({}, 8), ({"pilots_per_slot": 2}, 2), ({"beam_changes_per_slot": 4}, 4)]
)
def test_a_sweep_takes_its_notice_its_slots_and_its_report(limit, each):
    seen = []

    def at_rsu(link):
        yield link.wait(ms=1)
        yield link.sweep([(0, 0)] * 32)
        seen.append(now_ms(link) - 1)

    values = {f"protocol.{key}": value for key, value in limit.items()}
    act(cell(20), at_rsu, QUIET | values | {"cqi.step_db": 1})
    # The pilots begin in the third slot; after the last come 28 symbols, the report and its delay.
    assert seen == near([(28 + 14 * (32 / each - 1) + each + 28 + 1) * SYMBOL_MS + 0.5])


@pytest.mark.parametrize(("control", "early"), [("standard", 16), ("ideal", 64)])
def test_each_pilot_sees_the_channel_at_its_own_time(control, early):
    seen = []

    def at_rsu(link):
        yield link.wait(ms=4.5)  # under NR, two slots of notice and two of pilots before the step
        seen.extend((yield link.sweep([(0, 0)] * 64, "all")).snr_db)

    act(cell([(0, 20), (5, 10)]), at_rsu, QUIET | {"protocol.control": control})
    assert seen == near(sorted(seen, reverse=True))
    assert np.sum(np.array(seen) > 15) == pytest.approx(early, abs=1)


def test_a_receive_beam_has_a_lasting_error_and_each_pilot_a_fresh_one():
    errors_db = []

    def at_rsu(link):
        errors_db.append((yield link.sweep([(0, 0)] * 16, "all")).snr_db - 20)

    values = {"protocol.gain_error_db": 2, "protocol.pilot_error_db": 0.5}
    values["mobility.vehicles"] = [{"x_m": n / 10, "y_m": 15} for n in range(200)]
    act(cell(20), at_rsu, QUIET | values | {"duration_s": 0.1})
    assert len(errors_db) == 200
    assert np.mean(errors_db, axis=1).std() == pytest.approx(2, rel=0.15)
    assert np.sqrt(np.var(errors_db, axis=1, ddof=1).mean()) == pytest.approx(0.5, rel=0.05)


def switch_ms(prepare, change, overrides=None):
    """How long the pair takes to change, from an order at 30 ms. `change` is added to the first."""
    seen = {}

    def at_rsu(link):
        yield link.wait(ms=1)
        pair = tuple((beam + step) % 4 for beam, step in zip(seen["first"], change, strict=True))
        yield from prepare(link, pair)
        yield link.wait(ms=30 - now_ms(link))
        link.use(pair)

    def on_board(vehicle):
        seen["first"] = vehicle.beams
        yield vehicle.wait(ms=30.0001)
        while vehicle.beams == seen["first"]:
            yield vehicle.wait(ms=0.005)
        seen["ms"] = now_ms(vehicle) - 30

    levels = {"cell.ssb_level": 0, "cell.receive_level": 0, "duration_s": 0.06}
    act(cell(30), at_rsu, ARRAYS | levels | (overrides or {}), run_vehicle=on_board)
    return pytest.approx(seen["ms"], abs=0.006)


def nothing(link, pair):
    yield from ()


def reported(link, pair):
    yield link.sweep([pair])


def just_reported(link, pair):
    yield link.wait(ms=27)
    yield link.sweep([pair])


def activated(link, pair):
    link.activate([pair[1]])
    yield from ()


def just_activated(link, pair):
    yield link.wait(ms=28)
    link.activate([pair[1]])


def pushed_out(link, pair):
    link.activate([(pair[1] + step) % 4 for step in range(3)])
    yield from ()


def test_the_rsu_changes_its_own_beam_at_once():
    assert switch_ms(nothing, (1, 0)) == 0


@pytest.mark.parametrize(
    ("prepare", "delay_ms"),
    [
        (reported, 0.7),  # DCI
        (activated, 0.7),
        (just_reported, 0.5 + 3),  # MAC-CE
        (nothing, 10 + 2),  # and the SSB at 40 ms
        (just_activated, 10 + 2),
        (pushed_out, 10 + 2),
    ],
)
def test_a_change_of_the_vehicles_beam_takes_the_time_of_dci_or_mac_ce(prepare, delay_ms):
    values = {"protocol.switch_delay_ms": 0.7, "protocol.active_beams": 2}
    assert switch_ms(prepare, (0, 1), values) == SYMBOL_MS + delay_ms


def test_the_ends_disagree_while_an_acknowledgement_is_lost():
    seen = []

    def on_board(vehicle):
        while True:
            if vehicle.beams not in seen:
                seen.append(vehicle.beams)
            yield vehicle.wait(ms=0.1)

    def at_rsu(link):
        yield link.wait(ms=5)
        link.use(tuple((beam + 1) % 4 for beam in seen[0]))

    # From 5 to 50 ms the downlink is 40 dB weaker, which only the uplink cannot bear.
    values = {"uplink.tx_power_dbm": -55, "cell.ssb_level": 0, "cell.receive_level": 0}
    scenario = cell([(0, 80), (5, 40), (50, 120)])
    act(scenario, at_rsu, ARRAYS | PATIENT | values, run_vehicle=on_board)
    (rsu, vehicle), between, last = seen
    assert between == (rsu, (vehicle + 1) % 4) and last == ((rsu + 1) % 4, between[1])


NEIGHBOURS = {"mobility.vehicles": [{"x_m": 0, "y_m": 15}, {"x_m": 20, "y_m": 15}]}


@pytest.mark.parametrize(("interference", "is_lost"), [(True, True), (False, False)])
def test_another_cells_data_drowns_a_message(interference, is_lost):
    got = []

    def at_rsu(link):
        if link.rsu.number == 0:
            yield link.wait(ms=10)
            got.append((yield link.send(None)))

    values = PATIENT | NEIGHBOURS | {"protocol.interference": interference, "duration_s": 0.015}
    act(cell(10, 40), at_rsu, values)
    assert len(got) == (not is_lost)


@pytest.mark.parametrize(("control", "share"), [("standard", 8 / 14), ("ideal", 0)])
def test_another_cells_pilots_disturb_data_for_their_share_of_the_slot(control, share):
    seen = []

    def at_rsu(link):
        link.use((0, 0), 0)
        yield link.wait(ms=1)
        link.probe(1, [(0, 0)] * 3000, report=0)  # the neighbour has no vehicle, so no data
        yield link.wait(ms=13)
        seen.append((yield link.sweep([(0, 0)])).interference_db)

    values = PATIENT | {"protocol.control": control, "duration_s": 0.02}
    act(cell(30, 10), at_rsu, values)
    assert seen == [pytest.approx(to_db(1 + share * from_db(10)), abs=0.05)]


@pytest.mark.parametrize(("level_db", "loss_pct"), [(-7.35, 10), (0, 0), (-20, 100)])
def test_802_11ads_control_needs_the_sensitivity_of_mcs_0(level_db, loss_pct):
    # −78 dBm, over the noise of 2.16 GHz at a noise figure of 10 dB.
    row, _ = act(cell(level_db), chatter, QUIET | WIGIG)
    assert row["control_loss_pct"] == pytest.approx(loss_pct, abs=2.7 * (loss_pct == 10) + 1e-9)


def test_802_11ads_uplink_has_the_vehicles_power():
    values = QUIET | WIGIG | {"uplink.tx_power_dbm": -30}
    assert act(cell(20), overrides=values, run_vehicle=chatter)[0]["control_loss_pct"] == 100


def test_802_11ad_tells_of_a_dead_beam_on_its_quasi_omni_fallback():
    failed_ms = []

    def at_rsu(link):
        report = yield link.sweep(link.codebook.pairs(), report="all")
        link.use(report.pairs[np.argmin(report.snr_db)])
        yield link.beam_failure()
        failed_ms.append(now_ms(link))

    act(cell(-5), at_rsu, WIGIG | {"rsu_antenna.columns": 8, "vehicle_antenna.columns": 8})
    assert failed_ms == [pytest.approx(13, abs=0.1)]  # the second CQI

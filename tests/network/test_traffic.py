import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from timelines import PARKED, STREET, simulate

from netsim.network.mac.traffic import ConstantRate, FileTransfers, Poisson, SensorFrames

SLOT_MS = 0.125
SLOT_BITS = 192_624  # 64QAM at 948/1024, on 11 symbols
# The oracle alone, at the top rate and with no delays: a server that takes SLOT_BITS in each slot.
SERVER = PARKED | {"radio": {"tx_power_dbm": 40}, "policies": {}, "bounds": ["oracle"]}
SERVER["rate"] = {"kind": "mcs", "dmrs_symbols": 2, "scheduling_slots": 0, "decode_us": 0}


def serve(duration_s, **traffic):
    return simulate(SERVER, {"duration_s": duration_s, "traffic": traffic})["runs"].loc["oracle"]


@pytest.mark.parametrize(("load", "slots"), [(0.3, 1), (0.7, 1), (0.5, 4)])
def test_poisson_packets_wait_as_in_a_slotted_m_d_1_queue(load, slots):
    rate_mbps = load * SLOT_BITS / SLOT_MS / 1e3
    run = serve(20, kind="poisson", rate_mbps=rate_mbps, packet_bits=slots * SLOT_BITS)
    # Half a slot to the next boundary, Pollaczek and Khinchine's wait, then the service.
    expected = 0.5 + slots * load / (2 * (1 - load)) + slots
    assert run["latency_mean_ms"] == pytest.approx(expected * SLOT_MS, rel=0.02)
    assert run["throughput_mbps"] == pytest.approx(rate_mbps, rel=0.02)


def test_latency_percentiles_of_lone_packets_are_uniform_over_a_slot():
    run = serve(5, kind="poisson", rate_mbps=1, packet_bits=100)
    for percent in (50, 95, 99):
        expected_ms = SLOT_MS * (4 / 14 + percent / 100)  # a block of four symbols
        assert run[f"latency_p{percent}_ms"] == pytest.approx(expected_ms, rel=0.015)
    assert run["deadline_miss_pct"] == 0


def test_a_full_queue_drops_the_excess_and_bounds_the_delay():
    rate_mbps = 2 * SLOT_BITS / SLOT_MS / 1e3
    run = serve(
        1, kind="constant_rate", rate_mbps=rate_mbps, packet_bits=SLOT_BITS, queue_packets=20
    )
    assert run["throughput_mbps"] == pytest.approx(rate_mbps / 2, rel=1e-3)
    assert run["deadline_miss_pct"] == pytest.approx(50, abs=0.2)
    assert 20 * SLOT_MS * 0.98 < run["latency_p99_ms"] < 21 * SLOT_MS * 1.02


@pytest.mark.parametrize(("deadline_slots", "missed_pct"), [(10, 100), (11, 0)])
def test_a_frame_of_ten_slots_needs_a_deadline_of_eleven(deadline_slots, missed_pct):
    run = serve(
        1, kind="sensor_frames", period_ms=10, frame_kbytes=10 * SLOT_BITS / 8e3,
        deadline_ms=deadline_slots * SLOT_MS,
    )  # fmt: skip
    assert run["deadline_miss_pct"] == missed_pct
    # Nine tenths of each late frame were sent, and are of no use.
    delivered_mbps = (1 - missed_pct / 100) * 10 * SLOT_BITS / 10e3
    assert run["throughput_mbps"] == pytest.approx(delivered_mbps, rel=0.011)


def test_a_file_that_cannot_be_dropped_counts_as_it_is_sent():
    run = serve(0.1, kind="file_transfers", files_per_s=1e4, file_mbytes=1e3)
    assert run["throughput_mbps"] == pytest.approx(SLOT_BITS / SLOT_MS / 1e3, rel=0.01)


@pytest.mark.parametrize(
    "traffic",
    [
        {"kind": "constant_rate", "rate_mbps": 300, "queue_packets": 50},
        {"kind": "poisson", "rate_mbps": 200, "deadline_ms": 3},
        {"kind": "file_transfers", "files_per_s": 60, "queue_packets": 3},
        {"kind": "sensor_frames", "period_ms": 20, "frame_kbytes": 900, "deadline_ms": 15},
    ],
    ids=lambda traffic: traffic["kind"],
)
def test_bits_offered_are_delivered_dropped_or_queued(traffic):
    overrides = {
        "traffic": traffic,
        "duration_s": 1.5,
        "warmup_s": 0.2,
        "channel": {"kind": "ray_traced", "max_depth": 1, "diffraction": False},
        "rsus": [{"x_m": -20, "reach_m": 30}, {"x_m": 20, "reach_m": 30}],
        "protocol.tdd": "DDDSU",
        "association": {"kind": "ltm", "error_db": 10, "time_to_trigger_ms": 0},
    }
    visits = simulate(STREET, overrides)["vehicles"]
    parts = visits[["delivered_bits", "dropped_bits", "queued_bits"]]
    assert (parts.sum(axis=1) == visits["offered_bits"]).all()
    assert (parts.sum() > 0).all() and visits["handovers"].sum() > 0


def test_every_policy_is_offered_the_same_packets():
    overrides = {"traffic": "poisson", "channel": "path_loss", "duration_s": 0.3}
    visits = simulate(STREET, overrides)["vehicles"]
    assert (visits.groupby("vehicle")["offered_bits"].nunique() == 1).all()
    assert visits["offered_bits"].nunique() > 1


@pytest.mark.parametrize(
    ("traffic", "mbps"),
    [
        (ConstantRate(rate_mbps=1), 1),
        (Poisson(rate_mbps=1), 1),
        (FileTransfers(files_per_s=100, file_mbytes=0.5), 400),
        (SensorFrames(period_ms=100, frame_kbytes=200), 16),
    ],
)
def test_each_model_offers_its_stated_rate(traffic, mbps):
    times_ns, bits = traffic.arrivals(7, 0, 200 * 10**9)
    assert len(times_ns) * bits / 200e6 == pytest.approx(mbps, rel=0.025)
    gaps = np.diff(times_ns)
    random = isinstance(traffic, Poisson | FileTransfers)
    assert gaps.std() / gaps.mean() == pytest.approx(float(random), abs=0.03)


@given(st.integers(0, 2**60), st.floats(0.01, 50), st.integers(1, 10**8 - 1))
def test_periodic_arrivals_do_not_depend_on_how_time_is_cut(seed, period_ms, cut_ns):
    frames = SensorFrames(period_ms=period_ms)
    parts = [frames.arrivals(seed, *span)[0] for span in ((0, cut_ns), (cut_ns, 10**8))]
    assert np.array_equal(np.concatenate(parts), frames.arrivals(seed, 0, 10**8)[0])


DRAWN = """
from netsim import Packets
import numpy as np

class Drawn(Packets):
    def arrivals(self, seed, start_ns, end_ns):
        rng = np.random.default_rng([seed, start_ns])
        return np.sort(rng.integers(start_ns, end_ns, (end_ns - start_ns) // 10**7)), 1000
"""


@pytest.mark.parametrize("kind", ["poisson", "file_transfers", "drawn.py:Drawn"])
def test_arrivals_do_not_depend_on_the_channel_step_or_the_duration(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "drawn.py").write_text(DRAWN)

    def series(step_ms, duration_s):
        values = {"traffic": kind, "channel.step_ms": step_ms, "duration_s": duration_s}
        samples = simulate(SERVER, values, sample_ns=10**7)["timeseries"]
        return samples["throughput_mbps"][:240].tolist()

    assert series(5, 3) == series(0.75, 3) == series(20, 3) == series(5, 2.5)
    assert any(series(5, 3))

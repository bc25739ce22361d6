"""NR's data slots: block errors, HARQ, link adaptation and the sharing of a slot."""

import numpy as np
import pytest
from link_kit import IDEAL_RECEIVER, SLOT_MS, SYMBOL_MS, Hold, blocks_sent, held, link, slot_by_slot
from timelines import simulate

from netsim import Policy
from netsim.radio.phy.transport_blocks import transport_block_bits

# 16QAM at 658/1024, whose code blocks need 8.2 dB, and 5.3 or 8.9 dB less in 2 or 4 transmissions.
MCS_16 = IDEAL_RECEIVER | {"fixed_mcs": 16}
SLOT_BITS = transport_block_bits(264 * 144, 4, 658 / 1024)
FULL_MBPS = SLOT_BITS / 125
DDDSU = {"protocol.tdd": "DDDSU"}


@pytest.mark.parametrize(
    ("combining", "snr_db", "transmissions"),
    [
        ("chase", 9, 1), ("chase", 6, 2), ("chase", 4.3, 3), ("chase", 2.9, 4),
        ("incremental", 3.6, 2), ("incremental", 0, 4),
    ],
)  # fmt: skip
def test_a_block_is_repeated_until_its_energy_is_enough(combining, snr_db, transmissions):
    run = held(link(snr_db, combining=combining, **MCS_16))
    assert run["transmissions_per_block"] == pytest.approx(transmissions, rel=0.01)
    assert run["throughput_mbps"] == pytest.approx(FULL_MBPS / transmissions, rel=0.01)
    assert run["residual_error_pct"] == 0


def test_a_block_is_given_up_after_its_last_transmission():
    run = held(link(4.3, combining="chase", most_transmissions=2, **MCS_16))
    assert run["throughput_mbps"] == 0
    assert run["residual_error_pct"] == pytest.approx(100, abs=1)


def test_blocks_fail_as_often_as_their_code_blocks_predict():
    run = held(link(8.2, **MCS_16), {"duration_s": 1})
    assert run["block_error_pct"] == pytest.approx(100 * (1 - 0.9**12), abs=4)


@pytest.mark.parametrize(("processes", "share"), [(1, 0.2), (3, 0.6), (5, 1)])
def test_too_few_processes_stall_the_link(processes, share):
    # A block, N1, the ACK and two slots to prepare are 14 + 20 + 1 + 28 symbols: five slots.
    run = held(link(20, harq_processes=processes, **MCS_16))
    assert run["throughput_mbps"] == pytest.approx(share * FULL_MBPS, rel=0.003)


def test_a_repeat_waits_for_the_uplink_of_the_tdd_pattern():
    # The uplink has symbols 54 to 69 of 70. Blocks of ten symbols in D, D, D and S are
    # answered in symbols 54, 54, 58 and 124, and the RSU needs two slots more.
    traffic = {"kind": "sensor_frames", "period_ms": 5.125, "frame_kbytes": 7.9}
    counts = slot_by_slot(link(6, **MCS_16), DDDSU | {"traffic": traffic}, blocks_sent)
    firsts, repeats = (np.flatnonzero(n) for n in np.diff(counts, axis=0, prepend=0).T)
    trips = {(first % 5, repeat - first) for first, repeat in zip(firsts, repeats, strict=False)}
    assert trips == {(0, 6), (1, 5), (2, 5), (3, 8)}


def test_a_repeat_in_a_short_slot_brings_only_its_share():
    # In DS a block of 12 data symbols has its repeat in 4: 1.25 dB with chase, and not 1.55 dB.
    overrides = {"protocol.tdd": "DS", "protocol.special_symbols": [6, 0, 8]}
    rate = {"combining": "chase", "harq_processes": 1, "scheduling_slots": 1, "ack_symbols": 0}
    energies = slot_by_slot(
        link(0, **MCS_16, **rate), overrides, lambda mac: mac.processes[0, 0]["energy"]
    )
    assert list(dict.fromkeys(energies[energies > 0]))[:2] == pytest.approx([1, 4 / 3], rel=0.01)


def test_the_outer_loop_learns_when_the_answer_arrives():
    class Bold(Policy):
        def run(self, link):
            link.use((0, 0), 20)
            yield from ()

    offsets_db = slot_by_slot(
        link(12), {"cqi.period_ms": None}, lambda mac: mac.ues[0]["olla_offset_db"], Bold()
    )
    assert offsets_db[:7].tolist() == [0, 0, 0, 0, 0, 0.5, 1]
    run = simulate(link(12), {"cqi.period_ms": None, "duration_s": 1, "warmup_s": 0.1}, [Bold()])
    assert run["runs"]["block_error_pct"].item() == pytest.approx(10, abs=0.5)


def test_the_rate_follows_the_4_bit_cqi_and_a_policy_sees_the_fine_level():
    class Watch(Policy):
        def run(self, link):
            link.use((0, 0))
            yield link.wait(ms=100)
            self.cqi_db = link.cqi_db

    # 64QAM at 616/1024 would work at 13 dB, but the CQI has only 567 and 666.
    run = simulate(link(13, **IDEAL_RECEIVER), {"warmup_s": 0.02}, [policy := Watch()])["runs"]
    expected_mbps = transport_block_bits(264 * 144, 6, 567 / 1024) / 125
    assert run["throughput_mbps"].item() == pytest.approx(expected_mbps)
    assert policy.cqi_db == pytest.approx(13, abs=0.01)


@pytest.mark.parametrize(("cars", "served"), [(4, 4), (6, 4)])
def test_small_packets_share_a_slot_by_symbols(cars, served):
    # Each takes a grant, a DMRS and one symbol of data, so four fit a slot.
    traffic = {"kind": "constant_rate", "rate_mbps": 8, "packet_bits": 1000, "queue_packets": 1}
    scenario = link(20, cars=cars, scheduling_slots=0, **MCS_16)
    run = simulate(scenario, {"traffic": traffic}, [Hold()])["runs"].loc["Hold"]
    assert run["throughput_mbps"] * cars == pytest.approx(8 * served, rel=0.002)
    assert run["data_airtime_pct"] == pytest.approx(100 * 12 / 14, rel=0.002)


def test_a_lone_packet_waits_for_preparation_its_symbols_and_decoding():
    traffic = {"kind": "sensor_frames", "period_ms": 1.001, "frame_kbytes": 0.1}
    run = held(link(20, **MCS_16), {"traffic": traffic, "duration_s": 0.5})
    assert run["latency_mean_ms"] == pytest.approx(2.5 * SLOT_MS + 3 * SYMBOL_MS + 0.1, abs=0.002)


def test_a_packet_that_waited_behind_an_expired_one_is_delivered():
    urgent = {"kind": "sensor_frames", "period_ms": 10, "frame_kbytes": 12, "deadline_ms": 1}
    patient = urgent | {"period_ms": 2.1, "frame_kbytes": 1, "deadline_ms": None}
    overrides = {"traffic": [urgent, patient]}
    stuck = slot_by_slot(
        link(8.2, most_transmissions=1, **MCS_16), overrides | {"duration_s": 1},
        lambda mac: mac.ues[0]["sent_bit"] > mac.ues[0]["head_bit"] and not mac.ues[0]["busy"],
    )  # fmt: skip
    assert not stuck.any()


def test_the_bits_of_a_lost_block_are_sent_anew():
    traffic = {"kind": "constant_rate", "rate_mbps": 50, "packet_bits": SLOT_BITS}
    run = held(link(8.3, most_transmissions=1, **MCS_16), {"traffic": traffic, "duration_s": 1})
    assert run["residual_error_pct"] > 5 and run["deadline_miss_pct"] == 0
    assert run["throughput_mbps"] == pytest.approx(50, rel=0.01)


def test_below_the_lowest_mcs_the_oracle_too_gets_through_by_repeats():
    rates_mbps = simulate(link(-2.5), {"bounds": ["oracle"]}, [Hold()])["runs"]["throughput_mbps"]
    half_mbps = transport_block_bits(264 * 144, 2, 120 / 1024) / 125 / 2
    assert rates_mbps.tolist() == pytest.approx([half_mbps] * 2, rel=0.01)

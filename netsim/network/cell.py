"""The settings of an NR cell's own procedures, and the beams of its SSBs."""

from typing import Literal, NamedTuple

import numpy as np

from netsim.base.settings import Setting, Settings
from netsim.network.protocol import Protocol
from netsim.radio.antennas.codebook import BeamSet, Codebook
from netsim.radio.phy.nr import SLOT_NS, SYMBOLS_PER_SLOT

SSB_SYMBOLS = 4
# Case D of TS 38.213 §4.1, for 120 kHz.
SSB_START_SYMBOLS = [s + 28 * n for n in range(19) if n % 5 != 4 for s in (4, 8, 16, 20)]


class SsbBeams(NamedTuple):
    """One burst."""

    rsu: list[int]  # a beam for each SSB
    vehicle: list[int]  # a vehicle hears each burst on the next of these
    start_symbols: list[int]  # of each SSB


class Cell(Settings):
    """NR's own procedures, alike for every policy. The timers are typical, not the longest."""

    ssb_period_ms: Literal[5, 10, 20, 40, 80, 160] = Setting(20, "Between SSB bursts.")
    ssb_level: int = Setting(2, "Codebook level of the SSBs; 0 is the narrowest.", ge=0)
    receive_level: int = Setting(2, "Level of the vehicle's beams, one tried per burst.", ge=0)
    tilt_deg: float = Setting(
        45, "Bursts leave out the beams that are more than this steeper than the flattest.", ge=0
    )
    candidate_snr_db: float = Setting(-6, "An SSB below this is not asked for.", ge=-30, le=60)
    access_period_ms: float = Setting(10, "Between random access occasions.", ge=0.125, le=160)
    most_preambles: int = Setting(10, "A recovery fails after this many.", ge=1, le=200)
    setup_ms: float = Setting(10, "From a first random access to the link.", ge=0, le=1e4)
    monitor_period_ms: float = Setting(10, "Between checks of the beam in use.", ge=2, le=1000)
    beam_failure_snr_db: float = Setting(-7, "A lower SINR is a failure instance.", ge=-60, le=60)
    failure_instances: int = Setting(4, "So many in a row start a recovery.", ge=1, le=10)
    out_of_sync_snr_db: float = Setting(-11, "Qout.", ge=-60, le=60)
    in_sync_snr_db: float = Setting(-3, "Qin: one check above it stops T310.", ge=-60, le=60)
    n310: int = Setting(10, "Checks in a row below Qout that start T310.", ge=1, le=20)
    t310_ms: float = Setting(1000, "The radio link fails when it runs out.", ge=0, le=6000)
    reestablishment_ms: float = Setting(50, "`setup_ms`, after a failure.", ge=0, le=1e4)
    preparation_ms: float = Setting(70, "From a handover's report to its order.", ge=0, le=1e4)
    t304_ms: float = Setting(200, "A handover fails if its access takes longer.", ge=0, le=1e4)

    def ssb_beams(self, codebook: Codebook, protocol: Protocol) -> SsbBeams | None:
        """None if the beams do not fit into the downlink of one burst."""
        starts = SSB_START_SYMBOLS
        if protocol.tdd is not None:
            period, downlink, _ = (round(n * SYMBOLS_PER_SLOT / SLOT_NS) for n in protocol.frame_ns)
            starts = [start for start in starts if start % period + SSB_SYMBOLS <= downlink]
        beams = self._flat_beams(codebook.rsu, self.ssb_level)
        if len(beams) > len(starts):
            return None
        receivers = self._flat_beams(codebook.vehicle, self.receive_level)
        return SsbBeams(beams, receivers, starts[: len(beams)])

    def _flat_beams(self, end: BeamSet, level: int) -> list[int]:
        beams = end.beams(level)
        tilts_deg = np.abs(np.degrees(end.zenith_rad[beams]) - 90)
        return beams[tilts_deg <= tilts_deg.min() + self.tilt_deg].tolist()

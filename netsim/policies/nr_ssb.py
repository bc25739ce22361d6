"""NR's beam management in FR2: SSB bursts, CSI-RS refinement, and beam failure recovery."""

import math
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from netsim import InputError, Link, Policy, Process, Rsu, Setting, Vehicle
from netsim.base.units import to_db
from netsim.network.protocol import SYMBOLS_PER_SLOT, Protocol, ms_to_ns
from netsim.radio.antennas.codebook import BeamSet

SLOT_US = 125
SYMBOL_US = SLOT_US / SYMBOLS_PER_SLOT
SSB_SYMBOLS = 4
# Case D of TS 38.213 §4.1, for 120 kHz.
SSB_START_SYMBOLS = [s + 28 * n for n in range(19) if n % 5 != 4 for s in (4, 8, 16, 20)]

_RSRP_BITS, _DIFFERENCE_BITS = 7, 4
_LOWEST_RSRP_DBM, _HIGHEST_RSRP_DBM = -140, -44
_SUBCARRIER_HZ = 120e3
_PREAMBLE_SYMBOLS = 2  # format A1, TS 38.211 Table 6.3.3.2-4
_RESPONSE_SLOTS = 4
_SHORTEST_INDICATION_MS = 2
_SPARE_DB = 10  # a vehicle right under an RSU is so near that it can spare this much gain

Count = Literal[1, 2, 3, 4, 5, 6, 8, 10]


def downlink_starts(protocol: Protocol) -> list[int]:
    """The SSB start symbols of which a TDD pattern leaves all four symbols to the downlink."""
    if protocol.tdd is None:
        return SSB_START_SYMBOLS
    period, downlink, _ = (round(ns / 1000 / SYMBOL_US) for ns in protocol.frame_ns)
    return [start for start in SSB_START_SYMBOLS if start % period + SSB_SYMBOLS <= downlink]


def l1_rsrp_dbm(levels_dbm: list[float]) -> list[int]:
    """What a report of falling levels conveys (TS 38.214 §5.2.1.4.3).

    The first has 7 bits in steps of 1 dB, and each other 4 bits in steps of 2 dB below it.
    """
    best_dbm = min(max(math.floor(levels_dbm[0]), _LOWEST_RSRP_DBM), _HIGHEST_RSRP_DBM)
    steps = [int((levels_dbm[0] - level_dbm) / 2) for level_dbm in levels_dbm]
    return [best_dbm - 2 * min(step, 2**_DIFFERENCE_BITS - 1) for step in steps]


class SsbReport(NamedTuple):
    """The strongest SSBs' beams, best first, and the vehicle's beam that heard the best."""

    beams: list[int]  # the RSU's
    rsrp_dbm: list[int]  # of each, as quantised for the report
    receive_beam: int  # the vehicle's


class Preamble(NamedTuple):
    """A request for recovery. Its occasion names an SSB."""

    beam: int  # the RSU's, of that SSB
    receive_beam: int  # the vehicle's, which heard it best


class NrSsb(Policy):
    """Broadcasts SSBs on wide beams, refines both ends on CSI-RS, and recovers from failures."""

    needs = frozenset({"shared_airtime"})

    ssb_period_ms: Literal[5, 10, 20, 40, 80, 160] = Setting(20, "Between bursts.")
    ssb_level: int = Setting(2, "Codebook level of the SSBs; 0 is the narrowest.", ge=0)
    receive_level: int = Setting(2, "Level of the vehicle's beams, one tried per burst.", ge=0)
    tilt_deg: float = Setting(
        45, "Bursts leave out the beams that are more than this steeper than the flattest.", ge=0
    )
    bursts_per_report: int = Setting(1, "Bursts between L1-RSRP reports.", ge=1, le=64)
    reported_beams: int = Setting(2, "SSBs in a report.", ge=1, le=4)
    window_db: float = Setting(2, "SSBs reported this near the best are refined too.", ge=0)
    refine_beams: int = Setting(4, "Narrow RSU beams tried for an SSB (P-2).", ge=1, le=64)
    receive_beams: int = Setting(8, "Narrow vehicle beams tried after that (P-3).", ge=1, le=64)
    refine_period_ms: float = Setting(120, "Longest time between refinements.", ge=0)
    drop_db: float = Setting(2, "A CQI this far below its peak also starts one.", ge=0)
    failure_instances: Count = Setting(4, "Pilots in outage that declare a beam failure.")
    failure_timer: Count = Setting(2, "CQI periods without one that reset their count.")
    access_period_ms: float = Setting(10, "Between random access occasions.", ge=0.125, le=160)

    def prepare(self) -> None:
        protocol, codebook = self.deployment.protocol, self.deployment.codebook
        if protocol.slot_us != SLOT_US:
            raise InputError(f"its SSB pattern is for 120 kHz: set protocol.slot_us to {SLOT_US}")
        if protocol.tdd and ms_to_ns(self.ssb_period_ms) % protocol.frame_ns[0]:
            raise InputError(f"ssb_period_ms must be a whole number of {protocol.tdd} patterns")
        self._ssbs = self._flat_beams(codebook.rsu, self.ssb_level)
        self._receivers = self._flat_beams(codebook.vehicle, self.receive_level).tolist()
        starts = downlink_starts(protocol)
        if len(self._ssbs) > len(starts):
            raise InputError(
                f"a burst holds {len(starts)} SSBs here, and the RSU's codebook has "
                f"{len(self._ssbs)} beams at ssb_level {self.ssb_level}; it needs a wider level"
            )
        self._offsets_us = [start * SYMBOL_US for start in starts[: len(self._ssbs)]]
        self._bursts = [codebook.cross(self._ssbs, [beam]).tobytes() for beam in self._receivers]
        self._narrow_rsu = {
            ssb: codebook.rsu.nearest(ssb, self.refine_beams, 0).tolist()
            for ssb in codebook.rsu.beams(self.ssb_level).tolist()
        }
        self._narrow_vehicle = {
            beam: codebook.vehicle.nearest(beam, self.receive_beams, 0)
            for beam in codebook.vehicle.beams(self.receive_level).tolist()
        }
        self._nadir = [self._nadir_pair(site.downtilt_deg) for site in self.deployment.sites]
        self._reported = min(self.reported_beams, len(self._ssbs))
        self._report_bits = (
            self._reported * (len(self._ssbs) - 1).bit_length()
            + _RSRP_BITS
            + (self._reported - 1) * _DIFFERENCE_BITS
            + (len(self._receivers) - 1).bit_length()
        )
        radio = self.deployment.radio  # RSRP is the power of one subcarrier
        self._noise_dbm = radio.noise_dbm + float(to_db(_SUBCARRIER_HZ / radio.bandwidth_hz))

    def _flat_beams(self, end: BeamSet, level: int) -> np.ndarray:
        beams = end.beams(level)
        tilts_deg = np.abs(np.degrees(end.zenith_rad[beams]) - 90)
        return beams[tilts_deg <= tilts_deg.min() + self.tilt_deg]

    def _nadir_pair(self, downtilt_deg: float) -> tuple[int, int] | None:
        """The wide pair for a vehicle right under an RSU, unless the bursts try it anyway."""

        def strongest(end: BeamSet, level: int, zenith_deg: float, tried: list[int]) -> int:
            beams, azimuth_rad = end.beams(level), math.radians(end.antenna.facings_deg[0])
            gains_db = end.gains_db(azimuth_rad, math.radians(zenith_deg))[0, beams]
            return int(beams[np.argmax(gains_db + _SPARE_DB * np.isin(beams, tried))])

        codebook, ssbs = self.deployment.codebook, self._ssbs.tolist()
        down = strongest(codebook.rsu, self.ssb_level, 180 - downtilt_deg, ssbs)
        up = strongest(codebook.vehicle, self.receive_level, 0, self._receivers)
        return None if down in ssbs and up in self._receivers else (down, up)

    def run_rsu(self, rsu: Rsu) -> Process:
        burst = self._ssbs, self._offsets_us, SSB_SYMBOLS * SYMBOL_US
        rsu.transmit(*burst)
        while True:
            rsu.transmit(*burst, after_ms=self.ssb_period_ms)  # ahead, so that nothing displaces it
            yield rsu.tick(ms=self.ssb_period_ms)

    def run(self, link: Link) -> Process:
        refined: list[int] = []  # the SSBs around which the beam in use was found
        due_s, peak_db = 0.0, -math.inf
        while True:
            message = yield link.receive()
            if isinstance(message, Preamble):
                yield link.wait(ms=_RESPONSE_SLOTS * SLOT_US / 1000)
                link.use((message.beam, message.receive_beam))
                refined = [message.beam]
            else:
                cqi_db = -math.inf if link.cqi_db is None else link.cqi_db
                peak_db = max(peak_db, cqi_db)
                holds = message.beams[0] in refined and cqi_db >= peak_db - self.drop_db
                if holds and link.now_s < due_s:
                    continue
                least_dbm = message.rsrp_dbm[0] - self.window_db
                levels = zip(message.beams, message.rsrp_dbm, strict=True)
                refined = [beam for beam, level_dbm in levels if level_dbm >= least_dbm]
            # Reports come just after bursts, so half a period of slack keeps to the stated one.
            due_s = link.now_s + (self.refine_period_ms - self.ssb_period_ms / 2) / 1000
            yield from self._refine(link, refined, message.receive_beam)
            peak_db = -math.inf

    def _refine(self, link: Link, ssbs: list[int], receive_beam: int) -> Process:
        # Flat beams have a null straight down, so one more pilot looks there.
        nadir = self._nadir[link.rsu.number]
        best = yield from self._narrowed(link, ssbs, receive_beam, nadir)
        if nadir is not None and best == nadir:
            best = yield from self._narrowed(link, [nadir[0]], nadir[1], None)
        link.use(best)

    def _narrowed(
        self, link: Link, ssbs: list[int], receive_beam: int, rival: tuple[int, int] | None
    ) -> Process:
        """CSI-RS with repetition off finds the RSU's beam, then with it on the vehicle's."""
        cross = link.codebook.cross
        beams = list(dict.fromkeys(beam for ssb in ssbs for beam in self._narrow_rsu[ssb]))
        if len(beams) > 1:
            report = yield link.sweep(cross(beams, [receive_beam]))
            beams = [report.best.rsu]
        pairs = cross(beams, self._narrow_vehicle[receive_beam])
        return (yield link.sweep(pairs if rival is None else np.vstack([pairs, rival]))).best

    def run_vehicle(self, vehicle: Vehicle) -> Process:
        levels_db = np.full((len(self._receivers), len(self._ssbs)), -np.inf)
        vehicle.start(self._detect_failure(vehicle, levels_db))
        for burst in count():
            turn = burst % len(self._receivers)
            vehicle.listen(self._receivers[turn])
            heard = yield vehicle.next_pilots()
            while heard.swept.tobytes() != self._bursts[turn]:  # CSI-RS, which a sweep answers
                heard = yield vehicle.next_pilots()
            levels_db[turn] = heard.snr_db
            if burst % self.bursts_per_report == 0:
                vehicle.send(self._report(levels_db), bits=self._report_bits)

    def _report(self, levels_db: np.ndarray) -> SsbReport:
        """From the latest level of each SSB on each of the vehicle's beams."""
        best_db = levels_db.max(axis=0)
        order = best_db.argsort()[: -self._reported - 1 : -1]
        return SsbReport(
            self._ssbs[order].tolist(),
            l1_rsrp_dbm([level_db + self._noise_dbm for level_db in best_db[order].tolist()]),
            self._receivers[levels_db[:, order[0]].argmax()],
        )

    def _detect_failure(self, vehicle: Vehicle, levels_db: np.ndarray) -> Process:
        """Beam failure detection and the request for recovery, TS 38.321 §5.17."""
        period_ms = max(self.deployment.cqi.period_ms or 0, _SHORTEST_INDICATION_MS)
        instances, last = 0, -math.inf
        while True:
            yield vehicle.next_cqi(below_db=self.deployment.mcs_table.outage_db)
            period = vehicle.now_s * 1000 // period_ms
            if period == last:
                continue
            instances = instances + 1 if period - last <= self.failure_timer else 1
            last = period
            if instances == self.failure_instances:
                yield vehicle.wait(ms=-vehicle.now_s * 1000 % self.access_period_ms)
                report = self._report(levels_db)
                preamble = Preamble(report.beams[0], report.receive_beam)
                yield vehicle.send(preamble, airtime_us=_PREAMBLE_SYMBOLS * SYMBOL_US)
                last = -math.inf

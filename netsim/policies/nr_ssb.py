"""The vendor's part of NR's beam management: when and what to refine, from the cell's SSBs."""

import math
from itertools import count
from typing import NamedTuple

import numpy as np

from netsim import InputError, Link, Policy, Process, Setting, Vehicle
from netsim.base.units import to_db
from netsim.radio.antennas.codebook import BeamSet

_RSRP_BITS, _DIFFERENCE_BITS = 7, 4
_LOWEST_RSRP_DBM, _HIGHEST_RSRP_DBM = -140, -44
_SUBCARRIER_HZ = 120e3
_SPARE_DB = 10  # a vehicle right under an RSU is so near that it can spare this much gain
_MOVED = "The cell's: null, or the same as under `cell`."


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


class NrSsb(Policy):
    """Has the cell's SSBs reported, and refines both ends on CSI-RS."""

    needs = frozenset({"shared_airtime", "ssb"})

    bursts_per_report: int = Setting(1, "Bursts between L1-RSRP reports.", ge=1, le=64)
    reported_beams: int = Setting(2, "SSBs in a report.", ge=1, le=4)
    window_db: float = Setting(2, "SSBs reported this near the best are refined too.", ge=0)
    refine_beams: int = Setting(4, "Narrow RSU beams tried for an SSB (P-2).", ge=1, le=64)
    receive_beams: int = Setting(8, "Narrow vehicle beams tried after that (P-3).", ge=1, le=64)
    refine_period_ms: float = Setting(120, "Longest time between refinements.", ge=0)
    drop_db: float = Setting(2, "A CQI this far below its peak also starts one.", ge=0)
    ssb_period_ms: float | None = Setting(None, _MOVED)
    ssb_level: int | None = Setting(None, _MOVED)
    receive_level: int | None = Setting(None, _MOVED)
    tilt_deg: float | None = Setting(None, _MOVED)
    failure_instances: int | None = Setting(None, _MOVED)
    access_period_ms: float | None = Setting(None, _MOVED)
    failure_timer: int = Setting(2, "Only 2: the cell counts failure instances in a row.")

    def prepare(self) -> None:
        cell, codebook, beams = self.deployment.cell, self.deployment.codebook, self.deployment.ssbs
        for name, cells in cell:
            if (value := getattr(self, name, None)) not in (None, cells):
                raise InputError(
                    f"{name} is the cell's, for all policies: set cell.{name}: {value:g}"
                )
        if self.failure_timer != 2:
            raise InputError("remove failure_timer; cell.failure_instances are counted in a row")
        if beams is None:
            raise InputError(
                "it needs the cell's SSBs: set protocol.slot_us to 125, use no beam log, and "
                "choose a cell.ssb_level wide enough for its beams to fit a burst"
            )
        self._cell, self._ssbs, self._receivers = cell, np.array(beams.rsu), beams.vehicle
        self._narrow_rsu = {
            ssb: codebook.rsu.nearest(ssb, self.refine_beams, 0).tolist()
            for ssb in codebook.rsu.beams(self._cell.ssb_level).tolist()
        }
        self._narrow_vehicle = {
            beam: codebook.vehicle.nearest(beam, self.receive_beams, 0)
            for beam in codebook.vehicle.beams(self._cell.receive_level).tolist()
        }
        self._nadir = [
            self._nadir_pair(site.panel_downtilt_deg(0)) for site in self.deployment.sites
        ]
        self._reported = min(self.reported_beams, len(self._ssbs))
        self._report_bits = (
            self._reported * (len(self._ssbs) - 1).bit_length()
            + _RSRP_BITS
            + (self._reported - 1) * _DIFFERENCE_BITS
            + (len(self._receivers) - 1).bit_length()
        )
        radio = self.deployment.radio  # RSRP is the power of one subcarrier
        self._noise_dbm = radio.noise_dbm + float(to_db(_SUBCARRIER_HZ / radio.bandwidth_hz))

    def _nadir_pair(self, downtilt_deg: float) -> tuple[int, int] | None:
        """The wide pair for a vehicle right under an RSU, unless the bursts try it anyway."""

        def strongest(end: BeamSet, level: int, zenith_deg: float, tried: list[int]) -> int:
            beams, azimuth_rad = end.beams(level), math.radians(end.antenna.facings_deg[0])
            gains_db = end.gains_db(azimuth_rad, math.radians(zenith_deg))[0, beams]
            return int(beams[np.argmax(gains_db + _SPARE_DB * np.isin(beams, tried))])

        codebook, ssbs = self.deployment.codebook, self._ssbs.tolist()
        down = strongest(codebook.rsu, self._cell.ssb_level, 180 - downtilt_deg, ssbs)
        up = strongest(codebook.vehicle, self._cell.receive_level, 0, self._receivers)
        return None if down in ssbs and up in self._receivers else (down, up)

    def run(self, link: Link) -> Process:
        refined: list[int] = []  # the SSBs around which the beam in use was found
        due_s, peak_db, in_use = 0.0, -math.inf, None  # a recovery changes the pair
        while True:
            message = yield link.receive()
            cqi_db = -math.inf if link.cqi_db is None else link.cqi_db
            peak_db = max(peak_db, cqi_db)
            holds = message.beams[0] in refined and cqi_db >= peak_db - self.drop_db
            if holds and link.now_s < due_s and link.pair == in_use:
                continue
            least_dbm = message.rsrp_dbm[0] - self.window_db
            levels = zip(message.beams, message.rsrp_dbm, strict=True)
            refined = [beam for beam, level_dbm in levels if level_dbm >= least_dbm]
            # Reports come just after bursts, so half a period of slack keeps to the stated one.
            due_s = link.now_s + (self.refine_period_ms - self._cell.ssb_period_ms / 2) / 1000
            yield from self._refine(link, refined, message.receive_beam)
            peak_db, in_use = -math.inf, link.pair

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
        for burst in count():
            levels_db = yield vehicle.next_ssbs()
            if burst % self.bursts_per_report == 0:
                yield vehicle.send(self._report(levels_db), bits=self._report_bits)

    def _report(self, levels_db: np.ndarray) -> SsbReport:
        """From the latest level of each SSB on each of the vehicle's beams."""
        best_db = levels_db.max(axis=0)
        order = best_db.argsort()[: -self._reported - 1 : -1]
        return SsbReport(
            self._ssbs[order].tolist(),
            l1_rsrp_dbm([level_db + self._noise_dbm for level_db in best_db[order].tolist()]),
            self._receivers[levels_db[:, order[0]].argmax()],
        )

"""The sector level sweep of IEEE 802.11ad."""

from netsim import Beam, InputError, Link, Pair, Policy, Process, Setting, Vehicle
from netsim.radio.antennas.codebook import BeamSet
from netsim.radio.phy.wigig import CONTROL_SNR_DB, quasi_omni

SSW_US, FEEDBACK_US = 14.909, 18.255  # SSW-Feedback and SSW-ACK are equally long
SBIFS_US, MBIFS_US = 1, 9
LBIFS_US = SSW_US + 2 * SBIFS_US
_MOST_SECTORS_PER_PANEL, _MOST_SECTORS = 64, 128


def exchange_us(frames: int, panel_pairs: int = 1) -> float:
    """Both ends' sweeps, of `frames` in all, with the feedback and its acknowledgement."""
    changes = 2 * (panel_pairs - 1)  # of panel within a sweep, which take the long gap
    gaps_us = (frames - 2 - changes) * SBIFS_US + changes * LBIFS_US + 3 * MBIFS_US
    return frames * SSW_US + 2 * FEEDBACK_US + gaps_us


class WigigSls(Policy):
    """Each end sweeps its sectors while the other listens quasi-omni, link by link."""

    period_ms: float = Setting(102.4, "Between sweeps; by default a beacon interval.", ge=0.01)
    level: int = Setting(0, "Codebook level of the sectors; 0 is the narrowest.", ge=0)
    on_failure: bool = Setting(True, "Also sweep when the beam fails, once a period at most.")

    def prepare(self) -> None:
        codebook, pilot_us = self.deployment.codebook, self.deployment.protocol.pilot_us
        if pilot_us > SSW_US + SBIFS_US:
            raise InputError(
                f"a sector takes {SSW_US + SBIFS_US:g} µs, so protocol.pilot_us can be no more"
            )
        rsu_sectors, rsu_omnis = self._patterns(codebook.rsu, "rsu_antenna")
        sectors, omnis = self._patterns(codebook.vehicle, "vehicle_antenna")
        initiator = [Pair(sector, omni) for omni in omnis for sector in rsu_sectors]
        responder = [Pair(omni, sector) for omni in rsu_omnis for sector in sectors]
        self._frames, self._turn = initiator + responder, len(initiator)
        total_us = exchange_us(len(self._frames), len(rsu_omnis) * len(omnis))
        self._rest_us = total_us - len(self._frames) * pilot_us

    def _patterns(self, end: BeamSet, key: str) -> tuple[list[int], list[int] | list[Beam]]:
        """One end's sectors, and the quasi-omni pattern of each of its panels."""
        sectors, antenna = end.beams(self.level).tolist(), end.antenna
        if len(sectors) == 1:
            return sectors, sectors
        if antenna.provides.isdisjoint({"weights", "quasi_omni"}):
            raise InputError(
                f"it listens on one element, which a '{antenna.kind}' {key} lacks; use `planar`, "
                "or `measured` with one quasi-omni beam as its last level"
            )
        if len(sectors) > min(_MOST_SECTORS_PER_PANEL * antenna.panels, _MOST_SECTORS):
            raise InputError(
                f"802.11ad allows {_MOST_SECTORS_PER_PANEL} sectors a panel and {_MOST_SECTORS} "
                f"in all, and {key} has {len(sectors)} at level {self.level}; raise `level`"
            )
        return sectors, quasi_omni(end)

    def run(self, link: Link) -> Process:
        while True:
            yield from self._train(link)
            tick = link.tick(ms=self.period_ms)
            if self.on_failure and tick not in (yield tick | link.beam_failure()):
                yield from self._train(link)
            yield tick

    def _train(self, link: Link) -> Process:
        link.sweep(self._frames, report=0)
        pair = yield link.receive()
        if pair is not None:
            link.use(pair)

    def run_vehicle(self, vehicle: Vehicle) -> Process:
        # The channel is reciprocal, so the responder's sweep is measured here too.
        while True:
            levels_db = (yield vehicle.next_pilots()).snr_db
            down, up = levels_db[: self._turn].argmax(), levels_db[self._turn :].argmax()
            up += self._turn
            decoded = min(levels_db[down], levels_db[up]) >= CONTROL_SNR_DB
            pair = Pair(self._frames[down].rsu, self._frames[up].vehicle) if decoded else None
            vehicle.send(pair, airtime_us=self._rest_us)

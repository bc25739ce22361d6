"""What vehicles hear of the cells' SSB bursts. It is the same in every network."""

import math

import numpy as np
import simpy

from netsim.base.jit import fixed_kernel
from netsim.base.units import from_db
from netsim.network.cell import SSB_SYMBOLS, SsbBeams
from netsim.network.clock import SENSING, Clock, Process
from netsim.network.control.measuring import measured_snr, measurement_config
from netsim.network.deployment import Deployment
from netsim.network.mac.mac import Mac
from netsim.network.protocol import ms_to_ns
from netsim.radio.phy.nr import SYMBOL_NS
from netsim.radio.power import NO_FIELDS, PathArrays, sweep_snrs
from netsim.world.sites import Site


def _cell_numbers(sites: list[Site]) -> np.ndarray:
    """A small number for each RSU, such that no two that reach one place share theirs."""
    numbers: list[int] = []
    for site in sites:
        taken = {
            number
            for number, other in zip(numbers, sites, strict=False)
            if math.hypot(site.x_m - other.x_m, site.y_m - other.y_m)
            <= site.reach_m + other.reach_m
        }
        numbers.append(min(set(range(len(taken) + 1)) - taken))
    return np.array(numbers)


class SsbReceivers:
    """Each UE hears a burst on one of its wide beams, in turn, and keeps the latest levels."""

    def __init__(
        self, clock: Clock, mac: Mac, deployment: Deployment, beams: SsbBeams, seed: int
    ) -> None:
        """`mac` is any network's: all have the same UEs in the same rows."""
        self._clock, self._mac, self.beams = clock, mac, beams
        self._config, self._numbers = (
            measurement_config(deployment, seed),
            _cell_numbers(deployment.sites),
        )
        self._least_snr = from_db(deployment.cell.candidate_snr_db)
        self.pairs = np.array([deployment.codebook.cross(beams.rsu, [v]) for v in beams.vehicle])
        shape = mac.most_ues, self._numbers.max() + 1, len(beams.vehicle)
        self._snrs = np.zeros((*shape, len(beams.rsu)))  # as measured
        self._strongest = np.zeros(shape)  # the true SNR of the best SSB on each receive beam
        self._next: simpy.Event | None = None
        clock.process(self._listen(ms_to_ns(deployment.cell.ssb_period_ms)))

    def arrive(self, ue_index: int) -> None:
        """A new UE has heard nothing, unless it is there from the start."""
        self._snrs[ue_index] = self._strongest[ue_index] = 0
        for turn in range(len(self.pairs) * (self._clock.now_ns == 0)):
            self._hear(np.array([ue_index]), turn)

    def next_burst(self) -> simpy.Event:
        """The end of the next burst."""
        self._next = self._next or simpy.Event(self._clock)
        return self._next

    def snrs(self, ue_index: int, rsu: int) -> np.ndarray:
        """A cell's latest measurements `[receive beam, SSB]`; 0 where there is none."""
        return self._snrs[ue_index, self._numbers[rsu]]

    def cell_snr(self, ue_index: int, rsu: int) -> float:
        """The true SNR that a cell's best SSB had when it was last heard."""
        return max(self._strongest[ue_index, self._numbers[rsu]].tolist())

    def candidate(self, ue_index: int, rsu: int) -> tuple[tuple[int, int], float] | None:
        """The best SSB's pair and its level in dB, if it is good enough to ask for."""
        snrs = self.snrs(ue_index, rsu)
        turn, ssb = divmod(int(snrs.argmax()), snrs.shape[1])
        if snrs[turn, ssb] < self._least_snr:
            return None
        return (self.beams.rsu[ssb], self.beams.vehicle[turn]), 10 * math.log10(snrs[turn, ssb])

    def _listen(self, period_ns: int) -> Process:
        length_ns, burst = (self.beams.start_symbols[-1] + SSB_SYMBOLS) * SYMBOL_NS, 0
        while True:
            yield self._clock.at(burst * period_ns + length_ns, SENSING)
            self._hear(np.array(self._mac.present, np.int64), burst % len(self.pairs))
            if self._next is not None:
                self._next.succeed()
            self._next, burst = None, burst + 1

    def _hear(self, ue_indices: np.ndarray, turn: int) -> None:
        mac, block = self._mac, self._mac.block
        _hear_burst(
            self._config, block.arrays, block.channels, block.rsus, mac.step, mac.orders,
            ue_indices, self._numbers, self.pairs[turn], turn, self._clock.now_ns, self._snrs,
            self._strongest, NO_FIELDS,
        )  # fmt: skip


@fixed_kernel
def _hear_burst(
    configs: np.ndarray,
    arrays: PathArrays,
    channels: np.ndarray,
    rsus: np.ndarray,
    step: int,
    ues: np.ndarray,
    ue_indices: np.ndarray,
    cell_numbers: np.ndarray,
    pairs: np.ndarray,
    turn: int,
    now_ns: int,
    snrs: np.ndarray,
    strongest: np.ndarray,
    no_fields: np.ndarray,
) -> None:
    for ue_index in ue_indices:
        ue = ues[ue_index]
        snrs[ue_index, :, turn], strongest[ue_index, :, turn] = 0.0, 0.0
        for link_index in range(ue.first_link, ue.end_link):
            channel, cell = channels[link_index, step], cell_numbers[rsus[link_index]]
            if not channel.in_reach:
                continue
            heard = snrs[ue_index, cell, turn]
            sweep_snrs(arrays, channel, pairs, heard, no_fields)
            for ssb in range(len(pairs)):
                strongest[ue_index, cell, turn] = max(strongest[ue_index, cell, turn], heard[ssb])
                draw = -1 - ssb - 64 * (turn + 64 * rsus[link_index])
                heard[ssb] = measured_snr(
                    configs[0], arrays, heard[ssb], pairs[ssb, 1], 0.0, ue.vehicle, now_ns, draw
                )

"""Every beam pair's power beside what an RSU knows, without running a network."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netsim.base.units import NS_PER_S, to_db
from netsim.learning.beam_sets import ssb_pairs
from netsim.network.control.measuring import measure_sweep, measurement_config
from netsim.network.messages import Positions
from netsim.network.protocol import ms_to_ns
from netsim.network.sensing.positions import Positioning, Receivers, heard_within
from netsim.radio.block import ChannelSampler
from netsim.radio.power import NO_FIELDS, sweep_snrs
from netsim.scenario.model import ScenarioModel
from netsim.world.sites import World

_BLOCK_STEPS = 20  # drops do not share vehicles, so a block's cost grows with its length squared


class Snapshot(NamedTuple):
    """One link at one instant."""

    time_ns: int
    vehicle: int
    rsu: int
    blocked: bool
    snr_db: np.ndarray  # of each narrow pair
    reported_db: np.ndarray  # the same from a sweep: noisy and quantised
    ssb_db: np.ndarray  # likewise, of each of `ssb_pairs`


def snapshots(built: ScenarioModel, world: World, seed: int) -> Iterator[Snapshot]:
    """Every link in reach at every channel step, by time."""
    scenario, codebook = built.scenario, built.deployment.codebook
    sampler = ChannelSampler(world, scenario.channel, scenario.radio, codebook, seed)
    narrow, step_ns = len(codebook.pairs()), scenario.channel.step_ns
    pairs = np.vstack([codebook.pairs(), ssb_pairs(built.deployment)])
    config = measurement_config(built.deployment, seed)
    snrs, best = np.empty(len(pairs)), np.empty(1, np.int64)
    steps = -(-scenario.whole_slots_ns(scenario.duration_s) // step_ns)
    for first in range(0, steps, _BLOCK_STEPS):
        block = sampler.block(first, min(_BLOCK_STEPS, steps - first))
        for step, link_index in np.argwhere(block.channels["in_reach"].T).tolist():
            time_ns, vehicle = (first + step) * step_ns, int(block.vehicles[link_index])
            channel, reported_db = block.channels[link_index, step], np.empty(len(pairs))
            measure_sweep(
                config, block.arrays, block.channels, link_index, step, pairs, 0, vehicle, time_ns,
                0.0, snrs, NO_FIELDS, best, reported_db, True,
            )  # fmt: skip
            sweep_snrs(block.arrays, channel, pairs, snrs, NO_FIELDS)
            rsu, blocked = int(block.rsus[link_index]), bool(channel["sight"])
            levels_db = to_db(snrs[:narrow]), reported_db[:narrow], reported_db[narrow:]
            yield Snapshot(time_ns, vehicle, rsu, blocked, *levels_db)


class Listener:
    """The position reports that RSUs hold at a snapshot. The receiver always sends its own."""

    def __init__(self, world: World, settings: Positioning, seed: int) -> None:
        self._world, self._reporter = world, Receivers(world, settings, seed)
        self._period_ns, self._delay_ns = ms_to_ns(settings.period_ms), ms_to_ns(settings.delay_ms)
        self._fix_ns, self._round = -1, np.empty(0)

    def heard(self, snapshot: Snapshot) -> tuple[Positions, int] | None:
        """The reports as of the snapshot, and the receiver's row; None before its first."""
        fix_ns = (snapshot.time_ns - self._delay_ns) // self._period_ns * self._period_ns
        if fix_ns < max(self._world.tracks.first_ns[snapshot.vehicle], 0):
            return None
        if fix_ns != self._fix_ns:
            self._fix_ns, self._round = fix_ns, self._reporter.round(fix_ns)
        reports = heard_within(self._round, *self._world.sites[snapshot.rsu].circle_m)
        row = int(reports["vehicle"].searchsorted(snapshot.vehicle))
        if snapshot.vehicle not in reports["vehicle"][row : row + 1]:
            reports = np.insert(reports, row, self._reporter.fix(snapshot.vehicle, fix_ns))
        positions = Positions(reports, fix_ns / NS_PER_S).at(snapshot.time_ns / NS_PER_S)
        positions.reports.flags.writeable = False  # as in a run, so that kernels compile once
        return positions, row

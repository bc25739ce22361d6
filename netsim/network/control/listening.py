"""A vehicle listening to pilots: from the channel to its own measurement, and to its report."""

from collections.abc import Sequence

import numpy as np
import simpy
from simpy.events import NORMAL

from netsim.base.units import NS_PER_S, to_db
from netsim.network.clock import LAST, Clock
from netsim.network.connection import Connection
from netsim.network.control.measuring import measure_sweep, measurement_config
from netsim.network.control.sweep import Sweep, SweepPlan
from netsim.network.deployment import Deployment
from netsim.network.events import announce
from netsim.network.mac.mac import Mac
from netsim.network.messages import Measurement, Report, pair_at
from netsim.radio.antennas.codebook import Beam, Codebook, Pair
from netsim.radio.power import FIRST_VIEW, NO_FIELDS, strongest_path, sweep_snrs


class Reading:
    """One vehicle's share of a sweep that is under way."""

    done = 0  # pilots so far

    def __init__(self, plan: SweepPlan, connection: Connection, answer: simpy.Event) -> None:
        self.connection, self.answer = connection, answer
        self.snrs = np.empty(plan.count)  # true ones, until the sweep is finished
        self.fields = np.empty(plan.count, np.complex128) if plan.form == "complex" else NO_FIELDS


class Listener:
    def __init__(self, clock: Clock, mac: Mac, deployment: Deployment, seed: int) -> None:
        self._clock, self._mac, self._codebook = clock, mac, deployment.codebook
        self._config = measurement_config(deployment, seed)
        self._suffers = mac.interferes and deployment.control != "ideal"

    def read(self, sweep: Sweep, reading: Reading, until: int) -> None:
        """Take the pilots before number `until` from the channel as it is now."""
        if reading.connection.is_open:
            channel = self._mac.channel(reading.connection.ue_index, sweep.neighbour)
            part, reading.done = slice(reading.done, until), until
            snrs, fields = reading.snrs[part], reading.fields[part]
            sweep_snrs(self._mac.block.arrays, channel, sweep.plan.beams[part], snrs, fields)

    def finish(self, sweep: Sweep, reading: Reading) -> Report:
        """Read the other pilots, and make the report. On board, the vehicle knows as they end."""
        mac, plan, connection = self._mac, sweep.plan, reading.connection
        block, link_index = mac.block, connection.orders["link_index"]
        start_s = sweep.start_ns / NS_PER_S
        if sweep.neighbour is not None:
            link_index = block.link_index(connection.vehicle, sweep.neighbour)
        is_heard_on_board = connection.has_onboard_process and sweep.neighbour is None
        ranking = np.empty(plan.ranked, np.int64)
        levels_db = np.empty(plan.count if plan.is_whole else plan.ranked)
        rise = mac.state.ues[connection.ue_index]["interference"] if self._suffers else 0.0
        best, best_db, rsu_beam, vehicle_beam = measure_sweep(
            self._config, block.arrays, block.channels, link_index, mac.step, plan.beams,
            reading.done, connection.vehicle, sweep.start_ns, rise, reading.snrs, reading.fields,
            ranking, levels_db, plan.is_whole or is_heard_on_board,
        )  # fmt: skip
        if is_heard_on_board:
            heard = Measurement(plan.pairs, to_db(reading.snrs), start_s)
            # Sweeps that take no time end together, and the vehicle must get to ask for each.
            end = self._clock.at(
                sweep.end_ns, NORMAL if sweep.end_ns > self._clock.now_ns else LAST
            )
            end.callbacks.append(lambda _: self._hear_on_board(connection, heard))
        return Report(
            plan.pairs,
            np.arange(plan.count) if plan.is_whole else ranking,
            levels_db,
            pair_at(plan.pairs, best) if type(plan.pairs) is list else Pair(rsu_beam, vehicle_beam),
            best_db,
            start_s,
            None if reading.fields is NO_FIELDS else reading.fields,
        )

    def hear_burst(self, connection: Connection, beams: Sequence[int], end_ns: int) -> None:
        """A policy's own burst starts now, and the vehicle hears it on its listening beam."""
        own = connection.listening_beam
        if own is None:
            own = connection.recent_pairs[-1].vehicle if connection.recent_pairs else 0
        is_off_grid = isinstance(own, Beam)
        pairs = [(b, own) for b in beams] if is_off_grid else Codebook.cross(list(beams), [own])  # type: ignore[list-item]
        sweep = Sweep(SweepPlan(self._codebook, pairs, 0), [connection])
        sweep.start_ns, sweep.end_ns = self._clock.now_ns, end_ns
        self.finish(sweep, Reading(sweep.plan, connection, self._clock.event()))

    def aimed(self, plan: SweepPlan, connection: Connection, level: int) -> SweepPlan:
        """The plan with its RSU beam pointed straight along the strongest path."""
        arrays, channel = self._mac.block.arrays, self._mac.channel(connection.ue_index)
        path = strongest_path(arrays, channel)
        azimuth_rad = float(arrays.rays[FIRST_VIEW, path]) if channel["count"] else 0.0
        return plan.aimed(self._codebook.rsu.steer(azimuth_rad, level=level))

    def _hear_on_board(self, connection: Connection, measurement: Measurement) -> None:
        if connection.next_pilots is not None:
            announce(self._clock, connection.next_pilots, measurement)
            connection.next_pilots = None

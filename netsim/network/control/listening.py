"""A vehicle listening to pilots: from the channel to its own measurement, and to its report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from simpy.events import NORMAL

from netsim.base.units import NS_PER_S, to_db
from netsim.network.clock import LAST, Clock
from netsim.network.connection import Connection
from netsim.network.control.measuring import measure_sweep, measurement_config
from netsim.network.control.sweep import Sweep
from netsim.network.deployment import Deployment
from netsim.network.events import announce
from netsim.network.mac.mac import Mac
from netsim.network.messages import Measurement, Report, pair_at
from netsim.radio.antennas.codebook import Beam, Codebook
from netsim.radio.power import FIRST_VIEW, NO_FIELDS, strongest_path, sweep_snrs


@dataclass(slots=True)
class Reading:
    """One vehicle's share of a sweep that is under way."""

    connection: Connection
    start_ns: int
    snrs: np.ndarray  # true ones, until the sweep is finished
    fields: np.ndarray  # empty unless they were asked for
    done: int = 0  # pilots so far


class Listener:
    def __init__(self, clock: Clock, mac: Mac, deployment: Deployment, seed: int) -> None:
        self._clock, self._mac, self._codebook = clock, mac, deployment.codebook
        self._config = measurement_config(deployment, seed)
        self._suffers = mac.interferes and deployment.control != "ideal"

    def begin(self, sweep: Sweep, connection: Connection) -> Reading:
        """The sweep's first pilot starts now."""
        if sweep.exact_level is not None and connection.is_open:
            self._aim(sweep, connection, sweep.exact_level)
        count = len(sweep.beams)
        fields = np.empty(count, np.complex128) if sweep.form == "complex" else NO_FIELDS
        return Reading(connection, self._clock.now_ns, np.empty(count), fields)

    def read(self, sweep: Sweep, reading: Reading, until: int) -> None:
        """Take the pilots before number `until` from the channel as it is now."""
        if reading.connection.is_open:
            channel = self._mac.channel(reading.connection.ue_index, sweep.neighbour)
            part, reading.done = slice(reading.done, until), until
            snrs, fields = reading.snrs[part], reading.fields[part]
            sweep_snrs(self._mac.block.arrays, channel, sweep.beams[part], snrs, fields)

    def finish(self, sweep: Sweep, reading: Reading, end_ns: int) -> Report:
        """Read the other pilots, and make the report. On board, the vehicle knows at `end_ns`."""
        mac, connection, now_ns = self._mac, reading.connection, self._clock.now_ns
        link_index, snrs = connection.orders["link_index"], reading.snrs
        if sweep.neighbour is not None:
            link_index = mac.block.link_index(connection.vehicle, sweep.neighbour)
        count, is_whole = len(sweep.beams), isinstance(sweep.form, str)
        ranking = np.empty(1 if is_whole else min(int(sweep.form) or 1, count), np.int64)
        levels_db = np.empty(count if is_whole else len(ranking))
        rise = mac.state.ues[connection.ue_index]["interference"] if self._suffers else 0.0
        measure_sweep(
            self._config, mac.block.arrays, mac.block.channels, link_index, mac.step, sweep.beams,
            reading.done, connection.vehicle, reading.start_ns, rise, snrs, reading.fields, ranking,
            levels_db,
        )  # fmt: skip
        if connection.has_onboard_process and sweep.neighbour is None:
            heard = Measurement(sweep.pairs, to_db(snrs), reading.start_ns / NS_PER_S)
            # Sweeps that take no time end together, and the vehicle must get to ask for each.
            end = self._clock.at(end_ns, NORMAL if end_ns > now_ns else LAST)
            end.callbacks.append(lambda _: self._hear_on_board(connection, heard))
        best = int(ranking[0])
        return Report(
            sweep.pairs,
            np.arange(count) if is_whole else ranking,
            levels_db,
            pair_at(sweep.pairs, best),
            float(levels_db[best if is_whole else 0]),
            reading.start_ns / NS_PER_S,
            reading.fields if len(reading.fields) else None,
        )

    def hear_burst(self, connection: Connection, beams: Sequence[int], end_ns: int) -> None:
        """A policy's own burst starts now, and the vehicle hears it on its listening beam."""
        own = connection.listening_beam
        if own is None:
            own = connection.recent_pairs[-1].vehicle if connection.recent_pairs else 0
        is_off_grid = isinstance(own, Beam)
        pairs = [(b, own) for b in beams] if is_off_grid else Codebook.cross(list(beams), [own])  # type: ignore[list-item]
        sweep = Sweep(self._codebook, [connection], pairs, 0)
        self.finish(sweep, self.begin(sweep, connection), end_ns)

    def _aim(self, sweep: Sweep, connection: Connection, level: int) -> None:
        """Point the sweep's RSU beam straight along the strongest path."""
        arrays, channel = self._mac.block.arrays, self._mac.channel(connection.ue_index)
        path = strongest_path(arrays, channel)
        azimuth_rad = float(arrays.rays[FIRST_VIEW, path]) if channel["count"] else 0.0
        beam = self._codebook.rsu.steer(azimuth_rad, level=level)
        sweep.pairs = [(beam, other) for other in sweep.beams[:, 1].tolist()]
        sweep.beams[:, 0] = beam.number

    def _hear_on_board(self, connection: Connection, measurement: Measurement) -> None:
        if connection.next_pilots is not None:
            announce(self._clock, connection.next_pilots, measurement)
            connection.next_pilots = None

"""Periodic L1-RSRP reports: after each SSB burst, a vehicle tells its strongest."""

from collections.abc import Callable
from functools import partial

import numpy as np
import simpy

from netsim.network.clock import Clock, Process
from netsim.network.connection import Connection
from netsim.network.control.channel import ControlChannel
from netsim.network.deployment import Deployment
from netsim.network.mac.state import UPLINK
from netsim.radio.phy.cqi import quantised_db


def report_ssbs(
    clock: Clock,
    control: ControlChannel,
    deployment: Deployment,
    connection: Connection,
    next_ssbs: Callable[[], simpy.Event],
) -> Process:
    """Keep `connection.ssb_report` up to date. A lost report is not repeated."""
    beams, cqi = deployment.ssbs, deployment.cqi
    assert beams is not None
    count = min(deployment.protocol.beams_per_report, len(beams.rsu))
    each_bits = (len(beams.rsu) - 1).bit_length() + cqi.value_bits
    length_ns = control.airtime_ns(count * each_bits + (len(beams.vehicle) - 1).bit_length())
    while connection.is_open:
        heard_db = yield next_ssbs()
        if not connection.is_open:
            return
        best_db, levels_db = heard_db.max(axis=0), np.full(len(beams.rsu), np.nan)
        strongest = (-best_db).argsort(kind="stable")[:count]
        levels_db[strongest] = [quantised_db(cqi.grid, db) for db in best_db[strongest].tolist()]
        report = levels_db, beams.vehicle[heard_db[:, strongest[0]].argmax()], clock.now_ns
        arrival = control.send(connection, UPLINK, length_ns, value=report, is_wanted=lambda: False)
        arrival.callbacks.append(partial(_keep, connection))


def _keep(connection: Connection, arrival: simpy.Event) -> None:
    connection.ssb_report = arrival.value or connection.ssb_report

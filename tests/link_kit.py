"""Parked cars on single antennas at a chosen SNR, the same both ways, with free control."""

import numpy as np
from timelines import PARKED, build, simulate

from netsim import Policy

SLOT_MS, SYMBOL_MS = 0.125, 0.125 / 14
FREE_CONTROL = {
    "control": "ideal", "control_mbps": None, "pilot_us": 0, "report_loss_pct": 0,
    "report_delay_ms": 0, "switch_delay_ms": 0,
}  # fmt: skip
IDEAL_RECEIVER = {"receiver_loss_db": 0, "estimation_noise": 0, "evm_pct": 0}


class Hold(Policy):
    def run(self, link):
        link.use((0, 0))
        yield from ()


def friis_db(distance_m):
    return 20 * np.log10(4 * np.pi * distance_m * 28e9 / 299_792_458)


def link(snr_db, mhz=400, cars=1, **rate):
    """The scenario, with the cars 20 m from the RSU."""
    power_dbm = float(snr_db + friis_db(20) - 174 + 10 * np.log10(mhz * 1e6) + 7)
    return PARKED | {
        "mobility": PARKED["mobility"] | {"vehicles": [{"x_m": 0, "y_m": 15}] * cars},
        "rsus": [{"x_m": 0, "y_m": -5, "height_m": 1.6}],
        "rsu_antenna": {"columns": 1, "rows": 1},
        "vehicle_antenna": {"columns": 1, "rows": 1},
        "radio": {"tx_power_dbm": power_dbm, "bandwidth_mhz": mhz},
        "uplink": {"tx_power_dbm": power_dbm, "eirp_dbm": 90, "backoff_db": 0, "compensation": 0},
        "rate": {"kind": "mcs", **rate},
        "protocol": FREE_CONTROL,
        "cqi": {"step_db": 0},
        "bounds": [],
    }


def held(scenario, overrides=None):
    """The metrics of cars that hold their one pair."""
    return simulate(scenario, overrides, [Hold()])["runs"].loc["Hold"]


def blocks_sent(mac):
    """(first transmissions, repeats) so far."""
    return mac.counters["blocks"].sum(), mac.counters["retransmissions"].sum()


def slot_by_slot(scenario, overrides, look, policy=None):
    """What `look` makes of the MAC's state after each slot."""
    simulation, seen = build(scenario, overrides, [policy or Hold()]), []

    def watch():
        while True:
            yield simulation.clock.timeout(125_000)
            seen.append(look(simulation.networks[0].mac.state))

    simulation.clock.process(watch())
    simulation.run()
    return np.array(seen)

"""A parked car whose SNR follows a script, for tests of the control plane."""

import numpy as np
from timelines import PARKED, simulate

from netsim import Channel, PathSet, Policy, Setting

SYMBOL_MS = 0.125 / 14
ONE_ELEMENT = {"columns": 1, "rows": 1}
_BUDGET_DB = 15 + 174 - 10 * np.log10(400e6) - 7  # of the default radio


class Scripted(Channel):
    """The direct path, at a stated SNR between isotropic antennas."""

    levels: list[list[tuple[float, float]]] = Setting([], "For each RSU: from which ms, which dB.")

    def open(self, world, rsu, carrier_hz, seed):
        from_ms, levels_db = np.transpose(self.levels[rsu])

        def propagate(stretch):
            paths, _ = stretch.direct_paths()
            times_ms = stretch.times_ns[paths["link"] % stretch.wanted.shape[1]] / 1e6
            snrs_db = levels_db[from_ms.searchsorted(times_ms, "right") - 1]
            paths["gain"] = 10 ** ((snrs_db - _BUDGET_DB) / 20)
            return PathSet(paths, np.zeros(stretch.wanted.shape, np.int8))

        return propagate


def cell(*levels):
    """One element at each end, and exact measurements. Each RSU has a level, or a script."""
    scripts = [script if isinstance(script, list) else [(0, script)] for script in levels]
    exact = {"gain_error_db": 0, "pilot_error_db": 0, "pilot_bandwidth_mhz": None}
    return PARKED | {
        "channel": {"kind": f"{__file__}:Scripted", "levels": scripts},
        "rsus": [{"x_m": 20 * number} for number in range(len(levels))],
        "rsu_antenna": dict(ONE_ELEMENT),
        "vehicle_antenna": dict(ONE_ELEMENT),
        "protocol": exact | {"report_loss_pct": 0},
        "cqi": {"step_db": 0, "low_db": -99, "high_db": 99},
        "bounds": [],
    }


def idle(link):
    yield from ()


def act(scenario, at_rsu=idle, overrides=None, **hooks):
    """The metrics and the events of a policy made of functions."""
    hooks = {name: staticmethod(hook) for name, hook in (hooks | {"run": at_rsu}).items()}
    tables = simulate(
        scenario, overrides, [type("Own", (Policy,), hooks)()], events_until_ns=10**11
    )
    return tables["runs"].loc["Own"], tables["events"]


def now_ms(actor):
    return 1000 * actor.now_s


def lives(scenario, overrides=None, at_rsu=idle):
    """The metrics, and the times in ms at which links opened and ended, in turn."""
    times_ms = []

    def run(link):
        times_ms.append(now_ms(link))
        yield from at_rsu(link)

    row, _ = act(scenario, run, overrides, close=lambda link: times_ms.append(now_ms(link)))
    return row, times_ms

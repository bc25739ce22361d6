"""Discrete-event simulation of beam management on mmWave vehicle-to-roadside links."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that `netsim --help` does not pay for Numba and pandas.
_HOMES = {
    "InputError": "netsim.base.errors",
    "PolicyError": "netsim.base.errors",
    "Setting": "netsim.base.settings",
    "Pair": "netsim.radio.codebook",
    "Link": "netsim.network.link",
    "Policy": "netsim.network.policy",
    "Process": "netsim.network.policy",
    "Training": "netsim.network.policy",
    "Report": "netsim.network.messages",
    "Measurement": "netsim.network.messages",
    "Vehicle": "netsim.network.onboard",
    "Rsu": "netsim.network.rsu",
    "Scenario": "netsim.scenario.schema",
    "load_scenario": "netsim.scenario.loading",
    "Results": "netsim.study.results",
    "load_results": "netsim.study.results",
    "run": "netsim.api",
    "train": "netsim.api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'netsim' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]

"""Discrete-event simulation of beam management on mmWave vehicle-to-roadside links."""

from importlib import import_module
from typing import Any

from netsim.base import imports as _imports

__version__ = "0.2.0"

_imports.install()

# Loaded on first use, so that `netsim --help` does not pay for Numba and pandas.
_NAMES = {
    "api": "run train",
    "base.errors": "InputError PolicyError",
    "base.settings": "InputFile Setting",
    "network.association": "Association",
    "network.clock": "Process",
    "network.link": "Link",
    "network.messages": "Measurement Positions Report",
    "network.onboard": "Vehicle",
    "network.policy": "Deployment Model Policy Training",
    "network.rsu": "Rsu",
    "network.schedulers": "Scheduler",
    "network.traffic": "Packets",
    "network.visit": "Visit",
    "policies.aperiodic_agent": "AgentPolicy",
    "policies.tracking": "Tracking",
    "radio.channel": "Channel Propagation Stretch",
    "radio.codebook": "Beam Codebook Pair",
    "radio.paths": "PATH PathSet Sight",
    "scenario.loading": "load_scenario",
    "scenario.metric": "Metric Ratio",
    "scenario.schema": "Scenario",
    "study.results": "Results load_results",
    "world.sites": "Site World",
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'netsim' has no attribute {name!r}")
    return getattr(import_module(f"netsim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]

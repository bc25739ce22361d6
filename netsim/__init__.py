"""Discrete-event simulation of beam management on mmWave vehicle-to-roadside links."""

from importlib import import_module
from typing import Any

from netsim.base.provenance import imports as _imports

__version__ = "0.2.0"

_imports.install()

# Loaded on first use, so that `netsim --help` does not pay for Numba and pandas.
_NAMES = {
    "api": "run train",
    "base.errors": "InputError PolicyError",
    "base.settings": "InputFile Setting",
    "network.access.association": "Association",
    "network.clock": "Process",
    "network.handles.link": "Link",
    "network.messages": "Measurement Positions Report",
    "network.handles.vehicle": "Vehicle",
    "network.handles.policy": "Model Policy Training",
    "network.deployment": "Deployment",
    "network.handles.rsu": "Rsu",
    "network.mac.schedulers": "Scheduler",
    "network.mac.traffic": "Packets",
    "network.access.visit": "Visit",
    "policies.aperiodic.agent": "AgentPolicy",
    "policies.toolkit": "HierarchicalSearch broadcast codebook_pair cqi_drop level_of_width "
    "neighbour_pairs position_cell with_current",
    "policies.tracking": "Tracking",
    "radio.channels.base": "Channel Propagation Stretch",
    "radio.antennas.codebook": "Beam Codebook Pair",
    "radio.paths": "PATH PathSet Sight",
    "scenario.loading": "load_scenario",
    "scenario.metric": "Metric Ratio",
    "scenario.schema": "Scenario",
    "study.results.tables": "Results load_results",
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

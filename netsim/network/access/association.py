"""Which RSU serves a vehicle."""

from netsim.base.registry import Registry
from netsim.base.settings import Part, Setting
from netsim.network.access.visit import Visit
from netsim.network.clock import Process


class Association(Part):
    """Decides which RSU serves a vehicle, alike for every policy."""

    interruption_ms: float = Setting(50, "Time without a link at each handover.", ge=0, le=1e5)

    def choose(self, visit: Visit) -> int:
        """The RSU to join on arrival, or when the serving one has gone out of reach."""
        return min(visit.in_reach, key=visit.distance_m)

    def run(self, visit: Visit) -> Process:
        """A process for the whole visit, which may call `visit.hand_over`."""
        yield from ()


class Nearest(Association):
    """Join the nearest RSU, and leave it only when it is out of reach."""


ASSOCIATIONS = Registry(
    "association",
    Association,
    {
        "nearest": "netsim.network.access.association:Nearest",
        "a3": "netsim.network.access.handover:A3",
        "ltm": "netsim.network.access.handover:Ltm",
    },
)

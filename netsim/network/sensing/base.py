"""The contract of a sensor: it sees the world, and a policy sees only its readings."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from netsim.base.registry import Registry
from netsim.base.settings import Part, Setting
from netsim.world.sites import World


class Sensor(Part):
    """Something that is read each period, and known at the RSUs a little later."""

    period_ms: float = Setting(100, "Between readings.", ge=1, le=1e6)
    delay_ms: float = Setting(20, "From a reading to its use at the RSU.", ge=0, le=1e5)

    @abstractmethod
    def open(self, world: World, seed: int) -> Callable[[int, int], Any]:
        """The function that gives the reading at a time in ns, of the RSU with a number."""


class ReportedSensor(Sensor):
    """One whose readings are `Positions` that vehicles send: they take airtime, and can be lost."""

    bits: int = Setting(
        128,
        "Charged per report to policies that use them; 0 for another band, which loses none.",
        ge=0,
        le=10**6,
    )


POSITIONS = "positions"  # the sensor that every scenario has, in a block of that name
SENSORS = Registry(
    "sensor",
    Sensor,
    {
        "camera": "netsim.network.sensing.detectors:Camera",
        "radar": "netsim.network.sensing.detectors:Radar",
        POSITIONS: "netsim.network.sensing.positions:Positioning",
    },
)

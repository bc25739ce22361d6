"""Everything that a simulation is built from, but for its policies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from netsim.base.seeds import derive
from netsim.network.access.association import Association
from netsim.network.deployment import Deployment
from netsim.network.mac.schedulers import Scheduler
from netsim.network.mac.traffic import Traffic
from netsim.network.sensing.base import POSITIONS, Sensor
from netsim.network.sensing.positions import Positioning
from netsim.radio.channels.base import Channel
from netsim.world.sites import World

BOUNDS = ORACLE, IDEAL_BEAM = "oracle", "ideal_beam"
Bound = Literal["oracle", "ideal_beam"]


@dataclass(frozen=True)
class Setup:
    """One replication."""

    seed: int
    duration_ns: int  # whole slots
    warmup_ns: int
    world: World
    vehicle_ns: int  # the time on the road of all that want a link, in reach or not
    deployment: Deployment
    channel: Channel
    positioning: Positioning
    sensors: Mapping[str, Sensor]  # by the names that policies need; `positioning` is one
    flows: Sequence[Traffic]  # of each served vehicle
    scheduler: Scheduler
    association: Association
    # None pairs the policies. A number divides the vehicles among them, and turns that division.
    shared_turn: int | None = None

    def sensor_seed(self, name: str) -> int:
        """Each sensor has its own draws, but vehicles report the positions that they have."""
        return self.seed if name == POSITIONS else derive(self.seed, "sensor", name)

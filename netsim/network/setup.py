"""Everything that a timeline is built from."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from netsim.network.access.association import Association
from netsim.network.handles.policy import Deployment, Policy
from netsim.network.mac.schedulers import Scheduler
from netsim.network.mac.traffic import Traffic
from netsim.network.sensing.positions import Positioning
from netsim.radio.channels.base import Channel
from netsim.world.sites import World

BOUNDS = ORACLE, IDEAL_BEAM = "oracle", "ideal_beam"
Bound = Literal["oracle", "ideal_beam"]


class LabelledPolicy(NamedTuple):
    """A prepared policy, and the name of its rows."""

    label: str
    policy: Policy


@dataclass(frozen=True)
class Recording:
    """What to keep beyond the totals."""

    sample_ns: int | None = None  # the time series' period
    events_until_ns: int = 0
    decisions: bool = False
    # Without it no best pair is sought: bits and airtime hold, but nothing that needs the best.
    best_pairs: bool = True


@dataclass(frozen=True)
class Setup:
    """One replication, before any policy is entered."""

    seed: int
    duration_ns: int  # whole slots
    warmup_ns: int
    world: World
    vehicle_ns: int  # the time on the road of all that want a link, in reach or not
    deployment: Deployment
    channel: Channel
    positioning: Positioning
    traffic: Traffic
    scheduler: Scheduler
    association: Association
    # None pairs the policies. A number divides the vehicles among them, and turns that division.
    shared_turn: int | None = None

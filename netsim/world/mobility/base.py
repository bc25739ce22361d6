"""The contract of a source of moving vehicles, and the registry of them."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.provenance.own_code import is_own
from netsim.base.registry import Registry
from netsim.base.settings import Part
from netsim.world.projection import Projection
from netsim.world.road_map import RoadMap
from netsim.world.tracks import Body, Tracks

VehicleKind = Literal["car", "van", "truck", "bus"]
BODIES: dict[str, Body] = {
    "car": Body(5.0, 1.8, 1.5),
    "van": Body(6.5, 2.16, 2.86),
    "truck": Body(12.0, 2.5, 3.8),
    "bus": Body(12.0, 2.5, 3.4),
}
_SEEDS_TRIED = 20


@dataclass(frozen=True)
class Extent:
    """The time and the area that matter to a run."""

    duration_ns: int  # the run goes from time 0 to this
    sites_m: np.ndarray  # [RSU, (x, y, radius)]: nothing outside these circles is needed
    episode: int = 0  # a recording serves replication or training episode n with its n-th stretch
    episodes: int | None = None  # how many stretches will be asked for; None for any number
    # Gives the circle of any `tracks_within` to come, so that one reading of a file serves both.
    area_m: Callable[[], tuple[float, ...]] | None = field(default=None, compare=False)


class Excerpt(NamedTuple):
    """Which part of recorded traffic a run replays."""

    file: int  # from 0, in the scenario's order
    start_s: float  # on the file's own clock


class Mobility(Part):
    """Where vehicles come from."""

    @abstractmethod
    def tracks(self, seed: int, extent: Extent) -> Tracks:
        """The trips from time 0 to the extent's duration."""

    def tracks_within(self, seed: int, extent: Extent, circle_m: tuple[float, ...]) -> Tracks:
        """The same traffic as `tracks`, with all of it that an (x, y, radius) holds.

        Only a source that leaves out what is far from the RSUs needs its own.
        """
        return self.tracks(seed, extent)

    def possible_tracks(self, extent: Extent) -> Iterator[Tracks]:
        """Trips that show where each kind of vehicle can be, whatever a scenario's seed."""
        return (self.tracks(seed, extent) for seed in range(_SEEDS_TRIED))

    def held_ns(self, extent: Extent) -> int:
        """How long each of the extent's episodes can be, if that is shorter than it asks for."""
        return extent.duration_ns

    def excerpt(self, extent: Extent) -> Excerpt | None:
        """None if each seed draws new traffic, or the scenario itself spells the traffic out."""
        return None

    def repeats(self, other: "Mobility", extent: Extent) -> bool:
        """Whether this replays traffic that `other` has in `extent`, so cannot train for it."""
        return False

    def notices(self, circles_m: np.ndarray) -> list[str]:
        """Whole sentences on what was assumed, for the circles of `Extent.sites_m`."""
        return []

    def projection(self) -> Projection | None:
        """How longitude and latitude map to this traffic's metres, if that is known."""
        return None

    def road_map(self) -> RoadMap | None:
        """The roads that the traffic drives on, if they are known."""
        return None

    def road_box_m(self) -> tuple[float, float, float, float] | None:
        """(x min, y min, x max, y max) of a straight road along x, for buildings to line."""
        return None


def checked_tracks(source: Mobility, seed: int, extent: Extent) -> Tracks:
    """The source's tracks. Raises InputError if a user's class gives something else."""
    tracks = source.tracks(seed, extent)
    if not isinstance(tracks, Tracks):
        raise InputError(f"mobility '{source.kind}' must return Tracks.of(its tracks)")
    if not is_own(type(source).__module__) and len(set(tracks.names)) < len(tracks):
        raise InputError(f"mobility '{source.kind}' gives two tracks the same name")
    return tracks


MOBILITIES = Registry(
    "mobility",
    Mobility,
    {
        "street": "netsim.world.mobility.roads:Street",
        "highway": "netsim.world.mobility.roads:Highway",
        "crossroads": "netsim.world.mobility.crossroads:Crossroads",
        "loop": "netsim.world.mobility.scripted:Loop",
        "listed": "netsim.world.mobility.scripted:Listed",
        "drops": "netsim.world.mobility.drops:Drops",
        "fcd": "netsim.world.mobility.fcd:Fcd",
        "table": "netsim.world.mobility.trajectory_table:TrajectoryTable",
        "ns2": "netsim.world.mobility.ns2:Ns2",
        "beam_log": "netsim.world.mobility.logged_passes:LoggedPasses",
    },
)

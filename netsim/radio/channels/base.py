"""The contract of a channel model, and the registry of them."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from netsim.base.registry import Registry
from netsim.base.settings import Part, Setting
from netsim.base.units import LIGHT_MPS, NS_PER_MS
from netsim.radio.paths import PATH, PathSet
from netsim.world.sites import Site, World


@dataclass(frozen=True)
class Stretch:
    """One RSU's surroundings over a run of channel steps.

    Arrays over time hold one more instant than `wanted`: the end of the last step.
    """

    site: Site  # the RSU
    first_step: int  # counted from the start of the run
    times_ns: np.ndarray  # [time]: the start of each step
    vehicles: np.ndarray  # numbers in the world's tracks of all that come near
    poses: np.ndarray  # POSE[vehicle, time]
    receivers: np.ndarray  # the rows of `vehicles` that are served in reach at some step
    antennas_m: np.ndarray  # [receiver, time, (x, y, z)]
    wanted: np.ndarray  # [receiver, step]: the links to compute

    def direct_paths(self) -> tuple[np.ndarray, np.ndarray]:
        """A straight PATH of gain 1 for each wanted link, and its length in metres."""
        links = np.flatnonzero(self.wanted)
        offsets_m = self.antennas_m[:, :-1].reshape(-1, 3).take(links, 0) - self.site.position_m
        lengths_m = np.maximum(np.sqrt(np.einsum("ij,ij->i", offsets_m, offsets_m)), 1e-3)
        directions = offsets_m / lengths_m[:, None]
        paths = np.zeros(len(lengths_m), PATH)
        paths["gain"], paths["delay_s"] = 1, lengths_m / LIGHT_MPS
        paths["departure"], paths["arrival"] = directions, -directions
        paths["link"] = links
        return paths, lengths_m


Propagation = Callable[[Stretch], PathSet]


class Channel(Part):
    """What lies between the antennas. It is held constant through each step."""

    # "directions": a path's angles are real ones, so that any antenna can look at it.
    provides: ClassVar[frozenset[str]] = frozenset({"directions"})

    # Whether it holds for one stretch of recorded traffic only, which every run must then replay.
    fixes_traffic: ClassVar[bool] = False

    step_ms: float = Setting(5, "Time between updates; a whole number of slots.", gt=0, le=60_000)

    @property
    def step_ns(self) -> int:
        return round(self.step_ms * NS_PER_MS)

    @property
    def stride(self) -> int:
        """Blocks start at multiples of this many steps."""
        return 1

    @property
    def block_steps(self) -> int:
        """The most steps that are computed, and held in memory, at once."""
        return 200

    def repeats(self, other: "Channel") -> bool:
        """Whether this replays paths that `other` does, so that one cannot train for it."""
        return False

    def notices(self, circles_m: np.ndarray) -> list[str]:
        """What had to be assumed, in whole sentences. `circles_m` is [RSU, (x, y, radius)]."""
        return []

    @abstractmethod
    def open(self, world: World, rsu: int, carrier_hz: float, seed: int) -> Propagation:
        """The function that gives the paths of one RSU. It is called on stretches in time order.

        Raises InputError if the model does not hold for this world or carrier.
        """


CHANNELS = Registry(
    "channel",
    Channel,
    {
        "ray_traced": "netsim.radio.channels.ray_traced:RayTraced",
        "path_loss": "netsim.radio.channels.path_loss:PathLoss",
        "statistical": "netsim.radio.channels.statistical:Statistical",
        "path_table": "netsim.radio.channels.path_table:PathTable",
        "beam_log": "netsim.radio.channels.logged:LoggedChannel",
    },
)

"""The ray tracer as a channel."""

import numpy as np

from netsim.base.settings import Setting
from netsim.base.units import LIGHT_MPS
from netsim.radio.channels.base import Channel, Propagation, Stretch
from netsim.radio.materials import oxygen_db_per_km, permittivity
from netsim.radio.paths import MAX_PATHS, PathSet
from netsim.radio.tracer.routes import MAX_DEPTH
from netsim.radio.tracer.tracing import Surfaces, Tracer
from netsim.world.buildings.base import Building, Material
from netsim.world.sites import World


class RayTraced(Channel):
    """Line of sight, reflections and one diffraction a path, from the scene's geometry."""

    max_depth: int = Setting(2, "Most interactions on a path.", ge=0, le=MAX_DEPTH)
    diffraction: bool = Setting(True, "Whether one of them may be a diffraction.")
    max_paths: int = Setting(25, "The strongest paths kept per link.", ge=1, le=MAX_PATHS)
    floor_db: float = Setting(40, "Paths this far below the strongest are dropped.", gt=0, le=200)
    search_ms: float = Setting(100, "Time between searches for new paths.", ge=0, le=1000)
    own_body: bool = Setting(False, "Whether the receiver's own vehicle reflects and diffracts.")
    ground: Material = Setting("concrete", "Material of the ground.")

    @property
    def stride(self) -> int:
        """Steps between searches."""
        return max(1, int(self.search_ms / self.step_ms + 1e-9))

    @property
    def block_steps(self) -> int:
        return max(1, super().block_steps // self.stride) * self.stride

    def open(self, world: World, rsu: int, carrier_hz: float, seed: int) -> Propagation:
        site = world.sites[rsu]
        near = buildings_within(world.buildings, *site.circle_m)
        surfaces = Surfaces(
            {building.material: permittivity(building.material, carrier_hz) for building in near},
            permittivity(self.ground, carrier_hz),
            permittivity("metal", carrier_hz),
        )
        limits = self.model_dump(
            include={"max_depth", "diffraction", "own_body", "max_paths", "floor_db"}
        )
        tracer = Tracer(site.position_m, near, surfaces, carrier_hz, **limits)
        oxygen_db_per_s = oxygen_db_per_km(carrier_hz) * LIGHT_MPS / 1000

        def propagate(stretch: Stretch) -> PathSet:
            bodies_m = world.tracks.bodies_m[stretch.vehicles]
            links = stretch.receivers, stretch.antennas_m, stretch.wanted
            found = tracer.trace(bodies_m, stretch.poses, *links, self.stride)
            if oxygen_db_per_s:
                found.paths["gain"] *= 10 ** (-oxygen_db_per_s * found.paths["delay_s"] / 20)
            return found

        return propagate


def buildings_within(
    buildings: list[Building], x_m: float, y_m: float, radius_m: float
) -> list[Building]:
    """The buildings whose bounding boxes come within a circle."""
    centre_m = np.array([x_m, y_m])

    def distance_m(outline_m: np.ndarray) -> float:
        nearest_m = np.clip(centre_m, outline_m.min(axis=0), outline_m.max(axis=0))
        return float(np.hypot(*(nearest_m - centre_m)))

    return [building for building in buildings if distance_m(building.rings_m[0]) <= radius_m]

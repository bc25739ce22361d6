"""The ray tracer as a channel."""

from typing import Literal

import numpy as np

from netsim.base.settings import Setting
from netsim.base.units import LIGHT_MPS
from netsim.radio.channels.base import Channel, Propagation, Stretch
from netsim.radio.materials import foliage_db_per_m, oxygen_db_per_km, permittivity
from netsim.radio.paths import MAX_PATHS, PathSet
from netsim.radio.tracer.routes import MAX_DEPTH, MAX_EXTRA_DEPTH
from netsim.radio.tracer.tracing import Clutter, Surfaces, Tracer
from netsim.world.buildings.base import Material, buildings_within
from netsim.world.sites import Site, World

_OWN_POLE_M = 1.0  # a pole this near is the one that carries the RSU


class RayTraced(Channel):
    """Line of sight, reflection, diffraction and scattering, from the scene's geometry."""

    max_depth: int = Setting(2, "Most interactions on a path.", ge=0, le=MAX_DEPTH)
    diffraction: bool = Setting(True, "Whether one of them may be a diffraction.")
    max_paths: int = Setting(25, "The strongest paths kept per link.", ge=1, le=MAX_PATHS)
    floor_db: float = Setting(40, "Paths this far below the strongest are dropped.", gt=0, le=200)
    search_ms: float = Setting(100, "Time between searches for new paths.", ge=0, le=1000)
    own_body: bool = Setting(False, "Whether the receiver's own vehicle reflects and diffracts.")
    ground: Material = Setting("concrete", "Material of the ground.")
    vehicles: Literal["screens", "opaque"] = Setting(
        "screens", "Rays pass over, round and under vehicles; or only by one edge of a box."
    )
    clearance_m: float = Setting(0.2, "The gap beneath a screen; 0 for none.", ge=0, le=1)
    scattering: float = Setting(0.4, "S: walls scatter S² of what they reflect.", ge=0, le=1)
    extra_depth: int = Setting(
        4, "More wall reflections, for a link that a building hides.", ge=0, le=MAX_EXTRA_DEPTH
    )
    foliage_db_per_m: float | None = Setting(
        None, "Loss in a tree's crown; null for Weissberger's, 0 for none.", ge=0, le=100
    )
    foliage_most_db: float = Setting(50, "The loss that deep foliage tends to.", gt=0, le=200)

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
        clutter = self._clutter(world, site, carrier_hz)
        tracer = Tracer(site.position_m, near, surfaces, carrier_hz, clutter, **limits)
        oxygen_db_per_s = oxygen_db_per_km(carrier_hz) * LIGHT_MPS / 1000

        def propagate(stretch: Stretch) -> PathSet:
            bodies_m = world.tracks.bodies_m[stretch.vehicles]
            links = stretch.receivers, stretch.antennas_m, stretch.wanted
            names = stretch.first_step, stretch.vehicles
            found = tracer.trace(bodies_m, stretch.poses, *links, self.stride, names)
            if oxygen_db_per_s:
                found.paths["gain"] *= 10 ** (-oxygen_db_per_s * found.paths["delay_s"] / 20)
            return found

        return propagate

    def _clutter(self, world: World, site: Site, carrier_hz: float) -> Clutter:
        x_m, y_m, radius_m = site.circle_m
        poles_m, crowns_m = world.poles_m, world.crowns_m
        to_poles_m, to_trees_m = (np.hypot(*(t[:, :2] - (x_m, y_m)).T) for t in (poles_m, crowns_m))
        interacts, db_per_m = self.max_depth > 0, self.foliage_db_per_m
        has_screens = self.vehicles == "screens" and self.diffraction and interacts
        return Clutter(
            self.clearance_m if has_screens else None,
            self.scattering * interacts,
            self.extra_depth * interacts,
            poles_m[(to_poles_m > _OWN_POLE_M) & (to_poles_m <= radius_m) & interacts],
            crowns_m[to_trees_m <= radius_m],
            foliage_db_per_m(carrier_hz) if db_per_m is None else db_per_m,
            self.foliage_most_db,
        )

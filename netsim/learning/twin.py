"""A digital twin: the ray tracer run on reported positions and a map that is slightly wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netsim.base.seeds import stream
from netsim.base.units import to_db
from netsim.network.deployment import Deployment
from netsim.network.messages import Positions
from netsim.radio.block import ChannelSampler
from netsim.radio.channels.ray_traced import RayTraced
from netsim.radio.power import NO_FIELDS, sweep_snrs
from netsim.world.buildings.base import Building
from netsim.world.mobility.drops import held_tracks
from netsim.world.sites import World

_SCENES_AT_ONCE = 20


@dataclass(frozen=True)
class MapErrors:
    """How wrong the twin's world is. Spreads are standard deviations."""

    corner_m: float = 0.3  # of each building corner, on each axis
    building_height_pct: float = 10  # of each building's height
    vehicle_size_pct: float = 5  # of each vehicle's length, width and height, drawn anew each time
    walls: str | None = "brick"  # what every wall is taken for; None for the true materials
    ground: str = "asphalt"  # what the ground is taken for


class Twin:
    """Traces scenes as one RSU believes them to be."""

    def __init__(
        self, deployment: Deployment, channel: RayTraced, rsu: int, errors: MapErrors, seed: int
    ) -> None:
        """It knows the physics of the true `channel`, but of no trees or poles."""
        self._deployment, self._site, self._errors = deployment, deployment.sites[rsu], errors
        self._channel = channel.model_copy(update={"search_ms": 0, "ground": errors.ground})
        self._rng = rng = stream(seed, "twin")
        self._buildings = [
            Building(
                tuple(ring + rng.normal(0, errors.corner_m, ring.shape) for ring in true.rings_m),
                true.height_m * (scale := rng.normal(1, errors.building_height_pct / 100)),
                errors.walls or true.material,
                true.min_height_m * scale,
            )
            for true in deployment.buildings
        ]

    def snr_db(self, scenes: Sequence[tuple[Positions, int]]) -> np.ndarray:
        """`[scene, narrow pair]` for scenes given as reports and the receiver's row in them."""
        counts = [len(positions.reports) for positions, _ in scenes]
        reports = np.concatenate([positions.reports for positions, _ in scenes])
        steps = np.repeat(np.arange(len(scenes)), counts)
        served = np.zeros(len(reports), bool)
        served[np.cumsum(counts) - counts + [row for _, row in scenes]] = True
        poses, bodies_m = (
            np.column_stack([reports[name] for name in names])
            for names in (("x_m", "y_m", "heading_rad"), ("length_m", "width_m", "height_m"))
        )
        scales = self._rng.normal(1, self._errors.vehicle_size_pct / 100, bodies_m.shape)
        bodies_m[~served] *= scales[~served]  # the receiver's roof must stay below its antenna
        tracks = held_tracks(steps, self._channel.step_ns, poses, bodies_m, [""] * len(reports))
        offsets_m = np.column_stack([reports["antenna_ahead_m"], reports["antenna_left_m"]])
        world = World(
            [self._site], self._buildings, tracks, served, reports["antenna_m"],
            antenna_offsets_m=offsets_m,
        )  # fmt: skip
        codebook, radio = self._deployment.codebook, self._deployment.radio
        sampler = ChannelSampler(world, self._channel, radio, codebook, 0, nominal=True)
        pairs = np.array(codebook.pairs())
        snrs = np.zeros((len(scenes), len(pairs)))
        for first in range(0, len(scenes), _SCENES_AT_ONCE):
            block = sampler.block(first, min(_SCENES_AT_ONCE, len(scenes) - first))
            for link_index, step in np.argwhere(block.channels["in_reach"]).tolist():
                channel = block.channels[link_index, step]
                sweep_snrs(block.arrays, channel, pairs, snrs[first + step], NO_FIELDS)
        return to_db(snrs)

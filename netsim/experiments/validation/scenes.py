"""Plain scenes like those of the measurements, traced between isotropic antennas."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netsim.base.units import LIGHT_MPS, from_db, to_db
from netsim.radio.block import ChannelSampler
from netsim.radio.channels.ray_traced import RayTraced
from netsim.radio.paths import angles_rad
from netsim.scenario.loading import load_scenario
from netsim.scenario.model import ScenarioModel
from netsim.world.buildings.base import Building
from netsim.world.furniture import Poles
from netsim.world.mobility.base import BODIES
from netsim.world.mobility.drops import RECEIVER, held_tracks
from netsim.world.sites import Site, World

SMOOTH = {"vehicles": "opaque", "scattering": 0, "extra_depth": 0}  # with no poles: as Sionna RT
_SPREAD_DB = 30  # spreads and K count the paths this near the strongest
_REACH_M = 300
_TRAFFIC = {"mean_gap_m": 18, "mix": {"car": 70, "truck": 20, "bus": 10}}  # as in `urban_canyon`


class Grid(NamedTuple):
    """Square blocks, with a junction at the origin."""

    street_m: float = 20
    block_m: float = 80
    height_m: float = 20
    material: str = "concrete"

    @property
    def pitch_m(self) -> float:
        return self.street_m + self.block_m

    def buildings(self) -> list[Building]:
        count = int(np.ceil(_REACH_M / self.pitch_m))
        square_m = self.street_m / 2 + self.block_m * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        return [
            Building((square_m + self.pitch_m * np.array([column, row]),), *self[2:])
            for column in range(-count - 1, count)
            for row in range(-count, count)
        ]


class Street(NamedTuple):
    """A base and its surroundings. With `is_smooth`, none of the clutter of real streets acts."""

    base_m: tuple[float, float, float]
    buildings: Sequence[Building] = ()
    carrier_ghz: float = 28
    is_smooth: bool = False

    def links(
        self, receivers_m: np.ndarray, blockers: np.ndarray | None = None, kind: str = "van"
    ) -> pd.DataFrame:
        """A row for each receiver (x, y, z), alone or behind its row (x, y, heading) of `blockers`.

        A link without a path has an infinite loss.
        """
        scenario = load_scenario(
            {"radio": {"carrier_ghz": self.carrier_ghz}, "channel": _channel(self.is_smooth)}
        )
        deployment, channel = ScenarioModel(scenario).deployment, scenario.channel
        assert isinstance(channel, RayTraced)
        count, steps = len(receivers_m), np.arange(len(receivers_m))
        poses = np.column_stack([receivers_m[:, :2], np.zeros(count)])
        bodies_m = np.full((count, 3), 0.01)  # a mast, which hides nothing
        if blockers is not None:
            steps, poses = np.tile(steps, 2), np.vstack([poses, blockers])
            bodies_m = np.vstack([bodies_m, [BODIES[kind]] * count])
        tracks = held_tracks(steps, channel.step_ns, poses, bodies_m, [""] * len(poses))
        x_m, y_m, height_m = self.base_m
        site = Site.model_validate(
            {"x_m": x_m, "y_m": y_m, "height_m": height_m, "reach_m": _REACH_M}
        )
        poles = Poles.model_validate({"at_corners": not self.is_smooth})
        served, heights_m = np.arange(len(poses)) < count, np.resize(receivers_m[:, 2], len(poses))
        world = World(
            [site],
            [*self.buildings],
            tracks,
            served,
            heights_m,
            poles_m=poles.build(self.buildings),
        )
        sampler = ChannelSampler(world, channel, deployment.radio, deployment.codebook, 0)
        return _traced(sampler, count)

    def free_space_db(self, distance_m: Any) -> Any:
        return 20 * np.log10(4 * np.pi * distance_m * self.carrier_ghz * 1e9 / LIGHT_MPS)

    def umi_db(self, distance_m: Any, in_sight: Any) -> Any:
        """TR 38.901 Table 7.4.1-1, street canyon, before the breakpoint, received 1.5 m high."""
        clear_db = 32.4 + 21 * np.log10(distance_m) + 20 * np.log10(self.carrier_ghz)
        hidden_db = 22.4 + 35.3 * np.log10(distance_m) + 21.3 * np.log10(self.carrier_ghz)
        return np.where(in_sight, clear_db, np.maximum(clear_db, hidden_db))


def busy_links(street: Street, drops: int, has_trees: bool) -> pd.DataFrame:
    """`links` among the traffic and the uneven fronts of a generated road, in place of its own."""
    x_m, y_m, height_m = street.base_m
    scenario = load_scenario({
        "duration_s": drops / 10,
        "mobility": {"kind": "drops", "length_m": 400, "receiver_within_m": 150} | _TRAFFIC,
        "buildings": {"kind": "rows", "materials": ["concrete", "brick", "glass"], "setback_m": 5},
        "trees": {"spacing_m": 20 if has_trees else None, "setback_m": 2.5},
        "poles": {"at_corners": not street.is_smooth},
        "rsus": [{"x_m": x_m, "y_m": y_m, "height_m": height_m, "reach_m": 200}],
        "served": {"kinds": [RECEIVER]},
        "radio": {"carrier_ghz": street.carrier_ghz},
        "channel": {"step_ms": 100, **_channel(street.is_smooth)},
    })  # fmt: skip
    built = ScenarioModel(scenario)
    radio, codebook = scenario.radio, built.deployment.codebook
    return _traced(ChannelSampler(built.world(0), scenario.channel, radio, codebook, 0), drops)


def _traced(sampler: ChannelSampler, steps: int) -> pd.DataFrame:
    """A row for each step, which must have one link."""
    rows = []
    for step in range(steps):
        stretch, found = sampler.block(step, 1).traced[0]
        place = {"distance_m": stretch.direct_paths()[1].item(), "in_sight": not found.sight.any()}
        rows.append(place | (_statistics(found.paths) if len(found.paths) else {"loss_db": np.inf}))
    return pd.DataFrame(rows)


def _channel(is_smooth: bool) -> Mapping[str, Any]:
    return {"search_ms": 0} | (SMOOTH if is_smooth else {})


def _statistics(paths: np.ndarray) -> dict[str, float]:
    powers = np.abs(paths["gain"]).astype(float) ** 2
    # The waves from one screen's edges share a delay, and so a phase.
    delays_s, same = np.unique(paths["delay_s"][paths["events"] == 2], return_inverse=True)
    joined = np.bincount(same, np.sqrt(powers[paths["events"] == 2]), len(delays_s)) ** 2
    loss_db = -to_db(powers[paths["events"] != 2].sum() + joined.sum())
    strong = powers >= powers.max() * from_db(-_SPREAD_DB)
    paths, shares = paths[strong], powers[strong] / powers[strong].sum()
    late_s, direct = (
        paths["delay_s"] - shares @ paths["delay_s"],
        shares[paths["events"] == 0].sum(),
    )
    row = {
        "loss_db": float(loss_db),
        "delay_spread_ns": 1e9 * np.sqrt(shares @ late_s**2),
        "k_db": float(to_db(direct / max(1 - direct, 1e-9))) if direct else np.nan,
    }
    for end, way in ("base", "departure"), ("car", "arrival"):  # TR 38.901 Annex A.1
        mean = abs(shares @ np.exp(1j * angles_rad(paths[way])[0]))
        row[f"{end}_spread_deg"] = np.degrees(np.sqrt(max(-2 * np.log(mean), 0)))
    return row

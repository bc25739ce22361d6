"""When each direct line will be cut, if every known vehicle keeps its heading and speed."""

from collections.abc import Sequence

import numpy as np

from netsim.network.deployment import Deployment
from netsim.network.messages import Positions
from netsim.radio.tracer.sightlines import Sightlines
from netsim.world.buildings.base import buildings_within
from netsim.world.mounting import antenna_place_m
from netsim.world.tracks import POSE

_STEP_MS = 20


class Foresight:
    """It looks ahead from one RSU, on the map and the positions that it is given."""

    def __init__(self, deployment: Deployment, rsu: int) -> None:
        site = deployment.sites[rsu]
        buildings = buildings_within(deployment.buildings, *site.circle_m)
        self._sightlines = Sightlines(site.position_m, buildings)

    def until_cut_ms(
        self, positions: Positions, vehicles: Sequence[int], now_s: float, ahead_ms: float
    ) -> np.ndarray:
        """For each vehicle: 0 if its line is cut now; inf if not within `ahead_ms`, or unknown."""
        found_ms, rows = np.full(len(vehicles), np.inf), list(map(positions.row_of, vehicles))
        known = [at for at, row in enumerate(rows) if row is not None]
        if not known:
            return found_ms
        reports, owners = positions.reports[:, None], np.array([rows[at] for at in known])
        times_ms = np.linspace(0, ahead_ms, 1 + int(np.ceil(ahead_ms / _STEP_MS)))
        runs_m = reports["speed_mps"] * (now_s - positions.time_s + times_ms / 1000)
        poses = np.zeros(runs_m.shape, POSE)
        poses["x_m"] = reports["x_m"] + runs_m * np.cos(reports["heading_rad"])
        poses["y_m"] = reports["y_m"] + runs_m * np.sin(reports["heading_rad"])
        poses["heading_rad"], poses["present"] = reports["heading_rad"], True
        own, antennas_m = reports[owners], np.empty((len(owners), len(times_ms), 3))
        antennas_m[..., 0], antennas_m[..., 1] = antenna_place_m(
            poses["x_m"][owners], poses["y_m"][owners], own["heading_rad"],
            own["antenna_ahead_m"], own["antenna_left_m"],
        )  # fmt: skip
        antennas_m[..., 2] = own["antenna_m"]
        bodies_m = np.hstack([reports[name] for name in ("length_m", "width_m", "height_m")])
        steps = self._sightlines.first_cuts(bodies_m, poses, owners, antennas_m)
        found_ms[known] = np.where(steps < 0, np.inf, times_ms[steps])
        return found_ms

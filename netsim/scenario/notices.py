"""What netsim assumed about a study's inputs, or found odd in them, gathered to be said once."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from netsim.base.errors import InputError
from netsim.base.phrases import counted, listed
from netsim.network.deployment import Deployment
from netsim.radio.channels.logged import LoggedChannel
from netsim.scenario.deploying import control_notices, idle_key_notices
from netsim.scenario.model import extent_of
from netsim.scenario.points import Point, point_title
from netsim.scenario.schema import Scenario
from netsim.scenario.sensors import unread_notices
from netsim.world.mobility.base import Extent
from netsim.world.mobility.recorded import Recorded
from netsim.world.mobility.trips import within
from netsim.world.sites import World
from netsim.world.tracks import Tracks

_INSTANTS = 50
_TOUCHING_M = 1.2  # between centres; no two cars are nearer, even side by side
_LEAST_TOUCHING_SHARE = 0.05  # SUMO's vehicles, too, now and then cross within a junction
_WORLD_KEYS = {"mobility", "buildings", "channel", "rsus", "served", "duration_s", "replications"}


class Notices:
    """The notices of a study's sweep points."""

    def __init__(self) -> None:
        self.sentences: list[str] = []
        self._worlds: set[str] = set()

    def add(self, point: Point, world: World) -> None:
        """Add what is new at a point, whose first replication has this `world`."""
        if (key := point.scenario.model_dump_json(include=_WORLD_KEYS)) in self._worlds:
            return
        where = f"At {point_title(point.keys)}: " if self._worlds else ""
        self._worlds.add(key)
        self._add_new(where, notices_of(point.scenario, world))

    def add_training(self, evaluated: Scenario, training: Scenario) -> None:
        """Add what is new in the files that a policy is trained or tuned on."""
        extent = replace(extent_of(training), episodes=None)
        parts = [
            getattr(training, key)
            for key in ("mobility", "buildings", "channel")
            if getattr(training, key) != getattr(evaluated, key)
        ]
        self._add_new("In training: ", _printable(_of_parts(training, parts, extent)))

    def _add_new(self, where: str, sentences: list[str]) -> None:
        earlier = [_gist(sentence) for sentence in self.sentences]
        for sentence in sentences:
            if not any(gist.endswith(_gist(sentence)) for gist in earlier):
                self.sentences.append(where + sentence)

    def add_control(self, point: Point, deployment: Deployment) -> None:
        """Add why a point has ideal control though it asked for NR's, and what nothing reads."""
        said = control_notices(point.scenario, deployment)
        said += idle_key_notices(point.scenario, deployment)
        needed = {need for entry in point.scenario.policies.values() for need in entry.needs}
        said += unread_notices(point.scenario.sensors, needed)
        self.sentences += [sentence for sentence in said if sentence not in self.sentences]


def _gist(sentence: str) -> str:
    """Without the counts and names, which differ from one sweep point to the next."""
    return re.sub(r"\(.*?\)|\d[\d.,]*|s\b|\b(it|them|a)\b|\s", "", sentence)


def notices_of(scenario: Scenario, world: World) -> list[str]:
    """Those of the scenario's parts, and then those that need the whole world."""
    extent = extent_of(scenario)
    said = _of_parts(scenario, [scenario.mobility, scenario.buildings, scenario.channel], extent)
    if isinstance(scenario.channel, LoggedChannel):
        said += scenario.channel.floor_notices(world)
    if world.buildings or isinstance(scenario.mobility, Recorded):
        instants, vehicles, points_m = _in_reach(world, extent.duration_ns)
        said += _inside_buildings(world, vehicles, points_m)
        if isinstance(scenario.mobility, Recorded):
            said += _on_top_of_each_other(world.tracks, instants, vehicles, points_m)
    return _printable(said)


def _of_parts(scenario: Scenario, parts: Iterable[Any], extent: Extent) -> list[str]:
    said: list[str] = []
    for part in parts:
        # A map in degrees needs the traffic's frame to find the circles.
        frame = [scenario.mobility] if part is scenario.buildings else []
        own: object = part.notices(extent.sites_m, *frame)
        if not isinstance(own, list) or not all(isinstance(one, str) for one in own):
            raise InputError(f"`notices` of '{part.kind}' must return a list of sentences")
        said += own
        if isinstance(part, Recorded):
            said += part.replay_notices(extent)
    return said


def _printable(said: list[str]) -> list[str]:
    """They quote names from files, which must not steer a terminal."""
    return ["".join(c if c.isprintable() else " " for c in one) for one in dict.fromkeys(said)]


def _in_reach(world: World, duration_ns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The instant, vehicle and (x, y) of each vehicle in an RSU's reach, at some instants."""
    times_ns = ((np.arange(_INSTANTS) + 0.5) / _INSTANTS * duration_ns).astype(np.int64)
    present = [world.tracks.during(now_ns, now_ns) for now_ns in times_ns]
    instants = np.repeat(np.arange(_INSTANTS), [len(some) for some in present])
    vehicles = np.concatenate(present)
    if not len(vehicles):
        return instants, vehicles, np.empty((0, 2))
    poses = world.tracks.poses_at(vehicles, times_ns[instants])
    reaches_m = np.array([(site.x_m, site.y_m, site.reach_m) for site in world.sites])
    near = within(poses["x_m"], poses["y_m"], reaches_m, 0)
    return instants[near], vehicles[near], np.column_stack([poses["x_m"], poses["y_m"]])[near]


def _named(tracks: Tracks, vehicles: np.ndarray) -> str:
    names = [f"'{tracks.names[vehicle][:40]}'" for vehicle in np.unique(vehicles)]
    return f"{counted(len(names), 'vehicle')} ({listed(names)})"


def _inside_buildings(world: World, vehicles: np.ndarray, points_m: np.ndarray) -> Iterator[str]:
    if not world.buildings or not len(vehicles):
        return
    outlines_m = [building.rings_m[0] for building in world.buildings]
    corners_m, starts = np.vstack(outlines_m), np.cumsum([0, *map(len, outlines_m[:-1])])
    low_m, high_m = np.minimum.reduceat(corners_m, starts), np.maximum.reduceat(corners_m, starts)
    touched = ((low_m < points_m.max(axis=0)) & (high_m > points_m.min(axis=0))).all(axis=1)
    if not (near := [world.buildings[number] for number in np.flatnonzero(touched)]):
        return
    import shapely

    footprints = [shapely.Polygon(one.rings_m[0], one.rings_m[1:]) for one in near]
    found, rows = shapely.STRtree(shapely.points(points_m)).query(footprints, "contains")
    floors_m = np.array([one.min_height_m for one in near])
    roofs_m = np.array([one.height_m for one in near])
    antennas_m = world.antenna_heights_m[vehicles[rows]]
    if len(rows := np.unique(rows[(floors_m[found] < antennas_m) & (antennas_m < roofs_m[found])])):
        x_m, y_m = points_m[rows[0]]
        yield (
            f"The first replication has {_named(world.tracks, vehicles[rows])} inside a building, "
            f"first at ({x_m:z.0f}, {y_m:z.0f}), for {100 * len(rows) / len(vehicles):.3g}% of the "
            "vehicle time in reach; walls block such links. Check that `buildings` and `mobility` "
            "share a frame; `netsim check --plot` draws them."
        )


def _on_top_of_each_other(
    tracks: Tracks, instants: np.ndarray, vehicles: np.ndarray, points_m: np.ndarray
) -> Iterator[str]:
    wide = tracks.bodies_m[vehicles, 1] > _TOUCHING_M
    if wide.sum() < 2:
        return
    import shapely

    apart_m = np.ptp(points_m[:, 0]) + 2 * _TOUCHING_M  # so that one tree holds all instants
    points = shapely.points(points_m[wide, 0] + apart_m * instants[wide], points_m[wide, 1])
    rows = shapely.STRtree(points).query_nearest(points, _TOUCHING_M, exclusive=True)[0]
    places = shapely.get_coordinates(points) @ [1, 1j]
    _, codes, counts = np.unique(places, return_inverse=True, return_counts=True)
    rows = np.union1d(rows, np.flatnonzero(counts[codes] > 1))  # equal points are not "nearest"
    if len(rows) > _LEAST_TOUCHING_SHARE * len(points):
        yield (
            f"The first replication has {_named(tracks, vehicles[wide][rows])} on top of each "
            f"other, for {100 * len(rows) / len(points):.3g}% of the vehicle time in reach. The "
            "trace may hold several recordings or road levels (a table's `mobility.where` chooses "
            "rows), or have no lanes."
        )

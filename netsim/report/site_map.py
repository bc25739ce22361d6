"""A plan of a scenario: buildings, trees, tracks, and RSUs with their facing and reach."""

import pathlib
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Circle, PathPatch
from matplotlib.path import Path
from shapely import union_all

from netsim.base.errors import InputError
from netsim.base.files import written_whole
from netsim.report.style import look, new_figure, plain
from netsim.scenario.checks import first_world
from netsim.scenario.model import ScenarioModel
from netsim.scenario.schema import Scenario
from netsim.study.results.folders import check_is_new, default_folders
from netsim.world.buildings.base import Building
from netsim.world.buildings.parts import rings_of, shape_of
from netsim.world.sites import World

_RSU_COLOUR = "#b00020"
_MOST_LABELS = 30
_HEIGHT_COLOURS = LinearSegmentedColormap.from_list("heights", ["#f1ede6", "#b3a794", "#4a4036"])
_WALL_COLOUR, _RAISED_COLOUR, _TREE_COLOUR = "#6f6f6f", "#5b3a9b", "#3f8f45"


def plan_of(scenario: Scenario) -> Figure:
    """The plan of a scenario's first replication."""
    return site_map(first_world(ScenarioModel(scenario)))


def new_plan_file(name: str) -> pathlib.Path:
    """A free name in results/."""
    files = (stem.with_suffix(".png") for stem in default_folders(f"{name}-plan"))
    return next(file for file in files if not file.exists())


def save_plan(figure: Figure, file: pathlib.Path) -> None:
    check_is_new(file)
    if file.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{file}: a plan is a .png, .pdf or .svg file")
    with written_whole(file) as draft:
        figure.savefig(draft, format=file.suffix[1:].lower())


def site_map(world: World) -> Figure:
    """The area that matters to the RSUs, with the vehicles as they stand at time 0."""
    circles_m = np.array([site.circle_m for site in world.sites])
    low_m = (circles_m[:, :2] - circles_m[:, 2:]).min(axis=0)
    high_m = (circles_m[:, :2] + circles_m[:, 2:]).max(axis=0)
    width_m, height_m = high_m - low_m
    figure, (axes,) = new_figure(size_in=(8, float(np.clip(7 * height_m / width_m + 1, 3.5, 10))))
    shown = [
        building
        for building in world.buildings
        if (building.rings_m[0].max(axis=0) > low_m).all()
        and (building.rings_m[0].min(axis=0) < high_m).all()
    ]
    if shown:
        _draw_buildings(figure, axes, shown)
    crowns_m, poles_m = (
        rows[((low_m < rows[:, :2]) & (rows[:, :2] < high_m)).all(axis=1)]
        for rows in (world.crowns_m, world.poles_m)
    )
    _draw_trees(axes, crowns_m)
    if len(poles_m):
        axes.plot(*poles_m[:, :2].T, ".", ms=2.5, color="black", label=f"poles ({len(poles_m)})")

    tracks, kinds = world.tracks, np.array(world.tracks.kinds)
    points_m = np.column_stack([tracks.samples["x_m"], tracks.samples["y_m"]])
    lines = np.split(points_m, tracks.starts[1:-1])
    for number, kind in enumerate(sorted(set(tracks.kinds), key=lambda k: (k != "car", k))):
        own = np.flatnonzero(kinds == kind)
        served, colour = world.served[own].any(), look(number).colour
        label = plain(f"{kind} ({len(own)}{', served' if served else ''})")
        style = {"linestyle": "-" if served else "--", "zorder": 3 if served else 2}
        paths = [lines[vehicle] for vehicle in own]
        axes.add_collection(LineCollection(paths, color=colour, lw=0.7, label=label, **style))  # type: ignore[arg-type]
        boxes = _boxes_m(world, np.intersect1d(own, tracks.during(0, 0)))
        axes.add_collection(PolyCollection(list(boxes), fc=colour, ec="white", lw=0.4, zorder=4))

    for number, site in enumerate(world.sites):
        place, first = (site.x_m, site.y_m), number == 0
        axes.plot(*place, "o", color=_RSU_COLOUR, zorder=6, label="RSU and facing" * first)
        reach = Circle(place, site.reach_m, fill=False, color=_RSU_COLOUR, ls=":")
        axes.add_patch(reach).set_label("reach" * first)
        azimuth_rad = np.radians(site.azimuth_deg)
        facing = np.array([np.cos(azimuth_rad), np.sin(azimuth_rad)])
        arrow = {"arrowstyle": "-|>", "color": _RSU_COLOUR, "lw": 1.6, "shrinkA": 0}
        axes.annotate(
            "", tuple(place + facing * site.reach_m / 3), place, arrowprops=arrow, zorder=6
        )
        if len(world.sites) <= _MOST_LABELS:
            behind = {"xytext": tuple(-12 * facing), "textcoords": "offset points"}
            axes.annotate(str(number), place, ha="center", va="center", color=_RSU_COLOUR, **behind)  # type: ignore[arg-type]
    axes.set(xlim=(low_m[0], high_m[0]), ylim=(low_m[1], high_m[1]), aspect="equal")
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.ticklabel_format(useOffset=False, style="plain")
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _draw_buildings(figure: Figure, axes: Axes, buildings: list[Building]) -> None:
    """Shaded by height, as seen from above. Where there is open ground beneath, hatched."""
    buildings = sorted(buildings, key=lambda building: building.height_m)
    heights_m = [building.height_m for building in buildings]
    roofs = PatchCollection(
        [PathPatch(building_outline(building.rings_m)) for building in buildings],
        array=heights_m,
        cmap=_HEIGHT_COLOURS,
        norm=Normalize(0, heights_m[-1]),
        edgecolor=_WALL_COLOUR,
        linewidth=0.5,
    )
    axes.add_collection(roofs)
    figure.colorbar(roofs, cax=axes.inset_axes((1.02, 0, 0.025, 1)), label="building height (m)")
    if raised := list(map(building_outline, _open_beneath(buildings))):
        hatched = PathPatch(Path.make_compound_path(*raised), fill=False, hatch="////", lw=0.5)
        hatched.set(edgecolor=_RAISED_COLOUR, label="open beneath")
        axes.add_patch(hatched)


def _open_beneath(buildings: list[Building]) -> list[list[np.ndarray]]:
    """The polygons that only raised buildings cover; an upper storey on a lower one is not one."""
    raised = [shape_of(one.rings_m) for one in buildings if one.min_height_m > 0]
    if not raised:
        return []
    standing = [shape_of(one.rings_m) for one in buildings if one.min_height_m == 0]
    return rings_of(union_all(raised).difference(union_all(standing).buffer(0.05)))


def _draw_trees(axes: Axes, crowns_m: np.ndarray) -> None:
    if len(crowns_m):
        crowns = [Path.circle((x_m, y_m), radius_m) for x_m, y_m, *_, radius_m in crowns_m]
        patch = PathPatch(Path.make_compound_path(*crowns), fc=_TREE_COLOUR, alpha=0.55, lw=0)
        axes.add_patch(patch).set_label(f"trees ({len(crowns_m)})")


def building_outline(rings_m: Sequence[np.ndarray]) -> Path:
    """Matplotlib leaves a courtyard empty only if it turns against the outline."""
    rings = []
    for number, ring_m in enumerate(rings_m):
        corners = (ring_m - ring_m[0]) @ [1, 1j]
        anticlockwise = (corners.conj() * np.roll(corners, -1)).imag.sum() > 0
        turned_m = ring_m if anticlockwise == (number == 0) else ring_m[::-1]
        rings.append(Path(np.vstack([turned_m, turned_m[:1]]), closed=True))
    return Path.make_compound_path(*rings)


def _boxes_m(world: World, vehicles: np.ndarray) -> np.ndarray:
    """[vehicle, corner, (x, y)] at time 0."""
    poses, bodies_m = world.tracks.poses(vehicles, np.zeros(1)), world.tracks.bodies_m[vehicles]
    corners = (bodies_m[:, :1] * [1, 1, -1, -1] + 1j * bodies_m[:, 1:2] * [1, -1, -1, 1]) / 2
    corners = poses["x_m"] + 1j * poses["y_m"] + corners * np.exp(1j * poses["heading_rad"])
    return np.stack([corners.real, corners.imag], axis=-1)

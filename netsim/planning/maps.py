"""Maps of a coverage, as figures and as GeoJSON."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.patheffects import withStroke

from netsim.base.files import written_whole
from netsim.planning.coverage import Coverage
from netsim.planning.spots import LANE_M
from netsim.report.site_map import building_outline
from netsim.report.style import look, looks, new_figure, plain
from netsim.world.buildings.osm import OpenStreetMap
from netsim.world.projection import Projection
from netsim.world.sites import Site

_MARGIN_M, _WIDTH_IN, _LEAST_LINE_PT = 40, 7.0, 2.2
_MOST_LABELS = 60
_EMPTY, _ROUND_CORNER, _BUILDING = "#b9b9b9", "#a9c9e8", "#efebe4"
_COLOURS = 16  # that `look` has


def coverage_maps(coverage: Coverage) -> dict[str, Figure]:
    """By the names of their files."""
    table, area = coverage.table, coverage.built.scenario.service_area
    reached = table["rsu"].notna()
    blocked = "Time that a vehicle blocks the serving RSU (%)"
    scales = {
        "best_snr": ("best_snr_db", "Best SNR, in the median (dB)", "viridis", (-5, 45)),
        "blockage": ("blocked_pct", blocked, "YlOrRd", (0, 50)),
        "service": ("service_pct", f"Time with {area.least_mbps:g} Mbit/s (%)", "plasma", (0, 100)),
    }
    figures = {}
    for name, (column, label, palette, limits) in scales.items():
        lacking = "out of reach, or no path" if name == "best_snr" else "no RSU"
        figures[name], axes = _base_map(coverage, lacking)
        values = table[column] if name == "best_snr" else table[column].where(reached)
        if name == "blockage":
            behind = reached & ~table["in_sight"]
            _lines(axes, coverage, behind, color=_ROUND_CORNER, label="round a corner from it")
        scale = {"cmap": colormaps[palette], "norm": Normalize(*limits)}
        drawn = _lines(axes, coverage, values.notna(), array=values.dropna(), **scale)
        beyond = {"best_snr": "both", "blockage": "max"}.get(name, "neither")
        figures[name].colorbar(
            drawn, label=label, location="top", shrink=0.7, aspect=35, extend=beyond
        )
    figures["serving_rsu"], axes = _base_map(coverage, "no RSU")
    colours = [look(number).colour for number in _unlike_neighbours(coverage.built.scenario.rsus)]
    _lines(axes, coverage, reached, color=[colours[rsu] for rsu in table["rsu"].dropna()])
    axes.set_title("The RSU that serves most often; each has its streets' colour", fontsize=10)
    for name, figure in figures.items():
        _mark_rsus(figure.axes[0], coverage, colours if name == "serving_rsu" else None)
        figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figures


def _unlike_neighbours(sites: Sequence[Site]) -> list[int]:
    """A colour for each RSU: the one whose nearest other use is furthest away."""
    places = np.array([complex(site.x_m, site.y_m) for site in sites])
    numbers = np.zeros(len(sites), int)
    for rsu, place in enumerate(places):
        nearest_m = np.full(_COLOURS, np.inf)
        np.minimum.at(nearest_m, numbers[:rsu], np.abs(places[:rsu] - place))
        numbers[rsu] = nearest_m.argmax()
    return numbers.tolist()


def _base_map(coverage: Coverage, lacking: str) -> tuple[Figure, Axes]:
    sites = coverage.built.scenario.rsus
    points = np.append(coverage.spots.centres_m, [complex(site.x_m, site.y_m) for site in sites])
    low_m = np.array([points.real.min(), points.imag.min()]) - _MARGIN_M
    high_m = np.array([points.real.max(), points.imag.max()]) + _MARGIN_M
    width_m, height_m = high_m - low_m
    tall_in = float(np.clip((_WIDTH_IN - 0.8) * height_m / width_m + 1.6, 2.6, 11))
    figure, (axes,) = new_figure(size_in=(_WIDTH_IN, tall_in))
    outlines = [building_outline(one.rings_m) for one in coverage.built.deployment.buildings]
    axes.add_collection(
        PatchCollection(map(PathPatch, outlines), fc=_BUILDING, ec="#d5cfc4", lw=0.3)
    )
    axes.set(xlim=(low_m[0], high_m[0]), ylim=(low_m[1], high_m[1]), aspect="equal")
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.grid(False)
    if isinstance(coverage.built.scenario.buildings, OpenStreetMap):
        credit = {"ha": "right", "fontsize": 7, "transform": axes.transAxes}
        axes.text(1, 0.004, "© OpenStreetMap contributors", **credit)  # type: ignore[arg-type]
    _lines(axes, coverage, coverage.table["looks"] >= 0, color=_EMPTY, label=lacking)
    return figure, axes


def _lines(axes: Axes, coverage: Coverage, shown: pd.Series, **style: Any) -> LineCollection:
    """Some spots, each as wide as a lane, or wider if that would be a hairline."""
    lane_pt = 72 * (_WIDTH_IN - 0.8) * LANE_M / np.ptp(axes.get_xlim())
    ends_m = _ends_m(coverage)[shown.to_numpy(bool)]
    lines = LineCollection(list(ends_m), lw=max(lane_pt, _LEAST_LINE_PT), **style)
    lines.set_capstyle("projecting" if lane_pt < _LEAST_LINE_PT else "butt")
    axes.add_collection(lines)
    return lines


def _ends_m(coverage: Coverage) -> np.ndarray:
    """[spot, (start, end), (x, y)]."""
    ends = coverage.spots.centres_m[:, None] + coverage.spots.runs_m[:, None] * [-0.5, 0.5]
    return np.stack([ends.real, ends.imag], axis=-1)


def _mark_rsus(axes: Axes, coverage: Coverage, colours: list[str] | None) -> None:
    sites = coverage.built.scenario.rsus
    x_m, y_m, facings_deg = np.array([(s.x_m, s.y_m, s.azimuth_deg) for s in sites], float).T
    axes.quiver(
        x_m, y_m, 1, 0, angles=facings_deg, scale=6, scale_units="inches", units="inches",
        width=0.012, headwidth=4, headlength=4, headaxislength=3.5, zorder=5,
    )  # fmt: skip
    axes.scatter(x_m, y_m, 34, colours or "white", ec="black", zorder=6, label="RSU and facing")
    halo = [withStroke(linewidth=2, foreground="white")]
    for number, site in enumerate(sites if len(sites) <= _MOST_LABELS else ()):
        behind = -11 * np.exp(1j * np.radians(site.azimuth_deg))
        axes.annotate(
            str(number), (site.x_m, site.y_m), (behind.real, behind.imag), "data", "offset points",
            ha="center", va="center", fontsize=8, path_effects=halo, zorder=7,
        )  # fmt: skip


def site_table(sites: Sequence[Site], projection: Projection | None) -> pd.DataFrame:
    """A row for each RSU, with its longitude and latitude where those are known."""
    keys = {"x_m", "y_m", "height_m", "azimuth_deg", "reach_m"}
    table = pd.DataFrame([site.model_dump(include=keys) for site in sites])
    if projection:
        table["lon"], table["lat"] = np.round(projection.degrees(table["x_m"], table["y_m"]), 7)
    return table.rename_axis("rsu").reset_index()


def write_geojson(coverage: Coverage, file: Path) -> None:
    """A line for each spot and a point for each RSU: in degrees, or metres without a projection."""
    scenario = coverage.built.scenario
    projection = scenario.mobility.projection()
    sites = site_table(scenario.rsus, None)
    features = []
    for shape, table, points_m in (
        ("LineString", coverage.table, _ends_m(coverage)),
        ("Point", sites, sites[["x_m", "y_m"]].to_numpy(float)),
    ):
        points = points_m.round(2)
        if projection:
            points = np.stack(projection.degrees(points_m[..., 0], points_m[..., 1]), -1).round(7)
        rows = json.loads(table.to_json(orient="records"))  # with null for what is missing
        features += [
            {"type": "Feature", "geometry": {"type": shape, "coordinates": at}, "properties": row}
            for at, row in zip(points.tolist(), rows, strict=True)
        ]
    with written_whole(file) as draft:
        draft.write_text(json.dumps({"type": "FeatureCollection", "features": features}), "utf-8")


def growth_figure(
    growth: pd.DataFrame, least_mbps: float, confirmed: pd.DataFrame | None
) -> Figure:
    """The estimate against the number of RSUs, and what the timeline gave for the plan."""
    figure, (axes,) = new_figure(size_in=(6.4, 4))
    planned = growth[growth["in_plan"]]
    axes.plot(growth["rsus"], growth["estimate_pct"], ":", color="#555555")
    axes.plot(planned["rsus"], planned["estimate_pct"], color="#555555", label="estimate")
    rows = [] if confirmed is None else list(confirmed.itertuples())
    styles = looks(row.policy for row in rows)
    for number, row in enumerate(rows):
        aside = (number - (len(rows) - 1) / 2) * min(0.012, 0.06 / len(rows)) * len(growth)
        place, style = (planned["rsus"].iloc[-1] + aside, row.service_pct), styles[row.policy].point
        label = plain(f"{row.policy}, in the timeline")
        axes.errorbar(*place, row.service_ci95_pct, label=label, capsize=2, **style)
    axes.set(xlabel="RSUs", ylabel=f"Vehicle-seconds with {least_mbps:g} Mbit/s (%)")
    axes.set(xlim=(0, None), ylim=(0, 100))
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.legend(frameon=False)
    return figure

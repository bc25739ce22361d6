"""Blockage and street canyons, traced where the published models have figures."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from netsim.base.seeds import stream
from netsim.experiments.validation.scenes import Grid, Street, busy_links
from netsim.world.mobility.base import BODIES

TRACERS = {"default": False, "smooth": True}  # `Street.is_smooth`
STREETS = {  # the grid, the base and the carrier in GHz
    "20 m wide": (Grid(), (-50, 0, 10), 28),
    "60 GHz": (Grid(), (-50, 0, 10), 60),
    "low base": (Grid(), (-50, -8, 5), 28),
    "12 m, brick": (Grid(12, 60, 15, "brick"), (-36, -4, 6), 28),
    "30 m, glass": (Grid(30, 120, 30, "glass"), (-75, 10, 10), 28),
    "far corner": (Grid(), (-150, 3, 10), 28),
    "near corner": (Grid(), (-25, 3, 10), 28),
    "long blocks": (Grid(16, 200, 20), (-100, 5, 8), 28),
}
BUSY = {"traffic": False, "traffic, trees": True}
RSU = "RSU at 5 m"
_LOW = (1.6, 20), (1.6, 44), (1.6, 100), (0.75, 15), (0.75, 44)  # both antennas' height; distance
_BLOCKERS, _RECEIVERS, _DROPS = 20, 120, 300
_MID_BLOCK_M, _CAR_M, _WALK_M, _STEP_M = -200, 1.5, 150, 10


def _blocked(kind: str) -> Iterator[tuple[str, tuple[float, float, float], np.ndarray, np.ndarray]]:
    """Each geometry's name, base, receivers and blockers."""
    rng, zeros = stream(0, "blockers", kind), np.zeros(_BLOCKERS)

    def rows(x_m: np.ndarray, y_m: np.ndarray | float, last: float) -> np.ndarray:
        return np.column_stack([_MID_BLOCK_M + x_m, zeros + y_m, zeros + last])

    for height_m, far_m in _LOW:
        end_m = BODIES[kind][0] / 2 + 1
        x_m, y_m = rng.uniform([end_m, -0.5], [far_m - end_m, 0.5], (_BLOCKERS, 2)).T
        name, base_m = f"{height_m} m high, {far_m} m", (_MID_BLOCK_M, 0, height_m)
        yield name, base_m, rows(zeros + far_m, 0, height_m), rows(x_m, y_m, 0)
    x_m, y_m = rng.uniform([5, -2], [15, 2], (_BLOCKERS, 2)).T
    yield (
        "1 m high, side-on",
        (_MID_BLOCK_M, 0, 1),
        rows(zeros + 20, 0, 1),
        rows(x_m, y_m, np.pi / 2),
    )
    x_m = rng.uniform(5, 40, _BLOCKERS)  # the blocker is where the ray crosses the next lane
    yield RSU, (_MID_BLOCK_M, -5, 5), rows(x_m, 5.25, 1.6), rows(x_m * 6.75 / 10.25, 1.75, 0)


def blockage(tracer: str) -> pd.DataFrame:
    """A row for each blocked link, with its loss over that of the same link without the blocker."""
    places, parts = {"open": [], "canyon": Grid(block_m=280).buildings()}, []
    for place, carrier_ghz, kind in product(places, (28, 60), ("van", "bus")):
        for geometry, base_m, receivers_m, blockers in _blocked(kind):
            street = Street(base_m, places[place], carrier_ghz, TRACERS[tracer])
            distinct_m, which = np.unique(receivers_m, axis=0, return_inverse=True)
            clear_db = street.links(distinct_m)["loss_db"].to_numpy()[which]
            losses_db = street.links(receivers_m, blockers, kind)["loss_db"] - clear_db
            case = {"place": place, "carrier_ghz": carrier_ghz, "kind": kind, "geometry": geometry}
            parts.append(losses_db.to_frame().assign(tracer=tracer, **case))
    return pd.concat(parts, ignore_index=True)


def _beside_umi(street: Street, links: pd.DataFrame, in_sight: object) -> pd.DataFrame:
    umi_db = street.umi_db(links["distance_m"], in_sight)
    return links.assign(
        umi_db=umi_db,
        excess_db=links["loss_db"] - umi_db,
        over_1m_db=links["loss_db"] - street.free_space_db(1),
    )


def canyon(name: str, tracer: str) -> pd.DataFrame:
    """The links of one street. `part` is along, corner, parallel, or a walk round the corner."""
    grid, base_m, carrier_ghz = STREETS[name]
    street = Street(base_m, grid.buildings(), carrier_ghz, TRACERS[tracer])
    rng, half_m, x_m = stream(0, "receivers", name), grid.street_m / 2 - 2, base_m[0]
    boxes_m = {
        "along": ([x_m + 10, -half_m], [x_m + 200, half_m]),
        "corner": ([-half_m, half_m + 7], [half_m, 180]),
        "parallel": ([x_m - 150, grid.pitch_m - half_m], [x_m + 150, grid.pitch_m + half_m]),
    }
    points_m = {part: rng.uniform(*box_m, (_RECEIVERS, 2)) for part, box_m in boxes_m.items()}
    for number, side_m in enumerate((0, -half_m / 2, half_m / 2)):  # a receiver every metre
        points_m[f"walk {number}"] = np.column_stack([np.full(_WALK_M, side_m), np.arange(_WALK_M)])
    links = street.links(np.insert(np.vstack([*points_m.values()]), 2, _CAR_M, axis=1))
    parts = np.repeat([*points_m], [len(some) for some in points_m.values()])
    links = _beside_umi(street, links, links["in_sight"])
    return links.assign(street=name, tracer=tracer, part=parts)


def busy_street(name: str, tracer: str) -> pd.DataFrame:
    """Links that no building hides, though a vehicle or a tree may."""
    street = Street((0, -4, 10), is_smooth=TRACERS[tracer])
    links = _beside_umi(street, busy_links(street, _DROPS, BUSY[name]), True)
    return links.assign(street=name, tracer=tracer, part="along")


def street_statistics(links: pd.DataFrame) -> pd.Series:
    """Those of one street and tracer. Fits and spreads leave out the links without a path."""
    heard = links[np.isfinite(links["loss_db"])]
    along = heard[heard["part"] == "along"]
    range_db, loss_db = 10 * np.log10(along["distance_m"]), along["over_1m_db"]
    exponent = range_db @ loss_db / (range_db @ range_db)
    medians = "excess_db", "k_db", "delay_spread_ns", "base_spread_deg", "car_spread_deg"
    found = {"exponent": exponent, "shadowing_db": np.std(loss_db - exponent * range_db)}
    found |= {name: along[name].median() for name in medians}
    row = {f"in_sight_{name}": value for name, value in found.items()}
    if (links["part"] == "corner").any():
        row |= _hidden_statistics(links)
    return pd.Series(row)


def _hidden_statistics(links: pd.DataFrame) -> dict[str, float]:
    row, hidden = {}, links[~links["in_sight"]]
    for part in "corner", "parallel":
        own = hidden[hidden["part"] == part]
        is_heard = np.isfinite(own["loss_db"])
        row[f"{part}_no_path_pct"] = 100 * (1 - is_heard.mean())
        row[f"{part}_excess_db"] = own["excess_db"][is_heard].median()
    corner = hidden[(hidden["part"] == "corner") & np.isfinite(hidden["loss_db"])]
    row["corner_slope"] = np.polyfit(10 * np.log10(corner["distance_m"]), corner["loss_db"], 1)[0]
    row["corner_spread_db"] = corner["excess_db"].std()
    row["corner_delay_spread_ns"] = corner["delay_spread_ns"].median()
    walks = links[links["part"].str.startswith("walk")]
    before = walks.groupby("part")[["loss_db", "umi_db", "in_sight"]].shift(_STEP_M)
    for name, saw in ("hidden", False), ("losing_sight", True):
        chosen = ~walks["in_sight"] & (before["in_sight"] == saw)
        for prefix, column in ("", "loss_db"), ("umi_", "umi_db"):
            row[f"{prefix}step_{name}_db"] = (walks[column] - before[column])[chosen].abs().max()
    return row

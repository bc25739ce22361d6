"""The kinds and sizes of a trajectory table's rows."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from netsim.io.rows import InputRows
from netsim.io.tables import TableReader
from netsim.world.mobility import vehicle_types
from netsim.world.mobility.base import BODIES
from netsim.world.mobility.table_layout import MOST_ODD_SHARE, SIZES, USUAL
from netsim.world.mobility.vehicle_types import CAR, VehicleType


def type_of(label: str, renamed: Mapping[str, str]) -> VehicleType:
    """The type of a cell of the kind column. `renamed` has its keys in lower case."""
    chosen = renamed.get(label.removesuffix(".0").lower())
    name = (chosen or label).lower()
    if not name:
        return vehicle_types.UNTYPED
    if not (known := vehicle_types.by_words(chosen or label)):
        return VehicleType(name, CAR.body, f"unknown:'{name[:40]}'")
    if known == vehicle_types.CLASSES["truck"]:  # SUMO's is a small one
        known = known._replace(body=BODIES["truck"])
    if name in vehicle_types.CLASSES and not (known == CAR and name != "passenger"):
        return known
    if known.kind == "car" or (chosen and known.kind not in vehicle_types.NOT_VEHICLES):
        guess = "" if chosen or vehicle_types.by_name(name) else f"named:'{name[:40]}' as car"
        return known._replace(kind=name, guess=guess)  # so that `served.kinds` can choose taxis
    if vehicle_types.by_name(name):
        return known
    return known._replace(guess=f"named:'{name[:40]}' as {known.kind}")


def read_kinds(file: Path) -> dict[str, str]:
    """Each vehicle's cell of the kind column, from a table with one row for each."""
    kinds = *USUAL["kind"], "agent_type", "object_type", "vehicle_type"
    table = TableReader(file, [*USUAL["id"], *kinds])
    vehicle, kind = table.require_all([USUAL["id"], kinds])
    rows = table.read([vehicle, kind])
    names = (name.removesuffix(".0") for name in rows.texts(vehicle))
    return dict(zip(names, rows.texts(kind, blank=True), strict=True))


def stated_sizes_m(rows: InputRows, columns: Mapping[str, str], unit_m: float) -> np.ndarray:
    """[row, (length, width, height)]; NaN where the table has none."""
    sizes_m = np.full((len(rows), 3), np.nan)
    for axis, size in enumerate(SIZES):
        if size in columns:
            sizes_m[:, axis] = rows.numbers(columns[size], blank=True) * unit_m
            rows.refuse_any(sizes_m[:, axis] < 0, f"{columns[size]} is negative")
    return sizes_m


def refuse_misread(
    rows: InputRows, columns: Mapping[str, str], sizes_m: np.ndarray, wrong: np.ndarray
) -> None:
    """Raises InputError if many of a size's values are ones that no vehicle has."""
    for axis in np.flatnonzero(wrong.mean(axis=0) > MOST_ODD_SHARE)[:1]:
        row, size = int(wrong[:, axis].argmax()), SIZES[axis]
        stated = zip(sizes_m[row], ("long", "wide", "high"), strict=True)
        body = " and ".join(f"{size_m:.4g} m {word}" for size_m, word in stated if size_m > 0)
        rows.refuse(
            row,
            f"no vehicle is {body}; is column '{columns[size]}' its {size}? Name the sizes in "
            "`mobility.columns` (an image's box has `length: width, width: height`), set "
            f"`mobility.length_unit`, or list '{columns[size]}' in `mobility.ignore`",
        )


def bodies(
    types: tuple[np.ndarray, ...], sizes_m: np.ndarray, wrong: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The columns of `vehicle_types.resolved`, with the sizes that the table states."""
    kinds, usual_m, guesses, _ = types
    sizes_m = np.where(wrong, np.nan, sizes_m)
    long = (guesses == vehicle_types.UNTYPED.guess) & (sizes_m[:, 0] > vehicle_types.LONGEST_CAR_M)
    kinds[long], usual_m[long], guesses[long] = "truck", BODIES["truck"], "long:as truck"
    if (sized := ~np.isnan(sizes_m).any(axis=1)).any():  # then no size is guessed
        guesses[sized] = ["" if guess.startswith("unknown") else guess for guess in guesses[sized]]
    return (
        kinds,
        np.where(np.isnan(sizes_m), usual_m, sizes_m),
        guesses,
        np.logical_or.reduce(wrong, axis=1),
    )

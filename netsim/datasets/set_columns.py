"""A beam log's columns for 3GPP's beam prediction: the beams' angles, features and labels."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from netsim.learning.beam_sets import BeamSets, Layout, angles_deg, windows
from netsim.network.deployment import Deployment

# The angles of more would crowd the powers out of a log.
_MOST_BEAMS, _MOST_PAIRS = 1024, 8192


def angle_columns(deployment: Deployment, rows: int) -> dict[str, pa.Array]:
    """The same in every row, so that one file says all about its beams."""
    layout, vehicle = Layout.of(deployment), deployment.codebook.vehicle
    ends = {"rsu_beam": layout.rsu_deg, "vehicle_beam": angles_deg(vehicle, vehicle.beams())}
    beams = len(layout.rsu_deg), layout.vehicle_beams
    has_angles = "directions" in deployment.codebook.rsu.antenna.needs
    if not has_angles or max(beams) > _MOST_BEAMS or beams[0] * beams[1] > _MOST_PAIRS:
        return {}
    return {
        f"{end}_{axis}_deg_{beam}": pa.repeat(angle_deg, rows)
        for end, angles in (ends | {"ssb": layout.ssb_deg}).items()
        for axis, column in zip(("azimuth", "zenith"), angles.T, strict=True)
        for beam, angle_deg in enumerate(column.tolist())
    }


def with_examples(pieces: Iterator[pa.Table], sets: BeamSets) -> Iterator[pa.Table]:
    """One replication's rows, with each one's features and labels: blank if it lacks some."""
    if sets.is_temporal:  # a row's history may lie in another piece
        whole = list(pieces)
        pieces = iter([pa.concat_tables(whole)] if whole else [])
    for table in pieces:
        yield _with_examples(table, sets)


def _with_examples(table: pa.Table, sets: BeamSets) -> pa.Table:
    def levels_db(stem: str, numbers: np.ndarray) -> np.ndarray:
        return np.column_stack([table[f"{stem}_db_{number}"] for number in numbers])

    links = table.select(["pass", "rsu"]).to_pandas().groupby(["pass", "rsu"]).ngroup().to_numpy()
    rows = windows(links, table["time_s"].to_numpy(), sets.offsets_ms)
    set_b_db = levels_db("ssb" if sets.is_ssb else "reported", sets.pairs_b)
    features, labels_db = sets.examples(rows, set_b_db, levels_db("power", sets.pairs_a))
    columns = dict(zip(sets.feature_names, features.T, strict=True))
    columns |= {f"set_a_db_{n}": one for n, one in enumerate(labels_db.reshape(len(rows), -1).T)}
    columns |= {f"best_{n}": one for n, one in enumerate(labels_db.argmax(axis=2).T)}
    blank = (rows < 0).any(axis=1)
    added = [pa.array(column, mask=blank) for column in columns.values()]
    return pa.table([*table.columns, *added], [*table.column_names, *columns])

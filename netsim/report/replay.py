"""The recorded replay as compact columns for the page's script."""

import base64
import gzip
import json
from typing import Any

import numpy as np
import pandas as pd

from netsim.base.units import NS_PER_US
from netsim.network.setup import BOUNDS
from netsim.report.data import ReportData
from netsim.report.style import Looks

Columns = dict[str, list[Any]]


def _columns(table: pd.DataFrame, **decimals: int) -> Columns:
    """The named columns, rounded; NaN becomes null."""
    columns = {}
    for name, places in decimals.items():
        values = np.round(table[name].to_numpy(float), places)
        missing = ~np.isfinite(values)
        listed = np.where(missing, 0, values).astype(float if places else np.int64).astype(object)
        listed[missing] = None
        columns[name] = listed.tolist()
    return columns


def packed_replay(data: ReportData, looks: Looks) -> str | None:
    """Packed JSON, in metres from the first RSU and microseconds; None if nothing was recorded."""
    tables = data.results.tables
    if "replay_links" not in tables:
        return None
    rsus, links, bodies = (tables[f"replay_{name}"] for name in ("rsus", "links", "bodies"))
    offsets = ["antenna_ahead_m", "antenna_left_m"]
    origin_m = {axis: rsus[axis].iloc[0] for axis in ("x_m", "y_m")}
    ranked = data.summary["policy"][data.summary["policy"].isin(links["policy"].unique())]
    labels = ranked[~ranked.isin(BOUNDS)].unique().tolist() or ranked.unique().tolist()

    def table(name: str, **decimals: int) -> Columns:
        frame = tables.get(f"replay_{name}")
        if frame is None:
            return {column: [] for column in decimals}
        if "policy" in frame:
            numbers = pd.Index(labels).get_indexer(frame["policy"])
            frame = frame.assign(policy=numbers)[numbers >= 0]
        # Browsers draw in single precision, which is too coarse for UTM.
        moved = {c: frame[c] - origin_m[c[-3:]] for c in frame.columns if c[-3:] in origin_m}
        micro = {f"{c[:-3]}_us": frame[c] / NS_PER_US for c in frame.columns if c.endswith("_ns")}
        if "event" in frame:
            micro["is_pilot"] = frame["event"] == "pilot"
        return _columns(frame.assign(**moved, **micro), **decimals)

    airtime = data.results.scenario["protocol"]["airtime"]
    airtime = data.points[0].get("protocol.airtime", airtime)
    recorded = {
        "policies": [
            {"label": label, "colour": looks[label].colour, "dash": looks[label].dash}
            for label in labels
        ],
        "shares_airtime": airtime == "per_rsu",
        "times_us": table("frames", time_us=0)["time_us"],
        "rsus": table("rsus", rsu=0, x_m=2, y_m=2, azimuth_deg=1, reach_m=1),
        "bodies": table("bodies", vehicle=0, length_m=2, width_m=2)
        | {name: bodies[name].tolist() for name in ("name", "kind")}
        # Older results have no such columns, and their antennas over the centre.
        | bodies.reindex(columns=offsets, fill_value=0).to_dict("list"),
        "buildings": table("buildings", building=0, ring=0, x_m=2, y_m=2),
        "patterns": table("patterns", beam=0, azimuth_deg=1, length=2),
        "poses": table("poses", frame=0, vehicle=0, x_m=2, y_m=2, heading_rad=2),
        "rays": table(
            "rays", frame=0, vehicle=0, rsu=0, gain_db=0, joined=0,
            first_x_m=1, first_y_m=1, last_x_m=1, last_y_m=1,
        ),
        "links": table(
            "links", frame=0, policy=0, vehicle=0, rsu=0, in_outage=0, aligned=0, sight=0,
            bits=0, data_us=0, snr_db=1, beam=0, azimuth_rad=3, half_width_rad=3,
            best_snr_db=1, best_beam=0, best_azimuth_rad=3, best_half_width_rad=3,
        ),
        "events": table(
            "events", policy=0, rsu=0, vehicle=0, is_pilot=0, start_us=0, end_us=0, airtime_us=0
        ),
    }  # fmt: skip
    text = json.dumps(recorded, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), 2, mtime=0)).decode()

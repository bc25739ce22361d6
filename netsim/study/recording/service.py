"""`service_pct`: the share of the area's vehicle-seconds that got the stated service."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from netsim.base.units import NS_PER_S
from netsim.scenario.metric import Ratio, available_pct, ratio
from netsim.scenario.model import ScenarioModel
from netsim.scenario.schema import Scenario
from netsim.world.mobility.recorded import TRIP_MARK
from netsim.world.tracks import Tracks

if TYPE_CHECKING:
    import pandas as pd

_SAME_PLACE_M = 1.0


def service_ratios(
    built: ScenarioModel, tracks: Tracks, samples: "pd.DataFrame | None", labels: list[str]
) -> Iterator[Ratio]:
    """For each label, from the area's `tracks` and the time series of one replication."""
    import pandas as pd

    scenario, area = built.scenario, built.scenario.service_area
    span_ns = tuple(map(scenario.whole_slots_ns, (scenario.warmup_s, scenario.duration_s)))
    found = built.region.vehicle_windows(
        tracks, scenario.served.kinds, (span_ns[0], span_ns[1]), area.window_ns
    )
    wanted = pd.DataFrame(found._asdict()).set_index(["vehicle", "window"])
    if samples is None:
        yield from (Ratio(0, found.in_area_s.sum()) for _ in labels)
        return
    ends_ns = (samples["time_s"] * NS_PER_S).round().astype(np.int64)
    samples = samples.assign(
        vehicle=_numbers(samples, tracks), window=(ends_ns - 1) // area.window_ns
    )
    for label in labels:
        own = samples[samples["policy"] == label]
        windows = _windows(own, wanted)
        met = available_pct(windows, area.least_mbps) @ windows["in_area_s"]
        shares = _shares(scenario, label, found.vehicle, own["vehicle"], samples["vehicle"])
        yield Ratio(float(met), float(found.in_area_s @ shares))


def _shares(
    scenario: Scenario, label: str, vehicles: np.ndarray, own: "pd.Series", served: "pd.Series"
) -> np.ndarray:
    """How far each vehicle is this label's. Those that `shared` gave to none are divided."""
    if scenario.mode != "shared" or label in scenario.bounds:
        return np.ones(len(vehicles))
    return np.isin(vehicles, own) + ~np.isin(vehicles, served) / len(scenario.policies)


def _numbers(samples: "pd.DataFrame", tracks: Tracks) -> "pd.Series":
    """Each row's vehicle in `tracks`, or -1. Later trips' names depend on what was cropped."""
    by_stem = defaultdict(list)
    for number, name in enumerate(tracks.names):
        by_stem[name.partition(TRIP_MARK)[0]].append(number)
    numbers = {}
    for name, own in samples.groupby("vehicle")[["time_s", "x_m", "y_m"]]:
        trips = np.array(by_stem[name.partition(TRIP_MARK)[0]], int)
        if len(trips) > 1 or (len(trips) and tracks.names[trips[0]] != name):
            own = own.sort_values("time_s")
            times_ns = (own["time_s"].to_numpy() * NS_PER_S).round()
            poses = tracks.poses(trips, times_ns)
            gaps_m = np.hypot(*(poses[axis] - own[axis].to_numpy() for axis in ("x_m", "y_m")))
            votes = ((gaps_m < _SAME_PLACE_M) & poses["present"]).sum(axis=1)
            trips = trips[[votes.argmax()] if votes.any() else []]
        numbers[name] = trips[0] if len(trips) else -1
    return samples["vehicle"].map(numbers)


def _windows(samples: "pd.DataFrame", wanted: "pd.DataFrame") -> "pd.DataFrame":
    """The time series with one row a window. Time out of reach is outage, and carries nothing."""
    means = ["throughput_mbps", "outage_pct", "dropped_mbps", "backlog_pct"]
    sums = samples.filter(means).mul(samples["served_s"], axis=0)
    if has_packets := "backlog_pct" in samples:
        sums["carried"] = sums["backlog_pct"] * samples["backlog_rate_mbps"].fillna(0)
    sums["served_s"] = samples["served_s"]
    rows = sums.groupby([samples["vehicle"], samples["window"]]).sum().join(wanted, how="inner")
    if has_packets:
        rows["backlog_rate_mbps"] = ratio(rows["carried"], rows["backlog_pct"])
    # A link lasts whole channel steps, so can outlast its vehicle by a little.
    times_s = np.maximum(rows["on_road_s"], rows["served_s"])
    rows["outage_pct"] += 100 * (times_s - rows["served_s"])
    if has_packets:  # nor can the queue be served then
        rows["backlog_pct"] += 100 * (times_s - rows["served_s"])
    for name in rows.columns.intersection(means):
        rows[name] /= times_s
    return rows.sort_index().reset_index()

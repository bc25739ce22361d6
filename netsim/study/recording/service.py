"""`service_pct`: the share of the area's vehicle-seconds that got the stated service."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from netsim.base.units import NS_PER_S
from netsim.scenario.metric import Ratio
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
        shares = _shares(scenario, label, found.vehicle, own["vehicle"], samples["vehicle"])
        yield Ratio(100 * _met_s(own, wanted, area.least_mbps), float(found.in_area_s @ shares))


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


def _met_s(samples: "pd.DataFrame", wanted: "pd.DataFrame", least_mbps: float) -> float:
    """The time in the area, of the windows in which a vehicle got the rate."""
    served_s, has_packets = samples["served_s"], "backlog_pct" in samples
    sums = samples[["vehicle", "window"]].assign(mbit=samples["throughput_mbps"] * served_s)
    if has_packets:
        sums["linked_s"] = served_s * (1 - samples["outage_pct"] / 100)
        sums["backlog_s"] = served_s * samples["backlog_pct"] / 100
        sums["could_mbit"] = sums["backlog_s"] * samples["backlog_rate_mbps"].fillna(0)
        sums["drops"] = samples["dropped_mbps"] > 0
    rows = sums.groupby(["vehicle", "window"]).sum().join(wanted, how="inner").sort_index()
    needed_mbit = least_mbps * rows["on_road_s"]  # time out of reach carries nothing
    met = rows["mbit"] >= needed_mbit
    if has_packets:
        # A link cannot deliver more than it is offered, so judge it while it had data to send.
        rates_mbps = rows["could_mbit"] / rows["backlog_s"]
        rates_mbps = rates_mbps.groupby("vehicle").ffill().groupby("vehicle").bfill()
        met |= (rates_mbps * rows["linked_s"] >= needed_mbit) & (rows["drops"] == 0)
    return float(rows["in_area_s"][met].sum())

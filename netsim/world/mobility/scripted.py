"""Vehicles at constant speed, for workloads and closed forms that need exact numbers."""

from collections.abc import Iterator
from itertools import count
from typing import Annotated

import numpy as np
from pydantic import Field, model_validator

from netsim.base.seeds import stream
from netsim.base.settings import Setting, Settings, refuse
from netsim.base.units import KMH_PER_MPS, NS_PER_S
from netsim.world.mobility.base import BODIES, Extent, Mobility, VehicleKind
from netsim.world.mobility.roads import LEAST_GAP_M, Road, check_size
from netsim.world.tracks import Track, Tracks, make_samples


class Loop(Road):
    """A constant fleet: as one vehicle leaves, its like enters at the other end."""

    fleet: dict[VehicleKind, Annotated[int, Field(ge=0, le=10_000)]] = Setting(
        {"car": 10}, "How many of each kind are on the road."
    )

    def _lane_kinds(self, lane: int) -> list[str]:
        fleet = [kind for kind, number in sorted(self.fleet.items()) for _ in range(number)]
        return list(fleet[lane :: len(self.lanes())])

    def _spare_m(self, lane: int) -> float:
        return self.length_m - sum(BODIES[k].length_m + LEAST_GAP_M for k in self._lane_kinds(lane))

    @model_validator(mode="after")
    def _fits(self) -> "Loop":
        if any(self._spare_m(lane) < 0 for lane in range(len(self.lanes()))):
            refuse("fleet", "the vehicles do not fit; lengthen the road or add lanes")
        return self

    def tracks(self, seed: int, extent: Extent) -> Tracks:
        lanes = range(len(self.lanes()))
        return Tracks.of(track for lane in lanes for track in self._laps(seed, lane, extent))

    def possible_tracks(self, extent: Extent) -> Iterator[Tracks]:
        lanes = range(len(self.lanes()))
        yield self.whole_lanes({(n, kind) for n in lanes for kind in self._lane_kinds(n)}, extent)

    def _laps(self, seed: int, lane: int, extent: Extent) -> Iterator[Track]:
        rng = stream(seed, "traffic", lane)
        kinds = [str(kind) for kind in rng.permutation(self._lane_kinds(lane))]
        speed_mps = self.speed_kmh / KMH_PER_MPS
        lap_ns = round(self.length_m / speed_mps * NS_PER_S)
        check_size(sum(self.fleet.values()) * (1 + extent.duration_ns / lap_ns), 2)
        rear_m, spare_m = rng.uniform(0, self.length_m), self._spare_m(lane)
        for number, (kind, share) in enumerate(
            zip(kinds, rng.dirichlet([1] * len(kinds)), strict=True)
        ):
            body = BODIES[kind]
            done = (rear_m + body.length_m / 2) / self.length_m % 1
            rear_m += body.length_m + LEAST_GAP_M + share * spare_m
            for lap in count():
                times_ns = lap_ns * np.array([lap, lap + 1]) - round(done * lap_ns)
                if times_ns[0] > extent.duration_ns:
                    break
                ends_m, speeds_mps = np.array([0, self.length_m]), np.full(2, speed_mps)
                samples = self.lane_samples(lane, times_ns, ends_m, speeds_mps)
                yield Track(f"{kind}_{lane}_{number}_{lap}", kind, body, samples)


class ListedVehicle(Settings):
    """One vehicle on a straight line."""

    x_m: float = Setting(0, "Where its centre starts.", ge=-1e8, le=1e8)
    y_m: float = Setting(0, "Where its centre starts.", ge=-1e8, le=1e8)
    heading_deg: float = Setting(0, "Anticlockwise from +x.", ge=-360, le=360)
    speed_kmh: float | None = Setting(None, "Its own speed, if not the list's.", ge=0, le=500)
    kind: VehicleKind = Setting("car", "car, van, truck or bus.")


class Listed(Mobility):
    """Vehicles given one by one. Nothing keeps them apart."""

    vehicles: list[ListedVehicle] = Setting(..., "The vehicles.", min_length=1, max_length=10_000)
    speed_kmh: float = Setting(50, "Speed of those that state none.", ge=0, le=500)
    start_spread_m: float = Setting(
        0, "Each starts up to this much further on, at random.", ge=0, le=1e8
    )
    trip_m: float | None = Setting(
        None, "Each leaves this far from its listed start.", gt=0, le=1e8
    )

    @model_validator(mode="after")
    def _starts_before_the_end(self) -> "Listed":
        if self.trip_m is not None and self.start_spread_m >= self.trip_m:
            refuse("start_spread_m", "must be less than trip_m")
        return self

    def tracks(self, seed: int, extent: Extent) -> Tracks:
        heads_m = stream(seed, "starts").uniform(0, self.start_spread_m, len(self.vehicles))
        tracks = []
        for number, (vehicle, head_m) in enumerate(zip(self.vehicles, heads_m, strict=True)):
            speed_kmh = self.speed_kmh if vehicle.speed_kmh is None else vehicle.speed_kmh
            speed_mps, heading_rad = speed_kmh / KMH_PER_MPS, np.radians(vehicle.heading_deg)
            end_ns = extent.duration_ns + NS_PER_S
            if self.trip_m is not None and speed_mps:
                end_ns = min(end_ns, round((self.trip_m - head_m) / speed_mps * NS_PER_S))
            times_ns = np.array([0, max(end_ns, 1)])
            along_m = head_m + speed_mps * times_ns / NS_PER_S
            x_m = vehicle.x_m + along_m * np.cos(heading_rad)
            y_m = vehicle.y_m + along_m * np.sin(heading_rad)
            samples = make_samples(times_ns, x_m, y_m, heading_rad, speed_mps)
            name = f"{vehicle.kind}_{number}"
            tracks.append(Track(name, vehicle.kind, BODIES[vehicle.kind], samples))
        return Tracks.of(tracks)

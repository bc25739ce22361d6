"""What each vehicle is sent, or sends: packets that arrive at a queue."""

from abc import abstractmethod
from typing import Literal

import numpy as np
from pydantic import model_validator

from netsim.base.registry import Registry
from netsim.base.seeds import stream
from netsim.base.settings import Part, Setting, refuse
from netsim.base.units import NS_PER_MS, NS_PER_S

MAX_PACKETS_PER_S = 1e6
TimesAndBits = tuple[np.ndarray, np.ndarray | int]


class Traffic(Part):
    """The base of all traffic models. Each served vehicle has one such flow."""

    direction: Literal["down", "up"] = Setting("down", "To the vehicle, or from it.")


class FullBuffer(Traffic):
    """There is always something to send."""


class Packets(Traffic):
    """Traffic with a finite queue per vehicle. Arrivals at a full one are dropped."""

    queue_packets: int = Setting(1000, "Length of each vehicle's queue.", ge=1, le=100_000)
    deadline_ms: float | None = Setting(None, "Packets older than this are dropped.", gt=0, le=1e7)

    @abstractmethod
    def arrivals(self, seed: int, start_ns: int, end_ns: int) -> TimesAndBits:
        """(rising times in ns, sizes in bits) from `start_ns` until before `end_ns`.

        `seed` is one vehicle's own, and the same in each call for it. The span is always one whole
        second of the run, so draws may be seeded by `seed` and `start_ns`.
        """


def periodic_ns(seed: int, period_ns: float, start_ns: int, end_ns: int) -> np.ndarray:
    """Evenly spaced times, at a phase that follows from `seed`."""
    phase = stream(seed, "phase").random()
    numbers = np.arange(start_ns // period_ns - 1, end_ns // period_ns + 1)
    times_ns = ((numbers + phase) * period_ns).astype(np.int64)
    return times_ns[(times_ns >= start_ns) & (times_ns < end_ns)]


def poisson_ns(seed: int, per_s: float, start_ns: int, end_ns: int) -> np.ndarray:
    """The times of a Poisson process."""
    rng = stream(seed, "arrivals", start_ns)
    return np.sort(
        rng.integers(start_ns, end_ns, rng.poisson(per_s * (end_ns - start_ns) / NS_PER_S))
    )


class ConstantRate(Packets):
    """Equal packets, evenly spaced."""

    rate_mbps: float = Setting(20, "Offered to each vehicle.", gt=0)
    packet_bits: int = Setting(12_000, "Size of a packet.", ge=1, le=10**12)

    @property
    def packets_per_s(self) -> float:
        return self.rate_mbps * 1e6 / self.packet_bits

    @model_validator(mode="after")
    def _not_absurd(self) -> "ConstantRate":
        if self.packets_per_s > MAX_PACKETS_PER_S:
            refuse("rate_mbps", "makes over a million packets a second; raise packet_bits")
        return self

    def arrivals(self, seed: int, start_ns: int, end_ns: int) -> TimesAndBits:
        return periodic_ns(seed, NS_PER_S / self.packets_per_s, start_ns, end_ns), self.packet_bits


class Poisson(ConstantRate):
    """Equal packets at random times."""

    def arrivals(self, seed: int, start_ns: int, end_ns: int) -> TimesAndBits:
        return poisson_ns(seed, self.packets_per_s, start_ns, end_ns), self.packet_bits


class FileTransfers(Packets):
    """Whole files requested at random times, as in 3GPP's FTP model 3. A file is one packet."""

    files_per_s: float = Setting(2, "Mean requests of each vehicle.", gt=0, le=MAX_PACKETS_PER_S)
    file_mbytes: float = Setting(0.5, "Size of a file.", ge=1e-6, le=1e5)

    def arrivals(self, seed: int, start_ns: int, end_ns: int) -> TimesAndBits:
        return poisson_ns(seed, self.files_per_s, start_ns, end_ns), round(self.file_mbytes * 8e6)


class SensorFrames(Packets):
    """A frame each period, which is of no use after its deadline."""

    period_ms: float = Setting(100, "Between frames.", ge=0.001, le=1e7)
    frame_kbytes: float = Setting(200, "Size of a frame.", ge=0.001, le=1e8)
    deadline_ms: float | None = Setting(50, "Frames older than this are dropped.", gt=0, le=1e7)

    def arrivals(self, seed: int, start_ns: int, end_ns: int) -> TimesAndBits:
        times_ns = periodic_ns(seed, self.period_ms * NS_PER_MS, start_ns, end_ns)
        return times_ns, round(self.frame_kbytes * 8e3)


TRAFFIC = Registry(
    "traffic",
    Traffic,
    {
        "full_buffer": "netsim.network.mac.traffic:FullBuffer",
        "constant_rate": "netsim.network.mac.traffic:ConstantRate",
        "poisson": "netsim.network.mac.traffic:Poisson",
        "file_transfers": "netsim.network.mac.traffic:FileTransfers",
        "sensor_frames": "netsim.network.mac.traffic:SensorFrames",
    },
)

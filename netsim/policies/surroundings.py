"""What a policy knows of the traffic around each RSU, from reports and detections together."""

import math
from collections.abc import Sequence

from netsim import Detections, Foresight, InputError, Link, Positions, Process, Rsu, Tracker

_WARNING_PERIOD_MS = 50
_LEEWAY_MS = 200  # a warning allows this much for a blockage's coming later than foreseen


class Surroundings:
    """One RSU's. Its `follow` and `warn` are processes."""

    def __init__(self, rsu: Rsu[Link], sensors: Sequence[str]) -> None:
        self.rsu, self._sensors = rsu, sensors
        # Until a vehicle shows otherwise, the road runs across the RSU's front.
        self._tracker = Tracker(heading_rad=math.radians(rsu.site.azimuth_deg + 90))
        self._merged: Positions | None = None
        self._reported: Positions | None = None  # what that was made from

    def positions(self) -> Positions:
        """The latest reports, with the vehicles that only the sensors know."""
        reported = self.rsu.positions()
        if not self._sensors:
            return reported
        if self._merged is None or reported is not self._reported:
            self._merged, self._reported = self._tracker.merged(reported), reported
        return self._merged

    def follow(self, sensor: str) -> Process:
        """Track one sensor's detections."""
        while True:
            frame = yield self.rsu.next_reading(sensor)
            if not isinstance(frame, Detections):
                raise InputError(
                    f"sensors: '{sensor}' gives no detections, as a camera or radar does"
                )
            self._tracker.update(frame)
            self._merged = None

    def warn(self, foresight: Foresight, ahead_ms: float) -> Process:
        """Predict each blockage that the known vehicles would cause within `ahead_ms`."""
        rsu = self.rsu
        while True:
            yield rsu.tick(ms=_WARNING_PERIOD_MS)
            if links := rsu.links:
                vehicles = [link.vehicle for link in links]
                cuts_ms = foresight.until_cut_ms(self.positions(), vehicles, rsu.now_s, ahead_ms)
                for link, cut_ms in zip(links, cuts_ms.tolist(), strict=True):
                    if 0 < cut_ms <= ahead_ms:
                        link.predict_blockage(within_ms=cut_ms + _LEEWAY_MS)

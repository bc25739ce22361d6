"""One beamwidth and one alignment interval."""

import numpy as np

from netsim.base.errors import InputError
from netsim.base.settings import Setting
from netsim.network.clock import Process
from netsim.network.handles.link import Link
from netsim.network.handles.policy import Policy


class Fixed(Policy):
    """Searches at one beamwidth each interval: what learning both has to beat."""

    level: int = Setting(0, "Codebook level; 0 is the narrowest.", ge=0)
    half_width_deg: float | None = Setting(None, "Names the level by its width instead.", gt=0)
    interval_ms: float = Setting(200, "Between searches.", ge=0.01)

    def prepare(self) -> None:
        codebook = self.deployment.codebook
        if self.half_width_deg is not None:
            widths_deg = codebook.rsu.half_widths_deg
            self.level = int(np.argmin(np.abs(np.subtract(widths_deg, self.half_width_deg))))
            if abs(widths_deg[self.level] - self.half_width_deg) > 0.05:
                known = ", ".join(f"{width:.3g}" for width in widths_deg)
                raise InputError(f"the RSU's beams have half widths of {known} degrees")
        if self.level >= codebook.levels:
            raise InputError(f"the codebook's levels are 0 to {codebook.levels - 1}")

    def run(self, link: Link) -> Process:
        while True:
            report = yield link.search(self.level)
            link.use(report.best)
            yield link.tick(ms=self.interval_ms)

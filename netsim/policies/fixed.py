"""One beamwidth and one alignment interval."""

from netsim import InputError, Link, Policy, Process, Setting
from netsim.policies.toolkit import level_of_width


class Fixed(Policy):
    """Searches at one beamwidth each interval: what learning both has to beat."""

    level: int = Setting(0, "Codebook level; 0 is the narrowest.", ge=0)
    half_width_deg: float | None = Setting(None, "Names the level by its width instead.", gt=0)
    interval_ms: float = Setting(200, "Between searches.", ge=0.01)

    def prepare(self) -> None:
        codebook = self.deployment.codebook
        if self.half_width_deg is not None:
            self.level = level_of_width(codebook, self.half_width_deg)
        if self.level >= codebook.levels:
            raise InputError(f"the codebook's levels are 0 to {codebook.levels - 1}")

    def run(self, link: Link) -> Process:
        while True:
            report = yield link.search(self.level)
            link.use(report.best)
            yield link.tick(ms=self.interval_ms)

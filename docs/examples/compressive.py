"""Compressive sensing: a few pilots on random weights find the strongest path's direction."""

import numpy as np

from netsim import Link, Policy, Process, Setting


class Compressive(Policy):
    """Matches the complex gains of random beams against those that each direction would give."""

    needs = frozenset({"weights"})

    period_ms: float = Setting(100, "Between estimates.", gt=0)
    pilots: int = Setting(12, "Random beams in each.", ge=2, le=256)

    def prepare(self) -> None:
        array = self.deployment.codebook.rsu
        # Part of the design, like a codebook, and so the same in every replication.
        turns = np.random.default_rng(0).random((self.pilots, array.antenna.elements))
        self.beams = [array.beam(np.exp(2j * np.pi * row)) for row in turns]
        grid = np.meshgrid(np.arcsin(np.linspace(-1, 1, 201)), np.radians([90, 100, 110, 125]))
        self.azimuth_rad, self.zenith_rad = (angles.ravel() for angles in grid)
        atoms = array.responses(self.azimuth_rad, self.zenith_rad, self.beams)
        self.atoms = atoms.conj() / np.linalg.norm(atoms, axis=1, keepdims=True)

    def run(self, link: Link) -> Process:
        own, owns = 0, link.codebook.vehicle.beams().tolist()
        while True:
            report = yield link.sweep([(beam, own) for beam in self.beams], report="complex")
            best = np.argmax(np.abs(self.atoms @ report.fields))
            beam = link.codebook.rsu.steer(self.azimuth_rad[best], self.zenith_rad[best])

            # The vehicle picks its own beam, and keeps the old pair if the estimate was wrong.
            pairs = [(beam, other) for other in owns] + ([link.pair] if link.pair else [])
            report = yield link.sweep(pairs)
            link.use(report.best)
            own = report.best.vehicle
            yield link.tick(ms=self.period_ms) | link.next_cqi(below_db=report.best_snr_db - 4)

"""A Kalman filter follows the RSU's beam direction, and steers between the codebook's beams."""

import numpy as np

from netsim import Link, Policy, Process, Setting


class Kalman(Policy):
    """Tracks the sine of the azimuth, in which a forward-facing array's beams are equally wide."""

    needs = frozenset({"steering"})

    period_ms: float = Setting(50, "Between measurements.", gt=0)
    agility: float = Setting(0.5, "Process noise: the sine's acceleration, per s².", gt=0)
    loss_db: float = Setting(8, "A level this far below the peak restarts the search.", gt=0)

    def run(self, link: Link) -> Process:
        while True:
            report = yield link.sweep(link.codebook.pairs())
            link.use(report.best)
            yield link.wait(ms=self.period_ms)
            yield from self.follow(link, report.best, report.best_snr_db)

    def follow(self, link: Link, pair, peak_db: float) -> Process:
        array, dt = link.codebook.rsu, self.period_ms / 1000
        offset = np.sin(np.radians(array.half_widths_deg[0])) / 3
        motion, push = np.array([[1, dt], [0, 1]]), self.agility * np.array([dt**2 / 2, dt])
        state = np.array([np.sin(array.azimuth_rad[pair.rsu]), 0])  # the sine and its rate
        covariance, own = np.diag([offset**2, 1]), pair.vehicle

        def steer(sine):
            return array.steer(np.arcsin(np.clip(sine, -1, 1)))

        while True:
            state = motion @ state
            covariance = motion @ covariance @ motion.T + np.outer(push, push)

            # A pilot to each side of the estimate, then one on it for each vehicle beam.
            left, centre, right = (steer(state[0] + side * offset) for side in (-1, 0, 1))
            owns = link.codebook.vehicle.nearest(own, 4).tolist()
            pairs = [(left, own), (right, own), *((centre, beam) for beam in owns)]
            report = yield link.sweep(pairs, report="all")
            peak_db = max(peak_db, report.best_snr_db)
            if report.best_snr_db < max(peak_db - self.loss_db, self.deployment.ladder.outage_db):
                return

            # The top of the parabola through the three levels measures the error.
            left_db, right_db, centre_db = report.snr_db[:3]
            bend_db = max(2 * centre_db - left_db - right_db, 1)
            error = offset * np.clip((right_db - left_db) / (2 * bend_db), -1.5, 1.5)
            gain = covariance[:, 0] / (covariance[0, 0] + (offset / 5) ** 2)
            state, covariance = state + gain * error, covariance - np.outer(gain, covariance[0])

            own = report.best.vehicle
            link.use((steer(state[0] + state[1] * dt / 2), own), snr_db=report.best_snr_db)
            link.record(sine=state[0], sine_per_s=state[1])
            yield link.tick(ms=self.period_ms)

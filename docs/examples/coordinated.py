"""An RSU schedules the sweeps of all its vehicles, and hands them over before they fade."""

import math

from netsim import Link, Policy, Process, Rsu, Setting


class Coordinated(Policy):
    """One broadcast sweep serves every link, and comes when enough of them want it."""

    needs = frozenset({"positions", "shared_airtime"})

    period_ms: float = Setting(160, "The longest time between an RSU's sweeps.", gt=0)
    wanting_pct: float = Setting(20, "The share of faded links that brings one early.", ge=0)
    ahead_ms: float = Setting(500, "How far ahead a handover looks, and how often.", gt=0)
    margin_db: float = Setting(3, "By how much the next RSU must be better.")

    def prepare(self) -> None:
        self.swept_db: dict[Link, float] = {}

    def close(self, link: Link) -> None:
        self.swept_db.pop(link, None)

    def run_rsu(self, rsu: Rsu) -> Process:
        swept_s = -math.inf
        while True:
            links = rsu.links
            faded = sum(k.cqi_db is None or k.cqi_db < self.swept_db[k] - 4 for k in links)
            is_due = rsu.now_s - swept_s >= self.period_ms / 1000
            if is_due or 100 * faded > self.wanting_pct * len(links):
                swept_s, answers = rsu.now_s, rsu.sweep(rsu.codebook.pairs())
                yield rsu.all_of([rsu.start(self.follow(*item)) for item in answers.items()])
            yield rsu.wait(ms=20)

    def follow(self, link: Link, answer) -> Process:
        if report := (yield answer):  # None if the link has ended meanwhile
            link.use(report.best)
            self.swept_db[link] = report.best_snr_db

    def run(self, link: Link) -> Process:
        """Ask the RSU that the vehicle is heading for to sweep, and move if it is better."""
        while True:
            yield link.wait(ms=self.ahead_ms)
            position = link.position(self.ahead_ms)
            if position is None or link not in self.swept_db:
                continue
            distances_m = {
                number: math.hypot(site.x_m - position["x_m"], site.y_m - position["y_m"])
                for number, site in enumerate(self.deployment.sites)
            }
            target = min([link.rsu.number, *link.neighbours], key=distances_m.get)
            if target != link.rsu.number:
                report = yield link.probe(target, link.codebook.pairs())
                is_better = report.best_snr_db > self.swept_db[link] + self.margin_db
                if is_better and target in link.neighbours:
                    link.hand_over(target)

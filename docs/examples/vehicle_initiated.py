"""The vehicle, which hears every pilot, speaks only when a change of beam is worth it."""

from netsim import Link, Policy, Process, Rsu, Setting, Vehicle


class VehicleInitiated(Policy):
    """Broadcast sweeps that nobody answers, and a message of its own for a better pair."""

    needs = frozenset({"shared_airtime"})

    period_ms: float = Setting(80, "Between an RSU's sweeps.", gt=0)
    margin_db: float = Setting(0.5, "By how much a pair must beat the one in use.", ge=0)

    def run_rsu(self, rsu: Rsu) -> Process:
        while True:
            ends = rsu.sweep(rsu.codebook.pairs(), report=0)
            yield rsu.all_of([*ends.values(), rsu.tick(ms=self.period_ms)])

    def run_vehicle(self, vehicle: Vehicle) -> Process:
        asked = None
        while True:
            heard = yield vehicle.next_pilots()
            best = heard.snr_db.argmax()
            if asked is None or heard.snr_db[best] > heard.snr_db[asked] + self.margin_db:
                asked = best
                # The message holds no more than its bits pay for: an index, and a level in 6.
                level_db = min(max(round(heard.snr_db[best]), -12), 51)
                bits = (len(heard.swept) - 1).bit_length() + 6
                yield vehicle.send((best, level_db), bits=bits)

    def run(self, link: Link) -> Process:
        while True:
            best, level_db = yield link.receive()
            link.use(link.codebook.pairs()[best], snr_db=level_db)

"""Booking airtime for control."""

from netsim.network.mac.mac import Mac
from netsim.network.mac.state import USE_NAMES
from netsim.network.recorder import Event, Recorder


class Ledger:
    """The airtime of an RSU, or of one connection under `airtime: per_link`."""

    def __init__(self, mac: Mac, recorder: Recorder, index: int, rsu: int, disturbs: bool) -> None:
        self.disturbs = disturbs  # whether its control interferes with other cells
        self._mac, self._recorder, self.index, self.rsu = mac, recorder, index, rsu
        self.control_ns = 0  # all that has been booked
        self.is_open = True

    def book(
        self,
        use: int,
        policy_index: int,
        length_ns: int,
        from_ns: int,
        direction: int,
        vehicle: int = -1,
        sender: int = -1,
        each_slot_ns: int = 0,
    ) -> tuple[int, int]:
        """Take the first free airtime from `from_ns` on; returns its start and end.

        `sender` is as in BOOKING. No slot gives more than `each_slot_ns`, unless that is 0.
        """
        if not length_ns or not self.is_open:
            return from_ns, from_ns
        span_ns = self._mac.book(
            self.index, use, policy_index, length_ns, from_ns, direction,
            sender if self.disturbs else -1, each_slot_ns,
        )  # fmt: skip
        self.control_ns += length_ns
        if span_ns[0] < self._recorder.events_until_ns:
            self._recorder.events.append(
                Event(policy_index, USE_NAMES[use], *span_ns, length_ns, self.rsu, vehicle)
            )
        return span_ns

"""The default actions: a few moves, each relative to the pair in use."""

import numpy as np

from netsim import Codebook
from netsim.base.jit import kernel
from netsim.policies.beams.slots import Orders, Slots

MOVES = "keep", "near", "around", "vehicle", "rsu", "search", "left", "right"
KEEP, NEAR, AROUND, VEHICLE, RSU, SEARCH, LEFT, RIGHT = range(len(MOVES))

_ALL = 1 << 30
# How many of the nearest narrow beams a move probes, at the RSU and at the vehicle.
_PROBED = {NEAR: (4, 1), AROUND: (4, 3), VEHICLE: (1, _ALL), RSU: (_ALL, 1)}


class Moves:
    def __init__(self, codebook: Codebook) -> None:
        self._all_pairs, ends = codebook.pairs(), (codebook.rsu, codebook.vehicle)
        # For each end and beam, all narrow beams, the nearest first.
        rsu, vehicle = (
            np.array([end.nearest(beam, _ALL, 0) for beam in range(len(end))]) for end in ends
        )
        self._nearest = rsu, vehicle
        self._counts = np.zeros((len(MOVES), 2), np.int64)
        self._counts[list(_PROBED)] = np.minimum([*_PROBED.values()], (len(rsu.T), len(vehicle.T)))
        self._most = int(self._counts.prod(axis=1).max())
        turns = np.sin(codebook.rsu.azimuth_rad[rsu] - codebook.rsu.azimuth_rad[:, None])
        # The nearest that points further anticlockwise, and clockwise; or else the nearest of all.
        ranks = np.column_stack([(side * turns > 1e-6).argmax(axis=1) for side in (1, -1)])
        self._beside = np.take_along_axis(rsu, ranks, axis=1)

    def orders(self, slots: Slots, moves: np.ndarray) -> Orders:
        count = len(slots.mask)
        use, probe = np.empty((count, 2), np.int64), np.empty((count, self._most, 2), np.int64)
        searches = np.empty(count, bool)
        is_typed = moves.shape == (count,) and moves.dtype.kind in "iu"
        if not is_typed or not _fill_orders(
            moves.astype(np.int64), slots.links["pair"], self._counts, *self._nearest, self._beside,
            use, probe, searches,
        ):  # fmt: skip
            raise ValueError(f"each action is a whole number from 0 to {RIGHT}, not {moves!r}")
        return Orders(use, probe, self._all_pairs, searches, use_best=True, report=1)


@kernel
def _fill_orders(
    moves: np.ndarray,
    pairs: np.ndarray,
    counts: np.ndarray,
    rsu_nearest: np.ndarray,
    vehicle_nearest: np.ndarray,
    beside: np.ndarray,
    use: np.ndarray,
    probe: np.ndarray,
    searches: np.ndarray,
) -> bool:
    """False if a move is unknown."""
    use[:], probe[:] = -1, -1
    for slot in range(len(moves)):
        move, rsu_beam, vehicle_beam = moves[slot], pairs[slot, 0], pairs[slot, 1]
        if not 0 <= move <= RIGHT:
            return False
        is_on_grid = 0 <= rsu_beam < len(rsu_nearest) and 0 <= vehicle_beam < len(vehicle_nearest)
        searches[slot] = move == SEARCH or not is_on_grid  # no other move leads to a first pair
        if searches[slot]:
            continue
        if move >= LEFT:
            use[slot, 0], use[slot, 1] = beside[rsu_beam, move - LEFT], vehicle_beam
        for at in range(counts[move, 0] * counts[move, 1]):
            probe[slot, at, 0] = rsu_nearest[rsu_beam, at // counts[move, 1]]
            probe[slot, at, 1] = vehicle_nearest[vehicle_beam, at % counts[move, 1]]
    return True

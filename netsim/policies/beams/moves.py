"""The default actions: a few moves, each relative to the pair in use."""

import numpy as np

from netsim import Codebook
from netsim.policies.beams.slots import Orders, Slots
from netsim.radio.antennas.codebook import BeamSet

MOVES = "keep", "near", "around", "vehicle", "rsu", "search", "left", "right"
KEEP, NEAR, AROUND, VEHICLE, RSU, SEARCH, LEFT, RIGHT = range(len(MOVES))

_ALL = 1 << 30
# How many of the nearest narrow beams a move probes, at the RSU and at the vehicle.
_PROBED = {NEAR: (4, 1), AROUND: (4, 3), VEHICLE: (1, _ALL), RSU: (_ALL, 1)}


def _beside(end: BeamSet, beam: int, nearest: np.ndarray, side: int) -> int:
    """The most alike narrow beam that points further anticlockwise (1) or clockwise (−1)."""
    turns = np.sin(end.azimuth_rad[nearest] - end.azimuth_rad[beam])
    return int(nearest[np.argmax(side * turns > 1e-6)])


class Moves:
    """Tables by move and beam. Their last row, of −1, is for a link that has no pair."""

    def __init__(self, codebook: Codebook) -> None:
        self._all_pairs, ends = codebook.pairs(), (codebook.rsu, codebook.vehicle)
        rsu, vehicle = (
            np.array([end.nearest(beam, _ALL, 0) for beam in range(len(end))]) for end in ends
        )
        ranks = {  # of each probed pair's beams among the nearest
            move: codebook.cross(np.arange(len(rsu.T))[:m], np.arange(len(vehicle.T))[:n])
            for move, (m, n) in _PROBED.items()
        }
        most = max(map(len, ranks.values()))
        self._probed = [np.full((len(MOVES), len(end) + 1, most), -1) for end in ends]
        for move, pairs in ranks.items():
            for side, nearest in enumerate((rsu, vehicle)):
                self._probed[side][move, :-1, : len(pairs)] = nearest[:, pairs[:, side]]
        self._used = np.full((len(MOVES), len(rsu) + 1), -1)
        for move, side in (LEFT, 1), (RIGHT, -1):
            self._used[move, :-1] = [_beside(ends[0], n, row, side) for n, row in enumerate(rsu)]

    def orders(self, slots: Slots, moves: np.ndarray) -> Orders:
        listed = moves.tolist()
        if (
            moves.ndim != 1
            or moves.dtype.kind not in "iu"
            or not 0 <= min(listed) <= max(listed) <= RIGHT
        ):
            raise ValueError(f"each action is a whole number from 0 to {RIGHT}, not {moves!r}")
        pairs = slots.links["pair"]
        rsu_beams, vehicle_beams = pairs.T
        probe = np.empty((len(moves), self._probed[0].shape[2], 2), np.int64)
        probe[:, :, 0] = self._probed[0][moves, rsu_beams]
        probe[:, :, 1] = self._probed[1][moves, vehicle_beams]
        use = None
        if max(listed) >= LEFT:
            use = pairs.copy()
            use[:, 0] = self._used[moves, rsu_beams]
            use[moves < LEFT] = -1
        searches = (moves == SEARCH) | (rsu_beams < 0)  # there is no other way to a first pair
        return Orders(use, probe, self._all_pairs, searches, use_best=True, report=1)

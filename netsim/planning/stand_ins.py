"""Many instants for the price of few: a vehicle takes the links of the nearest one that was traced.

The radio changes little from one instant to the next, but the queues and loads change much.
"""

import numpy as np
from scipy.spatial import KDTree

from netsim.planning.service import Links

_TURNED_M = 3  # facing the other way counts as being twice this far off


def _places_m(poses: np.ndarray) -> np.ndarray:
    ahead_m = _TURNED_M * np.exp(1j * poses["heading_rad"])
    return np.column_stack([poses["x_m"], poses["y_m"], ahead_m.real, ahead_m.imag])


def lent_links(links: list[Links], traced: np.ndarray, others: np.ndarray) -> list[Links]:
    """The `links` of the samples at the POSEs `traced`, as links of the samples at `others`."""
    lenders = KDTree(_places_m(traced)).query(_places_m(others))[1]
    borrowers = np.argsort(lenders, kind="stable").astype(np.int32)
    starts = lenders[borrowers].searchsorted(np.arange(len(traced) + 1))

    def lent(own: Links) -> Links:
        counts = starts[own.samples + 1] - starts[own.samples]
        rows = np.arange(len(counts)).repeat(counts)
        firsts = starts[own.samples] - (counts.cumsum() - counts)
        samples = borrowers[firsts[rows] + np.arange(len(rows))]
        order = np.argsort(samples)
        return Links(samples[order], own.pulls[rows[order]], own.sharers[rows[order]])

    return [*map(lent, links)]

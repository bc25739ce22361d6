"""Arrays that several owners can hold."""

import numpy as np


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only copy. Numba takes it for another type than a writable one."""
    array = np.array(array, order="C")
    array.flags.writeable = False
    return array

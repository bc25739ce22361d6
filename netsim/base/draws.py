"""Random draws that are pure functions of (key, entity, moment, index)."""

import math

import numpy as np

from netsim.base.jit import inlined, kernel


@inlined
def _mix(state: np.uint64, word: int) -> np.uint64:
    """One SplitMix64 round over the state and a new word."""
    z = state + (np.uint64(word) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def uniform(key: int, entity: int, moment: int, index: int) -> float:
    """A draw from (0, 1). `key` comes from `seeds.derive`."""
    bits = _mix(_mix(_mix(np.uint64(key), entity), moment), index)
    return (float(bits >> np.uint64(12)) + 0.5) * 2.0**-52


@inlined
def happens(chance: float, key: int, entity: int, moment: int, index: int) -> bool:
    """Whether something of this chance comes about."""
    return chance > 0 and uniform(key, entity, moment, index) < chance


@kernel
def normal(key: int, entity: int, moment: int, index: int) -> float:
    """A standard normal draw, by Box and Muller."""
    bits = _mix(_mix(_mix(np.uint64(key), entity), moment), index)
    radius = math.sqrt(-2 * math.log((float(bits >> np.uint64(24)) + 0.5) * 2.0**-40))
    turn = np.float32(bits & np.uint64(2**24 - 1)) * np.float32(2 * math.pi / 2**24)
    return radius * math.cos(turn)


@inlined
def bounded_normal(key: int, entity: int, moment: int, index: int) -> float:
    """A quicker draw of variance one: the sum of four uniform ones, so it ends at ±3.5."""
    bits, total = _mix(_mix(_mix(np.uint64(key), entity), moment), index), 0
    for part in range(4):
        total += int((bits >> np.uint64(16 * part)) & np.uint64(0xFFFF))
    return (total - 2 * 0xFFFF) * (math.sqrt(3) / 0x10000)


@kernel
def fill_uniform(key: int, out: np.ndarray) -> None:
    """Fill `out[entity]` with uniform draws."""
    for entity in range(len(out)):
        out[entity] = uniform(key, entity, 0, 0)

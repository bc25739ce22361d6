"""Seeds named by purpose, so that no draw depends on the order of use."""

import hashlib

import numpy as np


def derive(seed: int, *purpose: str | int) -> int:
    """A 63-bit seed of its own for each `purpose` under `seed`."""
    text = "/".join(map(str, (seed, *purpose)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """A generator of its own for each `purpose` under `seed`."""
    return np.random.default_rng(derive(seed, *purpose))

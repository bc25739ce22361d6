"""NR's modulation and coding schemes, and the AWGN error curves of their LDPC codes."""

import math
from statistics import NormalDist

import numpy as np

from netsim.radio.phy.block_errors import TEN_PERCENT_SIGMAS, TRANSPORT_BLOCK
from netsim.radio.phy.transport_blocks import code_blocks, transport_block_bits

Scheme = tuple[int, float]  # bits per symbol, and the code rate × 1024

# For an ideal receiver: the SINR in dB at which 10% of full-size code blocks fail, and the dB
# gained by two and by four equal transmissions with incremental redundancy.
_CURVES: dict[Scheme, tuple[float, float, float]] = {
    (2, 78): (-8.42, 3.0, 6.0), (2, 120): (-6.53, 3.0, 6.1), (2, 157): (-5.27, 3.1, 6.2),
    (2, 193): (-4.48, 3.1, 6.0), (2, 251): (-3.20, 3.1, 6.2), (2, 308): (-2.05, 3.0, 6.1),
    (2, 379): (-1.05, 3.2, 6.2), (2, 449): (-0.03, 3.4, 6.4), (2, 526): (0.91, 3.6, 6.7),
    (2, 602): (1.89, 3.9, 7.0), (2, 679): (2.82, 4.5, 7.5), (4, 340): (3.01, 3.7, 6.8),
    (4, 378): (3.75, 3.9, 7.1), (4, 434): (4.75, 4.1, 7.4), (4, 490): (5.62, 4.3, 7.8),
    (4, 553): (6.60, 4.6, 8.1), (4, 616): (7.52, 4.9, 8.5), (4, 658): (8.20, 5.3, 8.9),
    (6, 438): (8.71, 5.3, 9.1), (6, 466): (9.32, 5.5, 9.4), (6, 517): (10.26, 5.7, 9.7),
    (6, 567): (11.20, 6.0, 10.2), (6, 616): (12.12, 6.2, 10.6), (6, 666): (13.09, 6.6, 11.2),
    (6, 719): (14.11, 7.0, 11.7), (6, 772): (15.10, 7.3, 12.3), (6, 822): (16.11, 7.7, 12.9),
    (6, 873): (17.14, 8.2, 13.6), (6, 910): (18.01, 8.7, 14.1), (6, 948): (19.13, 9.4, 15.0),
    (8, 682.5): (17.96, 8.2, 13.9), (8, 711): (18.62, 8.4, 14.3), (8, 754): (19.59, 8.7, 14.8),
    (8, 797): (20.66, 9.1, 15.4), (8, 841): (21.69, 9.5, 16.0), (8, 885): (22.80, 10.0, 16.7),
    (8, 916.5): (23.70, 10.4, 17.3), (8, 948): (24.73, 11.0, 18.1),
}  # fmt: skip
# By bits per symbol: a code block of K bits moves the curve by a / √K dB, and spreads it b / √K.
_SIZE_LAW = {2: (11.5, 8.2), 4: (12.3, 9.5), 6: (17.0, 11.8), 8: (21.3, 13.6)}


def _schemes(*rates_by_order: tuple[float, ...]) -> list[Scheme]:
    return [(2 + 2 * n, rate) for n, rates in enumerate(rates_by_order) for rate in rates]


# By index: TS 38.214 Tables 5.1.3.1-1 and -2, and from CQI 1 on, Tables 5.2.2.1-2 and -3.
MCS_TABLES = {
    "64qam": [scheme for scheme in _CURVES if scheme[0] < 8][1:],
    "256qam": _schemes(
        (120, 193, 308, 449, 602), (378, 434, 490, 553, 616, 658),
        (466, 517, 567, 616, 666, 719, 772, 822, 873), (682.5, 711, 754, 797, 841, 885, 916.5, 948),
    ),
}  # fmt: skip
CQI_TABLES = {
    "64qam": _schemes(
        (78, 120, 193, 308, 449, 602), (378, 490, 616), (466, 567, 666, 772, 873, 948)
    ),
    "256qam": _schemes(
        (78, 193, 449), (378, 490, 616), (466, 567, 666, 772, 873), (711, 797, 885, 948)
    ),
}


def transport_block(scheme: Scheme, elements: int, is_incremental: bool) -> np.ndarray:
    """The TRANSPORT_BLOCK of a scheme on some resource elements."""
    order, rate = scheme[0], scheme[1] / 1024
    bits = transport_block_bits(elements, order, rate)
    count, size = code_blocks(bits, rate)
    (full_db, twice_db, four_times_db), (shift, spread) = _CURVES[scheme], _SIZE_LAW[order]
    threshold_db = full_db + shift * (size**-0.5 - (3840 if rate <= 1 / 4 else 8448) ** -0.5)
    spread_db = spread / math.sqrt(size)
    gains_db = [max(twice_db - 3.01, 0), max(four_times_db - 6.02, 0)] if is_incremental else [0, 0]
    clear = 10 ** ((threshold_db + 6 * spread_db) / 10)
    return np.array((bits, count, threshold_db, spread_db, clear, *gains_db), TRANSPORT_BLOCK)


def ideal_threshold_db(block: np.ndarray) -> float:
    """The SINR at which an ideal receiver loses 10% of such transport blocks."""
    sigmas = NormalDist().inv_cdf(0.9 ** (1 / block["code_blocks"])) - TEN_PERCENT_SIGMAS
    return float(block["threshold_db"] + sigmas * block["spread_db"])

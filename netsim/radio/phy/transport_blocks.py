"""The sizes of NR's transport blocks and code blocks (TS 38.214 §5.1.3.2, TS 38.212 §5.2.2)."""

import math
from bisect import bisect_left

_CRC_BITS = 24
# TS 38.214 Table 5.1.3.2-1.
_SMALL_SIZES = [
    *range(24, 192, 8), *range(192, 384, 16), *range(384, 576, 24), *range(576, 768, 32), 768, 808,
    848, 888, 928, 984, 1032, 1064, *range(1128, 1352, 32), *range(1352, 1929, 64),
    *range(2024, 2281, 64), *range(2408, 2857, 64), 2976, 3104, 3240, 3368, 3496, 3624, 3752, 3824,
]  # fmt: skip


def transport_block_bits(elements: int, order: int, rate: float) -> int:
    """The payload of some resource elements, at `order` bits each and a code rate below one."""
    information = elements * rate * order
    if information <= 0:
        return 0
    if information <= _SMALL_SIZES[-1]:
        step = 2 ** max(3, math.floor(math.log2(information)) - 6)
        return _SMALL_SIZES[bisect_left(_SMALL_SIZES, information // step * step)]
    step = 2 ** (math.floor(math.log2(information - _CRC_BITS)) - 5)
    rounded = max(3840, step * math.floor((information - _CRC_BITS) / step + 0.5))
    if rate <= 1 / 4:
        count = math.ceil((rounded + _CRC_BITS) / 3816)
    else:
        count = math.ceil((rounded + _CRC_BITS) / 8424) if rounded > 8424 else 1
    return 8 * count * math.ceil((rounded + _CRC_BITS) / (8 * count)) - _CRC_BITS


def code_blocks(bits: int, rate: float) -> tuple[int, float]:
    """How many code blocks a transport block is cut into, and the bits of each with its CRC."""
    is_graph_2 = bits <= 292 or rate <= 1 / 4 or (bits <= 3824 and rate <= 0.67)
    most, total = 3840 if is_graph_2 else 8448, bits + (_CRC_BITS if bits > 3824 else 16)
    if total <= most:
        return 1, total
    count = math.ceil(total / (most - _CRC_BITS))
    return count, total / count + _CRC_BITS

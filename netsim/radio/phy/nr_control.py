"""The SINRs over the whole channel at which NR's control fails one time in ten."""

from netsim.base.units import from_db

# A DCI of 64 bits at aggregation level 8: the AWGN limit, and 1.8 dB for a real code and estimator.
_DCI_BITS_PER_ELEMENT, _DCI_SINR = 64 / 432, from_db(-7.0)
_ELEMENTS = 9  # of a resource block's 12; the others are pilots
_ACK_SINR = from_db(9.5)  # PUCCH format 0 in one resource block, TS 38.104 §11.3.2
_PREAMBLE_SINR, _PREAMBLE_BLOCKS = from_db(-8.7), 12  # format A1, TS 38.104 §11.4.2
PREAMBLE_SYMBOLS = 2


def message_threshold(bits_per_symbol: float, resource_blocks: int, is_uplink: bool) -> float:
    """For a message at this rate, coded as well as a DCI is."""
    bits_per_element = bits_per_symbol / (_ELEMENTS * resource_blocks)
    # The RSU's power per subcarrier is fixed, so it gains nothing past aggregation level 16.
    # A vehicle puts all its power into the blocks that it uses.
    if not is_uplink:
        bits_per_element = max(bits_per_element, _DCI_BITS_PER_ELEMENT / 2)
    needed = 2 ** min(bits_per_element, 20) - 1
    return _DCI_SINR * needed / (2**_DCI_BITS_PER_ELEMENT - 1)


def grant_threshold(resource_blocks: int) -> float:
    """For the DCI of a data block."""
    return message_threshold(64, resource_blocks, False)


def ack_threshold(resource_blocks: int) -> float:
    """For an acknowledgement or a scheduling request."""
    return _ACK_SINR / resource_blocks


def preamble_threshold(resource_blocks: int) -> float:
    """For a random access preamble."""
    return _PREAMBLE_SINR * _PREAMBLE_BLOCKS / resource_blocks

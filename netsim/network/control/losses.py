"""The one rule by which a report, an order or any other control message is lost."""

from netsim.base.draws import happens
from netsim.base.jit import fixed_kernel, inlined
from netsim.network.mac.state import record
from netsim.radio.phy.block_errors import control_error_rate

LOSS_CONFIG = record(key=int, loss=float, threshold=float)  # `is_lost`'s, for periodic reports
PERIODIC = -1  # stands for the attempt of a report that is never repeated


@inlined
def is_lost(
    key: int, loss: float, sinr: float, threshold: float, vehicle: int, time_ns: int, attempt: int
) -> bool:
    """A share `loss` is lost at any SINR, and more near `threshold`, unless that is 0."""
    if threshold:
        loss += (1 - loss) * control_error_rate(sinr, threshold)
    return happens(loss, key, vehicle, time_ns, attempt)


is_message_lost = fixed_kernel(is_lost)  # for Python to call

"""Who gets a data slot. A scheduler is a small function, compiled and called by the slot kernel."""

import inspect
from abc import abstractmethod
from collections import namedtuple
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numba

from netsim.base.errors import InputError
from netsim.base.jit import callback
from netsim.base.provenance.own_code import is_own
from netsim.base.registry import Registry
from netsim.base.settings import Part, Setting

_INPUTS = 5


class Scheduler(Part):
    """A slot goes to the backlogged link of highest priority; under NR, its rest to the next."""

    window_ms: float = Setting(100, "Time constant of a link's average rate.", gt=0, le=1e6)

    @staticmethod
    @abstractmethod
    def priority(
        waited_s: float, rate_bps: float, average_bps: float, queued_bits: float, oldest_s: float
    ) -> float:
        """Plain arithmetic, which Numba compiles, on what the RSU knows of one link.

        That is: the time since its last turn, the rate it would be sent at, the average of that
        rate over all data airtime (zero where it had none), its queue, and its oldest packet's
        age. A turn is a whole slot's length of data, so a short slot does not end it.
        Written with `self` in place of `@staticmethod`, it can read its numeric settings.
        """

    def address(self) -> int:
        """Where the compiled `priority` lies."""
        return self._compiled.address

    @cached_property
    def _compiled(self) -> Any:
        # Numba freezes the globals that it meets, and a user's may change between two runs.
        priority: Callable[..., float] = type(self).priority
        if inspect.ismethod(self.priority):
            return _compile.__wrapped__(_with_settings(priority, dict(self)))
        return (_compile if is_own(priority.__module__) else _compile.__wrapped__)(priority)


class RoundRobin(Scheduler):
    """In turn."""

    @staticmethod
    def priority(
        waited_s: float, rate_bps: float, average_bps: float, queued_bits: float, oldest_s: float
    ) -> float:
        return waited_s


class ProportionalFair(Scheduler):
    """The link whose rate stands highest against its own average."""

    @staticmethod
    def priority(
        waited_s: float, rate_bps: float, average_bps: float, queued_bits: float, oldest_s: float
    ) -> float:
        return rate_bps / (average_bps + 1.0)


@cache
def _compile(priority: Callable[..., float]) -> Any:
    try:
        return callback(priority, _INPUTS)
    except numba.core.errors.NumbaError as error:
        raise InputError(f"Numba cannot compile the scheduler's priority: {error}") from error


def _with_settings(method: Callable[..., float], settings: dict[str, Any]) -> Callable[..., float]:
    """A method as a function, whose `self` is a constant that holds its numeric settings."""
    numbers = {name: value for name, value in settings.items() if isinstance(value, int | float)}
    own = namedtuple("Settings", numbers)(**numbers)
    compiled = numba.njit(method, error_model="numpy")
    return lambda waited, rate, mean, bits, age: compiled(own, waited, rate, mean, bits, age)


SCHEDULERS = Registry(
    "scheduler",
    Scheduler,
    {
        "round_robin": "netsim.network.mac.schedulers:RoundRobin",
        "proportional_fair": "netsim.network.mac.schedulers:ProportionalFair",
    },
)

"""What links and RSUs have in common, as a policy sees them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import simpy

from netsim.base.seeds import stream
from netsim.base.units import NS_PER_S
from netsim.network.clock import Process
from netsim.network.handles.supervision import supervised
from netsim.network.protocol import ms_to_ns
from netsim.network.waiting import Ticker, Ticking

if TYPE_CHECKING:
    from netsim.network.network import Agent


def checked_ns(ms: float) -> int:
    """A policy's length of time in nanoseconds."""
    if not 0 <= ms < math.inf:
        raise ValueError(f"a time must be finite and not negative, not {ms} ms")
    return ms_to_ns(ms)


class Actor:
    """A clock, a random stream and processes of its own."""

    def __init__(self, agent: Agent, subject: str) -> None:
        self.codebook = agent.codebook
        self._agent, self._network, self._clock = agent, agent.network, agent.network.clock
        self._subject = subject
        self._born_ns = self._clock.now_ns
        self._running: dict[Process, simpy.Process] = {}

    @property
    def now_s(self) -> float:
        """The simulated time."""
        return self._clock.now_ns / NS_PER_S

    @cached_property
    def rng(self) -> np.random.Generator:
        """Random numbers that repeat with the seed, whatever other policies do."""
        return stream(self._network.seed, "policy", self._subject, self._born_ns)

    def wait(self, *, ms: float) -> simpy.Event:
        """An event `ms` from now."""
        return self._clock.at(self._clock.now_ns + checked_ns(ms))

    def tick(self, *, ms: float) -> simpy.Event:
        """An event `ms` after this loop's last tick, or now if that is past: no drift."""
        process = self._clock.active_process
        ticker = process.ticker if isinstance(process, Ticking) else self._callback_ticker
        return ticker.next(checked_ns(ms))

    @cached_property
    def _callback_ticker(self) -> Ticker:
        return Ticker(self._clock)

    def all_of(self, events: Iterable[simpy.Event]) -> simpy.Event:
        """`a & b & …` of any number of events."""
        return self._clock.all_of(events)

    def any_of(self, events: Iterable[simpy.Event]) -> simpy.Event:
        """`a | b | …` of any number of events."""
        return self._clock.any_of(events)

    def event(self) -> simpy.Event:
        """A blank event, for one of a policy's processes to wake another with `succeed`."""
        return self._clock.event()

    def start(self, process: Process) -> simpy.Process:
        """Run another generator alongside, until it returns or this link or RSU ends."""
        agent = self._agent
        watched = supervised(self._clock, agent.label, agent.policy, self._subject, process)
        started = self._running[process] = Ticking(self._clock, watched)

        def forget(_: simpy.Event) -> None:
            self._running.pop(process, None)

        started.callbacks.append(forget)
        return started

    def _stop(self) -> None:
        for process in self._running:
            if hasattr(process, "close"):
                process.close()
        self._running.clear()

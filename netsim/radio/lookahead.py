"""Computing the next block of the channel on other cores, while this one is played."""

import sys
import threading
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from netsim.base.provenance.own_code import is_own
from netsim.radio.block import ChannelBlock, ChannelSampler, RsuBlock
from netsim.radio.channels.base import Stretch
from netsim.radio.exchange import Exchange
from netsim.radio.paths import PATH

# A thread that comes back from a kernel waits this long for the interpreter, rather than 5 ms.
_SWITCH_S = 5e-5
LEAST_UPDATES = 200  # in an RSU's part of a block, on average, for a thread to repay its handover
_switching = threading.Lock()


@contextmanager
def _quick_switches() -> Iterator[None]:
    """The interval is the whole process's, so only one simulation at a time may set it."""
    with ExitStack() as stack:
        if _switching.acquire(blocking=False):
            stack.callback(_switching.release)
            stack.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(_SWITCH_S)
        yield


class _Job(NamedTuple):
    rsu: int
    stretch: Stretch
    future: Future[RsuBlock | None] | None  # None if no thread was asked


class Lookahead:
    """The blocks of a sampler in time order. Each RSU's part is the same whoever makes it."""

    def __init__(self, sampler: ChannelSampler, firsts: range, best_pairs: bool) -> None:
        """`firsts` are the blocks' first steps, up to the run's end."""
        self._sampler, self._firsts, self._best_pairs = sampler, firsts, best_pairs
        self.paths_of: Collection[int] = ()  # the RSUs whose paths stay in `ChannelBlock.traced`
        self.exchange: Exchange | None = None  # only for a channel that remembers no earlier block
        self._pool: ThreadPoolExecutor | None = None
        self._next: list[_Job] = []

    @contextmanager
    def helped(self, threads: int) -> Iterator[None]:
        """Use so many more threads meanwhile, unless they would run a user's code."""
        codebook = self._sampler.codebook
        parts = self._sampler.channel, codebook.rsu.antenna, codebook.vehicle.antenna
        if threads < 1 or not all(is_own(type(part).__module__) for part in parts):
            yield
            return
        self._pool = pool = ThreadPoolExecutor(threads, "netsim channel")
        try:
            with _quick_switches():
                yield
        finally:
            self._pool = None
            pool.shutdown(cancel_futures=True)

    def block(self, first_step: int) -> ChannelBlock:
        """Call it for each block in turn."""
        parts = self._finished(self._next or self._started(first_step))
        following = first_step + self._firsts.step
        self._next = self._started(following) if self._pool and following in self._firsts else []
        return ChannelBlock(parts, self._sampler.radio, self._sampler.codebook)

    def _started(self, first_step: int) -> list[_Job]:
        steps = min(self._firsts.step, self._firsts.stop - first_step)
        stretches, jobs = self._sampler.stretches(first_step, steps), list[_Job]()
        updates = sum(one.wanted.size for one in stretches)
        pool = self._pool if updates >= LEAST_UPDATES * len(stretches) else None
        for rsu in self.exchange.order(len(stretches)) if self.exchange else range(len(stretches)):
            future = None
            if pool and not first_step and not jobs:  # Ctrl-C could not stop a thread that compiles
                future = self._done_here(rsu, stretches[rsu])
            elif pool:
                future = pool.submit(self._offered, rsu, stretches[rsu])
            jobs.append(_Job(rsu, stretches[rsu], future))
        return jobs

    def _finished(self, jobs: list[_Job]) -> list[RsuBlock]:
        """Make the parts that nobody has begun, and wait for the rest."""
        futures: list[Future[RsuBlock | None]] = []
        for rsu, stretch, future in jobs:
            try:
                is_begun = future is not None and not future.cancel()
                futures.append(future if future and is_begun else self._done_here(rsu, stretch))
            except Exception:
                for earlier in futures:  # the first RSU's error, as on one core
                    earlier.result()
                raise
        number, parts = self._firsts.index(jobs[0].stretch.first_step), {}
        for (rsu, stretch, _), future in zip(jobs, futures, strict=True):
            if (part := future.result()) is None and self.exchange:
                part = self.exchange.fetch(number, rsu, stretch)
            parts[rsu] = part or self._part(rsu, stretch)
        if self.exchange:
            self.exchange.finish(number)
        return [parts[rsu] for rsu in range(len(jobs))]

    def _done_here(self, rsu: int, stretch: Stretch) -> Future[RsuBlock | None]:
        future: Future[RsuBlock | None] = Future()
        future.set_result(self._offered(rsu, stretch))
        return future

    def _offered(self, rsu: int, stretch: Stretch) -> RsuBlock | None:
        """None if another process makes it."""
        make, number = partial(self._part, rsu, stretch), self._firsts.index(stretch.first_step)
        return self.exchange.offer(number, rsu, make) if self.exchange else make()

    def _part(self, rsu: int, stretch: Stretch) -> RsuBlock:
        part = self._sampler.part(rsu, stretch)
        if self._best_pairs:
            part.find_best_pairs(self._sampler.radio, self._sampler.codebook)
        if rsu in self.paths_of:
            return part
        return part._replace(found=part.found._replace(paths=np.empty(0, PATH)))

"""Computing the next block of the channel on other cores, while this one is played."""

import sys
import threading
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from netsim.base.provenance.own_code import is_own
from netsim.radio.block import ChannelBlock, ChannelSampler, RsuBlock
from netsim.radio.channels.base import Stretch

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


class Lookahead:
    """The blocks of a sampler in time order. Each RSU's part is the same on any thread."""

    def __init__(self, sampler: ChannelSampler, firsts: range, best_pairs: bool) -> None:
        """`firsts` are the blocks' first steps, up to the run's end."""
        self._sampler, self._firsts, self._best_pairs = sampler, firsts, best_pairs
        self.paths_of: Collection[int] = ()  # the RSUs whose paths stay in `ChannelBlock.traced`
        self._pool: ThreadPoolExecutor | None = None
        self._next: list[tuple[Stretch, Future[RsuBlock] | None]] = []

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

    def _started(self, first_step: int) -> list[tuple[Stretch, Future[RsuBlock] | None]]:
        steps = min(self._firsts.step, self._firsts.stop - first_step)
        stretches = self._sampler.stretches(first_step, steps)
        updates = sum(one.wanted.size for one in stretches)
        pool = self._pool if updates >= LEAST_UPDATES * len(stretches) else None
        started: list[tuple[Stretch, Future[RsuBlock] | None]] = []
        for rsu, stretch in enumerate(stretches):
            future: Future[RsuBlock] | None = None
            if pool and not first_step and not rsu:  # Ctrl-C could not stop a thread that compiles
                (future := Future()).set_result(self._part(rsu, stretch))
            elif pool:
                future = pool.submit(self._part, rsu, stretch)
            started.append((stretch, future))
        return started

    def _finished(
        self, started: Sequence[tuple[Stretch, Future[RsuBlock] | None]]
    ) -> list[RsuBlock]:
        """Make the parts that no thread has begun, and wait for the rest."""
        futures: list[Future[RsuBlock]] = []
        for rsu, (stretch, future) in enumerate(started):
            if future is None or future.cancel():
                try:
                    (future := Future()).set_result(self._part(rsu, stretch))
                except Exception:
                    for earlier in futures:  # the first RSU's error, as on one core
                        earlier.result()
                    raise
            futures.append(future)
        return [future.result() for future in futures]

    def _part(self, rsu: int, stretch: Stretch) -> RsuBlock:
        part = self._sampler.part(rsu, stretch)
        if self._best_pairs:
            part.find_best_pairs()
        if rsu not in self.paths_of:
            part.traced = None
        return part

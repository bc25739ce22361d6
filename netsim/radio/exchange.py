"""Sharing the work on one channel among processes of one machine, through a folder.

Whichever comes first claims an RSU's part of a block, computes it and writes it there. None needs
the others: it computes what they have not claimed, or have failed to write.
"""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from netsim.base.files import written_whole
from netsim.radio.block import RsuBlock
from netsim.radio.channels.base import Stretch
from netsim.radio.paths import PathSet

PATIENCE_S = 60.0  # for one part, after which its maker is taken to have died
_POLL_S = 0.002
_MOST_AHEAD = 2  # blocks that may lie there for a process that lags, or has yet to start


class Exchange:
    """The side of process `number` out of `count`, which all simulate the same world."""

    def __init__(self, folder: str, number: int, count: int) -> None:
        self._folder, self._number, self._count = Path(folder), number, count
        self._is_alone = False

    def order(self, rsus: int) -> list[int]:
        """Its own range first, then the others from their far end, so that most RSUs stay with
        the tracer that has their last search."""
        first, end = (rsus * (self._number + edge) // self._count for edge in (0, 1))
        return [*range(first, end), *((first - 1 - n) % rsus for n in range(rsus - end + first))]

    def offer(self, block: int, rsu: int, make: Callable[[], RsuBlock]) -> RsuBlock | None:
        """Make a part, for all if they are near enough behind; None if another has claimed it."""
        claim = self._folder / str(block) / f"{rsu}.claim"
        if self._is_alone or not self._all_have(block - _MOST_AHEAD):
            return make()
        try:
            claim.parent.mkdir(exist_ok=True)
            claim.touch(exist_ok=False)
        except FileExistsError:
            return None
        except OSError:
            return make()
        file = claim.with_suffix(".part")
        try:
            part = make()
            with suppress(OSError), written_whole(file) as draft, draft.open("wb") as out:
                for array in (*part.found, part.channels, part.rays, part.element_gains):
                    np.save(out, array)
            return part
        finally:
            if not file.exists():  # after an error, or on a full disk
                claim.unlink(missing_ok=True)

    def fetch(self, block: int, rsu: int, stretch: Stretch) -> RsuBlock | None:
        """Wait for a part that another has claimed; None if it does not come."""
        file, until_s = self._folder / str(block) / f"{rsu}.part", time.monotonic() + PATIENCE_S
        while not (file.exists() or self._is_alone) and file.with_suffix(".claim").exists():
            time.sleep(_POLL_S)
            self._is_alone = time.monotonic() > until_s
        with suppress(OSError), file.open("rb") as stored:
            paths, sight, *arrays = (np.load(stored) for _ in range(5))
            return RsuBlock(stretch, PathSet(paths, sight), *arrays)
        return None

    def finish(self, block: int) -> None:
        """Note that this process has all of a block. The last to have it deletes it."""
        with suppress(OSError):
            (self._folder / f"{block}.{self._number}").touch()
        if self._all_have(block):
            shutil.rmtree(self._folder / str(block), ignore_errors=True)

    def _all_have(self, block: int) -> bool:
        notes = (self._folder / f"{block}.{number}" for number in range(self._count))
        return block < 0 or all(note.exists() for note in notes)

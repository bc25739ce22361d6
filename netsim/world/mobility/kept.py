"""What this process has read of recorded traffic, kept for its later runs."""

import threading
from collections.abc import Hashable

from netsim.world.mobility.findings import Finding
from netsim.world.mobility.recording import Recording

MOST_SAMPLES = 12_000_000  # about half a gigabyte
_MOST_RECORDINGS, _MOST_FINDINGS = 256, 1024
_TRACK_SAMPLES = 10  # take as much memory as a track without any

_recordings: dict[Hashable, tuple[Recording, int]] = {}  # with its size; the last used comes last
_findings: dict[Hashable, list[Finding]] = {}  # kept for longer, so that notices read no file again
_lock = threading.Lock()


def recording(request: Hashable) -> Recording | None:
    with _lock:
        if request not in _recordings:
            return None
        _recordings[request] = _recordings.pop(request)
        return _recordings[request][0]


def findings(request: Hashable) -> list[Finding] | None:
    return _findings.get(request)


def keep(request: Hashable, read: Recording) -> None:
    """Those unused for longest make room."""
    size = sum(len(track.samples) + _TRACK_SAMPLES for track in read.tracks)
    with _lock:
        room = MOST_SAMPLES - size - sum(held for _, held in _recordings.values())
        while _recordings and (room < 0 or len(_recordings) >= _MOST_RECORDINGS):
            room += _recordings.pop(next(iter(_recordings)))[1]
        if len(_findings) >= _MOST_FINDINGS:
            del _findings[next(iter(_findings))]
        _recordings[request], _findings[request] = (read, size), read.findings

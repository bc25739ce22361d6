"""A recording's times: numbers, SUMO's `[days:]hours:minutes:seconds`, or ISO 8601."""

import re
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from netsim.io.tables import Rows
    from netsim.io.xml_elements import Elements

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d):(\d\d(?:\.\d*)?)")


def seconds(rows: "Rows | Elements", name: str, unit_s: float = 1) -> np.ndarray:
    """A column of times in seconds. `unit_s` is that of plain numbers."""
    if ":" not in rows.take(np.arange(len(rows)) == 0).texts(name)[0]:
        return rows.numbers(name) * unit_s
    texts, times_s = rows.texts(name), {}
    for text in dict.fromkeys(texts):
        try:
            times_s[text] = _seconds(text)
        except ValueError:
            reason = f"{name} should be like 12.5, 00:01:40 or 2024-05-01T08:00:00, not {text!r}"
            rows.refuse(int(np.argmax(texts == text)), reason)
    return np.array([times_s[text] for text in texts])


def _seconds(text: str) -> float:
    if clock := _CLOCK.fullmatch(text):
        return float(np.dot([float(part or 0) for part in clock.groups()], [86_400, 3600, 60, 1]))
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

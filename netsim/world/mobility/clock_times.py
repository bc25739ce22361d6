"""Times of day in a table, such as 23:59:58, put on one clock that keeps rising."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np

from netsim.io.rows import InputRows

_DAY_S, _HOUR_S = 86_400, 3600
_DATE_FORMS = "%Y-%m-%d", "%Y%m%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y"
_DATE_FORMS_IN_WORDS = "%d-%b-%Y", "%d-%B-%Y", "%d-%b-%y", "%b-%d-%Y", "%B-%d-%Y"
_MOST_DATES = 10_000


class Clock(NamedTuple):
    """What to add to the times of day."""

    wrap_s: int = 0  # to those before `first_s`, since the clock has started over
    first_s: float = 0
    days: dict[str, int] | None = None  # from the first date

    def seconds(self, rows: InputRows, time: str, date: str | None) -> np.ndarray:
        times_s = rows.seconds(time)
        if self.days and date:
            return times_s + _DAY_S * np.array([self.days[text] for text in rows.texts(date)])
        return times_s + self.wrap_s * (times_s < self.first_s)


def is_time_of_day(cell: str) -> bool:
    return bool(re.fullmatch(r"\d\d?:\d\d:\d\d([.,]\d*)?", cell))


def clock_of(batches: Iterable[InputRows], vehicle: str, time: str, date: str | None) -> Clock:
    """The clock of a whole table, whatever the order of its rows."""
    seen, dates = np.zeros(100 * _HOUR_S + 6100, bool), set[str]()
    overnight = None  # a row that follows its vehicle's last one across midnight
    for rows in batches:
        times_s = rows.seconds(time)
        rows.refuse_any((times_s < 0) | (times_s >= len(seen)), f"{time} is no time of day")
        seen[times_s.astype(int)] = True
        dates.update(rows.texts(date) if date else ())
        if len(dates) > _MOST_DATES:
            rows.refuse(0, f"{date} holds over {_MOST_DATES:,} dates")
        if (falls := np.flatnonzero(np.diff(times_s) < 60 - _DAY_S)).size:
            names = rows.texts(vehicle)
            overnight = next(((rows, n + 1) for n in falls if names[n] == names[n + 1]), overnight)
    if len(dates) > 1:
        if not (readings := list(_days(dates))):
            rows.refuse(0, f"{date} should be like 2024-05-01, not {min(dates)[:40]!r}")
        return Clock(days=min(readings, key=lambda days: max(days.values())))
    seconds = np.flatnonzero(seen)
    gaps_s = np.diff(seconds, prepend=seconds[0])
    # A 12-hour clock runs from 1:00 to 12:59, and has to be followed closely to be believed.
    is_half_day = seconds[0] >= _HOUR_S and seconds[-1] < 13 * _HOUR_S
    period_s, most_s = (_DAY_S // 2, 60) if is_half_day else (_DAY_S, _HOUR_S)
    across_s = seconds[0] + period_s - seconds[-1]
    if not dates and 0 < across_s <= most_s and gaps_s.max() > _HOUR_S:
        return Clock(period_s, float(seconds[gaps_s.argmax()]))
    if overnight and not dates:
        reason = f"{time} passes midnight, and fills the whole day; add a `date` column"
        overnight[0].refuse(int(overnight[1]), reason)
    return Clock()


def _days(dates: set[str]) -> Iterator[dict[str, int]]:
    """Each reading of the dates. Day and month swapped, neighbours would lie a month apart."""
    if all(re.fullmatch("[0-9]{1,5}", date) for date in dates):  # a spreadsheet's count of days
        first = min(map(int, dates))
        yield {date: int(date) - first for date in dates}
    for form in _DATE_FORMS + _DATE_FORMS_IN_WORDS:
        with suppress(ValueError):
            days = {
                d: datetime.strptime(re.sub("[./, ]+", "-", d), form).toordinal() for d in dates
            }
            first = min(days.values())
            yield {text: day - first for text, day in days.items()}

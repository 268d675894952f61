"""The timestamps of log lines, and the stretches of time in which something was logged."""

from __future__ import annotations

import calendar
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

#: The start, the end, and the number of lines. Lines no further apart than GAP seconds are of one spell.
Spell = list[float]
GAP = 120
MOST_SPELLS = 24
#: The start and the end of lines that are no further apart than BURST seconds.
Burst = list[float]
BURST, MOST_BURSTS = 2, 16

MONTHS = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_DATED = re.compile(rb"(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d):(\d\d):(\d\d)([.,]\d+)?(?:(Z)|([+-])(\d\d):?(\d\d))?")
_YEARLESS = re.compile(rb"(\d\d|[A-Z][a-z]{2}) {0,2}(\d\d?) (\d\d):(\d\d):(\d\d)(\.\d+)?")
#: In seconds, milliseconds or microseconds.
_EPOCH = re.compile(rb"(\d{10})(\d*)")
_MONTH = {name.encode(): number for number, name in enumerate(MONTHS.split("|"), start=1)}


@lru_cache(maxsize=1024)
def _midnight(year: int, month: bytes, day: bytes) -> int:
    return calendar.timegm((year, int(month) if month.isdigit() else _MONTH[month], int(day), 0, 0, 0))


def _clock(hours: bytes, minutes: bytes, seconds: bytes) -> int:
    return int(hours) * 3600 + int(minutes) * 60 + int(seconds)


class Calendar:
    """Fills in what a timestamp leaves out: the zone, and the latest year that does not put it in the future."""

    def __init__(self, now: float, utc_offset: int = 0) -> None:
        self._now, self._offset, self._year = now, utc_offset, time.gmtime(now + 86400).tm_year

    def read(self, text: bytes) -> float | None:
        try:
            return self._read(text)
        except (KeyError, ValueError):  # there is no such month
            return None

    def _read(self, text: bytes) -> float | None:
        if match := _DATED.fullmatch(text):
            offset = 0 if match[8] else self._offset
            if match[9]:
                offset = (int(match[10]) * 3600 + int(match[11]) * 60) * (1 if match[9] == b"+" else -1)
            fraction = float((match[7] or b"0").replace(b",", b"."))
            moment = _midnight(int(match[1]), match[2], match[3]) + _clock(*match.group(4, 5, 6)) + fraction - offset
            return moment if 0 <= moment < 2**33 else None
        if match := _YEARLESS.fullmatch(text):
            seconds = _clock(*match.group(3, 4, 5)) + float(match[6] or 0) - self._offset
            moment = _midnight(self._year, match[1], match[2]) + seconds
            return moment if moment <= self._now + 86400 else _midnight(self._year - 1, match[1], match[2]) + seconds
        match = _EPOCH.fullmatch(text.replace(b".", b""))
        return float(match[1] + b"." + match[2]) if match else None

    def spells(
        self, lines: Sequence[bytes], since: float = 0, stamp: Callable[[bytes], bytes] = bytes
    ) -> Iterator[Spell]:
        """The spells of lines that are sorted by stamps of one format. A line without a time counts as at 0.

        Only the ends of a dense stretch are read.
        """
        stretches, read = [(0, len(lines) - 1)], lru_cache(maxsize=64)(self.read)
        while stretches:
            low, high = stretches.pop()
            first, last = stamp(lines[low]), stamp(lines[high])
            start, end = read(first) or 0, read(last) or 0
            if first == last or (start and 0 <= end - start <= GAP and not start < since <= end):
                if not 0 < end < since:
                    yield [start, end, high - low + 1]
            elif not 0 < start <= end < since:
                middle = (low + high) // 2
                stretches += [(middle + 1, high), (low, middle)]


def is_yearless(stamp: bytes) -> bool:
    return bool(_YEARLESS.fullmatch(stamp))


def clock_of(stamp: bytes) -> str:
    """Stamps of one clock can be compared. Each format without a zone may be in a zone of its own."""
    if dated := _DATED.fullmatch(stamp):
        return "absolute" if dated[8] or dated[9] else "dated"
    if is_yearless(stamp):
        return "klog" if stamp[:1].isdigit() else "syslog"
    return "absolute"


def merged(spells: list[Spell], most: int = MOST_SPELLS) -> list[Spell]:
    """The spells in order, with neighbours joined. If there are too many, the shortest pauses are closed too."""
    result = _joined(sorted(spells), GAP)
    if len(result) > most:
        pauses = sorted(later[0] - earlier[1] for earlier, later in zip(result, result[1:]))
        result = _joined(result, pauses[-most])
    return result


def bursts_of(moments: Iterable[float]) -> list[Burst]:
    """The latest bursts among some times."""
    joined = _joined([[moment, moment, 1] for moment in sorted(moments)], BURST)
    return [[round(start, 1), round(end, 1)] for start, end, _ in joined[-MOST_BURSTS:]]


def _joined(spells: list[Spell], pause: float) -> list[Spell]:
    result: list[Spell] = []
    for start, end, count in spells:
        if result and start - result[-1][1] <= pause:
            result[-1][1:] = max(end, result[-1][1]), result[-1][2] + count
        else:
            result.append([start, end, count])
    return result

"""From a log of any size to a summary of a few kilobytes. docs/formats.md describes the summary."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import itemgetter
from typing import TYPE_CHECKING, Optional

from . import blocks, excerpts, headers, layouts, matching, programs, samples, times
from .layouts import SHAPE, Layout, Source
from .sorter import Sorter, in_order
from .times import Calendar, Spell

if TYPE_CHECKING:
    from .._records.logs import LineCount, LogError, LogGroup, LogSummary

#: The signature, the host, the program, the address and the detail.
_GroupKey = tuple[str, Optional[str], Optional[str], Optional[str], Optional[str]]
#: The host, the program and the template.
_ErrorKey = tuple[Optional[str], Optional[str], bytes]

_LONGEST_KEPT, _TAIL_BYTES = 8192, 32 * 1024
#: Lines in each `times.GAP`, from which they are dense.
_DENSE = 64
_MOST_GROUPS = 64
#: Of a large heap, one line in so many is looked at first. A sample without a pause shows that the heap has none.
_SAMPLED = 16
_MOST_TEMPLATES = 2000
#: Of the errors that no signature matches. The fatal and the latest are kept too, so that loud ones do not hide them.
_COMMONEST_ERRORS, _LATEST_ERRORS = 10, 20
_MOST_STAMPS = 120


@dataclass(eq=False)
class _Tally:
    #: The newest, and its time.
    line: bytes
    needle: bytes = b""
    at: float = 0
    count: int = 0
    spells: list[Spell] = field(default_factory=list)
    #: Of a live log: a timestamp for each of the last seconds that have a line.
    stamps: list[bytes] = field(default_factory=list)

    def add(self, spells: list[Spell]) -> None:
        self.count += int(sum(spell[2] for spell in spells))
        self.spells += (spell for spell in spells if spell[0])
        if len(self.spells) > 200 * times.MOST_SPELLS:
            self.spells = times.merged(self.spells, 100 * times.MOST_SPELLS)

    def note(self, stamps: list[bytes]) -> None:
        """Keep a timestamp for each of the latest seconds. The stamps have one format, and are in order."""
        second = itemgetter(slice(len(re.split(rb"[.,]", stamps[0])[0])))
        latest = list(dict(zip(map(second, stamps), stamps)).values())[-_MOST_STAMPS:]
        self.stamps = sorted(self.stamps + latest)[-2 * _MOST_STAMPS :]

    def describe(self, calendar: Calendar, ends: excerpts.Ends | None) -> LineCount:
        spells = [[round(start, 3), round(end, 3), count] for start, end, count in times.merged(self.spells)]
        found: LineCount = {"count": self.count, "spells": spells, "sample": samples.sample(self.line, self.needle)}
        if bursts := times.bursts_of(filter(None, map(calendar.read, self.stamps))):
            found["bursts"] = bursts
        if ends:
            found["until"] = ends.of(self.line)
            found["yearless"] = times.is_yearless(self.line[headers.time_at(self.line)])
        return found


def _group(key: _GroupKey, lines: LineCount) -> LogGroup:
    signature, host, program, address, detail = key
    return {"signature": signature, "host": host, "program": program, "address": address, "detail": detail, **lines}


def _error(host: str | None, program: str | None, lines: LineCount) -> LogError:
    """An unmatched error. Its kind, by which the controller joins those of several logs, comes from the masked text."""
    kind = layouts.template(lines["sample"].encode()).decode("utf-8", "replace")
    return {"host": host, "program": program, "kind": kind, **lines}


class Scanner:
    """Summarises one log. `program` is for lines that name none, and lines from before `since` are not counted."""

    def __init__(
        self, calendar: Calendar, source: Source, *, program: str | None = None, name: str = "", since: float = 0
    ) -> None:
        self._source = source
        self.notes: set[str] = set()
        self._calendar, self._program, self._name, self._since = calendar, program, name, since
        self._size, self._head = 0, b""
        self._times: list[float] = []
        self._sorter = Sorter(source)
        self._programs: dict[bytes, str | None] = {}
        self._groups: dict[_GroupKey, _Tally] = {}
        self._per_signature: Counter[str] = Counter()
        self._errors: dict[_ErrorKey, _Tally] = {}

    def scan(self, pieces: Iterable[bytes]) -> LogSummary:
        tail = b""
        for block in blocks.blocks(pieces, self.notes):
            tail = (tail + b"\n" + block[-_TAIL_BYTES:])[-_TAIL_BYTES:]
            self._size += len(block) + 1
            if len(self._head) < blocks.BLOCK:
                self._head += block + b"\n"
            self._note_times(block)
            self._sorter.add(block)
            if self._sorter.full:
                self._count()
        self._count()
        is_given = self._source is not Source.HOST and (self._groups or self._errors)
        is_whole = self._size <= blocks.BLOCK
        ends = excerpts.Ends(self._head if is_whole else tail, self._calendar, is_whole=is_whole) if is_given else None
        summary: LogSummary = {
            "bytes": self._size,
            "first": min(self._times, default=None),
            "last": max(self._times, default=None),
            "notes": sorted(self.notes),
            "groups": [_group(key, tally.describe(self._calendar, ends)) for key, tally in self._groups.items()],
            "errors": [_error(*key[:2], tally.describe(self._calendar, ends)) for key, tally in self._kept_errors()],
        }
        if is_given and (platform := programs.platform(self._head)):
            summary["platform"] = platform
        return summary

    def _kept_errors(self) -> list[tuple[_ErrorKey, _Tally]]:
        errors = sorted(self._errors.items(), key=lambda item: -item[1].count)
        if self._source is Source.PASTE:
            return errors
        rest = sorted(errors[_COMMONEST_ERRORS:], key=lambda item: (not headers.is_fatal(item[1].line), -item[1].at))
        return errors[:_COMMONEST_ERRORS] + rest[:_LATEST_ERRORS]

    def _note_times(self, block: bytes) -> None:
        """Note the log's own first and last time. They tell whether an error went on to its end."""
        ends = [block[-8192:].split(b"\n")[::-1]]
        if not self._times:
            ends.append(block[:8192].split(b"\n"))
        for lines in ends:
            moments = (self._calendar.read(line[headers.time_at(line)]) for line in lines if headers.is_record(line))
            if moment := next(filter(None, moments), None):
                self._times = [min([moment, *self._times]), max([moment, *self._times])]

    def _count(self) -> None:
        # Sparse lines are first joined with their tally's others, as each pause costs a look at two timestamps.
        sparse: dict[tuple[_Tally, bytes], list[bytes]] = defaultdict(list)
        for layout, heap in self._sorter.take():
            same, spell = self._ordered(layout, heap)
            end = self._calendar.read(layout.time(same[-1])) or 0
            if 0 < end < self._since or not (tally := self._tally(layout, same[-1])):
                continue
            if end > tally.at and len(same[-1]) <= _LONGEST_KEPT:
                tally.line, tally.at = same[-1], end
            if self._since:
                tally.note(list(map(layout.time, same)))
            start = self._calendar.read(layout.time(same[0])) if len(same) > _DENSE else None
            if spell:
                tally.add([spell])
            elif start and abs(end - start) / times.GAP * _DENSE < len(same):
                tally.add(list(self._calendar.spells(same, self._since, layout.time)))
            else:
                sparse[tally, layout.time(same[0]).translate(SHAPE)] += map(layout.time, same)
        for (tally, _), stamps in sparse.items():
            tally.add(list(self._calendar.spells(sorted(stamps), self._since)))

    def _ordered(self, layout: Layout, heap: list[bytes]) -> tuple[list[bytes], Spell | None]:
        """The lines in order; or a sample of them and their one spell, which spares sorting them all."""
        if len(heap) > _SAMPLED * _DENSE and not self._since:
            sample = in_order(layout, heap, _SAMPLED)
            (start, end, _), *others = times.merged(list(self._calendar.spells(sample, stamp=layout.time)))
            if start and not others:
                return sample, [start, end, len(heap)]
        return in_order(layout, heap), None

    def _tally(self, layout: Layout, line: bytes) -> _Tally | None:
        fields = layout.fields(line)
        host, tag, address, detail = map(samples.field, (fields[0], fields[1] or fields[2], *fields[4:]))
        program = programs.by_tag(tag or "") or self._program or self._guess(fields[3])
        signature = layout.wording and matching.refine(layout.wording.signature, address or "", program)
        if signature and layout.wording:
            key: _GroupKey = signature, host, program, address, detail
            if key not in self._groups:
                self._per_signature[signature] += 1
                if self._per_signature[signature] > _MOST_GROUPS:
                    self.notes.add(f"{signature} has over {_MOST_GROUPS} sources; the rest are counted as one")
                    key = signature, None, programs.in_name(program or ""), None, None
            return self._groups.get(key) or self._groups.setdefault(key, _Tally(line, layout.wording.needle))
        if layout.template is None:
            return None
        if len(self._errors) >= _MOST_TEMPLATES:
            ranked = sorted(self._errors.items(), key=lambda item: (not headers.is_fatal(item[1].line), -item[1].count))
            self._errors = dict(ranked[: _MOST_TEMPLATES // 2])
        kind = host, program, layout.template
        return self._errors.get(kind) or self._errors.setdefault(kind, _Tally(line[:_LONGEST_KEPT]))

    def _guess(self, pid: bytes) -> str | None:
        if not self._programs:
            self._programs = {**programs.by_source_files(self._head), b"": programs.by_path(self._name)}
        return self._programs.get(pid) or self._programs[b""]

"""From a log of any size to a summary of a few kilobytes. docs/formats.md describes the summary.

Python is too slow to look at each line. So lines are grouped by shape, a shape is looked at once, and the lines of a
group are only sliced and counted, which runs in C.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, TypeVar

from . import blocks, headers, layouts, programs, samples, times, wordings
from .layouts import SHAPE, Layout
from .times import Calendar, Spell

K = TypeVar("K")
Summary = dict[str, Any]

#: Sizes at which the remembered shapes are forgotten, and the waiting lines are counted. A line costs 100 bytes more.
_SHAPES_BYTES = 24 * 2**20
_WAITING_BYTES = 16 * 2**20
_LONGEST_KEPT = 8192
_MOST_GROUPS = 64
_MOST_TEMPLATES = 2000
_MOST_ERRORS = 10


@dataclass(eq=False)
class _Tally:
    #: The newest, and its time.
    line: bytes
    needle: bytes = b""
    at: float = 0
    count: int = 0
    spells: list[Spell] = field(default_factory=list)

    def add(self, spells: list[Spell]) -> None:
        self.count += int(sum(spell[2] for spell in spells))
        self.spells += (spell for spell in spells if spell[0])
        if len(self.spells) > 200 * times.MOST_SPELLS:
            self.spells = times.merged(self.spells, 100 * times.MOST_SPELLS)

    def describe(self) -> dict[str, Any]:
        spells = [[round(start, 3), round(end, 3), count] for start, end, count in times.merged(self.spells)]
        return {"count": self.count, "spells": spells, "sample": samples.sample(self.line, self.needle)}


def _error(host: str | None, program: str | None, tally: _Tally) -> dict[str, Any]:
    """Its kind, by which the controller joins those of several logs, is made from the text without secrets."""
    described = tally.describe()
    kind = layouts.template(described["sample"].encode()).decode("utf-8", "replace")
    return {"host": host, "program": program, "kind": kind, **described}


def _collect(groups: defaultdict[K, list[bytes]], keys: Iterable[K], lines: Iterable[bytes]) -> None:
    """Append each line to its key's list."""
    deque(map(list.append, map(groups.__getitem__, keys), lines), maxlen=0)


class Scanner:
    """Of one log. `program` is for lines that name none, and lines from before `since` are not counted."""

    def __init__(self, calendar: Calendar, *, program: str | None = None, name: str = "", since: float = 0) -> None:
        self.notes: set[str] = set()
        self._calendar, self._program, self._name, self._since = calendar, program, name, since
        self._size, self._head = 0, b""
        self._times: list[float] = []
        self._quiet: set[bytes] = set()
        self._layouts: dict[bytes, Layout] = {}
        self._waiting: defaultdict[bytes, list[bytes]] = defaultdict(list)
        self._shapes_size = self._waiting_size = 0
        self._programs: dict[bytes, str | None] = {}
        self._groups: dict[tuple[str | None, ...], _Tally] = {}
        self._per_signature: Counter[str] = Counter()
        self._errors: dict[tuple[str | None, str | None, bytes], _Tally] = {}

    def scan(self, pieces: Iterable[bytes]) -> Summary:
        for block in blocks.blocks(pieces, self.notes):
            self._size += len(block) + 1
            if len(self._head) < blocks.BLOCK:
                self._head += block + b"\n"
            self._note_times(block)
            self._sift(block)
            if self._waiting_size > _WAITING_BYTES or self._shapes_size > _SHAPES_BYTES:
                self._count()
        self._count()
        errors = sorted(self._errors.items(), key=lambda item: -item[1].count)[:_MOST_ERRORS]
        names = ("signature", "host", "program", "address", "detail")
        return {
            "bytes": self._size,
            "first": min(self._times, default=None),
            "last": max(self._times, default=None),
            "notes": sorted(self.notes),
            "groups": [{**dict(zip(names, key)), **tally.describe()} for key, tally in self._groups.items()],
            "errors": [_error(key[0], key[1], tally) for key, tally in errors],
        }

    def _note_times(self, block: bytes) -> None:
        """The log's own first and last time tell whether an error went on to its end."""
        ends = [reversed(block[-8192:].split(b"\n"))] + [iter(block[:8192].split(b"\n"))] * (not self._times)
        for lines in ends:
            moments = (self._calendar.read(line[headers.time_at(line)]) for line in lines if headers.header(line))
            if moment := next(filter(None, moments), None):
                self._times = [min([moment, *self._times]), max([moment, *self._times])]

    def _sift(self, block: bytes) -> None:
        shapes = block.translate(SHAPE).split(b"\n")
        distinct = set(shapes)
        wanted = distinct - self._quiet
        if fresh := wanted.difference(self._layouts):
            self._shapes_size += len(fresh) * (len(block) // len(shapes) + 100)
            dull = fresh - layouts.sieve().pick(fresh)
            self._quiet |= dull
            wanted -= dull
        if not wanted:
            return
        lines = block.split(b"\n")
        if len(wanted) < len(distinct):
            keep = list(map(wanted.__contains__, shapes))
            shapes, lines = list(compress(shapes, keep)), list(compress(lines, keep))
        _collect(self._waiting, shapes, lines)
        self._waiting_size += sum(map(len, lines)) + 100 * len(lines)
        if records := self._learn(wanted.difference(self._layouts)):
            self._sift(b"\n".join(records))

    def _learn(self, shapes: set[bytes]) -> list[bytes]:
        """Work out new shapes' layouts. Returns the records of the lines that hold several."""
        records = []
        for shape in shapes:
            lines = self._waiting[shape]
            if cuts := headers.starts(lines[0]):
                records += [line[a:b] for line in lines for a, b in zip([0, *cuts], [*cuts, None])]
            elif layout := layouts.of(lines[0]):
                self._layouts[shape] = layout
                self._shapes_size += 800
                continue
            else:
                self._quiet.add(shape)
            del self._waiting[shape]
        return records

    def _count(self) -> None:
        stamps: dict[tuple[_Tally, bytes], list[bytes]] = defaultdict(list)  # only those of one format can be sorted
        for shape, lines in self._waiting.items():
            layout, alike = self._layouts[shape], defaultdict[object, list[bytes]](list)
            _collect(alike, map(layout.varying, lines), lines)
            for same in alike.values():
                newest = max(same[0], same[-1], key=layout.time)
                at = self._calendar.read(layout.time(newest)) or 0
                if not 0 < at < self._since and (tally := self._tally(layout, newest)):
                    stamps[tally, layout.time(shape)] += map(layout.time, same)
                    if at > tally.at and len(newest) <= _LONGEST_KEPT:
                        tally.line, tally.at = newest, at
        for (tally, _), of_one_format in stamps.items():
            tally.add(list(self._calendar.spells(sorted(of_one_format), self._since)))
        self._waiting.clear()
        self._waiting_size = 0
        if self._shapes_size > _SHAPES_BYTES:
            self._quiet, self._layouts, self._shapes_size = set(), {}, 0

    def _tally(self, layout: Layout, line: bytes) -> _Tally | None:
        fields = layout.fields(line)
        host, tag, address, detail = map(samples.field, (fields[0], fields[1] or fields[2], *fields[4:]))
        program = programs.by_tag(tag or "") or self._program or self._guess(fields[3])
        signature = layout.wording and wordings.settle(layout.wording.signature, address or "", program)
        if signature and layout.wording:
            key: tuple[str | None, ...] = signature, host, program, address, detail
            if key not in self._groups:
                self._per_signature[signature] += 1
                if self._per_signature[signature] > _MOST_GROUPS:
                    self.notes.add(f"{signature} has over {_MOST_GROUPS} sources; the rest are counted as one")
                    key = signature, None, programs.in_name(program or ""), None, None
            return self._groups.get(key) or self._groups.setdefault(key, _Tally(line, layout.wording.needle))
        if layout.template is None:
            return None
        if len(self._errors) >= _MOST_TEMPLATES:
            self._errors = dict(sorted(self._errors.items(), key=lambda item: -item[1].count)[: _MOST_TEMPLATES // 2])
        kind = host, program, layout.template
        return self._errors.get(kind) or self._errors.setdefault(kind, _Tally(line[:_LONGEST_KEPT]))

    def _guess(self, pid: bytes) -> str | None:
        if not self._programs:
            self._programs = {**programs.by_company(self._head), b"": programs.by_path(self._name)}
        return self._programs.get(pid) or self._programs[b""]

"""From a log of any size to a summary of a few kilobytes. docs/formats.md describes the summary.

Python is too slow to look at each line. So lines are grouped by shape, a shape is looked at once, and the lines of a
group are only sliced and counted, which runs in C.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from io import BytesIO
from itertools import compress, islice
from typing import Any, TypeVar

from . import blocks, excerpts, headers, layouts, programs, samples, times, wordings
from .layouts import SHAPE, SKELETON, Layout
from .times import Calendar, Spell

K = TypeVar("K")
Summary = dict[str, Any]

#: Sizes at which the remembered shapes are forgotten, and the waiting lines are counted. A line costs 100 bytes more.
_SHAPES_BYTES = 24 * 2**20
_WAITING_BYTES = 16 * 2**20
_LONGEST_KEPT = 8192
#: Lines in each `times.GAP`, from which they are dense.
_DENSE = 64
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


def _by_fields(layout: Layout, lines: list[bytes]) -> Iterable[list[bytes]]:
    """Lines of one shape have one length. Joined, they are a table, and a column is one slice."""
    if len(lines) == 1 or not layout.columns:
        return [lines]
    table, width = b"".join(lines), len(lines[0])
    columns = [column for at in layout.columns if (column := table[at::width]).lstrip(column[:1])]
    if not columns:
        return [lines]
    groups: defaultdict[object, list[bytes]] = defaultdict(list)
    _collect(groups, zip(*columns) if columns[1:] else columns[0], lines)
    return groups.values()


class Scanner:
    """Of one log. `program` is for lines that name none, and lines from before `since` are not counted."""

    def __init__(self, calendar: Calendar, *, program: str | None = None, name: str = "", since: float = 0) -> None:
        self.notes: set[str] = set()
        self._calendar, self._program, self._name, self._since = calendar, program, name, since
        self._size, self._head = 0, b""
        self._times: list[float] = []
        self._quiet: set[bytes] = set()
        self._layouts: dict[bytes, Layout] = {}
        self._needles: dict[bytes, int] = {}
        self._of_kin: dict[tuple[object, ...], Layout | None] = {}
        self._waiting: defaultdict[bytes, list[bytes]] = defaultdict(list)
        self._shapes_size = self._waiting_size = 0
        self._mostly_wanted = False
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
        groups = [{**dict(zip(names, key)), **tally.describe()} for key, tally in self._groups.items()]
        is_paste = groups and not self._since and self._size <= blocks.BLOCK
        ends = excerpts.ends(self._head, self._calendar) if is_paste else {}
        for group, tally in zip(groups, self._groups.values()):
            group["until"] = ends.get(excerpts.voice(tally.line))
        return {
            "bytes": self._size,
            "first": min(self._times, default=None),
            "last": max(self._times, default=None),
            "notes": sorted(self.notes),
            "groups": groups,
            "errors": [_error(key[0], key[1], tally) for key, tally in errors],
        }

    def _note_times(self, block: bytes) -> None:
        """The log's own first and last time tell whether an error went on to its end."""
        ends = [reversed(block[-8192:].split(b"\n"))] + [iter(block[:8192].split(b"\n"))] * (not self._times)
        for lines in ends:
            moments = (self._calendar.read(line[headers.time_at(line)]) for line in lines if headers.is_record(line))
            if moment := next(filter(None, moments), None):
                self._times = [min([moment, *self._times]), max([moment, *self._times])]

    def _sift(self, block: bytes) -> None:
        """Put the lines that may matter in waiting. Where most do, it is faster to take all and drop the rest."""
        block += b"\n"
        shapes = BytesIO(block.translate(SHAPE)).readlines()  # several times as fast as split()
        total, size, known = len(shapes), len(block), len(self._waiting)
        lines: Iterable[bytes] = BytesIO(block)
        if not self._mostly_wanted:
            keep = list(map(self._wanted(set(shapes)).__contains__, shapes))
            shapes, lines = list(compress(shapes, keep)), compress(lines, keep)
            size = sum(map(len, shapes))
        _collect(self._waiting, shapes, lines)
        new = set(islice(reversed(self._waiting), len(self._waiting) - known))
        wanted = self._wanted(new) if self._mostly_wanted else new
        kept = len(shapes) - sum(len(self._waiting.pop(shape)) for shape in new - wanted)
        self._waiting_size += size + 100 * kept
        self._mostly_wanted = kept > 0.8 * total
        if records := self._learn(wanted.difference(self._layouts)):
            self._sift(b"\n".join(records))

    def _wanted(self, shapes: set[bytes]) -> set[bytes]:
        wanted = shapes - self._quiet
        if fresh := wanted.difference(self._layouts):
            self._shapes_size += sum(map(len, fresh)) + 100 * len(fresh)
            self._needles = layouts.sieve().pick(fresh)
            dull = fresh.difference(self._needles)
            self._quiet |= dull
            wanted -= dull
        return wanted

    def _learn(self, shapes: set[bytes]) -> list[bytes]:
        """Work out new shapes' layouts. Returns the records of the lines that hold several."""
        records = []
        for shape in shapes:
            lines = self._waiting[shape]
            kin = shape.translate(SKELETON), self._needles[shape], *wordings.TELLING.findall(lines[0])
            if kin not in self._of_kin:
                if cuts := headers.starts(lines[0]):
                    records += [line[a:b] for line in self._waiting.pop(shape) for a, b in zip([0, *cuts], [*cuts, -1])]
                    continue
                self._of_kin[kin] = layouts.of(lines[0])
                self._shapes_size += len(shape) + 1000
            if layout := self._of_kin[kin]:
                self._layouts[shape] = layout
            else:
                self._quiet.add(shape)
                del self._waiting[shape]
        return records

    def _count(self) -> None:
        # Sparse lines are first joined with their tally's others, as each pause costs a look at two timestamps.
        sparse: dict[tuple[_Tally, bytes], list[bytes]] = defaultdict(list)
        by_layout: dict[int, tuple[bytes, list[bytes]]] = {}
        for shape, lines in self._waiting.items():
            by_layout.setdefault(id(self._layouts[shape]), (shape, []))[1].extend(lines)
        for shape, lines in by_layout.values():
            layout = self._layouts[shape]
            for same in _by_fields(layout, lines):
                same.sort()
                if layout.before_time(same[0]) != layout.before_time(same[-1]):
                    same.sort(key=layout.time)
                end = self._calendar.read(layout.time(same[-1])) or 0
                if 0 < end < self._since or not (tally := self._tally(layout, same[-1])):
                    continue
                if end > tally.at and len(shape) <= _LONGEST_KEPT:
                    tally.line, tally.at = same[-1], end
                start = self._calendar.read(layout.time(same[0])) if len(same) > _DENSE else None
                if start and abs(end - start) / times.GAP * _DENSE < len(same):
                    tally.add(list(self._calendar.spells(same, self._since, layout.time)))
                else:
                    sparse[tally, layout.time(shape)] += map(layout.time, same)
        for (tally, _), stamps in sparse.items():
            tally.add(list(self._calendar.spells(sorted(stamps), self._since)))
        self._waiting.clear()
        self._waiting_size = 0
        if self._shapes_size > _SHAPES_BYTES:
            self._quiet, self._layouts, self._of_kin, self._shapes_size = set(), {}, {}, 0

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

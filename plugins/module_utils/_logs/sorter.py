"""Sorting a log's lines into heaps that differ only in their time, and dropping those that cannot matter.

Python is too slow to look at each line. So lines are grouped by shape, a shape is looked at once, and the lines of a
group are only sliced and compared, which runs in C.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import compress, islice
from typing import TypeVar

from . import headers, layouts, matching
from .layouts import SHAPE, SKELETON, Layout, Source

K = TypeVar("K")

#: Sizes at which the remembered shapes are forgotten, and the waiting lines are counted.
_SHAPES_BYTES = 24 * 2**20
_WAITING_BYTES = 4 * 2**20


def _collect(groups: defaultdict[K, list[bytes]], keys: Iterable[K], lines: Iterable[bytes]) -> None:
    """Append each line to its key's list."""
    deque(map(list.append, map(groups.__getitem__, keys), lines), maxlen=0)


def _by_fields(layout: Layout, lines: list[bytes]) -> Iterable[list[bytes]]:
    """Group lines of one shape by their fields. They have one length, so joined, a column is one slice."""
    if len(lines) == 1 or not layout.columns:
        return [lines]
    table, width = b"".join(lines), len(lines[0])
    columns = [column for at in layout.columns if (column := table[at::width]).lstrip(column[:1])]
    if not columns:
        return [lines]
    groups: defaultdict[object, list[bytes]] = defaultdict(list)
    _collect(groups, zip(*columns) if columns[1:] else columns[0], lines)
    return groups.values()


def in_order(layout: Layout, heap: list[bytes], every: int = 1) -> list[bytes]:
    """A heap's lines in the order of their times; or only the first, the last and a sample of the others."""
    lines = sorted(heap if every == 1 else [min(heap), max(heap), *heap[::every]])
    if layout.before_time(lines[0]) != layout.before_time(lines[-1]):
        return sorted(heap, key=layout.time)
    return lines


class Sorter:
    """Collects the lines that may matter, by shape, until they are taken."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._unwanted: set[bytes] = set()
        self._needles: dict[bytes, int] = {}
        self._by_skeleton: dict[tuple[object, ...], tuple[Layout, list[bytes]] | None] = {}
        #: By shape. Those of one layout share a list, so its lines stay in the log's order and are quick to sort.
        self._waiting: defaultdict[bytes, list[bytes]] = defaultdict(list)
        self._learnt: set[bytes] = set()
        self._shapes_size = self._waiting_size = 0
        self._mostly_wanted = False

    @property
    def full(self) -> bool:
        return self._waiting_size > _WAITING_BYTES or self._shapes_size > _SHAPES_BYTES

    def add(self, block: bytes) -> None:
        """Put the lines that may matter in waiting. Where most do, it is faster to take all and drop the rest."""
        block += b"\n"
        shapes: Iterable[bytes] = BytesIO(block.translate(SHAPE))  # twice as fast as split()
        lines: Iterable[bytes] = BytesIO(block)
        size, known = len(block), len(self._waiting)
        if not self._mostly_wanted:
            shapes = list(shapes)
            keep = list(map(self._wanted(set(shapes)).__contains__, shapes))
            shapes, lines = list(compress(shapes, keep)), compress(lines, keep)
            size = sum(map(len, shapes))
        _collect(self._waiting, shapes, lines)
        new = set(islice(reversed(self._waiting), len(self._waiting) - known))
        wanted = self._wanted(new) if self._mostly_wanted else new
        size -= sum(len(shape) * len(self._waiting.pop(shape)) for shape in new - wanted)
        self._waiting_size += size
        self._mostly_wanted = size > 0.8 * len(block)
        if records := self._learn(wanted):
            self.add(b"\n".join(records))

    def _wanted(self, shapes: set[bytes]) -> set[bytes]:
        wanted = shapes - self._unwanted
        if fresh := wanted - self._learnt:
            self._shapes_size += sum(map(len, fresh)) + 100 * len(fresh)
            is_short = self._source is Source.PASTE  # so every shape gets a look of its own
            self._needles = {shape: hash(shape) for shape in fresh} if is_short else layouts.sieve().pick(fresh)
            unwanted = fresh.difference(self._needles)
            self._unwanted |= unwanted
            wanted -= unwanted
        return wanted

    def _learn(self, shapes: set[bytes]) -> list[bytes]:
        """Work out new shapes' layouts. Returns the records of the lines that hold several."""
        records = []
        for shape in sorted(shapes):
            lines = self._waiting[shape]
            skeleton = shape.translate(SKELETON), self._needles[shape], *matching.TELLING.findall(lines[0])
            if skeleton not in self._by_skeleton:
                if cuts := headers.starts(lines[0]):
                    records += [line[a:b] for line in self._waiting.pop(shape) for a, b in zip([0, *cuts], [*cuts, -1])]
                    continue
                layout = layouts.of(lines[0], self._source)
                self._by_skeleton[skeleton] = (layout, []) if layout else None
                self._shapes_size += len(shape) + 1000
            if known := self._by_skeleton[skeleton]:
                self._learnt.add(shape)
                self._waiting[shape] = known[1]
                known[1].extend(lines)
            else:
                self._unwanted.add(shape)
                del self._waiting[shape]
        return records

    def take(self) -> Iterator[tuple[Layout, list[bytes]]]:
        """All that is waiting. The lines of a heap have the same fields. Use each heap before the next."""
        for layout, lines in filter(None, self._by_skeleton.values()):
            for heap in _by_fields(layout, lines) if lines else []:
                yield layout, heap
            lines.clear()
        self._waiting_size = 0
        if self._shapes_size > _SHAPES_BYTES:
            self._waiting.clear()
            self._unwanted, self._learnt, self._by_skeleton, self._shapes_size = set(), set(), {}, 0

"""Picking, from many lines, the few that hold one of many strings."""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

_WORD = 8


class Sieve:
    """Finds the lines that hold any of many strings.

    A search for each string takes a pass for each, and Python's regular expressions are slower still. But wherever a
    string of 15 bytes or more lies, it covers one aligned word of 8. So a single pass over the text's words tells which
    of those strings are worth a search.
    """

    def __init__(self, needles: Iterable[bytes], patterns: Iterable[bytes]) -> None:
        self._patterns = [re.compile(pattern) for pattern in patterns]
        self._short: set[bytes] = set()
        self._by_word: dict[int, set[bytes]] = defaultdict(set)
        for needle in needles:
            if len(needle) < 2 * _WORD - 1:
                self._short.add(needle)
                continue
            first = (len(needle) - 2 * _WORD + 1) // 2
            for at in range(first, first + _WORD):
                self._by_word[int.from_bytes(needle[at : at + _WORD], sys.byteorder)].add(needle)
        self._words = frozenset(self._by_word)

    def pick(self, lines: Iterable[bytes]) -> dict[bytes, int]:
        """The lines that match, each with a number that is equal if they hold the same strings. Lines end in "\\n"."""
        text = b"".join([*lines, b"\n" * _WORD])
        words = self._words.intersection(memoryview(text)[: len(text) // _WORD * _WORD].cast("Q"))
        needles = self._short.union(*(self._by_word[word] for word in words))
        searches: list[tuple[object, Callable[[int], int]]] = [
            (needle, partial(text.find, needle)) for needle in needles if text.find(needle) >= 0
        ]
        searches += [(pattern.pattern, partial(_search, pattern, text)) for pattern in self._patterns]
        picked: dict[bytes, int] = {}
        for sought, find in searches:
            mark = hash(sought)
            for line in set(_lines(text, find)):
                picked[line] = picked.get(line, 0) + mark
        return picked


def _search(pattern: re.Pattern[bytes], text: bytes, start: int) -> int:
    match = pattern.search(text, start)
    return match.start() if match else -1


def _lines(text: bytes, find: Callable[[int], int]) -> Iterator[bytes]:
    at = find(0)
    while at >= 0:
        end = text.find(b"\n", at) + 1
        yield text[text.rfind(b"\n", 0, at) + 1 : end]
        at = find(end)

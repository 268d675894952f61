"""A unified diff that applies to the real file, and quotes only those of its lines that are safe to show."""

from __future__ import annotations

import difflib
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, count
from operator import ne

from ...module_utils._edits.diffs import hunk_header
from ...module_utils._errors import RefusedError
from ...module_utils._formats.draft import lines_of

_CONTEXT = 3


@dataclass
class Original:
    #: Its name in the patch.
    name: str
    #: What the editors work on, line for line, with plain line feeds.
    text: str
    #: Each line as the file has it, with its ending. None for one that is not known, or may hold a secret.
    lines: list[str | None]
    #: The indexes of lines with a comment. They are quoted only where there is no way around them.
    commented: set[int] = field(default_factory=set)
    #: What stands before each line in a paste, such as an indentation or `> `.
    margin: str = ""

    @cached_property
    def _shown(self) -> list[str]:
        return lines_of(self.text)

    @cached_property
    def _ending(self) -> str:
        return "\r\n" if any(line and line.endswith("\r\n") for line in self.lines) else "\n"

    def _as_written(self, line: str) -> str:
        return self.margin + line.replace("\n", self._ending)

    def _free(self, indexes: range) -> int:
        """How many of these lines, from the first on, can serve as context."""
        for free, at in enumerate(indexes):
            if not 0 <= at < len(self.lines) or self.lines[at] is None or at in self.commented:
                return free
        return len(indexes)

    def _quote(self, sign: str, start: int, end: int) -> str:
        if None in self.lines[start:end]:
            number = self.lines.index(None, start) + 1
            raise RefusedError(f"line {number} of {self.name} may hold a secret, or its exact text is not known")
        return "".join(_line(sign, line or "") for line in self.lines[start:end])

    def diff(self, edited: str) -> tuple[str, bool]:
        """And whether a hunk has no context below it, which `git apply` takes only with --unidiff-zero."""
        new = lines_of(edited)
        text, bare = f"--- a/{self.name}\t\n+++ b/{self.name}\t\n", False
        for group in self._groups(new):
            (a, _, b, _), (_, a_end, _, b_end) = group[0], group[-1]
            above, below = self._margins(a, a_end)
            bare |= not below and a_end < len(self.lines)
            text += hunk_header(a - above, a_end + below, b - above, b_end + below) + "\n"
            at = a - above
            for start, end, new_start, new_end in group:
                text += self._quote(" ", at, start) + self._quote("-", start, end)
                text += "".join(_line("+", self._as_written(line)) for line in new[new_start:new_end])
                at = end
            text += self._quote(" ", a_end, a_end + below)
        return text, bare

    def _groups(self, new: list[str]) -> list[list[tuple[int, int, int, int]]]:
        groups: list[list[tuple[int, int, int, int]]] = []
        for a, a_end, b, b_end in _changes(self._shown, new):
            # A last line without an ending gets one when something is put below it.
            unended = a == len(self.lines) and not (self.lines[-1] or "").endswith("\n")
            change = (a - unended, a_end, b - unended, b_end)
            gap = range(groups[-1][-1][1], change[0]) if groups else None
            if gap is not None and len(gap) <= 2 * _CONTEXT and self._free(gap) == len(gap):
                groups[-1].append(change)
            else:
                groups.append([change])
        return groups

    def _margins(self, start: int, end: int) -> tuple[int, int]:
        """`patch` reads uneven context as the start or the end of the file."""
        above, below = self._free(range(start - 1, start - 1 - _CONTEXT, -1)), self._free(range(end, end + _CONTEXT))
        if end + below == len(self.lines):
            return above, min(above, below) or min(below, 1)
        return min(above, below), min(above, below) or int(self.lines[end] is not None)


def _changes(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    """Where they differ. difflib is slow on repeated lines, so it gets only what lies between equal ends."""
    shorter = min(len(old), len(new))
    head = next(compress(count(), map(ne, old, new)), shorter)
    tail = min(next(compress(count(), map(ne, reversed(old), reversed(new))), shorter), shorter - head)
    matcher = difflib.SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    found = (change[1:] for change in matcher.get_opcodes() if change[0] != "equal")
    return [(a + head, a_end + head, b + head, b_end + head) for a, a_end, b, b_end in found]


def _line(sign: str, line: str) -> str:
    return sign + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")

"""Values that know where they were written, and the tokens that lossless parsers are made of."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

T_co = TypeVar("T_co", covariant=True)


class FormatError(ValueError):
    """Text is not in the expected format. The message never quotes the text, which may hold secrets."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line

    def describe(self) -> str:
        return f"line {self.line}: {self}" if self.line else str(self)


@dataclass(frozen=True)
class Setting(Generic[T_co]):
    """An effective value. Without a line, it is the program's default."""

    value: T_co
    file: str | None = None
    line: int | None = None


@dataclass
class Token:
    """One word as written (`raw`), what it means (`value`), and the blanks and comments before it (`lead`)."""

    lead: str
    raw: str
    value: str
    line: int

    def render(self) -> str:
        return self.lead + self.raw


class Problem(NamedTuple):
    """Something that the daemon would refuse."""

    message: str
    line: int
    file: str | None = None


class Includes(Protocol):
    """Where a parser gets the files that a configuration refers to."""

    def expand(self, pattern: str) -> list[str] | None:
        """The paths that a file name or glob matches, in order; None if that cannot be known."""

    def text(self, path: str) -> str | None:
        """The file's text; None if it cannot be read."""

"""A log as blocks of whole lines, in bounded memory. What cannot be read costs only itself, and leaves a note."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator

from . import headers

BLOCK = 512 * 1024
LONGEST_LINE = 2**20
#: Up to this size, a log is taken for lines that someone has picked.
PASTE_BYTES = 64 * 1024
_BINARY = "it holds binary data, which was passed over"
_NOT_UTF8 = "it holds bytes that are not UTF-8"
_COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"
_TOO_LONG = f"a line was cut at {LONGEST_LINE >> 20} MiB"


def blocks(pieces: Iterable[bytes], notes: set[str]) -> Iterator[bytes]:
    rest, skipping = b"", False
    for piece in _as_utf8(pieces):
        for start in range(0, len(piece), BLOCK):
            data = piece[start : start + BLOCK]
            if b"\0" in data:  # a crash or `copytruncate` leaves runs of these in front of good lines
                notes.add(_BINARY)
                data = b"\n".join(filter(None, data.split(b"\0"))) if data.strip(b"\0") else b"\n"
            if skipping:
                _, ended, data = data.partition(b"\n")
                skipping = not ended
            if (end := data.rfind(b"\n")) >= 0:
                yield _checked(rest + memoryview(data)[:end], notes)
                rest = b""
            rest += data[end + 1 :]
            if len(rest) > LONGEST_LINE:
                # If only its breaks were lost, it can be cut where a record begins.
                cut = max(headers.starts(rest[-BLOCK:]), default=0)
                end = len(rest) - BLOCK + cut if cut else LONGEST_LINE
                yield _checked(rest[:end], notes)
                rest, skipping = (rest[end:], False) if cut else (b"", True)
                if skipping:
                    notes.add(_TOO_LONG)
    if rest:
        yield _checked(rest, notes)


def _as_utf8(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The pieces in UTF-8. PowerShell redirects to UTF-16."""
    decoder = None
    for index, piece in enumerate(pieces):
        if not index and piece.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and b"\0" in piece[:8]:
            decoder = codecs.getincrementaldecoder("utf-16")("replace")
        if decoder:
            yield decoder.decode(piece).encode()
        else:
            yield piece if index else piece.removeprefix(codecs.BOM_UTF8)


def _checked(block: bytes, notes: set[str]) -> bytes:
    if b"\x1b" in block:
        block = headers.pattern(_COLOUR).sub(b"", block)
    if _NOT_UTF8 not in notes and not block.isascii():
        try:
            block.decode()
        except UnicodeDecodeError:
            notes.add(_NOT_UTF8)
    return block

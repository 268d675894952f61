"""A segment of etcd's write-ahead log, verified as etcd does when it starts.

A segment is a series of frames: a length of 8 bytes, a record, and padding. Each record has a type, data, and the
CRC-32C of all data in the log so far. The newest segment ends in the zeros that etcd has allocated ahead.
"""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass
from typing import BinaryIO

from . import crc32c
from .protobuf import VARINT, number

_RECORD = re.compile(rb"\x08([\x01-\x05])\x10" + VARINT + rb"(?:\x1a" + VARINT + rb")?")
_ENTRY_INDEX = re.compile(rb"(?:\x08.)?\x10" + VARINT + rb"\x18" + VARINT, re.DOTALL)
_SNAPSHOT_INDEX = re.compile(rb"\x08" + VARINT)
_ENTRY, _CHECKSUM, _SNAPSHOT = b"\x02", b"\x04", b"\x05"
_FRAME, _WORD = struct.Struct("<Q"), struct.Struct("<I")
_SECTOR, _WINDOW = 512, 2**18
#: Far beyond any record that etcd accepts.
_LONGEST = 2**26


class DamageError(ValueError):
    """A segment is damaged at an offset."""

    def __init__(self, message: str, offset: int, *, torn: bool = False) -> None:
        super().__init__(message)
        self.offset = offset
        #: Whether it looks like a write that was not finished. At the end of the log, etcd drops that.
        self.torn = torn


@dataclass
class Reader:
    """Reads a segment a window at a time. After an error it is where it was, so a window can be read again."""

    file: BinaryIO
    size: int
    #: The checksum so far. None if the segment before this one was not read.
    crc: int | None = None
    offset: int = 0
    #: The highest index of an entry or a snapshot so far.
    index: int = 0

    def _window(self) -> bytes:
        """At least one whole frame, if the file has one."""
        self.file.seek(self.offset)
        data = self.file.read(max(min(_WINDOW, self.size - self.offset), 0))
        length = _FRAME.unpack_from(data)[0] % 2**56 + 16 if len(data) >= _FRAME.size else 0
        return data + self.file.read(length - len(data)) if len(data) < length <= _LONGEST + 16 else data

    def advance(self) -> bool:
        """Verify the next window. False at the end of the records."""
        data, at, crc, index, entry = self._window(), 0, self.crc, self.index, b""
        records: list[tuple[int, int, bytes, int]] = []
        while at + 8 <= len(data) and (frame := _FRAME.unpack_from(data, at)[0]):
            end = at + 8 + frame % 2**56
            padded = end + (frame >> 56 & 7 if frame >> 63 else 0)
            if at and padded > len(data):
                break
            match = _RECORD.match(data, at + 8, end) if padded <= len(data) else None
            if not match or match.end() + number(match[3] or b"") != end:
                self._verify(data, records)
                raise self._damage("a record cannot be decoded", data, at)
            stated, body = number(match[2]) & crc32c.ONES, data[match.end() : end]
            if match[1] == _CHECKSUM and crc not in (None, 0, stated):
                raise self._damage("it does not continue the segment before it", data, at)
            if match[1] != _CHECKSUM:
                records.append((at, crc or 0, body, stated))
            if match[1] == _ENTRY:
                entry = body
            elif match[1] == _SNAPSHOT and (found := _SNAPSHOT_INDEX.match(body)):
                index = max(index, number(found[1]))
            crc, at = stated, padded
        self._verify(data, records)
        last = _ENTRY_INDEX.match(entry)
        self.offset, self.crc, self.index = self.offset + at, crc, max(index, number(last[2]) if last else 0)
        return at > 0

    def _verify(self, data: bytes, records: list[tuple[int, int, bytes, int]]) -> None:
        """Data that is followed by its own checksum leaves no remainder, and so does any series of such."""
        sums: list[bytes] = []
        starts: list[bytes] = []
        for _, previous, body, stated in records:
            sums += (body, _WORD.pack(stated ^ crc32c.ONES))
            starts += (_WORD.pack(previous ^ crc32c.ONES), bytes(len(body)))
        joined = b"".join(sums)
        series = int.from_bytes(joined, "little") ^ int.from_bytes(b"".join(starts), "little")
        if crc32c.remainder(series, 8 * len(joined)):
            at = next(at for at, previous, body, stated in records if crc32c.checksum(body, previous) != stated)
            raise self._damage("a record's checksum is wrong", data, at)

    def _damage(self, message: str, data: bytes, at: int) -> DamageError:
        """From the bytes that were judged: the file may have moved on."""
        start, length = self.offset + at, _FRAME.unpack_from(data, at)[0] % 2**56
        if length > _LONGEST:
            return DamageError(message, start)
        record = data[at + 8 : at + 8 + length]
        edges = [0, *range(-(start + 8) % _SECTOR or _SECTOR, length, _SECTOR), length]
        has_hole = any(not record[a:b].strip(b"\0") for a, b in zip(edges, edges[1:]))
        return DamageError(message, start, torn=has_hole or start + 8 + length + -length % 8 > self.size)

"""The wire format of protocol buffers, for the few fields that are read from etcd's files and from metrics."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .source import FormatError

VARINT = rb"([\x80-\xff]{0,9}[\x00-\x7f])"
_VARINT = re.compile(VARINT)
_NUMBER, _DELIMITED = 0, 2
#: The size of a value, by the other wire types.
_FIXED = {1: 8, 5: 4}


def number(varint: bytes) -> int:
    value = 0
    for byte in reversed(varint):
        value = value << 7 | byte & 0x7F
    return value


def messages(data: bytes) -> Iterator[bytes]:
    """The messages of a stream in which each follows its length."""
    at = 0
    while at < len(data):
        size, at = _number_at(data, at)
        message, at = _bytes_at(data, at, size)
        yield message


def fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Each field's number and its bytes, in order. Those of an integer are for `number`."""
    at = 0
    while at < len(message):
        tag, at = _number_at(message, at)
        if tag % 8 == _NUMBER:
            size = _number_at(message, at)[1] - at
        elif tag % 8 == _DELIMITED:
            size, at = _number_at(message, at)
        elif tag % 8 in _FIXED:
            size = _FIXED[tag % 8]
        else:
            raise FormatError("a field of a protocol buffer has an unknown type")
        value, at = _bytes_at(message, at, size)
        yield tag >> 3, value


def _number_at(data: bytes, at: int) -> tuple[int, int]:
    if not (match := _VARINT.match(data, at)):
        raise FormatError("a protocol buffer is cut off")
    return number(match[0]), match.end()


def _bytes_at(data: bytes, at: int, size: int) -> tuple[bytes, int]:
    if at + size > len(data):
        raise FormatError("a protocol buffer is cut off")
    return data[at : at + size], at + size

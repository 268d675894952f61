"""Looking up a few keys in a bbolt database, which is how etcd stores its data. It takes no lock, and reads little."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import BinaryIO

from .source import FormatError

_HEADER = struct.Struct("<QHHI")
_META = struct.Struct("<IIIIQQQQQQ")
_BRANCH_ITEM, _LEAF_ITEM = struct.Struct("<IIQ"), struct.Struct("<IIII")
_MAGIC, _BRANCH, _LEAF = 0xED0CDAED, 1, 2
_PAGE_SIZES = (4096, 16384, 65536)
#: Far beyond any real tree, and any one object. They end the reading of a damaged file.
_DEEPEST, _LARGEST = 16, 2**26

Item = tuple[bytes, Callable[[], bytes]]


def _fnv(data: bytes) -> int:
    return reduce(lambda value, byte: ((value ^ byte) * 0x100000001B3) % 2**64, data, 0xCBF29CE484222325)


class Database:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        metas = list(filter(None, map(self._meta, (0, *_PAGE_SIZES))))
        if not metas:
            raise FormatError("it is no database of etcd's")
        #: The number of the last transaction, which changes with every write.
        self.transaction, self._page_size, self._root = max(metas)

    def _read(self, at: int, length: int) -> bytes:
        if length > _LARGEST or at > 2**62:
            raise FormatError("it is damaged")
        self._file.seek(at)
        data = self._file.read(length)
        if len(data) < length:
            raise FormatError("it is cut off")
        return data

    def _meta(self, at: int) -> tuple[int, int, int] | None:
        try:
            data = self._read(at + _HEADER.size, _META.size)
        except FormatError:
            return None
        magic, _, page_size, _, root, _, _, _, transaction, checksum = _META.unpack(data)
        return (transaction, page_size, root) if magic == _MAGIC and checksum == _fnv(data[:-8]) else None

    def _items(self, page: int, depth: int = 0) -> Iterator[tuple[bytes, int, int]]:
        """From the last key to the first: the key, and where its value begins and how long it is."""
        _, flags, count, _ = _HEADER.unpack(self._read(page, _HEADER.size))
        if flags not in (_BRANCH, _LEAF) or depth > _DEEPEST or (depth and not count):
            raise FormatError("it is damaged")
        for at in reversed(range(page + _HEADER.size, page + _HEADER.size + count * _LEAF_ITEM.size, _LEAF_ITEM.size)):
            element = self._read(at, _LEAF_ITEM.size)
            if flags == _BRANCH:
                yield from self._items(_BRANCH_ITEM.unpack(element)[2] * self._page_size, depth + 1)
            else:
                _, offset, key, value = _LEAF_ITEM.unpack(element)
                yield self._read(at + offset, key), at + offset + key, value

    def bucket(self, name: bytes) -> Iterator[Item]:
        """From the last key to the first, each with a function that reads its value."""
        for key, at, _ in self._items(self._root * self._page_size):
            if key == name:
                (root,) = struct.unpack("<Q", self._read(at, 8))
                # A small bucket has no page of its own, and follows its header.
                for found, start, length in self._items(root * self._page_size or at + 16):
                    yield found, partial(self._read, start, length)
                return

"""Reading a file, a folder or an archive into memory, within limits.

Nothing is ever unpacked to disk and no link is followed, so a bundle can neither read nor write outside itself.
"""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import posixpath
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from .._errors import QuorateError

MAX_FILE_MIB = 8
#: For what is read whole and may rightly be large: a snapshot, or an archive inside another.
MAX_LARGE_FILE_MIB = 256
MAX_TOTAL_MIB = 2048
MAX_MEMBERS = 100_000
MAX_ARCHIVE_DEPTH = 3
MAX_FOLDER_DEPTH = 40

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)
_ENDING = re.compile(r"(?:\.(?:tar|tgz|tbz2?|txz|zip|gz|bz2|xz))+$")
_LITTER = re.compile(r"(?:^|/)(?:\.git/|__MACOSX/|\._[^/]*$|\.DS_Store$)")


class Entry(NamedTuple):
    """One file. Exactly one of the last three is set."""

    path: str
    data: bytes | None = None
    link: str | None = None
    trouble: str | None = None


class _Bounded(io.RawIOBase):
    """tarfile reads an extended header of any declared size in one call."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream

    def read(self, size: int = -1) -> bytes:
        if not 0 <= size <= MAX_LARGE_FILE_MIB * 2**20 + 1:
            raise ValueError("a header is larger than any file may be")
        return self.stream.read(size)

    def seek(self, offset: int, whence: int = 0) -> int:
        return self.stream.seek(offset, whence)

    def tell(self) -> int:
        return self.stream.tell()


@dataclass
class Reader:
    source: Path
    members: int = 0
    total: int = 0

    def entries(self) -> Iterator[Entry]:
        try:
            mode = self.source.stat().st_mode
        except OSError as error:
            cause = "does not exist" if isinstance(error, FileNotFoundError) else f"cannot be read: {error.strerror}"
            raise QuorateError(f"quorate_from: {self.source} {cause}") from None
        found = (
            self._folder(self.source, "")
            if stat.S_ISDIR(mode)
            else self._on_disk(self.source.resolve(), self.source.name)
        )
        yield from (entry for entry in found if not _LITTER.search(entry.path))

    def _refuse(self, limit: str) -> QuorateError:
        return QuorateError(f"quorate_from: {self.source} is over the limit of {limit}")

    def _count(self, path: str, size: int) -> None:
        self.members, self.total = self.members + 1, self.total + size
        if self.members > MAX_MEMBERS:
            raise self._refuse(f"{MAX_MEMBERS:,} files")
        if self.total > MAX_TOTAL_MIB * 2**20:
            raise self._refuse(f"{MAX_TOTAL_MIB:,} MiB, unpacked")
        if path.count("/") > MAX_FOLDER_DEPTH:
            raise self._refuse(f"{MAX_FOLDER_DEPTH} nested folders")

    def _folder(self, folder: Path, prefix: str) -> Iterator[Entry]:
        try:
            children = sorted(folder.iterdir())
        except OSError as error:
            yield Entry(prefix or folder.name, trouble=f"cannot be listed: {error.strerror}")
            return
        for child in (child for child in children if child.name != ".git"):
            path = prefix + child.name
            self._count(path, 0)
            if child.is_symlink():
                yield Entry(path, link=os.readlink(child))
            else:
                yield from self._folder(child, f"{path}/") if child.is_dir() else self._on_disk(child, path)

    def _on_disk(self, file: Path, path: str) -> Iterator[Entry]:
        try:
            if not file.is_file():
                yield Entry(path, trouble="is not a regular file")
                return
            with file.open("rb") as stream:
                yield from self._open(path, stream, 0)
        except OSError as error:
            yield Entry(path, trouble=f"cannot be read: {error.strerror}")

    def _open(self, path: str, stream: IO[bytes], depth: int) -> Iterator[Entry]:
        """A seekable stream: an archive, a compressed file, or a plain one."""
        head = stream.read(512)
        stream.seek(0)
        decompress = next((opener for magic, opener in _DECOMPRESSORS.items() if head.startswith(magic)), None)
        if not _is_packed(head):
            data = stream.read(_limit(head) + 1)
            self.total += len(data) if depth % 2 or not depth else 0  # an archive has counted its members
            yield Entry(path, data) if len(data) <= _limit(head) else _too_large(path, head)
            return
        if depth >= 2 * MAX_ARCHIVE_DEPTH:  # compressing and archiving are a level each
            raise self._refuse(f"{MAX_ARCHIVE_DEPTH} archives inside each other")
        try:
            if decompress:
                self._count(path, 0)
                yield from self._open(path, decompress(stream), depth + 1)
            else:
                members = self._zip(stream) if head.startswith(_ZIP) else self._tar(stream)
                yield from self._members(_ENDING.sub("", path), members, depth + 2 - depth % 2)
        except _DAMAGE as error:
            yield Entry(path, trouble=f"is a damaged archive: {error}")

    def _members(self, folder: str, members: Iterator[tuple[str, int, Any]], depth: int) -> Iterator[Entry]:
        for name, size, content in members:
            inner = posixpath.normpath(name.replace("\\", "/").lstrip("/"))
            path = f"{folder}/{inner}"
            self._count(path, size)
            if inner.partition("/")[0] == "..":
                yield Entry(path, trouble="has a path that leads out of the archive")
            elif isinstance(content, str):
                yield Entry(path, link=content)
            elif content:
                with content() as member:
                    head = member.read(512)
                    data = head + member.read(min(size, _limit(head))) if size <= _limit(head) else None
                yield from [_too_large(path, head)] if data is None else self._open(path, io.BytesIO(data), depth)

    def _tar(self, stream: IO[bytes]) -> Iterator[tuple[str, int, Any]]:
        with tarfile.open(fileobj=_Bounded(stream), mode="r:") as archive:
            for info in archive:
                if info.issym() or info.islnk():
                    relative = posixpath.relpath(f"/{info.linkname}", posixpath.dirname(f"/{info.name}"))
                    yield info.name, 0, info.linkname if info.issym() else relative
                else:
                    yield info.name, info.size, info.isfile() and partial(archive.extractfile, info)

    def _zip(self, stream: IO[bytes]) -> Iterator[tuple[str, int, Any]]:
        with zipfile.ZipFile(stream) as archive:
            for info in archive.infolist():
                if stat.S_ISLNK(info.external_attr >> 16):
                    with archive.open(info) as link:
                        yield info.filename, 0, link.read(4096).decode("utf-8", "replace")
                else:
                    yield info.filename, info.file_size, not info.is_dir() and partial(archive.open, info)


def _is_packed(head: bytes) -> bool:
    return head.startswith((*_DECOMPRESSORS, *_ZIP)) or head[257:262] == b"ustar"


def _limit(head: bytes) -> int:
    large = _is_packed(head) or head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    return (MAX_LARGE_FILE_MIB if large else MAX_FILE_MIB) * 2**20


def _too_large(path: str, head: bytes) -> Entry:
    return Entry(path, trouble=f"is over the limit of {_limit(head) // 2**20} MiB for one file")

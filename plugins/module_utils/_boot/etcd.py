"""Whether etcd could open its data: the database, the snapshots and the write-ahead log. The member may be running."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from .._formats import crc32c, etcd_data, protobuf, wal
from .._formats.program import Program
from .._formats.source import FormatError
from .._probes.reading import explain, read_bytes
from . import databases, files

if TYPE_CHECKING:
    from .._records.boot import EtcdBoot, WalCheck

#: What an audit reads of the log, the newest segment first, and of the database. The gate reads until its deadline.
AUDIT_BYTES, AUDIT_PAGES = 16 * 2**20, 4096
_SEGMENT = re.compile(r"([0-9a-f]{16})-([0-9a-f]{16})\.wal")
_SNAPSHOT = re.compile(r"[0-9a-f]{16}-([0-9a-f]{16})\.snap")
#: Long enough for a write that was seen half done to end.
_PAUSE_SECONDS = 0.05


def probe(program: Program, pid: int | None, deadline: float, *, whole: bool) -> EtcdBoot:
    """Check a member's data. `deadline` is by the monotonic clock."""
    folder = program.file_of("data-dir")
    if not folder:
        return {"skipped": "its data folder is not known"}
    member = f"{folder}/member"
    if os.path.isdir(f"{member}.restored"):
        return {"skipped": "a recovery is about to replace its data"}
    logs, database = program.file_of("wal-dir") or f"{member}/wal", f"{member}/snap/db"
    found: EtcdBoot = {"folder": folder, "wal_folder": logs, "database": database, "unlinked": _unlinked(pid)}
    found["database_flaw"] = databases.flaw(database, 2**18 if whole else AUDIT_PAGES)
    with suppress(OSError, FormatError), open(database, "rb") as file:
        found["applied"] = etcd_data.contents(file)["index"]
    # In this order, since a snapshot is written before the segments that it replaces are removed.
    segments = [match for match in map(_SEGMENT.fullmatch, files.names_in(logs)) if match]
    found["segments"] = [{"number": int(match[1], 16), "index": int(match[2], 16)} for match in segments]
    found["snapshot"] = _newest_snapshot(f"{member}/snap")
    paths = [f"{logs}/{match[0]}" for match in segments]
    found["wal"] = {"asked_whole": whole, **verify(paths, deadline, None if whole else AUDIT_BYTES)}
    return found


def _unlinked(pid: int | None) -> list[str]:
    """Files that the member still writes to, and that have been removed or replaced."""
    if not pid:
        return []
    found = []
    for descriptor in files.names_in(f"/proc/{pid}/fd"):
        with suppress(OSError):
            target = os.readlink(f"/proc/{pid}/fd/{descriptor}")
            if match := re.search(r"/(db|[0-9a-f-]{33}\.wal) \(deleted\)$", target):
                time.sleep(_PAUSE_SECONDS)  # etcd closes a file just after it has removed it
                if os.readlink(f"/proc/{pid}/fd/{descriptor}") == target:
                    found.append(match[1])
    return found


def _newest_snapshot(folder: str) -> int | None:
    """The index of the newest one that is sound. etcd passes over the others."""
    for match in filter(None, map(_SNAPSHOT.fullmatch, reversed(files.names_in(folder)))):
        with suppress(OSError):
            data = read_bytes(f"{folder}/{match[0]}")
            head = re.match(rb"\x08([\x80-\xff]*[\0-\x7f])\x12[\x80-\xff]*[\0-\x7f]", data)
            if head and crc32c.checksum(data[head.end() :]) == protobuf.number(head[1]):
                return int(match[1], 16)
    return None


def verify(paths: list[str], deadline: float, limit: int | None) -> WalCheck:
    """Verify the log's segments, as etcd does when it starts.

    With a limit in bytes, the newest go first, and the others show only their headers.
    """
    found: WalCheck = {"bytes": 0, "complete": True}
    crc = None
    for path in paths[::-1] if limit else paths:
        try:
            with open(path, "rb", buffering=0) as file:
                reader = wal.Reader(file, os.fstat(file.fileno()).st_size, None if limit else crc)
                # A segment that has just been begun has no entry yet. Its name has the index of the first.
                reader.index = int(named[2], 16) - 1 if (named := _SEGMENT.search(path)) else 0
                ended = _read(reader, deadline, limit and limit - found["bytes"], is_last=path == paths[-1])
        except FileNotFoundError:  # etcd has just purged it
            crc = None
            continue
        except OSError as error:
            return {**found, "complete": False, "damage": {"file": path, "message": explain(error), "offset": 0}}
        except wal.DamageError as error:
            return {**found, "complete": False, "damage": {"file": path, "message": str(error), "offset": error.offset}}
        crc = reader.crc if ended else None
        found["bytes"] += reader.offset
        found["complete"] &= ended
        if ended and path == paths[-1]:
            found["last_index"] = reader.index
    return found


def _read(reader: wal.Reader, deadline: float, limit: int | None, *, is_last: bool) -> bool:
    """Whether the end was reached. Damage counts only if it is still there at a second look."""
    suspect = None
    while True:
        try:
            more = reader.advance()
        except wal.DamageError as error:
            if error.offset != suspect:
                suspect = error.offset
                time.sleep(_PAUSE_SECONDS)
                continue
            if not (error.torn and is_last):
                raise
            reader.size = error.offset
            while reader.advance():  # up to the torn record, for the last index
                pass
            return True
        if not more and not reader.offset:
            raise wal.DamageError("it holds no record", 0)
        if not more or time.monotonic() > deadline or (limit is not None and reader.offset >= limit):
            return not more

"""What an etcd member's data folder says of it. A member that has started without a quorum answers no question."""

from __future__ import annotations

import json
import struct
from itertools import islice
from typing import TYPE_CHECKING, BinaryIO

from . import etcd_api, protobuf
from .bolt import Database
from .source import FormatError

if TYPE_CHECKING:
    from .._records.etcd import EtcdDatabase, EtcdIds

_METADATA, _MOST_MEMBERS = 1, 100


def contents(file: BinaryIO) -> EtcdDatabase:
    """What member/snap/db holds."""
    database = Database(file)
    meta = {key: read() for key, read in islice(database.bucket(b"meta"), 100)}
    last = [key for key, _ in islice(database.bucket(b"key"), 1)]
    # Compaction may have removed the newest key, if that was a deletion.
    revisions = [*last, meta.get(b"finishedCompactRev", b""), meta.get(b"scheduledCompactRev", b"")]
    try:
        members = [json.loads(read()) for _, read in islice(database.bucket(b"members"), _MOST_MEMBERS)]
        listed = [etcd_api.member({**entry, "ID": entry["id"]}) for entry in reversed(members)]
    except (KeyError, OverflowError, RecursionError, TypeError, ValueError):
        raise FormatError("its list of members is damaged") from None
    return {
        "revision": max(1, *(int.from_bytes(revision[:8], "big") for revision in revisions)),
        "index": int.from_bytes(meta.get(b"consistent_index", b"")[:8], "big"),
        "transaction": database.transaction,
        "members": listed,
    }


def identity(file: BinaryIO) -> EtcdIds:
    """The ids in any file of member/wal. Its first record is a checksum, and its second names member and cluster."""
    head, at = file.read(1024), 0
    try:
        for _ in range(2):
            (frame,) = struct.unpack_from("<Q", head, at)
            length, padding = frame % 2**56, (frame >> 56) % 8
            record = dict(protobuf.fields(head[at + 8 : at + 8 + length]))
            at += 8 + length + padding
        if protobuf.number(record[1]) == _METADATA:
            ids = {field: protobuf.number(value) for field, value in protobuf.fields(record[3])}
            return {"id": format(ids[1], "x"), "cluster_id": format(ids[2], "x")}
    except (FormatError, KeyError, struct.error):
        pass
    raise FormatError("its write-ahead log is damaged")

"""An etcd snapshot is the database, followed by the SHA-256 of the database."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

_HASH_BYTES = 32


def verified(pieces: Iterable[bytes]) -> str | None:
    """The SHA-256 of the whole file, if the hash at its end is right."""
    digest, tail, size = hashlib.sha256(), b"", 0
    for piece in pieces:
        data, size = tail + piece, size + len(piece)
        digest.update(data[:-_HASH_BYTES])
        tail = data[-_HASH_BYTES:]
    if size <= _HASH_BYTES or digest.digest() != tail:
        return None
    digest.update(tail)
    return digest.hexdigest()

"""Secrets in proposed files, beside those of a stored snapshot.

The key of its digests is gone, so the two cannot be compared. A proposed secret is taken to be the one that the cluster
has under that name, and the report says so. Proposed secrets are still compared with each other.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._formats.program import KEEPALIVED
from ...module_utils._formats.redaction import MASK
from ...module_utils._records.files import FileRecord
from ...module_utils._records.snapshot import Snapshot

_IN_KEEPALIVED = re.compile(rf"vrrp_instance\s+([^\s{{]+)|{MASK}:([0-9a-f]{{16}})")


def _secrets(record: FileRecord) -> Iterator[tuple[str, str]]:
    """The name and the digest of each."""
    for group in record.get("groups", []):
        yield from ((f"{key['provider']} {key['name']}", key["digest"]) for key in group["keys"] if key["digest"])
    instance = ""
    for name, digest in _IN_KEEPALIVED.findall(record.get("text", "") if record["kind"] == KEEPALIVED else ""):
        instance = name or instance
        if digest:
            yield instance, digest


def has_secrets(record: FileRecord) -> bool:
    return any(_secrets(record))


class Translation:
    """From the digests of the proposed secrets to those of the snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        records = (record for host in snapshot["hosts"].values() for record in host.get("files", {}).values())
        self._anywhere = dict(secret for record in records for secret in _secrets(record))
        self._chosen: dict[str, str] = {}

    def apply(self, record: FileRecord, old: FileRecord | None) -> None:
        own = dict(_secrets(old)) if old else {}
        proposed = list(_secrets(record))
        renamed = [
            digest for name, digest in own.items() if name not in dict(proposed) and record["kind"] == KEEPALIVED
        ]
        for name, digest in proposed:
            known = own.get(name) or self._anywhere.get(name) or next(iter(renamed), digest)
            # Two secrets that differ must not become one.
            self._chosen.setdefault(digest, digest if known in self._chosen.values() else known)
        for key in (key for group in record.get("groups", []) for key in group["keys"]):
            key["digest"] = self._chosen.get(key["digest"], key["digest"])
        if "text" in record:
            for _, digest in proposed:
                record["text"] = record["text"].replace(digest, self._chosen[digest])

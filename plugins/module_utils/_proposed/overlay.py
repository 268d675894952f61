"""A host's files, with the proposed ones lying over them."""

from __future__ import annotations

import fnmatch
from collections.abc import Mapping
from typing import TYPE_CHECKING

from .._formats import cleaning, platform_files
from .._formats.program import DAEMONS, INGRESSES
from .._formats.records import Files
from .._formats.redaction import Digest, file_digest
from .._formats.source import FormatError
from .._probes import evidence

if TYPE_CHECKING:
    from .._records.files import FileRecord

#: The kinds of file whose record has all that the rules ask of such a file.
JUDGED = (*DAEMONS, "pod", "unit", "environment", "etcd-config", "kubeconfig", "pem", "encryption", "kubeadm")
_DESCRIBED = (*JUDGED, "authentication", "kubelet-config", "script", "dnsmasq", *platform_files.KINDS)


def describe(kind: str, path: str, data: bytes, digest: Digest) -> FileRecord:
    """The record that the audit would make if the host had this file. It has no time."""
    record: FileRecord = {"kind": kind}
    if kind not in _DESCRIBED:
        return record
    try:
        record = evidence.describe(kind, cleaning.clean(data), path, digest)
    except FormatError as error:
        record["problem"] = {"message": str(error), "line": error.line}
    record["digest"] = file_digest(digest, data)
    if "text" in record:
        record["altered"] = evidence.altered_lines(data.decode("utf-8", "replace"), record["text"])
    if kind in INGRESSES and (problem := record.pop("problem", None)):
        record["unreadable"] = FormatError(problem["message"], problem["line"]).describe()
    return record


class Overlay:
    """A proposed file gets its record when it is first asked for, since only its reader knows its kind."""

    def __init__(self, real: Files, proposed: Mapping[str, bytes], digest: Digest) -> None:
        self.proposed = proposed
        #: Of the proposed files that were asked for.
        self.records: dict[str, FileRecord] = {}
        #: The other paths and the patterns that were asked for.
        self.asked: list[str] = []
        self._real, self._digest = real, digest

    def record(self, path: str, kind: str, /) -> FileRecord | None:
        if path not in self.proposed:
            self.asked.append(path)
            return self._real.record(path, kind)
        if path not in self.records:
            self.records[path] = describe(kind, path, self.proposed[path], self._digest)
        return self.records[path]

    def expand(self, pattern: str) -> list[str] | None:
        self.asked.append(pattern)
        real, proposed = self._real.expand(pattern), self.matching(pattern)
        return sorted({*(real or []), *proposed}) if proposed else real

    def matching(self, pattern: str) -> list[str]:
        """The proposed files that match a glob. As in a shell, a `*` does not match a leading dot."""
        parts = pattern.split("/")

        def matches(name: str, part: str) -> bool:
            return fnmatch.fnmatchcase(name, part) and (part.startswith(".") or not name.startswith("."))

        alike = (path for path in sorted(self.proposed) if path.count("/") == len(parts) - 1)
        return [path for path in alike if all(map(matches, path.split("/"), parts))]

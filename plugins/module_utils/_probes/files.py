"""Reading a live host's files into records that hold no secret."""

from __future__ import annotations

import fnmatch
import os
import posixpath
import stat
from typing import TYPE_CHECKING

from .._formats import cleaning
from .._formats.program import INGRESSES, PROXIES
from .._formats.redaction import Digest, file_digest
from .._formats.source import FormatError
from . import evidence
from .reading import explain, read_bytes
from .session import Session

if TYPE_CHECKING:
    from .._records.files import FileRecord

#: The rules that lack evidence when a file of a kind cannot be read.
_RULES = {
    **dict.fromkeys(PROXIES, "lb-*"),
    "keepalived": "vip-*",
    "script": "vip-cannot-move",
    "pem": "cert-*",
    "kubeconfig": "endpoint-*",
    "encryption": "key-encryption-differs",
    "etcd-config": "etcd-*",
    "dnsmasq": "openshift-dns",
    "other": "api-file-missing",
}


class LiveFiles:
    """The records of a live host's files. Each file is read when it is first asked for."""

    def __init__(self, session: Session, digest: Digest) -> None:
        self.records: dict[str, FileRecord] = {}
        self._session = session
        self._digest = digest

    def record(self, path: str, kind: str) -> FileRecord:
        """Read a file once. `missing` and `unreadable` tell a file that is not there from one that may be."""
        if path not in self.records:
            self.records[path] = self._read(path, kind)
        return self.records[path]

    def exists(self, path: str, kind: str) -> bool:
        """Whether an optional file is there. It is recorded only if it is."""
        record = self.records.get(path) or self._read(path, kind)
        if not record.get("missing"):
            self.records[path] = record
        return not record.get("missing")

    def _read(self, path: str, kind: str) -> FileRecord:
        try:
            record: FileRecord = {"kind": kind, "modified": round(os.stat(path).st_mtime, 3)}
            if kind != "other":
                data = read_bytes(path)
                record["digest"] = file_digest(self._digest, data)
                record.update(evidence.describe(kind, cleaning.clean(data), path, self._digest))
                if "text" in record:
                    record["altered"] = evidence.altered_lines(data.decode("utf-8", "replace"), record["text"])
        except (FileNotFoundError, NotADirectoryError):
            return {"kind": kind, "missing": True}
        except FormatError as error:
            record["problem"] = {"message": str(error), "line": error.line}
        except OSError as error:
            self._session.gap(_RULES.get(kind, "*"), f"cannot read {path}: {explain(error)}")
            return {"kind": kind, "unreadable": explain(error)}
        if kind in INGRESSES and (problem := record.pop("problem", None)):  # a gap only if it fronts the API
            record["unreadable"] = FormatError(problem["message"], problem["line"]).describe()
        return record

    def expand(self, pattern: str) -> list[str] | None:
        """The files that match a glob. None, and a gap, if a folder cannot be listed."""
        paths = ["/"]
        for part in pattern.strip("/").split("/"):
            if not set(part) & set("*?["):
                paths = [posixpath.join(path, part) for path in paths]
                continue
            found = []
            for folder in paths:
                try:
                    names = sorted(fnmatch.filter(os.listdir(folder), part))
                except (FileNotFoundError, NotADirectoryError):
                    continue
                except OSError as error:
                    self._session.gap("*", f"cannot list {folder}: {explain(error)}")
                    return None
                found += [posixpath.join(folder, name) for name in names if name[0] != "." or part[0] == "."]
            paths = found
        return [path for path in paths if _may_be_file(path)]


def _may_be_file(path: str) -> bool:
    try:
        return not stat.S_ISDIR(os.stat(path).st_mode)
    except OSError as error:
        return isinstance(error, PermissionError)

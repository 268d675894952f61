"""Giving a host's files from a bundle the shape of evidence from a live host."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from typing import Any

from ...module_utils._balancer import daemons
from ...module_utils._formats import evidence
from ...module_utils._formats.cleaning import Cleaned
from ...module_utils._formats.evidence import Record
from ...module_utils._formats.program import DAEMONS
from ...module_utils._formats.records import from_manifest, from_unit
from ...module_utils._formats.redaction import Digest
from .._model.hosts import RecordedFiles
from . import etcdctl

#: Copies that no daemon loads, when they lie beside the real file.
_LEFTOVER = re.compile(
    r"(?:~|\.(?:bak|backup|old|orig|save|swp|disabled|rpm\w+|dpkg-\w+|ucf-\w+|sample|example|default))$|\d{4}-?\d\d-?\d\d"
)


class BundleFiles:
    """Files are recorded as they are asked for, so that an include needs no recognisable content of its own."""

    def __init__(self, texts: dict[str, Cleaned], digest: Digest) -> None:
        self.records: dict[str, Record] = {}
        self._texts = texts
        self._digest = digest
        self._names = RecordedFiles({path: {} for path in texts}, live=False)

    def record(self, path: str, kind: str, /) -> Record | None:
        if path not in self.records and path in self._texts:
            self.add(path, kind, self._texts[path])
        return self.records.get(path)

    def add(self, path: str, kind: str, cleaned: Cleaned) -> None:
        if kind == "etcdctl":
            self.records[path] = {"kind": kind, "endpoints": etcdctl.read(cleaned.text)}
        else:
            self.records[path] = evidence.describe(kind, cleaned, path, self._digest)

    def expand(self, pattern: str) -> list[str] | None:
        return self._names.expand(pattern)


def assemble(files: BundleFiles) -> dict[str, Any]:
    by_kind: dict[str, list[str]] = defaultdict(list)
    for path, record in sorted(files.records.items()):
        by_kind[record["kind"]].append(path)
    pods = [path for path in by_kind["pod"] if not posixpath.basename(path).startswith(".")]
    manifests = [path for path in pods if posixpath.dirname(path).endswith("manifests")] or pods
    mounts = {program.component: program.mounts for path in manifests if (program := from_manifest(files, path))}
    found = [daemon for name in DAEMONS for daemon in _daemons(files, name, _in_use(by_kind[name]), mounts.get(name))]
    units = [
        [path, *(files.expand(f"{path}.d/*.conf") or [])]
        for path in _in_use(by_kind["unit"])
        if not path.endswith(".conf")
    ]
    for paths in units:
        from_unit(files, paths)  # records its drop-ins and environment files
    return {"files": files.records, "manifests": manifests, "units": units, "daemons": found}


def _in_use(paths: list[str]) -> list[str]:
    return [path for path in paths if not _LEFTOVER.search(posixpath.basename(path))] or paths


def _daemons(files: BundleFiles, component: str, paths: list[str], mounts: object) -> list[dict[str, Any]]:
    if component == "haproxy":  # the main file first, as it has the defaults
        ordered = sorted(paths, key=lambda path: (path.count("/"), posixpath.basename(path) != "haproxy.cfg", path))
        return [{"component": component, "files": ordered}] if paths else []
    found = [{"component": component, "files": [path], "mounts": mounts} for path in paths]
    included: set[str] = set()
    for path, daemon in zip(paths, found):
        spy = _Spy(files)
        if component == "nginx":
            daemons.load_proxy(spy, daemon, whole=False)
        else:
            for instance in daemons.load_vrrp(spy, daemon).instances:
                for tracker in instance.trackers:
                    files.record((tracker.command or "").partition(" ")[0], "script")
        included |= spy.asked - {path}
    mains = [daemon for path, daemon in zip(paths, found) if path not in included] or found[:1]
    # Beside the main file, what it does not include is not loaded: sites-available, for one.
    named = [
        daemon for path, daemon in zip(paths, found) if path.startswith("/") and path.endswith(f"/{component}.conf")
    ]
    return named or mains


class _Spy:
    """Notes which files a configuration includes."""

    def __init__(self, files: BundleFiles) -> None:
        self.asked: set[str] = set()
        self._files = files

    def record(self, path: str, kind: str, /) -> Record | None:
        self.asked.add(path)
        return self._files.record(path, kind)

    def expand(self, pattern: str) -> list[str] | None:
        return self._files.expand(pattern)

"""From `quorate_from` to a snapshot."""

from __future__ import annotations

import os
import posixpath
import re
from collections import defaultdict
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from ...module_utils._formats.cleaning import Cleaned
from ...module_utils._formats.redaction import Digest, digester
from ...module_utils._records.logs import LogSummary
from ...module_utils._records.snapshot import HostEvidence, Snapshot
from .._common.errors import QuorateError
from .._common.words import listing
from .._model import snapshots
from . import bootstrap, inputs, layout, recognition, sources
from .assembly import BundleFiles, Texts, assemble
from .examining import File, examine

_MOST_LINKS = 8


class Loaded(NamedTuple):
    snapshot: Snapshot
    #: For the patch alone. By host and path: each file's own name, and its content before it was masked.
    sources: dict[tuple[str | None, str], tuple[str, bytes]]


def load(
    source: Path, now: datetime, *, is_given: bool = True, report_folder: Path | None = None, digest_key: bytes = b""
) -> Loaded:
    """Read a file, a folder or an archive into a snapshot.

    Unless `now` is given, the bundle of a failed bootstrap is judged as of its last log line. A `report_folder` inside
    the source is left out.
    """
    files = _read(source, now, report_folder)
    homes = layout.place(files, source.resolve().name)
    if bootstrap.is_bundle(files):
        homes = {path: layout.Home(None, "", path) for path in files}
        for path, file in files.items():
            file.is_spare = not all(bootstrap.is_judged(path, kind) for kind, _ in file.parts)
        ends = [file.log["last"] for file in files.values() if file.log and file.log["last"]]
        now = datetime.fromtimestamp(max(ends), timezone.utc) if ends and not is_given else now
    if any(homes[path].host and file.parts and not layout.is_aside(path) for path, file in files.items()):
        for path in filter(layout.is_aside, files):
            files[path].is_spare, files[path].log = True, None
    # Before links are followed, as /var/log/containers would have every line counted twice.
    summaries: list[LogSummary] = [
        {**file.log, "host": _host_of_log(path, homes[path])} for path, file in files.items() if file.log
    ]
    _follow_links(files, homes)
    configured, stored = any(file.parts for file in files.values()), any(file.snapshot for file in files.values())
    if stored and not configured:
        return Loaded(_stored(source, files, homes, summaries), {})
    hosts = _hosts(files, homes, source, digester(digest_key or os.urandom(32)))
    found = inputs.describe(files, homes, hosts)
    if not configured and not summaries:
        _require_files(source, files)
        found = inputs.of_no_use(source.resolve().name, found)
    given = {(homes[path].host, homes[path].path): (path, file.data) for path, file in files.items() if file.cleaned}
    snapshot: Snapshot = {**snapshots.create(hosts, live=False, at=now), "inputs": found, "logs": summaries}
    if failures := [line for file in files.values() for line in file.failures]:
        snapshot["first_failure"] = min(failures)
    return Loaded(snapshot, given)


def _read(source: Path, now: datetime, report_folder: Path | None) -> dict[str, File]:
    """Every file of the source, sorted by path, but for what earlier runs wrote about it."""
    reader, files = sources.Reader(source, report_folder), {}
    for entry in reader.entries():
        file = files[entry.path] = examine(entry, now)
        reader.hold(0 if file.log else file.whole_size or len(entry.data or b""))
    return {path: files[path] for path in sorted(files) if not _is_earlier_output(files[path], files)}


def _is_earlier_output(file: File, files: dict[str, File]) -> bool:
    """Whether it is a report, or the snapshot that was made of files which are here themselves."""
    if not file.snapshot or file.snapshot.get("source") != "files":
        return file.is_report
    given = file.snapshot.get("inputs")
    entries = [entry for entry in given if isinstance(entry, dict)] if isinstance(given, list) else []
    # Logs may have been put beside a snapshot, and added to it.
    made_of = [entry for entry in entries if entry.get("kind") not in ("log", None)] or entries
    return any((path := str(entry.get("path"))) in files and not files[path].snapshot for entry in made_of)


def _host_of_log(path: str, home: layout.Home) -> str | None:
    mirror = re.search(r"([^/]+)/var/log/", path)
    return home.host or (mirror[1] if mirror else None)


def _follow_links(files: dict[str, File], homes: dict[str, layout.Home]) -> None:
    for path in [path for path, file in files.items() if file.link]:
        at = path
        for _ in range(_MOST_LINKS):
            if at in files and (link := files[at].link):
                at = layout.link_target(homes[at], at, link)
        found = files.get(at)
        files[path] = found if found and not found.link else File(trouble="is a link to something outside the bundle")


def _stored(
    source: Path, files: dict[str, File], homes: dict[str, layout.Home], summaries: list[LogSummary]
) -> Snapshot:
    """The source's one snapshot, with the logs that lie beside it. An earlier run may have added these already."""
    found = {path: file.snapshot for path, file in files.items() if file.snapshot}
    if len(found) > 1:
        raise QuorateError(f"quorate_from: {source} holds several snapshots ({listing(found)}); name one")
    snapshot = next(snapshots.accept(snapshot, path) for path, snapshot in found.items())
    if summaries:
        beside = {path: file for path, file in files.items() if file.log or file.trouble}
        snapshot["logs"] = [log for log in snapshot.get("logs", []) if log["path"] not in beside] + summaries
        added = {entry["path"]: entry for entry in inputs.describe(beside, homes, {})}
        earlier = [entry for entry in snapshot.get("inputs", []) if entry["path"] not in added]
        snapshot["inputs"] = [*earlier, *added.values()]
    return snapshot


def _require_files(source: Path, files: dict[str, File]) -> None:
    """Refuses a source that is empty, or whose one file or snapshot cannot be opened."""
    if not files:
        raise QuorateError(f"quorate_from: there is nothing to read in {source}. It is empty, or holds only reports.")
    for path, file in files.items():
        if file.trouble and (len(files) == 1 or "snapshot" in file.trouble):
            raise QuorateError(f"quorate_from: {path} {file.trouble}")


def _hosts(
    files: dict[str, File], homes: dict[str, layout.Home], source: Path, digest: Digest
) -> dict[str, HostEvidence]:
    by_host: dict[str | None, dict[str, Cleaned]] = defaultdict(dict)
    for path, file in files.items():
        if file.cleaned:
            by_host[homes[path].host][homes[path].path] = file.cleaned
    texts = {host: Texts(by_path) for host, by_path in by_host.items()}
    named: dict[str, BundleFiles] = {}
    loose: dict[str, BundleFiles] = {}
    for path, file in files.items():
        if file.is_spare:
            continue
        home = homes[path]
        for index, (kind, cleaned) in enumerate(file.parts):
            number = f"#{index + 1}" if index else ""
            if home.host:
                group = named.setdefault(home.host, BundleFiles(texts[home.host], digest))
                if not layout.is_unused(kind, home.path):
                    group.add(home.path + number, kind, cleaned)
            elif dump := recognition.proxy_dump(cleaned):
                loose[path + number] = BundleFiles(Texts(dump), digest)
                loose[path + number].record(next(iter(dump)), kind)
            else:
                key = _loose_key(path, kind, source) + number
                loose.setdefault(key, BundleFiles(texts[None], digest)).add(path, kind, cleaned)
    hosts = {name: assemble(group) for name, group in named.items()}
    singles: dict[str, HostEvidence] = {key: {**assemble(group), "loose": True} for key, group in loose.items()}
    # A loose file that another one includes is a part of that one, and no machine of its own.
    included = {path for key, host in singles.items() for path in host["files"] if path != key and key in files}
    hosts.update({key: host for key, host in singles.items() if key not in included or len(host["files"]) > 1})
    return hosts


def _loose_key(path: str, kind: str, source: Path) -> str:
    """The name of the host that stands for a loose file.

    Loose files stand alone, but for a manifests folder, and a key that lies beside its certificate.
    """
    folder = posixpath.dirname(path) or (source.name if source.is_dir() else "")
    if kind == "pod" and posixpath.basename(folder) == "manifests":
        return folder
    return posixpath.splitext(path)[0] if kind == "pem" and path.endswith((".crt", ".key")) else path

"""Which of a host's programs would read which file. The host and the controller work this out alike."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .._formats import flag_files, kubeconfig, layouts, records
from .._formats.program import DAEMONS, KEEPALIVED, Program, from_process
from .._proxies.loading import load_proxy
from .._proxies.registry import BY_DAEMON
from .._vrrp.reader import load_vrrp
from .overlay import Overlay

if TYPE_CHECKING:
    from .._records.balancers import Daemon
    from .._records.snapshot import HostEvidence


@dataclass
class Reader:
    """A program and its files: either a `daemon` with its configuration, or what a manifest or a unit starts."""

    name: str
    paths: list[str]
    daemon: Daemon | None = None
    program: Program | None = None
    #: keepalived's check commands.
    scripts: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return " ".join([self.name, *self.paths[:1]])


@dataclass
class Setup:
    """What the host would run. The first three replace the same keys of its evidence."""

    manifests: list[str]
    units: list[list[str]]
    daemons: list[Daemon]
    readers: list[Reader]


def follow(files: Overlay, evidence: HostEvidence) -> Setup:
    """Reads all that the host's programs would. Afterwards the overlay has a record of each file that counts."""
    for path, record in evidence.get("files", {}).items():
        if path in files.proposed:
            files.record(path, record["kind"])
    manifests = _manifests(files, evidence)
    units = [_with_drop_ins(files, paths) for paths in evidence.get("units", [])]
    pods = [program for path in manifests if (program := records.from_manifest(files, path))]
    readers = [_of_program(files, program, [program.file or ""]) for program in pods]
    for paths in units:
        already = len(files.asked)
        if program := records.from_unit(files, paths):
            readers.append(_of_program(files, program, [*paths, *files.asked[already:]]))
    daemons = _daemons(files, evidence, pods)
    readers += [_of_daemon(files, daemon) for daemon in daemons]
    for path in [path for path, record in files.records.items() if record["kind"] == "kubeconfig"]:
        _credentials(files, path)
    return Setup(manifests, units, daemons, readers)


def _manifests(files: Overlay, evidence: HostEvidence) -> list[str]:
    known = evidence.get("manifests", [])
    folders = {posixpath.dirname(path) for path in known}
    if not folders:  # a node that has no static pod yet
        configs = (record for record in evidence.get("files", {}).values() if record["kind"] == "kubelet-config")
        folders = {record.get("manifests") or layouts.MANIFESTS for record in configs}
    added = (path for folder in sorted(folders) for path in files.matching(posixpath.join(folder, "*")))
    return list(dict.fromkeys([*known, *added]))


def _with_drop_ins(files: Overlay, paths: list[str]) -> list[str]:
    added = files.matching(f"/etc/systemd/system/{posixpath.basename(paths[0])}.d/*.conf")
    drop_ins = {posixpath.basename(path): path for path in (*paths[1:], *added)}
    return [paths[0], *(drop_ins[name] for name in sorted(drop_ins))]


def _of_program(files: Overlay, program: Program, own: list[str]) -> Reader:
    paths = [*own, *(one.file for values in (*program.flags.values(), program.env.values()) for one in values)]
    for _, kind, named in flag_files.named_files(program):
        if path := program.host_path(named.value):
            files.record(path, kind)
            paths += [path, *(_credentials(files, path) if kind == "kubeconfig" else [])]
    return Reader(program.component, list(dict.fromkeys(filter(None, paths))), program=program)


def _credentials(files: Overlay, path: str) -> list[str]:
    """Reads the certificates and the key that a kubeconfig names, and returns their paths."""
    record = files.record(path, "kubeconfig")
    named = [file for piece in kubeconfig.MATERIAL if record and (file := record.get(piece, {}).get("file"))]
    for file in named:
        files.record(file, "pem")
    return named


def _daemons(files: Overlay, evidence: HostEvidence, pods: list[Program]) -> list[Daemon]:
    daemons = [daemon.copy() for daemon in evidence.get("daemons", [])]
    for pod in (pod for pod in pods if pod.component in DAEMONS and pod.file in files.proposed):
        daemon = next((one for one in daemons if one["component"] == pod.component and one.get("mounts")), None)
        if not daemon:
            daemon = {"component": pod.component, "files": [], "running": True, "pid": None, "loaded_at": None}
            daemons.append(daemon)
        given = _given(pod) or list(filter(None, map(pod.host_path, BY_DAEMON[pod.component].default_configs)))[:1]
        in_folders = [path for path in daemon["files"] if posixpath.dirname(path) in given]
        daemon["files"] = [path for path in given if path not in map(posixpath.dirname, in_folders)] + in_folders
        daemon["manifest"], daemon["mounts"] = pod.file, pod.mounts
    for daemon in daemons:
        for folder in (path for flags in _command_lines(daemon, evidence, pods) for path in _given(flags)):
            daemon["files"] = _with_folder(daemon["files"], folder, files.matching(f"{folder}/*.cfg"))
    return daemons


def _command_lines(daemon: Daemon, evidence: HostEvidence, pods: list[Program]) -> Iterator[Program]:
    yield from (pod for pod in pods if pod.file == daemon.get("manifest"))
    for process in evidence.get("processes", []):
        if process["pid"] == daemon.get("pid") and not daemon.get("manifest"):
            flags = from_process(daemon["component"], process["argv"], {})
            flags.mounts = daemon.get("mounts")
            yield flags


def _given(flags: Program) -> list[str]:
    """The files and the folders that a daemon's command line names."""
    values = (one.value for name in BY_DAEMON[flags.component].config_flags for one in flags.flags.get(name, []))
    return list(filter(None, map(flags.host_path, values)))


def _with_folder(paths: list[str], folder: str, added: list[str]) -> list[str]:
    """HAProxy reads a folder's .cfg files in the order of their names."""
    if not added:
        return paths
    inside = [path for path in paths if folder in (path, posixpath.dirname(path))]
    start = paths.index(inside[0]) if inside else len(paths)
    rest = [path for path in paths if path not in inside]
    return [*rest[:start], *sorted({*inside, *added} - {folder}), *rest[start:]]


def _of_daemon(files: Overlay, daemon: Daemon) -> Reader:
    reader = Reader(daemon["component"], load_proxy(files, daemon, whole=True).files, daemon)
    view = Program(reader.name, "pod", mounts=daemon.get("mounts"))
    if reader.name == KEEPALIVED:
        trackers = [tracker for instance in load_vrrp(files, daemon).instances for tracker in instance.trackers]
        commands = ((one.command or "").split()[:1] for one in trackers if one.kind == "script")
        reader.scripts = [path for words in commands for path in map(view.host_path, words) if path]
        for path in (view.host_path(path) for tracker in trackers for path in tracker.paths):
            if path and path in files.proposed:
                files.record(path, "script")
        return reader
    # A certificate, a map or an error page. The audit does not read these, and the proxy's own test does.
    texts = (record.get("text", "") for path in reader.paths if (record := files.record(path, reader.name)))
    named = {view.host_path(word.strip("\"';")) for text in texts for word in text.split()}
    reader.paths += [path for path in files.proposed if path in named and path not in reader.paths]
    return reader

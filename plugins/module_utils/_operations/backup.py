"""A host's part of a backup. It is laid in a folder, from which the controller copies it as a stream."""

from __future__ import annotations

import glob
import hashlib
import io
import os
import tarfile
from collections.abc import Iterator

from .._errors import RefusedError
from .._etcd import snapshots
from .._host.context import Context
from .._probes import discovery
from .._probes.discovery import Host
from .._probes.objects import STORED
from .._probes.reading import explain
from .._probes.session import ProbeError
from .._protocol.backup import FILES, FOLDER, SNAPSHOT, ClearBackup, StageBackup, Staged
from .._protocol.requests import Done, Envelope, Reply
from .._system.system import System
from . import config_maps, parcels

_KUBERNETES = "/etc/kubernetes"
#: kubeadm keeps whole copies of etcd's data there.
_LEFT_OUT = os.path.join(_KUBERNETES, "tmp")
_KUBELET = ("/var/lib/kubelet/*.yaml", "/var/lib/kubelet/kubeadm-flags.env", "/var/lib/kubelet/pki/*")
_ABANDONED_SECONDS = 6 * 3600


def perform(system: System, call: Envelope, *, check: bool) -> Reply:
    context = Context(system, call.timeout, call.ready_timeout, call.kubeconfig, call.run)
    reply = Reply(notes=context.notes)
    try:
        if isinstance(call.request, StageBackup):
            return Reply(_stage(context, call.request, check=check), notes=context.notes)
        if not isinstance(call.request, ClearBackup):
            return Reply(refused=f"a backup has no request {type(call.request).__name__}")
        reply.answer = Done()
    except (ProbeError, RefusedError) as error:
        reply.refused = str(error)
    except OSError as error:
        reply.refused = f"{error.filename or FOLDER}: {explain(error)}"
    if not check:
        _clear(system, call.run)
        if reply.answer and os.path.lexists(left := f"{FOLDER}/{call.run}"):
            return Reply(refused=f"{left} is still there, and holds the cluster's keys")
    return reply


def _stage(context: Context, request: StageBackup, *, check: bool) -> Staged:
    source, tool = snapshots.connect(context) if request.with_snapshot else None, None
    if source:
        volume = FOLDER if os.path.isdir(FOLDER) else os.path.dirname(FOLDER)
        tool = snapshots.rehearse(source, volume, require_quorum=request.needs_quorum, trial=True)
    if check:
        return Staged()
    folder = _prepare(context.system, context.run)
    snapshot = snapshots.save(source, f"{folder}/{SNAPSHOT}", tool) if source else None
    files, left_out = _pack(context, with_kubeadm_config=request.with_kubeadm_config)
    context.system.create_file(f"{folder}/{FILES}", [files])
    for name in os.listdir(folder):  # which itself stays root's
        context.system.chown(f"{folder}/{name}", request.reader, -1)
    return Staged(hashlib.sha256(files).hexdigest(), snapshot, left_out)


def _clear(system: System, run: str) -> None:
    system.remove_tree(f"{FOLDER}/{run}")
    system.remove_empty_folder(FOLDER)


def _prepare(system: System, run: str) -> str:
    """Make the run's folder, and clear away what a killed run left long ago."""
    for path in glob.glob(f"{FOLDER}/*"):
        if os.lstat(path).st_mtime < system.time() - _ABANDONED_SECONDS:
            _clear(system, os.path.basename(path))
    for path in (FOLDER, f"{FOLDER}/{run}"):
        system.make_folder(path, 0o711)
        system.chmod(path, 0o711)  # whatever the umask is; the files in it are private
    return path


def _paths(host: Host) -> Iterator[str]:
    """kubeadm's folder, the kubelet's own, and whatever else the control plane's units, manifests and flags name."""
    for folder, folders, names in os.walk(_KUBERNETES, followlinks=True):
        folders[:] = [name for name in folders if f"{folder}/{name}" != _LEFT_OUT and folder.count("/") < 8]
        yield from (f"{folder}/{name}" for name in names)
    yield from (path for pattern in _KUBELET for path in glob.glob(pattern))
    discovery.read_named_files(host)
    yield from (path for path, record in host.files.records.items() if not record.get("missing"))


def _pack(context: Context, *, with_kubeadm_config: bool) -> tuple[bytes, list[str]]:
    """The archive, and the files that it lacks."""
    buffer, left_out = io.BytesIO(), []
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name in sorted(set(_paths(context.discover()))):
            try:
                parcels.add(archive, name)
            except PermissionError as error:
                raise RefusedError(f"cannot read {name}: {explain(error)}") from None
            except OSError as error:
                context.notes.append(f"{name} is left out: {explain(error)}")
                if os.path.isfile(name):
                    left_out.append(name)
        if with_kubeadm_config and (text := _kubeadm_config(context)):
            info = tarfile.TarInfo(STORED)
            info.size, info.mode, info.mtime = len(text), 0o600, int(context.system.time())
            archive.addfile(info, io.BytesIO(text))
    return buffer.getvalue(), left_out


def _kubeadm_config(context: Context) -> bytes:
    try:
        return config_maps.kubeadm_config(context).encode()
    except RefusedError as error:
        context.notes.append(f"kubeadm's configuration is only inside the snapshot: {error}")
        return b""

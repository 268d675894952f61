"""Files that go from one host to another, or from a backup to a host.

They hold keys, so they travel as a tar in Ansible's temporary folder, and never in a module's arguments or result.
"""

from __future__ import annotations

import grp
import io
import json
import os
import pwd
import re
import tarfile
from collections.abc import Iterator
from contextlib import suppress

from .._errors import RefusedError
from .._formats.program import CONTROL_PLANE
from .._host import kubeadm, services, storage
from .._host.context import Context
from .._host.journal import Contents
from .._probes.reading import read_bytes
from .._protocol import targets
from .._protocol.names import KUBEADM_CONFIG
from .._system.base import Attributes
from . import leaving
from .base import Action

_KUBEADMS = ("/etc/kubernetes/", "/var/lib/kubelet/")
#: The kubelet renews its certificate only through a link.
_LINKED = re.compile(r"(/var/lib/kubelet/pki/kubelet-\w+-)current\.pem")


class PackFiles(Action[targets.PackFiles]):
    def run(self) -> None:
        parcel, buffer = self.context.parcel, io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for path in self.target.paths:
                add(archive, path)
        login_user = os.stat(os.path.dirname(parcel)).st_uid  # Ansible copies without privileges
        self.system.create_file(parcel, [buffer.getvalue()], {"owner": [login_user, -1]})


class UnpackFiles(Action[targets.UnpackFiles]):
    """Write the planned files of a parcel, in their order. A file that is there stays."""

    def rehearse(self, after: Contents, *, final: bool) -> None:
        if not final:
            _note_missing(self.context, self.target.paths)

    def run(self) -> None:
        for path, text, like in _unpacked(self.context, self.target.paths):
            _put(self.context, path, text, like)


class InstallBackupFiles(Action[targets.InstallBackupFiles]):
    def rehearse(self, after: Contents, *, final: bool) -> None:
        if not final:
            _note_missing(self.context, self.target.paths)

    def run(self) -> None:
        context, target = self.context, self.target
        if not target.unit:
            services.stop(context, CONTROL_PLANE, abruptly=True)
        self._install([path for path in target.paths if path not in target.last])
        if target.kubeadm:
            _, stored, _ = next(_unpacked(context, [f"/{KUBEADM_CONFIG}"]))
            leaving.move_aside(context, *leaving.identity())
            for phase in ("certs", "kubeconfig"):
                kubeadm.run(
                    context, context.ready_timeout, f"init phase {phase} all", json.dumps(target.kubeadm), stored
                )
        self._install(target.last)
        if target.unit:
            services.hold(context, target.unit)

    def _install(self, paths: list[str]) -> None:
        for path, text, like in _unpacked(self.context, paths):
            if path.startswith(_KUBEADMS) and storage.read(path) != text:
                leaving.move_aside(self.context, path)
            _put(self.context, path, text, like)


def add(archive: tarfile.TarFile, path: str) -> None:
    """Add a file to a parcel. A link is stored as the file that it leads to."""
    data, status, info = read_bytes(path), os.stat(path), tarfile.TarInfo(path.lstrip("/"))
    info.size, info.mode, info.mtime = len(data), status.st_mode & 0o777, int(status.st_mtime)
    info.uid, info.gid = status.st_uid, status.st_gid
    with suppress(KeyError):
        info.uname, info.gname = pwd.getpwuid(info.uid).pw_name, grp.getgrgid(info.gid).gr_name
    archive.addfile(info, io.BytesIO(data))


def _note_missing(context: Context, paths: list[str]) -> None:
    context.notes.append(f"{sum(not os.path.lexists(path) for path in paths)} of {len(paths)} are missing")


def _unpacked(context: Context, paths: list[str]) -> Iterator[tuple[str, str, Attributes]]:
    """Each of these files of the parcel, with its text and its attributes."""
    with tarfile.open(context.parcel) as archive:
        infos = {f"/{info.name}": info for info in archive if info.isfile()}
        for path in paths:
            if not (content := archive.extractfile(infos[path]) if path in infos else None):
                raise RefusedError(f"{path} is not among the files that were sent")
            yield path, storage.decode(content.read()), {"mode": infos[path].mode & 0o777, "owner": _owner(infos[path])}


def _owner(info: tarfile.TarInfo) -> list[int]:
    """The ids of its user and group by their names, since another host may number them differently."""
    try:
        return [pwd.getpwnam(info.uname).pw_uid, grp.getgrnam(info.gname).gr_gid]
    except KeyError:
        return [info.uid, info.gid]


def _put(context: Context, path: str, text: str, like: Attributes) -> None:
    """Write a file, unless it is there."""
    if os.path.lexists(path):
        return
    context.system.make_folder(os.path.dirname(path), 0o755)
    if linked := _LINKED.fullmatch(path):
        like = {**like, "link": f"{linked[1]}restored.pem"}
    storage.write(context.system, path, text, like)

"""A sandbox that also shows files which do not exist yet, and keeps what a program's test creates off the disk."""

from __future__ import annotations

import ctypes
import os
import stat
import tempfile
from dataclasses import dataclass, field

from .._host import storage
from .._host.sandbox import SCRATCH, Sandbox

_NEW_MOUNTS, _BIND_TREE, _PRIVATE_TREE = 0x20000, 0x5000, 0x44000
_LIBC = ctypes.CDLL(None, use_errno=True)


@dataclass
class Staging(Sandbox):
    #: Files that the program may create, and folders that it may create or give to another user.
    created: list[str] = field(default_factory=list)
    emptied: list[str] = field(default_factory=list)

    def _stage(self) -> None:
        if _LIBC.unshare(_NEW_MOUNTS):
            raise OSError(ctypes.get_errno(), "cannot make a mount namespace")
        _mount(None, "/", None, _PRIVATE_TREE)
        _mount("tmpfs", SCRATCH, b"tmpfs", 0)
        new = [path for path in self.staged if not os.path.exists(path)]
        absent = [path for path in (*self.created, *self.emptied) if not os.path.exists(path)]
        folders = {_nearest_folder(path) for path in new} | ({_nearest_folder(path) for path in absent} - {"/"})
        for folder in sorted(folders):
            _mirror(folder)
        for path in filter(os.path.isdir, self.emptied):
            _mount(tempfile.mkdtemp(dir=SCRATCH), path, None, _BIND_TREE)
        for path, text in self.staged.items():
            if path in new:
                _create(path, text)
            else:
                _cover(path, text)


def _mount(source: str | None, target: str, kind: bytes | None, flags: int) -> None:
    if _LIBC.mount(source and storage.encode(source), storage.encode(target), kind, ctypes.c_ulong(flags), None):
        raise OSError(ctypes.get_errno(), "cannot mount")


def _nearest_folder(path: str) -> str:
    folder = os.path.dirname(os.path.realpath(path))
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return folder


def _copy_attributes(source: str, copy: str) -> None:
    status = os.stat(source)
    os.chown(copy, status.st_uid, status.st_gid)
    os.chmod(copy, stat.S_IMODE(status.st_mode))


def _mirror(folder: str) -> None:
    """Covers a folder with one in memory that has the same entries, so that what is added to it stays there."""
    if f"{SCRATCH}/".startswith(f"{folder.rstrip('/')}/"):
        raise OSError(0, "this folder cannot be covered")
    mirror = tempfile.mkdtemp(dir=SCRATCH)
    _copy_attributes(folder, mirror)
    for entry in list(os.scandir(folder)):
        copy = os.path.join(mirror, entry.name)
        if entry.is_symlink():
            os.symlink(os.readlink(entry.path), copy)
            continue
        if entry.is_dir():
            os.mkdir(copy)
        else:
            os.close(os.open(copy, os.O_CREAT))
        _mount(entry.path, copy, None, _BIND_TREE)
    _mount(mirror, folder, None, _BIND_TREE)


def _create(path: str, text: str) -> None:
    """Only under a folder that is mirrored."""
    os.umask(0o022)
    os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)
    with open(path, "wb") as file:
        file.write(storage.encode(text))
    os.chmod(path, 0o755 if text.startswith("#!") else 0o644)


def _cover(path: str, text: str) -> None:
    descriptor, copy = tempfile.mkstemp(dir=SCRATCH)
    with open(descriptor, "wb") as file:
        file.write(storage.encode(text))
    _copy_attributes(path, copy)
    _mount(copy, path, None, _BIND_TREE)

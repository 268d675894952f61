"""Starting a program where it can harm nothing, and watching whether it stays up.

It gets a network of its own, with the host's addresses and no link. It sees its image and its mounts through overlays,
so what it writes goes to memory, and the unix sockets in them lead nowhere.
"""

from __future__ import annotations

import ctypes
import fcntl
import ipaddress
import os
import shutil
import signal
import socket
import stat
import struct
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

_NEW_MOUNTS, _NEW_IPC, _NEW_NETWORK = 0x20000, 0x8000000, 0x40000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 0x1, 0x20, 0x1000, 0x4000, 0x40000
_DEATH_SIGNAL, _DROP_CAPABILITY, _NO_NEW_PRIVILEGES = 1, 24, 38
#: CHOWN, DAC_OVERRIDE, FOWNER and NET_BIND_SERVICE, which every container has.
_KEPT_CAPABILITIES = (0, 1, 3, 10)
_SET_FLAGS, _UP = 0x8914, 0x1
_NEW_ADDRESS, _CREATE, _LOCAL, _LOOPBACK_INDEX = 20, 0x401, 2, 1
_SCRATCH = "/dev/shm"  # noqa: S108
#: A program that listens, and uses no more than so many ticks of CPU in this time, waits for its peers.
_IDLE_SECONDS, _IDLE_TICKS = 1.5, 4
_OUTPUT_BYTES = 2**20
_LIBC = ctypes.CDLL(None, use_errno=True)


class Trial(NamedTuple):
    has_ended: bool
    output: str


def _checked(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), "a system call failed")


def _mount(source: str, point: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    arguments = os.fsencode(source), os.fsencode(point), kind.encode(), ctypes.c_ulong(flags), options.encode()
    _checked(_LIBC.mount(*arguments))


def _handle(path: str) -> str:
    """A name for the path that outlasts the change of the root, and has no character that a mount option minds."""
    return f"/proc/self/fd/{os.open(path, os.O_PATH)}"


@dataclass
class Isolation:
    """Calling it, in the program's own process, enters it."""

    #: The host's folder that has the image's files.
    root: str
    #: By the path that the program sees, the host's file or folder. None is an empty folder.
    mounts: dict[str, str | None]
    #: Texts that lie over all that, by the path that the program sees.
    staged: dict[str, bytes]
    addresses: list[str]

    def __call__(self) -> None:
        _checked(_LIBC.unshare(_NEW_MOUNTS | _NEW_IPC | _NEW_NETWORK))
        self._raise_loopback()
        self._enter_files()
        for capability in set(range(64)).difference(_KEPT_CAPABILITIES):
            _LIBC.prctl(_DROP_CAPABILITY, capability, 0, 0, 0)
        _checked(_LIBC.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0))
        _checked(_LIBC.prctl(_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0))

    def _raise_loopback(self) -> None:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW) as kernel:
            fcntl.ioctl(kernel, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
            for address in map(ipaddress.ip_address, self.addresses):
                family = socket.AF_INET if address.version == 4 else socket.AF_INET6
                body = struct.pack("BBxxI", family, address.max_prefixlen, _LOOPBACK_INDEX)
                body += struct.pack("HH", 4 + len(address.packed), _LOCAL) + address.packed
                kernel.send(struct.pack("IHH8x", 16 + len(body), _NEW_ADDRESS, _CREATE) + body)

    def _enter_files(self) -> None:
        """The root changes first, so that no link in the image can lead a mount or a write out of it."""
        _mount("", "/", flags=_RECURSIVE | _PRIVATE)
        sources = {point: source and _handle(source) for point, source in sorted(self.mounts.items())}
        devices = {path: _handle(path) for path in ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")}
        image, root = _handle(self.root), f"{_SCRATCH}/root"
        _mount("tmpfs", _SCRATCH, "tmpfs", options="size=1g")
        scratch = _handle(_SCRATCH)
        _overlay(image, root, scratch)
        os.makedirs(f"{root}/proc", exist_ok=True)
        _mount("/proc", f"{root}/proc", flags=_BIND | _RECURSIVE)
        _mount("", f"{root}/proc", flags=_BIND | _REMOUNT | _READ_ONLY)
        os.chroot(root)
        os.chdir("/")
        _show(None, "/dev", scratch)
        for path, device in devices.items():
            Path(path).touch()
            _mount(device, path, flags=_BIND)
        os.symlink("/proc/self/fd/1", "/dev/stdout")
        os.symlink("/proc/self/fd/2", "/dev/stderr")
        for point, source in sources.items():
            _show(source, point, scratch)
        for path, content in self.staged.items():
            os.makedirs(os.path.dirname(path), exist_ok=True)
            Path(path).write_bytes(content)


def _overlay(source: str, point: str, scratch: str) -> None:
    layer = f"{scratch}/{len(os.listdir(scratch))}"
    for folder in (f"{layer}/upper", f"{layer}/work", point):
        os.makedirs(folder, exist_ok=True)
    _mount("overlay", point, "overlay", options=f"lowerdir={source},upperdir={layer}/upper,workdir={layer}/work")


def _show(source: str | None, point: str, scratch: str) -> None:
    """A socket or a device is left out."""
    if not source:
        os.makedirs(point, exist_ok=True)
        _mount("tmpfs", point, "tmpfs", options="size=1g,mode=700")
    elif os.path.isdir(source):
        _overlay(source, point, scratch)
    elif stat.S_ISREG(os.stat(source).st_mode):
        os.makedirs(os.path.dirname(point), exist_ok=True)
        shutil.copy(source, point)


def start(command: list[str], env: dict[str, str], isolation: Isolation, seconds: float) -> Trial:
    """Run a program until it ends, or has settled down to wait, or the time is over. Raises what Popen does."""
    with tempfile.TemporaryFile(dir=_SCRATCH) as output:
        process = subprocess.Popen(  # noqa: S603
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=env,
            preexec_fn=isolation,  # noqa: PLW1509
        )
        try:
            has_ended = _ends(process, time.monotonic() + seconds)
        finally:
            process.kill()
            process.wait()
        output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_BYTES, 0))
        return Trial(has_ended, output.read().decode("utf-8", "replace"))


def _ends(process: subprocess.Popen[bytes], deadline: float) -> bool:
    """Until it is waited for, a process that has ended keeps its entry in /proc, though without its network."""
    used, since = 0, time.monotonic()
    while process.poll() is None and (now := time.monotonic()) < deadline:
        ticks = sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]))
        if ticks > used + _IDLE_TICKS or not _listens(process.pid):
            used, since = ticks, now
        elif now > since + _IDLE_SECONDS:
            break
        time.sleep(0.1)
    return process.poll() is not None


def _listens(pid: int) -> bool:
    try:
        tables = [path.read_text() for path in Path(f"/proc/{pid}/net").glob("tcp*")]
    except OSError:
        return False
    return any(line.split()[3] == "0A" for table in tables for line in table.splitlines()[1:])

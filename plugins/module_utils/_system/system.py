"""An operation's one way to the host's commands, processes, sockets, clock and files. Tests put a fake in its place."""

from __future__ import annotations

import fcntl
import os
import re
import shutil
import socket
import ssl
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from .._formats.addresses import Target
from .._probes import commands, discovery, endings, last_words, processes, system, wire
from .._probes.discovery import Host
from .._probes.session import Session
from .._records.host import Process
from . import isolation
from .base import BaseSystem


class System(BaseSystem):
    # Commands

    def which(self, name: str, path: str = commands.PATH) -> str | None:
        return shutil.which(name, path=path)

    def run(self, seconds: float, name: str, *arguments: str) -> dict[str, str]:
        """Run one of the host's programs. Returns `output`, or `error`; or neither, if it is not installed."""
        return commands.run(seconds, name, *arguments)

    def execute(
        self, command: list[str], seconds: float, env: dict[str, str], sandbox: Callable[[], None] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Run a program with only these variables. It raises what subprocess.run does.

        A `sandbox` is entered in the new process. The program then starts in /, and all that it says is in `stdout`.
        """
        return subprocess.run(  # noqa: S603
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if sandbox else subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env=env,
            cwd="/" if sandbox else None,
            preexec_fn=sandbox,
            timeout=seconds,
            check=False,
        )

    def start_isolated(
        self, command: list[str], env: dict[str, str], view: isolation.Isolation, seconds: float
    ) -> isolation.Trial:
        """Start a program on trial, and end it once it is seen to stay up. It raises what subprocess.Popen does."""
        return isolation.start(command, env, view, seconds)

    # Processes

    def discover(self, timeout: float) -> Host:
        """The host's files and processes, as they are now."""
        return discovery.read_host(timeout)

    def processes(self) -> list[Process]:
        """Those of the control plane, the oldest first."""
        return processes.scan()

    def kill(self, pid: int, number: int) -> None:
        """Send a signal. Raises ProcessLookupError if the process has ended."""
        os.kill(pid, number)

    def executable(self, pid: int) -> str:
        """The path of a process's program, as that process sees it."""
        return os.readlink(f"/proc/{pid}/exe")

    def container_root(self, pid: int) -> str | None:
        """Where the host has mounted the root of a process's container."""
        with suppress(OSError):
            inner = [mount[:2] for mount in _mount_table(pid) if mount[2] == "/"]
            return next((mount[2] for mount in _mount_table(os.getpid()) if mount[:2] in inner), None)
        return None

    def mount_namespace(self, pid: int) -> str:
        return os.readlink(f"/proc/{pid}/ns/mnt")

    def mounters(self, path: str) -> set[str]:
        """The mount namespaces that have the file, and not its folder. After a rename they would see the old one."""
        path, seen, found = os.path.realpath(path), set(), set()
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(OSError):
                if (namespace := self.mount_namespace(pid)) not in seen:
                    seen.add(namespace)
                    if _mounts(pid, path):
                        found.add(namespace)
        return found

    def last_words(self, host: Host) -> dict[str, str]:
        """By the name of each program that is down or has just started, the line that it died with."""
        pods, units = last_words.suspects(host, discovery.daemons(host))
        found = endings.read(host, pods, units) if pods or units else {}
        return {name: words["line"] for name, words in found.items()}

    @contextmanager
    def repeating(self, seconds: float, work: Callable[[], None]) -> Iterator[None]:
        """Do some work again and again in the background, with this pause before each time, during the block."""
        ended = threading.Event()

        def repeat() -> None:
            while not ended.wait(seconds):
                work()

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def detach(self, path: str, work: Callable[[Callable[[bytes], object]], None]) -> None:
        """Do some work in a process that outlives this one. It appends to the file, which is locked meanwhile."""
        with open(path, "wb", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if os.fork():
                return
            try:
                os.setsid()
                nothing = os.open(os.devnull, os.O_RDWR)
                for number in {*map(int, os.listdir("/proc/self/fd"))} - {file.fileno(), nothing}:
                    os.dup2(nothing, number)  # Ansible waits for its pipes, and the lease for its files
                work(file.write)
            finally:
                os._exit(0)

    # Disks and the network

    def free_bytes(self, path: str) -> int | None:
        """On the volume of a path. None if there is no such path."""
        disk = system.disk(path)
        return disk["free"] if disk else None

    def own_addresses(self) -> list[str]:
        return system.own_addresses()

    def session(self, timeout: float) -> Session:
        """For a probe that needs no Host."""
        return Session(timeout)

    def client(
        self, target: Target, timeout: float, tls: ssl.SSLContext | None, server_name: str | None = None
    ) -> wire.Client:
        """An HTTP client."""
        return wire.Client(target, timeout, tls, server_name)

    def accepts(self, address: str, port: int, timeout: float) -> bool:
        """Whether a TCP connection can be made."""
        with suppress(OSError), socket.create_connection((address, port), timeout):
            return True
        return False

    def ask_unix(self, path: str, line: str, timeout: float) -> str:
        """Send a line to a unix socket, and read until it closes. Raises OSError."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(timeout)
            connection.connect(path)
            connection.sendall(f"{line}\n".encode())
            return b"".join(iter(lambda: connection.recv(65536), b"")).decode("utf-8", "replace")

    def ask_dns(self, server: str, query: bytes, timeout: float) -> bytes:
        """Raises OSError."""
        with socket.socket(socket.AF_INET6 if ":" in server else socket.AF_INET, socket.SOCK_DGRAM) as connection:
            connection.settimeout(timeout)
            connection.connect((server, 53))
            connection.send(query)
            return connection.recv(512)


def _mount_table(pid: int) -> list[list[str]]:
    """Each mount's device, its path on that, and where it is mounted."""
    with open(f"/proc/{pid}/mountinfo", encoding="utf-8", errors="surrogateescape") as file:
        return [[_unescape(field) for field in line.split()[2:5]] for line in file]


def _mounts(pid: int, path: str) -> bool:
    """Whether the process has that very file as a mount."""
    for _, source, point in _mount_table(pid):
        with suppress(OSError):
            if os.path.basename(source) == os.path.basename(path) and os.path.samefile(
                f"/proc/{pid}/root{point}", path
            ):
                return True
    return False


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)

"""The proxies and keepalived on this host: their files, their own verdict on them, and their state."""

from __future__ import annotations

import os
import re
import shutil
import socket
import subprocess
from functools import partial
from typing import TYPE_CHECKING

from .._formats.addresses import Target, is_loopback
from .._formats.program import KEEPALIVED, Program
from .._formats.redaction import MASK, scrub
from .._proxies.base import ProxyKind
from .._proxies.loading import load_proxy
from .._proxies.model import Configuration
from .._proxies.registry import BY_DAEMON, KINDS, kind_of
from .._vrrp.reader import load_vrrp
from . import clients, discovery
from .commands import SYSTEM_PATH
from .discovery import Host
from .reading import BECOME, explain
from .session import Task

if TYPE_CHECKING:
    from .._records.balancers import ConfigTest, Daemon, DaemonState, ProxyRuntime
    from .._records.network import Reached


def import_parsers(daemons: list[Daemon]) -> None:
    """Import all that reading a daemon's files needs, before the probes start their threads."""
    names = {daemon["component"] for daemon in daemons}
    for name in discovery.dormant_candidates(names) + sorted(names):
        BY_DAEMON[name].import_parsers()


def probe(host: Host, daemons: list[Daemon]) -> list[Daemon]:
    for daemon in daemons:
        config = read_files(host, daemon)
        if config.listeners or daemon["component"] != KEEPALIVED:
            backends = Task(partial(_reach, host, daemon, config))
            state = inspect(host, daemon, config)
            daemon["config_test"] = state["config_test"]
            if "runtime" in state:
                daemon["runtime"] = state["runtime"]
            daemon["reached"] = (
                host.session.result(backends, "lb-backend-down", "reaching the backends", grace=0.5) or {}
            )
    return daemons


def _reach(host: Host, daemon: Daemon, config: Configuration) -> dict[str, Reached]:
    """A container with a network of its own has its own loopback too, and names that the host does not know."""
    targets = api_backends(config)
    if "container" not in daemon or "published" not in daemon["container"]:
        return clients.reach(host, targets, "lb-backend-down")
    reached = clients.reach(host, [target for target in targets if not is_loopback(target.host)], "lb-backend-down")
    return {target: outcome for target, outcome in reached.items() if outcome["error"] != "unresolved"}


def read_files(host: Host, daemon: Daemon) -> Configuration:
    """Record the daemon's files. Returns what it balances."""
    if daemon["component"] == KEEPALIVED:
        _read_scripts(host, daemon)
    return load_proxy(host.files, daemon, whole=True)


def _read_scripts(host: Host, daemon: Daemon) -> None:
    view = Program(KEEPALIVED, "pod", mounts=daemon["mounts"])
    for instance in load_vrrp(host.files, daemon).instances:
        for path in (view.host_path(path) for tracker in instance.trackers for path in tracker.paths):
            if path and _is_script(path):
                host.files.record(path, "script")


def _is_script(path: str) -> bool:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return b"\0" not in (file.read(512) or b"\0")
    except OSError:
        return False


def api_backends(config: Configuration) -> list[Target]:
    """Other services' backends are never contacted."""
    return [backend.target for listener in config.listeners if listener.looks_like_api() for backend in listener.active]


def inspect(host: Host, daemon: Daemon, config: Configuration) -> DaemonState:
    kind = kind_of(daemon["component"])
    found: DaemonState = {"config_test": _config_test(host, kind, daemon)}
    if daemon["running"] and config.runtime_sockets:
        found["runtime"] = _runtime(host, kind, daemon, config)
    return found


def _config_test(host: Host, kind: ProxyKind, daemon: Daemon) -> ConfigTest:
    """Only the system's own binaries are run, never what a process claims to be."""
    if not kind.test_flags:
        return {"skipped": f"{kind.title} is not asked to test it"}
    binary = shutil.which(kind.name, path=SYSTEM_PATH)
    if daemon["manifest"] or "container" in daemon or not binary or not daemon["files"]:
        return {"skipped": f"{kind.name} is not installed on the host itself"}
    if os.geteuid() != 0:
        host.session.gap("lb-config-invalid", f"cannot run {kind.name}'s own test: {BECOME}")
        return {"skipped": BECOME}
    if kind.test_creates_files and not daemon["running"]:
        return {"skipped": f"{kind.name} is stopped, and its test would create its log and pid files"}
    try:
        done = subprocess.run(  # noqa: S603
            [binary, *kind.test_arguments(daemon["files"])],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment(daemon["pid"]),
            cwd="/",
            timeout=2 * host.session.timeout,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = explain(error) if isinstance(error, OSError) else "it did not end in time"
        host.session.gap("lb-config-invalid", f"cannot run {kind.name}'s own test: {reason}")
        return {"skipped": reason}
    if done.returncode == 0:
        return {"ok": True}
    shown = "\n".join(record.get("text", "") for record in list(host.files.records.values()))
    return {"ok": False, **first_complaint(kind, shown, (done.stderr + done.stdout).decode("utf-8", "replace"))}


def environment(pid: int | None) -> dict[str, str]:
    """The variables that the running daemon got, which its configuration may refer to."""
    try:
        with open(f"/proc/{pid}/environ", encoding="utf-8", errors="surrogateescape") as file:
            pairs = [item.partition("=") for item in file.read().split("\0")]
    except OSError:
        pairs = []
    of_proxies = [pattern for kind in KINDS.values() for pattern in kind.own_variables]
    own = re.compile("|".join([r"LD_\w*|NOTIFY_SOCKET|LISTEN_\w*|PATH", *of_proxies]))
    return {
        "PATH": SYSTEM_PATH,
        **{name: value for name, equals, value in pairs if name and equals and not own.fullmatch(name)},
    }


def first_complaint(kind: ProxyKind, shown: str, output: str) -> ConfigTest:
    """The daemon's first error. What it quotes is kept only if `shown`, the masked configuration, has it too."""
    lines = output.strip().splitlines() or ["it gave no reason"]
    line = next((line for line in lines if re.search(kind.error_prefix, line)), lines[0])
    place = re.search(r"(?:\[| in )(/[^\s:\]]+):(\d+)", line)
    message = re.sub(rf"^.*?(?:{kind.error_prefix})\s*", "", line)
    message = re.sub(r"""(?<!\w)(['"])(.*?)\1(?!\w)""", lambda quote: quote[0] if quote[2] in shown else MASK, message)
    file, number = (place[1], int(place[2])) if place else (None, None)
    return {"message": scrub(message)[:300], "file": file, "line": number}


def _runtime(host: Host, kind: ProxyKind, daemon: Daemon, config: Configuration) -> ProxyRuntime | None:
    paths = [path for path in config.runtime_sockets if path.startswith("/")]
    root = f"/proc/{daemon['pid']}/root" if daemon["manifest"] or "container" in daemon else ""
    failure = None
    for path in paths:
        try:
            return kind.read_state(partial(command, root + path, timeout=host.session.timeout))
        except OSError as error:
            failure = f"cannot use {kind.title}'s socket {path}: {explain(error)}"
    if failure and ("container" not in daemon or api_backends(config)):
        host.session.gap("lb-*", failure)
    return None


def command(path: str, words: str, timeout: float) -> str:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        connection.connect(path)
        connection.sendall(f"{words}\n".encode())
        return b"".join(iter(lambda: connection.recv(65536), b"")).decode("utf-8", "replace")

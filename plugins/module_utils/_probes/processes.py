"""The running processes that belong to a control plane."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from .._formats.masking import is_kept_variable
from .._formats.program import ETCD, OTHER_ETCDS, PROGRAMS, PROXIES, from_process, masked_arguments
from .._formats.redaction import scrub

if TYPE_CHECKING:
    from .._records.host import Process

#: The kernel cuts a process's name to 15 characters.
_BY_NAME = {name[:15]: name for name in (*PROGRAMS, "kubelet", "dnsmasq")} | {"k3s": "k3s", "k3s-server": "k3s"}
#: Programs that matter only to what a host starts at boot.
SUPPORTING = ("containerd", "crio", "dockerd", "cri-dockerd", "kube-proxy", "rke2", "k3s-agent")
_BY_NAME |= {name: name for name in SUPPORTING}
_CONTAINER = re.compile(r"/(docker|libpod)(?:-payload)?[-/]([0-9a-f]{64})(?:\.scope)?(?:/container)?$", re.MULTILINE)


def scan(proc: str = "/proc") -> list[Process]:
    """The processes, the oldest first. Left out are pods with a network of their own, and unprivileged users' own."""
    return sorted(_scan(proc), key=lambda process: (process["started"], process["pid"]))


def booted(proc: str = "/proc") -> float:
    """When the first process started. On a host that is a container, that is later than the kernel's boot."""
    with suppress(OSError):  # hidepid hides it from an ordinary user
        return _started(f"{proc}/1")
    return 0


def _started(folder: str) -> float:
    ticks = int(_read(folder, "stat").rpartition(")")[2].split()[19])
    return round(time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + ticks / os.sysconf("SC_CLK_TCK"), 2)


def _scan(proc: str) -> Iterator[Process]:
    for pid in filter(str.isdigit, os.listdir(proc)):
        folder = f"{proc}/{pid}"
        with suppress(OSError):  # it has just ended
            component = _BY_NAME.get(_read(folder, "comm").strip())
            argv = _read(folder, "cmdline").rstrip("\0 ").split("\0") if component else [""]
            if not component or not argv[0]:
                continue
            cgroup = _read(folder, "cgroup")
            container = _container(cgroup) if component in PROXIES and _is_contained(folder, proc) else None
            if not container and _differs(proc, pid, "net"):
                continue
            if "/user.slice/" in cgroup and not re.search(r"^Uid:\s+0\s", _read(folder, "status"), re.MULTILINE):
                continue
            unit = re.search(r"/([^/\n]+\.service)$", cgroup, re.MULTILINE)
            env = _environment(folder) if component in (ETCD, "kube-vip", "traefik") else {}
            process: Process = {
                "component": _which_etcd(argv, env, unit[1] if unit else "") if component == ETCD else component,
                "pid": int(pid),
                "argv": masked_arguments(component, argv),
                "env": env,
                "started": _started(folder),
                "unit": unit[1] if unit else None,
                "contained": _is_contained(folder, proc) or (component == ETCD and _has_own_root(folder, proc)),
            }
            yield {**process, "container": container} if container else process


def _container(cgroup: str) -> str | None:
    """The container of Docker or Podman that a cgroup stands for, unless it is a pod's."""
    found = None if "kubepods" in cgroup else _CONTAINER.search(cgroup)
    return f"{'podman' if found[1] == 'libpod' else 'docker'}://{found[2]}" if found else None


def _which_etcd(argv: list[str], env: dict[str, str] | None, unit: str) -> str:
    name = from_process(ETCD, argv, env or {}).value("name")
    others = (o for o in OTHER_ETCDS if re.search(rf"^etcd-{o}\b|-{o}$", name) or unit == f"etcd-{o}.service")
    return next((f"{ETCD}-{other}" for other in others), ETCD)


def _read(folder: str, name: str) -> str:
    with open(f"{folder}/{name}", encoding="utf-8", errors="replace") as file:
        return file.read()


def _differs(proc: str, pid: str, namespace: str) -> bool:
    try:
        return os.readlink(f"{proc}/{pid}/ns/{namespace}") != os.readlink(f"{proc}/self/ns/{namespace}")
    except PermissionError:
        return False


def _has_own_root(folder: str, proc: str) -> bool:
    """Whether a process has its own root folder, as in kops's pod, which shares the host's process ids.

    Of a proxy this says nothing, since one may chroot itself.
    """
    try:
        return not os.path.samefile(f"{folder}/root", f"{proc}/self/root")
    except OSError:
        return False


def _is_contained(folder: str, proc: str) -> bool:
    """Whether it runs in a container. Mount namespaces cannot tell: systemd gives them to ordinary services."""
    own = re.search(r"^NSpid:(.*)", _read(folder, "status"), re.MULTILINE)
    ours = re.search(r"^NSpid:(.*)", _read(f"{proc}/self", "status"), re.MULTILINE)
    return bool(own and ours and len(own[1].split()) > len(ours[1].split()))


def _environment(folder: str) -> dict[str, str] | None:
    try:
        pairs = (item.partition("=") for item in _read(folder, "environ").split("\0"))
    except PermissionError:
        return None
    return {name: scrub(value) for name, _, value in pairs if not name.startswith("KUBE") and is_kept_variable(name)}

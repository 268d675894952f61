"""One cgroup per host: how the lab finds, pauses and ends exactly its own processes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lab.shell import LabError, wait_until
from lab.topology import NAME


def hierarchies(mounts: str) -> list[Path]:
    """The lab's folder in each hierarchy that systemd-nspawn uses, the v2 one first."""
    rows = [line.split() for line in mounts.splitlines()]
    unified = [row[1] for row in rows if row[2] == "cgroup2" and row[1].startswith("/sys/fs/cgroup")]
    if not unified:
        raise LabError("the lab needs cgroup v2 under /sys/fs/cgroup, alone or in a hybrid layout")
    if "/sys/fs/cgroup" in unified:
        return [Path("/sys/fs/cgroup", NAME)]
    named = [row[1] for row in rows if row[2] == "cgroup" and "name=systemd" in row[3].split(",")]
    return [Path(mount, NAME) for mount in (unified[0], *named[:1])]


def _roots() -> list[Path]:
    return hierarchies(Path("/proc/self/mounts").read_text())


def create(host: str) -> list[Path]:
    """Make the host's cgroups, and return the files that a process joins them through."""
    for root in _roots():
        (root / host).mkdir(parents=True, exist_ok=True)
    if not (_roots()[0] / "cgroup.kill").exists():
        raise LabError("the lab needs Linux 5.14 or later, for cgroup.kill")
    return [root / host / "cgroup.procs" for root in _roots()]


def populated(host: str) -> bool:
    events = _roots()[0] / host / "cgroup.events"
    return events.exists() and "populated 1" in events.read_text()


@contextmanager
def frozen() -> Iterator[None]:
    """Pause every host at once."""
    root = _roots()[0]
    (root / "cgroup.freeze").write_text("1")
    try:
        wait_until("the hosts are paused", lambda: "frozen 1" in (root / "cgroup.events").read_text())
        yield
    finally:
        (root / "cgroup.freeze").write_text("0")


def kill(host: str) -> None:
    (_roots()[0] / host / "cgroup.kill").write_text("1")
    wait_until(f"the processes of {host} are gone", lambda: not populated(host), every=0.02)


def destroy(host: str = "") -> None:
    """End one host's processes, or all hosts', and remove the cgroups."""
    folders = [root / host for root in _roots()]
    with suppress(FileNotFoundError):
        (folders[0] / "cgroup.kill").write_text("1")
    wait_until("the lab's cgroups are gone", lambda: all(map(_remove, folders)), every=0.05)


def _remove(folder: Path) -> bool:
    with suppress(OSError):  # busy until its last process has been reaped
        for child in sorted(folder.glob("**/"), reverse=True):
            child.rmdir()
    return not folder.exists()

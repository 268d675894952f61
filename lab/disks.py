"""The hosts' disks, and the copy of them that a reset starts from."""

from __future__ import annotations

from pathlib import Path

from lab.shell import run
from lab.topology import STATE

#: A tmpfs, so that neither the speed nor the free space of the machine's own disk shows in an audit.
MEMORY = STATE / "memory"
#: For each host, what it has changed in the shared root file system.
ROOTS = MEMORY / "disks"
#: For each host, /var/lib/containerd, whose overlays cannot sit on an overlay.
CONTAINERD = STATE / "containerd"
SAVED = STATE / "saved"


def save() -> None:
    saving = STATE / "saving"
    saving.mkdir()
    run("cp", "-a", ROOTS, saving / "roots")
    _copy_containerd(CONTAINERD, saving / "containerd")
    saving.rename(SAVED)


def restore() -> None:
    run("rm", "-rf", "--one-file-system", ROOTS, CONTAINERD)
    run("cp", "-a", SAVED / "roots", ROOTS)
    _copy_containerd(SAVED / "containerd", CONTAINERD)


def erase(host: str) -> None:
    run("rm", "-rf", "--one-file-system", ROOTS / host, CONTAINERD / host)


def _copy_containerd(source: Path, target: Path) -> None:
    """Layers and their programs are gigabytes that containerd never rewrites, so those are only linked."""
    run("cp", "-al", source, target)
    rewritten = ("-type", "f", "(", "-size", "-1024k", "-o", "-name", "*.db", ")")
    copy = ("cp", "-a", "--remove-destination", "--parents", "-t", target, "{}", "+")
    run("env", "-C", source, "find", ".", *rewritten, "-exec", *copy)

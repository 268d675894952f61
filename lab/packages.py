"""Programs from another release of Debian than the lab's, unpacked once and copied to the hosts that need them."""

from __future__ import annotations

from pathlib import Path

from lab.shell import run
from lab.topology import CACHE

FOLDER = CACHE / "packages"


def unpacked(release: str, package: str) -> Path:
    """With its libraries. A mirror's copy of testing may be past its date; its signature is checked all the same."""
    root, work = FOLDER / f"{package}-{release}", FOLDER / "unpacking"
    if not root.exists():
        run("rm", "-rf", "--one-file-system", work)
        FOLDER.mkdir(parents=True, exist_ok=True)
        options = ("--quiet", "--variant=extract", '--aptopt=Acquire::Check-Valid-Until "false"')
        run("mmdebstrap", *options, f"--include={package}", release, work, timeout=600)
        work.rename(root)
    return root

"""The folder of backups: their names, and which of them retention may remove."""

from __future__ import annotations

import fcntl
import os
import re
import shutil
import tempfile
import time
from pathlib import Path

from .._common.errors import QuorateError
from .._common.words import size
from .._reports import files
from . import archive

NO_QUORUM = "-no-quorum"
PARTIAL = "-partial"
_UNFINISHED = ".partial-"
_ABANDONED_SECONDS = 6 * 3600


def begin(folder: Path, snapshot_size: int) -> Path:
    """A private folder for the parts, on the same volume. What a killed run left long ago is cleared away."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for stale in folder.glob(f"{_UNFINISHED}*"):
            if stale.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                shutil.rmtree(stale)
        needed, free = 2 * snapshot_size + 2**25, shutil.disk_usage(folder).free
        if free < needed:
            raise QuorateError(f"quorate_backup_dir: {folder} has {size(free)} free, and a backup needs {size(needed)}")
        return Path(tempfile.mkdtemp(prefix=_UNFINISHED, dir=folder))
    except OSError as error:
        raise QuorateError(f"quorate_backup_dir: cannot write to {folder}: {error.strerror}") from None


def name(series: str, run: str, *, quorum: bool, sealed: bool, is_partial: bool = False) -> str:
    marks = (PARTIAL if is_partial else "") + ("" if quorum else NO_QUORUM)
    return f"{series}-{run}{marks}.tar{'.gpg' if sealed else ''}"


def _sums(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha256")


def _line(path: Path) -> str:
    """As sha256sum writes and checks it."""
    return f"{archive.sha256_of(path)}  {path.name}\n"


def put(verified: Path, folder: Path, series: str, keep: int) -> list[Path]:
    """Store a backup that has been read back. Returns those that retention has removed."""
    path, handle = folder / verified.name, os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)  # two runs must not each count on a backup that the other removes
        files.write_text(_sums(path), _line(verified))
        verified.replace(path)
        os.fsync(handle)
        removed = _surplus(path, series, keep)
        for old in removed:
            old.unlink()
            _sums(old).unlink()
    finally:
        os.close(handle)
    return removed


def _surplus(newest: Path, series: str, keep: int) -> list[Path]:
    """Of this cluster's. The last undamaged one with a quorum always stays, and the last that is not partial too."""
    pattern = re.compile(rf"{series}-\d{{8}}T\d{{6}}Z-[0-9a-f]+(?:{PARTIAL})?(?:{NO_QUORUM})?\.tar(?:\.gpg)?")
    others = [path for path in newest.parent.iterdir() if pattern.fullmatch(path.name) and _sums(path).is_file()]
    ordered = [newest, *sorted((path for path in others if path != newest), reverse=True)]
    if not keep or not ordered[keep:]:
        return []
    good: list[Path] = []
    for path in (path for path in ordered if NO_QUORUM not in path.name):
        is_whole = PARTIAL not in path.name
        if (is_whole or not good) and (path == newest or _sums(path).read_text() == _line(path)):
            good.append(path)
            if is_whole:
                break
    return [path for path in ordered[keep:] if path not in good] if good else []

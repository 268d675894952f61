"""Reading a file's bytes safely, and saying why that failed."""

from __future__ import annotations

import os
import stat

MAX_BYTES = 8 * 2**20
BECOME = "permission denied; run with --become"


def read_bytes(path: str) -> bytes:
    """A file's content. This never blocks on a pipe or a device, and never reads without end."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(0, "not a regular file")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise OSError(0, f"larger than {MAX_BYTES // 2**20} MiB")
    return data


def explain(error: OSError) -> str:
    """Why a file could not be used, in words for the user."""
    return BECOME if isinstance(error, PermissionError) else error.strerror or type(error).__name__

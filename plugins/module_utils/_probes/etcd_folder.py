"""This host's etcd data, as it lies on the disk."""

from __future__ import annotations

import glob
import os
from typing import Any

from .._formats import etcd_data
from .._formats.layouts import KUBEADMS_ETCD
from .._formats.program import ETCD
from .._formats.source import FormatError
from .discovery import Host
from .files import explain

#: Data that a recovery has decided on. It takes the place of `member` before etcd next starts.
RESTORED = "member.restored"


def locate(host: Host) -> str | None:
    program = host.program(ETCD)
    return program.file_of("data-dir") if program else KUBEADMS_ETCD


def read(host: Host) -> dict[str, Any] | None:
    """None if there is no data. Or else its `folder`, and what it holds or an `error`."""
    folder, program = locate(host), host.program(ETCD)
    names = [name for name in (RESTORED, "member") if folder and os.path.isdir(f"{folder}/{name}")]
    if not names:
        return None
    member, found = f"{folder}/{names[0]}", {"folder": folder, "pending": names[0] == RESTORED}
    logs = glob.glob(f"{glob.escape((program and program.file_of('wal-dir')) or f'{member}/wal')}/*.wal")
    try:
        with open(min(logs, default=f"{member}/wal"), "rb") as log:
            found.update(etcd_data.identity(log))
        with open(f"{member}/snap/db", "rb") as database:
            return {**found, **etcd_data.contents(database), "size": os.fstat(database.fileno()).st_size}
    except OSError as error:
        return {**found, "error": f"{error.filename}: {explain(error)}"}
    except FormatError as error:
        return {**found, "error": f"{member}: {error}"}

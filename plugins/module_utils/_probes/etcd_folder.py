"""This host's etcd data, as it lies on the disk."""

from __future__ import annotations

import glob
import os
from typing import TYPE_CHECKING

from .._formats import etcd_data
from .._formats.layouts import KUBEADMS_ETCD
from .._formats.program import ETCD
from .._formats.source import FormatError
from .discovery import Host
from .reading import explain

if TYPE_CHECKING:
    from .._records.etcd import EtcdData, EtcdIds, EtcdOnDisk

#: Data that a recovery has decided on. It takes the place of `member` before etcd next starts.
RESTORED = "member.restored"


def locate(host: Host) -> str | None:
    """The path of etcd's data folder."""
    program = host.program(ETCD)
    return program.file_of("data-dir") if program else KUBEADMS_ETCD


def identify(host: Host) -> EtcdOnDisk | None:
    """The member's ids and the size of its database. Unlike the rest, these can be read while etcd writes."""
    member = f"{locate(host)}/member"
    try:
        return {**_identity(host, member), "size": os.path.getsize(f"{member}/snap/db")}
    except (OSError, FormatError):
        return None


def _identity(host: Host, member: str) -> EtcdIds:
    program = host.program(ETCD)
    logs = glob.glob(f"{glob.escape((program and program.file_of('wal-dir')) or f'{member}/wal')}/*.wal")
    with open(min(logs, default=f"{member}/wal"), "rb") as log:
        return etcd_data.identity(log)


def read(host: Host) -> EtcdData | None:
    """What the data folder holds. None if there is no data."""
    folder = locate(host)
    names = [name for name in (RESTORED, "member") if folder and os.path.isdir(f"{folder}/{name}")]
    if not folder or not names:
        return None
    member = f"{folder}/{names[0]}"
    found: EtcdData = {"folder": folder, "pending": names[0] == RESTORED}
    try:
        found = {**found, **_identity(host, member)}
        with open(f"{member}/snap/db", "rb") as database:
            return {**found, **etcd_data.contents(database), "size": os.fstat(database.fileno()).st_size}
    except OSError as error:
        return {**found, "error": f"{error.filename}: {explain(error)}"}
    except FormatError as error:
        return {**found, "error": f"{member}: {error}"}

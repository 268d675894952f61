"""What the controller asks of a host for a backup."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypedDict

from .messages import Message
from .requests import Done, Request

#: A host lays its part out in a folder of this one, named after the run.
FOLDER = "/var/lib/quorate-backup"
SNAPSHOT, FILES = "etcd.db", "files.tar"


class SnapshotFacts(TypedDict):
    """A snapshot of etcd, as a backup's manifest describes it."""

    size: int
    sha256: str
    #: The name of the member that gave it.
    member: str
    version: str | None
    revision: int
    #: The number of its keys and their older versions. None without a trial restore.
    entries: int | None
    restored: bool


class BackupMember(TypedDict):
    id: str | None
    name: str
    peer_urls: list[str]


@dataclass
class Snapshot(Message):
    """A snapshot that has been saved and verified."""

    cluster_id: str
    #: Whether the member had a quorum behind it.
    quorum: bool
    facts: SnapshotFacts
    members: list[BackupMember]


@dataclass
class Staged(Message):
    """A host's part, laid out. In check mode it is empty."""

    files_sha256: str = ""
    snapshot: Snapshot | None = None
    #: The files that are there, and could not be packed.
    left_out: list[str] = field(default_factory=list)


@dataclass
class StageBackup(Request[Staged]):
    module = "_backup"
    with_snapshot: bool
    needs_quorum: bool
    with_kubeadm_config: bool
    #: The id of the login user, who gets the files, since Ansible copies without privileges.
    reader: int


@dataclass
class ClearBackup(Request[Done]):
    module = "_backup"

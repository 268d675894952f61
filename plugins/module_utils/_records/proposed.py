"""What a host says of the files that are proposed for it. None of this is stored in a snapshot."""

from __future__ import annotations

from typing import TypedDict

from .balancers import ConfigTest
from .boot import FileNote, ListeningPort
from .files import FileRecord
from .network import Reached


class ProposalTest(ConfigTest, total=False):
    """A program's own verdict on the proposed files."""

    #: Those of keepalived's `complaints` that it has about its present files too.
    old_complaints: list[str]
    #: Whether it was `skipped` because running it has failed, and not because there is no such test.
    failed: bool


class ProposalAnswer(TypedDict, total=False):
    """The host's answer, or the `error` that there was in its place."""

    error: str
    #: The proposed paths that the host has, and those of them that have this content already.
    present: list[str]
    same: list[str]
    #: The host's own files that the proposed ones refer to.
    files: dict[str, FileRecord]
    #: By the `key` of each program that reads a changed file.
    tests: dict[str, ProposalTest]
    #: By HOST:PORT, the backends and the servers that the proposed files name.
    reached: dict[str, Reached]
    listening: list[ListeningPort]
    #: What is wrong with keepalived's check scripts.
    notes: list[FileNote]

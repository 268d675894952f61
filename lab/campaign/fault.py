"""A drawn fault, as data: what to run where, and what the experiments have to know about it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any


@dataclass
class Step:
    host: str
    script: str
    undo: str = "true"


@dataclass
class Fault:
    description: str
    steps: list[Step]
    #: The hosts that it changes. The first one is rebooted.
    hosts: list[str] = field(default_factory=list)
    #: Hosts that it may leave unable to stand in for a peer. The power of such a peer is cut.
    weakened: list[str] = field(default_factory=list)
    program: str = ""
    #: False if it is only on disk, and no program has read it yet.
    in_force: bool = True
    #: Whether it certainly breaks something that is in use, even if no experiment should notice.
    destructive: bool = False
    harmless: bool = False
    #: Whether only the saved disks can undo it.
    needs_reset: bool = False
    kind: str = ""

    @classmethod
    def load(cls, fields: dict[str, Any]) -> Fault:
        return replace(cls(**fields), steps=[Step(**step) for step in fields["steps"]])

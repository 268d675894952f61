"""etcd's maintenance."""

from __future__ import annotations

from ...module_utils._formats.program import ETCD
from ...module_utils._protocol import targets
from ...module_utils._protocol.edits import Maintain
from .._findings.rule import Fault
from .._model.etcd import Member
from .base import Fix, Fixes, HoldError, Situation, Stage


def _fix(situation: Situation, member: Member, stage: Stage, edit: Maintain, what: str) -> Fix[Maintain]:
    if not member.host or not member.host.live:
        raise HoldError(f"the host of member {member.name} was not read")
    target = targets.EtcdMaintenance({other.id: other.quota for other in situation.cluster.etcd.members if other.id})
    return Fix(member.host, stage, target, edit, what, stops=ETCD if edit.task == "defragment" else "")


def _defragmenting(situation: Situation, member: Member) -> Fix[Maintain]:
    """The member answers nothing meanwhile."""
    return _fix(situation, member, Stage.DEFRAGMENTATION, Maintain("defragment"), "defragment")


def defragment(situation: Situation, fault: Fault[Member]) -> Fixes:
    yield _defragmenting(situation, fault.about)


def clear_alarm(situation: Situation, fault: Fault[Member]) -> Fixes:
    if fault.actual != "NOSPACE":
        raise HoldError(f"for {fault.actual}, the member must be replaced, which is never automatic")
    yield _fix(situation, fault.about, Stage.COMPACTION, Maintain("compact"), "compact the history of keys")
    yield from (_defragmenting(situation, member) for member in situation.cluster.etcd.members if member.started)
    yield _fix(situation, fault.about, Stage.ALARM, Maintain("disarm"), "clear NOSPACE")

"""From findings to fixes, or to the reason why there is none."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace

from ...module_utils._errors import RefusedError
from ...module_utils._protocol.edits import Instance, Pool, SetFlag
from ...module_utils._records.files import FileRecord
from ...module_utils._records.snapshot import Snapshot
from .._findings.finding import Finding
from .._findings.rule import Fault
from .._platforms import building
from .._platforms.aws import AWS
from .._rules import catalog as rules
from .._rules import judging
from . import catalog, drafting
from .base import AnyFix, Held, HoldError, Situation, Stage, mention

#: It depends on the health check, so it is judged on the load balancers as they will be.
_DELAY = "api-no-shutdown-delay"


@dataclass
class Proposal:
    fixes: list[tuple[Finding, list[AnyFix]]] = field(default_factory=list)
    held: list[Held] = field(default_factory=list)

    def consider(self, situation: Situation, finding: Finding, fault: Fault[object]) -> None:
        try:
            self.fixes.append((finding, _fixes(situation, finding, fault)))
        except (HoldError, RefusedError) as error:
            self.held.append(Held([mention(finding)], str(error)))


def propose(situation: Situation, snapshot: Snapshot) -> Proposal:
    proposal, wanted = Proposal(), situation.options.rules
    for finding, fault in situation.judgement.faults:
        if finding.rule in wanted - {_DELAY} and not finding.waived:
            proposal.consider(situation, finding, fault)
    if _DELAY in wanted:
        waived = {finding.host for finding in situation.judgement.findings if finding.rule == _DELAY and finding.waived}
        later = _foreseen(situation, snapshot, [fix for _, fixes in proposal.fixes for fix in fixes])
        for finding, fault in later.judgement.faults:
            if finding.rule == _DELAY and finding.host not in waived:
                proposal.consider(later, finding, fault)
    # What follows from another finding goes with that one.
    repaired = {finding.id for finding, _ in proposal.fixes}
    follows = {finding.id for finding in situation.judgement.findings if finding.cause_id in repaired}
    proposal.held = [held for held in proposal.held if held.findings[0]["id"] not in follows]
    return proposal


def _fixes(situation: Situation, finding: Finding, fault: Fault[object]) -> list[AnyFix]:
    entry, options = catalog.FIXES[finding.rule], situation.options
    if fault.view is not None:
        raise HoldError(f"this is not repaired automatically. {finding.remedy}")
    if fault.host and fault.host.evidence.get("platform") == AWS:
        from . import cloud  # noqa: PLC0415

        return list(cloud.fix(situation, finding, fault))
    if fault.host and not options.may_change(fault.host.key) and entry.role != "etcd":
        raise HoldError("its host is not among those that this run may change")
    fixes = list(entry.fixer(situation, fault))
    for fix in fixes:
        if fix.host and not options.may_change(fix.host.key):
            raise HoldError(f"it needs a change on {fix.host}, which is not among the hosts that this run may change")
    if fixes and _changes_no_file(fixes):
        raise HoldError(f"no safe edit of the file repairs this. {finding.remedy}")
    if not fixes:
        raise HoldError(f"no safe change repairs this. {finding.remedy}")
    if entry.needs_restarts and not options.allow_restarts:
        raise HoldError("it needs quorate_allow_restarts")
    return fixes


def _changes_no_file(fixes: list[AnyFix]) -> bool:
    """Of fixes that begin with the edit of a proxy, of keepalived or of a flag."""
    first = fixes[0]
    return bool(
        first.host and isinstance(first.edit, (Pool, Instance, SetFlag)) and not drafting.edited(first.host, fixes)
    )


def _foreseen(situation: Situation, snapshot: Snapshot, fixes: list[AnyFix]) -> Situation:
    by_host = defaultdict(list)
    for fix in fixes:
        if fix.host and fix.stage is Stage.BALANCERS and isinstance(fix.edit, Pool) and fix.edit.check_fall:
            by_host[fix.host].append(fix)
    if not by_host:
        return situation
    hosts = dict(snapshot["hosts"])
    for host, own in by_host.items():
        files = host.files.records
        newer: dict[str, FileRecord] = {
            path: {**files[path], "text": text} for path, text in drafting.edited(host, own).items()
        }
        hosts[host.key] = {**host.evidence, "files": {**files, **newer}}
    cluster = building.build({**snapshot, "hosts": hosts}, situation.cluster.limits)
    return replace(situation, cluster=cluster, judgement=judging.judge(cluster, [rules.RULES[_DELAY]]))

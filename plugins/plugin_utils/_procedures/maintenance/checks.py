"""What the maintenance gate asks of the cluster before it lets a host go."""

from __future__ import annotations

from ..._boot import chain
from ..._common.words import listing
from ..._engine import safety
from ..._findings.finding import CRITICAL, Finding
from ..._findings.report import FindingEntry
from ..._fixes.base import Situation
from ..._model import failover, last_words, services
from ..._model.hosts import Host
from ..._model.outcome import Outcome
from ..._rules.services import ON_ONE_HOST
from ..._rules.working import STOPPED
from ..._survival import returning
from ..._survival.damage import Damage
from ..._survival.workings import Workings

#: What moving etcd's leadership or the VIP can break.
_AFTER_HANDOVER = (
    *STOPPED,
    "etcd-no-quorum",
    "etcd-member-unhealthy",
    "api-not-ready",
    "endpoint-unreachable",
    "vip-holders",
)


def objection(situation: Situation, host: Host) -> str | None:
    """Why the host cannot be lost now, or would not come back. A waiver of the finding that is named lifts it."""
    if not host.read:
        return f"{host} could not be read: {host.evidence['error']}"
    if reason := needed(situation, host):
        return reason + _last_words(situation, host)
    return _would_not_return(situation, host) or _cluster_unwell(situation, host)


def warning(situation: Situation, host: Host) -> str | None:
    outcome = _returns(situation, host)
    if outcome.ok is None:
        missing = listing(outcome.reasons)
        return f"Warning: it is not known whether {host} would come back from a reboot. Missing: {missing}"
    return None


def needed(situation: Situation, host: Host) -> str | None:
    cluster = situation.cluster
    if unknown := failover.unknown_listeners(cluster, host):
        return (
            f"{host} holds {listing(unknown)}, and what answers there is not known. "
            "So the gate cannot tell whether another host would take over"
        )
    if host.key in safety.carrying(cluster):
        member = cluster.etcd.member_on(host)
        if found := safety.would_be_missed(situation, host, votes=bool(member and member.healthy is not False)):
            return found.reason
    for finding in _open(situation):
        if finding.rule in ON_ONE_HOST and finding.host == host.name:
            return f"the cluster still needs {host}: {_cited(finding)}"
    workings = Workings(cluster, Damage())
    before, after = workings.leaders(frozenset()), workings.leaders(frozenset([host]))
    if before.ok and after.ok is None:
        return f"it is not known whether the cluster still needs {host}. Missing: {listing(after.reasons, limit=2)}"
    return f"the cluster still needs {host}: {after.reasons[0]}" if before.ok and not after.ok else None


def needed_together(situation: Situation, hosts: list[Host]) -> str | None:
    """Workers that can each be spared may have all the replicas of the cluster's DNS or of a webhook between them."""
    for service in filter(None, [services.dns(situation.cluster), *services.vital(situation.cluster)]):
        if len(set(service.places or [])) > 1 and all(place in hosts for place in service.places or []):
            return f"they have every ready replica of {service.label}"
    return None


def after_handover(situation: Situation, host: Host, before: list[FindingEntry]) -> str | None:
    """`before` are the findings from before it. What has broken since is no longer "broken already"."""
    known = {(finding["rule"], finding["host"]) for finding in before}
    for finding in _open(situation):
        is_new = (finding.rule, finding.host) not in known
        if is_new and finding.rule in _AFTER_HANDOVER and finding.severity == CRITICAL:
            return f"on {finding.host}, {_cited(finding)}" if finding.host else _cited(finding)
    return needed(situation, host)


def _open(situation: Situation) -> list[Finding]:
    return [finding for finding in situation.judgement.findings if not finding.waived]


def _cited(finding: Finding) -> str:
    return f"{finding.message} ({finding.rule})"


def _last_words(situation: Situation, host: Host) -> str:
    """A host is usually needed because a program has died on another."""
    others = (f for f in situation.judgement.findings if f.host not in (None, host.name) and f.severity == CRITICAL)
    quotes = [f". On {f.host}, {quote}" for f in others if (quote := last_words.quote_in(f.message))]
    return "".join(list(dict.fromkeys(quotes))[:2])


def _returns(situation: Situation, host: Host) -> Outcome:
    return returning.returns(situation.cluster, situation.judgement, host, with_waivers=True)


def _would_not_return(situation: Situation, host: Host) -> str | None:
    for finding, fault in situation.judgement.faults:
        # The findings about the boot include mere doubts, which `returns` tells apart.
        counts = fault.host is host and not finding.waived and finding.rule not in chain.CHECKS
        if counts and fault.risk and fault.risk.event == "restart":
            return f"{fault.risk.process} would not survive a restart: {_cited(finding)}"
    outcome = _returns(situation, host)
    return f"it would not come back from a reboot: {'; '.join(outcome.reasons)}" if outcome.ok is False else None


def _cluster_unwell(situation: Situation, host: Host) -> str | None:
    """What keeps running now could not be started again, so the cluster has less to spare than it seems."""
    cluster = situation.cluster
    if host.key not in safety.carrying(cluster):
        return None
    is_member = host in cluster.apiservers or cluster.etcd.member_on(host)
    peers = [peer.name for peer in cluster.apiservers if is_member and peer is not host and peer.read]
    for finding in (finding for finding in _open(situation) if finding.severity == CRITICAL):
        if finding.rule in STOPPED and finding.host != host.name and finding.caused_by not in STOPPED:
            return f"the cluster does not work now: {_cited(finding)}"
        if finding.rule == "node-not-ready" and finding.host in peers:
            return f"another control-plane node is out of service: {_cited(finding)}"
    return None

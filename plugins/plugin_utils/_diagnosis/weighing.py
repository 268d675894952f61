"""Confirming or clearing a signature's candidates against what is known of the cluster."""

from __future__ import annotations

from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from ...module_utils._formats.addresses import canonical, is_ip, is_loopback, parse_target
from .._common.words import duration
from .._findings.finding import Finding
from .._findings.report import CandidateEntry
from .._findings.rule import Fault
from .._model import candidates
from .._model.balancers import Balancer
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.last_words import without_quote
from .._rules.judging import Judgement
from .advice import Advisor
from .sightings import Sighting
from .signatures.signature import Signature

CONFIRMED, OPEN, CLEARED = "confirmed", "open", "cleared"
#: States that come and go. That one holds now says nothing about lines that have stopped.
_PASSING = (
    "api-not-ready",
    "lb-backend-down",
    "lb-not-running",
    "etcd-no-quorum",
    "etcd-member-unhealthy",
    "etcd-peer-unreachable",
    "host-down",
)
#: By signature, the candidates that have to be on the machine that the line names.
_OF_THE_OTHER_END = {
    "peer-name-mismatch": ("cert-copied", "cert-san-missing"),
    "etcd-peer-unreachable": ("etcd-member-unhealthy", "etcd-member-stale"),
    "etcd-peer-blocked": ("etcd-member-unhealthy", "etcd-member-stale", "host-down"),
    "etcd-refused": ("etcd-member-unhealthy",),
    "etcd-blocked": ("etcd-member-unhealthy", "host-down"),
    "check-not-ready": ("api-not-ready",),
    "backend-down": ("api-not-ready",),
}
_CHECKS = {
    "lb-check-tcp": "checks by TCP",
    "lb-check-ssl-hello": "checks with ssl-hello-chk",
    "lb-check-plaintext": "checks in plain HTTP",
    "lb-proxy-protocol": "sends a PROXY header",
}
#: HAProxy waits its interval after each check, and may spread its checks.
_RATE_TOLERANCE = 0.25
_OVER = "the lines have stopped, and no finding explains them"


@dataclass
class Candidate:
    rule: str
    state: str
    #: What confirms or clears it; or, while it is open, what would.
    evidence: str
    findings: list[str] = field(default_factory=list)

    def entry(self, advisor: Advisor) -> CandidateEntry:
        """A confirmed one has its findings' remedies."""
        is_open = self.state == OPEN
        return {
            "rule": self.rule,
            "state": self.state,
            "evidence": advisor.reworded(self.evidence) if is_open else self.evidence,
            "findings": list(self.findings),
            "remedy": advisor.for_candidate(self.rule) if is_open else None,
        }


def _briefly(signature: Signature, held: list[tuple[Finding, str]]) -> str:
    """One proof for each of the first hosts. A node has several certificates, and its peers see one of them."""
    by_host: dict[str | None, str] = {}
    for finding, proof in sorted(held, key=lambda pair: ("peer" in signature.id) != ("peer" in pair[0].message)):
        by_host.setdefault(finding.host, proof)
    return "; ".join(list(by_host.values())[:3])


def _came_later(finding: Finding, fault: Fault, sightings: list[Sighting]) -> bool:
    """Whether the faulty file was written after the last of the lines. Only a host's own logs have sure times."""
    modified = fault.host.files.get(finding.file).get("modified", 0) if fault.host else 0
    return all(seen.log.live and 0 < seen.last < modified for seen in sightings)


class CauseChecker:
    """Decides for each candidate cause of a log line whether the findings confirm it, clear it or leave it open."""

    def __init__(self, cluster: Cluster, judgement: Judgement) -> None:
        self._cluster, self._judgement = cluster, judgement
        self._faults: dict[str, list[tuple[Finding, Fault]]] = {}
        for pair in judgement.faults:
            self._faults.setdefault(pair[0].rule, []).append(pair)

    def weigh_all(self, signature: Signature, sightings: list[Sighting]) -> list[Candidate]:
        others = (self._weigh_found(signature, rule, sightings) for rule in signature.explained_by)
        return [*(self.weigh(signature, rule, sightings) for rule in signature.candidates), *filter(None, others)]

    def _weigh_found(self, signature: Signature, rule: str, sightings: list[Sighting]) -> Candidate | None:
        going = [seen for seen in sightings if not seen.stopped]
        proofs = [(found, self._proof(signature, found, fault, going)) for found, fault in self._faults.get(rule, [])]
        held = [(finding, proof) for finding, proof in proofs if proof]
        return Candidate(rule, CONFIRMED, _briefly(signature, held), [f.id for f, _ in held]) if held else None

    def weigh(self, signature: Signature, rule: str, sightings: list[Sighting]) -> Candidate:
        going = [seen for seen in sightings if not seen.stopped]
        faults = self._faults.get(rule, []) if going or rule not in _PASSING else []
        if not going:
            faults = [(finding, fault) for finding, fault in faults if not _came_later(finding, fault, sightings)]
        by_source = rule in _CHECKS and signature.id.startswith("handshake-")
        if by_source:
            proofs = [(finding, self._source_proof(rule, fault, going or sightings)) for finding, fault in faults]
        else:
            proofs = [
                (finding, self._proof(signature, finding, fault, going or sightings)) for finding, fault in faults
            ]
        if held := [(finding, proof) for finding, proof in proofs if proof]:
            evidence = _briefly(signature, held)
            return Candidate(rule, CONFIRMED, evidence, [finding.id for finding, _ in held])
        if not going and all(seen.log.live for seen in sightings):
            return Candidate(rule, CLEARED, _OVER)
        if not self._would_show(rule, sightings):
            return Candidate(rule, OPEN, signature.candidates[rule])
        if not going and self._cluster.live:
            return Candidate(rule, CLEARED, _OVER)
        unknown_sources = by_source and not all(self._machine_is_read(seen) for seen in going)
        if rule in signature.elusive or (unknown_sources and (faults or self._cluster.live or rule == "lb-check-tcp")):
            return Candidate(rule, OPEN, f"{signature.candidates[rule]}. What was read does not show it")
        return Candidate(rule, CLEARED, "it is found only for something else" if faults else "checked, and not found")

    def _would_show(self, rule: str, sightings: list[Sighting]) -> bool:
        """Whether the audit would have found this cause. Of saved files, only a load balancer's count as complete."""
        cluster = self._cluster
        if rule.startswith("join-") and not candidates.of(cluster):  # only a preflight has those rules
            return cluster.live and all(seen.log.live for seen in sightings)
        if any(fnmatchcase(rule, entry.rule) for entry in self._judgement.not_checked):
            return False
        if not cluster.live:
            return rule.startswith("lb-")
        return not any(seen.spells and seen.spells[0][0] > cluster.now.timestamp() + 60 for seen in sightings)

    def _machine_is_read(self, seen: Sighting) -> bool:
        machine = self._cluster.directory.find(canonical(seen.address or "?"))
        return bool(machine and machine.live)

    def _source_proof(self, rule: str, fault: Fault, sightings: list[Sighting]) -> str | None:
        """Why the lines are this load balancer's checks: their address, or their rate if its address is not known."""
        balancers = [fault.about] if isinstance(fault.about, Balancer) else self._cluster.balancers_on(fault.host)
        checks = [backend.check for balancer in balancers for backend in balancer.listener.active if backend.check]
        every = next((check.interval.value for check in checks if check.interval), None)
        does = _CHECKS[rule] + (f" every {duration(every)}" if every and rule != "lb-proxy-protocol" else "")
        for seen in sorted((seen for seen in sightings if seen.address), key=lambda seen: -seen.count):
            address = canonical(seen.address or "")
            vip = self._cluster.vip_at(address)
            machine = self._cluster.directory.find(address, self._cluster.directory.find(seen.host or "?"))
            in_step = every and seen.interval and abs(seen.interval / every - 1) <= _RATE_TOLERANCE
            rate = ", which is this rate" if in_step else ""
            if machine is fault.host or (vip and any(carrier.host is fault.host for carrier in vip.carriers)):
                return f"{address} is {fault.host}, and {fault.host} {does}{rate}"
            if in_step and fault.host and not fault.host.addresses and not (machine and machine.live):
                return f"{fault.host} {does}{rate} from {address}"
        return None

    def _proof(self, signature: Signature, finding: Finding, fault: Fault, sightings: list[Sighting]) -> str | None:
        text = f"{finding.message} {finding.actual} {finding.expected}".lower()
        for seen in sightings:
            here = not signature.local or None in (seen.host, finding.host) or seen.host == finding.host
            there = finding.rule not in _OF_THE_OTHER_END.get(signature.id, ()) or self._is_about(seen, fault.host)
            if here and there and not (signature.named and seen.detail and seen.detail.lower() not in text):
                root = f", which follows from {finding.caused_by}" if finding.caused_by else ""
                return (f"on {finding.host}, " if finding.host else "") + without_quote(finding.message) + root
        return None

    def _is_about(self, seen: Sighting, host: Host | None) -> bool:
        """Whether the line may be about this host. It is not if it names a machine that is known to be another."""
        directory, spelling = (
            self._cluster.directory,
            parse_target((seen.address or seen.detail or "").rpartition("/")[2]).host,
        )
        if not spelling or not host or host.loose:
            return True
        machine = directory.find(spelling, directory.find(seen.host or "?"))
        return machine is host if machine else is_loopback(spelling) or not (is_ip(spelling) and host.addresses)

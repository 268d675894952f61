"""What the findings show to be out of order already, and the simulation would not notice by itself."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._formats.program import API_SERVER, CONTROL_PLANE
from .._findings.finding import CRITICAL
from .._model import links, pki
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._rules.judging import Judgement
from .._rules.working import STOPPED

_IN_MANIFEST = ("api-etcd-protocol", "api-etcd-servers", "api-file-missing", "cert-untrusted")
_IN_CERTIFICATE = ("cert-not-valid", "cert-untrusted", "cert-key-mismatch", "cert-usage")


@dataclass
class Damage:
    #: API servers that cannot start. Only from files and proposals: on a live host, /readyz says.
    apiservers: dict[Host, str] = field(default_factory=dict)
    #: The components that would not start from their proposed files, with their hosts.
    refusing: set[tuple[Host, str]] = field(default_factory=set)
    #: Kubelets that cannot complete a handshake, by host and kubeconfig.
    kubeconfigs: dict[tuple[Host | None, str | None], str] = field(default_factory=dict)
    #: Whether etcd's members disagree on which cluster they are, so that no majority can be counted.
    split: bool = False
    #: The programs that a drill would take out, with their hosts.
    stopped: frozenset[tuple[Host, str]] = frozenset()
    #: Why the control plane cannot do its work, each with the one API server that it is true of, or None.
    stalled: list[tuple[Host | None, str]] = field(default_factory=list)
    #: The link from each client's host to each standby.
    standbys: dict[links.Standby, dict[Host, links.Link]] = field(default_factory=dict)

    @classmethod
    def of(cls, cluster: Cluster, judgement: Judgement) -> Damage:
        strays = [
            fault.host for finding, fault in judgement.faults if finding.rule == "etcd-split-cluster" and not fault.view
        ]
        damage = cls(split=any(not (host and host.outdated) for host in strays))
        damage.standbys = links.to_standbys(cluster)
        damage.stalled = [
            (fault.host, finding.message)
            for finding, fault in judgement.faults
            if finding.rule in STOPPED and finding.severity == CRITICAL and finding.caused_by not in STOPPED
            # Its node's certificates are at fault, and not the server.
            if not (finding.rule == "api-rejects-clients" and finding.caused_by)
        ]
        for finding, fault in judgement.faults:
            if finding.severity != CRITICAL or not (host := fault.host):
                continue
            if fault.risk and fault.risk.event == "restart" and fault.risk.process in host.proposed:
                damage._refuse(host, fault.risk.process, finding.message)
            api = cluster.apiservers.get(host) if not cluster.live or API_SERVER in host.proposed else None
            leaves = [leaf for leaf in cluster.pki.on(host) if leaf.place.file == finding.file]
            in_manifest = finding.rule in _IN_MANIFEST and api and api.program and finding.file == api.program.file
            for_etcd = finding.rule in _IN_CERTIFICATE and any(leaf.role is pki.ETCD_CLIENT for leaf in leaves)
            if api and (in_manifest or for_etcd):
                damage.apiservers[host] = finding.message
            if finding.rule in _IN_CERTIFICATE:
                # A leaf's place has the kubeconfig that uses it as its value.
                for path in {finding.file, *(leaf.place.value for leaf in leaves)}:
                    if path and "kubelet" in path.rpartition("/")[2]:
                        damage.kubeconfigs[host, path] = finding.message
        for host in cluster.hosts:
            for name, test in host.proposed.items():
                if name in CONTROL_PLANE and (test.get("ok") is False or name not in host.configured):
                    damage._refuse(host, name, test.get("message") or "its manifest is damaged")
        return damage

    def _refuse(self, host: Host, component: str, reason: str) -> None:
        self.refusing.add((host, component))
        if component == API_SERVER:
            self.apiservers[host] = reason

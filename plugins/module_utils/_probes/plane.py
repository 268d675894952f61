"""The probes that only a host with a part of the control plane needs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import apiserver, discovery, etcd, liveness, patches, peers, processes, restarts, rotations
from .discovery import Host
from .session import Probes

if TYPE_CHECKING:
    from .._records.etcd import EtcdSurvey, OtherEtcd


def probes(host: Host, others: dict[str, Host], kubeconfig: str | None, hash_limit: int) -> Probes:
    def own_etcd() -> EtcdSurvey | None:
        certificate, key = etcd.certificate_pairs(host)[0]
        if certificate and key and host.files.exists(certificate, "pem"):
            host.files.record(key, "pem")
        return etcd.probe(host, hash_limit)

    def other_etcds() -> dict[str, OtherEtcd]:
        for other in others.values():
            discovery.read_named_files(other)
        return {
            name: {"etcd": etcd.probe(other, hash_limit), "etcd_peers": peers.probe(other), "units": other.units}
            for name, other in others.items()
        }

    return {
        "apiserver": ("api-*", lambda: apiserver.probe(host, kubeconfig, with_writes=True)),
        "etcd": ("etcd-*", own_etcd),
        "etcd_peers": ("etcd-peer-unreachable", lambda: peers.probe(host)),
        "other_etcds": ("etcd-*", other_etcds),
        "elected": ("leader-no-standby", lambda: apiserver.probe_elected(host)),
        "liveness": ("manifest-probe-fails", lambda: liveness.probe(host)),
        "restarts": ("api-restarting", lambda: restarts.read(processes.booted())),
        "patches": ("kubeadm-config-not-in-force", patches.read),
        "rotations": ("rotation-*", rotations.read_all),
    }

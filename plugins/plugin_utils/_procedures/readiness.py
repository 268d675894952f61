"""What a planned change asks of the cluster: that kubeadm owns it, and that it is healthy."""

from __future__ import annotations

from .._common.errors import QuorateError
from .._common.words import listing
from .._engine import safety, steps
from .._findings.finding import CRITICAL
from .._fixes import installers
from .._fixes.base import HoldError, Situation
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.kubeadm import STORED, Kubeadm
from .._rules.working import STOPPED

#: A finding of these means that a part of the control plane is down, whatever its severity.
_DOWN = ("etcd-no-quorum", "etcd-member-unhealthy", "etcd-split-cluster", "etcd-alarm", "api-not-ready")
#: These count if they are critical.
_BROKEN = (*STOPPED, "endpoint-unreachable", "etcd-diverged", "manifest-shadowed", "config-rejected")
#: These count on a control-plane node.
_OF_A_NODE = ("node-not-ready", "leader-candidate-down")


def require_unowned(cluster: Cluster, topic: str, flag: str = "", value: str = "") -> None:
    try:
        installers.require_unowned(cluster, topic, flag, value)
    except HoldError as error:
        raise QuorateError(str(error)) from None


def require_healthy(situation: Situation) -> None:
    """A waiver of the finding that is named lifts the refusal."""
    cluster = situation.cluster
    safety.require_readable(cluster, needs_control_plane=True)
    planes = [host.name for host in cluster.apiservers]
    for finding in (finding for finding in situation.judgement.findings if not finding.waived):
        is_broken = finding.rule in _BROKEN and finding.severity == CRITICAL
        if is_broken or finding.rule in _DOWN or (finding.rule in _OF_A_NODE and finding.host in planes):
            where = f"on {finding.host}, " if finding.host else ""
            raise QuorateError(f"the cluster is not healthy: {where}{finding.message} ({finding.rule})")
    if unread := [host for host in cluster.apiservers if not host.live]:
        raise QuorateError(f"it takes every control-plane node, and {listing(unread)} could not be read")


def stored_configuration(cluster: Cluster) -> Kubeadm:
    if not (config := next((config for config in cluster.kubeadm if config.file == STORED), None)):
        reason = cluster.object_errors.get("kubeadm-config", "the cluster has none")
        raise QuorateError(f"it needs kubeadm's ConfigMap kube-system/kubeadm-config: {reason}")
    return config


def in_order(cluster: Cluster) -> list[Host]:
    """The control-plane nodes, with the VIP's holder and etcd's leader last."""

    def rank(host: Host) -> tuple[bool, bool, str]:
        member = cluster.etcd.member_on(host)
        return bool(member and member.leads), steps.holds_vip(cluster, host), host.key

    return sorted(cluster.apiservers, key=rank)


def node_of(host: Host) -> str:
    return host.node["name"] if host.node else ""

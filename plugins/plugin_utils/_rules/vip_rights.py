"""Whether kube-vip may take the lease that decides who holds the VIP."""

from __future__ import annotations

from .._findings.finding import CRITICAL
from .._findings.rule import Cause, Fault, Results, rule
from .._model.cluster import Cluster
from . import needs


@rule(
    "vip-lease-forbidden",
    CRITICAL,
    needs=[needs.kube_vip, needs.live],
    why="kube-vip holds the VIP only while it holds a lease. If kube-vip is not allowed to take the lease, no host "
    "answers at the API's address.",
    remedy="On the first node, mount super-admin.conf until `kubeadm init` has finished. From Kubernetes 1.29, "
    "admin.conf has no rights before that. In a running cluster, restore the ClusterRoleBinding "
    "kubeadm:cluster-admins, or the RBAC rules of kube-vip's DaemonSet.",
    fails="hostPath:\n  path: /etc/kubernetes/admin.conf   # and no binding gives it rights",
    passes="hostPath:\n  path: /etc/kubernetes/admin.conf",
)
def lease_forbidden(cluster: Cluster) -> Results:
    """kube-vip mounts `admin.conf`, but the API server on its host gives that kubeconfig no rights."""
    for host, program in cluster.programs("kube-vip"):
        api = cluster.apiservers.get(host)
        mounts_it = any(source and source.endswith("/admin.conf") for source in (program.mounts or {}).values())
        if mounts_it and api and (refusal := api.refusal_of_admin):
            message = "kube-vip uses admin.conf, which has no rights"
            follows = [Cause("api-rejects-clients", host, severity=CRITICAL)]
            yield Fault(host, program, message, "it may update its lease", refusal, follows=follows)

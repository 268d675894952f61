"""Whether each API server lets the cluster's own clients in."""

from __future__ import annotations

from .._common.words import listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, rule
from .._model.cluster import Cluster
from . import needs

_OF_CERTIFICATES = ("cert-not-valid", "cert-untrusted", "cert-ca-differs", "cert-key-mismatch", "cert-usage")


@rule(
    "api-rejects-clients",
    CRITICAL,
    WARNING,
    needs=[needs.apiservers, needs.live],
    why="The API server still passes /readyz, so the load balancer keeps sending connections to it.",
    remedy="Restore the ClusterRoleBinding kubeadm:cluster-admins, using super-admin.conf on a node that has this "
    "file. If admin.conf was revoked on purpose, set `quorate_kubeconfig` to another kubeconfig.",
    fails="--authorization-mode=RBAC   # and no binding gives system:nodes its rights",
    passes="--authorization-mode=Node,RBAC",
)
def rejects_clients(cluster: Cluster) -> Results:
    """An API server accepts none of its own node's client certificates, or gives a kubelet no rights. It is a warning
    if only the administrator's kubeconfig has lost its rights."""
    is_usual = bool(cluster.kubeadm) or any(api.probe.get("admits_kubelets") for api in cluster.apiservers.values())
    for host, api in cluster.apiservers.items():
        if not (program := api.program):
            continue
        if refused := api.refused_certificates:
            yield Fault(
                host,
                program.flag("client-ca-file") or program,
                "the API server accepts no client certificate",
                "its own node's certificates are accepted",
                f"401 for {listing(refused)}",
                remedy="Compare `--client-ca-file` and the contents of that file with those of an API server that "
                "works.",
                follows=[*(Cause(name, host) for name in _OF_CERTIFICATES), Cause("host-clock-skew")],
            )
        elif api.probe.get("admits_kubelets") is False and is_usual:
            yield Fault(
                host,
                program.flag("authorization-mode") or program,
                "the API server gives kubelets no rights",
                "a kubelet may watch Services",
                "forbidden",
                remedy="Add the Node authorizer, as in `--authorization-mode=Node,RBAC`.",
            )
        elif refusal := api.refusal_of_admin:
            message = "the API server gives admin.conf no rights"
            yield Fault(host, None, message, "an administrator may list Nodes", refusal, WARNING)

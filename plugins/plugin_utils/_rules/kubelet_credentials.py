"""What the kubelet proves itself with."""

from __future__ import annotations

from .._boot import chain, credentials
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Results, rule
from .._model.cluster import Cluster
from . import needs


@rule(
    "kubelet-cert-invalid",
    CRITICAL,
    WARNING,
    needs=[needs.clients],
    why="The kubelet cannot report to the API or renew the certificate, and it exits at its next start.",
    remedy=credentials.REMEDY,
    fails="kubelet.conf names kubelet-client-current.pem, which does not exist",
    passes="An older kubelet-client-DATE.pem beside it has expired",
)
def cert_invalid(cluster: Cluster) -> Results:
    """The kubelet's client certificate or its key is missing, damaged or expired, or the two do not match."""
    return chain.results(cluster, "kubelet-cert-invalid")

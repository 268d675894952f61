"""Clients see EOF and TLS handshake timeouts through the load balancer."""

import pytest

from lab import playbooks, symptoms
from lab.topology import CONTROL_PLANE


@pytest.mark.soak
def test_a_missing_sni_certificate(inject, on, diagnosed):
    inject("missing-sni-file:cp2")
    symptoms.wait_for_log("cp2", "kube-apiserver", "failed to load SNI cert and key")
    symptoms.wait_for_backends(cp2="DOWN")
    audit = playbooks.audit()
    assert audit.causes == {"api-file-missing", "manifest-drift"}, audit.output
    (cause,) = audit.findings("api-file-missing", "cp2")
    assert "--tls-sni-cert-key" in on("cp2").file(cause["file"]).content_string.splitlines()[cause["line"] - 1]
    for rule in ("api-not-ready", "lb-backend-down"):
        assert {(f["caused_by"], f["cause_id"]) for f in audit.findings(rule)} == {("api-file-missing", cause["id"])}
    assert "CRITICAL api-not-ready" not in audit.output
    assert "api-not-ready on cp2" in audit.output
    assert diagnosed(audit, "api-file-missing")["signature"] == "sni-file-missing"


@pytest.mark.soak
def test_it_is_missing_on_every_node(inject, on):
    inject(*(f"missing-sni-file:{name}" for name in CONTROL_PLANE))
    symptoms.wait_for_backends(**dict.fromkeys(CONTROL_PLANE, "DOWN"))
    seen = (
        on("w1").run("kubectl --kubeconfig /etc/kubernetes/kubelet.conf get --raw /version --request-timeout 5s").stderr
    )
    assert "EOF" in seen or "connection reset" in seen, seen
    # For a moment between two starts, the kubelet has the log of only one.
    for _ in range(8):
        audit = playbooks.audit(quorate_thresholds=playbooks.FORGIVING | {"api_restarts": 1})
        if any(finding["caused_by"] for finding in audit.findings("api-restarting", "cp2")):
            break
    assert audit.causes - {"api-restarting"} == {"api-file-missing"}, audit.output
    assert "api-file-missing" in {finding["caused_by"] for finding in audit.findings("api-restarting", "cp2")}
    assert audit.findings("endpoint-unreachable")[0]["caused_by"] == "api-file-missing"

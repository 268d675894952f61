"""Old clients said "etcd cluster is unavailable or misconfigured". Today the API server has other words."""

import pytest

from lab import logs, playbooks, symptoms
from lab.cluster import FIRST
from lab.shell import wait_until

pytestmark = pytest.mark.soak


@pytest.mark.parametrize(
    ("fault", "logged", "rule"),
    [
        ("etcd-over-http", "error reading server preface", "api-etcd-protocol"),
        ("etcd-wrong-ca", "certificate signed by unknown authority", "cert-untrusted"),
    ],
)
def test_the_api_server_cannot_talk_to_etcd(inject, on, diagnosed, fault, logged, rule):
    inject(f"{fault}:cp2")
    symptoms.wait_for_log("cp2", "kube-apiserver", logged)
    audit = playbooks.audit()
    assert audit.causes == {rule}, audit.output
    (finding,) = audit.findings(rule, "cp2")
    assert "--etcd-" in on("cp2").file(finding["file"]).content_string.splitlines()[finding["line"] - 1]
    assert audit.findings("api-not-ready", "cp2")[0]["caused_by"] == rule
    assert "cp2" in diagnosed(audit, rule)["hosts"]
    if fault == "etcd-over-http":
        said = logs.plain_client_of_old_etcd("cp2")
        assert diagnosed(audit, rule, said=said)["signature"] == "tls-alert-as-http", said


def test_the_peer_port(inject):
    inject("etcd-peer-port:cp2")
    symptoms.wait_for_log("cp2", "kube-apiserver", "2380")
    audit = playbooks.audit()
    assert audit.causes == {"api-etcd-protocol"}, audit.output
    assert "peer port" in audit.findings("api-etcd-protocol", "cp2")[0]["message"]
    assert audit.findings("api-not-ready", "cp2")[0]["caused_by"] == "api-etcd-protocol"


def test_a_one_member_etcd(inject):
    inject("one-member")
    symptoms.wait_for_api("cp1", ready=True)
    symptoms.wait_for_backends(cp1="UP", cp2="DOWN", cp3="DOWN")
    wait_until(
        "the Service has dropped the others", lambda: FIRST.run("kubectl get endpoints kubernetes").count(":6443") == 1
    )
    audit = playbooks.audit()
    assert audit.causes == {"etcd-too-few-voters", "api-single-instance", "lb-backend-stale"}, audit.output
    assert audit.report["survivability"]["hosts"]["cp1"]["survives"] is False

    inject("member-down:cp1")
    symptoms.wait_for_api("cp1", ready=False)

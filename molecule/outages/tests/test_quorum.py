"""kubectl hangs with two of three nodes down."""

import pytest

from lab import clients, lifecycle, playbooks, symptoms


@pytest.mark.soak
def test_one_host_down_and_then_two(inject, on, diagnosed):
    survivors = [client for client in clients.everyone() if client.name != "cp1"]
    inject("power-cut:cp1")
    lifecycle.close_ssh_connections()
    assert clients.settle(survivors) == set()
    symptoms.wait_for_backends(cp1="DOWN")

    audit = playbooks.audit()
    assert audit.code == 2, audit.output
    assert audit.causes == {"host-down", "etcd-no-spare"}, audit.output
    assert audit.findings("etcd-member-unhealthy", "cp1")[0]["caused_by"] == "host-down"
    assert "Bring back cp1" in audit.findings("etcd-no-spare")[0]["remedy"]
    assert audit.report["survivability"]["tolerates"] == 0

    inject("power-cut:cp2")
    lifecycle.close_ssh_connections()
    direct = on("cp3").run(
        "timeout 5 kubectl --kubeconfig /etc/kubernetes/admin.conf -s https://cp3:6443 get configmaps"
    )
    assert direct.rc == 124 or "etcdserver" in direct.stderr, direct.stderr

    audit = playbooks.audit()
    assert audit.causes == {"host-down", "etcd-no-quorum"}, audit.output
    (finding,) = audit.findings("etcd-no-quorum")
    assert "cp3 is not broken" in finding["message"]
    assert "how quorum works" in finding["message"]
    assert "Bring back any 1 of cp" in finding["remedy"]
    assert audit.findings("api-not-ready", "cp3")[0]["caused_by"] == "etcd-no-quorum"
    assert audit.report["survivability"]["serving"] is False
    assert "192.0.2.11:2380 (cp1)" in diagnosed(audit, "etcd-no-quorum")["meaning"]

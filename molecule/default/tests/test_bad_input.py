"""Whatever is wrong with a host, the run ends with a report that says what it could not see."""

import json

import pytest

from lab import playbooks
from lab.faults.journal import MANIFESTS
from lab.machines import Machine
from lab.topology import HOSTS


def gaps(audit, host):
    assert "Traceback" not in audit.output
    return " ".join(e["reason"] for e in audit.report["not_checked"] if e["host"] == host and e["incomplete"])


def test_missing_privileges():
    audit = playbooks.audit(ansible_user="sre")
    assert audit.code == 2, audit.output
    assert audit.report["verdict"] == "incomplete", audit.output
    assert audit.causes == set(), audit.output
    assert True not in [entry["survives"] for entry in audit.report["survivability"]["hosts"].values()]
    assert "--become" in gaps(audit, "cp1")
    assert "--become" in gaps(audit, "lb1")


def test_ssh_fails_to_a_host_that_serves(tmp_path, inject):
    inject("short-idle-timeout")
    (tmp_path / "broken.ini").write_text("cp1 ansible_port=2222\nw1 ansible_python_interpreter=/bin/false\n")
    audit = playbooks.audit("-i", str(tmp_path / "broken.ini"), quorate_fail_on="never")
    assert audit.code == 0, audit.output
    assert audit.causes == {"lb-idle-timeout"}, audit.output
    assert "unreachable" in gaps(audit, "cp1")
    assert "module failed" in gaps(audit, "w1")
    assert audit.report["hosts"]["cp1"] == {"roles": ["api-server", "etcd"], "read": False}


@pytest.mark.soak
def test_a_host_dies_under_an_open_ssh_connection(inject):
    assert playbooks.audit().code == 0
    inject("power-cut:w1")
    audit = playbooks.audit(quorate_timeout=2)
    assert audit.code == 2, audit.output
    assert audit.report["verdict"] == "incomplete", audit.output
    assert "unreachable" in gaps(audit, "w1")


@pytest.mark.soak
def test_a_port_that_accepts_and_never_answers(inject):
    inject("member-frozen:cp3")
    audit = playbooks.audit(quorate_timeout=3)
    assert "no answer within 3 s" in audit.findings("etcd-member-unhealthy", "cp3")[0]["message"], audit.output
    assert audit.findings("etcd-no-spare")


@pytest.mark.parametrize(
    ("make", "reason"), [("echo 'a: [b' >", "cannot parse"), ("mkfifo", "not a regular file")], ids=["garbage", "pipe"]
)
def test_a_file_that_cannot_be_read_or_parsed(make, reason):
    # On a load balancer, where no kubelet would trip over it.
    Machine("lb2").run(f"mkdir -p {MANIFESTS}; {make} {MANIFESTS}/odd.yaml")
    try:
        audit = playbooks.audit()
    finally:
        Machine("lb2").run("rm -r /etc/kubernetes")
    assert audit.report["verdict"] == "incomplete"
    assert audit.causes == set()
    assert reason in gaps(audit, "lb2")


def test_an_inventory_with_no_control_plane():
    audit = playbooks.audit(quorate_hosts="balancers:workers", quorate_fail_on="never")
    assert audit.code == 2
    assert "there is no control plane in this inventory" in audit.output


def test_a_part_of_the_control_plane():
    audit = playbooks.audit(quorate_hosts="cp1:balancers")
    assert audit.report["verdict"] == "incomplete", audit.output
    assert audit.causes == set(), audit.output
    assert "not in the inventory" in gaps(audit, "cp2")


@pytest.mark.soak
def test_in_a_fleet_a_cluster_that_is_gone_hides_no_other(tmp_path):
    own = "".join(f"{name} quorate_cluster=lab\n" for name in HOSTS)
    (tmp_path / "fleet.ini").write_text(f"{own}old1 quorate_cluster=old ansible_ssh_executable=/bin/false\n")
    audit = playbooks.audit("-i", str(tmp_path / "fleet.ini"), quorate_report_dir=str(tmp_path))
    clusters = json.loads(audit.files["index.json"])["clusters"]
    assert [(entry["name"], entry["verdict"], entry["tolerates"]) for entry in clusters] == [
        ("old", "incomplete", None),
        ("lab", "pass", 1),
    ], audit.output
    plan = playbooks.remediate("-i", str(tmp_path / "fleet.ini"), "--limit", "cp1", "--check")
    assert plan.code == 0, plan.output
    assert set(plan.report["hosts"]) == set(HOSTS), plan.output

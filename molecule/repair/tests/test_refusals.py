"""What is refused before anything is written, and what is put back when it fails."""

import pytest

from lab import clients, faults, playbooks, symptoms
from lab.faults.balancers import HAPROXY, KEEPALIVED
from lab.machines import Machine

soak = pytest.mark.soak


@pytest.fixture
def refused(disks):
    def run(reason, *arguments, **variables):
        before = disks("/etc /var/lib/quorate")
        done = playbooks.remediate(*arguments, **variables)
        assert done.code == 2, done.output
        assert reason in done.remediation["failure"]
        assert disks("/etc /var/lib/quorate") == before
        return done

    yield run
    faults.undo()


def test_a_check_that_would_mark_the_backends_down(refused):
    """The check inherits a CA that did not sign the API servers. HAProxy's own test has nothing against that."""
    faults.inject("tcp-check")
    node = Machine("lb1")
    node.write("/etc/haproxy/other.crt", Machine("cp1").read("/etc/kubernetes/pki/etcd/ca.crt"))
    node.run(f"sed -i 's,default-server ,&ca-file /etc/haproxy/other.crt ,' {HAPROXY}; systemctl reload haproxy")
    refused("would mark cp1 down")


@soak
def test_a_configuration_that_does_not_parse(refused):
    faults.inject("tcp-check")
    faults.inject("pasted-haproxy-line")
    refused("on lb2, haproxy would refuse its configuration")


@soak
def test_someone_elses_unloaded_edit(refused):
    faults.inject("tcp-check")
    Machine("lb1").run(f"sleep 1; sed -i 's/inter 2s/inter 1s/' {HAPROXY}")
    refused("was edited after haproxy last loaded it")


@soak
def test_keepaliveds_edit_counts_as_loaded_once_it_is_reloaded_by_hand(refused):
    faults.inject("needs-reset")
    faults.inject("vip-untracked")
    Machine("lb2").run(f"sleep 1; echo '# mine' >> {KEEPALIVED}; sleep 1; systemctl daemon-reload")
    refused("was edited after keepalived last loaded it")
    Machine("lb2").run("systemctl reload keepalived; systemctl daemon-reload")
    run = playbooks.remediate()
    assert run.code == 0, run.output
    assert run.causes == set(), run.output


@soak
def test_a_restart_that_the_cluster_would_not_survive(refused):
    faults.inject("member-down:cp3")
    symptoms.wait_for_api("cp3", ready=False)
    limits = playbooks.FORGIVING | {"etcd_fragmented_mib": 0, "etcd_in_use_percent": 101}
    refused(
        "etcd would lose its quorum",
        quorate_allow_restarts=True,
        quorate_fix="etcd-fragmented",
        quorate_thresholds=limits,
    )


@soak
def test_without_privileges(refused):
    refused("run with --become", "-e", "ansible_user=sre")


@soak
def test_a_step_that_fails_is_put_back_and_the_run_stops(refused):
    """On the standby, a reload fails whenever the file has the new check."""
    faults.inject("tcp-check")
    standby, drop_in = Machine("lb2"), "/run/systemd/system/haproxy.service.d"
    standby.write(f"{drop_in}/fail.conf", f"[Service]\nExecReload=/bin/sh -c '! grep -q httpchk {HAPROXY}'\n")
    standby.run("systemctl daemon-reload")
    try:
        run = refused("The host was put back as it was")
    finally:
        standby.run(f"rm -r {drop_in}; systemctl daemon-reload")
    assert [step["state"] for step in run.remediation["steps"]] == ["failed", "planned"]
    assert clients.settle(clients.everyone()) == set()

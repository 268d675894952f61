"""Under the conditions of an outage the audit still ends by itself, and says what it could not see."""

import pytest

from lab import faults, lifecycle, playbooks, shell
from lab.topology import CONTROL_PLANE, HOSTS
from plugins.module_utils._protocol.names import DEADLINE_FACTOR

pytestmark = pytest.mark.soak

TIMEOUT = 2
#: The grace that the probes get beyond their deadline.
GRACE = 4


def audit(**variables):
    """Each host's own record of the call shows whether it kept the deadline."""
    run = playbooks.audit(quorate_timeout=TIMEOUT, **variables)
    assert run.code == 2, run.output
    assert "Traceback" not in run.output, run.output
    clocks = {name: host["clock"] for name, host in run.snapshot["hosts"].items() if "clock" in host}
    took = {name: round(clock["finished"] - clock["started"], 1) for name, clock in clocks.items()}
    print(took, run.report["verdict"], sorted(run.causes))
    assert max(took.values()) <= TIMEOUT * DEADLINE_FACTOR + GRACE, took
    return run


def unseen(run, host=None):
    return " ".join(e["reason"] for e in run.report["not_checked"] if host in (None, e["host"]))


def test_a_partition_that_leaves_ssh(inject):
    inject("partition:cp3")
    run = audit()
    assert all(run.report["hosts"][name]["read"] for name in HOSTS)
    assert run.findings("etcd-member-unhealthy", "cp3"), run.output
    assert [run.report["survivability"]["hosts"][name]["survives"] for name in ("cp1", "cp2")] == [False, False]


def test_every_node_is_cut_off_from_the_others(inject):
    inject("partition:cp2", "partition:cp3")
    run = audit()
    assert "etcd-no-quorum" in run.causes, run.output
    assert run.report["survivability"]["serving"] is False, run.output
    assert "API" in unseen(run)


def test_every_member_is_frozen(inject):
    inject(*(f"member-frozen:{name}" for name in CONTROL_PLANE))
    run = audit()
    assert "etcd-no-quorum" in run.causes, run.output
    assert any(entry["rule"] == "etcd-diverged" for entry in run.report["not_checked"])


def test_an_api_server_and_a_proxy_accept_and_never_answer(inject):
    inject("frozen-api-server:cp2", "frozen-proxy:lb2")
    run = audit(quorate_fail_on="warning")
    assert "no answer within" in run.findings("api-not-ready", "cp2")[0]["message"], run.output
    assert unseen(run, "lb2"), run.output


def test_ssh_accepts_and_never_answers(inject):
    playbooks.audit()
    faults.journal.begin("frozen-ssh").run("cp2", "pkill -STOP sshd", undo="pkill -CONT sshd")
    run = audit()
    assert run.report["verdict"] == "incomplete"
    assert run.causes == set()
    assert "timed out" in unseen(run, "cp2")


def test_a_host_has_no_room_for_the_module(inject):
    inject("disk-full:cp2")
    lifecycle.close_ssh_connections()
    run = audit()
    assert run.report["verdict"] == "incomplete", run.output
    assert run.causes == set(), run.output
    assert "temporary directory" in unseen(run, "cp2"), run.output


def test_the_controller_has_no_room_for_the_report(tmp_path):
    shell.run("mount", "-t", "tmpfs", "-o", "size=64k", "full", tmp_path)
    try:
        done = playbooks.audit(quorate_report_dir=str(tmp_path))
    finally:
        shell.run("umount", tmp_path)
    assert done.code == 2
    assert "No space left on device" in done.output
    assert "Traceback" not in done.output

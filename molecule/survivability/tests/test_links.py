"""Links that only a failover uses: what the audit says of them, and what a real power cut then does."""

import pytest

from lab import clients, cluster, playbooks
from lab.topology import CONTROL_PLANE

soak = pytest.mark.soak


def cannot_be_lost(audit):
    hosts = audit.report["survivability"]["hosts"]
    assert [name for name in hosts if hosts[name]["survives"] is None] == []
    return {name for name in hosts if not hosts[name]["survives"]}


def leader():
    return next(filter(cluster.leads, CONTROL_PLANE))


def test_broken_links_are_named_and_count_against_the_host_that_they_would_replace(inject):
    inject("followers-cut", "standby-closed")
    audit = playbooks.audit()
    assert audit.causes == {"etcd-peer-unreachable", "lb-standby-unreachable"}, audit.output
    assert audit.report["verdict"] == "fail"
    assert cannot_be_lost(audit) == {leader(), "lb1"}


def test_a_firewall_for_the_vip_alone_is_no_alarm_and_leaves_the_link_unproved(inject):
    inject("only-the-vip-open")
    audit = playbooks.audit()
    assert audit.report["verdict"] == "pass", audit.output
    assert cannot_be_lost(audit) == set()
    [link] = audit.report["survivability"]["hosts"]["lb1"]["unproved"]
    assert "lb2" in link["link"]
    assert "quorate_drills=host:lb1" in audit.output


def test_of_two_holders_the_one_that_the_clients_send_to_cannot_be_lost(inject):
    inject("advertisements-dropped")
    # lb1 answers each advertisement of lb2's by announcing the VIP again.
    audit = playbooks.audit()
    assert audit.causes == {"vip-holders"}, audit.output
    assert "lb1" in cannot_be_lost(audit)


@soak
def test_a_frozen_standby_would_not_take_the_vip(inject):
    inject("standby-frozen")
    audit = playbooks.audit()
    assert audit.causes == {"vip-standby-unfit"}, audit.output
    assert cannot_be_lost(audit) == {"lb1"}


@soak
@pytest.mark.parametrize(
    ("fault", "causes", "survives"),
    [
        ("followers-cut", {"etcd-peer-unreachable"}, False),
        ("peer-cut-one-way", {"etcd-peer-unreachable"}, True),
        ("standby-closed", {"lb-standby-unreachable"}, False),
        ("standby-loses-large-packets", {"lb-standby-unreachable"}, False),
        ("standby-frozen", {"vip-standby-unfit"}, False),
        ("standby-in-fault", {"vip-standby-unfit"}, False),
        ("only-the-vip-open", set(), True),
    ],
)
def test_a_power_cut_agrees(inject, fault, causes, survives):
    host = leader() if "etcd-peer-unreachable" in causes else "lb1"
    audience = [client for client in clients.everyone() if client.name != host]
    inject(fault)
    audit = playbooks.audit()
    assert audit.causes == causes, audit.output
    assert cannot_be_lost(audit) == (set() if survives else {host})
    inject(f"power-cut:{host}")
    assert (not clients.settle(audience)) is survives

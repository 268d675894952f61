"""The same procedures, with etcd on hosts of its own."""

import time

import pytest

from lab import cluster, lifecycle, symptoms, traffic, workloads
from lab.cluster import FIRST
from lab.faults import external
from lab.faults.journal import MANIFESTS
from lab.machines import Machine
from lab.shell import each
from lab.topology import ADDRESS, CONTROL_PLANE, ETCD_HOSTS, ETCD_INVENTORY, SPARE_ETCD

pytestmark = pytest.mark.soak


@pytest.fixture
def run(inject, play):
    inject("external-etcd")
    workloads.wait_working()  # the leaders lose their leases while etcd moves
    return lambda playbook, *arguments, **variables: play(playbook, "-i", ETCD_INVENTORY, *arguments, **variables)


def listed_etcd(host):
    """By its API server, and by kubeadm's configuration."""
    texts = Machine(host).read(f"{MANIFESTS}/kube-apiserver.yaml"), FIRST.run("kubectl -n kube-system get cm -o yaml")
    return [[name for name in (*ETCD_HOSTS, SPARE_ETCD) if f"{ADDRESS[name]}:2379" in text] for text in texts]


def test_a_dead_member_and_a_working_node_are_replaced(run, done, state, power_off, listed, spare):
    done(run("audit"))
    new = Machine(SPARE_ETCD)
    new.boot()
    cluster.import_images(spare)
    power_off("e1")
    assert "is not set up to run etcd" in run("replace_node", *listed("e4"), remove="e1", add="e4").output
    external.install(new)
    with traffic.flowing() as reads, traffic.flowing(writes=True) as writes:
        replaced = run("replace_node", *listed("e4"), remove="e1", add="e4")
    print(f"replacing a member failed {reads} reads and {writes} writes")
    done(replaced)
    assert state("cp1", "e4")[0] == ["e2", "e3", "e4"]
    assert listed_etcd("cp2") == [["e2", "e3", "e4"]] * 2
    assert reads.failures + writes.failures == []

    workloads.move_dns_off("cp3")
    with traffic.flowing() as reads:
        replaced = run("replace_node", *listed("e4"), *listed("cp4"), remove="cp3", add="cp4", hosts="all:!e1")
    done(replaced)
    assert state("cp4", "e4")[1:] == (["cp1", "cp2", "cp4"],) * 2
    assert listed_etcd("cp4")[0] == ["e2", "e3", "e4"]
    assert reads.failures == []


def test_a_member_at_an_address_that_the_api_servers_list(run, done, state, reinstall):
    """A learner refuses their requests, so it is kept from them until it votes."""
    reinstall("e2")
    external.install(Machine("e2"))
    time.sleep(45)  # until the API servers have given up their connections to the old host
    with traffic.flowing() as reads, traffic.flowing(writes=True) as writes:
        replaced = run("replace_node", remove="e2", add="e2")
    print(f"replacing a member in place failed {reads} reads and {writes} writes")
    done(replaced)
    assert state("cp1", "e2")[0] == [*ETCD_HOSTS]
    assert Machine("e2").run("nft list ruleset") == ""
    assert reads.failures + writes.failures == []


def test_a_survivor_and_then_a_backup(run, done, demand, state, tmp_path):
    FIRST.run("kubectl create configmap before")
    assert run("backup").code == 0
    FIRST.run("kubectl create configmap after")
    each(map(Machine, ("e1", "e2")), lambda member: member.run("systemctl stop etcd"))
    symptoms.wait_for_api("cp1", ready=False)
    assert "no write was lost" in done(run("recover_quorum")).output

    Machine("e1").run("systemctl stop etcd; rm -r /var/lib/etcd/member")
    Machine("e2").run("systemctl stop etcd; truncate -s 9000 /var/lib/etcd/member/snap/db")
    symptoms.wait_for_api("cp1", ready=False)
    done(run("recover_quorum", **demand(run("recover_quorum"))))
    assert state("cp1", "e1")[0] == [*ETCD_HOSTS]
    assert FIRST.succeeds("kubectl get configmap after") is True

    members = list(map(Machine, ETCD_HOSTS))
    each(members, lifecycle.discard)
    lifecycle.close_ssh_connections()
    each(members, Machine.boot)
    each(members, external.install)
    time.sleep(5)
    backup = {"restore": str(min(tmp_path.glob("backups/*.tar")))}
    done(run("recover_quorum", **backup, **demand(run("recover_quorum", **backup))))
    assert state("cp1", "e3") == ([*ETCD_HOSTS], [*CONTROL_PLANE], [*CONTROL_PLANE])
    for name in CONTROL_PLANE:  # none serves from its old cache
        found = Machine(name).run(
            "kubectl -s https://$(hostname):6443 get --raw /api/v1/namespaces/default/configmaps?resourceVersion=0"
        )
        assert '"name":"before"' in found
        assert '"name":"after"' not in found

"""Nodes leave and join the real cluster."""

import json
import re
import time

import pytest

from lab import cluster, lifecycle, playbooks, symptoms, traffic, workloads
from lab.machines import Machine
from lab.topology import ETCD_TAG, INVENTORY, REGISTRY

soak = pytest.mark.soak


@pytest.fixture
def replace(play):
    return lambda *arguments, **variables: play("replace_node", *arguments, **variables)


def test_the_dead_first_node_is_replaced_under_traffic(replace, done, state, spare, with_spare, tmp_path):
    cluster.import_images(spare)
    workloads.move_dns_off("cp1")
    with traffic.flowing() as tally, traffic.flowing(writes=True) as writes:
        Machine("cp1").halt()
        lifecycle.close_ssh_connections()
        symptoms.wait_for_backends(cp1="DOWN")
        time.sleep(5)  # etcd may have lost its leader
        began = time.monotonic()
        run = replace(*with_spare, remove="cp1", add="cp4")
    print(f"the replacement failed {tally.since(began)} reads and {writes.since(began)} writes")
    assert "ok: [cp1 -> cp2" in done(run).output  # the dead host is the one that runs the procedure
    assert tally.since(began).failures + writes.since(began).failures == []
    assert writes.acknowledged <= set(spare.run("kubectl get configmaps -o name").replace("configmap/", "").split())
    assert state("cp4") == (["cp2", "cp3", "cp4"],) * 3
    assert run.report["survivability"]["tolerates"] == 1
    assert len(list(tmp_path.glob("backups/*.tar"))) == 1
    assert not re.search(
        "secret/kubeadm-certs|quorate", spare.run("kubectl -n kube-system get secrets -o name; kubeadm token list")
    )


@soak
def test_nothing_is_removed_for_a_host_that_cannot_join(replace, state, spare, with_spare, power_off):
    cluster.import_images(spare)
    spare.run("mkdir -p /var/lib/etcd/lost+found")
    power_off("cp3")
    run = replace(*with_spare, remove="cp3", add="cp4")
    assert run.code == 2
    assert [finding["rule"] for finding in run.report["findings"] if not finding["waived"]] == ["join-kubeadm-refuses"]
    assert state("cp1")[:2] == (["cp1", "cp2", "cp3"],) * 2


@soak
def test_a_node_joins_without_anonymous_access(play, replace, state, inject, spare, with_spare):
    inject("anonymous-probes-only")
    cluster.import_images(spare)
    cluster.wait_healthy()
    assert play("preflight", *with_spare, add="cp4").causes == {"join-discovery-closed", "join-file-missing"}
    run = replace(*with_spare, add="cp4")
    assert run.code == 0, run.output[-6000:]
    assert state("cp4") == (["cp1", "cp2", "cp3", "cp4"],) * 3


@soak
def test_a_node_whose_member_the_other_api_servers_list(replace, done, state, inject, reinstall):
    """kubeadm adds the member as a learner, which would refuse their requests."""
    inject("etcd-servers-all")
    cluster.wait_healthy()
    reinstall("cp2")
    time.sleep(45)  # until the API servers have given up their connections to the old host
    with traffic.flowing() as reads, traffic.flowing(writes=True) as writes:
        replaced = replace(remove="cp2", add="cp2")
    print(f"replacing a listed node in place failed {reads} reads and {writes} writes")
    done(replaced)
    assert state("cp2") == (["cp1", "cp2", "cp3"],) * 3
    assert Machine("cp2").succeeds("journalctl -u quorate-learner | grep -q Started")
    assert "quorate" not in Machine("cp2").run("nft list ruleset")
    assert reads.failures + writes.failures == []


@soak
def test_three_nodes_shrink_to_one_and_grow_back(replace, done, state):
    plan = replace("--check", "--diff", remove="cp1,cp2")
    assert plan.code == 0, plan.output
    assert "-    server cp1 192.0.2.11:6443" in plan.output, plan.output
    assert state("cp3") == (["cp1", "cp2", "cp3"],) * 3
    with traffic.flowing() as tally:
        run = replace(remove="cp1,cp2")
    print(f"removing two working nodes failed {tally}")
    assert run.code == 0, run.output
    assert state("cp3") == (["cp3"],) * 3, run.output
    assert tally.failures == []
    assert Machine("cp1").succeeds("ls /var/lib/quorate/retired/*/var/lib/etcd/member/snap/db && ! pgrep -x etcd")
    assert "would cost the quorum" in replace(remove="cp3").output
    grown = done(replace("-vvv", add="cp1,cp2"))
    assert state("cp1") == (["cp1", "cp2", "cp3"],) * 3
    assert not re.search(r"PRIVATE KEY|certificateKey|\b[0-9a-f]{6}\.[0-9a-f]{16}\b", grown.output)


@soak
def test_a_half_joined_node(replace, state, spare, with_spare):
    cluster.import_images(spare)
    spare.run(f"ctr -n k8s.io images rm --sync {REGISTRY}/etcd:{ETCD_TAG}")
    join = cluster.prepare_join(spare, control_plane=True)
    spare.run("echo 'timeouts: {etcdAPICall: 5s}' >> /root/kubeadm.yaml")
    assert spare.attempt(join).returncode != 0
    assert "cannot pull" in replace(*with_spare, add="cp4").remediation["failure"]
    cluster.import_images(spare)
    run = replace(*with_spare, add="cp4")
    assert run.code == 0, run.output
    assert run.causes == {"etcd-even-voters"}, run.output
    assert state("cp4") == (["cp1", "cp2", "cp3", "cp4"],) * 3


@soak
def test_a_working_node_is_drained_before_it_leaves(play):
    pods = "kubectl get pods -l app=web -o jsonpath='{.items[*].spec.nodeName}'"
    leaver = next(name for name in Machine("cp1").run(pods).split() if name != "w1")
    run = play("replace_node", remove=leaver, drain=True)
    assert run.code == 0, run.output[-6000:]
    assert run.findings("host-will-not-return") == []
    assert "will be evicted" in " ".join(run.remediation["summary"])
    staying = Machine("cp2" if leaver == "cp1" else "cp1")
    assert staying.run("kubectl get deployment web -o jsonpath={.status.readyReplicas}") == "2"
    assert leaver not in staying.run(pods)


@soak
def test_workers_pass_the_gate_together(given, spare, with_spare, tmp_path):
    cluster.import_images(spare)
    spare.run(cluster.prepare_join(spare, control_plane=False))
    cordoned = "kubectl get nodes --field-selector spec.unschedulable=true -o name"
    cluster.FIRST.run(f"kubectl wait --for condition=Ready node/{spare.name} --timeout 60s")
    for task, expected in ((playbooks.ENTER_GATE, "node/cp4\nnode/w1\n"), (playbooks.LEAVE_GATE, "")):
        book = [{"hosts": f"w1:{spare.name}", "serial": 2, "gather_facts": False, "tasks": [task]}]
        (tmp_path / "play.yml").write_text(json.dumps(book))
        run = playbooks.play(str(tmp_path / "play.yml"), "-i", INVENTORY, *with_spare, **given, quorate_drain=True)
        assert run.code == 0, run.output[-6000:]
        assert cluster.FIRST.run(cordoned) == expected

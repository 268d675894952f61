"""Nodes leave and join the real cluster."""

import json
import re
import subprocess
import time

import pytest

from lab import cluster, lifecycle, playbooks, symptoms, traffic
from lab.cluster import ETCDCTL
from lab.machines import Machine
from lab.topology import ETCD_TAG, INVENTORY, REGISTRY

pytestmark = pytest.mark.soak

#: The lab's hosts would fail kubeadm's own checks, and have no registry.
LAB = {"skipPhases": ["preflight"], "nodeRegistration": {"imagePullPolicy": "Never"}}


@pytest.fixture
def given(tmp_path, inject):
    inject("needs-reset")
    return {
        "quorate_backup_dir": str(tmp_path / "backups"),
        "quorate_join_configuration": LAB,
        "quorate_thresholds": playbooks.FORGIVING,
    }


@pytest.fixture
def replace(given):
    def run(*arguments, remove="", add=""):
        return playbooks.play(
            "quorate.k8s.replace_node", "-i", INVENTORY, *arguments, quorate_remove=remove, quorate_add=add, **given
        )

    return run


def done(run):
    assert (run.code, run.report.get("verdict")) == (0, "pass"), run.output
    return run


def state(host):
    """The members, the control-plane Nodes, and the backends that are up."""
    node = Machine(host)
    members = sorted(line.split(", ")[2] for line in node.run(f"{ETCDCTL} member list").splitlines())
    nodes = re.findall(r"node/(\S+)", node.run("kubectl get nodes -l node-role.kubernetes.io/control-plane -o name"))
    return members, nodes, sorted(name for name, up in cluster.backends(Machine("lb1")).items() if up == "UP")


def reinstall(name):
    machine = Machine(name)
    lifecycle.discard(machine)
    lifecycle.close_ssh_connections()
    machine.boot()
    cluster.import_images(machine)


def test_the_dead_first_node_is_replaced_under_traffic(replace, spare, with_spare, tmp_path):
    cluster.import_images(spare)
    with traffic.flowing() as tally, traffic.flowing(writes=True) as writes:
        Machine("cp1").halt()
        lifecycle.close_ssh_connections()
        symptoms.wait_for_backends(cp1="DOWN")
        time.sleep(5)  # etcd may have lost its leader
        began = time.monotonic()
        run = replace(*with_spare, remove="cp1", add="cp4")
    print(f"the replacement failed {tally.since(began)} reads and {writes.since(began)} writes")
    assert "ok: [cp1 -> cp2" in done(run).output  # the dead host is the one that the play is conducted through
    assert tally.since(began).failures + writes.since(began).failures == []
    assert writes.acknowledged <= set(spare.run("kubectl get configmaps -o name").replace("configmap/", "").split())
    assert state("cp4") == (["cp2", "cp3", "cp4"],) * 3
    assert (run.report["survivability"]["tolerates"], len(list(tmp_path.glob("backups/*.tar")))) == (1, 1)
    assert not re.search(
        "secret/kubeadm-certs|quorate", spare.run("kubectl -n kube-system get secrets -o name; kubeadm token list")
    )


def test_three_nodes_shrink_to_one_and_grow_back(replace):
    plan = replace("--check", "--diff", remove="cp1,cp2")
    assert (plan.code, "-    server cp1 192.0.2.11:6443" in plan.output) == (0, True), plan.output
    assert state("cp3") == (["cp1", "cp2", "cp3"],) * 3
    with traffic.flowing() as tally:
        run = replace(remove="cp1,cp2")
    print(f"removing two working nodes failed {tally}")
    assert (run.code, state("cp3")) == (0, (["cp3"],) * 3), run.output
    assert tally.failures == []
    assert Machine("cp1").succeeds("ls /var/lib/quorate/retired/*/var/lib/etcd/member/snap/db && ! pgrep -x etcd")
    assert "would cost the quorum" in replace(remove="cp3").output
    grown = done(replace("-vvv", add="cp1,cp2"))
    assert state("cp1") == (["cp1", "cp2", "cp3"],) * 3
    assert not re.search(r"PRIVATE KEY|certificateKey|\b[0-9a-f]{6}\.[0-9a-f]{16}\b", grown.output)


def test_a_half_joined_node(replace, spare, with_spare):
    cluster.import_images(spare)
    spare.run(f"ctr -n k8s.io images rm --sync {REGISTRY}/etcd:{ETCD_TAG}")
    join = cluster.prepare_join(spare, control_plane=True)
    spare.run("echo 'timeouts: {etcdAPICall: 5s}' >> /root/kubeadm.yaml")
    assert spare.attempt(join).returncode != 0
    assert "cannot pull" in replace(*with_spare, add="cp4").remediation["failure"]
    cluster.import_images(spare)
    run = replace(*with_spare, add="cp4")
    assert (run.code, run.causes) == (0, {"etcd-even-voters"}), run.output
    assert state("cp4") == (["cp1", "cp2", "cp3", "cp4"],) * 3


@pytest.mark.parametrize(
    "moment",
    ["member list | grep -c cp2 | grep -x 0", "member list | grep 192.0.2.12 | grep true"],
    ids=["removed", "learner"],
)
def test_a_host_is_installed_again_under_its_name_and_the_run_is_killed(replace, given, tmp_path, moment):
    reinstall("cp2")
    variables = {**given, "quorate_remove": "cp2", "quorate_add": "cp2", "quorate_report_dir": str(tmp_path)}
    command = playbooks.command("-i", INVENTORY, "quorate.k8s.replace_node", "-e", json.dumps(variables))
    with (tmp_path / "output").open("w") as output:
        first = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        Machine("cp1").run(f"until {ETCDCTL} {moment}; do sleep 0.3; done")
    finally:
        first.kill()
        first.wait()
    Machine("cp2").run("pkill -9 -x kubeadm || true")
    done(replace(remove="cp2", add="cp2"))
    assert state("cp2") == (["cp1", "cp2", "cp3"],) * 3
    again = replace(remove="cp2", add="cp2")
    assert (again.code, again.steps, "changed=1" in again.output) == (0, [], False), again.output

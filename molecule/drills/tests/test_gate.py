"""A user's own reboot playbook, with the gate around its work."""

import json

import pytest

from lab import cluster, faults, playbooks, traffic
from lab.faults.journal import MANIFESTS
from lab.machines import CNI_CONFIG, Machine
from lab.shell import each, wait_until
from lab.topology import BALANCERS, CONTROL_PLANE, HOSTS, INVENTORY

soak = pytest.mark.soak
ENTER, REBOOT, LEAVE = playbooks.ENTER_GATE, playbooks.REBOOT, playbooks.LEAVE_GATE


@pytest.fixture
def maintain(tmp_path, inject):
    def run(hosts, *tasks, serial=1, arguments=(), **variables):
        (tmp_path / "play.yml").write_text(
            json.dumps([{"hosts": hosts, "serial": serial, "gather_facts": False, "tasks": tasks}])
        )
        given = {"quorate_thresholds": playbooks.FORGIVING, **variables}
        return playbooks.play(str(tmp_path / "play.yml"), "-i", INVENTORY, *arguments, **given)

    return run


def boots(names):
    return each(names, lambda name: Machine(name).run("cat /proc/sys/kernel/random/boot_id"))


def lasting_connections(balancer, node):
    """As the node sees them: the balancer may still hold its end of one from before a power cut of an earlier test.

    HAProxy also checks a drained server, so a single look may catch the connection of a check.
    """
    look = f"ss -Htn state established sport 6443 dst {Machine(balancer).address} | awk '{{print $4}}'; sleep 1"
    return set.intersection(*(set(node.run(look).split()) for _ in range(3)))


def leftovers():
    script = "find /run/quorate/lease /var/lib/quorate -type f 2>/dev/null || true"
    return "".join(each(HOSTS, lambda name: Machine(name).run(script)))


@soak
@pytest.mark.parametrize("proxy", ["haproxy", "nginx"])
def test_a_rolling_reboot_fails_no_request(maintain, inject, proxy):
    inject(*["nginx"] * (proxy == "nginx"))
    before = boots(CONTROL_PLANE)
    with traffic.of_every_kind() as tallies:
        run = maintain("control", ENTER, REBOOT, LEAVE)
    print(f"{proxy}: rebooting the control plane failed {tallies}")
    assert run.code == 0, run.output[-5000:]
    assert run.causes == set(), run.output[-5000:]
    assert leftovers() == "", run.output[-5000:]
    assert set(before).isdisjoint(boots(CONTROL_PLANE))
    assert tallies.failures == {}


@soak
def test_the_vip_moves_before_its_holder_reboots(maintain):
    with traffic.flowing() as reads:
        entered = maintain("lb1", ENTER)
        holders = cluster.vip_holders()
        left = maintain("lb1", REBOOT, LEAVE)
    print(f"rebooting the VIP's holder failed {reads} reads: {reads.failures}")
    assert entered.code == 0, entered.output + left.output
    assert holders == ["lb2"], entered.output + left.output
    assert left.code == 0, entered.output + left.output
    assert leftovers() == "", entered.output + left.output
    assert len(reads.failures) <= 4  # only a connection that is open as the VIP moves


@soak
def test_a_keepalived_pod_gives_up_the_vip_and_stays_off_across_the_reboot(maintain, inject):
    inject("vip-in-pods")
    (host,) = cluster.vip_holders(CONTROL_PLANE)
    manifests = f"cd {MANIFESTS}; ls -A; cat *"
    before = Machine(host).run(manifests)
    with traffic.flowing() as reads:
        entered = maintain(host, ENTER, REBOOT)
        assert entered.code == 0, entered.output
        wait_until("it is back", lambda: cluster.answers(Machine(host), "https://127.0.0.1:6443/readyz"))
        assert not Machine(host).succeeds("pgrep -x keepalived")
        left = maintain(host, LEAVE)
    print(f"rebooting a keepalived pod's holder failed {reads} reads: {reads.failures}")
    assert left.code == 0, left.output
    assert left.causes == set(), left.output
    assert leftovers() == "", left.output
    assert Machine(host).run(manifests) == before, left.output
    assert Machine(host).succeeds("pgrep -x keepalived")
    assert len(reads.failures) <= 4


@soak
def test_a_node_that_was_ready_has_to_be_ready_again(maintain, inject):
    """A network plugin's configuration is all that the kubelet asks for."""
    inject("needs-reset")
    node, path = Machine("cp3"), CNI_CONFIG
    network = node.read(path)
    until = "kubectl wait --timeout 60s node/cp3 --for condition=Ready"
    assert maintain("cp3", ENTER).code == 0
    node.run(f"rm {path}; systemctl restart containerd; {until}=false")
    left = maintain("cp3", LEAVE, quorate_gate_timeout=5)
    assert left.code == 2, left.output
    assert "the Node cp3 is not Ready" in left.output, left.output
    node.write(path, network)
    assert maintain("cp3", LEAVE).code == 0
    assert leftovers() == ""


def test_it_holds_the_lock_until_the_host_has_left(maintain):
    host = next(filter(cluster.leads, CONTROL_PLANE))
    node = Machine(host)
    manifest, listed = node.read(f"{MANIFESTS}/kube-apiserver.yaml"), "kubectl get endpointslice kubernetes -o yaml"
    with traffic.of_every_kind() as tallies:
        entered = maintain(host, ENTER)
    assert entered.code == 0, entered.output
    assert cluster.leads(host) is False, entered.output
    assert tallies.failures == {}
    assert node.address not in node.run(listed)
    assert lasting_connections("lb1", node) == set()
    assert [cluster.backends(Machine(name))[host] for name in BALANCERS] == ["DRAIN"] * 2
    repair = playbooks.remediate()
    assert repair.code == 2, repair.output
    assert f"{host} is in maintenance" in repair.output, repair.output
    left = maintain(host, LEAVE)
    assert left.code == 0, left.output
    assert leftovers() == "", left.output
    assert cluster.backends(Machine("lb1"))[host] == "UP", left.output
    assert node.read(f"{MANIFESTS}/kube-apiserver.yaml") == manifest
    assert node.address in node.run(listed)


@soak
def test_a_second_entry_and_a_host_that_does_not_come_back(maintain):
    assert maintain("cp3", ENTER).code == 0
    assert all("cp3 is in maintenance" in maintain(host, ENTER).output for host in ("cp2", "cp3"))
    Machine("cp3").run("systemctl stop kubelet")
    left = maintain("cp3", LEAVE, quorate_gate_timeout=5)
    Machine("cp3").run("systemctl start kubelet")
    assert left.code == 2, left.output
    assert "kubelet is not running" in left.output, left.output
    assert "lease" not in leftovers(), left.output
    assert cluster.backends(Machine("lb1"))["cp3"] == "DRAIN"
    assert maintain("cp3", LEAVE).code == 0
    assert leftovers() == ""


@soak
@pytest.mark.parametrize(
    ("fault", "hosts", "serial", "reason"),
    [
        ("member-down:cp3", "control", 1, "cp1 may not be taken out now: etcd would lose its quorum"),
        ("pinned-worker", "cp1", 1, "the cluster still needs cp1"),
        ("copied-pki:cp2", "cp2", 1, "etcd would not survive a restart"),
        (None, "control", 2, "give the play `serial: 1`"),
    ],
)
def test_it_stops_the_play(maintain, inject, fault, hosts, serial, reason):
    inject(*filter(None, [fault]))
    before = boots(CONTROL_PLANE)
    careless = {"block": [ENTER, REBOOT, LEAVE], "ignore_errors": True, "tags": "patch"}
    run = maintain(hosts, careless, serial=serial, arguments=("--tags", "patch"))
    assert run.code == 2, run.output
    assert reason in run.output, run.output
    assert boots(CONTROL_PLANE) == before, run.output
    assert leftovers() == "", run.output


def test_it_refuses_the_leader_while_the_followers_cannot_reach_each_other(maintain, inject):
    inject("followers-cut")
    host = next(filter(cluster.leads, CONTROL_PLANE))
    run = maintain(host, ENTER)
    assert run.code == 2
    assert "cannot reach each other" in run.output
    assert cluster.leads(host)


@soak
@pytest.mark.parametrize(
    ("fault", "host", "reason"),
    [
        ("standby-closed", "lb1", "lb2 would take 192.0.2.10, and cannot be reached"),
        ("kubelet-stopped:cp2", "cp3", "cp2 is not ready: its kubelet is not running"),
        ("dns-on-one-node", "w1", "the cluster's DNS runs on w1 alone"),
        ("dead-webhook", "cp3", "the cluster does not work now"),
    ],
)
def test_it_refuses_what_a_working_api_hides(maintain, inject, fault, host, reason):
    inject(fault)
    run = maintain(host, ENTER)
    assert run.code == 2
    assert reason in run.remediation["failure"]
    assert leftovers() == ""


@soak
def test_it_refuses_a_host_that_holds_the_endpoint_with_a_proxy_that_it_does_not_know(maintain, inject):
    inject("unknown-proxy")
    run = maintain("lb1", ENTER)
    assert run.code == 2
    assert "what answers there is not known" in run.remediation["failure"]


@soak
def test_a_drain_is_remembered_while_haproxy_does_not_answer(maintain):
    assert maintain("cp3", ENTER).code == 0
    standby, socket = Machine("lb2"), "/run/haproxy/admin.sock"
    standby.run(f"mv {socket} {socket}.away")
    try:
        left = maintain("cp3", LEAVE)
    finally:
        standby.run(f"mv {socket}.away {socket}")
    assert left.code == 2
    assert "apiservers/cp3 is still drained" in left.remediation["failure"]
    assert maintain("cp3", LEAVE).code == 0
    assert cluster.backends(standby)["cp3"] == "UP"
    assert leftovers() == ""


@soak
def test_it_takes_the_vip_back_if_clients_are_lost_by_the_move(maintain, inject):
    """No probe of the standby's own address can show this, so the audit lists the link as unproved."""
    inject("vip-closed-on-standby")
    run = maintain("lb1", ENTER)
    assert run.code == 2
    assert "after the handover, on w1" in run.remediation["failure"]
    assert leftovers() == ""
    wait_until("lb1 has the VIP again", lambda: cluster.vip_holders() == ["lb1"])


@soak
def test_leaving_waits_for_the_cluster_to_work_and_names_what_is_missing(maintain, inject):
    assert maintain("lb2", ENTER).code == 0
    with faults.injected("dead-webhook"):
        left = maintain("lb2", LEAVE, quorate_gate_timeout=5)
    assert left.code == 2
    assert "dead.lab.test" in left.remediation["failure"]
    assert leftovers() == ""


@soak
def test_a_worker_has_left_once_its_kubelet_reports(maintain, inject):
    assert maintain("w1", ENTER, REBOOT, LEAVE).code == 0
    inject("kubelet-stopped:w1")
    left = maintain("w1", LEAVE, quorate_gate_timeout=12)
    assert left.code == 2
    assert "the kubelet of w1 has not reported" in left.remediation["failure"]


@soak
def test_it_does_not_wait_for_an_ingress_pod_that_has_moved(maintain):
    node = Machine("w1")
    node.run(
        "cat > /root/ingress.cfg", stdin="listen web\n  bind :8089\n  timeout client 1m\n  server a 127.0.0.1:8088\n"
    )
    container = {
        "name": "ingress",
        "image": "lab.invalid/busybox:1",
        "command": ["busybox", "chroot", "/host", "/usr/sbin/haproxy", "-db", "-f", "/root/ingress.cfg"],
        "volumeMounts": [{"name": "host", "mountPath": "/host"}],
    }
    spec = {"nodeName": "w1", "containers": [container], "volumes": [{"name": "host", "hostPath": {"path": "/"}}]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ingress"}, "spec": spec}
    cluster.FIRST.run("kubectl create -f -", stdin=json.dumps(pod))
    try:
        wait_until("its proxy runs", lambda: node.succeeds("pgrep -x haproxy"))
        entered = maintain("w1", ENTER)
    finally:
        cluster.FIRST.run("kubectl delete pod ingress --grace-period 1")
    assert entered.code == 0, entered.output
    assert not node.succeeds("pgrep -x haproxy")
    left = maintain("w1", LEAVE, quorate_gate_timeout=20)
    assert left.code == 0, left.output


def cordoned():
    return cluster.FIRST.run("kubectl get nodes --field-selector spec.unschedulable=true -o name").split()


@soak
def test_workloads_are_named_or_evicted_and_a_budget_holds(maintain, inject):
    inject("needs-reset")
    kubectl, on_w1 = cluster.FIRST.run, "kubectl get pods --field-selector spec.nodeName=w1 -l app=web -o name"
    kubectl("kubectl cordon cp1 cp2 cp3; kubectl delete pods -l app=web; kubectl uncordon cp2 cp3")
    kubectl("kubectl wait --for jsonpath={.status.readyReplicas}=2 deployment/web")
    pod = kubectl(on_w1).strip().removeprefix("pod/")
    assert f"default/{pod}" in " ".join(maintain("w1", ENTER, arguments=["--check"]).remediation["summary"])

    kubectl("""kubectl patch pdb web -p '{"spec":{"minAvailable":2}}'""")
    assert (
        f"default/web never lets the pod default/{pod} go"
        in maintain("w1", ENTER, quorate_drain=True).remediation["failure"]
    )
    kubectl(
        "kubectl scale deployment web --replicas 3; kubectl cordon cp2 cp3; kubectl scale deployment web --replicas 9"
    )
    kubectl("""kubectl patch pdb web -p '{"spec":{"minAvailable":5}}'""")
    waited = maintain("w1", ENTER, quorate_drain=True, quorate_drain_timeout=5)
    assert f"the pod default/{pod} is still there: The disruption budget web needs 5" in waited.remediation["failure"]
    assert "node/w1" not in cordoned()

    kubectl("""kubectl patch pdb web -p '{"spec":{"minAvailable":1}}'; kubectl uncordon cp2 cp3""")
    kubectl("kubectl scale deployment web --replicas 2; kubectl rollout status deployment web")
    assert maintain("w1", ENTER, quorate_drain=True).code == 0
    assert cordoned() == ["node/cp1", "node/w1"]
    assert kubectl(on_w1) == ""
    for host in ("w1", "cp1"):
        run = maintain(host, ENTER, LEAVE, quorate_drain=True)
        assert run.code == 0, run.output[-5000:]
    assert cordoned() == ["node/cp1"]

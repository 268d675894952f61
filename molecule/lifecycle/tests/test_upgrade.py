"""From the previous release to the present one, under traffic."""

import json
from contextlib import contextmanager

import pytest

from lab import cluster, releases, traffic
from lab.cluster import FIRST
from lab.machines import Machine
from lab.shell import each, wait_until
from lab.topology import CONTROL_PLANE, KUBERNETES, NODES, PREVIOUS_KUBERNETES

soak = pytest.mark.soak
PATCH = "/etc/kubernetes/patches/kube-apiserver+json.json"
ADDING = [{"op": "add", "path": "/spec/containers/0/command/-", "value": "--event-ttl=3h"}]
HELD = "kubeadm\nkubectl\nkubelet\n"
CORDONED = "kubectl get nodes --field-selector spec.unschedulable=true -o name"


@pytest.fixture
def previous(given):
    releases.create_previous()


def on_each(script, hosts=NODES):
    return each(hosts, lambda name: Machine(name).run(script).strip())


def kubelets():
    return FIRST.run("kubectl get nodes -o jsonpath='{.items[*].status.nodeInfo.kubeletVersion}'").split()


def require_upgraded():
    assert kubelets() == [f"v{KUBERNETES}"] * 4
    assert on_each("kubeadm version -o short") == [f"v{KUBERNETES}"] * 4
    images = FIRST.run("kubectl -n kube-system get pods -o jsonpath='{.items[*].spec.containers[*].image}'")
    assert PREVIOUS_KUBERNETES not in images
    assert images.count(f"etcd:{releases.NEXT_ETCD_TAG}") == 3
    assert "endpoint-reconciler-type" not in "".join(on_each("cat /etc/kubernetes/manifests/*", CONTROL_PLANE))


@contextmanager
def measured(what):
    """The workload's pods go on serving for a moment after their eviction, as those of any real one have to."""
    FIRST.run(
        """kubectl patch deployment web -p '{"spec":{"template":{"spec":{"terminationGracePeriodSeconds":4}}}}'"""
    )
    FIRST.run("kubectl rollout status deployment web --timeout 90s")
    with traffic.of_every_kind() as tallies, traffic.to_the_workload() as web:
        yield tallies, web
    print(f"{what} failed {tallies}, and {web} to the workload", tallies.failures.get("pod", [])[:3], web.failures[:3])


def test_a_node_that_is_behind_is_brought_up_to_date(play, done, upgrading):
    """As after a run that was cut off. A whole upgrade takes too long for CI."""
    node = Machine("cp2")
    releases.install_previous_packages(node)
    node.write(PATCH, json.dumps(ADDING))
    # Another release gives the static pods new ids, and so replaces them.
    old = node.run("pidof etcd kube-apiserver; systemctl restart kubelet").split()
    wait_until("the old pods have ended", lambda: not any(node.path(f"/proc/{pid}").exists() for pid in old))
    wait_until("its Node has the old version", lambda: f"v{PREVIOUS_KUBERNETES}" in kubelets())
    cluster.wait_healthy()
    upgrading["upgrade_configuration"]["node"]["etcdUpgrade"] = False
    run = done(play("upgrade", **upgrading))
    assert {host for host, _ in run.steps} == {"cp2"}
    assert kubelets() == [f"v{KUBERNETES}"] * 4
    assert node.run("apt-mark showhold") == HELD
    assert "--event-ttl=3h" in node.run("pgrep -af '^kube-apiserver'")
    assert "reconciler" not in node.run("pgrep -af '^kube-apiserver'")
    assert FIRST.run(CORDONED) == ""


@soak
def test_from_apt_beside_the_upgrade_by_the_book(previous, play, done, kept, upgrading):
    FIRST.run("kubectl cordon cp3")
    with measured("an upgrade from apt") as (tallies, web):
        run = play("upgrade", **upgrading)
    done(run)
    require_upgraded()
    kept(tallies)
    assert on_each("apt-mark showhold") == [HELD.strip()] * 4
    assert FIRST.run(CORDONED) == "node/cp3\n"
    assert done(play("upgrade", **upgrading)).steps == []

    releases.create_previous()
    with measured("the upgrade by the book") as (by_the_book, _):
        upgrade_by_the_book(upgrading["upgrade_configuration"])
    assert by_the_book.failures
    assert tallies.failures == {}
    assert web.failures == []


def upgrade_by_the_book(configuration):
    document = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "UpgradeConfiguration", **configuration}
    install = "apt-get install -y --allow-change-held-packages"
    for machine in map(Machine, NODES):
        machine.write("/root/upgrade.yaml", json.dumps(document))
        command = f"apply v{KUBERNETES} --yes" if machine == FIRST else "node"
        machine.run(f"apt-get update; {install} kubeadm")
        assert machine.attempt(f"kubeadm upgrade {command} --config /root/upgrade.yaml", 900).returncode == 0
        FIRST.run(f"kubectl drain {machine.name} --ignore-daemonsets --timeout 120s")
        machine.run(f"{install} kubelet kubectl; systemctl daemon-reload; systemctl restart kubelet; sleep 20")
        FIRST.run(f"kubectl uncordon {machine.name}")
        cluster.wait_healthy()


@soak
def test_the_plan_names_every_obstacle_and_changes_nothing(previous, play, upgrading):
    def refusal(**variables):
        run = play("upgrade", **upgrading | variables)
        assert run.code == 2
        return " ".join(run.output.split())

    assert "would be a downgrade" in refusal(version="1.33.1")
    assert "no minor version can be skipped" in refusal(version="1.35.0")
    assert "apt has no kubeadm 1.34.99" in refusal(version="1.34.99")
    assert f"is not kubeadm {KUBERNETES}" in refusal(binaries_dir=f"{releases.ON_NODES}/{PREVIOUS_KUBERNETES}")
    assert "imagePullPolicee" in refusal(upgrade_configuration={"apply": {"imagePullPolicee": "Never"}})

    gate = {"name": "feature-gates", "value": "PDBUnhealthyPodEvictionPolicy=true"}  # locked in 1.31, and gone in 1.34
    cluster.reconfigure(lambda stored: stored.update(scheduler={"extraArgs": [gate]}))
    Machine("cp2").run(
        "sed -i '/- kube-controller-manager/a\\    - --profiling=false' /etc/kubernetes/manifests/kube-c*"
    )
    Machine("w1").run(
        "echo 'maxPods: 50' >>/var/lib/kubelet/config.yaml; "
        "echo KUBELET_EXTRA_ARGS=--feature-gates=DevicePluginCDIDevices=true >/etc/default/kubelet; "
        "systemctl restart kubelet"
    )
    Machine("cp3").run(f"ctr -n k8s.io images rm lab.invalid/kube-apiserver:v{KUBERNETES}")
    FIRST.run("""kubectl patch pdb web -p '{"spec":{"minAvailable":2}}'""")
    cluster.wait_healthy()
    disk = "find /etc /usr/bin /var/lib/apt /var/lib/dpkg -type f -printf '%p %T@\\n' | sort; ls -A /var/lib"
    before = on_each(disk)
    run = play("upgrade", "--check", **upgrading)
    plan = " ".join(run.remediation["summary"])
    print(run.output[run.output.index("To 1.") :][:6000])
    assert run.code == 2
    assert "unrecognized feature gate: PDBUnhealthyPodEvictionPolicy" in plan
    assert "on cp2, kubeadm would erase local edits of kube-controller-manager: --profiling." in plan
    assert "on w1, kubeadm would erase local edits of the kubelet's maxPods." in plan
    assert "on w1, in a trial start, the kubelet ended" in plan
    assert "on cp3, the flags of kube-apiserver are not checked yet" in plan
    assert "the disruption budget default/web never lets" in plan
    assert "cannot be taken back" in plan
    assert plan.count("Stops the upgrade") == 5
    assert on_each(disk) == before

"""Asking a new release what it would do, and installing it from a folder, from apt or from dnf."""

import json
import os

import pytest

from plugins.module_utils._protocol import targets
from plugins.module_utils._protocol.edits import SetFlag
from plugins.module_utils._protocol.requests import Settle, SurveyUpgrade
from tests.support.fakes import hosts, kubeadm
from tests.support.fakes.apiserver import KUBEADM_CONFIG, SYSTEM, ApiServer
from tests.support.fakes.hosts import apply, ask, control_plane, done, new_node
from tests.support.fakes.kubelet import MANIFESTS
from tests.support.fakes.machine import OWN, PEERS
from tests.support.fakes.releases import BROKEN, FOLDER, NEW, OLD, PROGRAMS, Apt, Dnf, Release, installed, put_program
from tests.support.fakes.root import read, tree, write
from tests.support.fakes.sweep import sweep, sweeps
from tests.support.fakes.system import FakeSystem
from tests.support.fakes.systemd import Systemd
from tests.support.fakes.tools import Containerd

pytestmark = pytest.mark.usefixtures("root")

CONFIG, KUBECONFIG = "/var/lib/kubelet/config.yaml", "/etc/kubernetes/kubelet.conf"
PODS = ("etcd", "kube-apiserver", "kube-scheduler")
#: What is copied beside a program, and then takes its place.
COPIES = [f"/usr/bin/.{name}.quorate" for name in PROGRAMS]
from_everywhere = pytest.mark.parametrize("manager", [None, Apt, Dnf], ids=["folder", "apt", "dnf"])


def upgradable(machine, manager=None, *flags):
    write(CONFIG, f"staticPodPath: {MANIFESTS}\n")
    write(KUBECONFIG, hosts.kubeconfig(f"https://{PEERS[0]}:6443"))
    api, stored = machine[ApiServer], f"{kubeadm.CONFIGURATION}kubernetesVersion: v{OLD}\n"
    api.put(f"{SYSTEM}/configmaps/kubelet-config", {"data": {"kubelet": read(CONFIG)}})
    api.put(KUBEADM_CONFIG, {"data": {"ClusterConfiguration": stored}})
    machine[Systemd].add("kubelet", ["/usr/bin/kubelet", f"--config={CONFIG}", f"--kubeconfig={KUBECONFIG}", *flags])
    machine.run(["systemctl", "restart", "kubelet"])
    Release(machine)
    if manager:
        manager(machine)
    return machine


def worker(manager=None, *flags):
    return upgradable(new_node(), manager, *flags)


def folder_for(manager):
    return "" if manager else FOLDER


def kubeadm_upgrade(manager=None, command="node", **section):
    return apply(targets.KubeadmUpgrade(NEW, folder_for(manager), command, {command: section}))


def kubelet_upgrade(manager=None, version=NEW):
    return apply(targets.UpgradeKubelet(version, folder_for(manager)))


def survey(manager=None, version=NEW, patches="", **configuration):
    return SurveyUpgrade(version, folder_for(manager), "cp1", configuration, patches)


def added_flag(flag):
    return json.dumps([{"op": "add", "path": "/spec/containers/0/command/-", "value": flag}])


# kubeadm


@sweeps(targets.KubeadmUpgrade)
def test_kubeadm_upgrades_the_control_plane_with_the_hosts_patches():
    machine = upgradable(control_plane())
    write("/etc/kubernetes/patches/kube-scheduler+json.json", added_flag("--v=2"))
    sweep(machine, kubeadm_upgrade(command="apply"), may_edit=COPIES)
    assert machine[Release].upgraded == f"{NEW} upgrade apply v{NEW} --yes"
    assert machine.flag("kube-scheduler", "v") == "2"
    assert installed("kubelet") == OLD


@pytest.mark.parametrize("manager", [Apt, Dnf])
def test_kubeadm_comes_from_a_package_and_stays_held(manager):
    machine = worker(manager)
    done(machine, kubeadm_upgrade(manager))
    assert machine[Release].upgraded == f"{NEW} upgrade node"
    assert machine[manager].held == manager.HELD


def test_a_named_folder_of_patches_replaces_the_usual_ones():
    machine, request = worker(), kubeadm_upgrade(patches={"directory": "/opt/patches"})
    assert "this host has no folder /opt/patches" in ask(machine, request).refused
    write("/etc/kubernetes/patches/etcd.yaml", "usual")
    write("/opt/patches/kubeletconfiguration.yaml", "named")
    done(machine, request)
    assert machine[Release].patches == {"kubeletconfiguration.yaml": "named"}


def test_the_api_server_stays_out_of_the_service_until_the_node_is_back():
    machine = upgradable(control_plane())
    done(machine, apply(targets.EnterMaintenance({}, 6443, "cp1", [], targets.Component("kube-apiserver", None))))
    done(machine, kubeadm_upgrade())
    done(machine, kubelet_upgrade())
    assert OWN not in machine[ApiServer].listed()
    done(machine, apply(targets.LeaveMaintenance()))
    machine.wait(11)
    assert OWN in machine[ApiServer].listed()
    assert f"kube-apiserver:{NEW}" in read(f"{MANIFESTS}/kube-apiserver.yaml")
    assert machine.flag("kube-apiserver", "endpoint-reconciler-type") is None


def test_a_control_plane_that_does_not_come_back_fails_the_step():
    machine = upgradable(control_plane())
    machine[Release].flags["kube-apiserver"].append("--broken=1")
    assert ask(machine, kubeadm_upgrade()).refused == "after 30 s, kube-apiserver is not running"


# The kubelet


@from_everywhere
@sweeps(targets.UpgradeKubelet)
def test_the_kubelet_is_upgraded_and_its_hold_outlasts_any_fault(manager):
    machine = worker(manager)
    sweep(machine, kubelet_upgrade(manager), may_edit=COPIES)
    assert machine[Release].kubelet == NEW
    assert installed("kubectl") == NEW
    assert installed("kubeadm") == OLD
    assert not manager or machine[manager].held == manager.HELD


@from_everywhere
def test_a_kubelet_that_does_not_start_is_put_back(manager):
    machine = worker(manager)
    put_program(f"{FOLDER}/kubelet", BROKEN)
    if manager:
        machine[manager].offered[NEW] = BROKEN
    reply = ask(machine, kubelet_upgrade(manager))
    assert reply.refused == f"after 30 s, the kubelet is not running. The kubelet {OLD} was put back"
    assert machine[Release].kubelet == OLD
    assert machine.running("kubelet")
    assert not manager or machine[manager].held == manager.HELD


def test_it_is_said_if_the_repository_no_longer_has_the_old_kubelet():
    machine = worker(Apt)
    machine[Apt].offered = {NEW: BROKEN}
    assert f"Putting {OLD} back failed too: apt has no kubelet {OLD}" in ask(machine, kubelet_upgrade(Apt)).refused
    assert done(machine, Settle()).answer.steps == []
    assert machine[Apt].held == Apt.HELD


# The survey


@from_everywhere
@sweeps(SurveyUpgrade)
def test_a_workers_survey_installs_nothing(manager):
    machine = worker(manager)
    write(CONFIG, f"{read(CONFIG)}maxPods: 50\nresolvConf: /etc/resolv.conf\npodPidsLimit: 9\n")
    write("/etc/kubernetes/patches/kubeletconfiguration.yaml", "podPidsLimit: 9\n")
    before = tree()
    found = sweep(machine, survey(manager)).answer
    assert found.rejected == []
    assert found.kubelet_edits == ["maxPods"]
    assert found.patches == ["kubeletconfiguration.yaml"]
    assert found.has_cgroup_v1
    assert tree() == before


def test_a_control_planes_survey_compares_and_tries_the_new_manifests():
    machine = upgradable(control_plane())
    edit = SetFlag("event-ttl", "2h", None, f"{MANIFESTS}/kube-apiserver.yaml", None, True)
    done(machine, apply(targets.Component("kube-apiserver", None), edit))
    machine[Release].flags["kube-scheduler"].append("--unknown=1")
    machine[Containerd].images = {f"images.test/{name}:{NEW}" for name in PODS[1:]}
    machine[ApiServer].metrics = 'apiserver_requested_deprecated_apis{removed_release="1.34",resource="a"} 1\n'
    found = sweep(machine, survey(), succeeded=lambda other: other[Containerd].mounted).answer
    assert found.images == [f"images.test/kube-proxy:v{NEW}"]
    assert found.manifests["kube-apiserver"].dropped_flags == ["event-ttl"]
    assert found.manifests["etcd"].untried == f"images.test/etcd:{NEW} is not pulled yet"
    assert found.rejected == ['in a trial start, kube-scheduler ended with "Error: unknown flag: --unknown"']
    assert found.deprecated_apis == [{"removed_release": "1.34", "resource": "a"}]
    assert machine[Containerd].mounted is None


def test_a_flag_that_the_new_kubelet_rejects():
    (said,) = done(worker(None, "--unknown=1"), survey()).answer.rejected
    assert "unknown flag: --unknown" in said


@pytest.mark.parametrize(
    ("manager", "asked", "reason"),
    [
        (None, survey(version="1.34.4"), f"{FOLDER}/kubeadm is not kubeadm 1.34.4: it is {NEW}"),
        (Apt, survey(Apt, "1.35.0"), f"apt has no kubeadm 1.35.0; its newest is {NEW}-1.1"),
        (Dnf, survey(Dnf, "1.35.0"), "dnf failed: Error: Unable to find a match: kubeadm-1.35.0"),
        (None, survey(Apt), "set quorate_binaries_dir"),
        (None, survey(node={"typo": 1}), 'quorate_upgrade_configuration: unknown field "node.typo"'),
        (None, survey(patches="/opt/patches"), "this host has no folder /opt/patches"),
    ],
)
def test_what_the_survey_refuses(manager, asked, reason):
    assert reason in ask(worker(manager), asked).refused


def test_a_program_that_the_folder_lacks_is_named():
    machine = worker()
    os.unlink(f"{FOLDER}/kubectl")
    assert f"{FOLDER}/kubectl is missing" in ask(machine, survey()).refused


def test_an_image_store_that_is_full_is_not_taken_for_a_missing_one(monkeypatch):
    monkeypatch.setattr(FakeSystem, "free_bytes", lambda _, path: 0 if path == "/var/lib/containerd" else 2**40)
    assert done(worker(), survey()).answer.free_for_images == 0

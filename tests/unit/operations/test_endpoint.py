"""Moving the endpoint: trying it, kube-proxy's rollout, and the search for users of the old one."""

import pytest

from plugins.module_utils._protocol import targets
from plugins.module_utils._protocol.edits import SetServer
from plugins.module_utils._protocol.requests import FindUsers, Rehearse
from tests.support.fakes import hosts
from tests.support.fakes.apiserver import KUBE_PROXY, KUBEADM_CONFIG, SYSTEM, ApiServer
from tests.support.fakes.controllers import Controllers
from tests.support.fakes.hosts import apply, ask, control_plane, done, kubeconfig, plain_host
from tests.support.fakes.machine import OWN, VIP
from tests.support.fakes.root import read, write
from tests.support.fakes.sweep import sweep, sweeps

pytestmark = pytest.mark.usefixtures("root")

OLD, NEW, KUBELET = f"https://{OWN}:6443", f"https://{VIP}:6443", "/etc/kubernetes/kubelet.conf"
TRIAL = targets.TryEndpoint(KUBELET, NEW)
ROLLOUT = apply(targets.PublishedKubeconfig(["configmap/kube-system/kube-proxy"], awaits_rollout=True), SetServer(NEW))


@sweeps(targets.TryEndpoint)
def test_an_endpoint_is_tried_and_nothing_is_written():
    write(KUBELET, kubeconfig(OLD))
    sweep(plain_host(), apply(TRIAL))
    assert read(KUBELET) == kubeconfig(OLD)


def test_one_that_does_not_answer_is_refused_in_the_rehearsal_too():
    machine = plain_host()
    assert ask(machine, apply(TRIAL)).refused == f"cannot read {KUBELET}"
    write(KUBELET, kubeconfig(OLD))
    machine[ApiServer].has_standby = False
    (outcome,) = done(machine, Rehearse([hosts.change(TRIAL)], {})).answer.outcomes
    assert f"cannot use {VIP}:6443 from this host" in outcome.refused
    assert ask(machine, apply(TRIAL)).refused == outcome.refused


@pytest.fixture
def controllers(root):
    found = Controllers(control_plane())
    found.add_kube_proxy(kubeconfig(OLD))
    return found


def test_kube_proxy_is_seen_to_run_anew_on_every_node(controllers):
    done(controllers.machine, ROLLOUT)
    status = controllers.api.objects[KUBE_PROXY]["status"]
    assert status["observedGeneration"] == 2
    assert status["updatedNumberScheduled"] == 3


@sweeps(targets.PublishedKubeconfig)
def test_its_rollout_may_be_cut_off(controllers):
    assert f"+    server: {NEW}" in sweep(controllers.machine, ROLLOUT).answer.diff


def test_a_rollout_that_is_stuck_is_put_back(controllers):
    controllers.unusable_server = NEW
    reason = "after 30 s, kube-proxy runs anew on only 0 of 3 nodes. The host was put back as it was"
    assert ask(controllers.machine, ROLLOUT).refused == reason
    assert controllers.api.objects[f"{SYSTEM}/configmaps/kube-proxy"]["data"] == {"kubeconfig.conf": kubeconfig(OLD)}


def test_an_error_of_the_api_during_the_rollout_is_waited_out(controllers, monkeypatch):
    def tick(roll=controllers.tick):
        roll()
        is_halfway = controllers.api.objects[KUBE_PROXY]["status"]["updatedNumberScheduled"] == 1
        controllers.api.refusals = {"/daemonsets/": (429, "too many requests")} if is_halfway else {}

    monkeypatch.setattr(controllers, "tick", tick)
    assert ask(controllers.machine, ROLLOUT).refused == ""


def put(api, path, **content):
    namespace, _, name = path.split("/")[-3:]
    api.put(path, {"metadata": {"namespace": namespace, "name": name}, **content})


@sweeps(FindUsers)
def test_the_users_of_the_old_endpoint_are_found():
    machine = control_plane()
    api = machine[ApiServer]
    write("/home/ada/.kube/config", kubeconfig(OLD))
    write("/root/.kube/config", kubeconfig(NEW))
    write("/etc/kubernetes/other.conf", "[not: a kubeconfig")
    put(api, KUBEADM_CONFIG, data={"ClusterConfiguration": OWN})
    put(api, f"{SYSTEM}/configmaps/cni", data={"config": f"hosts:\n{OWN}\n"})
    put(api, f"{SYSTEM}/configmaps/longer", data={"host": f"{OWN}1"})
    put(api, "/apis/apps/v1/namespaces/shop/deployments/agent", spec={"args": [f"--server={OLD}"]})
    found = sweep(machine, FindUsers([f"{OWN}:6443"], in_cluster=True)).answer.found
    assert found == ["/home/ada/.kube/config", "the ConfigMap kube-system/cni", "the Deployment shop/agent"]
    assert done(machine, FindUsers([f"{OWN}:6443"], in_cluster=False)).answer.found == found[:1]


def test_every_page_of_a_long_list_is_searched():
    machine = control_plane()
    put(machine[ApiServer], KUBEADM_CONFIG)
    for number in range(201):
        put(machine[ApiServer], f"{SYSTEM}/configmaps/map-{number:03}", data={"host": OWN})
    assert len(done(machine, FindUsers([f"{OWN}:6443"], in_cluster=True)).answer.found) == 201

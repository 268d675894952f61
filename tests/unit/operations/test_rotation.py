"""A rotation's operations. tests/unit/host/test_authorities.py makes the keys with the real openssl."""

import base64
import glob
import json
from dataclasses import replace

import pytest

from plugins.module_utils._edits import encryption
from plugins.module_utils._formats import pem, rotation
from plugins.module_utils._formats.encryption import key
from plugins.module_utils._protocol import rotation as protocol
from plugins.module_utils._protocol.edits import Terms
from tests.support.fakes import apiserver, hosts
from tests.support.fakes.apiserver import SYSTEM, ApiServer
from tests.support.fakes.etcd import Etcd
from tests.support.fakes.hosts import apply, ask, control_plane, done, pair
from tests.support.fakes.kubelet import MANIFESTS, manifest
from tests.support.fakes.machine import Program, answer
from tests.support.fakes.root import read, write
from tests.support.fakes.sweep import sweep, sweeps

pytestmark = pytest.mark.usefixtures("root")

CA, CA_KEY, ADMIN = "/etc/kubernetes/pki/ca.crt", "/etc/kubernetes/pki/ca.key", "/etc/kubernetes/admin.conf"
OLD, NEW = pair("ca"), pair("new")
KEYS = [pem.certificate_key(one.pem) for one in (OLD, NEW)]
STATE = {"kind": rotation.KIND, "schema": 1, "name": "ca", "id": "1", "serial": 1, "stage": "begun", "reached": {}}
STATE |= {"is_complete": False, "is_rollback": False, "old": OLD.pem, "new": NEW.pem, "cross_signed": ""}
SWITCHING = [protocol.SetTrust(CA, False, [NEW.pem, OLD.pem], KEYS), protocol.UseKey(CA_KEY, "ca", "new")]
TOKEN = "/var/lib/kubelet/pods/1234/volumes/kubernetes.io~projected/kube-api-access-a/token"


def node():
    machine = control_plane()
    write(CA, OLD.pem)
    write(CA_KEY, OLD.key_pem)
    return machine


def holder():
    machine = node()
    write(rotation.state_path("ca"), json.dumps(STATE))
    write(rotation.key_path("ca", "old"), OLD.key_pem)
    write(rotation.key_path("ca", "new"), NEW.key_pem)
    return machine


def token(key_id):
    return base64.urlsafe_b64encode(json.dumps({"kid": key_id}).encode()).decode().rstrip("=") + ".claims.signature"


def pod(name, started, **metadata):
    volumes = [{"projected": {"sources": [{"serviceAccountToken": {}}]}}]
    status = {"containerStatuses": [{"state": {"running": {"startedAt": started}}}]}
    spec = {"volumes": volumes, "hostNetwork": True}
    return {"metadata": {"namespace": "kube-system", "name": name, **metadata}, "spec": spec, "status": status}


@sweeps(protocol.BeginRotation)
def test_the_keys_are_made_before_the_state_is_written():
    terms = Terms("cp1", {"certificate": OLD.pem, "key_path": CA_KEY, "has_key_id": True}, "", "")
    request = apply(
        protocol.BeginRotation(STATE, CA_KEY, ["EC", "P-256"]), protocol.NewAuthority(terms, "", [["CN", "b"]])
    )
    probes = [rotation.probe_path("ca", side) for side in ("old", "new")]
    sweep(node(), request, may_edit=probes)
    assert read(rotation.key_path("ca", "old")) == OLD.key_pem
    assert read(rotation.key_path("ca", "new")) == NEW.key_pem
    assert read(CA_KEY) == OLD.key_pem


@sweeps(protocol.MakeTransportKey, protocol.EncryptRotation)
def test_the_keys_leave_a_host_only_encrypted():
    machine = holder()
    (recipient,) = sweep(machine, protocol.MakeTransportKey()).answer.texts
    (text,) = sweep(machine, protocol.EncryptRotation("ca", recipient)).answer.texts
    assert "PRIVATE" not in text


@sweeps(protocol.CopyRotation)
def test_the_keys_arrive():
    secrets = dict.fromkeys(rotation.secret_paths("ca"), NEW.key_pem)
    text = json.dumps({"secrets": secrets, "state": STATE}).encode().hex()
    sweep(node(), apply(protocol.CopyRotation("ca", "cp2"), protocol.Encrypted(text)))
    assert json.loads(read(rotation.state_path("ca"))) == STATE
    assert read(rotation.key_path("ca", "new")) == NEW.key_pem


@sweeps(protocol.RecordStage)
def test_the_keys_of_a_finished_rotation_are_moved_aside():
    sweep(holder(), apply(protocol.RecordStage([{**STATE, "stage": "finished", "is_complete": True}], ["ca"])))
    assert glob.glob(f"{rotation.FOLDER}/ca/*") == [rotation.state_path("ca")]
    assert list(map(read, glob.glob("/var/lib/quorate/retired/**/old.key", recursive=True))) == [OLD.key_pem]


@sweeps(protocol.RotateFiles)
def test_files_are_written_and_the_kubelet_is_restarted():
    machine = holder()
    write(ADMIN, hosts.kubeconfig("https://192.0.2.11:6443"))
    old, edit = machine.running("kubelet"), protocol.SetTrust(ADMIN, True, [NEW.pem, OLD.pem], KEYS)
    reply = sweep(machine, apply(protocol.RotateFiles(["ca"], ["kubelet"], [], [ADMIN], "cp1"), *SWITCHING, edit))
    assert read(CA) == NEW.pem + OLD.pem
    assert read(CA_KEY) == NEW.key_pem
    assert base64.b64encode(read(CA).encode()).decode() in read(ADMIN)
    assert machine.running("kubelet") != old
    assert reply.answer.diff == ""


RESTARTING = protocol.RotateFiles(["ca"], ["etcd", "kube-apiserver", "kube-scheduler"], [], [], "cp1")


def test_each_program_is_restarted_once_and_etcd_hands_over_first():
    machine = holder()
    last = machine.running("kube-scheduler")["pid"]
    done(machine, apply(RESTARTING, *SWITCHING))
    assert [machine.running(name)["pid"] - last for name in RESTARTING.restarts] == [1, 2, 3]
    assert machine[Etcd].elections == 0


def test_a_proof_that_fails_puts_the_files_back():
    machine = holder()
    write(rotation.probe_path("ca", "old"), "")
    refused = ask(
        machine, apply(RESTARTING, *SWITCHING, protocol.ProveClient("kube-apiserver", "ca", "old", False))
    ).refused
    assert "was not seen to refuse a client of the old CA" in refused
    assert refused.endswith("The host was put back as it was")
    assert read(CA) == OLD.pem
    assert read(CA_KEY) == OLD.key_pem
    assert all(map(machine.running, RESTARTING.restarts))


def test_a_key_that_is_not_the_rotations_is_not_overwritten():
    machine = holder()
    write(CA_KEY, pair("other").key_pem)
    assert "is neither the old key" in ask(machine, apply(RESTARTING, *SWITCHING)).refused


def test_the_file_that_the_controller_manager_signs_with_keeps_one_ca():
    machine, name = holder(), "kube-controller-manager"
    write(f"{MANIFESTS}/{name}.yaml", manifest(name, f"--cluster-signing-cert-file={CA}"))
    assert "cannot have two CAs" in ask(machine, apply(replace(RESTARTING, restarts=[]), *SWITCHING)).refused


@sweeps(protocol.PublishTrust)
def test_a_withdrawn_ca_leaves_the_config_maps_and_others_stay():
    machine, other = control_plane(), pair("other").pem
    api, authentication = machine[ApiServer], f"{SYSTEM}/configmaps/extension-apiserver-authentication"
    api.put(
        authentication, {"data": {"client-ca-file": OLD.pem + other + NEW.pem, "requestheader-client-ca-file": other}}
    )
    api.put(
        info := "/api/v1/namespaces/kube-public/configmaps/cluster-info",
        {"data": {"kubeconfig": hosts.kubeconfig("a")}},
    )
    sweep(machine, apply(protocol.PublishTrust([NEW.pem], KEYS)))
    assert api.objects[authentication]["data"] == {
        "client-ca-file": NEW.pem + other,
        "requestheader-client-ca-file": other,
    }
    assert base64.b64encode(NEW.pem.encode()).decode() in api.objects[info]["data"]["kubeconfig"]
    api.put(
        "/api/v1/namespaces/a/configmaps/kube-root-ca.crt",
        {"metadata": {"namespace": "a"}, "data": {"ca.crt": OLD.pem}},
    )
    assert "in the namespace a" in ask(machine, apply(protocol.PublishTrust([NEW.pem], KEYS))).refused


@sweeps(protocol.RestartAddons)
def test_only_an_addon_with_an_older_pod_is_restarted():
    machine = control_plane()
    api = machine[ApiServer]
    status = {"observedGeneration": 99, "desiredNumberScheduled": 1, "updatedNumberScheduled": 1}
    api.put(apiserver.KUBE_PROXY, {"metadata": {"generation": 1}, "spec": {"a": 1}, "status": status})
    api.put(
        f"{SYSTEM}/pods/kube-proxy-a", pod("kube-proxy-a", "2030-01-02T00:00:00Z", labels={"k8s-app": "kube-proxy"})
    )
    done(machine, apply(protocol.RestartAddons("2030-01-01T00:00:00Z")))
    assert "template" not in api.objects[apiserver.KUBE_PROXY]["spec"]
    sweep(machine, apply(protocol.RestartAddons("2030-01-03T00:00:00Z")))
    assert "template" in api.objects[apiserver.KUBE_PROXY]["spec"]


class TokenVolume(Program):
    def started(self, process):
        if process["component"] == "kubelet":
            write(TOKEN, token("new"))


@sweeps(protocol.RefreshTokens)
def test_old_tokens_are_replaced_and_pods_get_time_to_read_them():
    machine = control_plane()
    write(TOKEN, token("old"))
    assert (
        "the pod with the uid 1234" in ask(machine, apply(protocol.RefreshTokens("old", is_last_chance=True))).refused
    )
    TokenVolume(machine)
    sweep(machine, apply(protocol.RefreshTokens("old", is_last_chance=True)))
    assert read(TOKEN) == token("new")
    assert machine.time() - machine.running("kubelet")["started"] >= 75


class Storage(Program):
    """The API's discovery, and a patch that stores a Secret under the first key."""

    writes = "k8s:enc:aescbc:v1:new:"

    def serve(self, target, method, path, body):
        if path == "/apis":
            return answer(200, {"groups": []})
        if path == "/api/v1":
            names = ("secrets", "configmaps", "secrets/status")
            return answer(200, {"resources": [{"name": name, "verbs": ["list", "patch"]} for name in names]})
        if method == "PATCH" and "/secrets/" in path:
            self.machine[Etcd].values[f"/registry/secrets/kube-system/{path.rpartition('/')[2]}"] = self.writes
            return answer(200)
        return None


def encrypting(resources="secrets"):
    machine, path = control_plane(), "/etc/kubernetes/encryption.yaml"
    machine.programs.insert(0, Storage(machine))
    machine.programs.pop()
    keys = [key("aescbc", "new", "a"), key("aescbc", "old", "b"), key("identity", "")]
    write(path, encryption.spelled([{"resources": [resources], "keys": keys}]))
    flags = (*apiserver.FLAGS, f"--encryption-provider-config={path}")
    write(f"{MANIFESTS}/kube-apiserver.yaml", manifest("kube-apiserver", *flags))
    machine.wait(3)
    machine[ApiServer].put(f"{SYSTEM}/secrets/a", {})
    values = ("k8s\0plain", "k8s:enc:aescbc:v1:old:", Storage.writes)
    machine[Etcd].values = {f"/registry/secrets/kube-system/{name}": value for name, value in zip("abc", values)}
    return machine


@sweeps(protocol.RewriteEncrypted)
def test_every_secret_ends_under_the_new_key():
    machine = encrypting()
    assert sweep(machine, apply(protocol.RewriteEncrypted("new"))).notes == ["etcd has all 3 secrets under the key new"]
    assert set(machine[Etcd].values.values()) == {Storage.writes}


def test_what_etcd_does_not_show_under_the_new_key_is_no_success():
    machine = encrypting()
    machine[Storage].writes = "k8s:enc:aescbc:v1:old:"
    assert "etcd still has 2 secrets under another key" in ask(machine, apply(protocol.RewriteEncrypted("new"))).refused
    machine[Etcd].values = {}
    assert "were not found in etcd" in ask(machine, apply(protocol.RewriteEncrypted("new"))).refused


def test_an_object_that_the_api_does_not_serve_keeps_the_old_key_in_place():
    machine, unserved = encrypting("*.*"), "/registry/example.com/widgets/n/a"
    machine[Etcd].values["/registry/configmaps/kube-system/a"] = Storage.writes
    assert not ask(machine, apply(protocol.RewriteEncrypted("new"))).refused
    machine[Etcd].values[unserved] = "k8s:enc:aescbc:v1:old:"
    assert f"etcd has {unserved} under the key" in ask(machine, apply(protocol.RewriteEncrypted("new"))).refused


@sweeps(protocol.FindDependents)
def test_dependents_are_found():
    machine, owners = control_plane(), [{"kind": "DaemonSet", "name": "cni"}]
    write("/root/.kube/config", hosts.kubeconfig("https://api"))
    for name, started in (("cni-a", "2030-01-01T00:00:00Z"), ("cni-b", "2030-01-03T00:00:00Z")):
        machine[ApiServer].put(f"{SYSTEM}/pods/{name}", pod(name, started, ownerReferences=owners))
    for name in ("old", "new"):
        data = {"token": base64.b64encode(token(name).encode()).decode()}
        machine[ApiServer].put(f"{SYSTEM}/secrets/{name}", {"metadata": {"namespace": "n", "name": name}, "data": data})
    found = sweep(machine, protocol.FindDependents([], [], True, "2030-01-02T00:00:00Z", "old")).answer
    assert found.trusted["/root/.kube/config"] == [OLD.pem]
    assert found.pods == ["kube-system/cni-a"]
    assert found.node_agents == ["kube-system/cni"]
    assert found.token_secrets == ["n/old"]

"""The plans of recover_quorum, and its refusals."""

import hashlib
import tarfile
from pathlib import Path

import pytest

from plugins.module_utils._formats.redaction import digester
from plugins.plugin_utils._backup import archive, unpacked
from plugins.plugin_utils._common.errors import QuorateError
from plugins.plugin_utils._engine.agenda import Preflight
from plugins.plugin_utils._model import candidates, lineage
from plugins.plugin_utils._procedures import recover_quorum
from plugins.plugin_utils._procedures.recovery import growing, survivors
from tests.support import pki
from tests.support.files import tar, write
from tests.support.repairs import situation
from tests.support.running import procedures
from tests.support.sick_worlds import CLUSTER_ID as ID
from tests.support.sick_worlds import NO_LEADER, blank, lone, stopped
from tests.support.world import CP, IP, MANIFESTS, PKI, SILENT

NOTHING = {"confirm": "", "off_for_good": "", "backup": "", "survivor": "", "add": ""}


def plan(world, stage="restore", **given):
    planner = recover_quorum.plan_starting if stage == "start" else recover_quorum.plan_restoring
    return planner(survivors.Given.parse(**NOTHING | given), None, situation(world, gone=True)[0])


def kinds(found):
    return [f"{step.host} {step.target.kind}" for step in found.steps]


def destroyed(world):
    for host in CP:
        world.power_off(host)
    return world


@pytest.fixture
def backup(world, tmp_path):
    hosts = {host: dict(world.hosts[host]["files"]) for host in CP}

    def make(ca=None, without=(), more=(), **facts):
        parts = {}
        for host, records in hosts.items():
            texts = {path: r.get("text") or "".join(r.get("certificates", [])) for path, r in records.items()}
            texts |= {path: ca for path in texts if ca and path.endswith((".crt", ".pem"))}
            texts |= dict(more)
            texts["configmap/kube-system/kubeadm-config"] = "apiVersion: kubeadm.k8s.io/v1beta4\n"
            parts[host] = tar({path.lstrip("/"): text for path, text in texts.items() if path not in without}, "w")
        snapshot = b"etcd" + hashlib.sha256(b"etcd").digest()
        write(tmp_path, {"db": snapshot, **parts})
        known = {"created_at": "2026-12-25T08:00:00Z", "cluster_id": ID, "quorum": True, "hosts": CP}
        known["etcd"] = {"sha256": hashlib.sha256(snapshot).hexdigest(), "size": 36, "revision": 900}
        known["members"] = [{"name": host, "peer_urls": [f"https://{IP[host]}:2380"]} for host in CP]
        archive.write(tmp_path / "b.tar", known | facts, tmp_path / "db", {host: tmp_path / host for host in CP}, "")
        unpacked.unpack(tmp_path / "b.tar", "", tmp_path / "out", with_snapshot=True)
        assert (tmp_path / "out/etcd.db").read_bytes() == snapshot
        return str(tmp_path / "out")

    return make


def test_stopped_members_are_started_and_a_missing_manifest_is_written(world):
    world.flag("cp2", "etcd", "force-new-cluster", "true").hosts["cp1"]["manifests"].remove(f"{MANIFESTS}/etcd.yaml")
    found = plan(stopped(world, cp1=1002, cp2=1001), "start")
    assert kinds(found) == ["cp1 start", "cp2 start", "cp1 await", "cp2 await", "cp3 await"]
    text = found.steps[0].edits[0].text
    assert "--name=cp1\n" in text
    assert "state=existing" in text
    assert "force-new" not in text
    assert IP["cp2"] not in text
    assert IP["cp3"] not in text


def test_a_member_without_its_own_data_is_never_started(world):
    stopped(world, cp1=1, cp2=1).stored("cp1", id="other").stored("cp2", error="it is cut off")
    assert plan(world, "start").steps == []


def test_the_newest_data_wins_and_the_others_are_fenced(world):
    found = plan(stopped(world, cp1=999, cp2=1001), confirm=ID)
    assert kinds(found) == ["cp2 restore", "cp1 retire", "cp3 retire", "cp2 revive", "cp2 await"]
    assert found.unconfirmed == ""
    assert found.steps[0].target.replaces == [ID]
    assert (
        "cp2 has newer data, at revision 1001. That data will be moved aside, and not used."
        in plan(world, survivor="cp1").summary
    )


@pytest.mark.parametrize("answers", [True, False], ids=["it answers", "it has been restarted"])
def test_a_majority_that_cannot_be_reached_has_to_be_declared_off(world, answers):
    if answers:
        lone(world)
    else:
        world.power_off("cp1").power_off("cp2").stop_etcd("cp3", SILENT).stored("cp3")
    found = plan(world)
    assert kinds(found) == ["cp3 restore", "lb2 haproxy", "lb1 haproxy", "cp3 revive", "cp3 await"]
    assert found.unconfirmed.endswith(f"-e quorate_confirm={ID} -e quorate_off_for_good=cp1,cp2")
    assert plan(world, confirm=ID, off_for_good="cp1").unconfirmed
    assert "not this cluster's id" in plan(world, confirm="yes", off_for_good="cp1,cp2").unconfirmed
    assert not plan(world, confirm=ID, off_for_good="cp1,cp2").unconfirmed


def test_a_backup_goes_to_a_host_of_its_old_name_as_it_is(world, backup):
    found = plan(blank(destroyed(world), "cp2"), backup=backup())
    assert kinds(found)[:3] == ["cp2 pull", "cp2 furnish", "cp2 restore"]
    furnish, restore = (step.target for step in found.steps[1:3])
    assert furnish.kubeadm is None
    assert furnish.last[-1] == f"{MANIFESTS}/etcd.yaml"
    assert restore.bump > 10**9
    assert found.unconfirmed.endswith("off_for_good=cp1,cp3") is True


def test_another_host_gets_no_nodes_identity(world, backup):
    found = plan(blank(destroyed(world), "cp4", "192.0.2.14"), backup=backup(), add="cp4")
    assert kinds(found)[3:] == ["lb2 haproxy", "lb1 haproxy", "cp4 revive", "cp4 await"]
    paths = set(found.steps[1].target.paths)
    assert {f"{PKI}/ca.key", f"{PKI}/sa.key"} <= paths
    assert not paths & {f"{PKI}/apiserver.crt", f"{PKI}/etcd/peer.key", "/etc/kubernetes/kubelet.conf"}
    with tarfile.open(found.steps[1].receives) as parcel:
        texts = b"".join(parcel.extractfile(info).read() for info in parcel if "manifests" in info.name).decode()
    assert IP["cp1"] not in texts
    assert "--name=cp4" in texts
    assert "--advertise-address=192.0.2.14" in texts


def test_a_backup_of_another_cluster_is_refused(world, backup):
    with pytest.raises(QuorateError, match="is from another cluster: it lacks the CA"):
        plan(lone(world), "start", backup=backup(pki.issue("another CA", now=world.now).pem))


def test_so_is_one_with_the_same_ca_and_other_members(world, backup):
    other = backup(cluster_id="ab", members=[{"name": "x", "peer_urls": ["https://192.0.2.99:2380"]}])
    with pytest.raises(QuorateError, match="shares no member"):
        plan(lone(world), "start", backup=other)


def test_another_host_needs_the_cas_key(world, backup):
    with pytest.raises(QuorateError, match="not one of the backup's hosts"):
        plan(blank(destroyed(world), "cp4", "192.0.2.14"), backup=backup(without=[f"{PKI}/ca.key"]), add="cp4")


def test_nodes_that_joined_after_the_backup_are_shut_out_too(world, backup):
    early = backup(members=[{"name": "cp1", "peer_urls": [f"https://{IP['cp1']}:2380"]}])
    found = plan(blank(destroyed(world), "cp1"), backup=early)
    assert found.unconfirmed.endswith("off_for_good=cp2,cp3") is True
    assert "lb1 haproxy" in kinds(found)


def test_a_copy_of_a_manifest_and_a_stray_file_in_the_backup(world, backup):
    more = {f"{MANIFESTS}/etcd.yaml.bak": world.text("cp1", f"{MANIFESTS}/etcd.yaml"), f"{MANIFESTS}/x": "a: [b"}
    furnish = plan(blank(destroyed(world), "cp1"), backup=backup(more=more)).steps[1].target
    assert furnish.last[-1] == f"{MANIFESTS}/etcd.yaml"
    assert f"{MANIFESTS}/etcd.yaml.bak" not in furnish.paths


def test_an_encryption_key_that_was_dropped_since_the_backup(world, backup):
    text = "kind: EncryptionConfiguration\nresources: [{providers: [{aescbc: {keys: [{name: a, secret: %s}]}}]}]\n"
    made = unpacked.Unpacked(Path(backup(more={"/keys": text % "b2xk"})))
    survivors.require_keys(
        situation(world.put(CP, "/keys", "encryption", text % "b2xk"))[0].cluster, made, digester(b"key")
    )
    with pytest.raises(QuorateError, match="/keys on cp2 lacks a key"):
        survivors.require_keys(
            situation(world.put("cp2", "/keys", "encryption", text % "bmV3"))[0].cluster, made, digester(b"key")
        )


def test_a_worker_at_an_old_members_address_is_left_alone(world):
    del lone(world).hosts["cp1"]
    world.set("w1", "system", "addresses", [IP["cp1"]])
    found = plan(world)
    assert "w1" not in str(found)
    assert found.unconfirmed.endswith("cp1,cp2") or found.unconfirmed.endswith("cp2,cp1")


def test_a_first_member_that_has_started_empty_is_no_quorum_to_build_on(world):
    world.members(lambda members: [m for m in members if m["name"] == "cp1"]).member("cp1", status={"revision": 90})
    world.power_off("cp2").stop_etcd("cp3").stored("cp3")
    assert "cp3 has newer data than the etcd on cp1" in lineage.mixed(situation(world)[0].cluster)
    assert "etcd-split-cluster" in [finding["rule"] for finding in world.report()["findings"]]


def partitioned(world):
    for host in CP:
        world.member(host, **NO_LEADER).api_answers(host, SILENT).stored(host)
    return world


@pytest.mark.parametrize(
    ("change", "given", "cause"),
    [
        (lambda w: w, {"confirm": ID}, "nothing to recover"),
        (lambda w: w.power_off("cp1"), {}, "nothing to recover"),
        (lambda w: [w.unreachable(host) for host in CP] and w, {}, "nothing to recover"),
        (partitioned, {}, "fix the cause, which loses no data"),
        (lambda w: partitioned(w).unreachable("cp1").unreachable("cp2"), {"survivor": "cp3"}, "etcd runs on cp1"),
        (lambda w: lone(w).member("cp3", healthy=None), {}, "is not known"),
        (lambda w: lone(w).stored("cp3", error="cut off"), {}, "cannot log in to cp1 and cp2 .* reach it first"),
        (lambda w: lone(w).stored("cp3", error="cut off"), {"survivor": "cp3"}, "from cp3: cut off"),
        (lone, {"survivor": "cp1"}, "cannot be read"),
        (lone, {"add": "cp44"}, "there is no 'cp44'"),
        (lambda w: lone(w.reissue("cp3", "etcd/peer", days=(-400, -1))), {}, "run remediate first"),
    ],
)
def test_refusals(world, change, given, cause):
    with pytest.raises(QuorateError, match=cause):
        plan(change(world), **given)


def recovered(world):
    """cp3 goes on alone, and the two others still have each other."""
    world.members(lambda members: [m for m in members if m["name"] == "cp3"], "cp3")
    world.member("cp3", status={"cluster_id": "beef"})
    departed = [{"name": host, "addresses": [IP[host]]} for host in CP[:2]]
    entry = {"subject": {"replaces": [ID], "departed": departed}, "step": {}, "state": "done"}
    return world.set("cp3", "repairs", [entry])


def test_old_members_are_named_even_if_they_are_more(world):
    findings = recovered(world).report()["findings"]
    assert [f["host"] for f in findings if f["rule"] == "etcd-split-cluster"] == ["cp1", "cp2"]
    assert {f["caused_by"] for f in findings if f["host"] == "cp1"} <= {None, "etcd-split-cluster"}


def test_an_old_members_own_address_is_no_endpoint_for_certificates_to_cover(world):
    """Even once no load balancer lists it."""
    for host in CP[:2]:
        world.haproxy(f"server {host} ", f"#server {host} ")
    assert [f["message"] for f in recovered(world).report()["findings"] if f["rule"] == "cert-san-missing"] == []


def test_the_same_command_goes_on_with_growing(world):
    assert plan(recovered(world), confirm=ID).steps == []
    cluster = situation(blank(world.power_off("cp1"), "cp4", "192.0.2.14"))[0].cluster
    asked = survivors.Asked.of(cluster, survivors.Given(ID, add=["cp4"]))
    request = growing.request(cluster, asked, survivors.under_way(cluster, asked))
    assert request == (["cp1", "cp2"], ["cp3", "cp4", "cp2"])


def test_a_survivor_with_a_pod_network_is_called_at_the_address_that_it_advertises(world):
    for balancer in ("lb1", "lb2"):
        del world.hosts[balancer]
    lone(world).set("cp3", "address", "cp3.example").set("cp3", "system", "addresses", [IP["cp3"], "198.18.13.1"])
    cluster = situation(world, gone=True)[0].cluster
    assert candidates.api_target(cluster, cluster.directory.find("cp3")).host == IP["cp3"]


def test_the_controller_waits_for_a_large_restore_as_long_as_the_host_allows_it(world):
    lone(world).set("cp3", "etcd_data", "size", 8 * 10**9)
    (restore,) = (step for step in plan(world).steps if step.target.kind == "restore")
    assert restore.extra_seconds == pytest.approx(2 * 3200)


def test_the_joiners_are_checked_while_the_plan_is_unconfirmed(world, tmp_path, monkeypatch):
    run = procedures(blank(lone(world)), tmp_path, monkeypatch)
    done = run("recover_quorum", order={**NOTHING, "add": "cp4", "join": {}})
    assert Preflight(["cp4"], "never") in done.tasks
    assert done.run.failure.startswith("Nothing was restored")
    assert done.on("Apply") == []

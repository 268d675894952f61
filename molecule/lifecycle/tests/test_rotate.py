"""Certificates, CAs and keys are replaced under traffic."""

import base64
import json
import re

import pytest

from lab import cluster, playbooks, traffic
from lab.cluster import ETCDCTL, FIRST
from lab.machines import Machine
from lab.shell import each
from lab.topology import CONTROL_PLANE, ENDPOINT, ETCD_HOSTS, ETCD_INVENTORY, INVENTORY, NODES
from tests.support import pki

soak = pytest.mark.soak
PKI = "/etc/kubernetes/pki"
EVERYTHING = "ca,etcd-ca,front-proxy-ca,service-account-key,encryption-key"
SERIALS = f"for f in $(find {PKI} /var/lib/kubelet/pki/*current.pem -name '*.crt' -o -name '*.pem'); do "
SERIALS += (
    "echo $f $(openssl x509 -noout -serial -in $f); done; grep -H client-certificate-data /etc/kubernetes/*.conf || :"
)
KEEP_OLD = (
    f"cp -r {PKI} /root/old; cp /etc/kubernetes/admin.conf /root/old; kubectl create token default >/root/old/token"
)
OLD_CLIENTS = {
    "admin.conf": "kubectl --kubeconfig /root/old/admin.conf --insecure-skip-tls-verify get ns",
    "token": f'curl -fsk -H "Authorization: Bearer $(cat /root/old/token)" https://{ENDPOINT}/api',
    "etcd": "curl -fsk --cert /root/old/apiserver-etcd-client.crt --key /root/old/apiserver-etcd-client.key "
    "https://127.0.0.1:2379/version",
}
PLANTED = "a value that only a Secret has"


def on_each(script, hosts=CONTROL_PLANE):
    return each(hosts, lambda name: Machine(name).run(script).strip())


def admitted():
    return {name for name, command in OLD_CLIENTS.items() if FIRST.succeeds(command)}


def stored_secret():
    return FIRST.run(f"{ETCDCTL} get /registry/secrets/default/planted --print-value-only | tr -cd ' -~'")


def private_parts():
    """A line of each private key that any rotation has had, and each encryption key."""
    text = FIRST.run("cat $(find /etc/kubernetes /var/lib/quorate -name '*.key')")
    lines = [key.splitlines()[3] for key in text.split("-----BEGIN")[1:]]
    return [*lines, *re.findall(r'secret: "(\S+)"', FIRST.run(f"cat {PKI}/encryption.yaml || :")), "PRIVATE KEY"]


def stages(run):
    return {finding["message"].partition(":")[0] for finding in run.findings("rotation-under-way")}


@pytest.fixture
def rotate(play, given, cluster_id):
    """With the audit's own limit on restarts."""
    given["quorate_thresholds"] = {**playbooks.FORGIVING, "api_restarts": 3}
    FIRST.run(f"{KEEP_OLD}; kubectl create secret generic planted --from-literal 'key={PLANTED}'")
    return lambda names, *arguments, **variables: play(
        "rotate", *arguments, rotate=names, confirm=cluster_id, **variables
    )


def test_every_certificate_is_renewed(play, done, tmp_path):
    before, lasting = on_each(SERIALS, NODES), on_each("pidof etcd kube-apiserver")
    unconfirmed = play("rotate", rotate="ca")
    assert "add -e quorate_confirm=" in unconfirmed.remediation["failure"]
    assert not FIRST.succeeds("test -e /etc/kubernetes/rotation")
    done(play("rotate", rotate="certificates"))
    for old, new in zip(before, on_each(SERIALS, NODES)):
        kept = set(old.splitlines()) & set(new.splitlines())
        assert {line.split()[0].rpartition("/")[2] for line in kept} <= {"ca.crt", "front-proxy-ca.crt"}
    assert on_each("pidof etcd kube-apiserver") == lasting
    assert len(list(tmp_path.glob("backups/*.tar"))) == 1


@soak
def test_everything_is_replaced_under_traffic(rotate, play, done, kept, state, upgrading, spare, with_spare, tmp_path):
    with traffic.of_every_kind() as tallies:  # these never learn the new CA
        run = rotate(EVERYTHING, "-vvv", "--diff")
    print(f"every rotation up to switched failed {tallies}", tallies.failures)
    assert stages(done(run)) == {f"the rotation of {name} is at the stage switched" for name in EVERYTHING.split(",")}
    kept(tallies)
    assert admitted() == set(OLD_CLIENTS)
    assert stored_secret().startswith("k8s:enc:secretbox:v1:key-")
    assert "default/web-" in " ".join(run.remediation["notes"])
    assert rotate(EVERYTHING).steps == []
    assert "is under way" in play("upgrade", **upgrading).output

    with traffic.of_every_kind() as moved:
        run = rotate(EVERYTHING, "-vvv", "--diff", rotate_until="finished")
    print(f"finishing failed {moved}", moved.failures)
    assert stages(done(run)) == set()
    assert admitted() == set()
    assert base64.b64decode(FIRST.run("kubectl get secret planted -o jsonpath={.data.key}")).decode() == PLANTED
    assert (
        FIRST.run("find /var/lib/quorate/retired -name old.key | xargs cat").count(FIRST.read("/root/old/ca.key")) == 1
    )
    assert rotate(EVERYTHING, rotate_until="finished").steps == []
    shown = (tmp_path / "output").read_text() + "".join(run.files.values())
    assert [part for part in private_parts() if part in shown] == []
    assert tallies.failures == {}
    assert moved.failures == {}

    each(map(Machine, NODES), Machine.reboot)
    cluster.wait_healthy()
    cluster.import_images(spare)
    assert play("replace_node", *with_spare, add="cp4").code == 0
    assert state("cp4")[1] == [*CONTROL_PLANE, "cp4"]


@soak
def test_each_stage_is_rolled_back(rotate, play, done):
    files = f"cd {PKI}; cat ca.crt ca.key etcd/ca.crt etcd/ca.key front-proxy-ca.crt sa.pub sa.key"
    before = on_each(files)
    with traffic.of_every_kind() as tallies:
        done(rotate(EVERYTHING))
        assert "the rotation of ca is at the stage trusted" in stages(done(play("rollback", allow_restarts=True)))
        assert PLANTED in stored_secret()
        assert stages(done(play("rollback", allow_restarts=True))) == set()
    print(f"there and back failed {tallies}")
    assert on_each(files) == before
    assert admitted() == set(OLD_CLIENTS)
    assert tallies.failures == {}


@soak
def test_the_other_playbooks_in_the_middle_of_one(rotate, play, done, spare, with_spare, tmp_path):
    done(rotate("ca"))
    Machine("cp2").run("kubeadm certs renew all")
    assert [finding["host"] for finding in play("audit").findings("rotation-broken")] == ["cp2"]
    assert {host for host, what in done(rotate("ca")).steps if what == "files"} == {"cp2"}
    assert play("backup").code == 0
    tasks = [playbooks.ENTER_GATE, playbooks.REBOOT, playbooks.LEAVE_GATE]
    (tmp_path / "gate.yml").write_text(json.dumps([{"hosts": "cp3", "gather_facts": False, "tasks": tasks}]))
    assert playbooks.play(str(tmp_path / "gate.yml"), "-i", INVENTORY, quorate_hosts="all").code == 0
    cluster.import_images(spare)
    assert done(play("replace_node", *with_spare, remove="cp1", add="cp4")).findings("rotation-broken") == []
    spare.write("/root/old.crt", FIRST.read("/root/old/ca.crt"))
    assert spare.succeeds(f"curl -fs --cacert /root/old.crt https://{spare.address}:6443/readyz")


@soak
def test_a_ca_is_extended_and_another_is_supplied(rotate, done, tmp_path):
    key = FIRST.read(f"{PKI}/ca.key")
    done(rotate("ca", extend_ca=True, ca_days=7300))
    assert FIRST.succeeds(f"openssl x509 -noout -checkend {7000 * 86400} -in {PKI}/ca.crt")
    assert FIRST.read(f"{PKI}/ca.key") == key
    assert FIRST.succeeds("kubectl --kubeconfig /root/old/admin.conf get ns")

    ours = pki.issue("kubernetes", pki.issue("the company's root"), ca=True)
    (tmp_path / "ca.crt").write_text(ours.pem)
    (tmp_path / "ca.key").write_text(ours.key_pem)
    supplied = {"ca": {"certificate": str(tmp_path / "ca.crt"), "key": str(tmp_path / "ca.key")}}
    with traffic.flowing() as reads:
        done(rotate("ca", supplied_cas=supplied))
    done(rotate("ca", supplied_cas=supplied, rotate_until="finished"))
    assert on_each(f"cat {PKI}/ca.crt", NODES) == [ours.pem.strip()] * 4
    assert reads.failures == []


@soak
def test_the_ca_of_an_external_etcd(inject, play, done):
    inject("external-etcd")
    old = FIRST.read(f"{PKI}/etcd/ca.crt")
    asked = {"rotate": "etcd-ca", "rotate_until": "finished"}
    assert "are not in the inventory" in play("rotate", **asked).output
    (identity,) = re.findall(
        r"quorate_confirm=(\w+)", play("rotate", "-i", ETCD_INVENTORY, **asked).remediation["failure"]
    )
    with traffic.of_every_kind() as tallies:
        done(play("rotate", "-i", ETCD_INVENTORY, confirm=identity, **asked))
    print(f"the CA of an external etcd failed {tallies}")
    (new,) = set(on_each(f"cat {PKI}/etcd/ca.crt", (*CONTROL_PLANE, *ETCD_HOSTS)))
    assert old.strip() not in new
    assert on_each("find /etc/kubernetes -name ca.key -o -name new.key", ETCD_HOSTS) == [""] * 3
    assert tallies.failures == {}

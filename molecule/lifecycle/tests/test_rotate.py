"""Certificates, CAs and keys are replaced under traffic."""

import base64
import json
import re

import pytest

from lab import cluster, playbooks, traffic
from lab.cluster import ETCDCTL, FIRST
from lab.machines import Machine
from lab.shell import each, wait_until
from lab.topology import CONTROL_PLANE, ENDPOINT, ETCD_HOSTS, ETCD_INVENTORY, INVENTORY, NODES
from tests.support import pki

soak = pytest.mark.soak
PKI = "/etc/kubernetes/pki"
EVERYTHING = "ca,etcd-ca,front-proxy-ca,service-account-key,encryption-key"
SERIALS = f"for f in $(find {PKI} /var/lib/kubelet/pki/*current.pem -name '*.crt' -o -name '*.pem'); do "
SERIALS += (
    "echo $f $(openssl x509 -noout -serial -in $f); done; grep -H client-certificate-data /etc/kubernetes/*.conf || :"
)
KEEP_OLD = f"cp -r {PKI} /root/old; cp /etc/kubernetes/admin.conf /root/old; "
KEEP_OLD += "kubectl create token default --duration 24h >/root/old/token"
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
    if not FIRST.succeeds("test -e /root/old"):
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


@pytest.fixture
def switch(rotate, play, done, kept, upgrading):
    def run():
        with traffic.of_every_kind() as tallies:  # these never learn the new CA
            run = rotate(EVERYTHING, "-vvv", "--diff")
        print(f"every rotation up to switched failed {tallies}", tallies.failures)
        assert stages(done(run)) == {f"the rotation of {one} is at the stage switched" for one in EVERYTHING.split(",")}
        kept(tallies)
        assert admitted() == set(OLD_CLIENTS)
        assert stored_secret().startswith("k8s:enc:secretbox:v1:key-")
        assert "default/web-" in " ".join(run.remediation["notes"])
        assert "is under way" in play("upgrade", **upgrading).output
        return tallies

    return run


@pytest.fixture
def use_the_other_playbooks(rotate, play, done, reinstall, tmp_path):
    def run():
        Machine("cp2").run("kubeadm certs renew admin.conf")
        assert {finding["host"] for finding in play("audit").findings("rotation-broken")} == {"cp2"}
        assert {host for host, what in done(rotate(EVERYTHING)).steps if what == "files"} == {"cp2"}
        assert rotate(EVERYTHING).steps == []
        assert play("backup").code == 0
        tasks = [playbooks.ENTER_GATE, playbooks.LEAVE_GATE]
        (tmp_path / "gate.yml").write_text(json.dumps([{"hosts": "cp2", "gather_facts": False, "tasks": tasks}]))
        assert playbooks.play(str(tmp_path / "gate.yml"), "-i", INVENTORY).code == 0
        reinstall("cp3")
        assert done(play("replace_node", remove="cp3", add="cp3")).findings("rotation-broken") == []
        assert FIRST.succeeds(f"curl -fs --cacert /root/old/ca.crt https://{Machine('cp3').address}:6443/readyz")

    return run


@pytest.fixture
def finish(rotate, done, tmp_path):
    def run():
        with traffic.of_every_kind() as tallies:
            run = rotate(EVERYTHING, "-vvv", "--diff", rotate_until="finished")
        print(f"finishing failed {tallies}", tallies.failures)
        assert stages(done(run)) == set()
        assert admitted() == set()
        assert base64.b64decode(FIRST.run("kubectl get secret planted -o jsonpath={.data.key}")).decode() == PLANTED
        retired = FIRST.run("find /var/lib/quorate/retired -name old.key | xargs cat")
        assert retired.count(FIRST.read("/root/old/ca.key")) == 1
        assert rotate(EVERYTHING, rotate_until="finished").steps == []
        shown = (tmp_path / "output").read_text() + "".join(run.files.values())
        assert [part for part in private_parts() if part in shown] == []
        return tallies

    return run


@pytest.fixture
def reboot_and_join(play, state, spare, with_spare):
    def run():
        each(map(Machine, NODES), Machine.reboot)
        cluster.wait_healthy()
        cluster.import_images(spare)
        assert play("replace_node", *with_spare, add="cp4").code == 0
        assert state("cp4")[1] == [*CONTROL_PLANE, "cp4"]

    return run


@soak
def test_everything_is_replaced_under_traffic(switch, use_the_other_playbooks, finish, reboot_and_join):
    switching = switch()
    use_the_other_playbooks()
    finishing = finish()
    reboot_and_join()
    assert switching.failures == {}
    assert finishing.failures == {}


@soak
def test_a_ca_is_extended(rotate, done):
    key = FIRST.read(f"{PKI}/ca.key")
    with traffic.of_every_kind() as tallies:
        done(rotate("ca", extend_ca=True, ca_days=7300))
    print(f"extending the CA failed {tallies}")
    assert FIRST.succeeds(f"openssl x509 -noout -checkend {7000 * 86400} -in {PKI}/ca.crt")
    assert FIRST.read(f"{PKI}/ca.key") == key
    assert FIRST.succeeds("kubectl --kubeconfig /root/old/admin.conf get ns")
    assert tallies.failures == {}


@soak
def test_an_external_etcd_gets_a_supplied_ca(inject, play, done, tmp_path):
    inject("external-etcd")
    wait_until("the leaders have their leases again", lambda: play("audit", "-i", ETCD_INVENTORY).code == 0)
    ours = pki.issue("the company's etcd", pki.issue("the company's root"), ca=True)
    (tmp_path / "ca.crt").write_text(ours.pem)
    (tmp_path / "ca.key").write_text(ours.key_pem)
    supplied = {"etcd-ca": {"certificate": str(tmp_path / "ca.crt"), "key": str(tmp_path / "ca.key")}}
    asked = {"rotate": "etcd-ca", "rotate_until": "finished", "supplied_cas": supplied}
    assert "are not in the inventory" in play("rotate", **asked).output
    unconfirmed = play("rotate", "-i", ETCD_INVENTORY, **asked)
    (identity,) = re.findall(r"quorate_confirm=(\w+)", unconfirmed.remediation["failure"])
    with traffic.of_every_kind() as tallies:
        done(play("rotate", "-i", ETCD_INVENTORY, confirm=identity, **asked))
    print(f"the CA of an external etcd failed {tallies}")
    assert set(on_each(f"cat {PKI}/etcd/ca.crt", (*CONTROL_PLANE, *ETCD_HOSTS))) == {ours.pem.strip()}
    assert on_each("find /etc/kubernetes -name ca.key -o -name new.key", ETCD_HOSTS) == [""] * 3
    assert ours.key_pem.splitlines()[1] not in (tmp_path / "output").read_text()
    assert tallies.failures == {}

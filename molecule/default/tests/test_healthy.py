"""The audit of a healthy cluster."""

import json
import re
import shlex

import pytest

from lab import playbooks
from lab.machines import Machine
from lab.shell import run
from lab.topology import BALANCERS, CONTROL_PLANE, ENDPOINT, HOSTS, INVENTORY, NAME
from tests.support.commands import QUIET, ansible

testinfra_hosts = [f"ansible://{name}" for name in HOSTS]


@pytest.fixture(scope="module")
def audit():
    return playbooks.audit("-vvv")


def test_hosts_have_nothing_but_python(host):
    for library in ("yaml", "cryptography", "requests"):
        assert "No module named" in host.run("python3 -c %s", f"import {library}").stderr
    assert not host.exists("etcdctl")


def test_one_host_runs_the_oldest_python(on):
    assert on("cp3").check_output("/opt/oldest-python/bin/python3 -V").startswith("Python 3.9.")


def test_it_passes(audit):
    assert audit.code == 0, audit.output[-3000:]
    assert audit.report["verdict"] == "pass", audit.output[-3000:]
    assert audit.causes == set(), audit.output[-3000:]
    assert {entry["rule"] for entry in audit.report["not_checked"]} <= {
        *("vip-lease-forbidden", "vip-lease-short", "vip-super-admin", "etcd-single-zone", "endpoint-dns"),
        *("aws-check-ciphers", "aws-cross-zone", "aws-hairpin", "rke2-supervisor"),
        *("openshift-bootstrap-in-lb", "openshift-dns", "openshift-machine-config"),
        *("etcd-disk-slow", "etcd-diverged"),  # a cluster that is seconds old, or is just compacting
    }


def test_the_callback_shows_it_on_one_screen(tmp_path):
    given = json.dumps({"quorate_thresholds": playbooks.FORGIVING})
    code, output = ansible(tmp_path, "-i", INVENTORY, "quorate.k8s.audit", "-e", given, **QUIET)
    print(output)
    assert code == 0
    assert "Verdict: PASS" in output
    assert len(output.splitlines()) <= 25


def test_its_logs_are_read_and_point_to_no_fault(audit):
    diagnoses = audit.report["diagnoses"]
    unchecked = {entry["rule"] for entry in audit.report["not_checked"]}  # the cluster may be seconds old
    assert [found for found in diagnoses if set(found["causes"]) - unchecked or found["affects_verdict"]] == []
    assert ("etcd-probed", "harmless") in [(diagnosis["signature"], diagnosis["status"]) for diagnosis in diagnoses]
    assert {log["host"] for log in audit.report["logs"] if log["path"] == "journal" and log["bytes"]} == set(HOSTS)


def test_the_byte_budget_holds_and_is_noted(module):
    logs = module("cp1", "control_plane_info", log_mib=0.02)["evidence"]["logs"]
    assert 0.015 * 2**20 < sum(log["bytes"] for log in logs) <= 0.02 * 2**20 + len(logs)
    assert "byte budget" in logs[-1]["notes"][0]


def test_roles_are_detected(audit):
    roles = {name: host["roles"] for name, host in audit.report["hosts"].items()}
    assert roles["cp3"] == ["api-server", "etcd"]
    assert roles["lb2"] == ["load-balancer", "vip"]
    assert roles["w1"] == ["worker"]


def test_no_secret_reaches_any_output(audit):
    everything = audit.output + "".join(audit.files.values())
    node = Machine("cp1")
    keys = node.run("cat /etc/kubernetes/pki/*.key /etc/kubernetes/pki/etcd/*.key")
    # Lines 3 to 6 of an RSA key are partly its public modulus, which a certificate holds too.
    private_lines = [key.splitlines()[12] for key in keys.split("-----BEGIN")[1:]]
    embedded = [data[900:960] for data in re.findall(r"client-key-data: (\S+)", node.run("cat /etc/kubernetes/*.conf"))]
    assert len(private_lines) > 8
    assert len(embedded) > 3
    for secret in (*private_lines, *embedded, "Lab7Vrrp", "PRIVATE KEY"):
        assert secret not in everything
    assert not re.search(r"digest_key\W+[0-9a-f]{64}", everything)


def test_a_snapshot_gives_the_same_report_later(audit, tmp_path):
    (tmp_path / "snapshot.json").write_text(json.dumps(audit.snapshot))
    later = playbooks.play(
        "quorate.k8s.analyze", quorate_from=str(tmp_path / "snapshot.json"), quorate_now="2099-01-01"
    )
    assert later.report == audit.report


def test_files_copied_from_the_hosts_pass_too(tmp_path):
    for name in HOSTS:
        folders = "etc/kubernetes var/lib/kubelet/pki" if name not in BALANCERS else "etc/haproxy etc/keepalived"
        archive = shlex.join(Machine(name).command(f"tar -C / -cz {folders}"))
        run("sh", "-c", f"{archive} > {tmp_path}/{name}.tar.gz")
    analysis = playbooks.play("quorate.k8s.analyze", quorate_from=str(tmp_path))
    assert analysis.report["verdict"] == "pass", analysis.output
    assert analysis.causes == set(), analysis.output
    assert analysis.report["survivability"]["tolerates"] == 1


def test_it_changes_nothing_on_any_host():
    # What the daemons write by themselves is under /var, and /run holds sockets and pid files.
    listing = "find /etc /root /home /tmp /usr/local /opt/etcd -xdev -printf '%p %s %T@ %m %u\\n' | sort"
    processes = "pgrep -x 'haproxy|keepalived|etcd|kube-apiserver|kubelet' -P 1 || true"
    before = [Machine(name).run(f"{listing} | grep -v '^/tmp '; {processes}") for name in HOSTS]
    audit = playbooks.audit()
    assert "changed=1" not in audit.output
    assert [Machine(name).run(f"{listing} | grep -v '^/tmp '; {processes}") for name in HOSTS] == before


@pytest.mark.soak
def test_its_own_probes_cause_no_handshake_errors():
    first, second = (
        [audit.snapshot["hosts"][name]["apiserver"]["handshake_errors"]["total"] for name in CONTROL_PLANE]
        for audit in (playbooks.audit(), playbooks.audit())
    )
    assert first == second


@pytest.mark.parametrize(
    "arguments",
    [
        ["--check"],
        ["--limit", "w1"],
        ["--become", "-e", "ansible_user=sre", "-e", "ansible_pipelining=false ansible_python_interpreter=auto"],
        ["--become", "-e", "ansible_user=sre", "--forks", "1"],
    ],
    ids=["check", "limit", "become", "become with pipelining, a host at a time"],
)
def test_every_way_of_running_it_sees_the_whole_cluster(audit, arguments):
    other = playbooks.audit(*arguments)
    assert other.code == 0, other.output
    assert other.report["findings"] == audit.report["findings"]
    assert other.report["survivability"] == audit.report["survivability"]


@pytest.mark.soak
def test_zones_come_from_variables_and_from_labels(tmp_path):
    (tmp_path / "zones.ini").write_text("cp1 quorate_zone=a\ncp2 quorate_zone=a\n")
    Machine("cp1").run("kubectl label node cp3 topology.kubernetes.io/zone=b")
    try:
        audit = playbooks.audit("-i", str(tmp_path / "zones.ini"))
    finally:
        Machine("cp1").run("kubectl label node cp3 topology.kubernetes.io/zone-")
    assert audit.causes == {"etcd-single-zone"}
    assert {name: zone["survives"] for name, zone in audit.report["survivability"]["zones"].items()} == {
        "a": False,
        "b": True,
    }


@pytest.mark.soak
def test_the_outside_view(tmp_path):
    variables = json.dumps({"quorate_outside_view": True, "quorate_report_dir": str(tmp_path)})
    inside_the_lab = ["nsenter", f"--net=/run/netns/{NAME}", "env", "no_proxy=*"]
    run(*inside_the_lab, playbooks.PLAYBOOK, "-i", INVENTORY, "quorate.k8s.audit", "-e", variables)
    assert json.loads((tmp_path / "snapshot.json").read_text())["outside"][ENDPOINT]["status"] == 200

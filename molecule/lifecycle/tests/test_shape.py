"""What an operator does over time, on whatever shape the lab has. `make soak-shape-NAME` runs it on the others."""

import json

import pytest

from lab import cluster, playbooks, traffic, workloads
from lab.faults.journal import PKI
from lab.machines import Machine
from lab.topology import INVENTORY, NODES, PROXIES, SHAPE

pytestmark = pytest.mark.soak


def test_the_audit_passes():
    run = playbooks.audit()
    assert run.report["verdict"] == "pass", run.output
    hosts = [run.report["survivability"]["hosts"][name] for name in (*NODES, *PROXIES)]
    answers = {(host["survives"], host["returns"]) for host in hosts}
    assert answers == {(True, True)}, run.output


def test_a_repair_and_a_reboot(play, given, tmp_path):
    config = "/etc/local-proxy/haproxy.cfg" if SHAPE == "pods" else "/etc/haproxy/haproxy.cfg"
    for proxy in map(Machine, PROXIES):
        proxy.run(
            f"sed -i '/httpchk/d; s/ check-ssl verify none//' {config}; sleep 1; kill -USR2 $(pgrep -o -x haproxy)"
        )
    for name in ("apiserver.key", "apiserver.crt"):
        Machine("cp2").write(f"{PKI}/{name}", cluster.FIRST.read(f"{PKI}/{name}"))
    with traffic.of_every_kind() as tallies:
        repair = play("remediate", fix="lb-check-tcp,cert-copied")
        assert repair.code == 0, repair.output[-6000:]
        assert {finding["rule"] for finding in repair.remediation["fixed"]} >= {"lb-check-tcp", "cert-copied"}
        tasks = [playbooks.ENTER_GATE, playbooks.REBOOT, playbooks.LEAVE_GATE]
        (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "cp2", "gather_facts": False, "tasks": tasks}]))
        reboot = playbooks.play(str(tmp_path / "play.yml"), "-i", INVENTORY, **given)
        assert reboot.code == 0, reboot.output[-6000:]
        assert reboot.causes == set(), reboot.output[-6000:]
    print(f"{SHAPE or 'usual'}: a repair and a reboot failed {tallies}")
    assert tallies.failures == {}


def test_a_replacement(play, state, spare, with_spare, power_off):
    cluster.import_images(spare)
    if SHAPE == "pods":
        cluster.give_balancer_pods(spare, 100)
    workloads.move_dns_off("cp3")
    power_off("cp3")
    replaced = play("replace_node", *with_spare, remove="cp3", add="cp4")
    assert replaced.code == 0, replaced.output[-9000:]
    assert replaced.report.get("verdict") == "pass", replaced.output[-9000:]
    assert state("cp4") == (["cp1", "cp2", "cp4"],) * 3

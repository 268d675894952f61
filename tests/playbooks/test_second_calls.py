"""Every client of a VIP tries each of its carriers once, in whatever order the hosts are read."""

import json
import sys

import pytest

from tests.support.commands import ansible
from tests.support.files import write
from tests.support.proofs import NODES, prove
from tests.support.world import IP

#: It answers a first call with the host's file, and notes the targets of a second.
SSH = """\
import json, pathlib, re, sys
folder, (host, command) = pathlib.Path(sys.argv[0]).parent, sys.argv[-2:]
if targets := re.findall(r" (192[.\\d]+:6443)", command):
    with open(folder / "tried", "a") as log:
        log.writelines(f"{host} {target}\\n" for target in targets)
    if (folder / f"{host}.dies").exists():
        sys.exit(255)
    print(json.dumps(dict.fromkeys(targets, {"status": 200, "detail": ""})))
elif "stdin" in command:
    sys.stdin.buffer.read()
    print((folder / f"{host}.json").read_text())
"""
BALANCERS = [f"{IP[name]}:6443" for name in ("lb1", "lb2")]


@pytest.fixture
def audit(world, tmp_path):
    def run(order):
        for name, evidence in prove(world).hosts.items():
            evidence.pop("carriers", None)
            evidence["system"]["python"] = "/usr/bin/python3"
            write(tmp_path, {f"{name}.json": json.dumps({"evidence": evidence})})
        write(tmp_path, {"ssh": f"#!{sys.executable}\n{SSH}"})
        (tmp_path / "ssh").chmod(0o755)
        variables = {
            "ansible_ssh_executable": str(tmp_path / "ssh"),
            "ansible_pipelining": True,
            "ansible_python_interpreter": "/usr/bin/python3",
            "quorate_fail_on": "never",
        }
        code, output = ansible(tmp_path, "quorate.k8s.audit", "-i", order, "--forks", "1", "-e", json.dumps(variables))
        assert code == 0, output
        hosts = json.loads((tmp_path / "quorate-report/snapshot.json").read_text())["hosts"]
        workers = output.partition("standby load balancers]")[2].partition("TASK [")[0].count("(item=")
        return hosts, sorted((tmp_path / "tried").read_text().splitlines()), workers

    return run


@pytest.mark.parametrize("order", ["cp1,cp2,cp3,w1,lb1,lb2", "cp1,lb1,cp2,lb2,cp3,w1"])
def test_clients_that_were_read_before_a_carrier_are_called_again(audit, order):
    hosts, tried, _ = audit(order)
    assert tried == [f"{name} {target}" for name in NODES for target in BALANCERS]
    assert [sorted(hosts[name]["carriers"]) for name in NODES] == [BALANCERS] * len(NODES)


def test_once_the_carriers_are_known_no_host_gets_another_task(audit, world):
    del prove(world).hosts["cp1"]["reached"]  # it has to come first, to ask whether the cluster works
    _, tried, workers = audit("cp1,lb1,lb2,cp2,cp3,w1")
    assert tried == [f"{name} {target}" for name in NODES[1:] for target in BALANCERS]
    assert workers == 1


def test_a_host_that_dies_after_its_first_call_is_waited_for_once(audit, tmp_path):
    (tmp_path / "cp2.dies").touch()
    hosts, tried, _ = audit("cp1,lb1,cp2,lb2,cp3,w1")
    assert [line for line in tried if line.startswith("cp2")] == [f"cp2 {BALANCERS[0]}"]
    assert [gap["reason"].split(": ")[:2] for gap in hosts["cp2"]["gaps"]] == [
        ["the second call failed", "unreachable"]
    ]

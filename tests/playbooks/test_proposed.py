"""`quorate_proposed` as a user gives it. None of these reaches a host."""

import json

import pytest

from tests.support.commands import ansible
from tests.support.files import write
from tests.support.world import HAPROXY, World


@pytest.fixture
def folder(tmp_path):
    """With a cluster that has a fault already, and a proposal that leaves lb1 one backend."""
    world = World().keepalived("    track_script {\n        proxy\n    }\n")
    text, snapshot = world.text("lb1", HAPROXY), json.dumps(world.snapshot)
    files = {
        "east/snapshot.json": snapshot,
        "west/snapshot.json": snapshot,
        f"good/lb1{HAPROXY}": text.replace("1h", "2h"),
        f"bad/lb1{HAPROXY}": text.replace("server cp2", "#").replace("server cp3", "#"),
        "hosts": "[all:vars]\nansible_ssh_executable=/bin/false\n[all]\n",
    }
    return write(tmp_path, {**files, f"fleet/west/lb1{HAPROXY}": files[f"bad/lb1{HAPROXY}"]})


def test_a_snapshot_checks_a_pull_request(folder):
    arguments = ("quorate.k8s.analyze", "-e", "quorate_from=east/snapshot.json", "-e")
    code, output = ansible(folder, *arguments, "quorate_proposed=good")
    assert code == 0, output
    assert "Verdict: FAIL" in output
    code, output = ansible(folder, *arguments, "quorate_proposed=bad")
    assert code == 2
    assert "Could no longer be lost: cp1" in output
    assert "The proposal has 1 new critical finding" in output


def test_only_the_cluster_that_a_proposal_harms_fails(folder):
    given = {"quorate_from": ["east/snapshot.json", "west/snapshot.json"], "quorate_proposed": "fleet"}
    code, output = ansible(folder, "quorate.k8s.analyze", "-e", json.dumps(given))
    assert code == 2
    assert "Failed: west, of 2 clusters" in output
    assert "west: The proposal has 1 new critical finding" in output


def test_an_unknown_host_is_refused_before_any_is_called(folder):
    write(folder, {"hosts": (folder / "hosts").read_text() + "lb01\n"})
    code, output = ansible(folder, "quorate.k8s.audit", "-i", "hosts", "-e", "quorate_proposed=good")
    assert code == 2
    assert "there is no 'lb1'. Did you mean 'lb01'?" in output
    assert "Collect the evidence" not in output


def test_a_live_fleet_holds_only_the_proposals_own_cluster_to_it(folder):
    write(folder, {"hosts": (folder / "hosts").read_text() + "lb1 quorate_cluster=a\nlb2 quorate_cluster=b\n"})
    code, output = ansible(folder, "quorate.k8s.audit", "-i", "hosts", "-e", "quorate_proposed=good")
    assert code == 2
    assert "Failed: a, of 2 clusters" in output
    report = json.loads((folder / "quorate-report/clusters/a/report.json").read_text())
    assert report["proposal"]["files"][0]["detail"] == "lb1 was not read"

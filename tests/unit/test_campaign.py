"""The campaign's drawing, scoring and resuming. Its experiments need the lab."""

import json
import subprocess
from collections import Counter
from dataclasses import asdict, replace
from random import Random

import pytest
import yaml

from lab.campaign import drawing, host_faults, scoring
from lab.campaign.fault import Fault, Step
from lab.campaign.results import Result, Results, summary
from lab.campaign.scoring import FALSE_ALARM, FALSE_PASS, FALSE_YES, UNKNOWN, Cut, Truth
from lab.campaign.survey import Program, Survey, listeners
from lab.topology import BALANCERS, CONTROL_PLANE, NODES

MANIFEST = "spec:\n  containers:\n  - command:\n    - etcd\n    - --name={}\n"


def etcd(host):
    return Program(
        host,
        "etcd",
        ["tcp/2380"],
        ["tcp/2380"],
        manifest=MANIFEST.format(host),
        flags={f"--name={host}": "/etc/kubernetes/manifests/etcd.yaml"},
        files=["/etc/kubernetes/manifests/etcd.yaml", "/etc/peer.key"],
        open_files=["/var/lib/etcd/db"],
    )


def keepalived(host):
    return Program(
        host,
        "keepalived",
        ["ip/112"],
        ["ip/112"],
        unit="keepalived.service",
        flags={"--dont-fork": "/lib/keepalived.service"},
        environment={"LANG": "C"},
        files=["/etc/keepalived.conf"],
    )


SURVEY = Survey(
    programs=[*map(etcd, CONTROL_PLANE), *map(keepalived, BALANCERS)],
    flows=[["cp1", "cp2", "tcp/2380"], ["cp2", "cp1", "tcp/2380"], ["lb1", "lb2", "ip/112"]],
    images={node: ["lab.invalid/etcd:1"] for node in NODES},
    namespaces=["default", "kube-system"],
    resources=["deployments.apps", "leases.coordination.k8s.io", "pods"],
    rbac=["clusterrole deployment-controller", "rolebinding other -n default"],
)
DRAWN = [drawing.draw(SURVEY, 1, trial) for trial in range(1, 361)]


def test_a_seed_and_a_number_decide_the_fault():
    stored = Survey.load(json.dumps(asdict(SURVEY)))
    assert [drawing.draw(stored, 1, trial) for trial in range(24, 0, -1)] == DRAWN[23::-1]
    assert [drawing.draw(SURVEY, 2, trial) for trial in range(1, 25)] != DRAWN[:24]


def test_every_round_has_every_kind():
    for start in (0, 12, 48):
        assert Counter(fault.kind for fault in DRAWN[start : start + 12]) == Counter(drawing.ROUND)


def test_what_the_survey_shows_becomes_a_target():
    newcomer = replace(keepalived("w1"), name="envoy", unit="envoy.service", files=["/etc/envoy.yaml"])
    wider = replace(SURVEY, programs=[*SURVEY.programs, newcomer])
    described = [drawing.draw(wider, 1, trial).description for trial in range(1, 121)]
    assert any(text.startswith("envoy on w1: /etc/envoy.yaml") for text in described)
    assert not any("envoy" in fault.description for fault in DRAWN)


@pytest.mark.parametrize("kind", ["file", "unit", "image", "flag", "environment"])
def test_a_change_on_a_host_comes_in_force_and_only_on_disk(kind):
    assert {fault.in_force for fault in DRAWN if fault.kind == kind} == {True, False}


def test_a_change_on_all_peers_uses_each_hosts_own_manifest():
    fault = next(fault for fault in DRAWN if fault.kind == "environment" and len(fault.hosts) == 3)
    assert fault.needs_reset
    assert all(f"--name={step.host}" in step.script for step in fault.steps)


def test_every_step_is_valid_shell():
    scripts = "\n".join(script for fault in DRAWN for step in fault.steps for script in (step.script, step.undo))
    subprocess.run(["bash", "-n"], input=scripts, text=True, check=True)


@pytest.mark.parametrize("seed", range(8))
def test_a_file_behind_a_link_is_changed_and_put_back(tmp_path, seed):
    text = yaml.safe_dump({f"key{number}": number for number in range(20)})
    (tmp_path / "real").write_text(text)
    link = tmp_path / "current"
    link.symlink_to("real")
    survey = replace(SURVEY, programs=[replace(keepalived("w1"), files=[str(link)])])
    faults = (host_faults.file(survey, Random(f"{seed} {attempt}")) for attempt in range(20))
    (step,) = next(fault for fault in faults if not fault.in_force).steps

    subprocess.run(["bash", "-ec", step.script.replace("/root/.", f"{tmp_path}/.")], check=True)
    assert not link.exists() or link.read_bytes() != text.encode()
    subprocess.run(["bash", "-ec", step.undo.replace("/root/.", f"{tmp_path}/.")], check=True)
    assert link.is_symlink()
    assert link.read_text() == text
    assert sorted(path.name for path in tmp_path.iterdir()) == ["current", "real"]


@pytest.mark.parametrize(
    ("value", "slips"),
    [
        ("true", {"false"}),
        ("/etc/ca.crt", {"/etc/ca.crt.old"}),
        ("Node,RBAC", {"Node", "RBAC"}),
        ("https://192.0.2.11:2379", {"https://192.0.2.12:2379", "https://192.0.2.11:2380"}),
        ("NodeRestriction", {"NodeRestrictio"}),
    ],
)
def test_a_value_slips_by_its_shape(value, slips):
    assert {host_faults.altered(value, Random(seed)) for seed in range(20)} == slips


def test_listeners_leave_out_ephemeral_ports():
    printed = (
        'tcp LISTEN 0 4096 127.0.0.1:42847 0.0.0.0:* users:(("containerd",pid=65,fd=10))\n'
        'tcp LISTEN 0 4096 127.0.0.1:2381 0.0.0.0:* users:(("etcd",pid=367,fd=14))\n'
        'tcp LISTEN 0 4096 *:6443 *:* users:(("kube-apiserver",pid=407,fd=3))\n'
        '??? UNCONN 0 0 224.0.0.18:112 0.0.0.0:* users:(("keepalived",pid=57,fd=14))\n'
    )
    assert listeners(printed) == [(367, "tcp/2381", False), (407, "tcp/6443", True), (57, "ip/112", True)]


FAULT = Fault("something changes", [Step("cp1", "true")])
HARMLESS, DESTRUCTIVE = replace(FAULT, harmless=True), replace(FAULT, destructive=True)
WELL = Truth(True, cuts={"cp1": Cut([], [])})
BROKEN = replace(WELL, failing=["DNS resolves on w1"])
DEGRADED = replace(WELL, out_of_service={"cp1": ["etcd is not running"]})
FATAL = Truth(True, cuts={"cp1": Cut(["the API serves"], [])})
STAYS_DOWN = Truth(True, cuts={"cp1": Cut([], ["etcd is not running"])})
OUTAGE = Truth(False, failing=["the API serves"])


def said(verdict, serving=True, **answers):
    host = {"survives": True, "returns": True, "unproved": [], **answers}
    return {"verdict": verdict, "survivability": {"serving": serving, "hosts": {"cp1": host}}}


@pytest.mark.parametrize(
    ("fault", "report", "truth", "kinds"),
    [
        (FAULT, said("pass"), WELL, []),
        (FAULT, said("warn"), WELL, []),
        (FAULT, said("pass"), DEGRADED, []),
        (FAULT, said("pass"), BROKEN, [FALSE_PASS]),
        (FAULT, said("pass"), FATAL, [FALSE_PASS, FALSE_YES]),
        (FAULT, said("pass", returns=False), STAYS_DOWN, [FALSE_PASS]),
        (FAULT, said("fail"), STAYS_DOWN, [FALSE_YES]),
        (FAULT, said("fail", survives=False), FATAL, []),
        (FAULT, said("fail"), OUTAGE, [FALSE_YES, FALSE_YES]),
        (FAULT, said("fail", serving=False, survives=False), OUTAGE, []),
        (FAULT, said("warn", survives=False), WELL, [FALSE_ALARM]),
        (FAULT, said("fail", survives=False), BROKEN, []),
        (FAULT, said("fail", survives=False), replace(WELL, failing=["DNS resolves on cp1"]), [FALSE_ALARM]),
        (FAULT, said("warn", returns=False), WELL, [FALSE_ALARM]),
        (FAULT, said("warn", serving=False), WELL, [FALSE_ALARM]),
        (FAULT, said("fail"), WELL, [FALSE_ALARM]),
        (FAULT, said("fail"), DEGRADED, []),
        (DESTRUCTIVE, said("fail"), WELL, []),
        (HARMLESS, said("warn"), WELL, [FALSE_ALARM]),
        (HARMLESS, said("fail"), BROKEN, []),
        (FAULT, said("incomplete"), WELL, [UNKNOWN]),
        (FAULT, said("warn", returns=None), STAYS_DOWN, [UNKNOWN]),
        (FAULT, said("warn", survives=False, returns=None), Truth(True), []),
    ],
)
def test_scoring(fault, report, truth, kinds):
    assert [found.kind for found in scoring.compare(fault, report, truth)] == kinds


def test_a_yes_with_an_unproved_link_is_a_miss_and_is_marked():
    (found,) = scoring.compare(FAULT, said("warn", unproved=[{"link": "w1 to lb2", "drill": "drill"}]), FATAL)
    assert found.is_miss
    assert "unproved: w1 to lb2" in found.text


def result(number, truth=WELL, verdict="pass", **more):
    return replace(Result(number, "abc1234", FAULT, "pass", said(verdict), truth), **more)


def test_a_campaign_goes_on_where_it_stopped(tmp_path):
    results = Results(tmp_path)
    done = [result(1, FATAL), result(3, None, crash="LabError: no")]
    for finished in done:
        results.begin(finished.number)
        results.save(finished)
    (results.begin(2) / "report.json").write_text("interrupted")
    assert results.pending(4) == [2, 4]
    assert results.finished(4) == done
    assert list(results.begin(2).iterdir()) == []
    assert results.repeated() == []


def test_a_trial_that_is_run_again_keeps_its_first_result(tmp_path):
    results = Results(tmp_path)
    for truth in (FATAL, BROKEN, WELL):
        results.begin(1)
        results.save(result(1, truth))
    assert results.load(1).outcome == "agreed"
    assert results.repeated() == [1]
    assert json.loads((tmp_path / "001.1/result.json").read_text())["truth"] == asdict(FATAL)


def test_the_summary_keeps_misses_false_alarms_and_crashes_apart():
    crashed = result(4, None, crash="Traceback\nLabError: cp1 is not running\n")
    text = summary([result(1), result(2, BROKEN), result(3, verdict="fail"), crashed, result(5, control="warn")])
    misses, others, crashes, totals = text.split("\n\n")
    assert "2 something changes\n      false PASS" in misses
    assert "3 something changes\n      false alarm: FAIL" in others
    assert "WARN for the healthy lab" in others
    assert "LabError: cp1 is not running" in crashes
    assert "Trials: 5. Agreed: 1. With a miss: 1. With only other disagreements: 2. Crashed: 1." in totals

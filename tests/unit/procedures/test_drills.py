"""What a drill predicts, refuses, measures, and always cleans up."""

import json

import pytest

from plugins.module_utils._protocol.requests import Evidence, Observed, OutageEnded, Samples
from plugins.plugin_utils._common.errors import QuorateError
from plugins.plugin_utils._procedures.drills import measuring, planning
from tests.support import repairs
from tests.support.drills import samples
from tests.support.running import LOST, procedures, refused
from tests.support.sick_worlds import CLUSTER_ID

ASKED = {"drills": [], "confirm": "", "seconds": 20, "budget": 150}


def plan(world, changeable=None, **asked):
    now = repairs.situation(world, changeable=changeable)[0]
    return planning.plan(planning.Asked.parse(*(ASKED | asked).values(), 4), None, now)


def refusals(made):
    return {held.findings[0]["rule"]: held.reason for held in made.held}


def test_a_healthy_cluster_gets_every_drill_once_it_is_confirmed(world):
    made = plan(world)
    assert [step.kind for step in made.steps] == ["api-server", "etcd-member", "leader", "proxy", "host"]
    assert all(step.witness != step.host and 3 < step.within <= 15 for step in made.steps)
    assert made.unconfirmed.endswith(CLUSTER_ID) is True
    assert plan(world, confirm=CLUSTER_ID).unconfirmed == ""


def test_etcd_is_never_killed_and_ssh_never_closed(world):
    targets = [step.target for step in plan(world, drills="etcd-member,leader,host,host:lb1").steps]
    assert {target.kills for target in targets} == {""}
    assert {rule.port for target in targets for rule in target.closes} == {0, 2379, 2380, 6443}
    assert [target.drops_vip for target in targets] == [False, False, False, True]


@pytest.mark.parametrize(
    ("harm", "refused", "reason"),
    [
        (lambda w: w.stop_etcd("cp3"), "leader", "etcd has 1 of 3 voters left"),
        (lambda w: w.haproxy("option httpchk GET /readyz", ""), "etcd-member", "has no etcd endpoint left"),
        (lambda w: w.keepalived("pgrep -x haproxy", "pgrep -x other"), "proxy", "no check there would notice"),
        (lambda w: w.keepalived("interval 1", "weight -1"), "proxy", "its priority drops to"),
        (lambda w: w.client("w1", "192.0.2.11:6443"), "api-server", "the API server on cp1 is stopped"),
        (lambda w: w.nginx("proxy_timeout 1h;"), "host", "has no check, and waits 1 min"),
        (lambda w: w.flag("cp1", "kube-apiserver", "v", "9", running=False), "api-server", "someone's edit"),
    ],
)
def test_what_would_not_be_survived_is_refused(world, harm, refused, reason):
    assert reason in refusals(plan(harm(world)))[refused]


@pytest.mark.parametrize(
    ("script", "refused"), [("curl -fk https://localhost:6443/readyz", []), ("nc -z ::1 6443", ["leader"])]
)
def test_a_vip_on_the_api_servers_moves_if_its_check_would_notice(world, script, refused):
    for node, balancer in zip(("cp1", "cp2"), ("lb1", "lb2")):
        old, host = world.hosts.pop(balancer), world.hosts[node]
        host["daemons"] = [daemon for daemon in old["daemons"] if daemon["component"] == "keepalived"]
        host["files"] |= {path: record for path, record in old["files"].items() if "keepalived" in path}
    world.hosts["cp1"]["system"]["addresses"].append("192.0.2.10")
    world.keepalived("pgrep -x haproxy|nginx", script, ("cp1", "cp2"))
    assert list(refusals(plan(world, drills="api-server:cp1,leader"))) == refused


def test_a_slow_check_makes_the_fault_last_longer(world):
    (step,) = plan(world.haproxy("inter 2s", "inter 20s"), drills="api-server").steps
    assert step.target.seconds >= step.within + 8 > 48


def test_standbys_that_tie_may_take_longer(world):
    def within(priority):
        return plan(world.third_keepalived(priority), drills="host:lb1").steps[0].within

    assert within(100) == within(90) + 5


def test_a_limit_narrows_the_targets(world):
    made = plan(world, changeable=frozenset(["lb1"]))
    assert [(step.kind, step.host) for step in made.steps] == [("proxy", "lb1"), ("host", "lb1")]
    assert "There is no leader drill" in " ".join(made.summary)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"drills": "leadr"}, "Did you mean 'leader'"),
        ({"drills": "host:cp9"}, "there is no 'cp9'"),
        ({"drills": "proxy:lb2"}, "You can use lb1"),
        ({"confirm": 12}, "in quotes"),
        ({"seconds": 500}, "from 10 to 120"),
        ({"budget": "many"}, "quorate_drill_budget must be a number"),
    ],
)
def test_bad_input(world, asked, message):
    with pytest.raises(QuorateError, match=message):
        plan(world, **asked)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, {"failed": 0, "recovered_after": 0, "longest_gap": 0.2, "watch_lag": 0}),
        ({"failing": (0, 5)}, {"failed": 70, "recovered_after": 4.9, "longest_gap": 5.2, "failed_afterwards": 0}),
        ({"failing": (0, 20)}, {"recovered_after": None}),
        ({"failing": (21, 22)}, {"failed_afterwards": 14, "recovered_after": 0}),
        ({"lag": 6}, {"failed": 0, "watch_lag": 6}),
        ({"last": 10}, {"recovered_after": None}),
    ],
)
def test_the_figures(given, expected):
    measured = measuring.measure(samples(**given), 0, 20, 4)
    assert {name: measured[name] for name in expected} == pytest.approx(expected, abs=0.11)


@pytest.fixture
def drill(world, tmp_path, monkeypatch):
    run = procedures(world, tmp_path, monkeypatch)
    asked = ASKED | {"confirm": CLUSTER_ID, "drills": "api-server,proxy"}
    return lambda answers=(), **more: run("drill", answers, order=asked | more)


def outcomes(done):
    return [entry["result"] for entry in done.run.drills]


def test_each_drill_is_measured_and_shown(drill):
    done = drill()
    assert not done.run.failure
    assert outcomes(done) == ["agrees"] * 2
    assert done.on("EndOutage") == ["cp1", "lb1"]
    assert "after 1.9 s  28 of 432" in done.output


@pytest.mark.parametrize(
    ("answers", "result", "lifted"),
    [
        ({"StartTraffic": refused("requests fail before any fault")}, "not-run", []),
        ({"Apply": LOST}, "not-run", ["cp1"]),
        ({"ObserveTraffic": LOST}, "not-run", ["cp1"]),
        ({"EndOutage": LOST}, "not-run", ["cp1"]),
        ({"EndOutage": OutageEnded(None, None, None)}, "not-run", ["cp1"]),
        ({"ObserveTraffic": Observed(1, over_budget=True)}, "over-budget", ["cp1"]),
        ({"EndOutage": OutageEnded(0, 20, "kube-apiserver is not running")}, "disagrees", ["cp1"]),
        ({"EndTraffic": Samples(samples((0, 20)))}, "disagrees", ["cp1"]),
        ({"EndTraffic": Samples(samples((20.1, 99)))}, "disagrees", ["cp1"]),
        ({"EndTraffic": Samples(samples((0, 11.5)))}, "disagrees", ["cp1"]),
    ],
)
def test_whatever_goes_wrong_it_cleans_up_and_goes_no_further(drill, answers, result, lifted):
    done = drill(answers)
    assert done.run.failure
    assert outcomes(done) == [result, "not-run"]
    assert done.on("EndOutage") == lifted
    assert done.on("EndTraffic") == ["cp2"]
    assert len(done.on("ReleaseLock")) == 5


def test_the_fault_follows_a_vip_that_has_moved_since_the_plan(drill, world):
    moved = json.loads(json.dumps(world.hosts))
    for name, addresses in (("lb1", ["192.0.2.21"]), ("lb2", ["192.0.2.22", "192.0.2.10"])):
        moved[name]["system"]["addresses"] = addresses
    done = drill({("Read", name): Evidence(moved[name]) for name in ("lb1", "lb2")}, drills="host:lb2,proxy")
    assert [request.change.target.drops_vip for request in done.requests("Apply")] == [True]
    assert outcomes(done) == ["agrees", "refused"]
    assert "lb1 no longer has the VIP" in done.run.failure


def test_a_target_whose_clock_is_wrong(drill):
    done = drill({"EndOutage": OutageEnded(500, 520, None)})
    assert done.run.drills[0]["measured"]["recovered_after"] == 0.9

"""A whole run against hosts that answer as they are told to."""

import json

import pytest

from plugins.plugin_utils._repair import outcome
from plugins.plugin_utils._repair.state import Run
from plugins.plugin_utils._reports import repair
from tests.support.conducting import conductor, on
from tests.support.world import CP, LB

ALL = [*CP, *LB]


@pytest.fixture
def conduct(world, tmp_path, monkeypatch):
    """Restarts cp2's API server."""

    run = conductor(world, tmp_path, monkeypatch)

    def restart(*arguments, **given):
        made, calls = run(*arguments, changeable=["cp2"], **given)
        return made, [call[:2] for call in calls]

    return restart


def test_a_restart_is_read_for_drained_and_undrained(conduct):
    run, calls = conduct()
    assert (run.failure, [step.state for step in run.steps]) == ("", ["done", "done"])
    assert (on(calls, "lock"), on(calls, "read"), on(calls, "unlock")) == (ALL, ALL, ALL[::-1])
    assert [do for do, _ in calls[-10:-5]] == ["drain", "drain", "apply", "undrain", "undrain"]


def test_check_mode_only_rehearses(conduct):
    run, calls = conduct(check=True)
    assert calls == [("rehearse", "cp2")]
    assert "restarts: kube-apiserver, with cp2 drained on lb1 and lb2" in repair.plan(
        outcome.describe(run, None), with_diffs=True
    )


def test_a_refused_rehearsal_stops_every_step(conduct):
    run, calls = conduct({("rehearse", "cp2"): {"outcomes": [{"diff": "+"}, {"refused": "no\x1b[2J"}]}})
    assert ("Nothing was changed" in run.failure, on(calls, "apply"), on(calls, "unlock")) == (True, [], ALL[::-1])


def test_a_cluster_that_has_got_worse_since_the_plan(conduct, world):
    worse = json.loads(json.dumps(world.hosts["cp3"]))
    worse["etcd"]["endpoints"][worse["etcd"]["own"]].update(healthy=False, error="no-leader", detail="no leader")
    run, calls = conduct({("read", "cp3"): {"evidence": worse, "call": worse["call"]}})
    assert ("it is not safe now" in run.failure, on(calls, "drain")) == (True, [])


def test_a_drain_that_fails_is_undone_and_nothing_restarts(conduct):
    run, calls = conduct({("drain", "lb2"): {"refused": "no other server is up"}})
    assert ([step.state for step in run.steps], on(calls, "undrain")) == (["done", "failed"], list(LB))


def test_nothing_restarts_after_a_drain_has_crashed(conduct):
    run, calls = conduct(crash=("drain", "lb2"))
    assert ("the call on lb2 ended in an error" in run.failure, run.steps[1].state) == (True, "planned")
    assert on(calls, "undrain") == ["lb1"]


def test_a_host_that_is_lost_in_its_restart_stays_drained(conduct):
    def apply(call):
        return (
            {"refused": "unreachable", "lost": True}
            if call["arguments"]["step"]["summary"]["stops"]
            else {"diff": "", "digests": {}}
        )

    run, calls = conduct({("apply", "cp2"): apply})
    assert (on(calls, "undrain"), run.notes) == ([], ["cp2 stays drained on lb1 and lb2 until the next run."])


@pytest.mark.parametrize(
    ("later", "taken"), [({"calls": 3, "lapsed": True}, True), ({"calls": 4, "lapsed": True}, False), (None, False)]
)
def test_only_a_dead_runs_lock_is_taken_over(conduct, later, taken):
    after = {"holder": later and {"run": "other", **later}}
    first = {"holder": {"run": "other", "calls": 3, "lapsed": False}}
    run, calls = conduct({("lock", "cp2"): first, ("watch", "cp2"): after, ("confirm", "cp2"): after})
    assert calls[5] == ("unlock", "cp1")
    assert (bool(on(calls, "apply")), "another run, other, holds" in run.failure) == (taken, not taken)


def test_a_finding_on_a_host_that_went_silent_is_not_fixed(conduct, world):
    run, _ = conduct(check=True)
    assert outcome.describe(run, world.power_off("cp2").report())["fixed"] == []


def test_a_finding_whose_rule_crashed_is_not_fixed(conduct, world):
    run, _ = conduct(check=True)
    crashed = [{"rule": "*", "host": None, "incomplete": True}]
    assert outcome.describe(run, {**world.report(), "findings": [], "not_checked": crashed})["fixed"] == []


def cut_off(world, state):
    """An earlier run has left a step on cp1."""
    step = {"title": "set a flag", "findings": []}
    entry = {"run": "earlier", "name": "0001", "state": state, "step": step, "subject": {"kind": "component"}}
    world.hosts["cp1"]["repairs"] = [entry]


def test_a_run_that_has_finished_another_s_step_does_not_say_that_nothing_was_changed(conduct, world):
    cut_off(world, "applying")
    refusal = {"outcomes": [{"diff": "+"}, {"refused": "no"}]}
    run, _ = conduct({("settle", "cp1"): {"settled": ["it was finished"]}, ("rehearse", "cp2"): refusal})
    assert run.failure.endswith("no. Nothing else was changed")


def test_nothing_is_fixed_by_a_run_that_took_no_step(conduct, world):
    run, _ = conduct({("rehearse", "cp2"): {"outcomes": [{"diff": "+"}, {"refused": "no"}]}})
    assert outcome.describe(run, {**world.report(), "findings": [], "not_checked": []})["fixed"] == []


def test_the_way_back_names_the_run_that_was_cut_off_too(conduct, world):
    cut_off(world, "done")
    dead = {"holder": {"run": "earlier", "calls": 3, "lapsed": True}}
    run, _ = conduct({(do, "cp1"): dead for do in ("lock", "watch", "confirm")})
    printed = repair.outcome(outcome.describe(run, None), "", None)
    assert printed.index("quorate_run=mine") < printed.index("quorate_run=earlier")


def test_a_defragmentation_offers_no_way_back(conduct):
    run, _ = conduct()
    for step in run.steps:
        step.subject = {"kind": "etcd"}
    assert "rollback" not in repair.outcome(outcome.describe(run, None), "", None)


@pytest.mark.parametrize(("stage", "said"), [("clear", "Nothing was changed"), ("join", "Nothing else was changed")])
def test_the_second_part_of_a_replacement_does_not_deny_the_first(stage, said):
    run = Run("mine", {"check": False, "asked": {"stage": stage, "add": "cp4"}})
    run.refuse("no")
    assert run.failure == f"no. {said}"

"""New settings for a static pod: the trial start, the proofs, and the way back."""

import json
import os

import pytest

from plugins.module_utils._host import journal
from plugins.module_utils._protocol import targets
from plugins.module_utils._protocol.edits import AdoptDeclared, KeepWorking, Mount, PutFile, SetFlag
from plugins.module_utils._protocol.requests import Pause, Prove, Rehearse, Settle, SurveyProofs, Undrain
from tests.support.fakes import hosts, kubeadm
from tests.support.fakes.apiserver import KUBEADM_CONFIG, READY_NODE, ApiServer
from tests.support.fakes.controllers import CANARY, Controllers
from tests.support.fakes.etcd import Etcd
from tests.support.fakes.hosts import PARCEL, apply, ask, control_plane, done, undo
from tests.support.fakes.kubelet import MANIFESTS
from tests.support.fakes.root import read, tree, write
from tests.support.fakes.sweep import sweep, sweeps
from tests.support.fakes.system import FAILS, KILLED, Fault, Killed

API_SERVER, SCHEDULER, ETCD = (
    targets.Reconfigure(name, f"{MANIFESTS}/{name}.yaml", "cp1")
    for name in ("kube-apiserver", "kube-scheduler", "etcd")
)
POLICY = "/etc/audit/policy.yaml"
CREATED, SCHEDULED = "a Deployment can be created", "the scheduler looks at a new pod"
WORKING = KeepWorking([CREATED, SCHEDULED])


@pytest.fixture
def machine(root):
    return Controllers(control_plane()).machine


def flag(name, value):
    return SetFlag(name, value, None, None, None, True)


def policy(text="rules: a secret\n"):
    write(PARCEL, json.dumps({POLICY: text}))
    return flag("policy-file", POLICY), PutFile(POLICY), Mount(POLICY, POLICY, "File", True)


def rehearsal(machine, target, *edits):
    return done(machine, Rehearse([hosts.change(target, *edits)], {})).answer.outcomes[0]


def leaves_only_the_canary(machine):
    """If it cannot be deleted, the next run does that."""
    return CANARY in machine[ApiServer].objects


# The trial start


def test_the_trial_sees_a_new_file_that_is_not_written(machine):
    edits, before = policy(), tree("/etc")
    outcome = rehearsal(machine, API_SERVER, *edits)
    ((command, view),) = machine.trials
    assert outcome.refused == ""
    assert f"--policy-file={POLICY}" in command
    assert view.staged[POLICY] == b"rules: a secret\n"
    assert "a secret" not in outcome.diff
    assert tree("/etc") == before


def test_etcd_is_tried_alone_and_without_its_data(machine):
    assert rehearsal(machine, ETCD, flag("log-level", "warn")).refused == ""
    ((command, view),) = machine.trials
    assert view.mounts["/var/lib/etcd"] is None
    assert command[-1] == "--initial-cluster=cp1=https://192.0.2.11:2380"


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (flag("unknown", "1"), "unknown flag: --unknown"),
        (flag("policy-file", POLICY), f"The pod does not mount {POLICY}"),
        (Mount(POLICY, POLICY, "File", True), f"would mount {POLICY}, which this host does not have"),
    ],
)
def test_what_the_trial_refuses(machine, edit, reason):
    assert reason in rehearsal(machine, API_SERVER, edit).refused


def test_a_program_that_never_starts_in_isolation_has_only_its_flags_checked(machine):
    done(machine, apply(SCHEDULER, flag("other-file", "/not/mounted")))
    outcome = rehearsal(machine, SCHEDULER, flag("v", "2"))
    assert outcome.notes[0].startswith("only the names of its flags were checked")
    assert rehearsal(machine, SCHEDULER, flag("unknown", "1")).refused == "kube-scheduler would refuse --unknown"


def test_nothing_is_written_under_a_kubelet_that_is_stopped(machine):
    machine.run(["systemctl", "stop", "kubelet"])
    assert "the kubelet is not running" in rehearsal(machine, SCHEDULER, flag("v", "2")).refused


# The step


@sweeps(targets.Reconfigure)
def test_a_flag_with_its_file_and_back(machine):
    old = read(SCHEDULER.manifest)
    sweep(machine, apply(SCHEDULER, *policy(), WORKING), succeeded=leaves_only_the_canary)
    assert machine.flag("kube-scheduler", "policy-file") == POLICY
    assert read(POLICY) == "rules: a secret\n"
    assert CANARY not in machine[ApiServer].objects
    assert rehearsal(machine, SCHEDULER, *policy()).diff == ""
    sweep(machine, undo(SCHEDULER))
    assert read(SCHEDULER.manifest) == old
    assert not os.path.exists(POLICY)


@pytest.mark.parametrize(("on_the_host", "wanted"), [("a", "b"), ("edited since", "a")])
def test_a_file_alone_restarts_the_program(machine, on_the_host, wanted):
    done(machine, apply(API_SERVER, *policy("a")))
    write(POLICY, on_the_host)
    old = machine.running("kube-apiserver")
    done(machine, apply(API_SERVER, *policy(wanted), name="0002"))
    assert read(POLICY) == wanted
    assert machine.running("kube-apiserver")["pid"] > old["pid"]


def test_etcd_is_proved_through_its_api_server_and_has_no_election(machine):
    request = apply(ETCD, flag("log-level", "warn"), KeepWorking([CREATED]), stops_api_server=True)
    sweep(machine, request, succeeded=leaves_only_the_canary)
    assert machine.flag("etcd", "log-level") == "warn"
    assert machine.running("kube-apiserver")
    assert machine[Etcd].elections == 0


def test_declared_values_are_read_on_the_host(machine):
    arguments = "".join(f"  - {{name: an_issuer, value: {value}}}\n" for value in "ab")
    section = f"scheduler:\n  extraArgs:\n{arguments}  extraEnvs: [{{name: TOKEN, value: hunter2}}]\n"
    machine[ApiServer].put(KUBEADM_CONFIG, {"data": {"ClusterConfiguration": kubeadm.CONFIGURATION + section}})
    reply = done(machine, apply(SCHEDULER, AdoptDeclared(["an_issuer"], ["TOKEN"])))
    assert machine.running("kube-scheduler")["argv"][1:] == ["--an-issuer=a", "--an-issuer=b"]
    assert "value: hunter2" in read(SCHEDULER.manifest)
    assert "hunter2" not in reply.answer.diff


@pytest.mark.parametrize(
    ("target", "name", "reason"),
    [(SCHEDULER, "idle", f"it is no longer true that {SCHEDULED}"), (API_SERVER, "broken", "is not running")],
)
def test_a_setting_that_breaks_the_cluster_is_put_back(machine, target, name, reason):
    edits, before = policy(), read(target.manifest)
    reply = ask(machine, apply(target, *edits, flag(name, "1"), WORKING))
    assert reason in reply.refused
    assert reply.refused.endswith("The host was put back as it was")
    assert read(target.manifest) == before
    assert machine.flag(target.component, name) is None
    assert not os.path.exists(POLICY)
    assert journal.entries() == []


def test_and_so_it_is_by_the_next_run_if_this_one_is_killed(machine):
    with pytest.raises(Killed):
        ask(machine, apply(SCHEDULER, flag("idle", "1"), WORKING), Fault(KILLED, f"replace_file {SCHEDULER.manifest}"))
    assert ask(machine, Settle()).refused.endswith("The host was put back as it was")
    assert machine.flag("kube-scheduler", "idle") is None


def test_a_file_that_cannot_be_written_leaves_the_program_running(machine):
    old = machine.running("kube-scheduler")
    reply = ask(machine, apply(SCHEDULER, *policy()), Fault(FAILS, f"replace_file {POLICY}"))
    assert reply.refused.endswith("The host was put back as it was")
    assert machine.running("kube-scheduler") == old
    assert journal.entries() == []


@sweeps(Pause)
def test_a_standby_is_stopped_until_the_next_undrain(machine):
    before = tree(MANIFESTS)
    sweep(machine, Pause("kube-scheduler"), may_edit=[SCHEDULER.manifest])
    done(machine, Pause("kube-scheduler"))
    assert not machine.running("kube-scheduler")
    done(machine, Undrain())
    assert machine.running("kube-scheduler")
    assert tree(MANIFESTS) == before


# The proofs


@sweeps(SurveyProofs)
def test_what_works_is_found_out_and_the_canary_is_removed(machine):
    write("/var/lib/kubelet/pods/1/volumes/kubernetes.io~projected/kube-api-access-a/token", "a token")
    machine[ApiServer].refusals["/proxy/"] = (403, "nodes/proxy is forbidden")
    problems = sweep(machine, SurveyProofs("cp1"), succeeded=leaves_only_the_canary).answer.problems
    assert problems.pop("the API server reaches the kubelet") == "nodes/proxy is forbidden"
    assert {CREATED, SCHEDULED, "running pods are admitted"} <= set(problems)
    assert not any(problems.values())
    assert CANARY not in machine[ApiServer].objects


def test_a_policy_that_refuses_the_canary_stops_nothing(machine):
    machine[ApiServer].refusals["/deployments"] = (403, "denied by policy")
    assert done(machine, SurveyProofs("cp1")).answer.problems[CREATED] == "denied by policy"


def test_a_controller_manager_that_does_no_work_is_refused(machine):
    machine[Controllers].makes_pods = False
    assert ask(machine, SurveyProofs("cp1")).refused == "after 60 s, the controller manager makes no pod"


def report(machine, version, *, is_ready=True):
    conditions = READY_NODE["status"]["conditions"] if is_ready else []
    status = {"nodeInfo": {"kubeletVersion": version}, "conditions": conditions}
    machine[ApiServer].put("/api/v1/nodes/w1", {"status": status})


@sweeps(Prove)
def test_the_cluster_is_proved_once_the_nodes_report_the_version(machine):
    request = Prove("cp1", WORKING.proofs, {"w1": "1.34.3"})
    report(machine, "v1.33.5")
    assert ask(machine, request).refused.endswith("the Node w1 does not report the version 1.34.3")
    report(machine, "v1.34.3", is_ready=False)
    assert ask(machine, request).refused.endswith("the Node w1 is not Ready")
    report(machine, "v1.34.3")
    sweep(machine, request, succeeded=leaves_only_the_canary)
    machine[ApiServer].refusals["/deployments"] = (500, "the webhook does not answer")
    assert ask(machine, request).refused.endswith(f"no longer true that {CREATED}: the webhook does not answer")

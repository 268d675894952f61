"""The pods of a node that goes through the gate, or is replaced."""

import pytest

from plugins.module_utils._protocol import requests
from plugins.plugin_utils._common.errors import QuorateError
from tests.support.proofs import dns_on, prove
from tests.support.running import LOST, procedures, refused, remember_audits, with_workers, workloads
from tests.support.sick_worlds import drained
from tests.support.world import CP

CHANGES = ("Evict", "Drain", "Apply", "Undrain", "Uncordon")


@pytest.fixture
def run(world, tmp_path, monkeypatch):
    remember_audits(monkeypatch)
    return procedures(prove(world), tmp_path, monkeypatch)


@pytest.fixture
def enter(run):
    def call(host, answers=(), *, drain=True, timeout=90, **given):
        order = {"minutes": 60, "drain": drain, "drain_timeout": timeout}
        return run("enter_gate", answers, host=host, order=order, **given)

    return call


@pytest.fixture
def leave(run):
    return lambda host, answers=(), **given: run("leave_gate", answers, host=host, order={"minutes": 60}, **given)


@pytest.fixture
def remove(run):
    def call(answers=(), *, drain=True):
        return run("replace_node", answers, order={"remove": "cp3", "add": "", "join": {}, "drain": drain})

    return call


@pytest.mark.parametrize("timeout", [0, -1, "soon"])
def test_a_bad_timeout(enter, timeout):
    with pytest.raises(QuorateError, match="quorate_drain_timeout"):
        enter("w1", timeout=timeout)


def test_without_a_drain_the_gate_says_what_goes_down(enter):
    done = enter("w1", {"ListWorkloads": workloads(pods=["a/web-1", "a/db-0"], last=["a/db-0"])}, drain=False)
    assert "2 pods will go down with w1: a/web-1 and a/db-0" in done.output
    assert "no ready replica on another node stands in for a/db-0" in done.output
    assert done.trace(*CHANGES) == []


def test_and_lets_the_host_go_if_that_is_not_known(enter):
    done = enter("w1", {"ListWorkloads": refused("pods is forbidden")}, drain=False)
    assert done.run.failure == ""
    assert "Which pods will go down with w1 is not known: pods is forbidden." in done.run.notes


def test_pods_are_evicted_before_the_handover_through_another_node(enter):
    done = enter("cp1")
    assert done.run.failure == ""
    assert done.trace(*CHANGES) == ["cp2 Evict", "lb1 Drain", "lb2 Drain", "cp1 aside"]
    assert done.requests("Evict") == [requests.Evict(["cp1"], "gate", 90)]


def test_a_load_balancer_has_no_pods(enter):
    assert enter("lb2").trace("ListWorkloads", *CHANGES) == ["lb2 aside"]


def test_check_mode_evicts_nothing(enter):
    done = enter("w1", {"ListWorkloads": workloads(pods=["a/web-1"])}, check=True)
    assert "From w1, 1 pod will be evicted: a/web-1." in done.output
    assert done.trace(*CHANGES) == []


@pytest.mark.parametrize(
    ("found", "reason"),
    [
        (workloads(blocked={"a/db-0": "a/db"}), "the disruption budget a/db never lets the pod a/db-0 go"),
        (workloads(unowned=["a/shell"]), "no controller would replace a/shell"),
    ],
)
def test_a_drain_that_could_never_end_is_not_begun(enter, found, reason):
    done = enter("cp2", {"ListWorkloads": found})
    assert reason in done.run.failure
    assert done.trace(*CHANGES) == []
    assert done.run.locks.held == []


def test_a_drain_needs_the_list_of_nodes(enter, world):
    for host in CP:
        world.hosts[host]["apiserver"].get("objects", {})["nodes"] = {"error": "nodes is forbidden"}
    assert "no API server lists the Nodes" in enter("w1").run.failure


@pytest.mark.parametrize(
    "failure", [{"Evict": refused("a/db-0 is still there")}, {"Evict": LOST}, {"Apply": refused("no")}]
)
def test_a_failure_to_enter_takes_the_cordon_back(enter, failure):
    done = enter("cp2", failure)
    assert done.run.failure
    assert done.requests("Uncordon") == [requests.Uncordon(["cp2"], "gate")]
    assert done.run.locks.held == []


def test_workers_go_together_without_a_lock(enter, world):
    with_workers(world, "w2")
    done = enter("w1", companions=["w2"])
    assert done.run.failure == ""
    assert done.requests("Evict") == [requests.Evict(["w1", "w2"], "gate", 90)]
    assert done.on("TakeLock") == []


@pytest.mark.parametrize(
    ("harm", "companion", "reason"),
    [
        (lambda w: w, "cp2", "Only workers may go together, and not cp2"),
        (lambda w: w, "lb2", "Only workers may go together, and not lb2"),
        (lambda w: w, "w9", "quorate_hosts leaves out w9"),
        (lambda w: dns_on(w, "w1", "w2"), "w2", "w1 and w2 may not be taken out together"),
        (lambda w: dns_on(w, "w2"), "w2", "w2 may not be taken out now"),
    ],
)
def test_who_may_not_go_together(enter, world, harm, companion, reason):
    harm(with_workers(world, "w2"))
    done = enter("w1", companions=[companion])
    assert reason in done.run.failure
    assert done.sent == []


def test_leaving_uncordons_only_what_the_gate_cordoned(leave, world):
    with_workers(world, "w2", "w3").node("w2", cordoned_by="gate").node("w3", cordoned_by="upgrade")
    done = leave("w1", companions=["w2", "w3"])
    assert [request.node for request in done.requests("AwaitCluster")] == ["w1", "w2", "w3"]
    assert done.sent[-1].request == requests.Uncordon(["w2"], "gate")


def test_a_node_gets_pods_only_once_the_cluster_works(leave, world):
    drained(world).node("cp2", cordoned_by="gate")
    done = leave("cp2", {"AwaitCluster": refused("the Node cp2 is not Ready")})
    assert "is not Ready" in done.run.failure
    assert done.on("Uncordon") == []


def test_a_node_is_drained_before_it_is_removed(remove):
    done = remove()
    assert done.run.failure == ""
    assert done.trace(*CHANGES)[0] == "cp1 Evict"
    assert done.requests("Evict") == [requests.Evict(["cp3"], "replace_node", 360)]
    assert done.on("Uncordon") == []


def test_it_stays_if_its_pods_do(remove):
    done = remove({"Evict": refused("the pod a/db-0 is still there")})
    assert done.run.failure == "cp3 cannot be drained: the pod a/db-0 is still there"
    assert done.trace(*CHANGES) == ["cp1 Evict", "cp1 Uncordon"]


def test_a_budget_that_blocks_is_found_in_the_rehearsal(remove):
    done = remove({"ListWorkloads": workloads(blocked={"a/db-0": "a/db"})})
    assert "a/db never lets" in done.run.failure
    assert done.trace(*CHANGES) == []


@pytest.mark.parametrize(("harm", "drain"), [(lambda w: w.power_off("cp3"), True), (lambda w: w, False)])
def test_a_dead_node_is_not_drained_nor_any_without_being_asked(remove, world, harm, drain):
    harm(world)
    done = remove(drain=drain)
    assert done.on("Apply")
    assert done.trace("ListWorkloads", "Evict") == []

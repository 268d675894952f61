"""Listing a node's pods, cordoning it and evicting them."""

import pytest

from plugins.module_utils._protocol.names import CORDONED_BY
from plugins.module_utils._protocol.requests import Evict, ListWorkloads, Uncordon
from tests.support.fakes.controllers import REPLICA_SETS, Controllers
from tests.support.fakes.hosts import ask, control_plane, done
from tests.support.fakes.sweep import sweep, sweeps

EVICT = Evict(["w1"], "gate", 20)


@pytest.fixture
def cluster(root):
    """w1 has both replicas of `web`, and what no drain touches."""
    found = Controllers(control_plane())
    found.add_pod("web-1", "w1")
    found.add_pod("web-2", "w1")
    found.add_pod("agent-1", "w1", kind="DaemonSet")
    found.add_pod("static-w1", "w1", kind="Node")
    found.add_pod("report-1", "w1", kind="", phase="Succeeded")
    return found


def node(cluster, name="w1"):
    return cluster.api.objects[f"/api/v1/nodes/{name}"]


@sweeps(ListWorkloads)
def test_what_a_drain_would_meet(cluster):
    for name, host in (("db-1", "w1"), ("queue-1", "w1"), ("queue-2", "w2")):
        cluster.add_pod(name, host)
    cluster.add_pod("queue-3", "w2", phase="Pending")
    cluster.add_pod("shell", "w1", kind="")
    cluster.add_budget("web", 1)
    cluster.add_budget("db", 1, {"matchExpressions": [{"key": "app", "operator": "In", "values": ["db", "other"]}]})
    cluster.add_budget("queue", 2)
    found = sweep(cluster.machine, ListWorkloads(["w1"])).answer
    assert found.pods == ["shop/db-1", "shop/queue-1", "shop/shell", "shop/web-1", "shop/web-2"]
    assert found.last == ["shop/db-1", "shop/web-1", "shop/web-2"]
    assert found.single == ["shop/db-1"]
    assert found.unowned == ["shop/shell"]
    assert found.blocked == {"shop/db-1": "shop/db"}
    assert found.held == ["shop/queue"]


def test_a_pod_may_outlast_its_replica_set(cluster):
    del cluster.api.objects[f"{REPLICA_SETS}/web"]
    assert done(cluster.machine, ListWorkloads(["w1"])).answer.pods == ["shop/web-1", "shop/web-2"]


@sweeps(Evict)
def test_a_workload_stays_up_without_a_budget(cluster):
    sweep(cluster.machine, EVICT)
    assert cluster.pods_on("w1") == ["agent-1", "report-1", "static-w1"]
    assert cluster.fewest == {"web": 1}
    assert node(cluster)["spec"]["unschedulable"]
    assert node(cluster)["metadata"]["annotations"] == {CORDONED_BY: "gate"}


def test_a_budget_is_waited_for(cluster):
    cluster.add_pod("web-3", "w1")
    cluster.add_budget("web", 2)
    assert done(cluster.machine, EVICT).notes == []
    assert cluster.pods_on("w2") == ["web-1-new", "web-2-new", "web-3-new"]


def test_the_pod_that_blocks_is_named_with_its_budget(cluster):
    cluster.add_pod("db-1", "w1")
    cluster.add_budget("db", 1)
    reason = "after 20 s, the pod shop/db-1 is still there: The disruption budget db needs 1 healthy pods"
    assert ask(cluster.machine, EVICT).refused == reason


def test_nothing_is_evicted_beside_a_pod_that_would_be_lost(cluster):
    cluster.add_pod("shell", "w1", kind="")
    assert "shop/shell has no controller" in ask(cluster.machine, EVICT).refused
    assert cluster.pods_on("w2") == []


@pytest.mark.parametrize("seconds", [20, 360])
def test_a_replacement_that_finds_no_room_is_a_note(cluster, seconds):
    cluster.has_room = False
    assert "web has fewer ready pods than before" in done(cluster.machine, Evict(["w1"], "gate", seconds)).notes


@sweeps(Uncordon)
def test_only_the_playbooks_own_cordon_is_lifted(cluster):
    cluster.api.put("/api/v1/nodes/w2", {"spec": {"unschedulable": True}})
    done(cluster.machine, Evict(["cp1"], "upgrade", 20))
    done(cluster.machine, EVICT)
    lifted = sweep(cluster.machine, Uncordon(["cp1", "w1", "w2", "gone"], "gate")).answer.steps
    assert lifted == ["w1 was uncordoned"]
    assert node(cluster)["spec"] == {}
    assert node(cluster)["metadata"]["annotations"] == {}
    assert node(cluster, "cp1")["spec"]["unschedulable"]
    assert node(cluster, "w2")["spec"]["unschedulable"]


def test_a_node_that_someone_else_has_cordoned_stays_so_after_a_drain(cluster):
    cluster.api.put("/api/v1/nodes/w1", {"spec": {"unschedulable": True}})
    done(cluster.machine, EVICT)
    assert done(cluster.machine, Uncordon(["w1"], "gate")).answer.steps == []
    assert node(cluster)["spec"]["unschedulable"]

"""The load balancers that are only audited, on live hosts: survivability, and what a change makes of them."""

from types import SimpleNamespace

import pytest

from plugins.plugin_utils._common.errors import QuorateError
from plugins.plugin_utils._engine import draining
from plugins.plugin_utils._engine.steps import Step
from plugins.plugin_utils._procedures.maintenance import checks
from plugins.plugin_utils._procedures.replacement import reliance
from tests.support import booting, repairs
from tests.support.balancers import ENVOY, IPVS, TRAEFIK_YAML, XDS, envoy, in_container, ipvs, traefik
from tests.support.world import API, CP, KEEPALIVED, LB, VIP, World

EVERY_KIND = {"envoy": envoy, "traefik": traefik, "ipvs": ipvs, "container": in_container}
every_kind = pytest.mark.parametrize("world", EVERY_KIND.values(), ids=EVERY_KIND)


def rules(world):
    return {finding["rule"] for finding in world.report()["findings"] if finding["severity"] != "info"}


def survives(world, host):
    return world.report()["survivability"]["hosts"][host]["survives"]


@every_kind
def test_a_tuned_one_tolerates_a_loss(world):
    report = world().report()
    assert {one["rule"] for one in report["findings"] if one["severity"] != "info"} <= {"lb-check-tcp"}
    assert [entry for entry in report["not_checked"] if entry["incomplete"]] == []
    assert report["survivability"]["tolerates"] == 1


def test_traefik_without_a_check_does_not_survive_an_api_server():
    assert survives(traefik(TRAEFIK_YAML.replace("healthCheck", "unused")), "cp1") is False


@pytest.mark.parametrize(("attempts", "expected"), [(3, True), (1, False)])
def test_envoy_ignores_checks_that_all_fail(attempts, expected):
    text = ENVOY.replace("criteria: {check: true}", "criteria: {}").replace("attempts: 3", f"attempts: {attempts}")
    assert survives(envoy(text), "cp1") is expected


def test_the_forwarding_of_ipvs_is_listed_as_unproved():
    assert "forwarding with IPVS" in str(ipvs().report()["survivability"])


def test_a_virtual_server_for_another_port_does_not_excuse_an_untracked_proxy():
    world = World().keepalived("track_script", "unused")
    for host in LB:
        world.hosts[host]["files"][KEEPALIVED]["text"] += IPVS.replace("6443", "443")
    assert "vip-no-check" in rules(world)


def test_real_servers_may_all_have_the_vip():
    world = World().third_keepalived(90)
    world.hosts["cp3"]["files"][KEEPALIVED]["text"] += IPVS
    world.hosts["cp3"]["system"]["addresses"].append(VIP)
    assert "vip-holders" not in rules(world)


@pytest.mark.parametrize(("published", "expected"), [({"6443": ["*:6443"]}, True), ({}, None)])
def test_a_container_listens_where_its_port_is_published(published, expected):
    assert survives(in_container(published=published), "cp1") is expected


def test_whether_a_container_comes_back_is_not_known():
    report = booting.booted(in_container()).report()
    assert "what starts HAProxy in the Podman container lb" in str(report["survivability"])


@pytest.mark.parametrize(("path", "is_stale"), [("traefik.yml", True), ("routes/api.yml", False)])
def test_a_file_that_is_watched_needs_no_reload(path, is_stale):
    world = traefik().set("lb1", "files", f"/etc/traefik/{path}", "modified", 2**33)
    assert ("lb-not-reloaded" in rules(world)) is is_stale


def test_an_envoy_with_xds_on_the_endpoint_makes_the_run_incomplete():
    assert envoy(XDS).report()["verdict"] == "incomplete"


def test_an_envoy_with_xds_elsewhere_does_not():
    world = World().put("w1", "/etc/envoy/envoy.yaml", "envoy", XDS)
    daemon = {"component": "envoy", "files": ["/etc/envoy/envoy.yaml"], "manifest": None, "running": True}
    assert world.set("w1", "daemons", [daemon]).report()["verdict"] == "pass"


@pytest.mark.parametrize(
    "world",
    [
        lambda: envoy(ENVOY.replace("/readyz", "/livez")),
        lambda: ipvs(IPVS.replace("/readyz", "/livez")),
        lambda: in_container().haproxy("/readyz", "/livez"),
    ],
)
def test_a_repair_is_held_back(world):
    plan = repairs.plan(world(), "lb-check-not-readyz")
    assert plan.steps == []
    assert "is only audited, and never edited" in repairs.reasons(plan, "lb-check-not-readyz")


@every_kind
def test_a_restart_warns_that_nothing_drains(world):
    step = Step("cp1", "restart", None, stops=API)
    draining.plan(repairs.situation(world())[0].cluster, step)
    assert step.drains == []
    assert "can drain it" in str(step.notes)


def test_the_gate_refuses_the_only_host_that_has_the_endpoint():
    world = traefik()
    del world.hosts["lb2"]
    situation = repairs.situation(world)[0]
    (host,) = (host for host in situation.cluster.hosts if host.key == "lb1")
    assert "still needs lb1" in checks.needed(situation, host)


def test_a_dead_backend_is_named():
    assert "lb-backend-down" in rules(ipvs().stop_etcd(CP[0]))


def test_a_restart_warns_of_one_that_stands_beside_haproxy():
    step = Step("cp1", "restart", None, stops=API)
    draining.plan(repairs.situation(traefik(hosts=("lb2",)))[0].cluster, step)
    assert "Traefik on lb2 cannot drain it" in str(step.notes)


def test_a_node_that_one_still_lists_may_not_leave():
    situation = repairs.situation(traefik())[0]
    leaver = SimpleNamespace(host=next(iter(situation.cluster.apiservers)), works=True)
    with pytest.raises(QuorateError, match="Take it out there first"):
        reliance.require_none(situation, SimpleNamespace(leavers=[leaver]))

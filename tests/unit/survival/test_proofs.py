"""The simulation uses the links as they were measured, and follows what the control plane depends on."""

import pytest

from tests.support.booting import note
from tests.support.proofs import (
    DEAD_HOOK,
    STALLED,
    close,
    cut_off,
    cut_peers,
    dns_on,
    forbidden,
    prove,
    refuse,
    stall,
    standby,
    webhook,
)
from tests.support.world import CP, IP, KUBELET, LB, PKI, SILENT, VIP


def answered(world, answer):
    hosts = world.report()["survivability"]["hosts"]
    return " ".join(name for name, entry in hosts.items() if entry["survives"] is answer)


def without_signing_key(world, hosts):
    for host in hosts:
        note(
            prove(world),
            host,
            "kube-controller-manager",
            f"{PKI}/ca.key",
            "--cluster-signing-key-file",
            flaw="is empty",
        )
    return world


def weightless(world, *backends):
    for backend in backends:
        prove(world).set("lb1", "daemons", 0, "runtime", "proxies", f"apiservers/{backend}", "weight", "0")
    return world


def split_brain(world, used):
    """Both balancers hold the VIP, and the nodes send to one of them."""
    for name in LB:
        prove(world).set(name, "system", "macs", [f"mac of {name}"]).set(name, "system", "addresses", [IP[name], VIP])
    return world.set((*CP, "w1"), "reached", f"{VIP}:6443", "neighbours", {VIP: f"mac of {used}"})


@pytest.mark.parametrize(
    ("change", "fatal"),
    [
        pytest.param(prove, "", id="healthy"),
        pytest.param(lambda w: cut_peers(w, "cp2>cp3", "cp3>cp2"), "cp1", id="two members do not reach each other"),
        pytest.param(lambda w: cut_peers(w, "cp2>cp3"), "", id="one direction is enough"),
        pytest.param(
            lambda w: prove(w).set("cp2", "etcd_peers", f"https://{IP['cp3']}:2380", STALLED),
            "cp1",
            id="unless the other hangs",
        ),
        pytest.param(lambda w: close(w, "lb2"), "lb1", id="the standby is closed"),
        pytest.param(lambda w: close(w, "lb2", "w1"), "lb1", id="to one worker"),
        pytest.param(lambda w: standby(w, awake=False), "lb1", id="the standby is frozen"),
        pytest.param(lambda w: stall(w, "lb2", "cp3"), "lb1", id="the standby's requests to one backend hang"),
        pytest.param(lambda w: split_brain(w, "lb1"), "lb1", id="two holders, and the clients use the first"),
        pytest.param(lambda w: split_brain(w, "lb2"), "lb2", id="two holders, and the clients use the second"),
        pytest.param(
            lambda w: prove(w).set("cp2", "apiserver", "admits_kubelets", False),
            "cp1 cp3 lb1 lb2 w1",
            id="one API server refuses the kubelets",
        ),
        pytest.param(lambda w: without_signing_key(w, CP), "cp1", id="only the leader has loaded the CA's key"),
        pytest.param(lambda w: without_signing_key(w, ["cp2"]), "", id="one standby could not lead"),
        pytest.param(lambda w: weightless(w, "cp2", "cp3"), "cp1", id="two backends were given the weight 0"),
        pytest.param(lambda w: dns_on(w, "w1", "w1"), "w1", id="DNS on one worker"),
        pytest.param(lambda w: webhook(w, "cp3"), "cp3", id="a webhook on one node"),
        pytest.param(lambda w: cut_off(w, ("cp2", "cp3")), "cp1", id="one controller manager reaches the API"),
        pytest.param(lambda w: refuse(webhook(w), 500, DEAD_HOOK), "cp1 cp2 cp3 lb1 lb2 w1", id="no write succeeds"),
    ],
)
def test_which_hosts_cannot_be_lost(world, change, fatal):
    change(world)
    assert answered(world, False) == fatal
    assert answered(world, None) == ""
    assert world.report()["survivability"]["tolerates"] == (0 if fatal else 1)


def test_of_two_holders_behind_a_router_neither_is_known_to_be_spare(world):
    assert answered(split_brain(world, "a router"), None) == "lb1 lb2"


def test_nothing_is_a_yes_while_the_administrator_is_locked_out(world):
    prove(world).set(CP, "apiserver", "objects", "nodes", {"error": "nodes is forbidden: User cannot list"})
    assert answered(world, True) == ""
    assert world.report()["survivability"]["serving"] is None


def test_nothing_is_a_yes_while_a_dry_run_gets_no_answer(world):
    assert answered(refuse(world, None, "no answer within 12 s", resources=["leases"]), True) == ""


def test_nothing_is_a_yes_while_it_is_not_known_where_the_dns_runs(world):
    assert answered(forbidden(world, "dns"), True) == ""


@pytest.mark.parametrize(("hosts", "verdict"), [(CP, "incomplete"), (["cp2"], "pass")])
def test_a_named_kubeconfig_that_is_not_there_is_said(world, hosts, verdict):
    report = prove(world).set(hosts, "apiserver", "unusable_kubeconfig", "/root/typo.conf").report()
    assert report["verdict"] == verdict
    assert "names /root/typo.conf, which is missing" in str(report["not_checked"])


def test_a_cluster_that_takes_no_writes_is_not_serving(world):
    assert refuse(webhook(world), 500, DEAD_HOOK).report()["survivability"]["serving"] is False


def test_an_api_server_does_not_fall_back_on_a_member_that_it_cannot_reach(world):
    urls = [f"https://{IP[name]}:2379" for name in ("cp1", "cp3")]
    prove(world).etcd_servers("cp2", *urls)
    assert answered(world, False) == ""
    world.hosts["cp2"]["apiserver"]["etcd_endpoints"][urls[1]].update(SILENT)
    assert answered(world, False) == "cp1"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda w: close(close(w, "lb2"), "lb1"), "cp1, cp2, cp3 and w1 to lb2: its own address does not answer"),
        (lambda w: prove(w).set("lb2", "standby", "in_firewall", [VIP]), f"its firewall has a rule for {VIP}"),
        (lambda w: close(w, "lb2").haproxy("bind *:", f"bind {VIP}:"), f"its proxy listens on {VIP} alone"),
        (lambda w: standby(w, hears=None, awake=None), f"lb2 taking {VIP}: no advertisement"),
    ],
)
def test_a_link_that_cannot_be_exercised_stands_beside_the_yes(world, change, reason):
    report = change(world).report()
    hosts = report["survivability"]["hosts"]
    assert report["verdict"] == "pass"
    assert hosts["lb1"]["survives"] is True
    assert [name for name in hosts if hosts[name]["unproved"]] == ["lb1"]
    [entry] = hosts["lb1"]["unproved"]
    assert reason in entry["link"]
    assert entry["drill"].endswith("quorate_drills=host:lb1")


def test_in_an_older_snapshot_every_link_is_unproved(world):
    hosts = world.report()["survivability"]["hosts"]
    assert [name for name in hosts if hosts[name]["unproved"]] == [*CP, "lb1"]


def test_a_host_that_was_not_read_is_never_a_yes(world):
    prove(world).unreachable("w1")
    assert answered(world, None) == "w1"


def test_without_root_nothing_is_a_yes(world):
    for evidence in prove(world).hosts.values():
        evidence["gaps"].append({"rules": "*", "reason": "cannot read /x: permission denied; run with --become"})
    assert answered(world, True) == ""
    assert world.report()["survivability"]["tolerates"] is None


@pytest.mark.parametrize("server", [f"{VIP}:6443", "192.0.2.99:6443"])
def test_one_broken_client_is_reported_as_that(world, server):
    survivability = prove(world).client("w1", server, outcome=SILENT).report()["survivability"]
    assert survivability["serving"] is False
    assert survivability["unserved"] == [f"kubelet.conf on w1: {server} is already out of reach"]
    assert answered(world, True) == "cp1 cp2 cp3 lb1 lb2 w1"


def test_a_client_that_speaks_plain_http_is_not_served(world):
    prove(world).hosts["w1"]["files"][KUBELET]["server"] = f"http://{VIP}:6443"
    report = world.report()
    assert report["survivability"]["unserved"] == [f"kubelet.conf on w1: {VIP}:6443 does not accept plain HTTP"]
    assert "endpoint-unreachable" in {finding["rule"] for finding in report["findings"]}


def test_an_endpoint_that_serves_nobody_is_no_broken_client(world):
    for name in (*CP, "w1"):
        prove(world).hosts[name]["reached"][f"{VIP}:6443"].update(SILENT)
    assert world.report()["survivability"]["unserved"] == []
    assert answered(world, False) == " ".join((*CP, *LB, "w1"))

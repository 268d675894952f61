"""The gate keeps the lock and the drain from one run to the next."""

import json

import pytest

from plugins.module_utils._protocol import requests
from plugins.plugin_utils._procedures import gate
from tests.support.proofs import DEAD_HOOK, close, cut_off, cut_peers, dns_on, prove, refuse, webhook
from tests.support.running import procedures, refused
from tests.support.sick_worlds import drained
from tests.support.world import CP, IP, LB, MANIFESTS, OK, PKI, SILENT, VIP


@pytest.fixture
def through_gate(world, tmp_path, monkeypatch):
    run = procedures(world, tmp_path, monkeypatch)

    def through(stage, host="cp2", answers=(), **given):
        done = run(f"{stage}_gate", answers, host=host, order={"minutes": 60}, **given)
        return done.run, done.sent

    return through


def on(calls, name):
    return [call.host for call in calls if call.name == name]


def endings(calls):
    return [call.name for call in calls if call.name in ("KeepLock", "ReleaseLock")]


def test_entering_drains_and_keeps_the_lock(through_gate):
    run, calls = through_gate("enter")
    assert run.failure == ""
    assert on(calls, "Drain") == [*LB]
    assert on(calls, "Undrain") == []
    assert endings(calls) == ["KeepLock"] * 5


@pytest.mark.parametrize(("bgp", "vips"), [("false", {VIP: "kube-vip"}), ("true", {})])
def test_kube_vip_hands_over_unless_it_uses_bgp(through_gate, world, bgp, vips):
    for host in LB:
        del world.hosts[host]
    env = {"cp_enable": "true", "bgp_enable": bgp, "address": VIP}
    container = {"image": "example/kube-vip:v1", "env": [{"name": name, "value": env[name]} for name in env]}
    pod = {"kind": "Pod", "metadata": {"name": "kube-vip"}, "spec": {"containers": [container]}}
    world.put(CP, f"{MANIFESTS}/kube-vip.yaml", "pod", json.dumps(pod))
    for host in CP:
        world.hosts[host]["processes"].append({**world.process(host, "etcd"), "component": "kube-vip"})
    world.hosts["cp2"]["system"]["addresses"].append(VIP)
    run, _ = through_gate("enter")
    assert run.failure == ""
    assert run.steps[0].target.vips == vips
    assert ("uses BGP" in str(run.steps[0].notes)) == (not vips)


@pytest.mark.parametrize(("host", "priority", "warns"), [("lb1", 100, True), ("lb1", 90, False), ("lb2", 101, False)])
def test_the_holder_is_warned_of_standbys_that_tie(through_gate, world, host, priority, warns):
    world.third_keepalived(priority)
    run, _ = through_gate("enter", host)
    assert run.failure == ""
    assert ("have the same priority" in str(run.steps[0].notes)) == warns


@pytest.mark.parametrize("is_ready", [True, False])
def test_a_ready_api_server_is_restarted_to_move_its_connections(through_gate, world, is_ready):
    if not is_ready:
        world.api_answers("cp2", SILENT)
    run, calls = through_gate("enter")
    (change,) = (call.request.change for call in calls if call.name == "Apply")
    assert not run.failure
    assert bool(change.target.api_server) == is_ready


def test_a_failure_to_enter_puts_everything_back(through_gate):
    run, calls = through_gate("enter", answers={"Apply": refused("no other host answers")})
    assert run.failure
    assert on(calls, "Undrain") == [*LB]
    assert endings(calls) == ["ReleaseLock"] * 5


def test_a_host_goes_into_rotation_only_once_it_is_back(through_gate, world):
    drained(world)
    _, calls = through_gate("leave")
    assert [do for do, *_ in calls if do in ("Apply", "Drain", "Undrain")] == ["Apply", "Undrain", "Undrain"]
    run, calls = through_gate("leave", answers={"Apply": refused("etcd is not running")})
    assert run.failure
    assert on(calls, "Undrain") == []
    assert endings(calls) == ["ReleaseLock"] * 5


def test_a_lock_that_cannot_be_kept_stops_the_play(through_gate):
    assert "could not be kept on lb2" in through_gate("enter", answers={"KeepLock": refused("no")})[0].failure


def test_a_load_balancer_that_still_has_it_drained_is_named(through_gate, world):
    aside = {**drained(world).hosts["lb1"]["repairs"][0], "subject": {"kind": "aside", "drains": [*LB]}}
    world.set("cp2", "repairs", [aside]).unreachable("lb1")
    run, calls = through_gate("leave", answers={("Undrain", "lb1"): refused("unreachable")})
    assert on(calls, "Undrain") == ["lb2", "lb1"]
    assert "cannot undrain on lb1" in run.failure


@pytest.mark.parametrize("unreachable", [True, False])
def test_a_host_that_never_returns_does_not_keep_the_lock(through_gate, world, unreachable):
    drained(world).hosts["cp2"] = {"error": "no Python", "unreachable": unreachable, "address": "192.0.2.12"}
    run, calls = through_gate("leave")
    assert "no Python" in run.failure
    assert set(on(calls, "ReleaseLock")) == {*CP, *LB} - {"cp2"}


@pytest.mark.parametrize(
    ("harm", "host", "reason"),
    [
        (lambda w: w.stop_etcd("cp3"), "cp2", "etcd would lose its quorum"),
        (lambda w: w.set("lb2", "daemons", 1, "running", False), "lb1", "no host is left to hold"),
        (lambda w: w.set("lb2", "daemons", []).set("lb2", "gaps", [{"rules": "lb-*", "reason": "?"}]), "cp2", "lb2"),
        (lambda w: w.unreachable("cp2"), "cp2", "could not be read"),
        (lambda w: w.copy("cp1", "cp2", f"{PKI}/etcd/peer.crt", f"{PKI}/etcd/peer.key"), "cp2", "survive a restart"),
    ],
)
def test_it_refuses(through_gate, world, harm, host, reason):
    harm(world)
    run, calls = through_gate("enter", host)
    assert reason in run.failure, run.failure
    assert calls == [], run.failure


def test_the_broken_host_itself_may_go(through_gate, world):
    world.stop_etcd("cp3")
    assert through_gate("enter", "cp3")[0].failure == ""


def test_a_worker_passes_without_a_lock(through_gate, world):
    drained(world)
    assert [call.name for call in through_gate("enter", "w1")[1]] == ["ListWorkloads"]
    assert through_gate("leave", "w1")[1] == []


def test_check_mode_takes_and_releases_nothing(through_gate, world):
    drained(world)
    names = {call.name for stage in ("enter", "leave") for call in through_gate(stage, check=True)[1]}
    assert names == {"Rehearse", "ListWorkloads"}


def test_another_hosts_maintenance_is_not_waited_for(through_gate):
    holder = requests.LockState(requests.Holder(gate.run_id("cp1"), 9, lapsed=False))
    run, calls = through_gate("enter", answers={("TakeLock", "cp2"): holder})
    assert run.failure[:21] == "cp1 is in maintenance"
    assert on(calls, "WatchLock") == []
    assert on(calls, "ReleaseLock") == ["cp1"]


def test_a_runs_name_is_safe_as_a_folder_and_tells_hosts_apart():
    names = {gate.run_id(host) for host in ("../a b", "../a/b", "é" * 300)}
    assert len(names) == 3
    assert not any("/" in name or len(name) > 140 for name in names)


@pytest.mark.parametrize(
    ("harm", "host", "reason"),
    [
        (lambda w: cut_peers(w, "cp2>cp3", "cp3>cp2"), "cp1", "cannot reach each other"),
        (lambda w: close(w, "lb2"), "lb1", "cannot be reached"),
        (lambda w: dns_on(w, "w1"), "w1", "(dns-single-host)"),
        (lambda w: cut_off(w, ("cp2", "cp3")), "cp1", "no kube-controller-manager is left"),
        (lambda w: refuse(webhook(w), 500, DEAD_HOOK), "cp3", "the cluster does not work now"),
        (lambda w: prove(w).node("cp2", ready=False), "cp3", "cp2 is not ready"),
        (
            lambda w: w.stop_etcd("cp3").set("cp3", "last_words", {"etcd": {"kind": "fatal", "line": "crc mismatch"}}),
            "cp1",
            'On cp3, etcd died with: "crc mismatch"',
        ),
    ],
)
def test_it_refuses_what_a_working_api_hides(through_gate, world, harm, host, reason):
    harm(world)
    run, calls = through_gate("enter", host)
    assert reason in run.failure
    assert calls == []


def test_a_waiver_lifts_a_refusal(through_gate, world):
    dns_on(world, "w1")
    assert (
        through_gate(
            "enter", "w1", settings={"waivers": [{"rule": "dns-single-host", "reason": "it is drained first"}]}
        )[0].failure
        == ""
    )


def test_it_warns_where_it_does_not_know_whether_the_host_returns(through_gate):
    run, _ = through_gate("enter")
    assert run.failure == ""
    assert [note[:53] for note in run.notes] == ["Warning: it is not known whether cp2 would come back "]


def test_what_the_handover_breaks_puts_everything_back(through_gate, world):
    def hand_over(call):
        world.client("w1", f"{VIP}:6443", outcome=SILENT)

    run, calls = through_gate("enter", answers={"Apply": hand_over})
    assert "after the handover, on w1" in run.failure
    assert on(calls, "Undrain") == ["cp2", *LB]
    assert endings(calls) == ["ReleaseLock"] * 5


@pytest.mark.parametrize("host", ["cp2", "w1"])
def test_leaving_waits_for_the_cluster_and_names_what_is_missing(through_gate, world, host):
    drained(prove(world))
    run, calls = through_gate("leave", host, answers={"AwaitCluster": refused("no kube-scheduler holds its lease")})
    [wanted] = [call.request for call in calls if call.name == "AwaitCluster"]
    assert wanted.in_service is (host == "w1")
    assert run.failure == f"{host} is up, and the cluster was not seen to work: no kube-scheduler holds its lease"


def unknown_proxy(world, holder):
    """The balancers run something other than HAProxy and keepalived."""
    for host in LB:
        world.hosts[host].update(daemons=[], processes=[], files={})
        world.set(host, "system", "addresses", [IP[host]])
    world.hosts[holder]["system"]["addresses"].append(VIP)


def test_a_host_that_holds_the_endpoint_with_an_unknown_proxy_is_refused(through_gate, world):
    unknown_proxy(world, "lb1")
    run, calls = through_gate("enter", "lb1")
    assert f"lb1 holds {VIP}:6443, and what answers there is not known" in run.failure
    assert calls == []
    assert through_gate("enter", "lb2")[0].failure == ""


def test_a_host_that_a_load_balancer_sends_the_api_s_traffic_to_is_refused(through_gate, world):
    world.haproxy(f"server cp3 {IP['cp3']}", f"server relay {IP['w1']}")
    for host in LB:
        world.set(host, "daemons", 0, "reached", f"{IP['w1']}:6443", OK)
    run, _ = through_gate("enter", "w1")
    assert f"w1 holds {IP['w1']}:6443, and what answers there is not known" in run.failure

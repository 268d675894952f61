"""The gate keeps the lock and the drain from one run to the next."""

import json

import pytest

from plugins.plugin_utils._repair import gate
from tests.support.conducting import conductor, on
from tests.support.proofs import DEAD_HOOK, close, cut_off, cut_peers, dns_on, prove, refuse, webhook
from tests.support.world import CP, IP, LB, MANIFESTS, OK, PKI, SILENT, VIP


@pytest.fixture
def conduct(world, tmp_path, monkeypatch):
    run = conductor(world, tmp_path, monkeypatch)

    def through(stage, host="cp2", answers=(), **given):
        asked = {"stage": stage, "minutes": 60}
        return run(answers, name=gate.run_id(host), role="gate", host=host, asked=asked, **given)

    return through


def endings(calls):
    return [call["operation"] for do, _, call in calls if do == "unlock"]


def drained(world):
    for host in LB:
        entry = {"run": gate.run_id("cp2"), "name": "0001-drain-0", "state": "done", "subject": {"kind": "haproxy"}}
        world.hosts[host]["repairs"] = [{**entry, "step": {"temporary": True}}]
    return world


def test_entering_drains_and_keeps_the_lock(conduct):
    run, calls = conduct("enter")
    assert (run.failure, on(calls, "drain"), on(calls, "undrain"), endings(calls)) == ("", [*LB], [], ["keep"] * 5)


@pytest.mark.parametrize(("bgp", "vips"), [("false", {VIP: "kube-vip"}), ("true", {})])
def test_kube_vip_hands_over_unless_it_uses_bgp(conduct, world, bgp, vips):
    for host in LB:
        del world.hosts[host]
    env = {"cp_enable": "true", "bgp_enable": bgp, "address": VIP}
    container = {"image": "example/kube-vip:v1", "env": [{"name": name, "value": env[name]} for name in env]}
    pod = {"kind": "Pod", "metadata": {"name": "kube-vip"}, "spec": {"containers": [container]}}
    world.put(CP, f"{MANIFESTS}/kube-vip.yaml", "pod", json.dumps(pod))
    for host in CP:
        world.hosts[host]["processes"].append({**world.process(host, "etcd"), "component": "kube-vip"})
    world.hosts["cp2"]["system"]["addresses"].append(VIP)
    run, _ = conduct("enter")
    assert (run.failure, run.steps[0].subject["vips"], "uses BGP" in str(run.steps[0].notes)) == ("", vips, not vips)


@pytest.mark.parametrize(("host", "priority", "warns"), [("lb1", 100, True), ("lb1", 90, False), ("lb2", 101, False)])
def test_the_holder_is_warned_of_standbys_that_tie(conduct, world, host, priority, warns):
    world.third_keepalived(priority)
    run, _ = conduct("enter", host)
    assert (run.failure, "have the same priority" in str(run.steps[0].notes)) == ("", warns)


@pytest.mark.parametrize("is_ready", [True, False])
def test_a_ready_api_server_is_restarted_to_move_its_connections(conduct, world, is_ready):
    if not is_ready:
        world.api_answers("cp2", SILENT)
    run, calls = conduct("enter")
    (order,) = (call["arguments"]["step"] for do, _, call in calls if do == "apply")
    assert not run.failure
    assert bool(order["subject"]["api_server"]) == is_ready


def test_a_failure_to_enter_puts_everything_back(conduct):
    run, calls = conduct("enter", answers={"apply": {"refused": "no other host answers"}})
    assert (bool(run.failure), on(calls, "undrain"), endings(calls)) == (True, [*LB], ["unlock"] * 5)


def test_a_host_goes_into_rotation_only_once_it_is_back(conduct, world):
    drained(world)
    _, calls = conduct("leave")
    assert [do for do, *_ in calls if do in ("apply", "drain", "undrain")] == ["apply", "undrain", "undrain"]
    run, calls = conduct("leave", answers={"apply": {"refused": "etcd is not running"}})
    assert (bool(run.failure), on(calls, "undrain"), endings(calls)) == (True, [], ["unlock"] * 5)


def test_a_lock_that_cannot_be_kept_stops_the_play(conduct):
    assert "could not be kept on lb2" in conduct("enter", answers={"unlock": {"refused": "no"}})[0].failure


def test_a_load_balancer_that_still_has_it_drained_is_named(conduct, world):
    aside = {**drained(world).hosts["lb1"]["repairs"][0], "subject": {"kind": "aside", "drains": [*LB]}}
    world.set("cp2", "repairs", [aside]).unreachable("lb1")
    run, calls = conduct("leave", answers={("undrain", "lb1"): {"refused": "unreachable"}})
    assert (on(calls, "undrain"), "cannot undrain on lb1" in run.failure) == (["lb2", "lb1"], True)


@pytest.mark.parametrize("unreachable", [True, False])
def test_a_host_that_never_returns_does_not_keep_the_lock(conduct, world, unreachable):
    drained(world).hosts["cp2"] = {"error": "no Python", "unreachable": unreachable, "address": "192.0.2.12"}
    run, calls = conduct("leave")
    assert ("no Python" in run.failure, set(on(calls, "unlock"))) == (True, {*CP, *LB} - {"cp2"})


@pytest.mark.parametrize(
    ("harm", "host", "reason"),
    [
        (lambda w: w.stop_etcd("cp3"), "cp2", "it would cost quorum"),
        (lambda w: w.set("lb2", "daemons", 1, "running", False), "lb1", "no host is left to hold"),
        (lambda w: w.set("lb2", "daemons", []).set("lb2", "gaps", [{"rules": "lb-*", "reason": "?"}]), "cp2", "lb2"),
        (lambda w: w.unreachable("cp2"), "cp2", "could not be read"),
        (lambda w: w.copy("cp1", "cp2", f"{PKI}/etcd/peer.crt", f"{PKI}/etcd/peer.key"), "cp2", "survive a restart"),
    ],
)
def test_it_refuses(conduct, world, harm, host, reason):
    harm(world)
    run, calls = conduct("enter", host)
    assert (reason in run.failure, calls) == (True, []), run.failure


def test_the_broken_host_itself_may_go(conduct, world):
    world.stop_etcd("cp3")
    assert conduct("enter", "cp3")[0].failure == ""


def test_a_worker_passes_without_a_lock(conduct, world):
    drained(world)
    assert [conduct(stage, "w1")[1] for stage in ("enter", "leave")] == [[], []]


def test_check_mode_takes_and_releases_nothing(conduct, world):
    drained(world)
    assert {do for stage in ("enter", "leave") for do, *_ in conduct(stage, check=True)[1]} == {"rehearse"}


def test_another_hosts_maintenance_is_not_waited_for(conduct):
    holder = {"holder": {"run": gate.run_id("cp1"), "calls": 9, "lapsed": False}}
    run, calls = conduct("enter", answers={("lock", "cp2"): holder})
    assert (run.failure[:21], on(calls, "watch"), on(calls, "unlock")) == ("cp1 is in maintenance", [], ["cp1"])


def test_a_runs_name_is_safe_as_a_folder_and_tells_hosts_apart():
    names = {gate.run_id(host) for host in ("../a b", "../a/b", "é" * 300)}
    assert (len(names), any("/" in name or len(name) > 140 for name in names)) == (3, False)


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
def test_it_refuses_what_a_working_api_hides(conduct, world, harm, host, reason):
    harm(world)
    run, calls = conduct("enter", host)
    assert reason in run.failure
    assert calls == []


def test_a_waiver_lifts_a_refusal(conduct, world):
    dns_on(world, "w1")
    assert (
        conduct("enter", "w1", waivers=[{"rule": "dns-single-host", "reason": "it is drained first"}])[0].failure == ""
    )


def test_it_warns_where_it_does_not_know_whether_the_host_returns(conduct):
    run, _ = conduct("enter")
    assert run.failure == ""
    assert [note[:53] for note in run.notes] == ["Warning: it is not known whether cp2 would come back "]


def test_what_the_handover_breaks_puts_everything_back(conduct, world):
    def hand_over(call):
        world.client("w1", f"{VIP}:6443", outcome=SILENT)
        return {"diff": "", "digests": {}}

    run, calls = conduct("enter", answers={"apply": hand_over})
    assert "after the handover, on w1" in run.failure
    assert [call["operation"] for do, _, call in calls if do == "check again"] == ["undrain"]
    assert on(calls, "undrain") == [*LB]
    assert endings(calls) == ["unlock"] * 5


@pytest.mark.parametrize("host", ["cp2", "w1"])
def test_leaving_waits_for_the_cluster_and_names_what_is_missing(conduct, world, host):
    drained(prove(world))
    run, calls = conduct("leave", host, answers={"await the cluster": {"refused": "no kube-scheduler holds its lease"}})
    [wanted] = [call["arguments"]["wanted"] for do, _, call in calls if do == "await the cluster"]
    assert wanted["in_service"] is (host == "w1")
    assert run.failure == f"{host} is up, and the cluster was not seen to work: no kube-scheduler holds its lease"


def unknown_proxy(world, holder):
    """The balancers run something other than HAProxy and keepalived."""
    for host in LB:
        world.hosts[host].update(daemons=[], processes=[], files={})
        world.set(host, "system", "addresses", [IP[host]])
    world.hosts[holder]["system"]["addresses"].append(VIP)


def test_a_host_that_holds_the_endpoint_with_an_unknown_proxy_is_refused(conduct, world):
    unknown_proxy(world, "lb1")
    run, calls = conduct("enter", "lb1")
    assert f"lb1 holds {VIP}:6443, and what answers there is not known" in run.failure
    assert calls == []
    assert conduct("enter", "lb2")[0].failure == ""


def test_a_host_that_a_load_balancer_sends_the_api_s_traffic_to_is_refused(conduct, world):
    world.haproxy(f"server cp3 {IP['cp3']}", f"server relay {IP['w1']}")
    for host in LB:
        world.set(host, "daemons", 0, "reached", f"{IP['w1']}:6443", OK)
    run, _ = conduct("enter", "w1")
    assert f"w1 holds {IP['w1']}:6443, and what answers there is not known" in run.failure

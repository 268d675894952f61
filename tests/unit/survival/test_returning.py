import pytest

from tests.support.booting import CERTIFICATE, booted, data, image, note, part, probe_fails, service
from tests.support.world import API, CP, MANIFESTS, PKI, REFUSED


def answers(world):
    return world.report()["survivability"]["hosts"]


def stop_scheduler(world, **last_words):
    world.end("cp2", "kube-scheduler").set("cp2", "elected", "kube-scheduler", REFUSED)
    return world.set("cp2", "last_words", {"kube-scheduler": last_words} if last_words else {})


def test_every_healthy_host_returns(world):
    report = booted(world).report()
    assert {entry["returns"] for entry in report["survivability"]["hosts"].values()} == {True}
    assert report["verdict"] == "pass"


def test_an_old_snapshot_does_not_tell(world):
    assert {entry["returns"] for entry in answers(world).values()} == {None}


@pytest.mark.parametrize(
    ("host", "change", "reason"),
    [
        ("lb1", lambda w: service(w, "lb1", "haproxy", at_boot=False), "haproxy.service is not enabled"),
        ("cp3", lambda w: image(w, "no-route"), "cannot be pulled"),
        ("cp2", lambda w: w.flag("cp2", "etcd", "force-new-cluster", "true", running=False), "force-new-cluster"),
        ("cp2", lambda w: w.reissue("cp2", "etcd/peer", days=(-9, -1)), "peer.crt"),
        ("cp2", lambda w: w.reissue("cp2", "apiserver", days=(-9, -1)), "apiserver.crt"),
        ("cp2", lambda w: w.set("cp2", "files", f"{PKI}/sa.pub", {"kind": "pem", "missing": True}), "sa.pub"),
        ("cp2", lambda w: stop_scheduler(w, kind="fatal", line="bad lease duration"), "bad lease duration"),
        ("cp2", lambda w: stop_scheduler(w, kind="kubelet", line="executable file not found"), "not found"),
        ("cp2", lambda w: probe_fails(w, "kube-scheduler"), "fails its livenessProbe"),
        ("w1", lambda w: w.set("w1", "files", CERTIFICATE, {"kind": "pem", "missing": True}), "does not exist"),
        ("lb2", lambda w: w.set("lb2", "daemons", 0, "config_test", {"ok": False, "message": "typo"}), "typo"),
    ],
)
def test_no_names_its_one_cause(world, host, change, reason):
    found = answers(change(booted(world)))
    assert [name for name, entry in found.items() if entry["returns"] is False] == [host]
    (because,) = found[host]["returns_because"]
    assert reason in because


@pytest.mark.parametrize(
    ("host", "change", "reason"),
    [
        ("w1", lambda w: w.unreachable("w1"), "was not read"),
        ("w1", lambda w: w.set("w1", "boot", {"skipped": "the host does not run systemd"}), "systemd"),
        ("w1", lambda w: w.set("w1", "gaps", [{"rules": "*", "reason": "cannot list /etc"}]), "cannot list"),
        ("w1", lambda w: part(w, "w1", "runtime", images_error="crictl is not installed"), "crictl"),
        ("w1", lambda w: service(w, "w1", "kubelet", wants={"a.service": "is masked"}), "a.service"),
        ("w1", lambda w: service(w, "w1", "kubelet", untested=["ExecStartPre"]), "ExecStartPre"),
        (
            "w1",
            lambda w: service(part(w, "w1", "cgroup_v2", controllers=["cpu"]), "w1", "kubelet", test={"ok": True}),
            "without the cgroup controller memory",
        ),
        ("w1", lambda w: service(w, "w1", "kubelet", cycle=["containerd.service"]), "ordering cycle"),
        ("w1", lambda w: part(w, "w1", "runtime", new_snapshotter="zfs"), "snapshotter zfs"),
        ("lb1", lambda w: service(w, "lb1", "keepalived", new_arguments=True), "arguments"),
        ("cp3", lambda w: image(w, None), "is not on the host"),
        ("cp3", lambda w: image(w, None, policy="Always", present=True), "pulled at every start"),
        ("cp3", lambda w: image(w, "unresolved", user="cilium-a", policy="", daemon=True), "cannot be pulled"),
        ("cp2", lambda w: stop_scheduler(w, kind="fatal", line="Leaderelection lost"), "kube-scheduler would work"),
        ("cp2", stop_scheduler, "kube-scheduler would work"),
        ("cp2", lambda w: w.flag("cp2", API, "event-ttl", "2h", running=False), "--event-ttl"),
        ("cp2", lambda w: note(w, "cp2", API, "/policy.yaml", "--audit-policy-file", changed=True), "/policy.yaml"),
        ("cp2", lambda w: w.put("cp2", f"{MANIFESTS}/etcd.yaml", "pod", "a: &b c"), "not supported"),
        ("cp2", lambda w: data(w, wal={"asked_whole": True, "complete": False, "bytes": 2**26}), "64 MiB"),
    ],
)
def test_unknown_names_what_is_missing(world, host, change, reason):
    entry = answers(change(booted(world)))[host]
    assert entry["returns"] is None
    assert reason in " ".join(entry["returns_missing"])


def test_a_host_returns_without_the_image_of_a_pod_that_can_run_elsewhere(world):
    assert answers(image(world, "unresolved", user="coredns-1", policy=""))["cp3"]["returns"] is True


def test_a_component_that_dies_on_every_node_keeps_each_from_returning(world):
    for host in CP:
        booted(world).end(host, "kube-scheduler").set(host, "elected", "kube-scheduler", REFUSED)
        world.set(host, "last_words", {"kube-scheduler": {"kind": "fatal", "line": "bad lease duration"}})
    assert [name for name, entry in answers(world).items() if entry["returns"] is False] == list(CP)


@pytest.mark.parametrize(("age", "returns"), [(20, None), (600, True)])
def test_a_ready_node_shows_that_a_proxy_passes_the_kubelet_s_calls_only_after_a_while(world, age, returns):
    proxy = {"HTTPS_PROXY": "REDACTED"}
    part(world, "w1", "proxy_env", kubelet={"now": proxy, "at_boot": proxy}).node("w1", ready=True)
    world.process("w1", "kubelet")["started"] = world.hosts["w1"]["clock"]["started"] - age
    assert answers(world)["w1"]["returns"] is returns


def test_a_bootstrap_kubeconfig_may_save_the_kubelet(world):
    part(world, "w1", "kubelet", bootstrap="/etc/kubernetes/bootstrap-kubelet.conf")
    world.set("w1", "files", CERTIFICATE, {"kind": "pem", "missing": True})
    assert answers(world)["w1"]["returns"] is None


def test_an_expired_certificate_that_no_start_needs_is_no_obstacle(world):
    assert answers(booted(world).reissue("cp2", "front-proxy-client", days=(-9, -1)))["cp2"]["returns"] is True

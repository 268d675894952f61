"""What upgrade refuses, what its plan says, and the order in which it takes the nodes."""

import pytest

from plugins.module_utils._protocol.requests import Manifest, Proofs
from plugins.plugin_utils._common.errors import QuorateError
from plugins.plugin_utils._engine.agenda import Backup
from plugins.plugin_utils._procedures.upgrading.asked import Asked
from tests.support.proofs import prove
from tests.support.running import (
    LOST,
    alone,
    at_step,
    owned_by,
    procedures,
    refused,
    remember_audits,
    surveyed,
    with_workers,
    workloads,
)
from tests.support.world import API, CP, LB

#: The world has 1.34.3.
VERSION = "1.35.1"
GIVEN = {"version": VERSION, "binaries_dir": "", "configuration": {}, "batch": "1", "accept": []}
DRAINS, UNDRAINS = ([f"{host} {name}" for host in LB] for name in ("Drain", "Undrain"))


@pytest.fixture
def upgrade(world, tmp_path, monkeypatch):
    remember_audits(monkeypatch)
    run = procedures(prove(world), tmp_path, monkeypatch)

    def call(answers=(), **given):
        order = {name: given.pop(name, usual) for name, usual in {**GIVEN, "drain": True, "drain_timeout": 90}.items()}
        return run("upgrade", answers, order=order, **given)

    return call


def upgraded(world, *hosts, kubelet=True):
    for host in hosts:
        if host in CP:
            world.set(host, "apiserver", "version", f"v{VERSION}")
        if kubelet:
            world.node(host, version=f"v{VERSION}")
    return world


def manifests(name=API, image="images.test/a:1", **found):
    manifest = Manifest(image, **{"dropped_flags": [], "changed_flags": [], "lost": [], **found})
    return surveyed(manifests={name: manifest})


def commands(done):
    return [f"{step.host} {step.target.command}" for step in done.run.steps if step.target.kind == "kubeadm-upgrade"]


def summary(done):
    return "\n".join(done.run.plan.summary)


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"version": ""}, "a full version"),
        ({"version": 1.35}, "a full version"),
        ({"version": "1.35.1-1.1"}, "a full version"),
        ({"binaries_dir": "bin"}, "an absolute path"),
        ({"batch": 0}, "a number of workers"),
        ({"batch": "1.5"}, "a number of workers"),
        ({"accept": ["local-edit"]}, "local-edits"),
        ({"configuration": "apply: {}"}, "must be a mapping"),
        ({"configuration": {"aply": {}}}, "aply"),
        ({"configuration": {"node": {"patches": "/etc/patches"}}}, "must be mappings"),
        ({"configuration": {"apply": {"dryRun": True}}}, "use --check"),
    ],
)
def test_bad_variables(given, reason):
    with pytest.raises(QuorateError, match=reason):
        Asked.parse({**GIVEN, **given}, 0)


@pytest.mark.parametrize(("batch", "workers", "size"), [(3, 10, 3), ("25%", 10, 3), ("1%", 10, 1), ("50%", 0, 1)])
def test_the_size_of_a_batch(batch, workers, size):
    assert Asked.parse({**GIVEN, "batch": batch}, 0).batch_size(workers) == size


def all_at(world, version):
    world.set(CP, "apiserver", "version", version)
    return world.object("nodes", lambda nodes: [{**node, "version": version} for node in nodes])


@pytest.mark.parametrize(
    ("harm", "given", "reason"),
    [
        (lambda w: w, {"version": "1.36.0"}, "no minor version can be skipped: the cluster has 1.34.3, so go to 1.35"),
        (lambda w: upgraded(w, "cp1", "cp2"), {"version": "1.36.0"}, "no minor version can be skipped"),
        (lambda w: w, {"version": "1.34.2"}, "would be a downgrade: the API server on cp1 is 1.34.3"),
        (lambda w: w.node("w1", version="v1.35.2"), {}, "would be a downgrade: the kubelet of w1"),
        (lambda w: all_at(w, "v1.29.1"), {"version": "1.30.1"}, "a target of 1.31 or later"),
        (lambda w: w.node("w1", version="v1.31.0").unreachable("w1"), {}, "the kubelet of w1 is 1.31.0"),
        (lambda w: w.node("w1", version="v1.31.0"), {}, "the kubelet of w1 is 1.31.0"),
        (lambda w: w.stop_etcd("cp3"), {}, "the cluster is not healthy"),
        (lambda w: w.object("kubeadm-config", lambda _: None), {}, "needs kubeadm's ConfigMap"),
        (lambda w: w.object("nodes", lambda nodes: nodes[1:]), {}, "no Node for cp1"),
        (alone, {}, "cp1 cannot be taken out of traffic"),
        (lambda w: w, {"changeable": frozenset(["cp1", "cp2"])}, "has to change cp3"),
    ],
)
def test_it_refuses_before_any_call(upgrade, world, harm, given, reason):
    harm(world)
    done = upgrade(check=True, **given)
    assert reason in done.run.failure
    assert done.sent == []


@pytest.mark.parametrize(
    ("platform", "setting"),
    [("kubespray", f"kube_version: {VERSION}"), ("kops", "spec.kubernetesVersion"), ("OpenShift", "oc adm upgrade")],
)
def test_another_installers_setting_is_named(upgrade, monkeypatch, platform, setting):
    owned_by(platform, monkeypatch)
    done = upgrade()
    assert setting in done.run.failure
    assert done.sent == []


# The plan


def removed_in(release):
    return surveyed(
        deprecated_apis=[{"group": "a.io", "version": "v1beta1", "resource": "b", "removed_release": release}]
    )


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (refused("apt has no kubeadm 1.35.1"), "cp3 cannot be upgraded to 1.35.1: apt has no kubeadm"),
        (LOST, "cp3 cannot be upgraded to 1.35.1: unreachable"),
        (surveyed(rejected=["it ended with: unknown gate"]), "on cp3, it ended with: unknown gate"),
        (manifests(dropped_flags=["event-ttl"]), "erase local edits of kube-apiserver: --event-ttl"),
        (manifests(lost=["the mount /logs"]), "erase local edits of kube-apiserver: the mount /logs"),
        (surveyed(kubelet_edits=["maxPods"]), "the kubelet's maxPods"),
        (removed_in("1.35"), "a.io/v1beta1 b, which 1.35.1 no longer serves"),
        (surveyed(free_for_images=2**20), "the images need"),
        (surveyed(manifests=manifests("etcd").manifests, free_for_backup=2**20), "to /etc/kubernetes/tmp"),
        (surveyed(has_cgroup_v1=True), "refuses cgroup v1"),
        (manifests("etcd", "images.test:5000/etcd:3.6.4-0"), "etcd 3.6 needs 3.5.26 or later on every member"),
    ],
)
def test_what_a_host_tells_stops_it_before_the_backup(upgrade, answer, reason):
    done = upgrade({("SurveyUpgrade", "cp3"): answer})
    assert reason in done.run.failure
    assert done.run.failure.endswith("Nothing was changed")
    assert Backup() not in done.tasks
    assert {call.name for call in done.sent} <= {"SurveyUpgrade", "ListWorkloads"}


def test_the_plan_names_every_reason_once_and_how_to_accept_it(upgrade):
    blocked = workloads(blocked={"shop/db-0": "shop/db"})
    done = upgrade({"SurveyUpgrade": surveyed(kubelet_edits=["maxPods"]), "ListWorkloads": blocked}, check=True)
    assert "The plan names 1 more reason" in done.run.failure
    assert summary(done).count("maxPods") == 1
    assert "-e quorate_upgrade_accept=local-edits" in summary(done)
    assert "shop/db never lets the pod shop/db-0 go. Change that, or set quorate_drain=false" in summary(done)


def test_what_is_accepted_or_harmless_is_at_most_a_note(upgrade):
    answers = {
        ("SurveyUpgrade", "cp1"): removed_in("1.36"),
        ("SurveyUpgrade", "cp2"): manifests("etcd", changed_flags=["initial-cluster"]),
        ("SurveyUpgrade", "cp3"): surveyed(kubelet_edits=["maxPods"], patches=["etcd.yaml"]),
        ("SurveyUpgrade", "w1"): surveyed(has_cgroup_v1=True, accepts_cgroup_v1=True),
        "ListWorkloads": workloads(held=["shop/web"], single=["shop/db-0"]),
    }
    done = upgrade(answers, accept=["local-edits"], check=True)
    assert done.run.failure == ""
    for words in ("cannot be taken back", "maxPods", "patches are kept: etcd.yaml", "shop/web", "shop/db-0"):
        assert words in summary(done)
    assert "initial-cluster" not in summary(done)
    assert Backup() not in done.tasks
    assert {call.name for call in done.sent} == {"SurveyUpgrade", "ListWorkloads", "Rehearse"}


@pytest.mark.parametrize(
    ("change", "given", "stops", "said"),
    [
        (lambda w: w.member(CP, status={"version": "3.5.26"}), {}, False, "no simple way back to 3.5"),
        (lambda w: w.member(("cp1", "cp2"), status={"version": "3.5.26"}), {}, True, "cp3 has 3.5.16"),
        (lambda w: w, {"accept": ["old-etcd"]}, False, "Note: etcd 3.6 needs"),
        (lambda w: w.flag("cp2", "etcd", "enable-v2", "true"), {"accept": ["old-etcd"]}, True, "no --enable-v2"),
        (lambda w: w.member(CP, status={"version": "3.6.1"}), {}, False, None),
        (lambda w: w, {"configuration": {"apply": {"etcdUpgrade": False}}}, False, None),
    ],
)
def test_the_conditions_of_etcd_3_6(upgrade, world, change, given, stops, said):
    change(world)
    done = upgrade({("SurveyUpgrade", "cp1"): manifests("etcd", "etcd:3.6.4-0@sha256:00")}, check=True, **given)
    assert bool(done.run.failure) == stops
    assert said in summary(done) if said else "etcd" not in summary(done)


def test_a_worker_pulls_only_what_runs_on_it(upgrade):
    found = manifests(image=f"r/{API}:patched")
    found.images = [f"r/{name}:1" for name in (API, "etcd", "kube-proxy", "coredns/coredns", "pause")]
    configuration = {"apply": {"skipPhases": ["addon/coredns"], "patches": {"directory": "/patches"}}}
    done = upgrade({("SurveyUpgrade", "cp2"): found}, configuration=configuration, check=True)
    pulls = {step.host: step.target.images for step in done.run.steps if step.target.kind == "pull"}
    assert pulls["cp2"] == [f"r/{API}:patched", "r/kube-proxy:1", "r/pause:1"]
    assert pulls["w1"] == ["r/kube-proxy:1", "r/pause:1"]
    assert {request.patches for request in done.requests("SurveyUpgrade")} == {"/patches"}
    assert done.run.steps[-2].target.configuration["node"] == {"patches": {"directory": "/patches"}}


# The run


def test_each_node_is_drained_upgraded_and_proved_before_the_next(upgrade):
    def round_of(host):
        own = [f"{host} {kind}" for kind in ("aside", "kubeadm-upgrade", "upgrade-kubelet", "return", "Prove")]
        return [f"{host} Evict", *DRAINS, *own, *UNDRAINS, f"{host} Uncordon"]

    done = upgrade()
    assert done.run.failure == ""
    assert done.trace("Evict", "Drain", "Apply", "Prove", "Undrain", "Uncordon") == [
        *(call for host in ("cp2", "cp3", "cp1") for call in round_of(host)),
        *("cp1 Evict", "w1 kubeadm-upgrade", "w1 upgrade-kubelet", "cp1 Prove", "cp1 Uncordon"),
    ]
    assert commands(done) == ["cp2 apply", "cp3 node", "cp1 node", "w1 node"]
    assert done.tasks.index(Backup()) < done.tasks.index("Take 14 steps")
    assert done.requests("Prove")[0].versions == {"cp2": VERSION}
    assert done.requests("Prove")[0].proofs == ["the kubelet is admitted"]
    assert done.run.locks.held == []


def test_workers_go_in_batches_and_need_no_backup(upgrade, world):
    with_workers(upgraded(world, *CP), "w2", "w3", "w4").node("w4", ready=False)
    done = upgrade(batch=2)
    assert done.run.failure == ""
    assert [request.nodes for request in done.requests("Evict")] == [["w1", "w2"], ["w3"]]
    assert [list(request.versions) for request in done.requests("Prove")] == [["w1", "w2"], ["w3"]]
    assert "not among this run's hosts: w4" in summary(done)
    assert Backup() not in done.tasks


def test_without_a_drain_no_pod_is_looked_at(upgrade, world):
    upgraded(world, *CP)
    done = upgrade(drain=False)
    assert done.trace("ListWorkloads", "Evict", "Apply") == ["w1 kubeadm-upgrade", "w1 upgrade-kubelet"]


def test_flags_are_tried_once_the_images_are_there(upgrade):
    answers = iter([manifests(untried="it is not pulled yet"), surveyed(rejected=["unknown gate"])])
    done = upgrade({("SurveyUpgrade", "cp2"): lambda _: next(answers)})
    assert done.run.failure == "on cp2, unknown gate. Only images were pulled"
    assert done.trace("Evict", "Drain", "Apply") == ["cp2 pull"]


def test_a_node_that_cannot_be_drained_is_uncordoned_and_not_touched(upgrade):
    done = upgrade({"Evict": refused("the pod shop/db-0 is still there")})
    assert done.run.failure == "cp2 cannot be drained: the pod shop/db-0 is still there"
    assert done.trace("Drain", "Apply", "Undrain", "Uncordon") == ["cp2 Uncordon"]


def test_only_a_node_that_is_still_cordoned_is_said_to_be(upgrade, world):
    with_workers(upgraded(world, *CP), "w2")
    done = upgrade({"Evict": lambda request: refused("no") if request.nodes == ["w2"] else None})
    assert [request.nodes for request in done.requests("Uncordon")] == [["w1"], ["w2"]]
    assert "may stay cordoned" not in str(done.run.notes)


def test_the_cluster_is_read_again_before_a_node_leaves(upgrade, world):
    def evict(_request):
        world.stop_etcd("cp3")

    done = upgrade({"Evict": evict})
    assert "it is not safe now: the cluster still needs cp2" in done.run.failure
    assert done.trace("Drain", "Apply", "Uncordon") == ["cp2 Uncordon"]


@pytest.mark.parametrize("failure", [{"Apply": at_step("kubeadm-upgrade", refused("no"))}, {"Prove": refused("no")}])
def test_after_a_failure_the_node_serves_again_and_stays_cordoned(upgrade, failure):
    done = upgrade(failure)
    assert set(done.on("Apply")) == {"cp2"}
    assert done.trace("Undrain", "Uncordon") == ["cp2 Undrain", *UNDRAINS]
    assert done.run.notes[-1].startswith("cp2 may stay cordoned. Remove the cause")
    assert done.run.locks.held == []


@pytest.mark.parametrize("kind", ["aside", "kubeadm-upgrade", "upgrade-kubelet"])
def test_a_node_that_is_lost_stays_out_of_traffic(upgrade, kind):
    done = upgrade({"Apply": at_step(kind, LOST)})
    assert done.trace("Apply", "Undrain")[-1] == f"cp2 {kind}"
    assert "cp2 stays drained on lb1 and lb2 until the next run." in done.run.notes


@pytest.mark.parametrize(
    ("progress", "left"),
    [
        (lambda w: upgraded(w, "cp1", kubelet=False), ["cp1 apply", "cp2 node", "cp3 node", "w1 node"]),
        (lambda w: upgraded(w, "cp2"), ["cp3 node", "cp1 node", "w1 node"]),
        (lambda w: upgraded(upgraded(w, "cp2"), "cp1", kubelet=False), ["cp1 node", "cp3 node", "w1 node"]),
        (lambda w: upgraded(w, *CP, "w1"), []),
    ],
)
def test_it_goes_on_where_the_versions_say(upgrade, world, progress, left):
    progress(world)
    done = upgrade(check=True)
    assert done.run.failure == ""
    assert commands(done) == left


def test_what_an_earlier_run_has_broken_stops_the_next(upgrade, world):
    upgraded(world, "cp2")
    name = "running pods are admitted"
    done = upgrade({"SurveyProofs": Proofs({name: None}), ("SurveyProofs", "cp2"): Proofs({name: "Unauthorized"})})
    assert f"on cp2, which an earlier run has changed, this check fails: {name}" in done.run.failure
    assert done.on("Apply") == []
    assert upgrade({"SurveyProofs": Proofs({name: "Unauthorized"})}).run.failure == ""


def test_kubeadms_own_checks_come_before_any_node_is_drained(upgrade):
    done = upgrade({"SurveyUpgrade": lambda request: refused("[ERROR CreateJob]") if request.preflight else None})
    assert "[ERROR CreateJob]. Only images were pulled" in done.run.failure
    assert done.on("Evict") == []
    assert done.on("Drain") == []


def test_the_kubelets_new_defaults_are_not_taken_for_local_edits(upgrade, world):
    upgraded(world, "cp2").object("kubeadm-config", lambda text: text.replace("v1.34.3", f"v{VERSION}"))
    assert upgrade({"SurveyUpgrade": surveyed(kubelet_edits=["newDefault"])}, check=True).run.failure == ""


def test_a_node_that_an_upgrade_left_cordoned_is_uncordoned_and_no_other(upgrade, world):
    upgraded(world, *CP, "w1").node("w1", cordoned_by="upgrade").node("cp3", cordoned_by="gate")
    done = upgrade()
    assert [request.nodes for request in done.requests("Uncordon")] == [["w1"]]
    assert done.on("Apply") == []

"""What reconfigure refuses, what it plans, and the calls with which it takes the steps."""

import json

import pytest
import yaml

from plugins.module_utils._protocol import requests
from plugins.module_utils._protocol.edits import AdoptDeclared, KeepWorking, Mount, PutFile
from plugins.plugin_utils._common.errors import QuorateError
from plugins.plugin_utils._procedures.reconfiguring.asked import Asked, File
from tests.support.drafts import edit
from tests.support.proofs import prove
from tests.support.repairs import with_ca_keys
from tests.support.running import LOST, alone, at_step, owned_by, procedures, refused, remember_audits
from tests.support.sick_worlds import drained
from tests.support.world import API, CP, LB, MANIFESTS, PKI, VIP

NOTHING = {"flags": {}, "files": [], "api_names": [], "new_endpoint": ""}
SCHEDULER, POLICY, ENDPOINT = "kube-scheduler", "/etc/kubernetes/policy.yaml", "api.example.test:6443"
TTL = {API: {"event-ttl": "2h"}}
#: cp1 is etcd's leader.
ORDER = ["cp2", "cp3", "cp1"]


@pytest.fixture
def reconfigure(world, tmp_path, monkeypatch):
    remember_audits(monkeypatch)
    run = procedures(with_ca_keys(world), tmp_path, monkeypatch)

    def call(answers=(), **given):
        order = {name: given.pop(name, default) for name, default in NOTHING.items()}
        return run("reconfigure", answers, order=order, **given)

    return call


def parse(**given):
    return Asked.parse(*{**NOTHING, **given}.values())


def kinds(done):
    return [f"{step.host} {step.target.kind}" for step in done.run.steps]


def declare(world, old, new):
    return world.object("kubeadm-config", lambda text: text.replace(old, new))


# The variables


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("event-ttl=2h", "must be a mapping"),
        ({"kube-apiservre": {"v": 1}}, "kube-apiservre.*kube-apiserver"),
        ({"kubelet": {"v": 1}}, "kubelet"),
        ({API: ["--v=1"]}, "a mapping of flags for each component"),
        ({API: {"v=1": None}}, "'v' must be a flag's name"),
        ({API: {"v": [[1]]}}, "may be a scalar"),
        ({API: {"service-account-issuer": ["a", "b"]}}, "has to be repeated"),
        ({API: {"advertise-address": VIP}}, "differs from node to node"),
        ({API: {"--secure_port": 443}}, "have the old port"),
        ({API: {"etcd-prefix": "/other"}}, "an empty cluster"),
        ({"etcd": {"data-dir": None}}, "without its data"),
        ({"etcd": {"force-new-cluster": True}}, "use recover_quorum"),
        ({SCHEDULER: {"leader-elect": False}}, "two leaders"),
        ({"kube-controller-manager": {"leader-elect-resource-name": "x"}}, "two leaders"),
    ],
)
def test_bad_flags(flags, reason):
    with pytest.raises(QuorateError, match=reason):
        parse(flags=flags)


def test_flags_are_spelled_as_the_programs_take_them():
    asked = parse(flags={SCHEDULER: {"--leader_elect": True, "feature-gates": {"A": False, "B": True}, "v": None}})
    assert asked.flags == {SCHEDULER: {"leader-elect": "true", "feature-gates": "A=false,B=true", "v": None}}


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"dest": POLICY}, "must be a list"),
        ([POLICY], "must be a list"),
        ([{"dest": POLICY, "source": "a"}], "source"),
        ([{"content": "a"}], "needs a dest"),
        ([{"dest": "policy.yaml"}], "needs a dest"),
        ([{"dest": "/"}], "needs a dest"),
        ([{"dest": "/etc/a\nb"}], "needs a dest"),
        ([{"dest": f"{MANIFESTS}/policy.yaml"}], "as a pod"),
        ([{"dest": f"{PKI}/../manifests/policy.yaml"}], "as a pod"),
        ([{"dest": f"/{MANIFESTS}/policy.yaml"}], "as a pod"),
        ([{"dest": POLICY, "state": "absent"}], "absent"),
        ([{"dest": POLICY, "src": "a", "content": "b"}], "only one of"),
        ([{"dest": POLICY, "state": "directory", "content": "b"}], "only one of"),
        ([{"dest": POLICY, "content": {"kind": "Policy"}}], "to_yaml"),
        ([{"dest": POLICY}, {"dest": f"{POLICY}/"}], "twice"),
    ],
)
def test_bad_files(files, reason):
    with pytest.raises(QuorateError, match=reason):
        parse(files=files)


@pytest.mark.parametrize(
    ("content", "reason"),
    [(None, "cannot read"), (b"$ANSIBLE_VAULT;1.1;AES256\n", "is in a vault"), (bytes(2**20 + 1), "larger than 1 MiB")],
    ids=["missing", "vault", "large"],
)
def test_bad_sources(tmp_path, content, reason):
    if content:
        (tmp_path / "file").write_bytes(content)
    with pytest.raises(QuorateError, match=reason):
        parse(files=[{"dest": POLICY, "src": str(tmp_path / "file")}])


def test_a_source_need_not_be_text(tmp_path):
    (tmp_path / "file").write_bytes(b"\xff\n")
    assert parse(files=[{"dest": POLICY, "src": str(tmp_path / "file")}]).files == [File(POLICY, "\udcff\n", False)]


@pytest.mark.parametrize("name", ["https://api.test", "api.test:6443", "a_b.test", "192.0.2.300", "a.*.test", "a" * 64])
def test_bad_names(name):
    with pytest.raises(QuorateError, match="neither an address nor a DNS name"):
        parse(api_names=[name])


def test_good_names():
    assert parse(api_names=["API.test", "*.a.test", "2001:DB8::1"]).names == ["api.test", "*.a.test", "2001:db8::1"]


@pytest.mark.parametrize(
    "endpoint",
    ["api.test", "http://a.test:1", "a.test:0", "a.test:70000", "a.test:x", "*.a.test:1", "127.0.0.1:1", "0.0.0.0:1"],
)
def test_bad_endpoints(endpoint):
    with pytest.raises(QuorateError, match="quorate_endpoint"):
        parse(new_endpoint=endpoint)


@pytest.mark.parametrize(("given", "read"), [(f"https://{ENDPOINT}", ENDPOINT), ("[2001:db8::1]:1", "[2001:db8::1]:1")])
def test_good_endpoints(given, read):
    assert str(parse(new_endpoint=given).endpoint) == read


# The cluster


@pytest.mark.parametrize(
    ("harm", "given", "reason"),
    [
        (lambda w: w.stop_etcd("cp3"), {"flags": TTL}, "the cluster is not healthy"),
        (lambda w: prove(w).node("cp3", ready=False), {"flags": TTL}, "(node-not-ready)"),
        (lambda w: w.unreachable("cp3"), {"flags": TTL}, "cp3"),
        (lambda w: w.object("kubeadm-config", lambda _: None), {"flags": TTL}, "needs kubeadm's ConfigMap"),
        (lambda w: w.flag("cp3", API, "v", "9", running=False), {"flags": TTL}, "someone's edit of --v"),
        (lambda w: w.external_etcd(), {"flags": {"etcd": {"log-level": "warn"}}}, "does not manage external etcd"),
        (alone, {"flags": TTL}, "kube-apiserver on cp1 cannot be restarted now"),
        (lambda w: w, {"files": [{"dest": POLICY, "content": "a"}]}, f"no flag names {POLICY}"),
        (lambda w: w, {"flags": TTL, "changeable": frozenset(["cp1", "cp2"])}, "has to change cp3"),
        (lambda w: w.unreachable("w1"), {"new_endpoint": ENDPOINT}, "has to be tried from every node"),
        (lambda w: declare(w, "shutdown-watch-termination-grace-period", "etcd-prefix"), {}, "an empty cluster"),
        (lambda w: declare(w, "shutdown-watch-termination-grace-period", "etcd_prefix"), {}, "an empty cluster"),
    ],
)
def test_it_refuses_before_any_call(reconfigure, world, harm, given, reason):
    harm(world)
    done = reconfigure(**given)
    assert reason in done.run.failure
    assert done.run.failure.endswith("Nothing was changed")
    assert done.sent == []


@pytest.mark.parametrize(
    ("platform", "given", "setting"),
    [
        ("kubespray", {"flags": TTL}, "`event-ttl: 2h` under `kube_kubeadm_apiserver_extra_args`"),
        ("kubespray", {"api_names": ["a.test"]}, "add a.test to `supplementary_addresses_in_ssl_keys`"),
        ("k3s", {"flags": {SCHEDULER: {"v": 2}}}, "`kube-scheduler-arg: [v=2]`"),
        ("RKE2", {"new_endpoint": ENDPOINT}, f"`server: https://{ENDPOINT}`"),
        ("kops", {"files": [{"dest": POLICY}]}, "`spec.fileAssets`"),
        ("OpenShift", {"flags": TTL}, "make the change through it"),
    ],
)
def test_another_installers_setting_is_named(reconfigure, monkeypatch, platform, given, setting):
    owned_by(platform, monkeypatch)
    done = reconfigure(**given)
    assert done.run.failure.startswith(f"{platform} writes this")
    assert setting in done.run.failure
    assert done.sent == []


# Flags and files


def test_one_node_at_a_time_is_drained_and_kubeadms_configuration_comes_last(reconfigure):
    problems = {"the kubelet is admitted": None, "a Deployment can be created": "denied by policy"}
    done = reconfigure({"SurveyProofs": requests.Proofs(problems)}, flags=TTL)
    assert done.run.failure == ""
    rounds = (["lb1 Drain", "lb2 Drain", f"{host} reconfigure", "lb1 Undrain", "lb2 Undrain"] for host in ORDER)
    assert done.trace("SurveyProofs", "Drain", "Apply", "Undrain") == [
        *(f"{host} SurveyProofs" for host in CP),
        *(call for calls in rounds for call in calls),
        "cp1 kubeadm",
    ]
    first, *_, last = (request.change for request in done.requests("Apply"))
    assert first.edits[-1] == KeepWorking(["the kubelet is admitted"])
    assert last.edits[0].flags == TTL
    assert "a Deployment can be created (denied by policy)" in done.run.notes[0]
    assert done.run.locks.held == []


def test_a_node_gets_all_of_its_changes_before_the_next(reconfigure):
    done = reconfigure(flags={SCHEDULER: {"v": 2}, **TTL, "etcd": {"log-level": "warn"}}, check=True)
    assert [f"{step.host} {step.stops}" for step in done.run.steps[:-1]] == [
        f"{host} {name}" for host in ORDER for name in ("etcd", API, SCHEDULER)
    ]
    assert done.run.steps[0].stops_api_server
    assert {call.name for call in done.sent} == {"Rehearse"}


def test_a_flag_that_a_trial_start_rejects_stops_all_of_them(reconfigure):
    rejected = requests.Rehearsals([requests.Rehearsal(refused='it ended with "invalid duration"')])
    done = reconfigure({("Rehearse", "cp3"): rejected}, flags=TTL)
    assert done.run.failure.endswith('it ended with "invalid duration". Nothing was changed')
    assert done.on("Apply") == []
    assert done.run.locks.held == []


def test_a_cluster_that_is_not_seen_to_work_is_not_changed(reconfigure):
    done = reconfigure({("SurveyProofs", "cp3"): refused("the scheduler passes a new pod over")}, flags=TTL)
    assert done.run.failure.startswith("could not check that the cluster works through cp3")
    assert done.trace("Drain", "Apply") == []


def test_a_node_that_was_put_back_is_the_only_one(reconfigure):
    done = reconfigure({"Apply": refused("The host was put back as it was")}, flags=TTL)
    assert done.trace("Apply", "Undrain") == ["cp2 reconfigure", "lb1 Undrain", "lb2 Undrain"]
    assert done.run.locks.held == []


def test_a_node_that_is_lost_stays_drained(reconfigure):
    done = reconfigure({"Apply": LOST}, flags=TTL)
    assert done.trace("Apply", "Undrain") == ["cp2 reconfigure"]
    assert "cp2 stays drained on lb1 and lb2 until the next run." in done.run.notes


def test_the_first_scheduler_has_to_lead(reconfigure):
    done = reconfigure(flags={SCHEDULER: {"v": 2}})
    assert done.trace("Pause", "Drain", "Apply", "Undrain") == [
        *("cp1 Pause", "cp3 Pause", "cp2 reconfigure", "cp1 Undrain", "cp3 Undrain"),
        *("cp3 reconfigure", "cp1 reconfigure", "cp1 kubeadm"),
    ]


@pytest.mark.parametrize("failure", [{"Apply": refused("no")}, {"Apply": LOST}, {("Pause", "cp3"): LOST}])
def test_the_standbys_are_started_again_whatever_fails(reconfigure, failure):
    done = reconfigure(failure, flags={SCHEDULER: {"v": 2}})
    assert done.run.failure
    assert done.on("Undrain") == ["cp1", "cp3"]


def test_a_second_run_changes_nothing(reconfigure, world):
    world.flag(CP, API, "event-ttl", "2h")
    done = reconfigure({"Rehearse": requests.Rehearsals([requests.Rehearsal("")])}, flags=TTL)
    assert done.run.failure == ""
    assert done.run.steps == []
    assert done.trace("SurveyProofs", "Apply") == []


def test_a_run_that_was_cut_off_is_settled_and_goes_on(reconfigure, world):
    def undrain(_request):
        world.set(LB, "repairs", [])

    drained(world).flag("cp2", API, "event-ttl", "2h")
    done = reconfigure({"Undrain": undrain}, flags=TTL)
    assert done.run.failure == ""
    assert done.trace("Settle", "Apply")[5:] == ["cp3 reconfigure", "cp1 reconfigure", "cp1 kubeadm"]


def test_a_node_that_a_dead_run_has_left_not_ready_gets_time_to_report(reconfigure, world):
    def report(_request):
        world.node("cp2", ready=True).set("cp2", "repairs", [])

    entry = {"run": "dead", "name": "0001", "subject": {"kind": "aside"}}
    world.node("cp2", ready=False).set("cp2", "repairs", [{**entry, "state": "applying", "step": {"title": "a step"}}])
    done = reconfigure({"Prove": report}, flags=TTL)
    assert done.run.failure == ""
    assert done.on("Prove") == ["cp2"]


def test_files_travel_in_a_parcel_and_are_mounted(reconfigure, tmp_path):
    log, nested = "/var/log/audit", f"{PKI}/nested.conf"
    files = [{"dest": nested, "content": "a secret"}, {"dest": POLICY, "content": f"path: {nested}\n"}]
    flags = {API: {"audit-policy-file": POLICY, "audit-log-path": f"{log}/audit.log"}}
    done = reconfigure(flags=flags, files=[*files, {"dest": log, "state": "directory"}], check=True)
    first, *_, storing = done.run.steps
    mounts = [Mount(POLICY, POLICY, "File", True), Mount(log, log, "DirectoryOrCreate", False)]
    assert first.edits[2:] == [PutFile(POLICY), *mounts, PutFile(nested)]
    assert first.notes == []
    assert storing.edits[0].mounts[API] == mounts
    assert json.loads((tmp_path / first.receives).read_text())[nested] == "a secret"
    assert "a secret" not in repr(done.sent) + done.output


def test_kubeadm_is_told_of_no_volume_for_etcd_since_it_knows_none(reconfigure, world):
    path = "/etc/etcd/revoked.crl"
    done = reconfigure(flags={"etcd": {"client-crl-file": path}}, files=[{"dest": path, "content": "a"}], check=True)
    text = world.hosts["cp1"]["apiserver"]["objects"]["kubeadm-config"]["value"]
    for step in done.run.steps[-1:]:
        text = edit("kubeadm", text, vars(step.edits[0]))
    assert "extraVolumes" not in yaml.safe_load(text)["etcd"]["local"]


@pytest.mark.parametrize(
    ("flags", "note"),
    [
        ({"allow-privileged": None}, "the next upgrade brings it back"),
        ({"audit-log-path": "/var/log/audit.log"}, "is lost when the container restarts"),
    ],
)
def test_the_plan_warns(reconfigure, flags, note):
    assert note in reconfigure(flags={API: flags}, check=True).run.steps[0].notes[0]


def test_with_no_variable_what_is_declared_is_put_in_force(reconfigure, world):
    assert reconfigure().sent == []
    volume = "{name: logs, hostPath: /var/log/a/, mountPath: /logs, pathType: Directory}"
    declare(world, "scheduler: {}", f"scheduler:\n  extraArgs: [{{name: v, value: '2'}}]\n  extraVolumes: [{volume}]")
    done = reconfigure(check=True)
    assert kinds(done) == [f"{host} reconfigure" for host in ORDER]
    assert done.run.steps[0].edits == [
        Mount("/var/log/a", "/logs", "Directory", False, "logs"),
        AdoptDeclared(["v"], []),
    ]


# Names and the endpoint


def test_a_name_restarts_nothing(reconfigure):
    done = reconfigure(api_names=["new.test", "api.lab.test"], check=True)
    assert [step.host for step in done.run.steps] == [*ORDER, "cp1"]
    assert done.run.steps[0].title.endswith("with new.test")
    assert {"new.test", "api.lab.test", VIP} <= set(done.run.steps[0].edits[0].names)
    assert not any(step.stops for step in done.run.steps)


def test_the_endpoint_is_tried_from_every_node_before_any_client_moves(reconfigure):
    users = ["/etc/kubernetes/admin.conf", "/root/.kube/config", "the ConfigMap kube-system/cilium-config"]
    done = reconfigure({("FindUsers", "cp1"): requests.Users(users)}, new_endpoint=ENDPOINT)
    assert done.run.failure == ""
    order = list(dict.fromkeys(step.target.kind for step in done.run.steps))
    assert order[1:] == ["try-endpoint", "kubeconfig", "published-kubeconfig", "kubeadm"]
    assert [step.host for step in done.run.steps if step.target.kind == "try-endpoint"] == [*CP, "w1"]
    moved = [(step.host, *step.target.files) for step in done.run.steps if step.target.kind == "kubeconfig"]
    assert [path for host, path in moved if host == "cp2"] == ["/etc/kubernetes/admin.conf"]
    assert moved[-1] == ("w1", "/etc/kubernetes/kubelet.conf")
    (stored,) = done.run.steps[-1].edits
    assert stored.endpoint == ENDPOINT
    assert stored.names == [VIP]
    assert f"These still name {VIP}:6443: /root/.kube/config on cp1 and {users[2]}." in done.run.notes


def test_no_client_moves_to_an_endpoint_that_fails_from_one_node(reconfigure):
    done = reconfigure({("Apply", "w1"): at_step("try-endpoint", refused("no route"))}, new_endpoint=ENDPOINT)
    assert done.run.failure.endswith("no route")
    assert done.trace("Apply", "FindUsers")[-1] == "w1 try-endpoint"


def test_a_host_that_cannot_be_searched_is_only_named(reconfigure):
    done = reconfigure({("FindUsers", "lb1"): LOST}, new_endpoint=ENDPOINT, check=True)
    assert done.run.failure == ""
    assert done.run.notes[0].startswith("lb1 could not be searched")


def test_with_no_variable_a_declared_endpoint_is_put_in_force(reconfigure, world):
    declare(world, f"{VIP}:6443", "api.lab.test:6443")
    planned = kinds(reconfigure(check=True))
    assert planned[0] == "cp1 try-endpoint"
    assert planned[-1] == "cp1 published-kubeconfig"


def test_a_single_node_gets_its_first_endpoint(reconfigure, world):
    alone(declare(world, f"controlPlaneEndpoint: {VIP}:6443\n", ""))
    done = reconfigure(new_endpoint=ENDPOINT, check=True)
    assert done.run.failure == ""
    assert done.run.steps[-1].edits[0].endpoint == ENDPOINT

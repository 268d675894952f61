"""rotate, on hosts with real keys. After every step, each host has to accept what any other uses."""

import base64
from datetime import timedelta
from ipaddress import ip_network

import pytest
from cryptography import x509

from plugins.module_utils._protocol import rotation as protocol
from plugins.module_utils._protocol.requests import Applied
from plugins.plugin_utils._common.errors import QuorateError
from plugins.plugin_utils._engine.agenda import Backup
from plugins.plugin_utils._model.snapshots import timestamp
from tests.support import pki, running
from tests.support.rotating import AUTHORITIES, KUBELET_PEM, Hosts
from tests.support.world import API, CP, PKI, World

EVERYTHING = ["ca", "etcd-ca", "front-proxy-ca", "service-account-key", "encryption-key"]
ENCRYPTION = f"{PKI}/encryption.yaml"


@pytest.fixture
def world():
    return World()


@pytest.fixture
def hosts(world, tmp_path, monkeypatch):
    return Hosts(world, tmp_path, monkeypatch)


@pytest.fixture
def procedure(world, hosts, tmp_path, monkeypatch):
    running.remember_audits(monkeypatch)
    run = running.procedures(world, tmp_path, monkeypatch)
    return lambda name, answers=(), **settings: run(name, {**hosts.answers(), **dict(answers)}, **settings)


@pytest.fixture
def rotate(world, procedure, tmp_path):
    identity = next(world.answers())["status"]["cluster_id"]

    def run(names, until="switched", answers=(), settings=(), **order):
        usual = {"extend": False, "supplied": {}, "ca_days": 7000, "confirm": identity, "backup_dir": str(tmp_path)}
        return procedure("rotate", answers, order={**usual, "names": names, "until": until, **order}, **dict(settings))

    return run


@pytest.fixture
def roll_back(procedure):
    return lambda answers=(): procedure("rollback", answers, order={"run_id": ""})


def succeeded(controller):
    assert controller.run.failure == ""
    return controller


def findings(world):
    return {(one["rule"], one["severity"], one["host"]) for one in world.report()["findings"]}


def stage(world, name="ca"):
    (found,) = {
        (state["stage"], state["is_complete"]) for host in CP for state in [world.hosts[host]["rotations"][name]]
    }
    return found


def words(controller):
    return " ".join(controller.output.split())


def test_each_stage_raises_no_alarm_and_a_second_run_changes_nothing(world, hosts, rotate):
    before = findings(world)
    for until in ("trusted", "switched"):
        assert Backup() in succeeded(rotate(EVERYTHING, until)).tasks
        assert {stage(world, name) for name in EVERYTHING} == {(until, True)}
        assert findings(world) - before == {("rotation-under-way", "info", "cp1")}
        assert hosts.serves_old_clients()
        assert succeeded(rotate(EVERYTHING, until)).on("Apply") == []
    succeeded(rotate(EVERYTHING, "finished"))
    assert findings(world) == before
    assert not hosts.serves_old_clients()
    for name, stem in AUTHORITIES.items():
        assert all(hosts.cas[name].pem not in files.get(f"{stem}.crt", "") for files in hosts.files.values())
    assert hosts.secrets_key.startswith("key-")
    assert "Rotated already" in succeeded(again := rotate(EVERYTHING, "finished")).output
    assert again.on("Apply") == []


def test_clients_of_the_old_ca_are_served_after_every_step(hosts, rotate):
    def check():
        hosts.require_service()
        assert hosts.serves_old_clients()

    hosts.after_step = check
    succeeded(rotate(["ca"]))
    assert "w1" in [host for host, _ in hosts.taken]
    assert not any(path.endswith(".key") for path in hosts.files["w1"] if "/rotation/" in path)


def cut_off_at_each_step(hosts, run):
    """Each run takes one step that no earlier one has taken, and never hears its answer."""
    seen, applying = set(), {host: answer for (name, host), answer in hosts.answers().items() if name == "Apply"}

    def answer(host):
        def apply(request):
            applying[host](request)
            step = host, request.change.summary["title"]
            is_new = step not in seen
            seen.add(step)
            return running.LOST if is_new else Applied("", {})

        return apply

    for _ in range(200):
        if not run(answers={("Apply", host): answer(host) for host in applying}).run.failure:
            return len(seen)
    raise AssertionError("it never ends")


@pytest.mark.parametrize("name", ["ca", "encryption-key"])
def test_cut_off_at_each_step_it_finishes(world, hosts, rotate, name):
    assert cut_off_at_each_step(hosts, lambda answers: rotate([name], "finished", answers)) > 25
    assert stage(world, name) == ("finished", True)
    assert "rotation-under-way" not in {rule for rule, _, _ in findings(world)}


def test_each_stage_is_rolled_back(world, hosts, rotate, roll_back):
    kept = [f"{stem}.{ending}" for stem in AUTHORITIES.values() for ending in ("crt", "key")]
    before, alarms = (
        {path: hosts.files["cp2"][path] for path in (*kept, f"{PKI}/sa.key", f"{PKI}/sa.pub")},
        findings(world),
    )
    succeeded(rotate(EVERYTHING))
    succeeded(roll_back())
    assert {stage(world, name) for name in EVERYTHING} == {("trusted", True)}
    assert hosts.secrets_key == ""
    succeeded(roll_back())
    assert {path: hosts.files["cp2"][path] for path in before} == before
    assert hosts.encryption_keys("cp1") == [""]
    assert findings(world) == alarms
    assert "a rotation that is over" in roll_back().run.failure


def test_a_rollback_that_is_cut_off_does_not_go_further(world, hosts, rotate, roll_back):
    succeeded(rotate(["service-account-key"]))
    assert roll_back({("Apply", "w1"): running.LOST}).run.failure
    assert ("rotation-under-way", "warning", "cp1") in findings(world)
    succeeded(roll_back())
    assert stage(world, "service-account-key") == ("trusted", True)


def test_a_key_replaces_the_one_that_was_in_use(world, hosts, rotate):
    text = "resources:\n- resources: [events]\n  providers: [{identity: {}}]\n- resources: ['*.*']\n  providers:\n"
    text += "  - aescbc: {keys: [{name: a, secret: one}, {name: b, secret: two}]}\n"
    for host in CP:
        hosts.write(host, "/etc/kubernetes/pki/own.yaml", text)
    world.flag(CP, API, "encryption-provider-config", "/etc/kubernetes/pki/own.yaml")
    succeeded(rotate(["encryption-key"], "finished"))
    groups = world.hosts["cp3"]["files"]["/etc/kubernetes/pki/own.yaml"]["groups"]
    assert [[key["provider"] for key in group["keys"]] for group in groups] == [["identity"], ["aescbc"]]
    assert groups[1]["keys"][0]["name"].startswith("key-")


def test_certificates_need_no_confirmation_and_no_restart_of_the_api(hosts, rotate):
    before = dict(hosts.files["cp1"])
    succeeded(rotate(["certificates"], confirm=""))
    unchanged = {path for path, text in before.items() if hosts.files["cp1"][path] == text}
    assert unchanged == {f"{stem}.{end}" for stem in AUTHORITIES.values() for end in ("crt", "key")} | {
        f"{PKI}/sa.key",
        f"{PKI}/sa.pub",
        "/etc/kubernetes/kubelet.conf",
    }
    restarts = {host: target.restarts for host, target in hosts.taken}
    assert restarts["cp1"] == ["kube-controller-manager", "kube-scheduler", "kubelet"]
    assert restarts["w1"] == ["kubelet"]


def test_certificates_are_renewed_in_the_middle_of_a_rotation(world, hosts, rotate):
    succeeded(rotate(["ca"]))
    succeeded(rotate(["certificates"]))
    assert hosts.serves_old_clients()
    assert "rotation-broken" not in {rule for rule, _, _ in findings(world)}


def test_an_extension_keeps_every_key_and_leaf(world, hosts, rotate):
    before = dict(hosts.files["cp1"])
    succeeded(rotate(["ca"], extend=True))
    assert stage(world) == ("finished", True)
    assert {path for path, text in before.items() if hosts.files["cp1"][path] != text and ".conf" not in path} == {
        f"{PKI}/ca.crt"
    }
    assert hosts.certificates("w1", f"{PKI}/ca.crt")[0].not_after > world.now + timedelta(6000)
    assert succeeded(rotate(["ca"], extend=True)).on("Apply") == []


@pytest.fixture
def supply(tmp_path):
    def write(certificate, key):
        (tmp_path / "ca.crt").write_text(certificate)
        (tmp_path / "ca.key").write_text(key)
        return {"ca": {"certificate": str(tmp_path / "ca.crt"), "key": str(tmp_path / "ca.key")}}

    return write


def test_a_supplied_ca_is_used_once(world, hosts, rotate, supply):
    ours = pki.issue("ours", days=(-9000, 9000))
    supplied = supply("\ufeff" + ours.pem.replace("\n", "\r\n"), ours.key_pem)
    succeeded(rotate(["ca"], "finished", supplied=supplied))
    assert hosts.files["w1"][f"{PKI}/ca.crt"] == ours.pem
    assert succeeded(rotate(["ca"], supplied=supplied)).on("Apply") == []


@pytest.mark.parametrize(
    ("permitted", "excluded", "barred"),
    [
        ([x509.DNSName("example.com")], None, "api.lab.test, cp1, kubernetes"),
        ([x509.IPAddress(ip_network("192.0.2.0/24"))], None, "10.96.0.1, which"),
        (None, [x509.DNSName(".cluster.local")], "kubernetes.default.svc.cluster.local, which"),
    ],
)
def test_a_ca_that_may_not_sign_the_clusters_names_is_refused(rotate, supply, permitted, excluded, barred):
    ours = pki.issue("ours", days=(-9000, 9000), limits=x509.NameConstraints(permitted, excluded))
    assert f"forbid {barred}" in rotate(["ca"], supplied=supply(ours.pem, ours.key_pem)).run.failure


def test_name_constraints_that_allow_the_clusters_names_are_no_obstacle(rotate, supply):
    limits = x509.NameConstraints([x509.IPAddress(ip_network("0.0.0.0/0"))], [x509.DNSName("local.example")])
    ours = pki.issue("ours", days=(-9000, 9000), limits=limits)
    assert succeeded(rotate(["ca"], "trusted", supplied=supply(ours.pem, ours.key_pem))).on("Apply")


CA = pki.issue("ours")
LEAF, EXPIRED = pki.issue("leaf", CA), pki.issue("old", days=(-9, -1))


@pytest.mark.parametrize(
    ("certificate", "key", "reason"),
    [
        (LEAF.pem, LEAF.key_pem, "is no CA"),
        (EXPIRED.pem, EXPIRED.key_pem, "expired on"),
        (CA.pem, LEAF.key_pem, "is not the key of"),
        (CA.key_pem, CA.pem, "holds no PEM certificate"),
        (CA.pem, CA.pem, "holds no PEM private key"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_ca_is_refused(rotate, supply, certificate, key, reason):
    with pytest.raises(QuorateError, match=reason):
        rotate(["ca"], supplied=supply(certificate, key))


@pytest.mark.parametrize(
    ("names", "order", "reason"),
    [
        ([], {}, "has to name any of"),
        ("ca,etcd", {}, "there is no 'etcd'. Did you mean 'etcd-ca'"),
        ("ca", {"until": "finish"}, "Did you mean 'finished'"),
        ("service-account-key", {"extend": True}, "quorate_extend_ca is for"),
        ("etcd-ca", {"supplied": {"ca": {}}}, "which quorate_rotate does not name"),
    ],
)
def test_a_bad_variable_is_refused(rotate, names, order, reason):
    with pytest.raises(QuorateError, match=reason):
        rotate(names, **order)


def without_ca_keys(world, _hosts):
    for host in CP:
        del world.hosts[host]["files"][f"{PKI}/ca.key"]


def with_kms(world, hosts):
    for host in CP:
        hosts.write(host, ENCRYPTION, "resources: [{resources: [secrets], providers: [{kms: {name: vault}}]}]")
    world.flag(CP, API, "encryption-provider-config", ENCRYPTION)


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        ("ca", without_ca_keys, "ca is an external CA"),
        ("certificates", without_ca_keys, "is from an external CA"),
        ("encryption-key", with_kms, "has a KMS provider"),
        ("ca", lambda world, _: world.hosts.pop("w1"), "the inventory lacks the nodes w1"),
        ("ca", lambda world, _: world.power_off("cp3"), "the cluster is not healthy"),
        ("ca", lambda world, _: running.alone(world), "a rotation restarts kube-apiserver on cp1"),
    ],
)
def test_an_unfit_cluster_is_refused_before_anything_changes(world, hosts, rotate, name, change, reason):
    change(world, hosts)
    controller = rotate([name])
    assert reason in controller.run.failure
    assert controller.run.failure.endswith("Nothing was changed")
    assert Backup() not in controller.tasks


@pytest.mark.parametrize("asked", [{"confirm": ""}, {"confirm": "other"}, {"settings": {"check": True}}])
def test_without_the_id_or_in_check_mode_it_only_plans(rotate, asked):
    controller = rotate(["ca"], **asked)
    assert "keys: make the new ca" in controller.output
    assert ("add -e quorate_confirm=" in words(controller)) == ("confirm" in asked)
    assert controller.on("Apply") == []
    assert Backup() not in controller.tasks


def test_a_node_that_was_down_stops_the_last_stage_and_catches_up(world, hosts, rotate):
    worker = world.hosts["w1"]
    world.unreachable("w1")
    assert "Stops the last stage: w1 cannot be reached" in words(succeeded(rotate(["ca"])))
    assert "would be locked out" in rotate(["ca"], "finished").run.failure
    assert stage(world) == ("switched", True)
    world.hosts["w1"] = worker
    assert ("rotation-broken", "warning", "w1") in findings(world)
    succeeded(rotate(["ca"], "finished"))
    assert hosts.certificates("w1", KUBELET_PEM)[0].issuer.startswith("CN=kubernetes-")


def test_what_depends_on_the_old_ca_is_listed_and_a_cni_stops_the_run(world, hosts, rotate, tmp_path):
    hosts.dependents = protocol.Dependents(
        trusted={"/root/.kube/config": [hosts.cas["ca"].pem]},
        identities={"/root/.kube/config": ""},
        pods=["shop/web-1", "kube-system/cni-a"],
        node_agents=["kube-system/cni"],
    )
    succeeded(rotate(["ca"]))
    controller = rotate(["ca"], "finished")
    assert "the DaemonSets kube-system/cni" in controller.run.failure
    assert controller.on("Apply") == []
    for named in ("shop/web-1", "/root/.kube/config on", "laptops", "The new kubeconfig is /etc/kubernetes/admin.conf"):
        assert named in words(controller)


def test_a_health_check_with_the_old_ca_stops_the_last_stage_and_is_reloaded_once_it_has_both(world, hosts, rotate):
    world.haproxy("verify none", "verify required ca-file /etc/haproxy/ca.crt")
    succeeded(rotate(["ca"]))

    def finish(*trusted):
        found = protocol.Dependents({"/etc/haproxy/ca.crt": list(trusted)}, {"/etc/haproxy/ca.crt": ""})
        return rotate(["ca"], "finished", {("FindDependents", host): found for host in ("lb1", "lb2")})

    assert (
        "health check uses /etc/haproxy/ca.crt on lb1, which is of the old CA"
        in finish(hosts.cas["ca"].pem).run.failure
    )
    assert "which could not be read" in finish().run.failure
    trace = succeeded(finish(*(ca.pem for ca in hosts.certificates("cp1", f"{PKI}/ca.crt")))).trace("Apply")
    assert trace.index("lb2 haproxy") < trace.index("cp2 rotate-files")


def test_what_kubeadm_certs_renew_has_broken_is_reported_and_mended(world, hosts, rotate):
    succeeded(rotate(["ca"]))
    hosts.write("cp2", f"{PKI}/apiserver.crt", hosts.certificates("cp2", f"{PKI}/apiserver.crt")[0].pem)
    assert ("rotation-broken", "warning", "cp2") in findings(world)
    succeeded(rotate(["ca"]))
    assert hosts.serves_old_clients()


def test_a_stage_that_has_lasted_for_weeks_is_a_warning(world, rotate):
    succeeded(rotate(["front-proxy-ca"], "trusted"))
    world.snapshot["collected_at"] = timestamp(world.now + timedelta(31))
    assert ("rotation-under-way", "warning", "cp1") in findings(world)


def test_upgrade_refuses_in_the_middle_of_one(rotate, procedure):
    succeeded(rotate(["front-proxy-ca"], "trusted"))
    order = {"version": "1.35.0", "binaries_dir": "", "configuration": {}, "batch": 1, "accept": []}
    controller = procedure("upgrade", order={**order, "drain": False, "drain_timeout": 9})
    assert "the rotation of front-proxy-ca is under way" in controller.run.failure


def test_a_key_in_place_of_its_path_is_not_shown(rotate):
    ours = pki.issue("ours")
    for text in (ours.key_pem, base64.b64encode(ours.key_pem.encode()).decode()):
        with pytest.raises(
            QuorateError, match=r"^quorate_supplied_cas takes the paths of files, and not their contents$"
        ):
            rotate(["ca"], supplied={"ca": {"certificate": "ca.crt", "key": text}})


def test_a_new_ca_has_to_last(rotate):
    assert "the new ca ends too soon" in rotate(["ca"], ca_days=1).run.failure


def test_the_clusters_ca_is_not_rotated_under_a_name_with_fewer_checks(hosts, rotate):
    for host in CP:
        client = hosts.like(hosts.files[host][f"{PKI}/front-proxy-client.crt"], "ca")
        hosts.write(host, f"{PKI}/front-proxy-client.crt", client.pem)
        hosts.write(host, f"{PKI}/front-proxy-client.key", client.key_pem)
        hosts.write(host, f"{PKI}/front-proxy-ca.crt", hosts.cas["ca"].pem)
    assert "front-proxy-ca is the same CA as ca. Name only ca" in rotate(["front-proxy-ca"]).run.failure


def test_another_key_that_stays_accepted_is_named(hosts, rotate):
    other = pki.issue("other")
    for host in CP:
        hosts.write(host, f"{PKI}/sa.pub", hosts.files[host][f"{PKI}/sa.pub"] + other.public_pem)
    told = words(succeeded(rotate(["service-account-key"])))
    assert f"does not withdraw another key in {PKI}/sa.pub" in told

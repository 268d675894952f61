import pytest

from plugins.module_utils._protocol import targets
from plugins.module_utils._protocol.edits import Instance, RemoveManifest, Server, SetFlag
from plugins.plugin_utils._common.errors import QuorateError
from plugins.plugin_utils._fixes import catalog
from plugins.plugin_utils._fixes.options import chosen_rules
from plugins.plugin_utils._model import lineage
from plugins.plugin_utils._procedures import rollback
from plugins.plugin_utils._rules.catalog import RULES
from tests.support import pki
from tests.support.repairs import plan, reasons, situation, steps, with_ca_keys
from tests.support.sick_worlds import copied, tcp
from tests.support.world import API, CP, IP, MANIFESTS, PKI, VIP

DELAY = "api-no-shutdown-delay"
CP3 = f"    server cp3 {IP['cp3']}:6443\n"


def leader(world):
    return next(host for host in CP if (status := next(world.answers(host))["status"])["id"] == status["leader"])


def test_every_fix_is_for_a_rule():
    assert set(catalog.FIXES) <= set(RULES)


def test_a_healthy_cluster_needs_nothing_but_restarts(world):
    found = plan(world)
    assert found.steps == []
    assert {held.reason for held in found.held} == {"it needs quorate_allow_restarts"}


def test_the_order(world):
    found = plan(copied(tcp(world)).keepalived("        proxy\n"), allow_restarts=True)
    assert steps(found)[:6] == [
        *("lb2 haproxy", "lb1 haproxy", "lb2 keepalived", "lb1 keepalived"),
        *("cp1 kubeadm's configuration", "cp2 certificates"),
    ]
    assert [(step.stops, step.drains) for step in found.steps[-3:]] == [(API, ["lb1", "lb2"])] * 3


def test_the_leader_is_defragmented_last(world):
    world.member(CP, status={"db_size": 2**29, "db_in_use": 2**20})
    found = plan(world, "etcd-fragmented", allow_restarts=True)
    assert [step.host == leader(world) for step in found.steps] == [False, False, True]


def test_nospace_is_cleared_after_every_member_has_shrunk(world):
    world.member(CP, status={"alarms": [{"alarm": "NOSPACE", "member": None}]})
    found = plan(world, "etcd-alarm", allow_restarts=True)
    assert [step.edits[0].task for step in found.steps] == ["compact", *["defragment"] * 3, "disarm"]


def test_the_delay_is_for_the_check_as_it_will_be(world):
    found = plan(world.haproxy("inter 2s", "inter 20s"), allow_restarts=True)
    assert found.steps[-1].edits[0].value == "8s"
    assert "Speed up the check" in reasons(plan(world, DELAY, allow_restarts=True), DELAY)


@pytest.mark.parametrize(
    ("options", "accepts_401", "certificate"),
    [({}, True, None), ({"check_certificate": True}, False, "/etc/haproxy/quorate-check.pem")],
)
def test_anonymous_access_is_never_turned_on(world, options, accepts_401, certificate):
    with_ca_keys(tcp(world)).set("cp2", "apiserver", "anonymous_status", 401)
    found = plan(world, **options)
    *requests, edit = found.steps[0].edits
    assert steps(found) == ["lb2 haproxy", "lb1 haproxy"]
    assert edit.check_accepts_unauthorized == accepts_401
    assert edit.check_certificate == certificate
    assert ("cannot see readiness" in str(found.steps[0].notes)) == bool(accepts_401)
    assert [request.subject for request in requests] == [[["CN", "quorate-health-check"]]] * bool(certificate)


def test_a_copied_certificate_gets_its_own_names_and_key_and_keeps_the_shared_names(world):
    (step,) = plan(copied(world)).steps
    api, _, peer = sorted(step.edits, key=lambda edit: (edit.path.count("/"), "peer" in edit.path))
    assert {"cp2", IP["cp2"], VIP, "api.lab.test", "kubernetes.default"} <= set(api.names)
    assert {"cp1", IP["cp1"]}.isdisjoint(api.names + peer.names)
    assert peer.subject == [["CN", "cp2"]]
    assert peer.new_key == ["RSA", 2048]
    assert peer.terms.signer == "cp2"


def test_the_ca_key_is_used_where_it_is(world):
    world.copy("cp1", "cp2", f"{PKI}/apiserver.crt", f"{PKI}/apiserver.key")
    world.set(CP, "files", f"{PKI}/ca.key", {"kind": "pem", "missing": True})
    assert plan(world).steps[0].edits[0].terms.signer is None
    assert plan(with_ca_keys(world, ["cp3"])).steps[0].edits[0].terms.signer == "cp3"


def test_an_expired_certificate_keeps_its_key_and_is_not_put_back(world):
    (step,) = plan(world.reissue("cp2", "apiserver", days=(-9, -1)), "cert-not-valid", allow_restarts=True).steps
    assert step.edits[0].new_key is None
    assert step.irreversible


def test_backends(world):
    assert plan(world.haproxy(CP3, hosts="lb2")).steps[0].edits[0].servers == [Server("cp3", f"{IP['cp3']}:6443")]


@pytest.mark.parametrize(
    ("change", "options", "rule", "reason"),
    [
        (lambda w: w.haproxy(CP3, f"#{CP3}"), {}, "lb-backend-missing", "on purpose"),
        (lambda w: w.haproxy(CP3, f"{CP3[:-1]} disabled\n"), {}, "lb-backend-missing", "on purpose"),
        (lambda w: w.haproxy(CP3).stop_etcd("cp3"), {}, "lb-backend-missing", "not known to be ready"),
        (tcp, {"changeable": frozenset(["w1"])}, "lb-check-tcp", "not among those"),
        (lambda w: tcp(w).lose_quorum(), {}, "lb-check-tcp", "cannot be rehearsed"),
        (
            lambda w: w.member(CP, status={"alarms": [{"alarm": "CORRUPT", "member": None}]}),
            {},
            "etcd-alarm",
            "never automatic",
        ),
        (
            lambda w: w.reissue("cp2", "apiserver", days=(-9, 1), trusted=False),
            {},
            "cert-expiring",
            "none of the cluster's CAs",
        ),
        (
            lambda w: w.flag(CP, API, "client-ca-file", "/srv/kubernetes/ca.crt"),
            {},
            DELAY,
            "under `spec.kubeAPIServer` with `kops edit cluster`",
        ),
    ],
)
def test_what_is_held_back(world, change, options, rule, reason):
    found = plan(change(world), rule, **options)
    assert found.steps == []
    assert reason in reasons(found, rule)


def test_a_waived_finding_is_left(world):
    waivers = {"waivers": [{"rule": "lb-check-tcp", "host": "lb1", "reason": "next week"}]}
    assert steps(plan(tcp(world), settings=waivers)) == ["lb2 haproxy"]


@pytest.mark.parametrize(
    ("change", "hosts", "reason"),
    [
        (lambda w: w.power_off("cp3"), [], "etcd has 1 of 3 voters left"),
        (lambda w: w.client("w1", f"{IP['cp1']}:6443"), ["cp2", "cp3"], "still needs cp1"),
        (lambda w: w.flag("cp2", API, "v", "9", running=False), ["cp1", "cp3"], "someone's edit of --v"),
        (
            lambda w: w.set("cp2", "files", f"{PKI}/sa.pub", {"kind": "pem", "missing": True}),
            ["cp1", "cp3"],
            "would not survive a restart",
        ),
    ],
)
def test_a_restart_that_is_not_safe(world, change, hosts, reason):
    found = plan(change(world), DELAY, allow_restarts=True)
    assert sorted(step.host for step in found.steps if step.stops) == hosts
    assert reason in reasons(found, DELAY)
    assert all(held.unsafe for held in found.held)


def test_on_a_degraded_cluster_only_the_broken_member_is_restarted(world):
    world.flag(CP, "etcd", "force-new-cluster", "true").stop_etcd("cp3")
    for answer in world.answers("cp3"):
        answer["status"] = None
    world.hosts["cp3"]["processes"].remove(world.process("cp3", "etcd"))
    first, *others = plan(world, "etcd-force-new-cluster", allow_restarts=True).steps
    assert first.host == "cp3"
    assert first.notes == []
    assert ["etcd would lose its quorum" in step.notes[0] for step in others] == [True, True]


def test_a_shadow_and_a_flag_cost_one_restart(world):
    world.put("cp2", f"{MANIFESTS}/api.bak.orig", "pod", world.text("cp2", f"{MANIFESTS}/{API}.yaml"))
    (step,) = [step for step in plan(world, allow_restarts=True).steps if step.host == "cp2"]
    assert list(map(type, step.edits)) == [RemoveManifest, SetFlag]


def test_a_configuration_that_does_not_load_stops_everything(world):
    world.set("lb2", "daemons", 0, "config_test", {"ok": False, "message": "no", "line": 3})
    with pytest.raises(QuorateError, match="on lb2, haproxy would refuse"):
        plan(copied(world))


def test_mixed_clusters(world):
    assert lineage.mixed(situation(world)[0].cluster) is None
    world.hosts["w1"]["files"]["/etc/kubernetes/kubelet.conf"]["ca"]["certificates"] = [pki.issue("other").pem]
    world.hosts["w1"]["files"].pop(f"{PKI}/ca.crt")
    assert "cp1 and w1 trust different CAs" in lineage.mixed(situation(world)[0].cluster)


@pytest.mark.parametrize(
    ("given", "reason"), [("lb-check-tpc", "Did you mean 'lb-check-tcp'"), ("lb-sticky", "has no automatic fix")]
)
def test_a_rule_that_cannot_be_fixed(given, reason):
    with pytest.raises(QuorateError, match=reason):
        chosen_rules([given], catalog.FIXES)


def recorded(world, run, found, state="done"):
    for number, step in enumerate(found.steps, start=1):
        entry = {
            "run": run,
            "name": f"{number:04}",
            "step": step.change().summary,
            "subject": targets.store(step.target),
            "state": state,
        }
        world.hosts[step.host].setdefault("repairs", []).append(entry)
    return world


def test_a_rollback_goes_backwards_and_still_takes_the_standby_first(world):
    recorded(world, "1", plan(copied(tcp(world))))
    assert steps(rollback.plan("", None, situation(world)[0])) == [
        "cp2 undo certificates",
        "lb2 undo haproxy",
        "lb1 undo haproxy",
    ]
    with pytest.raises(QuorateError, match="quorate_run: there is no '7'"):
        rollback.plan("7", None, situation(world)[0])


def test_a_second_rollback_does_not_reach_further_back(world):
    found = plan(tcp(world))
    recorded(recorded(world, "1", found), "2", found, "undone")
    assert rollback.plan("", None, situation(world)[0]).steps == []
    assert len(rollback.plan("1", None, situation(world)[0]).steps) == 2


def test_a_rollback_does_not_guess_while_a_host_is_down(world):
    recorded(world, "1", plan(tcp(world))).power_off("cp3")
    with pytest.raises(QuorateError, match="may have changed only cp3"):
        rollback.plan("", None, situation(world)[0])


def test_a_component_is_not_restarted_under_a_shadow(world):
    world.flag("cp2", "etcd", "force-new-cluster", "true")
    world.put("cp2", f"{MANIFESTS}/etcd.yaml.bak", "pod", world.text("cp2", f"{MANIFESTS}/etcd.yaml"))
    found = plan(world, "etcd-force-new-cluster", allow_restarts=True)
    assert found.steps == []
    assert "etcd.yaml.bak" in reasons(found, "etcd-force-new-cluster")


def test_a_key_that_signs_tokens_is_kept(world):
    copied(world).flag("cp2", API, "service-account-signing-key-file", f"{PKI}/apiserver.key")
    assert [edit.path for edit in plan(world).steps[0].edits if not edit.new_key] == [f"{PKI}/apiserver.crt"]


@pytest.mark.parametrize(
    ("script", "change"),
    [
        ("/usr/bin/pgrep -x haproxy", {"weights": {"proxy": 0}}),
        ("/etc/ask.sh", {"scripts": {"quorate_haproxy": "/usr/bin/pgrep -P 1 -x haproxy"}}),
    ],
)
def test_only_a_check_of_the_process_gives_up_the_vip(world, script, change):
    world.keepalived("/usr/bin/pgrep -x haproxy|nginx", script).keepalived("interval 1", "weight -2")
    assert plan(world.keepalived("priority 101", "priority 150", "lb1")).steps[0].edits == [Instance("api", **change)]


def test_draining_nginx_is_rehearsed(world):
    step = plan(
        world.nginx().flag("cp2", API, "etcd-servers", "http://127.0.0.1:2379"),
        "api-etcd-protocol",
        allow_restarts=True,
    ).steps[0]
    assert list(step.drained_in_files) == ["lb1", "lb2"]

import copy

import pytest

from plugins.module_utils._formats import pem
from plugins.plugin_utils import _preflight
from plugins.plugin_utils._errors import QuorateError
from tests.support import pki
from tests.support.cases import fires, spares, table
from tests.support.world import API, CP, IP, OK, PKI, REFUSED, SILENT

ADDRESS = "192.0.2.14"
IMAGES = [f"lab.invalid/kube-{name}:v1.34.3" for name in ("apiserver", "scheduler", "controller-manager")]
FIT = {
    "versions": {"kubeadm": "v1.34.1", "kubelet": "v1.34.3"},
    "images": {"names": [*IMAGES, "lab.invalid/etcd:3.5.16-0"]},
    "needs": {},
    "files": {},
    "leftovers": [],
    "listening": [22],
    "endpoint": {"192.0.2.10:6443": OK},
    "connects": {},
}
CA, PEER, KEYS = f"{PKI}/ca.crt", f"{PKI}/etcd/peer.crt", f"{PKI}/keys.yaml"


def joining(world, name="cp4", address=ADDRESS, **answer):
    system = {"hostname": name, "addresses": [address]}
    world.hosts[name] = {
        "system": system,
        "address": address,
        "gaps": [],
        "joins": True,
        "joining": copy.deepcopy(FIT | answer),
    }
    return world


def having(**answer):
    return lambda world: joining(world, **answer)


def copied(*paths):
    return lambda world: joining(world, files={path: world.hosts["cp1"]["files"][path] for path in paths})


def issued(path, *names):
    return lambda w: joining(
        w, files={path: {"kind": "pem", **pem.describe(pki.issue("x", now=w.now, sans=names).pem)}}
    )


def encrypting(digest):
    def record(secret):
        return {"kind": "encryption", "groups": [{"resources": [], "keys": [{"digest": secret}]}]}

    def change(world):
        world.flag(CP, API, "encryption-provider-config", KEYS).set(CP, "files", KEYS, record("one"))
        joining(world, files={KEYS: record(digest) if digest else {"kind": "encryption", "missing": True}})

    return change


def towards(outcome):
    return lambda world: joining(world).set("cp1", "joining", {"connects": {f"{ADDRESS}:2380": outcome}})


def listed(options):
    return lambda world: joining(world).haproxy(
        "    server cp1", f"    server cp4 {ADDRESS}:6443{options}\n    server cp1"
    )


def growing(kubeadm, gate):
    def change(world):
        world.object("kubeadm-config", lambda text: f"{text}featureGates:\n  EtcdLearnerMode: {gate}\n")
        joining(alone(world), "cp5", "192.0.2.15", versions={"kubeadm": kubeadm, "kubelet": kubeadm})

    return change


def alone(world):
    for name in CP[1:]:
        del world.hosts[name]
    return joining(world.members(lambda members: [m for m in members if m["name"] == "cp1"]))


CASES = [
    fires("join-cert-foreign", "cp1's peer certificate", copied(PEER), on="cp4", says="issued for cp1", file=PEER),
    spares("join-cert-foreign", "its own", issued(PEER, "cp4", ADDRESS)),
    fires("join-key-differs", "another CA", issued(CA), on="cp4", file=CA),
    fires("join-key-differs", "another encryption key", encrypting("two"), file=KEYS),
    spares("join-key-differs", "the cluster's CA", copied(CA)),
    spares("join-key-differs", "the same encryption key", encrypting("one")),
    fires("join-file-missing", "no encryption configuration", encrypting(None), says="--encryption-provider-config"),
    spares("join-file-missing", "it is there", encrypting("one")),
    fires(
        "join-flags-lost", "encryption by hand", encrypting("one"), says="--encryption-provider", severity="critical"
    ),
    fires("join-flags-lost", "a log by hand", lambda w: joining(w.flag(CP, API, "v", "4")), severity="warning"),
    spares("join-flags-lost", "one that kubeadm knows", joining),
    fires("join-image-missing", "no etcd", having(images={"names": IMAGES}), says="lab.invalid/etcd:3.5.16-0"),
    spares("join-image-missing", "the runtime is down", having(images={"error": "no socket"}), unknown=True),
    fires("join-leftovers", "old data", having(leftovers=["/var/lib/etcd"]), file="/var/lib/etcd"),
    spares("join-leftovers", "none", joining),
    fires("join-port-in-use", "a proxy on 6443", having(listening=[6443]), says="the API server"),
    spares("join-port-in-use", "a proxy on 8443", having(listening=[8443])),
    *(
        fires(
            "join-version-skew",
            f"{kubeadm} and {kubelet}",
            having(versions={"kubeadm": kubeadm, "kubelet": kubelet}),
            severity=severity,
        )
        for kubeadm, kubelet, severity in (
            ("v1.33.0", "v1.34.0", "critical"),
            ("v1.34.0", "v1.35.0", "critical"),
            ("v1.34.0", None, "critical"),
            ("v1.34.0", "v1.32.0", "warning"),
        )
    ),
    spares("join-version-skew", "another patch", joining),
    fires("join-etcd-unreachable", "filtered", towards(SILENT), on="cp4", says="cp1 cannot reach"),
    fires("join-etcd-unreachable", "a member refuses", having(connects={f"{IP['cp1']}:2380": REFUSED}), on="cp4"),
    spares("join-etcd-unreachable", "nothing listens yet", towards(REFUSED)),
    fires("join-endpoint-unreachable", "silent", having(endpoint={"192.0.2.10:6443": SILENT}), on="cp4"),
    spares("join-endpoint-unreachable", "it answers", joining),
    fires("join-lb-premature", "no check", listed(" no-check"), on="lb1 lb2", at="server cp4", severity="critical"),
    fires(
        "join-lb-premature",
        "nginx",
        lambda w: joining(w).nginx(upstream=f"server {IP['cp1']}:6443;server {ADDRESS}:6443;"),
    ),
    spares("join-lb-premature", "behind /readyz", listed("")),
    fires("join-name-taken", "installed again", lambda w: joining(w.stop_etcd("cp3"), "cp3", IP["cp3"]), on="cp3"),
    spares("join-name-taken", "a new name", joining),
    fires(
        "join-etcd-unfit", "a member is down", lambda w: joining(w.stop_etcd("cp3")), caused_by="etcd-member-unhealthy"
    ),
    fires("join-etcd-unfit", "a learner", lambda w: joining(w.add_member(15, learner=True)), severity="critical"),
    fires("join-etcd-unfit", "from one to two", alone, severity="warning", says="either of two"),
    spares("join-etcd-unfit", "from one to three", lambda w: joining(alone(w), "cp5", "192.0.2.15")),
    fires("join-etcd-unfit", "learners are turned off", growing("v1.31.0", "false"), says="adds a voter at once"),
    spares("join-etcd-unfit", "learners are turned on early", growing("v1.28.0", "true")),
    spares("join-etcd-unfit", "learners cannot be turned off", growing("v1.32.0", "false")),
]
test_case = table(CASES)


def test_a_fit_host_passes_and_an_audit_has_none_of_these_rules(world):
    assert not [rule for rule in world.report()["rules"] if rule.startswith("join-")]
    report = joining(world).report()
    assert (report["verdict"], report["findings"]) == ("pass", [])


def test_each_side_is_asked_about_the_other(world):
    asked = _preflight.questions(joining(world).hosts, "")
    assert asked["cp1"] == {"joins": False, "connect": [f"{ADDRESS}:2379", f"{ADDRESS}:2380"]}
    assert (len(asked["cp4"]["connect"]), asked["cp4"]["endpoints"], asked["cp4"]["files"]) == (
        6,
        ["192.0.2.10:6443"],
        {},
    )


def test_a_host_for_external_etcd_needs_no_kubeadm(world):
    joining(world.external_etcd(), "e4", "192.0.2.44", versions={"kubeadm": None, "kubelet": None}, listening=[2380])
    world.etcd_unit("e4", "192.0.2.44").hosts["e4"].pop("joins")
    _preflight.mark(world.hosts, ["e4"])
    assert _preflight.questions(world.hosts, "")["e1"]["connect"] == ["192.0.2.44:2379", "192.0.2.44:2380"]
    assert {f["rule"] for f in world.report()["findings"] if f["host"] == "e4"} == {"join-port-in-use"}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("w", "Did you mean 'w1'"),
        ("cp2", "a working control-plane node already"),
        ("", "Name the host"),
        (7, "must be"),
    ],
)
def test_a_name_that_cannot_join(world, given, cause):
    with pytest.raises(QuorateError, match=cause):
        _preflight.choose(world.hosts, given)


@pytest.mark.parametrize(("kubeadm", "severity"), [("v1.34.0", "warning"), ("v1.35.0", "critical")])
def test_the_kubelet_is_at_most_three_versions_behind_kubeadm(world, kubeadm, severity):
    findings = joining(world, versions={"kubeadm": kubeadm, "kubelet": "v1.31.0"}).report()["findings"]
    assert [f["severity"] for f in findings if f["message"].startswith("kubelet is")] == [severity]

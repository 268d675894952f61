"""What if: proposed files go to the real programs' tests, and the lab stays as it is."""

import json

import pytest

from lab import playbooks
from lab.faults.journal import MANIFESTS
from lab.machines import Machine
from lab.topology import ADDRESS, BALANCERS

HAPROXY, KEEPALIVED, NGINX = "/etc/haproxy/haproxy.cfg", "/etc/keepalived/keepalived.conf", "/etc/nginx/nginx.conf"
API = f"{MANIFESTS}/kube-apiserver.yaml"
#: Every planted secret begins so.
MARK = "Cnry"


@pytest.fixture
def propose(tmp_path):
    """Writes a host's file into the proposal, with some text replaced; or else the given text."""

    def write(host, path, *pairs, text=None):
        text = Machine(host).read(path) if text is None else text
        for old, new in pairs:
            assert old in text
            text = text.replace(old, new, 1)
        file = tmp_path / "proposed" / host / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    return write


@pytest.fixture
def what_if(tmp_path):
    return lambda *arguments: playbooks.audit(*arguments, quorate_proposed=str(tmp_path / "proposed"))


def outcomes(run):
    assert run.report, run.output[-3000:]
    return {one["host"] + one["path"]: (one["status"], one["test"]) for one in run.report["proposal"]["files"]}


def new(run):
    return {(one["rule"], one["host"]) for one in run.report["findings"] if one["baseline"] == "new"}


def state(host):
    return Machine(host).read(HAPROXY), Machine(host).read(KEEPALIVED), Machine(host).run("pgrep -x haproxy")


def test_a_bad_file_is_rejected_and_a_good_one_is_judged(propose, what_if):
    before = list(map(state, BALANCERS))
    secret = ("defaults\n", f"userlist people\n    user sre insecure-password {MARK}user\n\ndefaults\n")
    propose("lb1", HAPROXY, secret, ("    server cp2", "    #"), ("    server cp3", "    #"))
    propose("lb1", KEEPALIVED)
    propose("lb2", HAPROXY, secret, ("    retries 3", "    option no-such-thing"))
    run = what_if("-vvv")
    assert outcomes(run) == {
        f"lb1{HAPROXY}": ("changed", "passed"),
        f"lb1{KEEPALIVED}": ("unchanged", None),
        f"lb2{HAPROXY}": ("changed", "rejected"),
    }
    assert run.code == 2
    assert "unknown option 'no-such-thing'" in run.output
    assert {("lb-single-backend", "lb1"), ("lb-config-invalid", "lb2")} <= new(run)
    assert not run.findings("lb-not-reloaded")
    assert run.report["survivability"]["hosts"]["cp1"]["survives"] is False
    assert run.report["survivability"]["hosts"]["lb2"]["returns"] is False
    assert run.snapshot["hosts"]["lb2"]["daemons"][0]["config_test"] == {"ok": True}
    assert "no-such-thing" not in run.files["snapshot.json"]
    assert MARK not in run.output + "".join(run.files.values())
    assert MARK not in Machine("lb1").run("journalctl --since -2min")
    assert list(map(state, BALANCERS)) == before


@pytest.mark.soak
def test_a_harmless_change_passes_live_and_from_its_snapshot(propose, what_if, tmp_path):
    for host in BALANCERS:
        propose(host, HAPROXY, ("timeout client 1h", "timeout client 2h"))
        propose(host, KEEPALIVED, ("Lab7Vrrp", f"{MARK}Vrrp"), ("global_defs", "include conf.d/*.conf\nglobal_defs"))
        propose(host, "/etc/keepalived/conf.d/a.conf", text='vrrp_script other {\n    script "/usr/bin/true"\n}\n')
    propose("cp3", API, ("    - kube-apiserver\n", "    - kube-apiserver\n    - --event-ttl=2h\n"))
    run = what_if("--check")
    assert run.code == 0, run.output[-4000:]
    assert {test for _, test in outcomes(run).values()} == {"passed"}
    assert new(run) == {("manifest-drift", "cp3")}
    assert "upgrade would drop" in run.findings("manifest-drift")[0]["message"]
    hosts = run.report["survivability"]["hosts"]
    assert hosts["lb1"]["returns"] is True
    assert hosts["cp3"]["returns"] is None
    assert "lb1" in run.report["proposal"]["unproved"]
    assert MARK not in run.output + "".join(run.files.values())
    assert "conf.d" not in Machine("lb1").run("ls /etc/keepalived")

    (tmp_path / "snapshot.json").write_text(json.dumps(run.snapshot))
    given = {"quorate_from": str(tmp_path / "snapshot.json"), "quorate_proposed": str(tmp_path / "proposed")}
    saved = playbooks.play("quorate.k8s.analyze", **given)
    assert saved.code == 0, saved.output[-4000:]
    assert new(saved) == new(run)
    assert saved.report["survivability"]["hosts"]["lb1"]["returns"] is None


@pytest.mark.soak
def test_manifests_and_keepalived_are_rejected_in_their_programs_words(propose, what_if):
    pid = Machine("cp2").run("pgrep -x kube-apiserver")
    propose("cp2", API, ("    - kube-apiserver\n", "    - kube-apiserver\n    - --no-such-flag=1\n"))
    propose("lb1", KEEPALIVED, ("    priority", "    prority 5\n    priority"))
    propose("lb2", HAPROXY, (f"{ADDRESS['cp3']}:6443", f"{ADDRESS['w1']}:6443"))
    propose("w1", "/etc/passwd", ("root", "other"))
    run = what_if()
    assert outcomes(run) == {
        f"cp2{API}": ("changed", "rejected"),
        f"lb1{KEEPALIVED}": ("changed", "rejected"),
        f"lb2{HAPROXY}": ("changed", "passed"),
        "w1/etc/passwd": ("not-checked", None),
    }
    said = " ".join(run.output.split())
    assert "unknown flag: --no-such-flag" in said
    assert "Unknown keyword 'prority'" in said
    assert {("flag-rejected", "cp2"), ("lb-backend-stale", "lb2")} <= new(run)
    assert run.report["survivability"]["hosts"]["cp2"]["returns"] is False
    assert Machine("cp2").run("pgrep -x kube-apiserver") == pid


@pytest.mark.soak
def test_nginx_tests_a_new_include_and_leaves_no_file(propose, what_if):
    lb2 = Machine("lb2")
    lb2.run("systemctl -q enable nginx")
    try:
        logged = ("stream {", "error_log /var/log/proposed.log;\ninclude /etc/nginx/new/*.conf;\nstream {")
        propose("lb2", NGINX, logged)
        propose("lb2", "/etc/nginx/new/a.conf", text="worker_priority 1;\n")
        assert outcomes(what_if())["lb2/etc/nginx/new/a.conf"] == ("added", "passed")
        propose("lb2", "/etc/nginx/new/a.conf", text="worker_priority high;\n")
        assert outcomes(what_if())["lb2/etc/nginx/new/a.conf"] == ("added", "rejected")
    finally:
        lb2.run("systemctl -q disable nginx")
    assert "proposed.log" not in lb2.run("ls /var/log")
    assert "new" not in lb2.run("ls /etc/nginx").split()

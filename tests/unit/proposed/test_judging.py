"""The healthy lab's snapshot, judged as if other files were in place."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from plugins.module_utils._formats.redaction import digester
from plugins.module_utils._proposed.overlay import describe
from plugins.plugin_utils._audit.settings import Settings
from plugins.plugin_utils._common.errors import QuorateError
from plugins.plugin_utils._findings import policy
from plugins.plugin_utils._ingest import loading
from plugins.plugin_utils._proposed.proposal import Proposal
from plugins.plugin_utils._reports import terminal
from plugins.plugin_utils._reports.recording import record
from tests.support import booting, pki, proofs
from tests.support.files import NOW, bundle, write
from tests.support.world import API, CP, HAPROXY, IP, KEEPALIVED, KUBELET, LB, MANIFESTS, PKI, REFUSED, VIP, World

SCHEMA = json.loads((Path(__file__).parents[3] / "docs/report.schema.json").read_text())
API_FILE, ETCD_FILE, SCHEDULER_FILE = (f"{MANIFESTS}/{name}.yaml" for name in (API, "etcd", "kube-scheduler"))
KEY = b"key"
LONGER = ("timeout client 1h", "timeout client 2h")
NO_CP3 = ("    server cp3", "    #")


class WhatIf:
    """A world, a proposal for it, and after `run` the report."""

    def __init__(self, folder):
        self.world, self.folder, self.files = booting.booted(proofs.prove(World())), folder, {}
        self.world.put(LB, KEEPALIVED, "keepalived", self.real("lb2", KEEPALIVED)).keepalived("100", "101", ("lb1",))

    def real(self, host, path):
        return re.sub(r"REDACTED:\w+", "Lab7Vrrp", self.world.text(host, path))

    def add(self, host, path, data):
        self.files.setdefault(host, {})[path] = data if isinstance(data, bytes) else data.encode()
        return self

    def edit(self, hosts, path, *pairs):
        for host in [hosts] if isinstance(hosts, str) else hosts:
            text = self.real(host, path)
            for old, new in pairs:
                assert old in text, old
                text = text.replace(old, new)
            self.add(host, path, text)
        return self

    def flag(self, hosts, component, *flags):
        added = "".join(f"    - {flag}\n" for flag in flags)
        return self.edit(hosts, f"{MANIFESTS}/{component}.yaml", ("    image:", f"{added}    image:"))

    def run(self, answers=None, **settings):
        proposal = Proposal(self.files, [], KEY if answers else b"another", answers)
        self.report, _ = record(self.world.snapshot, Settings.parse(settings), self.folder, proposal=proposal)
        Draft202012Validator(SCHEMA).validate(self.report)
        self.failure = policy.failure(self.report, self.report["fail_on"])
        self.new = {(f["rule"], f["host"]) for f in self.report["findings"] if f["baseline"] == "new"}
        self.rules = {rule for rule, _ in self.new}
        self.hosts, self.entries = self.report["survivability"]["hosts"], self.report["proposal"]["files"]
        self.fixed, self.may_go = ({f["rule"] for f in self.report["baseline"][k]} for k in ("fixed", "not_checked"))
        self.shown = " ".join(terminal.render(self.report, "out").split())
        return self

    def live(self, host, reader, test, **more):
        """As if the host had tested its files."""
        answer = {"present": list(self.files[host]), "same": [], "files": {}, "tests": {reader: test}}
        return self.run({host: answer | more})


@pytest.fixture
def w(tmp_path):
    return WhatIf(tmp_path)


# What is new


def test_files_as_they_are_change_nothing(w):
    w.edit(LB, HAPROXY).edit("lb1", KEEPALIVED).edit(CP, API_FILE).run()
    assert {entry["status"] for entry in w.entries} == {"unchanged"}
    assert w.report["survivability"] == w.world.report()["survivability"]
    assert w.report["verdict"] == "pass"
    assert "No finding and no answer would change" in w.shown


def test_a_harmless_change_passes_and_is_no_longer_proved(w):
    w.edit(LB, HAPROXY, LONGER).run()
    assert w.failure is None
    assert w.new == set()
    assert w.hosts["lb1"]["survives"] is True
    assert "lb1" in w.report["proposal"]["unproved"]
    assert w.hosts["lb1"]["returns"] is None
    assert w.hosts["cp1"]["returns"] is True


@pytest.mark.parametrize(("modes", "lost"), [("RBAC", "Node"), ("Node", "RBAC"), ("RBAC,Node", None)])
def test_an_authorizer_cannot_be_taken_away_unnoticed(w, modes, lost):
    w.edit(CP, API_FILE, ("=Node,RBAC", f"={modes}")).run()
    assert w.report["verdict"] == ("incomplete" if lost else "pass")
    assert (f"without {lost} authorization" in w.shown) is bool(lost)


def test_an_interface_that_the_host_lacks_would_stop_keepalived(w):
    w.edit(LB, KEEPALIVED, ("interface ", "interface absent")).run()
    assert w.hosts["lb1"]["returns"] is False


def test_a_daemons_own_test_proves_its_return(w):
    w.edit("lb1", HAPROXY, LONGER).live("lb1", f"haproxy {HAPROXY}", {"ok": True})
    assert w.entries[0]["test"] == "passed"
    assert w.hosts["lb1"]["returns"] is True


def test_a_lost_backend_fails_and_names_the_host_that_is_then_needed(w):
    w.edit(LB, HAPROXY, NO_CP3, ("    server cp2", "    #")).run()
    assert w.failure == "The proposal has 2 new critical findings."
    assert "Could no longer be lost: cp1" in w.shown
    for name in ("report.md", "report.html"):
        assert "Could no longer be lost" in (w.folder / name).read_text()


def test_a_waiver_accepts_a_new_finding_and_what_follows_from_it(w):
    w.edit(LB, HAPROXY, NO_CP3, ("    server cp2", "    #"))
    assert w.run(waivers=[{"rule": "lb-single-backend", "reason": "a migration"}]).failure is None


def test_a_new_warning_fails_only_if_warnings_do(w):
    w.edit(LB, HAPROXY, NO_CP3)
    assert w.run().failure is None
    assert w.run(fail_on="warning").failure == "The proposal has 2 new warning findings."


def test_old_faults_and_old_gaps_fail_nothing(w):
    w.world.keepalived("    track_script {\n        proxy\n    }\n").unreachable("w1")
    w.edit(LB, HAPROXY, LONGER).run()
    assert w.report["verdict"] == "fail"
    assert w.failure is None
    assert 'errors="0"' in (w.folder / "junit.xml").read_text().splitlines()[1]


def test_the_snapshot_stays_the_real_clusters(w):
    real = json.dumps(w.world.snapshot)
    w.edit(LB, HAPROXY, ("*:6443", "*:8443")).edit(LB, KEEPALIVED, (VIP, "192.0.2.9")).flag(CP, API, "--v=2").run()
    assert json.dumps(json.loads((w.folder / "snapshot.json").read_text())) == real
    assert json.dumps(w.world.snapshot) == real


# Evidence of the old files


def test_a_repaired_check_is_not_held_to_the_state_of_the_old_one(w):
    good = w.real("lb1", HAPROXY)
    w.world.haproxy("GET /readyz", "GET /api")
    for host in LB:
        for name in CP:
            row = w.world.hosts[host]["daemons"][0]["runtime"]["proxies"][f"apiservers/{name}"]
            row.update(status="DOWN", check_status="L7STS", check_code="403")
        w.add(host, HAPROXY, good)
    w.world.client("w1", w.world.hosts["w1"]["files"][KUBELET]["server"][8:], [VIP], REFUSED)
    w.run()
    assert w.report["verdict"] == "pass"
    assert "lb-backend-down" in w.fixed
    assert "endpoint-unreachable" in w.may_go
    assert w.failure is None


def test_a_check_that_passes_now_does_not_hide_a_new_one_that_fails(w):
    w.edit(LB, HAPROXY, ("GET /readyz", "GET /api")).run()
    assert w.report["proposal"]["stops_serving"]
    assert w.failure


def test_a_check_that_passes_now_does_not_hide_that_anonymous_access_ends(w):
    w.flag(CP, API, "--anonymous-auth=false").run()
    assert w.report["proposal"]["stops_serving"]


@pytest.mark.parametrize(
    ("hosts", "path", "change"),
    [
        (LB, HAPROXY, ("*:6443", "*:8443")),
        (("lb1",), HAPROXY, ("*:6443", "*:8443")),
        (LB, KEEPALIVED, (VIP, "192.0.2.100")),
        (CP, API_FILE, ("--secure-port=6443", "--secure-port=7443")),
        (CP, API_FILE, ("https://127.0.0.1:2379", "http://127.0.0.1:2379")),
        (CP, ETCD_FILE, ("--listen-client-urls=https://127.0.0.1:2379,", "--listen-client-urls=")),
    ],
)
def test_an_answer_of_today_does_not_hide_an_outage(w, hosts, path, change):
    w.edit(hosts, path, change).run()
    assert w.report["proposal"]["stops_serving"]
    assert w.failure


def test_a_second_vip_needs_no_holder_yet(w):
    w.edit(LB, KEEPALIVED, (f"{VIP}/24", f"192.0.2.9/24\n        {VIP}/24")).run()
    assert w.new == set()


def test_a_split_vip_may_go_with_its_cause(w):
    w.edit("lb2", KEEPALIVED).world.keepalived("router_id 51", "router_id 52", ("lb2",))
    w.world.hosts["lb2"]["system"]["addresses"].append(VIP)
    w.run()
    assert w.fixed == {"vip-peers-differ"}
    assert w.may_go == {"vip-holders"}


def test_a_new_flag_is_no_difference_from_the_process(w):
    w.flag(CP, API, "--event-ttl=2h").run()
    messages = {finding["message"] for finding in w.report["findings"] if finding["baseline"] == "new"}
    assert messages == {"the next kubeadm upgrade would drop --event-ttl from kube-apiserver, unless a patch adds it"}
    assert w.rules == {"manifest-drift"}
    assert w.hosts["cp1"]["returns"] is None
    assert w.failure is None


def test_etcds_data_is_not_taken_to_be_in_a_new_folder(w):
    w.edit("cp1", ETCD_FILE, ("path: /var/lib/etcd", "path: /data/etcd")).run()
    assert "whether etcd would find its data in /data/etcd" in w.shown
    assert w.failure


def test_a_drop_in_of_etcds_unit_is_judged_as_if_etcd_had_restarted(w):
    w.world.external_etcd()
    text = "[Service]\nEnvironment=ETCD_FORCE_NEW_CLUSTER=true\n"
    w.add("e1", "/etc/systemd/system/etcd.service.d/a.conf", text).run()
    assert ("etcd-force-new-cluster", "e1") in w.new
    assert "manifest-drift" not in w.rules


def test_a_new_certificate_is_not_held_to_the_one_that_is_served(w):
    old = w.world.hosts["cp1"]["files"][f"{PKI}/apiserver.crt"]["certificates"][0]
    ca = pki.issue("test CA", now=w.world.now, days=(-400, 3000))
    pair = pki.issue("kube-apiserver", ca, now=w.world.now, sans=["cp1"], usages=["server"])
    assert w.world.trust(ca).hosts["cp1"]["apiserver"]["certificate"].split() == old.split()
    w.add("cp1", f"{PKI}/apiserver.crt", pair.pem).add("cp1", f"{PKI}/apiserver.key", pair.key_pem).run()
    assert "cert-not-reloaded" not in w.rules
    assert "cert-san-missing" in w.rules
    assert pair.key_pem.splitlines()[1] not in "".join(file.read_text() for file in w.folder.iterdir())


def test_a_program_that_is_down_is_not_taken_for_cured(w):
    w.edit("cp2", API_FILE).world.flag("cp2", API, "bad", "1").end("cp2", API).api_answers("cp2", REFUSED)
    w.world.set("cp2", "last_words", {API: {"kind": "fatal", "line": "Error: unknown flag: --bad"}})
    w.run()
    assert w.new == set()
    assert "flag-rejected" in w.may_go
    assert "api-not-ready" in {finding["rule"] for finding in w.report["findings"]}
    assert "only a start shows whether the proposal cures kube-apiserver" in w.shown


def test_a_misspelt_backend_beside_a_listener_that_works(w):
    w.edit(LB, HAPROXY, ("default_backend apiservers", "default_backend apiserver")).run()
    assert w.new >= {("lb-config-invalid", "lb1"), ("lb-config-invalid", "lb2")}


@pytest.mark.parametrize(
    ("server", "words"),
    [(f"https://{VIP}:6444", "Not checked it is no longer known"), (f"http://{VIP}:6443", "speaks plain HTTP")],
)
def test_a_kubeconfig_with_a_wrong_port_or_scheme_does_not_pass(w, server, words):
    w.add("w1", KUBELET, f"clusters:\n- name: k\n  cluster: {{server: '{server}'}}\n").run()
    assert w.failure
    assert words in w.shown.replace("checked:", "checked")


def test_a_kubeconfig_that_names_one_node(w):
    user = "users:\n- name: u\n  user: {token: CnryToken}\ncontexts:\n- name: c\n  context: {cluster: k, user: u}\n"
    text = f"clusters:\n- name: k\n  cluster: {{server: 'https://{IP['cp1']}:6443'}}\n{user}current-context: c\n"
    w.add("w1", KUBELET, text).run()
    assert ("endpoint-pinned", "w1") in w.new
    assert w.hosts["cp1"]["survives"] is False
    assert "Cnry" not in "".join(file.read_text() for file in w.folder.iterdir())


# The programs' own tests


def test_a_proxys_refusal_fails_the_run_in_its_words(w):
    test = {"ok": False, "message": "unknown option 'x'", "file": HAPROXY, "line": 3}
    w.edit("lb1", HAPROXY, LONGER).live("lb1", f"haproxy {HAPROXY}", test)
    assert w.failure == f"Rejected: lb1{HAPROXY}: haproxy: unknown option 'x'"
    assert w.new == {("lb-config-invalid", "lb1")}
    assert w.hosts["lb1"]["returns"] is False


def test_an_etcd_that_would_not_start_costs_the_quorum_its_margin(w):
    test = {"ok": False, "message": 'etcd ended with "flag provided but not defined: -bad"'}
    w.flag("cp1", "etcd", "--bad=1").live("cp1", f"etcd {ETCD_FILE}", test)
    assert ("flag-rejected", "cp1") in w.new
    assert w.hosts["cp1"]["returns"] is False
    assert w.hosts["cp2"]["survives"] is False


@pytest.mark.parametrize(
    ("said", "old", "result"),
    [
        ("(Line 3) Unknown keyword 'x'", False, "rejected"),
        ("(Line 3) Unknown keyword 'x'", True, "passed"),
        ("Truncating auth_pass to 8 characters", False, "passed"),
        ("Non-existent interface specified", True, "rejected"),
    ],
)
def test_keepalived_is_held_to_what_is_new_or_stops_it(w, said, old, result):
    test = {"ok": None, "complaints": [said], "old_complaints": [said] if old else []}
    w.edit("lb1", KEEPALIVED, ("priority 101", "priority 102")).live("lb1", f"keepalived {KEEPALIVED}", test)
    assert w.entries[0]["test"] == result
    assert bool(w.failure) == (result == "rejected")


def test_a_test_that_could_not_be_run_is_no_pass(w):
    w.edit("lb1", HAPROXY, LONGER)
    assert "incomplete" in w.live("lb1", f"haproxy {HAPROXY}", {"skipped": "no time", "failed": True}).failure
    assert "incomplete" in w.run({"lb1": {"error": "unreachable"}}).failure


# Which files count


def test_a_new_include_is_read(w):
    w.world.nginx(upstream="include /etc/nginx/servers/*.conf;\n")
    w.world.put(LB, "/etc/nginx/servers/a.conf", "nginx", f"server {IP['cp1']}:6443;\n")
    for host in LB:
        w.add(host, "/etc/nginx/servers/b.conf", f"server {IP['cp2']}:6443;\nserver {IP['cp3']}:6443;\n")
    w.run()
    assert {entry["status"] for entry in w.entries} == {"added"}
    assert "lb-single-backend" in w.fixed


def test_a_new_file_in_haproxys_folder_is_read(w):
    daemon = w.world.hosts["lb1"]["daemons"][0]
    process = next(one for one in w.world.hosts["lb1"]["processes"] if one["pid"] == daemon["pid"])
    process["argv"] += ["-f", "/etc/haproxy/conf.d"]
    w.add("lb1", "/etc/haproxy/conf.d/b.cfg", f"listen b\n    bind *:7443\n    server cp1 {IP['cp1']}:6443\n").run()
    assert ("lb-single-backend", "lb1") in w.new


def test_a_new_manifest_is_read(w):
    w.add("cp1", f"{ETCD_FILE}.bak", w.real("cp1", ETCD_FILE)).run()
    assert w.new == {("manifest-shadowed", "cp1")}


def test_a_manifest_that_is_put_back_raises_no_alarm(w):
    w.edit("cp3", SCHEDULER_FILE).world.end("cp3", "kube-scheduler")
    evidence = w.world.hosts["cp3"]
    evidence["manifests"].remove(SCHEDULER_FILE)
    del evidence["files"][SCHEDULER_FILE], evidence["elected"]["kube-scheduler"]
    w.run()
    assert w.new == set()
    assert w.world.report()["survivability"]["hosts"]["cp3"]["returns"] is False
    assert w.hosts["cp3"]["returns"] is None


@pytest.mark.parametrize("data", [b"", b"\0\1\2", b"kind: [", b"apiVersion: v1\nkind: Service\n"])
def test_a_manifest_that_is_none_stops_its_program(w, data):
    w.add("cp1", ETCD_FILE, data).run()
    assert w.hosts["cp1"]["returns"] is False
    assert w.hosts["cp2"]["survives"] is False


@pytest.mark.parametrize("path", [HAPROXY, KEEPALIVED])
@pytest.mark.parametrize("data", [b"", b"\0\1\2", b"}}} {{ a }}\n"])
def test_a_balancers_file_that_is_none_fails(w, path, data):
    assert w.add("lb2", path, data).run().failure


@pytest.mark.parametrize(
    ("host", "path", "text"),
    [
        ("cp1", "/var/lib/kubelet/config.yaml", "staticPodPath: /etc/kubernetes/manifests\nmaxPods: many\n"),
        ("cp1", f"{PKI}/ca.key", "a"),
        ("lb1", "/lib/systemd/system/haproxy.service", "[Service]\n"),
        ("w1", f"{MANIFESTS}/a.yaml", "kind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n  - image: a\n"),
    ],
)
def test_a_file_that_is_not_judged_does_not_pass(w, host, path, text):
    w.add(host, path, text).run()
    assert w.entries[0]["status"] == "not-checked"
    assert w.report["verdict"] == "incomplete"
    assert w.failure


def test_a_file_of_a_host_that_was_not_read_does_not_pass(w):
    w.edit("lb2", HAPROXY).world.unreachable("lb2")
    assert w.run().entries[0]["detail"] == "lb2 was not read"
    assert w.failure


def test_a_file_that_only_the_proposal_names_is_not_taken_to_exist(w):
    w.flag(CP, API, f"--oidc-ca-file={PKI}/oidc.crt").run()
    assert f"refers to {PKI}/oidc.crt, which was not read" in w.shown
    assert "incomplete" in w.failure


def test_the_host_says_whether_such_a_file_exists(w):
    files = {f"{PKI}/oidc.crt": {"kind": "pem", "missing": True}}
    w.flag("cp1", API, f"--oidc-ca-file={PKI}/oidc.crt").live("cp1", f"{API} {API_FILE}", {"skipped": "a"}, files=files)
    assert ("api-file-missing", "cp1") in w.new


@pytest.mark.parametrize(
    ("host", "path", "hint"),
    [
        ("lb1", "/etc/haproxy/haproxy.conf", f"Did you mean {HAPROXY}"),
        ("lb1", "/haproxy.cfg", f"Did you mean {HAPROXY}"),
        ("cp1", HAPROXY, "No haproxy was found on it"),
        ("cp1", f"{MANIFESTS}/.etcd.yaml", f"Did you mean {ETCD_FILE}"),
    ],
)
def test_a_path_that_nothing_would_read_is_refused(w, host, path, hint):
    with pytest.raises(QuorateError, match=f"{host} has no {path}.*{hint}"):
        w.add(host, path, "a").run()


def test_crlf_is_harmless_and_a_byte_order_mark_is_not(w):
    text = w.real("lb1", HAPROXY)
    assert w.add("lb1", HAPROXY, text.replace("\n", "\r\n")).run().failure is None
    assert w.add("lb1", HAPROXY, f"\ufeff{text}").run().new == {("lb-config-invalid", "lb1")}


# Secrets


def test_secrets_are_masked_as_on_a_host(w):
    users = ("defaults\n", "userlist u\n    user a insecure-password CnryUser\n\ndefaults\n")
    w.edit(LB, HAPROXY, users, ("timeout client 1h", "timeout client 1m # CnryComment"))
    w.edit(LB, KEEPALIVED, ("Lab7Vrrp", "CnryVrrp"), ("router_id 51", "router_id 52"))
    w.flag("cp1", "etcd", "--initial-cluster-token=CnryFlag").run()
    assert "timeout client 1m" in (w.folder / "report.html").read_text()
    assert "Cnry" not in w.shown + "".join(file.read_text() for file in w.folder.iterdir())


def test_a_password_is_not_compared_with_a_stored_snapshots(w):
    w.edit("lb1", KEEPALIVED, ("priority 101", "priority 102")).run()
    assert w.new == set()
    assert "cannot be compared" in w.entries[0]["detail"]


def test_proposed_passwords_are_compared_with_each_other(w):
    w.edit("lb1", KEEPALIVED).edit("lb2", KEEPALIVED, ("Lab7Vrrp", "another")).run()
    assert w.rules == {"vip-peers-differ"}


def test_a_live_run_compares_a_password_with_the_peers(w):
    w.edit("lb1", KEEPALIVED, ("Lab7Vrrp", "another")).live("lb1", f"keepalived {KEEPALIVED}", {"ok": True})
    assert w.rules == {"vip-peers-differ"}


def test_encryption_keys_are_not_compared_with_a_stored_snapshots(w):
    path = f"{PKI}/encryption.yaml"
    text = "resources:\n- resources: [secrets]\n  providers:\n  - aescbc:\n      keys:\n      - {name: a, secret: b}\n"
    for host in CP:
        w.world.flag(host, API, "encryption-provider-config", path)
        w.world.hosts[host]["files"][path] = describe("encryption", path, text.encode(), digester(KEY))
    assert w.add("cp1", path, text).run().entries[0]["status"] == "unchanged"
    assert w.add("cp1", path, text.replace("name: a", "name: c")).run().rules == {"key-encryption-differs"}


# Saved files


def test_a_bundle_is_judged_with_the_proposal_and_patched_from_it(tmp_path):
    files = bundle(World())
    snapshot, sources = loading.load(write(tmp_path / "in", files), NOW, digest_key=KEY)
    proposed = {
        HAPROXY: files[f"lb1{HAPROXY}"].replace("1h", "1m").encode(),
        KEEPALIVED: files[f"lb1{KEEPALIVED}"].encode(),
    }
    report, _ = record(snapshot, Settings(), tmp_path, sources, proposal=Proposal({"lb1": proposed}, [], KEY))
    assert [entry["status"] for entry in report["proposal"]["files"]] == ["changed", "unchanged"]
    assert report["baseline"]["new"] == 1
    assert f"+++ b/lb1{HAPROXY}" in (tmp_path / "fixes.patch").read_text()

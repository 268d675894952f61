"""Changes to the healthy cluster's files, as one folder for each host."""

import pytest

from tests.support import pki
from tests.support.files import HAPROXY, NGINX, NOW, analyze, bundle, kubeconfig, rules, write
from tests.support.world import CP, LB, World

API, ETCD = (f"/etc/kubernetes/manifests/{name}.yaml" for name in ("kube-apiserver", "etcd"))
PROXY, VRRP, KUBELET = "/etc/haproxy/haproxy.cfg", "/etc/keepalived/keepalived.conf", "/etc/kubernetes/kubelet.conf"
EXPIRED = pki.issue("old", pki.issue("ca"), days=(-9, -1), now=NOW).pem
SCRIPT = "/usr/bin/pgrep -x haproxy|nginx"
EVERY = "cp1 cp2 cp3 lb1 lb2 w1"


def edit(hosts, path, old, new):
    def change(files):
        for host in hosts:
            assert old in files[host + path]
            files[host + path] = files[host + path].replace(old, new)

    return change


def add(more):
    return lambda files: files.update(more)


def drop(prefix):
    return lambda files: [files.pop(path) for path in list(files) if path.startswith(prefix)]


def case(name, *changes, found="", fatal="", unsure=""):
    return pytest.param(changes, set(found.split()), fatal, unsure, id=name)


@pytest.mark.parametrize(
    ("changes", "found", "fatal", "unsure"),
    [
        case(
            "no API server can start",
            edit(CP, API, "https://127", "http://127"),
            found="api-etcd-protocol",
            fatal=EVERY,
        ),
        case(
            "two cannot", edit(CP[:2], API, "127.0.0.1:2379", "127.0.0.1:2479"), found="api-etcd-servers", fatal="cp3"
        ),
        case(
            "etcd is not on loopback",
            edit(CP, ETCD, "https://127.0.0.1:2379,", ""),
            found="api-etcd-servers",
            fatal=EVERY,
        ),
        case(
            "a kubelet trusts another CA",
            add({f"w1{KUBELET}": kubeconfig("https://192.0.2.10:6443", pki.issue("kubernetes", now=NOW).pem)}),
            found="cert-untrusted",
        ),
        case(
            "two backends have the wrong port",
            edit(LB, PROXY, "12:6443", "12:6444"),
            edit(LB, PROXY, "13:6443", "13:6444"),
            found="lb-single-backend lb-backend-missing lb-backend-stale",
            fatal="cp1",
        ),
        case(
            "the standby binds its own address",
            edit(["lb2"], PROXY, "*:6443", "192.0.2.22:6443"),
            found="lb-single-instance",
            fatal="lb1",
        ),
        case(
            "the check wants only 401",
            edit(LB, PROXY, "    retries", " http-check expect status 401\n    retries"),
            found="lb-check-rejected lb-check-not-readyz",
            fatal=EVERY,
        ),
        case(
            "a mistyped backend",
            edit(["lb2"], PROXY, "default_backend apiservers", "default_backend apiserver"),
            found="lb-config-invalid",
            unsure="lb1",
        ),
        case(
            "the standby's frontend is disabled",
            edit(["lb2"], PROXY, "    default_backend", "    disabled\n    default_backend"),
            found="lb-disabled",
            unsure="lb1",
        ),
        case("check-ssl with nothing to verify by", edit(LB, PROXY, " verify none", ""), found="lb-config-invalid"),
        case(
            "a tracked script is not defined",
            edit(LB, VRRP, "vrrp_script proxy", "vrrp_script haproxy"),
            found="vip-no-check",
        ),
        case(
            "the script watches something else", edit(LB, VRRP, SCRIPT, "sh -c 'pidof chronyd'"), found="vip-no-check"
        ),
        case("the script asks Docker", edit(LB, VRRP, SCRIPT, "docker inspect -f {{.State.Running}} haproxy")),
        case(
            "the script stops keepalived",
            edit(LB, VRRP, f'{SCRIPT}"', '/bin/bash /etc/c.sh"\n weight -1'),
            add({f"{host}/etc/c.sh": "pidof haproxy || systemctl stop keepalived\n" for host in LB}),
        ),
        case(
            "an address with a comment",
            edit(LB, VRRP, "    script_user", "notification_email {\n ops@example.com # on-call\n}\n script_user"),
        ),
        case("a peer's keepalived.conf was left out", drop(f"lb2{VRRP}"), unsure="lb1"),
        case("a node's manifests were left out", drop("cp3/etc/kubernetes/manifests"), unsure=EVERY),
        case(
            "spare copies",
            add(
                {
                    f"lb1{PROXY}{ending}": HAPROXY.replace("1h", "1s")
                    for ending in (".1", "_bak", ".20300101", ".orig", "~")
                }
            ),
            add(
                {
                    f"w1{KUBELET}.bak": kubeconfig("https://192.0.2.11:6443"),
                    "cp1/root/.kube/staging": kubeconfig("https://x.test"),
                }
            ),
            add(
                dict.fromkeys(
                    ("w1/var/lib/kubelet/pki/kubelet-client-2025-01-01.pem", "w1/etc/ssl/certs/a.pem"), EXPIRED
                )
            ),
        ),
        case(
            "a file that looks like a copy and is in use",
            edit(["cp1"], API, "front-proxy-client.crt", "proxy-2030-01-01.crt"),
            add({"cp1/etc/kubernetes/pki/proxy-2030-01-01.crt": EXPIRED}),
            found="cert-not-valid cert-untrusted",
        ),
    ],
)
def test_findings_and_answers(tmp_path, changes, found, fatal, unsure):
    files = bundle(World())
    for change in changes:
        change(files)
    report = analyze(write(tmp_path, files))
    hosts = report["survivability"]["hosts"]
    answers = [" ".join(name for name in hosts if hosts[name]["survives"] is state) for state in (False, None)]
    assert (rules(report), *answers) == (found, fatal, unsure)


def test_two_members_are_not_made_three_by_a_stray_status(tmp_path):
    files = {path: text for path, text in bundle(World()).items() if not path.startswith("cp3")}
    files["status"] = "127.0.0.1:2379, 1111aaaa1111aaaa, 3.5.16, 2 MB, true, false, 2, 9, 9, \n"
    assert analyze(write(tmp_path, files))["survivability"]["hosts"]["cp1"]["survives"] is None


def test_a_bundle_that_was_packed_with_its_whole_path(tmp_path):
    write(tmp_path / "var/lib/bundles/today", bundle(World()))
    assert " ".join(analyze(tmp_path)["hosts"]) == EVERY


@pytest.mark.parametrize("dump", [True, False], ids=["nginx -T", "loose files"])
def test_nginx_includes_without_their_folders(tmp_path, dump):
    main = (
        "events {}\nstream {\n proxy_timeout 3s;\n proxy_connect_timeout 1s;\n include /etc/nginx/stream.d/*.conf;\n}\n"
    )
    part = NGINX.partition("stream {\n")[2][:-2].replace("proxy_timeout 1h;", "")
    files = {"nginx.conf": main, "stream.d/api.conf": part}
    if dump:
        files = {
            "out": "nginx: syntax is ok\n"
            + "".join(f"# configuration file /etc/nginx/{name}:\n{text}\n" for name, text in files.items())
        }
    (finding,) = (finding for finding in analyze(write(tmp_path, files))["findings"] if finding["severity"] != "info")
    assert finding["rule"] == "lb-idle-timeout"
    assert finding["file"][-10:] == "nginx.conf"
    assert finding["line"] == 3


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (HAPROXY + "\nIt doesn't work. Any ideas?\nThanks!\n", set()),
        (NGINX.replace("listen 6443;", "listen 6443"), {"lb-config-invalid"}),
        (NGINX.replace("listen 6443;", "listen 66443;"), {"lb-config-invalid", "lb-no-retry"}),
        (HAPROXY.replace("*:6443", "*:99999"), {"lb-config-invalid"}),
        (HAPROXY.replace("    default_backend", "    disabled\n    default_backend"), {"lb-disabled"}),
        (NGINX.replace("proxy_pass apiservers", "proxy_pass apiserver"), {"lb-config-invalid", "lb-no-retry"}),
        ("https://192.0.2.11:2379 is unhealthy: failed to commit proposal\n", {"etcd-member-unhealthy"}),
        (
            "Name: kubeadm-config\n\nData\n====\nClusterConfiguration:\n----\nkind: ClusterConfiguration\n\n"
            "Events:  <none>\n",
            {"endpoint-not-shared"},
        ),
        (
            "kind: ClusterConfiguration\netcd:\n  local:\n    extraArgs:\n      initial-cluster: a=https://a:2380\n",
            set(),
        ),
    ],
    ids=[
        *("a question below", "no semicolon", "no such port in nginx", "no such port in HAProxy", "disabled"),
        *("no such upstream", "one member of how many", "described", "an etcd host"),
    ],
)
def test_one_file(tmp_path, text, found):
    assert rules(analyze(write(tmp_path, {"x": text}))) == found


def test_saved_member_lists_that_differ(tmp_path):
    def listed(*numbers):
        return "".join(
            f"{str(n) * 16}, started, m{n}, https://192.0.2.{n}:2380, https://192.0.2.{n}:2379, false\n"
            for n in numbers
        )

    assert rules(analyze(write(tmp_path, {"a": listed(1, 2, 3), "b": listed(1, 2, 3), "c": listed(4)}))) == {
        "etcd-split-cluster"
    }


def test_a_commands_output_counts_wherever_it_was_saved(tmp_path):
    nodes = "NAME   STATUS     ROLES           AGE   VERSION\ncp2    NotReady   control-plane   9d    v1.34.3\n"
    files = {**bundle(World()), "cp1/root/nodes-2026-01-02.txt": nodes}
    assert "node-not-ready" in rules(analyze(write(tmp_path, files)))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("lb1/etc/haproxy/README.md", "backend old\n    mode tcp\n    server cp1 192.0.2.11:6443\n"),
        ("lb1/etc/haproxy/haproxy.cfg.j2", HAPROXY.replace("192.0.2.11", "{{ first }}")),
        ("lb1/usr/local/bin/check.sh", "echo 'x509: certificate has expired or is not yet valid'\n"),
        ("RUNBOOK.md", "If you see `etcdserver: request timed out`, look at the disk.\n"),
        ("lb1/var/log/auth.log", "Jan  2 10:00:00 lb1 sshd[7]: error: kex_exchange_identification: closed\n"),
    ],
)
def test_what_only_lies_beside_the_hosts_files_changes_nothing(tmp_path, path, text):
    assert analyze(write(tmp_path, {**bundle(World()), path: text}))["verdict"] == "pass"


@pytest.mark.parametrize(
    "output",
    [
        "     Active: failed (Result: exit-code)",
        "memberID:102766 alarm:NOSPACE",
        "api,cp1,DOWN,L4CON",
        "curl: (35) error:0A000126:SSL routines::unexpected eof while reading",
        "1a2b3c  9499c9  20 seconds ago  Exited  kube-apiserver  57",
    ],
)
def test_a_failure_beside_a_good_file_is_no_pass(tmp_path, output):
    assert analyze(write(tmp_path, {"paste": f"{HAPROXY}\n$ look\n"}))["verdict"] == "pass"
    assert analyze(write(tmp_path, {"paste": f"{HAPROXY}\n$ look\n{output}\n"}))["verdict"] != "pass"


@pytest.mark.parametrize("beside", ["", HAPROXY], ids=["alone", "beside the API"])
def test_the_machine_config_port_is_sent_to_the_api(tmp_path, beside):
    text = f"{beside}\nlisten mcs\n    mode tcp\n    bind :22623\n    server a 192.0.2.11:6443 check\n"
    findings = analyze(write(tmp_path, {"haproxy.cfg": text}))["findings"]
    (message,) = [finding["message"] for finding in findings if finding["rule"] == "openshift-machine-config"]
    assert message.endswith("sends port 22623 to the API's port")

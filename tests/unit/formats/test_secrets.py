"""A canary in each place where people keep secrets must not be in the file's record."""

import base64
import json

import pytest

from plugins.module_utils._formats import cleaning
from plugins.module_utils._formats.redaction import digester, scrub_arguments, scrub_log
from plugins.module_utils._probes import evidence
from tests.support import pki

CANARY = "Can4ryXq"
POD = "kind: Pod\nspec:\n  containers:\n  - name: etcd\n"


def record(kind, text, key=b"key"):
    return evidence.describe(kind, cleaning.clean(text.encode()), "/etc/file", digester(key))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("haproxy", "listen s\n stats auth admin:@\n"),
        ("haproxy", "listen s\n #stats auth admin:@\n"),
        ("haproxy", "listen s\n mode http # the password is @\n"),
        ("haproxy", "userlist u\n user a insecure-password @\n"),
        ("haproxy", "global\n setenv X @\n cluster-secret @\n"),
        ("haproxy", "frontend f\n acl ok hdr(x) @\n use_backend b if { hdr(x) @ }\n # acl ok hdr(x) @\n"),
        ("haproxy", 'backend b\n http-check send meth GET uri /readyz hdr Authorization "Bearer @" hdr X-Y @ body @\n'),
        ("haproxy", "backend b\n option httpchk GET /readyz HTTP/1.1\\r\\nX-Api:\\ @\n"),
        ("haproxy", "backend b\n option httpchk GET /readyz?token=@\n"),
        ("haproxy", "listen l\n bind :1 tcp-md5sig @\n server s h:1 tcp-md5sig @ check\n"),
        ("haproxy", 'backend b\n http-request set-header X "@\n'),
        ("nginx", 'http { proxy_set_header X "@"; map $a $b { @ 1; } if ($x = "@") { return 200 @; } }'),
        ("nginx", "http { proxy_pass https://user:@@example.com; }"),
        ("nginx", "http { listen 80\n set $a @; # set $a @;\n }"),
        ("nginx", 'http { access_by_lua_block { x = "@" } }'),
        ("keepalived", "vrrp_instance a {\n authentication {\n auth_pass @\n # auth_pass @\n }\n}"),
        ("keepalived", "vrrp_instance a { authentication { auth_type PASS auth_pass @ } }"),
        ("keepalived", '$PW=@\nvrrp_script a {\n script "curl -H \'X: @\' -u a:@ https://h/?k=@"\n}\nnotify "/x @"'),
        ("pod", POD + "    command: [etcd, --initial-cluster-token=@, --x-password, @, 'https://a:@@h']\n"),
        (
            "pod",
            POD
            + "    env:\n    - name: ANYTHING\n      value: |\n        @\n    - {name: ETCD_ROOT_PASSWORD, value: @}\n",
        ),
        ("pod", POD + "    livenessProbe: {exec: {command: [x, @]}, httpGet: {httpHeaders: [{name: a, value: @}]}}\n"),
        ("pod", POD + "  - name: sidecar\n    args: [@]\nmetadata:\n  annotations: {a: @}\n# token: @\n"),
        ("pod", "kind: Pod\nspec:\n  containers:\n  - name: other\n    args: [@]\n"),
        ("pod", "kind: Pod\nspec: [@\n"),
        ("kubeadm", "kind: InitConfiguration\nbootstrapTokens:\n- token: @\ncertificateKey: @\n"),
        ("kubeadm", "apiServer:\n  extraArgs:\n  - {name: oidc-client-secret, value: @}\n"),
        (
            "kubeconfig",
            "clusters: [{cluster: {server: 'https://a:@@h'}}]\nusers: [{user: {token: @, password: @, "
            "client-key-data: @}}]",
        ),
        ("encryption", "resources:\n- resources: [secrets]\n  providers: [{aescbc: {keys: [{name: a, secret: @}]}}]"),
        (
            "unit",
            '[Service]\nEnvironment="PGP=@" ETCD_X_TOKEN=@\nExecStartPre=/x @\nExecStart=/bin/etcd \\\n --x-token @\n',
        ),
        ("environment", 'OTHER="a\n@"\nETCD_INITIAL_CLUSTER_TOKEN="@"\n#ETCD_ROOT_PASSWORD=@\n'),
        (
            "haproxy",
            "# stats login admin / @\nbackend b\n server s h:1 agent-send @\n option httpchk GET /readyz?k=@\n",
        ),
        ("keepalived", 'auth_pass ab!@\nauth_pass ab#@\nvrrp_script a {\n script "mysqladmin -p@ ping"\n}'),
        ("environment", "ETCD_USER=root:@\n"),
        ("script", "curl -u a:@ x"),
    ],
)
def test_no_canary_is_recorded(kind, text):
    assert CANARY not in json.dumps(record(kind, text.replace("@@", "@\0").replace("@", CANARY).replace("\0", "@")))


def test_no_part_of_a_private_key_is_recorded():
    pair = pki.issue("a")
    embedded = base64.b64encode(pair.key_pem.encode()).decode()
    mislabelled = pair.key_pem.replace("PRIVATE KEY", "CERTIFICATE")
    records = [
        record("pem", pair.key_pem + mislabelled),
        record(
            "kubeconfig", f"clusters: [{{cluster: {{server: x}}}}]\nusers: [{{user: {{client-key-data: {embedded}}}}}]"
        ),
    ]
    assert records[1]["key"]["private_keys"] == records[0]["private_keys"] != [None]
    for secret in (pair.key_pem.splitlines()[1], embedded[60:100]):
        assert secret not in json.dumps(records)


def test_a_command_line():
    kept = ["--enable-bootstrap-token-auth=true", "--token-auth-file=/x", "--kubelet-client-key=/k", "--v", "2"]
    assert scrub_arguments([*kept, "--token", CANARY, f"--password={CANARY} x"]) == [
        *kept,
        "--token",
        "REDACTED",
        "--password=REDACTED",
    ]


def test_vrrp_passwords_compare_as_keepalived_does_and_only_within_a_run():
    def masked(password, key=b"key"):
        return record("keepalived", f"auth_pass {password}\n", key)["text"]

    assert masked("12345678a") == masked("12345678b") != masked("1234567X")
    assert masked("12345678") != masked("12345678", key=b"another run")


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (
            "haproxy",
            "backend oauth\n    server token-auth 10.0.0.1:6443 check crt /etc/k.pem\n    #server key 10.0.0.2:6443\n",
        ),
        ("nginx", "stream {\n upstream auth {\n  server a.example.com:6443\n   max_fails=3;\n }\n}\n"),
        ("pod", POD + "    command:\n    - etcd\n    - --key-file=/k\n"),
        ("keepalived", 'vrrp_script a {\n script "/usr/bin/pgrep -P 1 -x haproxy"\n}\n'),
    ],
)
def test_what_the_rules_read_is_left_as_it_is(kind, text):
    assert record(kind, text)["text"] == text


def test_a_password_in_a_url_may_have_an_at_sign():
    assert (
        scrub_log(f"proxy http://user:p@ss-{CANARY}@192.0.2.9:3128 failed")
        == "proxy http://REDACTED@192.0.2.9:3128 failed"
    )

"""Each signature in the words of several releases, and the lines that only look like one."""

from pathlib import Path

import pytest

from plugins.module_utils._logs import wordings
from plugins.plugin_utils._diagnosis.signatures import SIGNATURES
from plugins.plugin_utils._reports import reference
from plugins.plugin_utils._rules import catalog
from tests.support.logs import HANDSHAKE, LIST, SNI, WRAPPERS, capnslog, diagnose, klog, syslog, zap

FROM = "http: TLS handshake error from 192.0.2.21:40100: "
GRPC = 'grpc: addrConn.createTransport failed to connect to {Addr: "%s", ServerName: "x", }. Err: desc = "%s"'
DOWN = "[WARNING]  (222) : Server %s is DOWN, reason: %s, check duration: 1ms. 2 active and 0 backup servers left."
NGINX = '2026/03/22 10:45:15 [error] 15#15: *1 %s while connecting to upstream, client: 192.0.2.7, upstream: "%s", b'
GONE = ": no such file or directory"
AUTHENTICATE = '"Unable to authenticate the request" err="[invalid bearer token, %s]"'

LINES = {
    "handshake-eof": [
        klog(HANDSHAKE),
        klog(FROM + "read tcp 192.0.2.11:6443->192.0.2.21:40100: read: connection reset by peer"),
        klog("http: TLS handshake error from [2001:db8::21]:40100: EOF"),
        "http: TLS handshake error from 10.x.x.21:40100: EOF",
    ],
    "handshake-old-protocol": [
        klog(FROM + "tls: client offered an unsupported, maximum protocol version of 300"),
        klog(FROM + "tls: client offered only unsupported versions: []"),
    ],
    "handshake-not-tls": [
        klog(FROM + "tls: first record does not look like a TLS handshake"),
        klog(FROM + "client sent an HTTP request to an HTTPS server"),
        klog(FROM + "tls: oversized record received with length 20527"),
    ],
    "tls-alert-as-http": [
        r'Error:  client: etcd cluster is unavailable; error #0: malformed HTTP response "\x15\x03\x01\x00\x02\x02"',
        "malformed HTTP response \u201c\\x15\\x03\\x01\\x00\\x02\\x02\u201d",
    ],
    "etcd-plain-client": [
        zap(
            "rejected connection",
            remote_addr="192.0.2.9:1",
            error="tls: first record does not look like a TLS handshake",
        ),
        capnslog(
            'rejected connection from "192.0.2.9:1" (error "tls: first record does not look like a TLS handshake")'
        ),
    ],
    "etcd-no-preface": [klog(GRPC % ("127.0.0.1:2379", "error reading server preface: EOF"))],
    "etcd-no-tls": [klog("authentication handshake failed: tls: first record does not look like a TLS handshake")],
    "sni-file-missing": [klog(SNI, level="F"), f"Error: {SNI}"],
    "flag-file-missing": [
        f"Error: unable to load client CA file: open /pki/ca.crt{GONE}",
        klog(f'"command failed" err="open /etc/kubernetes/pki/apiserver-kubelet-client.crt{GONE}"', level="E"),
        f'error opening encryption provider configuration file "/e.yaml": open /e.yaml{GONE}',
        klog(f"Unable to create storage backend: config (&{{ /registry}}), err (open /pki/etcd.key{GONE})", level="F"),
    ],
    "name-not-covered": [
        "Unable to connect to the server: x509: certificate is valid for kubernetes, registry.corp, not api.corp",
        "Unable to connect to the server: x509: certificate is valid for 10.96.0.1, 192.0.2.11, not 192.0.2.10",
        "x509: cannot validate certificate for 192.0.2.10 because it doesn't contain any IP SANs",
        "x509: certificate is not valid for any names, but wanted to match api.example",
    ],
    "kubelet-name-not-covered": [
        'Get "https://192.0.2.10:10250/containerLogs/a/b": x509: certificate is valid for 192.0.2.11, not 192.0.2.10'
    ],
    "peer-name-mismatch": [
        zap("rejected connection on peer endpoint", error='tls: "192.0.2.12" does not match any of DNSNames ["cp1"]'),
        "error execution phase certs: certificate etcd/peer is invalid: x509: certificate is valid for cp1, not cp4",
        capnslog("rafthttp: health check for peer 1f could not connect: x509: certificate is valid for cp1, not cp2"),
    ],
    "unknown-authority": [
        'Get "https://192.0.2.10:6443/apis/autoscaling/v2/a": x509: certificate signed by unknown authority',
        klog(GRPC % ("127.0.0.1:2379", "x509: certificate signed by unknown authority")),
        capnslog("rafthttp: Get https://192.0.2.12:2380/version: x509: certificate signed by unknown authority"),
    ],
    "client-on-peer-port": [klog(GRPC % ("192.0.2.12:2380", "x509: certificate signed by unknown authority"))],
    "certificate-expired": [
        klog("part of the existing bootstrap client certificate is expired: 2020-04-11 02:01:22 +0000 UTC"),
        klog("Failed to list *v1.MutatingWebhookConfiguration: x509: certificate has expired or is not yet valid"),
        klog("x509: certificate has expired or is not yet valid: current time 2021-07-12T18:20:34Z is after 2021"),
    ],
    "token-signature": [
        klog(AUTHENTICATE % "square/go-jose: error in cryptographic primitive", level="E"),
        klog(AUTHENTICATE % "invalid signature, no keys found", level="E"),
    ],
    "cannot-decrypt": [
        klog(f'unable to transform key "/registry/secrets/a/b": {reason}')
        for reason in (
            "invalid padding on input",
            "identity transformer tried to read encrypted data",
            "no matching prefix found",
            "cipher: message authentication failed",
        )
    ],
    "etcd-cluster-mismatch": [
        capnslog("request sent was ignored (cluster ID mismatch: peer[9c]=f2, local=2d)", level="E"),
        zap("request cluster ID mismatch"),
    ],
    "etcd-log-lost": ["panic: tocommit(458) is out of range [lastIndex(3)]. Was the raft log corrupted?"],
    "etcd-no-space": [klog("etcdserver: mvcc: database space exceeded"), capnslog("alarm NOSPACE raised by peer 8e")],
    "etcd-slow-sync": [zap("slow fdatasync", took="1.2s"), capnslog("sync duration of 1.2s, expected less than 1s")],
    "etcd-too-many-learners": ["error execution phase etcd: etcdserver: too many learner members in cluster"],
    "etcd-learner-behind": ["error execution phase etcd: etcdserver: can only promote a learner member which is in"],
    "etcd-unhealthy": [
        "error execution phase check-etcd: etcd cluster is not healthy: context deadline exceeded",
        "Error: etcdserver: unhealthy cluster",
        "https://localhost:2379 is unhealthy: failed to commit proposal: context deadline exceeded",
        "error execution phase check-etcd: error syncing endpoints with etcd: context deadline exceeded",
    ],
    "etcd-timeout": [capnslog("publish error: etcdserver: request timed out", level="E")],
    "etcd-no-leader": [klog("etcdserver: no leader"), zap("8e9e no leader at term 6; dropping index reading msg")],
    "etcd-peer-unreachable": [
        zap("prober detected unhealthy status", error="dial tcp 192.0.2.12:2380: connect: no route to host"),
        zap(
            "failed to get version",
            error='Get "https://192.0.2.12:2380/version": dial tcp 192.0.2.12:2380: i/o timeout',
        ),
    ],
    "etcd-refused": [klog(GRPC % ("127.0.0.1:2379", "dial tcp 127.0.0.1:2379: connect: connection refused"))],
    "peer-refuses-certificate": [
        zap("rejected connection", remote_addr="192.0.2.12:1", error="remote error: tls: bad certificate")
    ],
    "unexpected-eof": [
        "error uploading configuration: Get https://192.0.2.10:16443/api/v1/namespaces/a/configmaps/b: unexpected EOF",
        klog("Unexpected EOF during watch stream event decoding: unexpected EOF"),
        "unexpected EOF",
    ],
    "endpoint-failing": [
        klog(LIST, level="E"),
        klog("Failed to list *v1.Pod: Get https://localhost:8443/api/v1/pods: net/http: TLS handshake timeout"),
        klog('Get "https://api.example/apis/a": dial tcp 192.0.2.10:443: getsockopt: connection refused'),
        "The connection to the server 192.0.2.10:6443 was refused - did you specify the right host or port?",
        syslog("[#15] failed to fetch discovery: dial tcp [::1]:6443: connect: connection refused", tag="bootkube.sh"),
    ],
    "check-rejected": [DOWN % ("k8s-https/cp1", f"Layer7 wrong status, code: {code}") for code in (401, 403)],
    "check-plaintext": [DOWN % ("api/cp1", "Layer7 wrong status, code: 400")],
    "check-not-ready": [DOWN % ("be/cp1", "Layer7 wrong status, code: 500")],
    "backend-down": [
        DOWN % ("api/cp1", "Layer4 timeout"),
        NGINX % ("connect() failed (111: Connection refused)", "192.0.2.11:6443"),
    ],
    "no-backend": ["[ALERT]    (1) : backend 'api' has no server available!", NGINX % ("no live upstreams", "kube")],
    "proxy-config-refused": [
        "[ALERT]    (9) : config : Fatal errors found in configuration.",
        'nginx: [emerg] unknown directive "stream" in /etc/nginx/nginx.conf:8',
    ],
    "proxy-full": ["2026/03/22 10:45:15 [alert] 15#15: 768 worker_connections are not enough"],
    "vrrp-disagrees": [syslog("(VI_1) received an invalid passwd!", tag="Keepalived_vrrp")],
    "vrrp-check-failed": [syslog("VRRP_Script(chk) failed (exited with status 1)", tag="Keepalived_vrrp")],
    "node-not-found": [klog('node "cp1" not found'), klog(r'"Error getting node" err="node \"cp1\" not found"')],
    "lease-lost": [klog("leaderelection lost", level="F"), klog("failed to renew lease kube-system/kube-scheduler")],
    "probe-failed": [
        klog('Liveness probe for "kube-apiserver-cp1_kube-system(3a):kube-apiserver" failed (failure): 500'),
        klog('"Probe failed" containerName="etcd" output="dial tcp 127.0.0.1:2379: connect: connection refused"'),
    ],
    "crash-loop": [klog(r'err="failed to \"StartContainer\" for \"etcd\" with CrashLoopBackOff: back-off"')],
    "flag-rejected": [
        "Error: unknown flag: --audit-log-maxages",
        "flag provided but not defined: -snapshot-counts",
        'Error: invalid argument "2x" for "--event-ttl" flag: time: unknown unit',
        klog('"command failed" err="unrecognized feature gate: Gone"', level="E"),
        klog(r'"command failed" err="enable-admission-plugins plugin \"Gone\" is unknown"', level="E"),
    ],
    "etcd-data-damaged": [
        zap("discovery failed", level="fatal", error="walpb: crc mismatch"),
        zap("failed to recover v3 backend from snapshot", level="panic", error="failed to find database snapshot file"),
        zap("failed to open database", level="panic", error="invalid database"),
        "panic: freepages: failed to get all reachable pages (page 3: multiple references)",
    ],
    "etcd-probed": [zap("rejected connection on client endpoint", remote_addr="127.0.0.1:4", error="EOF")],
    "etcd-elections": [capnslog("8e is starting a new election at term 1")],
    "etcd-leader-elected": ["raft2020/11/16 14:20:16 INFO: raft.node: 8e elected leader 9f at term 2"],
    "backend-up": ["Server api/cp1 is UP, reason: Layer7 check passed", "[NOTICE]   (1) : Loading success."],
    "vrrp-takeover": [syslog("(VI_1) Entering MASTER STATE", tag="Keepalived_vrrp")],
    "other-backend": [
        DOWN % ("k8s-ingress/w1", "Layer7 wrong status, code: 500"),
        DOWN % ("web/w1", "Layer4 timeout"),
    ],
    "handshake-elsewhere": [syslog(klog(HANDSHAKE), tag="kubelet")],
}
LOOKALIKES = [
    klog('"Exec lifecycle hook failed" err="Error: unknown flag: --drain" pod="shop/web"', level="E"),
    syslog("Error: unknown flag: --all", tag="backup-job"),
    zap("failed to open database", level="panic", error="permission denied"),
    klog('"Probe failed" pod="a/dashboard" output="dial tcp 10.244.1.5:8443: connect: connection refused"'),
    klog('failed calling webhook "a": dial tcp 10.244.1.5:6443: connect: connection refused'),
    klog('v1beta1.metrics.k8s.io failed with: Get "https://10.96.5.5:443/apis/a": dial tcp 10.96.5.5:443: i/o timeout'),
    syslog('Get "https://store.example/api/v1/snaps/sections": net/http: TLS handshake timeout', tag="snapd"),
    klog('failed to "StartContainer" for "dump" with CrashLoopBackOff" pod="ops/etcd-backup-123"'),
    klog(AUTHENTICATE % "service account token has expired", level="E"),
    klog('failed to pull image "a/b": unexpected EOF', level="E"),
    klog('failed to pull image: Get "https://r.example/v2/": x509: certificate signed by unknown authority'),
    klog('failed calling webhook "a": Post "https://a.b.svc:443/": x509: certificate has expired or is not yet valid'),
    klog("dial tcp 10.244.0.7:8080: connect: connection refused", level="E"),
    klog(f"Failed to read /proc/12/cgroup: open /proc/12/cgroup{GONE}", level="E"),
    syslog(f"error: unable to load client CA file: open /etc/kubernetes/pki/ca.crt{GONE}", tag="kubelet"),
    klog(GRPC % ("127.0.0.1:2379", "error reading server preface: use of closed network connection")),
    klog(r"failed to \"StartContainer\" for \"shop\" with CrashLoopBackOff"),
    zap("lost TCP streaming connection with remote peer", error="unexpected EOF"),
    "The connection to the server localhost:8080 was refused - did you specify the right host or port?",
    "[check-etcd] Checking that the etcd cluster is healthy",
    NGINX % ("connect() failed (111: Connection refused)", "192.0.2.31:30080"),
]


@pytest.mark.parametrize(("signature", "line"), [(name, line) for name, lines in LINES.items() for line in lines])
def test_a_wording_in_every_wrapper(signature, line):
    wrappers = ["bare"] if "[812]: " in line else ["bare", "cri", "docker", "journal"]
    for name in wrappers:
        assert [found["signature"] for found in diagnose(WRAPPERS[name](line))["diagnoses"]] == [signature], name


@pytest.mark.parametrize("line", LOOKALIKES)
def test_a_line_that_only_looks_like_one(line):
    assert diagnose([line] * 9)["diagnoses"] == []


def test_the_reference_is_current():
    assert (Path(__file__).parents[3] / "docs/signatures.md").read_text() == reference.render_signatures(), (
        "run make docs"
    )


def test_every_signature_has_an_example_and_names_real_rules():
    assert set(LINES) == set(SIGNATURES)
    assert {rule for signature in SIGNATURES.values() for rule in signature.candidates} <= set(catalog.RULES)
    assert {rule for signature in SIGNATURES.values() for rule in signature.explained_by} <= set(catalog.RULES)
    refined = {"check-status", "no-answer", "upstream-failed"}
    assert {wording.signature for wording in wordings.WORDINGS} - set(SIGNATURES) == refined

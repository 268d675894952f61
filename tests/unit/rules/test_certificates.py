from plugins.module_utils._formats import pem
from tests.support import pki
from tests.support.cases import fires, spares, table
from tests.support.world import API, CP, IP, KUBELET, PKI, VIP

OWN = ["10.96.0.1", IP["cp2"], "cp2"]
KUBELET_PEM = "/var/lib/kubelet/pki/kubelet-client-current.pem"
AES, PLAIN = "aescbc: {keys: [{name: a, secret: one}]}", "identity: {}"


def clock(w, host, seconds):
    for end in ("started", "finished"):
        w.hosts[host]["clock"][end] += seconds
    return w


def kubelet_certificate(w, days):
    ca = pki.issue("test CA", now=w.now)
    pair = pki.issue("system:node:w1", ca, now=w.now, days=days)
    return w.trust(ca).put("w1", KUBELET_PEM, "pem", pair.pem + pair.key_pem)


def embedded(w, days):
    ca = pki.issue("test CA", now=w.now)
    certificate = pki.issue("admin", ca, now=w.now, days=days).pem
    return w.trust(ca).set("cp1", "files", "/etc/kubernetes/admin.conf", "certificate", "certificates", [certificate])


def ca(w, hosts, name, *, beside=False, days=(-1, 3000)):
    made = pki.issue("other", now=w.now, days=days).pem
    for host in hosts:
        certificates = w.hosts[host]["files"][f"{PKI}/{name}.crt"]["certificates"]
        certificates[:] = [*certificates, made] if beside else [made]
    return w


def sni(w, name):
    pair = pki.issue("public", pki.issue("public CA", now=w.now), sans=[name], now=w.now)
    w.put(CP, f"{PKI}/sni.crt", "pem", pair.pem).put(CP, f"{PKI}/sni.key", "pem", pair.key_pem)
    return w.flag(CP, API, "tls-sni-cert-key", f"{PKI}/sni.crt,{PKI}/sni.key")


def named(w, name, san):
    for host in CP:
        w.reissue(host, "apiserver", sans=["10.96.0.1", IP[host], VIP, san])
    return w.client("w1", f"{name}:6443", [VIP])


def shared_by_all(w):
    w.reissue("cp1", "etcd/peer", sans=[IP[host] for host in CP])
    return w.copy("cp1", "cp2", f"{PKI}/etcd/peer.crt", f"{PKI}/etcd/peer.key")


def token_key(w, *, signs, verifies):
    pair = pki.issue("sa")
    for host in verifies:
        w.hosts[host]["files"][f"{PKI}/sa.pub"]["public_keys"] += pem.describe(pair.public_pem)["public_keys"]
    return w.put(signs, f"{PKI}/sa.key", "pem", pair.key_pem)


def encryption(w, **keys):
    for host, names in keys.items():
        listed = ", ".join(f"{{name: {name[0]}, secret: {name}}}" for name in names.split())
        text = (
            f"resources:\n- resources: [secrets]\n  providers:\n  - aescbc: {{keys: [{listed}]}}\n  - identity: {{}}\n"
        )
        w.put(host, f"{PKI}/enc.yaml", "encryption", text).flag(
            host, API, "encryption-provider-config", f"{PKI}/enc.yaml"
        )


def providers(w, usual, odd):
    """Each is the provider by resource. cp3 has the odd one."""
    for host, groups in zip(CP, (usual, usual, odd)):
        text = "".join(f"- resources: ['{name}']\n  providers:\n  - {one}\n" for name, one in groups.items())
        w.put(host, f"{PKI}/enc.yaml", "encryption", f"resources:\n{text}")
    return w.flag(CP, API, "encryption-provider-config", f"{PKI}/enc.yaml")


def peer_client(w, **options):
    ca, stem = pki.issue("test CA", now=w.now), f"{PKI}/etcd/peer-client"
    pair = pki.issue("cp2", ca, now=w.now, **{"sans": [IP["cp2"]], "usages": ["client"], **options})
    w.trust(ca).put("cp2", f"{stem}.crt", "pem", pair.pem).put("cp2", f"{stem}.key", "pem", pair.key_pem)
    w.flag("cp2", "etcd", "peer-client-cert-file", f"{stem}.crt")
    return w.flag("cp2", "etcd", "peer-client-key-file", f"{stem}.key")


def touched(w, path, seconds):
    return w.set("cp1", "files", path, "modified", w.process("cp1", "kube-scheduler")["started"] + seconds)


CASES = [
    fires(
        "cert-not-valid", "expired", lambda w: w.reissue("cp2", "etcd/peer", days=(-9, -1)), says="expired", on="cp2"
    ),
    fires("cert-not-valid", "not yet", lambda w: w.reissue("cp2", "apiserver", days=(1, 99)), says="not valid until"),
    fires(
        "cert-not-valid",
        "inside a kubeconfig",
        lambda w: embedded(w, (-9, -1)),
        file="/etc/kubernetes/admin.conf",
        line=17,
    ),
    fires(
        "cert-not-valid",
        "only by a wrong clock",
        lambda w: clock(w, "w1", -86400),
        on="w1",
        caused_by="host-clock-skew",
    ),
    fires(
        "cert-not-valid", "an empty file", lambda w: w.put("cp1", f"{PKI}/apiserver.crt", "pem", ""), says="no readable"
    ),
    spares("cert-not-valid", "an old CA beside the new", lambda w: ca(w, CP, "ca", beside=True, days=(-99, -1))),
    fires("cert-expiring", "29 days", lambda w: w.reissue("cp2", "apiserver", days=(-9, 29)), severity="warning"),
    fires("cert-expiring", "6 days", lambda w: w.reissue("cp2", "apiserver", days=(-9, 6)), severity="critical"),
    fires("cert-expiring", "a CA, once", lambda w: ca(w, CP, "front-proxy-ca", days=(-9, 300)), on="cp1"),
    fires("cert-expiring", "a kubelet's rotation is stuck", lambda w: kubelet_certificate(w, (-345, 20)), on="w1"),
    spares("cert-expiring", "31 days", lambda w: w.reissue("cp2", "apiserver", days=(-9, 31))),
    spares("cert-expiring", "a kubelet's short-lived one", lambda w: kubelet_certificate(w, (-1, 2))),
    fires("cert-san-missing", "the VIP", lambda w: w.reissue("cp2", "apiserver", sans=OWN), on="cp2", expected=VIP),
    fires(
        "cert-san-missing",
        "an address as a DNS name",
        lambda w: w.reissue("cp2", "apiserver", sans=[*OWN, f"DNS:{VIP}"]),
    ),
    fires(
        "cert-san-missing",
        "the Service's address",
        lambda w: w.reissue("cp2", "apiserver", sans=[*OWN[1:], VIP]),
        says="every pod",
    ),
    fires(
        "cert-san-missing",
        "a wildcard is one label",
        lambda w: named(w, "a.b.example.com", "*.example.com"),
        on="cp1 cp2 cp3",
    ),
    fires("cert-san-missing", "no fallback to the common name", lambda w: w.client("w1", "kube-apiserver:6443", [VIP])),
    fires(
        "cert-san-missing",
        "etcd on loopback",
        lambda w: w.reissue("cp2", "etcd/server", sans=[IP["cp2"]]),
        expected="127.0.0.1",
    ),
    spares("cert-san-missing", "a wildcard, in any case", lambda w: named(w, "API.example.com", "*.Example.com")),
    spares(
        "cert-san-missing",
        "chosen by SNI",
        lambda w: sni(w, "api.example.com").client("w1", "api.example.com:6443", [VIP]),
    ),
    spares(
        "cert-san-missing",
        "tls-server-name",
        lambda w: w.client("w1", "elsewhere:6443", [VIP]).set("w1", "files", KUBELET, "tls_server_name", "kubernetes"),
    ),
    fires(
        "cert-copied",
        "cp1's",
        lambda w: w.copy("cp1", "cp2", f"{PKI}/etcd/peer.crt", f"{PKI}/etcd/peer.key"),
        on="cp2",
        says="for cp1",
    ),
    spares("cert-copied", "one for all", shared_by_all),
    spares("cert-copied", "a client certificate", lambda w: w.copy("cp1", "cp2", f"{PKI}/apiserver-etcd-client.crt")),
    fires(
        "cert-untrusted",
        "the wrong CA file",
        lambda w: w.flag("cp2", API, "etcd-cafile", f"{PKI}/ca.crt"),
        on="cp2",
        at="etcd-cafile",
    ),
    fires(
        "cert-untrusted",
        "a stranger signed it",
        lambda w: w.reissue("cp2", "etcd/peer", trusted=False),
        on="cp2",
        file=f"{PKI}/etcd/peer.crt",
    ),
    fires(
        "cert-untrusted",
        "a worker's kubeconfig",
        lambda w: w.set("w1", "files", KUBELET, "ca", "certificates", [pki.issue("kubernetes").pem]),
        on="w1",
    ),
    spares("cert-untrusted", "the second CA of a bundle", lambda w: w.reissue("cp2", "etcd/peer")),
    fires("cert-key-mismatch", "another key", lambda w: w.copy("cp1", "cp2", f"{PKI}/apiserver.key"), on="cp2"),
    spares(
        "cert-key-mismatch",
        "a key that cannot be read",
        lambda w: w.set("cp2", "files", f"{PKI}/apiserver.key", "private_keys", [None]),
        unknown=True,
    ),
    fires(
        "cert-usage",
        "a peer that is no client",
        lambda w: w.reissue("cp2", "etcd/peer", usages=["server"]),
        says="clientAuth",
    ),
    spares("cert-usage", "no extension", lambda w: w.reissue("cp2", "etcd/peer", usages=[])),
    fires(
        "cert-not-reloaded", "the old one is served", lambda w: w.reissue("cp2", "apiserver", served=False), on="cp2"
    ),
    fires(
        "cert-not-reloaded",
        "a newer kubeconfig",
        lambda w: touched(w, "/etc/kubernetes/scheduler.conf", 60),
        says="kube-scheduler",
    ),
    spares("cert-not-reloaded", "admin.conf has no process", lambda w: touched(w, "/etc/kubernetes/admin.conf", 60)),
    fires("cert-ca-differs", "the first node is the odd one", lambda w: ca(w, ["cp1"], "etcd/ca"), on="cp1"),
    fires("cert-ca-differs", "a worker", lambda w: ca(w, ["w1"], "ca"), on="w1"),
    spares("cert-ca-differs", "a rotation", lambda w: ca(w, ["cp1"], "ca", beside=True)),
    fires(
        "key-service-account-differs",
        "only it knows its key",
        lambda w: token_key(w, signs="cp3", verifies=["cp3"]),
        on="cp3",
    ),
    spares("key-service-account-differs", "a rotation", lambda w: token_key(w, signs="cp3", verifies=CP)),
    fires(
        "key-encryption-differs",
        "one lacks the new key",
        lambda w: encryption(w, cp1="new old", cp2="old new", cp3="old"),
        on="cp3",
    ),
    fires(
        "key-encryption-differs",
        "one name, two secrets",
        lambda w: encryption(w, cp1="k1", cp2="k1", cp3="k2"),
        actual="another secret under that name",
    ),
    fires("key-encryption-differs", "one does not encrypt", lambda w: encryption(w, cp1="key", cp2="key"), on="cp3"),
    spares(
        "key-encryption-differs", "a rotation", lambda w: encryption(w, cp1="new old", cp2="old new", cp3="old new")
    ),
    *(
        fires(
            "key-encryption-differs",
            f"{name} is exempt from the wildcard on one",
            lambda w, name=name: providers(w, {"*.*": AES}, {name: PLAIN, "*.*": AES}),
            on="cp1 cp2 cp3",
        )
        for name in ("secrets", "*.apps")
    ),
    spares(
        "key-encryption-differs",
        "a wildcard's key, by name",
        lambda w: providers(w, {"*.": AES}, {"secrets": AES, "*.": AES}),
    ),
    fires(
        "key-encryption-differs",
        "two versions of KMS",
        lambda w: providers(w, {"secrets": "kms: {name: a}"}, {"secrets": "kms: {name: a, apiVersion: v2}"}),
    ),
    spares(
        "key-encryption-differs",
        "the default version of KMS",
        lambda w: providers(w, {"secrets": "kms: {name: a}"}, {"secrets": "kms: {name: a, apiVersion: v1}"}),
    ),
    spares(
        "cert-usage",
        "a peer with a client certificate",
        lambda w: peer_client(w).reissue("cp2", "etcd/peer", usages=["server"]),
    ),
    fires("cert-usage", "that one is no client", lambda w: peer_client(w, usages=["server"]), says="etcd peer client"),
    fires("cert-not-valid", "a peer's client certificate", lambda w: peer_client(w, days=(-9, -1)), on="cp2"),
]

test_rule = table(CASES)

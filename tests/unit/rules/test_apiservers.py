from tests.support.cases import fires, spares, table
from tests.support.world import API, CP, IP, MANIFESTS, OK, PKI, REFUSED, SILENT

SCHEDULER = "kube-scheduler"


def etcd(*hosts):
    return [f"https://{IP[host]}:2379" for host in hosts]


def external(w, *urls):
    """cp1's API server moves to a host without etcd, and cp1's member out of the inventory."""
    w.etcd_servers("cp1", *urls)
    host = w.hosts["cp1"]
    host["manifests"].remove(f"{MANIFESTS}/etcd.yaml")
    host["processes"].remove(w.process("cp1", "etcd"))
    host["etcd"] = {}
    host["system"]["addresses"], host["address"] = ["192.0.2.51"], "192.0.2.51"
    return w.node("cp1", addresses=["192.0.2.51"])


def alone(w, nodes=("cp1", "w1")):
    w.object("nodes", lambda found: [node for node in found if node["name"] in nodes])
    w.object("endpoints", lambda found: {f"{IP[name]}:6443": OK for name in nodes if name in CP})
    del w.hosts["cp2"], w.hosts["cp3"]


def missing(w, flag, value, path):
    return w.flag("cp2", API, flag, value).set("cp2", "files", path, {"kind": "pem", "missing": True})


def remounted(w):
    w.edit("cp2", f"{MANIFESTS}/{API}.yaml", f"mountPath: {PKI}", "mountPath: /certs")
    return w.edit("cp2", f"{MANIFESTS}/{API}.yaml", f"={PKI}/", "=/certs/")


def counter(w, total, **more):
    return w.set("cp1", "apiserver", "handshake_errors", {"total": total, "uptime": 1000, **more})


def restarts(w, count, *ages):
    return w.set("cp1", "restarts", "etcd", {"restarts": count, "starts": [w.now.timestamp() - age for age in ages]})


def stop(w, component, *hosts):
    for host in hosts:
        w.hosts[host]["processes"].remove(w.process(host, component))
    return w.set(hosts, "elected", component, REFUSED)


def copy_of_etcd(w, name, pod="etcd"):
    text = w.text("cp1", f"{MANIFESTS}/etcd.yaml").replace("  name: etcd\n  namespace", f"  name: {pod}\n  namespace")
    return w.put("cp1", f"{MANIFESTS}/{name}", "pod", text)


def pasted(w, old, new):
    path = f"{MANIFESTS}/{API}.yaml"
    return w.put("cp1", path, "pod", w.text("cp1", path).replace(old, new))


def extra_argument(w, name):
    return w.object(
        "kubeadm-config", lambda text: text.replace("  extraArgs:\n", f"  extraArgs:\n  - name: {name}\n    value: x\n")
    )


def without_cp3(members):
    return [member for member in members if member["name"] != "cp3"]


def scheduler_gone(world, host):
    return world.end(host, "kube-scheduler").set(host, "elected", "kube-scheduler", REFUSED)


def failing_unit(failures, active_for):
    words = {"kind": "fatal", "line": "cannot bind", "at": 1, "lived": 0.2}
    return lambda w: w.set("lb2", "last_words", {"haproxy": {**words, "failures": failures, "active_for": active_for}})


CASES = [
    fires("api-restarting", "a unit caught while it runs", failing_unit(9, 0.1), on="lb2", says="cannot bind"),
    spares("api-restarting", "a unit that has been put right", failing_unit(9, 4)),
    spares("api-restarting", "a unit that failed once", failing_unit(1, 0.1)),
    fires("leader-candidate-down", "one of three", lambda w: scheduler_gone(w, "cp3"), on="cp3", says="kube-scheduler"),
    spares("leader-candidate-down", "its host is down", lambda w: w.power_off("cp3")),
    spares("leader-candidate-down", "no standby is left", lambda w: scheduler_gone(scheduler_gone(w, "cp2"), "cp3")),
    fires(
        "api-not-ready",
        "its etcd is down",
        lambda w: w.stop_etcd("cp3"),
        says="etcd",
        on="cp3",
        caused_by="etcd-member-unhealthy",
    ),
    fires(
        "api-not-ready",
        "a file is missing",
        lambda w: missing(w, "tls-cert-file", f"{PKI}/x", f"{PKI}/x").api_answers("cp2", REFUSED),
        caused_by="api-file-missing",
    ),
    spares(
        "api-not-ready",
        "it wants credentials",
        lambda w: w.set("cp1", "apiserver", "readyz", {**OK, "status": 401}),
        unknown=True,
    ),
    spares("api-not-ready", "only SSH fails", lambda w: w.unreachable("cp1")),
    fires("api-single-instance", "one node", alone, on="cp1"),
    spares("api-single-instance", "one in the inventory", lambda w: alone(w, CP)),
    fires(
        "api-etcd-servers",
        "repeated",
        lambda w: w.etcd_servers("cp1", *etcd("cp1", "cp2", "cp2")),
        at="etcd-servers",
        severity="warning",
    ),
    fires("api-etcd-servers", "one remote member", lambda w: w.etcd_servers("cp2", *etcd("cp1")), says="omits"),
    fires("api-etcd-servers", "external, one left out", lambda w: external(w, *etcd("cp1", "cp2")), says="omits cp3"),
    fires(
        "api-etcd-servers",
        "none lives",
        lambda w: w.etcd_servers("cp2", "https://192.0.2.99:2379", outcome=SILENT),
        severity="critical",
    ),
    spares("api-etcd-servers", "its own member, by address", lambda w: w.etcd_servers("cp2", *etcd("cp2"))),
    spares("api-etcd-servers", "external, all listed", lambda w: external(w, *etcd(*CP))),
    spares(
        "api-etcd-servers",
        "a proxy in front of etcd",
        lambda w: w.etcd_servers("cp2", "https://192.0.2.99:2379"),
        unknown=True,
    ),
    fires(
        "api-etcd-protocol",
        "HTTP",
        lambda w: w.etcd_servers("cp2", "http://127.0.0.1:2379"),
        says="plain HTTP",
        at="http://",
    ),
    fires(
        "api-etcd-protocol",
        "the peer port",
        lambda w: w.etcd_servers("cp2", f"https://{IP['cp2']}:2380"),
        says="peer port",
    ),
    fires("api-etcd-protocol", "etcd2", lambda w: w.flag("cp2", API, "storage-backend", "etcd2"), at="etcd2"),
    spares(
        "api-etcd-protocol",
        "etcd has a plain port",
        lambda w: w.etcd_servers("cp2", "http://127.0.0.1:2379").set(
            "cp2", "apiserver", "etcd_endpoints", "http://127.0.0.1:2379", "tls", False
        ),
    ),
    fires(
        "api-file-missing",
        "an SNI key",
        lambda w: missing(w, "tls-sni-cert-key", f"{PKI}/apiserver.crt,{PKI}/k:a,b", f"{PKI}/k"),
        at="sni",
    ),
    fires(
        "api-file-missing",
        "not mounted",
        lambda w: w.flag("cp2", API, "audit-policy-file", "/etc/audit.yaml"),
        says="volumes",
    ),
    spares("api-file-missing", "mounted elsewhere", remounted),
    spares(
        "api-file-missing",
        "a file that it writes",
        lambda w: w.flag("cp2", API, "audit-log-path", "/var/log/audit.log"),
    ),
    fires(
        "api-flags-differ", "authorization", lambda w: w.flag("cp1", API, "authorization-mode", "AlwaysAllow"), on="cp1"
    ),
    spares(
        "api-flags-differ",
        "another order",
        lambda w: w.flag(CP, API, "feature-gates", "A=true,B=true").flag("cp1", API, "feature-gates", "B=true,A=true"),
    ),
    fires(
        "api-no-shutdown-delay",
        "too short",
        lambda w: w.flag(CP, API, "shutdown-delay-duration", "3.5s"),
        severity="info",
    ),
    spares("api-no-shutdown-delay", "long enough", lambda w: w.flag(CP, API, "shutdown-delay-duration", "1m10s")),
    fires(
        "api-version-skew", "two apart", lambda w: w.set("cp1", "apiserver", "version", "v1.32.0"), severity="critical"
    ),
    fires(
        "api-version-skew", "a newer kubelet", lambda w: w.node("w1", version="v1.35.0"), on="w1", severity="critical"
    ),
    fires("api-version-skew", "an old kubelet", lambda w: w.node("w1", version="v1.30.9"), severity="warning"),
    spares("api-version-skew", "three behind", lambda w: w.node("w1", version="v1.31.0+rke2r1")),
    fires("api-handshake-errors", "rising", lambda w: counter(w, 500, rise=2, rise_seconds=4), caused_by=None),
    fires(
        "api-handshake-errors",
        "from a check",
        lambda w: counter(w, 9).haproxy(" check-ssl verify none", hosts="lb2"),
        says="lb2",
        caused_by="lb-check-plaintext",
    ),
    spares("api-handshake-errors", "they have stopped", lambda w: counter(w, 5000, rise=0, rise_seconds=4)),
    spares("api-handshake-errors", "too slow to tell", lambda w: counter(w, 100, rise=0, rise_seconds=4), unknown=True),
    fires("api-restarting", "a loop", lambda w: restarts(w, 8, 300, 20), on="cp1"),
    spares("api-restarting", "one restart after a month", lambda w: restarts(w, 8, 3e6, 20)),
    fires(
        "api-stale-endpoints",
        "a dead address",
        lambda w: w.object("endpoints", lambda found: {**found, "192.0.2.99:6443": SILENT}),
        says="192.0.2.99",
    ),
    spares(
        "api-stale-endpoints",
        "it wants credentials",
        lambda w: w.object("endpoints", lambda found: {name: {**OK, "status": 401} for name in found}),
    ),
    fires("leader-no-standby", "nowhere", lambda w: stop(w, SCHEDULER, *CP), severity="critical"),
    fires("leader-no-standby", "on one", lambda w: stop(w, SCHEDULER, "cp1", "cp2"), severity="warning"),
    fires(
        "leader-no-standby",
        "no election",
        lambda w: w.flag("cp2", SCHEDULER, "leader-elect", "false"),
        at="leader-elect",
    ),
    spares("leader-no-standby", "on two", lambda w: stop(w, SCHEDULER, "cp1")),
    spares(
        "leader-no-standby", "two could not be read", lambda w: w.unreachable("cp1").unreachable("cp2"), unknown=True
    ),
    fires(
        "manifest-shadowed",
        "a backup",
        lambda w: copy_of_etcd(w, "etcd.yaml.123.2030-01-01@10:00:00~"),
        on="cp1",
        says="etcd.yaml.123",
    ),
    spares("manifest-shadowed", "another pod", lambda w: copy_of_etcd(w, "etcd-events.yaml", pod="etcd-events")),
    fires(
        "manifest-drift",
        "not running yet",
        lambda w: w.flag("cp1", API, "secure-port", "7443", running=False),
        at="7443",
    ),
    fires(
        "manifest-drift",
        "unknown to kubeadm",
        lambda w: w.flag("cp1", API, "audit-log-maxage", "9"),
        says="upgrade would drop",
    ),
    spares(
        "manifest-drift",
        "in extraArgs",
        lambda w: extra_argument(w, "audit-log-maxage").flag(CP, API, "audit-log-maxage", "x"),
    ),
    spares("manifest-drift", "a variable", lambda w: w.flag("cp1", "etcd", "name", "$(NODE)", running=False)),
    fires("config-rejected", "an en dash", lambda w: pasted(w, "--secure-port", "\u2013secure-port"), at="secure-port"),
    fires("config-rejected", "tabs", lambda w: pasted(w, "\n    - --", "\n\t- --"), says="tab"),
    spares("config-rejected", "CRLF", lambda w: pasted(w, "\n", "\r\n")),
    spares(
        "config-rejected", "a dash in a label", lambda w: pasted(w, "tier: control-plane", "tier: control \u2014 plane")
    ),
    fires("node-half-joined", "no label", lambda w: w.node("cp3", control_plane=False), on="cp3"),
    fires("node-half-joined", "no member", lambda w: w.members(without_cp3), says="etcd member"),
    spares("node-half-joined", "external etcd", lambda w: external(w, *etcd(*CP))),
]

test_rule = table(CASES)

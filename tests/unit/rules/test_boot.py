from plugins.module_utils._formats import pem
from tests.support import pki
from tests.support.booting import (
    CERTIFICATE,
    WAL,
    booted,
    data,
    etcd_on,
    fstab,
    image,
    note,
    part,
    probe_fails,
    service,
    with_env,
)
from tests.support.cases import fires, spares, table
from tests.support.world import API, CP, IP, KEEPALIVED, LB, MANIFESTS, PKI, REFUSED, VIP

RETURN, MANAGER = "host-will-not-return", "kube-controller-manager"
PROXY = "http://user:hunter2@proxy.example:3128"
DAMAGE = {"file": f"{WAL}/0-0.wal", "message": "a record's checksum is wrong", "offset": 4096}


def asked(w, host, name, message):
    return service(w, host, name, test={"ok": False, "message": message, "file": "/etc/default/kubelet"})


def keepalived_says(w, *complaints):
    return service(w, "lb2", "keepalived", test={"ok": None, "complaints": list(complaints)})


def without_manifest(w, component):
    booted(w).end("cp2", component).hosts["cp2"]["manifests"].remove(f"{MANIFESTS}/{component}.yaml")


def without_daemon(w, name, **found):
    host = part(w, "lb2", "balancer", dormant={name: {"file": "/etc/x", **found}}).hosts["lb2"]
    host["daemons"] = [daemon for daemon in host["daemons"] if daemon["component"] != name]
    del host["boot"]["services"][name]


def removed(w, *, is_back):
    """A run has removed w1, and has turned its kubelet off."""
    service(w, "w1", "kubelet", at_boot=False)
    w.set("cp1", "repairs", [{"subject": {"kind": "node", "departed": [{"name": "w1", "addresses": [IP["w1"]]}]}}])
    if not is_back:
        w.hosts["w1"]["files"] = {}
        for host in CP:
            nodes = w.hosts[host]["apiserver"]["objects"]["nodes"]["value"]
            nodes[:] = [node for node in nodes if node["name"] != "w1"]
    return w


def ingress_on_worker(w):
    config = "frontend web\n bind :80\n default_backend b\nbackend b\n server a 10.0.0.1:80\n"
    daemon = {**w.hosts["lb1"]["daemons"][0], "runtime": None, "reached": {}}
    w.set("w1", "daemons", [daemon]).put("w1", daemon["files"][0], "haproxy", config)
    part(w, "w1", balancer=booted(w).hosts["lb1"]["boot"]["balancer"])
    service(w, "w1", "haproxy", unit="haproxy.service", file="/etc/x", running=True)


def drivers(w, kubelet, runtime, versions=([1, 34, 3], [1, 7, 24])):
    part(
        w, "cp1", versions=dict(zip(("kubelet", "containerd"), versions)), cgroup_v2={"controllers": ["cpu", "memory"]}
    )
    part(w, "cp1", "kubelet", cgroup_driver=kubelet)
    part(w, "cp1", "runtime", cgroup_driver=runtime)


def kubelet_pair(w, *, foreign_key=False, **options):
    ca = pki.issue("test CA", now=w.now, days=(-400, 3000))
    pair = pki.issue("system:node:w1", ca, now=w.now, usages=["client"], **options)
    key = pki.issue("other") if foreign_key else pair
    w.trust(ca).hosts["w1"]["files"][CERTIFICATE].update(pem.describe(pair.pem + key.key_pem))


def kubelet_proxy(w, no_proxy):
    part(w, "w1", "proxy_env", kubelet={"now": {}, "at_boot": {"HTTPS_PROXY": "REDACTED", "NO_PROXY": no_proxy}})


def port_held(w, address, program="nginx"):
    part(w, "lb2", "balancer", listening=[{"address": address, "port": 8404, "program": program, "at_boot": True}])


def script(w, flaw):
    return note(w, "lb1", "keepalived", "/etc/keepalived/check.sh", "check script", flaw=flaw)


def died(w, line):
    w.flag("cp2", API, "audit-log-maxages", "30", running=False).end("cp2", API).api_answers("cp2", REFUSED)
    w.set("cp2", "last_words", {API: {"kind": "fatal", "line": line}})


CASES = [
    spares(RETURN, "a node that was removed", lambda w: removed(w, is_back=False)),
    fires(RETURN, "a node that has joined again", lambda w: removed(w, is_back=True), on="w1", says="not enabled"),
    spares(RETURN, "the healthy lab", booted),
    spares(RETURN, "an old snapshot", lambda w: w, unknown=True),
    fires(RETURN, "disabled", lambda w: service(w, "lb1", "keepalived", at_boot=False), on="lb1", severity="critical"),
    fires(RETURN, "on a worker", lambda w: service(w, "w1", "kubelet", at_boot=False), severity="warning"),
    fires(RETURN, "masked", lambda w: service(w, "cp1", "containerd", flaw="is masked"), says="is masked"),
    fires(RETURN, "by hand", lambda w: service(w, "lb1", "haproxy", by_hand=True, file=None), says="by hand"),
    fires(RETURN, "a requirement", lambda w: service(w, "cp1", "kubelet", requires={"a.service": "is masked"})),
    fires(RETURN, "a condition", lambda w: service(w, "cp1", "kubelet", conditions=["ConditionPathExists=/a"])),
    spares(
        RETURN,
        "left to Pacemaker",
        lambda w: service(w, "lb1", "haproxy", at_boot=False, managers=["pacemaker.service"]),
        unknown=True,
    ),
    spares(RETURN, "a disabled proxy that is not the API's", ingress_on_worker),
    fires(RETURN, "refused settings", lambda w: asked(w, "cp1", "kubelet", "yaml: line 4: bad"), says="line 4"),
    fires(
        RETURN,
        "a crash loop",
        lambda w: service(w, "w1", "kubelet", running=False, state={"SubState": "auto-restart", "Result": "exit-code"}),
        says="exits at every start",
    ),
    spares(
        RETURN,
        "stopped",
        lambda w: service(w, "w1", "kubelet", running=False, state={"SubState": "dead"}, test={"ok": True}),
    ),
    fires(
        RETURN, "an empty key", lambda w: note(w, "cp1", API, f"{PKI}/sa.key", "--x", flaw="is empty"), says="sa.key"
    ),
    spares(RETURN, "an edited policy", lambda w: note(w, "cp1", API, "/p.yaml", "--x", changed=True), unknown=True),
    fires(RETURN, "no device", lambda w: etcd_on(w, None, fstab("/var/lib/etcd", present=False)), says="emergency"),
    spares(
        RETURN,
        "no device, with nofail",
        lambda w: part(w, "cp2", "mounts", absent=[fstab("/backup", present=False, required=False)]),
    ),
    fires(
        RETURN,
        "nofail under etcd's data",
        lambda w: etcd_on(w, "ext4", fstab("/var/lib/etcd", present=False, required=False)),
        says="etcd would not find",
    ),
    fires(RETURN, "mounted by hand", lambda w: etcd_on(w, "ext4", None), says="neither fstab nor a unit"),
    fires(RETURN, "a mount would hide the data", lambda w: etcd_on(w, None, fstab("/var/lib/etcd")), says="hide"),
    fires(RETURN, "data in memory", lambda w: etcd_on(w, "tmpfs", fstab("/var/lib/etcd")), says="tmpfs"),
    spares(RETURN, "mounted from fstab", lambda w: etcd_on(w, "ext4", fstab("/var/lib/etcd"))),
    fires(RETURN, "swap", lambda w: part(w, "cp1", "mounts", swap=[fstab("none")]), says="failSwapOn", line=2),
    spares(
        RETURN,
        "swap that is allowed",
        lambda w: part(part(w, "cp1", "kubelet", fail_swap_on=False), "cp1", "mounts", swap=[fstab("none")]),
    ),
    fires(RETURN, "another socket", lambda w: part(w, "w1", "runtime", socket="/run/c.sock"), says="/run/c.sock"),
    spares(RETURN, "it runs without the memory controller", lambda w: part(w, "w1", "cgroup_v2", controllers=["cpu"])),
    fires(RETURN, "a damaged program", lambda w: service(w, "cp1", "kubelet", altered=["/bin/a"]), severity="warning"),
    fires(RETURN, "the bind line is gone", lambda w: port_held(w.haproxy("bind *:6443", "", "lb2"), "::", "haproxy")),
    fires(
        RETURN,
        "it would listen on loopback alone",
        lambda w: part(
            w.haproxy("bind *:6443", "bind 127.0.0.1:6443", "lb1"),
            "lb1",
            "balancer",
            listening=[{"address": "0.0.0.0", "port": 6443, "program": "haproxy", "at_boot": True}],
        ),
        says="no listener for the API",
    ),
    fires(RETURN, "no CRI", lambda w: part(w, "w1", "runtime", cri_disabled=True)),
    fires(RETURN, "no staticPodPath", lambda w: part(w, "cp1", "kubelet", manifests="", reads_manifests=False)),
    fires(RETURN, "a new host name", lambda w: part(w, "w1", "kubelet", name="w9"), says="certificate is for w1"),
    spares(RETURN, "its own name", lambda w: part(w, "w1", "kubelet", name="w1")),
    fires(RETURN, "no CNI plugin", lambda w: part(w, "w1", "cni", path="/a", flaw="does not exist", installers=[])),
    spares(RETURN, "a DaemonSet's CNI", lambda w: part(w, "w1", "cni", path="/a", flaw="is empty", installers=["a"])),
    fires(RETURN, "no registry", lambda w: image(w, "unresolved"), says="registry.example does not resolve"),
    fires(RETURN, "never pulled", lambda w: image(w, None, policy="Never"), says="Never"),
    fires(RETURN, "always pulled", lambda w: image(w, "no-route", policy="Always", present=True), says="no route"),
    spares(RETURN, "a slow name server", lambda w: image(w, "timeout")),
    fires(RETURN, "no scheduler's manifest", lambda w: without_manifest(w, "kube-scheduler"), on="cp2"),
    fires(RETURN, "no etcd's manifest", lambda w: without_manifest(w, "etcd"), says="nothing would start etcd"),
    spares(RETURN, "external etcd", lambda w: booted(w).external_etcd()),
    fires(
        RETURN,
        "a manifest is garbage",
        lambda w: booted(w).put("cp2", f"{MANIFESTS}/etcd.yaml", "pod", "a: ["),
        says="manifest is damaged",
    ),
    fires(RETURN, "another interface", lambda w: booted(w).keepalived("eth0", "ens192", "lb2"), at="ens192"),
    fires(RETURN, "keepalived refuses", lambda w: keepalived_says(w, "(a) the virtual router id must be set")),
    spares(RETURN, "keepalived warns", lambda w: keepalived_says(w, "SECURITY VIOLATION - scripts are being")),
    fires(
        RETURN,
        "no instance is left",
        lambda w: keepalived_says(w).put("lb2", KEEPALIVED, "keepalived", "global_defs {\n}\n"),
        says="no virtual IP",
    ),
    fires(RETURN, "keepalived is off for good", lambda w: without_daemon(w, "keepalived", addresses=[VIP]), on="lb2"),
    spares(RETURN, "another VIP's old file", lambda w: without_daemon(w, "keepalived", addresses=["10.9.9.9"])),
    fires(RETURN, "HAProxy is off for good", lambda w: without_daemon(w, "haproxy"), says="neither running nor"),
    fires("host-image-missing", "it may be pulled", lambda w: image(w, None), on="cp3", severity="warning"),
    fires("host-image-missing", "of another pod", lambda w: image(w, "unresolved", user="coredns-1", policy="")),
    fires(RETURN, "kube-proxy's image", lambda w: image(w, "unresolved", user="kube-proxy-a", policy="", daemon=True)),
    fires(
        "manifest-probe-fails", "it listens elsewhere", lambda w: probe_fails(w, "kube-scheduler"), on="cp2", line=20
    ),
    fires("manifest-probe-fails", "no anonymous access", lambda w: probe_fails(w, API, "HTTP 401"), says="HTTP 401"),
    spares("manifest-probe-fails", "just started", lambda w: probe_fails(w, "kube-scheduler", age=2), unknown=True),
    spares("manifest-probe-fails", "without etcd", lambda w: probe_fails(w, API, "HTTP 500").stop_etcd("cp2")),
    fires("vip-script-unusable", "removed", lambda w: script(w, "does not exist"), on="lb1", severity="critical"),
    fires("vip-script-unusable", "emptied", lambda w: script(w, "is empty"), says="is empty"),
    spares("vip-script-unusable", "sound", booted),
    fires(
        RETURN, "a damaged check script", lambda w: script(w, "is damaged: it is cut off"), says="never take the VIP"
    ),
    spares(RETURN, "keepalived starts without its check script", lambda w: script(w, "does not exist")),
    spares("host-image-missing", "reported as fatal", lambda w: image(w, "unresolved")),
    fires(
        "host-address-changed",
        "a new lease",
        lambda w: booted(w).set("cp2", "system", "addresses", ["192.0.2.57"]),
        says=f"{IP['cp2']} is in the settings of etcd and {API}",
    ),
    fires("host-address-changed", "--node-ip", lambda w: part(w, "w1", "kubelet", node_ip="10.0.0.9"), on="w1"),
    fires("host-address-changed", "a bind", lambda w: booted(w).haproxy("127.0.0.1:8404", "10.0.0.9:8404"), at="bind"),
    spares("host-address-changed", "a NAT", lambda w: booted(w).flag("cp1", API, "advertise-address", "203.0.113.7")),
    fires(
        "host-cgroup-driver", "cgroupfs on systemd", lambda w: drivers(w, "cgroupfs", "systemd"), severity="critical"
    ),
    fires("host-cgroup-driver", "systemd on cgroupfs", lambda w: drivers(w, "systemd", "cgroupfs"), severity="warning"),
    spares("host-cgroup-driver", "it asks", lambda w: drivers(w, "cgroupfs", "systemd", ([1, 31, 0], [2, 0, 1]))),
    fires(
        "host-proxy-env",
        "in a manifest",
        lambda w: with_env(w, "cp1", MANAGER, HTTPS_PROXY=PROXY, NO_PROXY="localhost"),
        severity="critical",
        at="REDACTED",
    ),
    spares(
        "host-proxy-env", "a network", lambda w: with_env(w, "cp1", MANAGER, https_proxy=PROXY, no_proxy="192.0.2.0/24")
    ),
    spares("host-proxy-env", "only for HTTP", lambda w: with_env(w, "cp1", MANAGER, HTTP_PROXY=PROXY)),
    fires(
        "host-proxy-env",
        "only the Services are left out",
        lambda w: with_env(w, "cp1", API, HTTPS_PROXY=PROXY, NO_PROXY="192.0.2.0/24"),
        severity="warning",
        says="10.96.0.2",
    ),
    fires("host-proxy-env", "a drop-in", lambda w: kubelet_proxy(w, IP["w1"]), says=f"would send its calls to {VIP}"),
    spares("host-proxy-env", "a drop-in with the VIP", lambda w: kubelet_proxy(w, f"localhost, {VIP}")),
    fires(
        "flag-rejected",
        "on disk",
        lambda w: asked(w, "cp2", "kubelet", "failed to parse kubelet flag: unknown flag: --container-runtime"),
        file="/etc/default/kubelet",
    ),
    fires(
        "flag-rejected", "in a manifest", lambda w: died(w, "Error: unknown flag: --audit-log-maxages"), at="maxages"
    ),
    spares("flag-rejected", "since removed", lambda w: died(w, "Error: unknown flag: --other")),
    spares("flag-rejected", "accepted", lambda w: service(w, "cp2", "kubelet", test={"ok": True})),
    fires("lb-cannot-bind", "the VIP", lambda w: booted(w).haproxy("*:6443", f"{VIP}:6443"), on="lb1 lb2", at="bind"),
    fires(
        "lb-not-running",
        "since it cannot bind",
        lambda w: booted(w).haproxy("*:6443", f"{VIP}:6443", "lb2").set("lb2", "daemons", 0, "running", False),
        caused_by="lb-cannot-bind",
    ),
    spares("lb-cannot-bind", "transparent", lambda w: booted(w).haproxy("*:6443", f"{VIP}:6443 transparent")),
    spares(
        "lb-cannot-bind",
        "ip_nonlocal_bind",
        lambda w: booted(w).haproxy("*:6443", f"{VIP}:6443").set(LB, "boot", "balancer", "nonlocal_bind", [4]),
    ),
    fires("lb-cannot-bind", "another program's port", lambda w: port_held(w, "0.0.0.0"), says="nginx has that port"),
    spares("lb-cannot-bind", "on another address", lambda w: port_held(w, IP["lb2"])),
    spares("lb-cannot-bind", "its own port", lambda w: port_held(w, "127.0.0.1", "haproxy")),
    fires(
        "etcd-data-damaged", "a checksum", lambda w: part(w, "cp2", "etcd", "etcd", "wal", damage=DAMAGE), says="4096"
    ),
    fires("etcd-data-damaged", "no log", lambda w: data(w, segments=[]), says="is gone"),
    fires("etcd-data-damaged", "a gap", lambda w: data(w, segments=[{"number": n, "index": 0} for n in (0, 2)])),
    fires("etcd-data-damaged", "a short log", lambda w: data(w, applied=5000), says="ends at entry 1317"),
    fires("etcd-data-damaged", "no database", lambda w: data(w, database_flaw="does not exist")),
    fires("etcd-data-damaged", "replaced", lambda w: data(w, unlinked=["db"]), says="removed or replaced"),
    fires("etcd-data-damaged", "no snapshot", lambda w: data(w, segments=[{"number": 3, "index": 900}]), says=".snap"),
    spares("etcd-data-damaged", "purged", lambda w: data(w, segments=[{"number": 3, "index": 900}], snapshot=1000)),
    fires(
        "kubelet-cert-invalid",
        "removed",
        lambda w: w.set("w1", "files", CERTIFICATE, {"kind": "pem", "missing": True}),
        says="does not exist",
    ),
    fires(
        "kubelet-cert-invalid",
        "emptied",
        lambda w: note(w, "w1", "kubelet", CERTIFICATE, "client-key", flaw="is empty"),
    ),
    fires("kubelet-cert-invalid", "expired", lambda w: kubelet_pair(w, days=(-9, -1)), caused_by="cert-not-valid"),
    fires("kubelet-cert-invalid", "another key", lambda w: kubelet_pair(w, foreign_key=True), says="does not fit"),
    spares("kubelet-cert-invalid", "renewed", kubelet_pair),
]

test_rule = table(CASES)


def test_an_expired_kubelet_certificate_is_not_left_to_kubeadm(world):
    kubelet_pair(world, days=(-9, -1))
    remedies = {f["rule"]: f["remedy"] for f in world.report()["findings"] if f["file"] == CERTIFICATE}
    assert "kubeadm kubeconfig user" in remedies["cert-not-valid"]
    assert remedies["kubelet-cert-invalid"] == remedies["cert-not-valid"]


def test_a_proxy_s_password_is_not_recorded(world):
    with_env(world, "cp1", MANAGER, HTTPS_PROXY=PROXY, http_proxy="user:hunter2@proxy:3128")
    assert "hunter2" not in str(world.snapshot)

from tests.support.cases import fires, spares, table
from tests.support.world import CP, IP, LB, OK, SILENT, VIP

ENDPOINT, NAME, ADMIN = f"{VIP}:6443", "api.lab.test:6443", "/etc/kubernetes/admin.conf"
UNRESOLVED = {"status": None, "error": "unresolved", "detail": "Name or service not known"}


def kubeadm(w, old, new):
    return w.object("kubeadm-config", lambda text: text.replace(old, new))


def by_name(w, **addresses):
    for host in CP:
        w.client(host, NAME, addresses.get(host, addresses.get("all", [VIP])), path=ADMIN)
    own = addresses.get("w1", addresses.get("all", [VIP]))
    return w.client("w1", NAME, own, OK if own else UNRESOLVED)


def pacemaker(w):
    """Something unknown here moves the endpoint's address, and cp1 has it now."""
    for host in LB:
        del w.hosts[host]
    return w.set("cp1", "system", "addresses", [IP["cp1"], VIP])


def clock(w, hosts, seconds, duration=0):
    for host in hosts:
        w.hosts[host]["call"] = {"started": 100, "finished": 100.2 + duration}
        w.hosts[host]["clock"] = {"started": 100.1 + seconds, "finished": 100.1 + seconds}
    return w


def outside(w):
    w.snapshot["outside"] = {ENDPOINT: SILENT}


CASES = [
    fires(
        "endpoint-not-shared",
        "absent",
        lambda w: kubeadm(w, f"controlPlaneEndpoint: {ENDPOINT}\n", ""),
        actual="not set",
    ),
    fires(
        "endpoint-not-shared",
        "miscased",
        lambda w: kubeadm(w, "controlPlaneEndpoint", "controlplaneEndpoint"),
        says="ignores",
    ),
    fires("endpoint-not-shared", "a node's name", lambda w: kubeadm(w, ENDPOINT, "cp1"), on="cp1"),
    spares("endpoint-not-shared", "an address that may move", pacemaker),
    fires("endpoint-pinned", "a worker", lambda w: w.client("w1", f"{IP['cp1']}:6443"), on="w1", expected=ENDPOINT),
    fires("endpoint-pinned", "through DNS", lambda w: w.client("w1", NAME, [IP["cp1"]]), on="w1"),
    fires("endpoint-pinned", "another control-plane node", lambda w: w.client("cp2", f"{IP['cp1']}:6443"), on="cp2"),
    fires(
        "endpoint-pinned",
        "kube-proxy",
        lambda w: w.object("kube-proxy", lambda found: {**found, "server": "https://cp1:6443"}),
        says="kube-proxy",
    ),
    spares(
        "endpoint-pinned",
        "a proxy of its own",
        lambda w: w.nginx(hosts="w1", listen="127.0.0.1:6443").client("w1", "127.0.0.1:6443"),
    ),
    spares("endpoint-pinned", "an address that may move", pacemaker),
    fires(
        "endpoint-unreachable",
        "from one host",
        lambda w: w.set("w1", "reached", ENDPOINT, SILENT),
        on="w1",
        caused_by=None,
    ),
    fires("endpoint-unreachable", "from the controller", outside, says="controller"),
    spares(
        "endpoint-unreachable",
        "it wants credentials",
        lambda w: w.set("w1", "reached", ENDPOINT, {**OK, "status": 401}),
    ),
    fires("endpoint-dns", "no such name", lambda w: by_name(w, w1=[]), on="w1", severity="critical"),
    fires(
        "endpoint-dns", "a leftover in /etc/hosts", lambda w: by_name(w, w1=["192.0.2.99"]), on="w1", severity="warning"
    ),
    fires(
        "endpoint-dns",
        "round robin over the nodes",
        lambda w: by_name(w, all=[IP[host] for host in CP]),
        says="directly",
    ),
    spares(
        "endpoint-dns",
        "overlapping answers",
        lambda w: by_name(w, all=["192.0.2.80", "192.0.2.81"], w1=["192.0.2.81", "192.0.2.82"]),
    ),
    fires("host-down", "nobody reaches it", lambda w: w.power_off("cp1"), on="cp1"),
    spares("host-down", "only SSH fails", lambda w: w.unreachable("cp1")),
    spares("host-down", "nobody else tried", lambda w: w.unreachable("w1")),
    fires("host-clock-skew", "2 s", lambda w: clock(clock(w, w.hosts, 0), ["cp2"], 2), on="cp2", says="ahead"),
    spares("host-clock-skew", "a slow connection", lambda w: clock(clock(w, w.hosts, 0), ["cp2"], 2, duration=2)),
    spares("host-clock-skew", "the controller is wrong", lambda w: clock(w, w.hosts, 40)),
    fires(
        "host-disk-full",
        "91%",
        lambda w: w.set("cp1", "etcd", "disk", {"path": "/d", "used": 91, "free": 9}),
        at="data-dir",
    ),
    spares("host-disk-full", "90%", lambda w: w.set("cp1", "etcd", "disk", {"path": "/d", "used": 90, "free": 10})),
]

test_rule = table(CASES)

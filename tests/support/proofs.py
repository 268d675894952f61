"""What the probes of links and of the cluster's work find on the healthy lab, and ways to make that go wrong."""

from tests.support.world import CP, IP, OK, SILENT, VIP

LINK = {**OK, "connected": True}
DROPPED = {**SILENT, "connected": False}
STALLED = {**SILENT, "connected": True}
NODES = (*CP, "w1")
ELECTED = ("kube-controller-manager", "kube-scheduler")
DEAD_HOOK = 'Internal error occurred: failed calling webhook "policy.example": failed to call webhook: EOF'
DENIAL = "x is forbidden: ValidatingAdmissionPolicy 'freeze' with binding 'freeze' denied request: no"
ANYTHING = {"operations": ["*"], "apiGroups": ["*"], "resources": ["*"]}


def write(resource, namespace, of=None, status=200, detail="HTTP 200"):
    return {"resource": resource, "namespace": namespace, "of": of, "status": status, "detail": detail}


def replicas(*nodes, ready=True):
    return [{"node": node, "address": "198.18.0.2", "ready": ready} for node in nodes]


def prove(w):
    """Adds it to a world that was recorded without. Calling it again changes nothing."""
    if "work" in w.hosts["cp1"]:
        return w
    for name in NODES:
        w.node(name, ready=True).set(name, "node", {"kubelet": OK, "kube-proxy": OK})
        w.set(name, "carriers", {f"{IP[lb]}:6443": dict(LINK) for lb in ("lb1", "lb2")})
    for name in CP:
        w.set(name, "etcd_peers", {f"https://{IP[other]}:2380": dict(LINK) for other in CP if other != name})
        w.set(
            name,
            "apiserver",
            "writes",
            [write("leases", "kube-system", "kube-scheduler"), write("pods", "kube-system")],
        )
        w.hosts[name]["apiserver"].update(identity=["/etc/kubernetes/admin.conf"], target="127.0.0.1:6443")
        for component in ELECTED:
            w.set(name, "elected", component, "api", {"status": 403, "error": None, "detail": "HTTP 403"})
    watched = {"hears": IP["lb1"], "awake": True, "speaks_vrrp": True, "state": "BACKUP"}
    w.set("lb2", "standby", {"instances": {"api": watched}, "in_firewall": []})
    workloads = ("pods", "replicasets", "deployments")
    parts = {
        "writes": [
            write("leases", "kube-system", "kube-scheduler"),
            write("nodes/status", "", "cp1"),
            write("pods/binding", "kube-system", "coredns-1", 409, "already assigned"),
            *(write(resource, "kube-system", "coredns") for resource in workloads),
            *(write(resource, "default") for resource in workloads),
        ],
        "rights": [],
        **{component: {"holder": "cp1", "age": 1, "seconds": 15, "renewed": True} for component in ELECTED},
        "webhooks": {"hooks": [], "services": {}, "namespaces": {}},
        "dns": {"deployment": "coredns", "wanted": 2, "replicas": replicas("cp2", "w1")},
        "apiservices": [],
        "csrs": [],
        "nodes": {},
    }
    work = {"server": f"{VIP}:6443", "parts": {name: {"value": value} for name, value in parts.items()}}
    return w.set("cp1", "work", work)


def parts(w):
    return prove(w).hosts["cp1"]["work"]["parts"]


def found(w, part, value):
    parts(w)[part] = {"value": value}
    return w


def forbidden(w, part):
    parts(w)[part] = {"error": f'{part} is forbidden: User "audit" cannot list resource "{part}"'}
    return w


def refuse(w, status, detail, *, resources=None, namespaces=None):
    for tried in parts(w)["writes"]["value"]:
        is_meant = not resources or tried["resource"] in resources
        if is_meant and (not namespaces or tried["namespace"] in namespaces):
            tried.update(status=status, detail=detail)
    return w


def dns_on(w, *nodes, wanted=2):
    return found(w, "dns", {"deployment": "coredns", "wanted": wanted, "replicas": replicas(*nodes)})


def webhook(w, *nodes, rule=ANYTHING, **settings):
    hook = {
        "name": "policy.example",
        "configuration": "validatingwebhookconfiguration/policy",
        "service": "policy/hook",
    }
    hook |= {"host": None, "conditional": False, "rules": [rule], "namespaceSelector": {}, "objectSelector": {}}
    namespaces = {name: {"kubernetes.io/metadata.name": name} for name in ("kube-system", "kube-node-lease", "default")}
    services = {"policy/hook": replicas(*nodes)}
    return found(w, "webhooks", {"hooks": [hook | settings], "services": services, "namespaces": namespaces})


def stale(w, component="kube-controller-manager"):
    return found(w, component, {"holder": "cp1", "age": 200, "seconds": 15, "renewed": False})


def cut_off(w, hosts, component="kube-controller-manager", detail='Post "https://cp:6443": proxyconnect tcp: EOF'):
    said = f'Internal Server Error: "/metrics": {detail}'
    return prove(w).set(hosts, "elected", component, "api", {"status": 500, "error": None, "detail": said})


def cut_peers(w, *directions):
    """Each direction is such as "cp2>cp3"."""
    for one, other in (direction.split(">") for direction in directions):
        prove(w).set(one, "etcd_peers", f"https://{IP[other]}:2380", DROPPED)
    return w


def close(w, balancer, clients=NODES):
    return prove(w).set(clients, "carriers", f"{IP[balancer]}:6443", DROPPED)


def standby(w, **seen):
    prove(w).hosts["lb2"]["standby"]["instances"]["api"].update(seen)
    return w


def stall(w, balancer, backend):
    prove(w).hosts[balancer]["daemons"][0]["reached"][f"{IP[backend]}:6443"].update(STALLED)
    return w

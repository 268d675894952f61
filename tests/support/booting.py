"""What the boot probe says of the healthy lab, added to the snapshot of format 1, and ways to spoil it."""

from tests.support.world import API, CP, KUBELET, LB, MANIFESTS

CONFIG = "/var/lib/kubelet/config.yaml"
CERTIFICATE = "/var/lib/kubelet/pki/kubelet-client-current.pem"
WAL = "/var/lib/etcd/member/wal"


def _services(*names):
    return {
        name: {
            "unit": f"{name}.service",
            "file": f"/lib/systemd/system/{name}.service",
            "running": True,
            "at_boot": True,
        }
        for name in names
    }


def _common():
    return {"files": [], "mounts": {"absent": [], "swap": [], "used": {}}, "proxy_env": {}}


def _node():
    kubelet = {
        **dict.fromkeys(("manifests", "running_manifests"), MANIFESTS),
        **dict.fromkeys(("address", "node_ip", "cloud"), ""),
        **dict.fromkeys(("known", "reads_manifests", "fail_swap_on", "qos_cgroups"), True),
        **dict.fromkeys(("bootstrap", "name")),
        "cgroup_driver": "systemd",
        "runtime": "unix:///var/run/containerd/containerd.sock",
        "kubeconfig": KUBELET,
        "config": CONFIG,
    }
    runtime = {"name": "containerd", "config": "/etc/containerd/config.toml", "cgroup_driver": "systemd", "socket": ""}
    services = _services("kubelet", "containerd")
    return {**_common(), "services": services, "kubelet": kubelet, "runtime": runtime, "pods": {}, "images": []}


def _control_plane():
    data = {
        "folder": "/var/lib/etcd",
        "wal_folder": WAL,
        "database": "/var/lib/etcd/member/snap/db",
        "unlinked": [],
        "database_flaw": None,
        "applied": 1316,
        "segments": [{"number": 0, "index": 0}],
        "snapshot": None,
        "wal": {"asked_whole": False, "bytes": 1899424, "complete": True, "last_index": 1317},
    }
    pods = {name: {"changed": False} for name in ("etcd", API, "kube-controller-manager", "kube-scheduler")}
    return {**_node(), "pods": pods, "etcd": {"etcd": data}}


def _balancer():
    balancer = {"interfaces": ["lo", "eth0"], "nonlocal_bind": [], "listening": None, "dormant": {}}
    return {**_common(), "services": _services("haproxy", "keepalived"), "balancer": balancer}


def booted(world):
    if "boot" not in world.hosts["w1"]:
        world.set(CP, "boot", _control_plane()).set(LB, "boot", _balancer()).set("w1", "boot", _node())
    return world


def part(world, host, *path, **values):
    """Change some values in a part of a host's boot evidence."""
    at = booted(world).hosts[host]["boot"]
    for step in path:
        at = at.setdefault(step, {})
    at.update(values)
    return world


def service(world, host, name, **values):
    return part(world, host, "services", name, **values)


def data(world, host="cp2", **values):
    return part(world, host, "etcd", "etcd", **values)


def note(world, host, program, path, role, **facts):
    booted(world).hosts[host]["boot"]["files"].append({"program": program, "path": path, "role": role, **facts})
    return world


def image(world, error, *, user="etcd", policy="IfNotPresent", present=False, daemon=False):
    sources = None if policy == "Never" else {"registry.example": {"error": error}}
    entry = {"for": user, "image": "registry.example/a:1", "policy": policy, "present": present, "sources": sources}
    return part(world, "cp3", images=[{**entry, "daemon": daemon}])


def probe_fails(world, component, detail="connection refused", age=600):
    failure = {"probe": "livenessProbe", "url": "https://127.0.0.1:10259/livez", "line": 20, "detail": detail}
    world.process("cp2", component)["started"] = world.hosts["cp2"]["clock"]["started"] - age
    return booted(world).set("cp2", "liveness", {component: failure})


def fstab(point, **values):
    entry = {"device": "/dev/sdb1", "point": point, "type": "ext4", "present": True, "auto": True, "required": True}
    return {**entry, "file": "/etc/fstab", "line": 2, **values}


def etcd_on(world, now, planned):
    user = {
        "program": "etcd",
        "path": "/var/lib/etcd",
        "now": now and {"type": now, "given": False},
        "planned": planned,
    }
    absent = [planned] if planned and not planned["present"] else []
    return part(world, "cp2", "mounts", used={"/var/lib/etcd": user}, absent=absent)


def with_env(world, host, component, **env):
    lines = "".join(f"    - name: {name}\n      value: '{value}'\n" for name, value in env.items())
    path = f"{MANIFESTS}/{component}.yaml"
    return world.put(host, path, "pod", world.text(host, path).replace("    image:", f"    env:\n{lines}    image:"))

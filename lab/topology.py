"""What the lab is made of: hosts, addresses, versions and folders."""

from __future__ import annotations

import os
from pathlib import Path

#: Empty for the usual lab. docs/lab.md describes the others.
SHAPE = os.environ.get("QUORATE_LAB", "")
if SHAPE not in ("", "old", "pods", "names", "ipv6"):
    raise SystemExit(f"lab: QUORATE_LAB must be old, pods, names or ipv6, and is {SHAPE!r}")
#: Everything is a generation older. etcd and HAProxy are Debian's.
IS_OLD = SHAPE == "old"
DEBIAN, KUBERNETES, ETCD_TAG = ("bookworm", "1.30.3", "3.4.23-0") if IS_OLD else ("trixie", "1.34.3", "3.5.16-0")
#: What an upgrade starts from.
PREVIOUS_KUBERNETES = "1.33.4"
#: Built with a Go that still answers plain HTTP with a TLS alert.
OLD_ETCD = "3.3.10"
PAUSE_TAG = "3.10.1"
COREDNS = "1.8.4"
OLDEST_PYTHON = "3.9"
REGISTRY = "lab.invalid"

CONTROL_PLANE = ("cp1", "cp2", "cp3")
BALANCERS = ("lb1", "lb2")
WORKER = "w1"
NODES = (*CONTROL_PLANE, WORKER)
HOSTS = (*CONTROL_PLANE, *BALANCERS, WORKER)
#: Booted only by tests that join a node.
SPARE = "cp4"
#: Booted only with the fault external-etcd, and the last only by tests that replace a member.
ETCD_HOSTS, SPARE_ETCD = ("e1", "e2", "e3"), "e4"
#: Ansible uses the oldest supported Python on these hosts, and Debian's on the others.
ON_OLDEST_PYTHON = ("cp3", "lb2")

#: The hosts that run HAProxy and keepalived, in the order of their priority. The balancers always serve DNS.
PROXIES = CONTROL_PLANE if SHAPE == "pods" else BALANCERS

NUMBER = {"cp1": 11, "cp2": 12, "cp3": 13, "cp4": 14, "lb1": 21, "lb2": 22, "w1": 31}
NUMBER |= {"e1": 41, "e2": 42, "e3": 43, "e4": 44}
# The ranges are those for documentation and for benchmarks, on a bridge that has no way out.
if SHAPE == "ipv6":
    _HOSTS, PREFIX_LENGTH = "2001:db8::", 64
    POD_NETWORK, _PODS = "2001:db8:1::/56", "2001:db8:1:{}::/64"
    SERVICE_NETWORK, _SERVICES = "2001:db8:2::/112", "2001:db8:2::{:x}"
else:
    _HOSTS, PREFIX_LENGTH = "192.0.2.", 24
    POD_NETWORK, _PODS = "198.18.0.0/16", "198.18.{}.0/24"
    SERVICE_NETWORK, _SERVICES = "10.96.0.0/12", "10.96.0.{}"
GATEWAY, VIP = f"{_HOSTS}1", f"{_HOSTS}10"
ADDRESS = {name: f"{_HOSTS}{number}" for name, number in NUMBER.items()}
POD_SUBNET = {name: _PODS.format(NUMBER[name]) for name in (*NODES, SPARE)}
#: The addresses of three Services: the API and the cluster's DNS, where kubeadm puts them, and the workload.
KUBERNETES_SERVICE, CLUSTER_DNS, WORKLOAD = map(_SERVICES.format, (1, 10, 80))
#: The second network of the shape `names`. It has the default route, and Ansible comes in through it.
MANAGEMENT_GATEWAY = "203.0.113.1"
MANAGEMENT = {name: f"203.0.113.{number}" for name, number in NUMBER.items() if SHAPE == "names"}


def in_url(address: str) -> str:
    return f"[{address}]" if ":" in address else address


ENDPOINT_NAME = "api.lab.test"
ENDPOINT_PORT = 8443 if SHAPE == "pods" else 6443
ENDPOINT = f"{in_url(VIP)}:{ENDPOINT_PORT}"
#: What kubeadm is told.
CONTROL_PLANE_ENDPOINT = f"{ENDPOINT_NAME}:{ENDPOINT_PORT}" if SHAPE == "names" else ENDPOINT
#: Those of kubeadm's checks that a container cannot meet: it has neither the kernel's configuration nor controllers.
IGNORED_CHECKS = ["SystemVerification"]

NAME = "quorate-lab"
CHECKOUT = Path(__file__).resolve().parent.parent
FILES = CHECKOUT / "lab" / "files"
STATE = Path("/var/lib") / NAME
CACHE = Path(os.environ.get("QUORATE_LAB_CACHE", f"/var/cache/{NAME}"))
INVENTORY = STATE / "inventory.yml"
#: To be given beside it, for external etcd.
ETCD_INVENTORY = STATE / "etcd.yml"

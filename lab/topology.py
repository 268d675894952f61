"""What the lab is made of: hosts, addresses, versions and folders."""

from __future__ import annotations

import os
from pathlib import Path

#: With QUORATE_LAB=old, everything is a generation older. etcd and HAProxy are Debian's.
IS_OLD = os.environ.get("QUORATE_LAB") == "old"
DEBIAN, KUBERNETES, ETCD_TAG = ("bookworm", "1.30.3", "3.4.23-0") if IS_OLD else ("trixie", "1.34.3", "3.5.16-0")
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

# TEST-NET-1 (RFC 5737), on a bridge that has no way out.
GATEWAY = "192.0.2.1"
VIP = "192.0.2.10"
ADDRESS = {
    "cp1": "192.0.2.11",
    "cp2": "192.0.2.12",
    "cp3": "192.0.2.13",
    "cp4": "192.0.2.14",
    "lb1": "192.0.2.21",
    "lb2": "192.0.2.22",
    "w1": "192.0.2.31",
    "e1": "192.0.2.41",
    "e2": "192.0.2.42",
    "e3": "192.0.2.43",
    "e4": "192.0.2.44",
}
# The range for benchmarks (RFC 2544). A node's part of it is named after the last byte of its address.
POD_NETWORK = "198.18.0.0/16"
POD_SUBNET = {name: f"198.18.{ADDRESS[name].rpartition('.')[2]}.0/24" for name in (*NODES, SPARE)}
#: The addresses of two Services: the cluster's DNS, where kubeadm puts it, and the workload.
CLUSTER_DNS, WORKLOAD = "10.96.0.10", "10.96.0.80"
ENDPOINT = f"{VIP}:6443"
ENDPOINT_NAME = "api.lab.test"

NAME = "quorate-lab"
CHECKOUT = Path(__file__).resolve().parent.parent
FILES = CHECKOUT / "lab" / "files"
STATE = Path("/var/lib") / NAME
CACHE = Path(os.environ.get("QUORATE_LAB_CACHE", f"/var/cache/{NAME}"))
INVENTORY = STATE / "inventory.yml"
#: To be given beside it, for external etcd.
ETCD_INVENTORY = STATE / "etcd.yml"

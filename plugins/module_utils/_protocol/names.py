"""Names, paths and limits that the controller and the hosts both have to know."""

from __future__ import annotations

from .._formats.layouts import PKI

#: A session ends after this many probe timeouts: enough for the longest chain of probes that depend on each other.
DEADLINE_FACTOR = 6

#: The states of a journal entry.
APPLYING, DONE, UNDOING, UNDONE = "applying", "done", "undoing", "undone"

#: The kinds of temporary journal entry that are no drain: a host in maintenance, an API server that is kept out of the
#: `kubernetes` Service, and a program that is stopped. `aside` is format 1's word.
IN_MAINTENANCE, UNLISTED, STOPPED = "aside", "unlisted", "stopped"
#: That of an installation of packages, which lifts their holds.
HELD_PACKAGES = "holds"

#: The annotation of a Node that a playbook has cordoned. Its value is the playbook's name.
CORDONED_BY = "quorate.k8s/cordoned-by"

#: Its name in a backup, and in a parcel.
KUBEADM_CONFIG = "kubeadm-config.yaml"

_PAIRS = (
    "apiserver",
    "apiserver-*-client",
    "front-proxy-client",
    "etcd/server",
    "etcd/peer",
    "etcd/healthcheck-client",
)
#: The files that make a host one particular node. CAs, and files that kubeadm would not bring back, are not among them.
NODE_IDENTITY = (
    *(f"/etc/kubernetes/{name}.conf" for name in ("admin", "super-admin", "controller-manager", "scheduler")),
    "/etc/kubernetes/*kubelet.conf",
    "/var/lib/kubelet/pki",
    *(f"{PKI}/{stem}.{ending}" for stem in _PAIRS for ending in ("crt", "key")),
)

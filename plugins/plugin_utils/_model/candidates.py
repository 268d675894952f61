"""Hosts that are about to become control-plane nodes, and what the cluster will expect of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...module_utils._formats import flag_files
from ...module_utils._formats.addresses import Target, is_ip, is_wildcard, parse_target
from ...module_utils._formats.layouts import PKI
from ...module_utils._formats.program import API_SERVER, CONTROL_PLANE, DAEMONS, ETCD
from .._errors import QuorateError
from .cluster import Cluster
from .hosts import Host

ETCD_PORTS = (2379, 2380)
#: The minor versions in which kubeadm's gate EtcdLearnerMode came, became the default, and could no longer be off.
_LEARNERS_OFFERED, _LEARNERS_DEFAULT, _LEARNERS_ALWAYS = 27, 29, 32
_KEPT = (
    "system",
    "clock",
    "call",
    "address",
    "zone",
    "error",
    "unreachable",
    "gaps",
    "daemons",
    "joining",
    "joins",
    "joins_etcd",
)
#: The stems of what kubeadm makes on a node, or copies to it.
_BY_KUBEADM = ("apiserver", "apiserver-kubelet-client", "apiserver-etcd-client", "front-proxy-client")
_OF_ONE_NODE = ("tls-cert-file", "tls-private-key-file")
SHARED = ("ca", "front-proxy-ca", "etcd/ca", "sa")


def as_outsider(evidence: dict[str, Any]) -> dict[str, Any]:
    """What is left on a candidate must not pass for a part of the cluster. A load balancer or a VIP on it is one."""
    files = evidence.get("files", {})
    pods = [path for path in evidence.get("manifests", []) if "kube-vip" in files.get(path, {}).get("text", "")]
    return {
        **{key: evidence[key] for key in _KEPT if key in evidence},
        "manifests": pods,
        "processes": [
            process for process in evidence.get("processes", []) if process["component"] not in CONTROL_PLANE
        ],
        "files": {
            path: record for path, record in files.items() if record["kind"] in (*DAEMONS, "script") or path in pods
        },
    }


def names(variable: str, given: Any) -> list[str]:
    """A list, or one text with commas."""
    items = given.split(",") if isinstance(given, str) else given or []
    if not isinstance(items, Sequence):
        raise QuorateError(f"{variable} must be a name, or a list of names")
    return list(dict.fromkeys(filter(None, (str(item).strip() for item in items))))


def of(cluster: Cluster) -> list[Host]:
    return [host for host in cluster.hosts if host.evidence.get("joins")]


def as_member(host: Host) -> dict[str, Any]:
    """For one that joins external etcd alone: its `data` folder, `ports` and `certificates`."""
    found: dict[str, Any] = host.evidence.get("joins_etcd", {})
    return found


def with_members(cluster: Cluster) -> list[Host]:
    """Those that will run etcd."""
    return [host for host in of(cluster) if is_stacked(cluster) or as_member(host)]


def models(cluster: Cluster) -> list[Host]:
    """The control-plane nodes that a new one is to be like."""
    return [host for host in cluster.apiservers if host.live and host.program(API_SERVER)]


def is_stacked(cluster: Cluster) -> bool:
    if cluster.kubeadm:
        return not cluster.kubeadm[0].external_etcd
    return not models(cluster) or any(host.program(ETCD) for host in models(cluster))


def joins_as_learner(cluster: Cluster, minor: int) -> bool:
    """Whether kubeadm of this minor version adds an etcd member as a learner, and not as a voter at once."""
    gate = cluster.kubeadm[0].cluster["featureGates"]["EtcdLearnerMode"].text if cluster.kubeadm else ""
    if gate and _LEARNERS_OFFERED <= minor < _LEARNERS_ALWAYS:
        return gate.lower() == "true"
    return minor >= _LEARNERS_DEFAULT


def is_for_etcd(cluster: Cluster, host: Host) -> bool:
    """Whether it is set up as a member of external etcd, which has hosts of its own."""
    shared = any(member.host in cluster.apiservers for member in cluster.etcd.members)
    return not is_stacked(cluster) and not shared and ETCD in host.configured


def address(cluster: Cluster, host: Host) -> str | None:
    """The one that the others will call: a load balancer's word, its own, the inventory's, or else its only one."""
    listed = [
        b.target.host for lb in cluster.balancers for b, at in zip(lb.listener.backends, lb.machines) if at is host
    ]
    own = host.addresses & set(host.evidence.get("system", {}).get("addresses", []))
    api, member = host.program(API_SERVER), host.program(ETCD)
    advertised = [api.value("advertise-address")] if api else []
    advertised += [url.host for url in member.targets("initial-advertise-peer-urls")] if member else []
    advertised = [spelling for spelling in advertised if not cluster.vip_at(spelling)]
    named = [spelling for spelling in (*listed, *advertised, host.evidence.get("address")) if spelling in own]
    return next(iter(named or (own if len(own) == 1 else [])), None)


def endpoints(cluster: Cluster) -> list[Target]:
    """As configured; for a cluster that is not built yet, where its VIP's load balancers listen."""
    declared = [parse_target(config.endpoint.value, 6443) for config in cluster.kubeadm if config.endpoint]
    binds = [bind for balancer in cluster.shared_balancers for bind in balancer.listener.binds]
    addresses = [address for vip in cluster.vips for address in vip.addresses if is_ip(address)]
    guessed = [Target(at, bind.port) for at in addresses for bind in binds if is_wildcard(bind.host) or bind.host == at]
    return list(dict.fromkeys(target._replace(scheme="") for target in declared or cluster.endpoints or guessed))


def images(cluster: Cluster) -> list[str]:
    """Those of an existing node's static pods."""
    wanted = [name for name in CONTROL_PLANE if name != ETCD or is_stacked(cluster)]
    programs = (host.configured.get(name) for host in models(cluster)[:1] for name in wanted)
    return [program.image for program in programs if program and program.image]


def own_files(cluster: Cluster) -> dict[str, tuple[str, str]]:
    """By path, the flag and the kind of each file that an API server needs and that kubeadm will not provide."""
    made = [*_BY_KUBEADM, *SHARED]
    provided = {f"{PKI}/{stem}.{ending}" for stem in made for ending in ("crt", "key", "pub")}
    found = {}
    for program in filter(None, (host.program(API_SERVER) for host in models(cluster)[:1])):
        for flag, kind, named in flag_files.named_files(program):
            path = program.host_path(named.value)
            if path and path not in provided and not flag.startswith("etcd-"):  # --upload-certs brings external etcd's
                found[path] = flag, kind
    return found


def carried_files(cluster: Cluster) -> list[str]:
    """Those of them that replace_node copies. A serving certificate is a node's own."""
    return [path for path, (flag, _) in own_files(cluster).items() if flag not in _OF_ONE_NODE]


def api_target(cluster: Cluster, host: Host) -> Target:
    if not (own := address(cluster, host)):
        raise QuorateError(f"{host} has several addresses; make ansible_host the one that the cluster is to use")
    return Target(own, api_port(cluster, host))


def api_port(cluster: Cluster, host: Host) -> int:
    listed = (
        b.target.port for lb in cluster.balancers for b, at in zip(lb.listener.backends, lb.machines) if at is host
    )
    return next(filter(None, [*listed, *(cluster.apiservers[model].port for model in models(cluster))]), 6443)

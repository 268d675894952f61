"""Hosts that are about to become control-plane nodes, and what the cluster will expect of them."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from ...module_utils._formats import flag_files
from ...module_utils._formats.addresses import Target, is_ip, is_wildcard, parse_target
from ...module_utils._formats.layouts import PKI
from ...module_utils._formats.program import API_SERVER, CONTROL_PLANE, DAEMONS, ETCD
from ...module_utils._records.joining import EtcdJoin, Foresight
from ...module_utils._records.snapshot import HostEvidence
from .._common.errors import QuorateError
from . import pki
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
    "foresight",
)
#: The stems of what kubeadm makes on a node, or copies to it.
_BY_KUBEADM = ("apiserver", "apiserver-kubelet-client", "apiserver-etcd-client", "front-proxy-client")
_OF_ONE_NODE = ("tls-cert-file", "tls-private-key-file")
SHARED = ("ca", "front-proxy-ca", "etcd/ca", "sa")


def as_outsider(evidence: HostEvidence) -> HostEvidence:
    """A candidate's evidence, without its old control-plane files and processes.

    What is left on a candidate must not pass for a part of the cluster. A load balancer or a VIP on it is one.
    """
    files = evidence.get("files", {})
    kept = cast("HostEvidence", {key: value for key, value in evidence.items() if key in _KEPT})
    pods = [
        path for path in evidence.get("manifests", []) if path in files and "kube-vip" in files[path].get("text", "")
    ]
    return {
        **kept,
        "manifests": pods,
        "processes": [
            process for process in evidence.get("processes", []) if process["component"] not in CONTROL_PLANE
        ],
        "files": {
            path: record for path, record in files.items() if record["kind"] in (*DAEMONS, "script") or path in pods
        },
    }


def names(variable: str, given: object) -> list[str]:
    """The host names in a variable, which is a list or one text with commas."""
    items = given.split(",") if isinstance(given, str) else given or []
    if not isinstance(items, Sequence):
        raise QuorateError(f"{variable} must be a name, or a list of names")
    return list(dict.fromkeys(filter(None, (str(item).strip() for item in items))))


def join_configuration(given: object) -> Mapping[str, Any]:
    """quorate_join_configuration, as far as its shape matters here. kubeadm judges the rest."""
    given = given or {}
    if not isinstance(given, Mapping):
        raise QuorateError("quorate_join_configuration must be a mapping, as kubeadm's JoinConfiguration is")
    for section in ("nodeRegistration", "discovery", "controlPlane"):
        if not isinstance(given.get(section, {}), Mapping):
            raise QuorateError(f"{section} in quorate_join_configuration must be a mapping")
    if not isinstance(given.get("skipPhases", []), list):
        raise QuorateError("skipPhases in quorate_join_configuration must be a list")
    return given


def of(cluster: Cluster) -> list[Host]:
    """The hosts that are to join."""
    return [host for host in cluster.hosts if host.evidence.get("joins")]


def foresight(cluster: Cluster) -> Foresight:
    """What a replacement or a recovery will have changed before its joins. Empty for a plain preflight."""
    return next((host.evidence["foresight"] for host in of(cluster) if "foresight" in host.evidence), Foresight())


def etcd_join(host: Host) -> EtcdJoin | None:
    """The settings of a host that joins only external etcd. None for one that becomes a node."""
    return host.evidence.get("joins_etcd")


def with_members(cluster: Cluster) -> list[Host]:
    """The candidates that will run etcd."""
    return [host for host in of(cluster) if is_stacked(cluster) or etcd_join(host)]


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
    """The address at which the others will call a host.

    In this order: the one in a load balancer, in its own flags, in the inventory, in the control plane's network, or
    its only one.
    """
    listed = [
        b.target.host for lb in cluster.balancers for b, at in zip(lb.listener.backends, lb.machines) if at is host
    ]
    own = host.addresses & set(host.evidence.get("system", {}).get("addresses", []))
    api, member = host.program(API_SERVER), host.program(ETCD)
    advertised = [api.value("advertise-address")] if api else []
    advertised += [url.host for url in member.targets("initial-advertise-peer-urls")] if member else []
    advertised = [spelling for spelling in advertised if not cluster.vip_at(spelling)]
    others = {model: api.value("advertise-address") for model in models(cluster) if (api := model.program(API_SERVER))}
    guesses = [host.evidence.get("address"), _beside(others.values(), [at for at in own if not cluster.vip_at(at)])]
    if any(model.evidence.get("address") != spelling for model, spelling in others.items()):
        guesses.reverse()  # Ansible uses names, or a network of its own
    named = [spelling for spelling in (*listed, *advertised, *guesses) if spelling in own]
    return next(iter(named or (own if len(own) == 1 else [])), None)


def _beside(others: Iterable[str], own: list[str]) -> str | None:
    """The one of a host's addresses that shares a /24, or a /64, with one of the others."""
    networks = [ipaddress.ip_network((at, 64 if ":" in at else 24), strict=False) for at in others if is_ip(at)]
    near = [at for at in own if is_ip(at) and any(ipaddress.ip_address(at) in network for network in networks)]
    return near[0] if len(near) == 1 else None


def endpoints(cluster: Cluster) -> list[Target]:
    """The API's endpoints: as configured, or for a cluster that is not built yet, where its load balancers listen."""
    declared = [parse_target(config.endpoint.value, 6443) for config in cluster.kubeadm if config.endpoint]
    binds = [bind for balancer in cluster.shared_balancers for bind in balancer.listener.binds]
    addresses = [address for vip in cluster.vips for address in vip.addresses if is_ip(address)]
    guessed = [Target(at, bind.port) for at in addresses for bind in binds if is_wildcard(bind.host) or bind.host == at]
    return list(dict.fromkeys(target._replace(scheme="") for target in declared or cluster.endpoints or guessed))


def images(cluster: Cluster) -> list[str]:
    """The images of an existing node's static pods."""
    wanted = [name for name in CONTROL_PLANE if name != ETCD or is_stacked(cluster)]
    programs = (host.configured.get(name) for host in models(cluster)[:1] for name in wanted)
    return [program.image for program in programs if program and program.image]


def has_key(host: Host, ca: str) -> bool:
    """Whether the host has a CA's key.

    `ca` is a stem in kubeadm's folder. The flags may name that folder by a link, or another one.
    """
    keys = [path for path, record in host.files.records.items() if "modified" in record and path.endswith(f"/{ca}.key")]
    return any(ca != "ca" or not path.endswith("/etcd/ca.key") for path in keys)


def networks(cluster: Cluster) -> dict[str, str]:
    """The serviceSubnet and the podSubnet of kubeadm's configuration, where it has them."""
    if not cluster.kubeadm:
        return {}
    node = cluster.kubeadm[0].cluster["networking"]
    return {name: node[name].text for name in ("serviceSubnet", "podSubnet") if node[name].text}


def own_files(cluster: Cluster) -> dict[str, tuple[str, str]]:
    """By path, the flag and the kind of each file that a control-plane node needs and that kubeadm will not provide."""
    made = [*_BY_KUBEADM, *SHARED]
    provided = {f"{PKI}/{stem}.{ending}" for stem in made for ending in ("crt", "key", "pub")}
    found = {}
    existing = models(cluster)
    if existing and (program := existing[0].program(API_SERVER)):
        for flag, kind, named in flag_files.named_files(program):
            path = program.host_path(named.value)
            if path and path not in provided and not flag.startswith("etcd-"):  # --upload-certs brings external etcd's
                found[path] = flag, kind
    if existing and (path := pki.signing_file(existing[0])) and path not in provided:
        found[path] = pki.SIGNING_FLAG, "pem"
    return found


def carried_files(cluster: Cluster) -> list[str]:
    """Those of `own_files` that replace_node copies. A serving certificate belongs to one node."""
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

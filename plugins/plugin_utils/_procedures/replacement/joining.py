"""The steps that bring a host in: as a node, with kubeadm, or as a member of external etcd."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ....module_utils._formats.addresses import is_loopback
from ....module_utils._formats.program import API_SERVER, ETCD
from ....module_utils._protocol import targets
from ....module_utils._protocol.edits import SetFlag
from ..._common.errors import QuorateError
from ..._common.words import listing
from ..._engine.steps import Step
from ..._model import candidates, pki
from ..._model.certs import Certificate
from ..._model.cluster import Cluster
from ..._model.hosts import Host
from . import balancers
from .nodes import Request

with suppress(ImportError):  # a run names what is missing before it begins
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat


def provide(cluster: Cluster, host: Host, api_host: Host) -> Iterator[Step]:
    """What a node needs, and kubeadm would fetch too late or not at all."""
    yield Step(host.key, "images: pull the control plane's", targets.PullImages(candidates.images(cluster)))
    if paths := candidates.carried_files(cluster):
        yield Step(api_host.key, f"files: read {listing(paths)}", targets.PackFiles(paths), sends="files.tar")
        yield Step(host.key, "files: write those that it lacks", targets.UnpackFiles(paths), receives="files.tar")


def members(cluster: Cluster, request: Request, etcd_host: Host) -> Iterator[Step]:
    """Each host starts with a list of those before it, and itself."""
    before = [member for member in cluster.etcd.voters if member not in [leaver.member for leaver in request.early]]
    listed = [f"{member.name}={peer.scheme}://{peer}" for member in before for peer in member.peers]
    voters = [f"{url.scheme}://{url}" for member in before for url in member.clients if not is_loopback(url.host)]
    for host in request.members:
        program = host.configured[ETCD]
        name, peers = program.value("name", "default"), program.values("initial-advertise-peer-urls")
        if len(peers) != 1 or any(entry.startswith(f"{name}=") for entry in listed):
            raise QuorateError(f"etcd on {host} needs one --initial-advertise-peer-urls, and a --name of its own")
        peer = peers[0].value
        listed.append(f"{name}={peer}")
        flags = {"initial-cluster": ",".join(listed), "initial-cluster-state": "existing"}
        if program.flag("config-file") and not all(map(program.flag, flags)):
            raise QuorateError(f"etcd's configuration on {host} needs {listing(flags)}, with any value")
        yield Step(etcd_host.key, f"etcd: add {name} as a learner", targets.AddLearner(peer))
        yield Step(
            host.key,
            "etcd: give it the list of members, start it, and promote it once it has caught up",
            targets.StartEtcd(ETCD, True, _listed_ports(cluster, host), {"peer_url": peer, "voters": voters}),
            [SetFlag.of(program, flag, value) for flag, value in flags.items()],
            irreversible="with its old settings, it could found a cluster of its own",
        )


def _listed_ports(cluster: Cluster, host: Host) -> list[int]:
    """Where other hosts' API servers look for etcd on it already, as after a member that had its address."""
    programs = (other.in_force(API_SERVER) for other in cluster.apiservers if other is not host)
    urls = (t for program in programs if program for t in program.targets("etcd-servers") if not is_loopback(t.host))
    return sorted({t.port or candidates.ETCD_PORTS[0] for t in urls if cluster.directory.find(t.host) is host})


def node(cluster: Cluster, host: Host, api_host: Host, request: Request, extra: Mapping[str, Any]) -> Iterator[Step]:
    joins = host in request.nodes
    if joins:
        roots = _authorities(cluster, api_host)
        configuration = _configuration(cluster, host, roots, extra)
        name = configuration.get("nodeRegistration", {}).get("name") or host.evidence["system"]["hostname"]
        own = candidates.address(cluster, api_host) or ""
        yield Step(api_host.key, f"kubeadm: upload the CAs, and make a token for {host}", targets.CreateJoinToken(own))
        title = "kubeadm: join, and wait until it is healthy"
        ports = _listed_ports(cluster, host) if candidates.is_stacked(cluster) else []
        endpoint = _in_discovery_file(cluster, roots)
        yield Step(host.key, title, targets.Join(configuration, endpoint, ports))
    else:
        name = host.node["name"] if host.node else host.evidence["system"]["hostname"]
    if joins or not (host.node and host.node["control_plane"]):
        yield Step(api_host.key, f"node: mark {name}, and withdraw the token", targets.FinishJoin(name, joins))
    for step in balancers.enlist(cluster, host, anew=any(one.host is host and one.as_node for one in request.early)):
        step.admits = [host.key]
        yield step


def _authorities(cluster: Cluster, api_host: Host) -> list[Certificate]:
    roots = [r for b in cluster.pki.bundles if b.host is api_host and b.purpose is pki.API_CLIENTS for r in b.roots]
    if not roots or not cluster.kubeadm[0].endpoint:
        raise QuorateError("kubeadm's configuration has no controlPlaneEndpoint, or the cluster's CA could not be read")
    return list(dict.fromkeys(roots))


def _in_discovery_file(cluster: Cluster, roots: list[Certificate]) -> dict[str, str]:
    """The cluster, as a kubeconfig gives it."""
    authority = base64.b64encode("".join(root.pem for root in roots).encode()).decode()
    return {"server": f"https://{candidates.endpoints(cluster)[0]}", "certificate-authority-data": authority}


def _configuration(cluster: Cluster, host: Host, roots: list[Certificate], extra: Mapping[str, Any]) -> dict[str, Any]:
    """A JoinConfiguration, but for its two secrets. The host writes a discovery file, unless a token is asked for."""
    target, discovery = candidates.api_target(cluster, host), {}
    if "bootstrapToken" in extra.get("discovery", {}):
        keys = [root.raw.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo) for root in roots]
        discovery["bootstrapToken"] = {
            "apiServerEndpoint": str(candidates.endpoints(cluster)[0]),
            "caCertHashes": [f"sha256:{hashlib.sha256(key).hexdigest()}" for key in keys],
        }
    base = {
        "apiVersion": cluster.kubeadm[0].cluster["apiVersion"].text,
        "kind": "JoinConfiguration",
        "discovery": discovery,
        "controlPlane": {"localAPIEndpoint": {"advertiseAddress": target.host, "bindPort": target.port}},
    }
    return _merged(base, extra)


def _merged(base: dict[str, Any], extra: Any) -> dict[str, Any]:
    if not isinstance(extra, Mapping):
        raise QuorateError("quorate_join_configuration must be a mapping, as kubeadm's JoinConfiguration is")
    nested = {key: _merged(base[key], value) for key, value in extra.items() if isinstance(base.get(key), dict)}
    return {**base, **extra, **nested}

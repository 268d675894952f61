"""The steps of replace_node. They follow from how things are now, so a run that was cut off is simply run again."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from ...module_utils._formats.addresses import Target
from .._errors import QuorateError
from .._model import candidates, pki
from .._model.balancers import Balancer
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._words import listing
from . import nodes, reliance, steps
from .base import Phase, Situation, daemon_subject
from .nodes import Leaver, Request
from .plans import Plan
from .steps import Step

#: The run before the preflight, which makes room, and the one after it.
CLEAR, JOIN = "clear", "join"


def plan(situation: Situation, given: dict[str, Any], *, check: bool) -> Plan:
    cluster, request = situation.cluster, nodes.read(situation.cluster, given)
    sponsor = _sponsor(situation, request)
    reliance.require_none(situation, request)
    if given["stage"] == CLEAR:
        made = [step for leaver in request.early for step in _leaving(cluster, leaver, sponsor)]
        images = {"images": candidates.images(cluster)}
        made = [_deed(host, "pull", "images: pull the control plane's", **images) for host in request.joiners] + made
    elif request.early and not check:
        raise QuorateError(f"{listing(leaver.name for leaver in request.early)} is in the way again; run it again")
    else:
        made = [step for host in request.added for step in _joining(cluster, host, sponsor, request, given["join"])]
        made += [step for leaver in request.late for step in _leaving(cluster, leaver, sponsor)]
    if barred := [step.host for step in made if not situation.options.may_change(step.host)]:
        raise QuorateError(f"it has to change {listing(barred)}, which this run may not. Leave out --limit")
    return Plan(made)


def _sponsor(situation: Situation, request: Request) -> Host:
    """The node through which the cluster is changed."""
    cluster, leaving = situation.cluster, [leaver.host for leaver in request.leavers]
    fit = [
        host for host, api in cluster.apiservers.items() if host.live and api.ready and nodes.is_joined(cluster, host)
    ]
    if not (staying := [host for host in fit if host not in leaving]):
        raise QuorateError("no control-plane node that stays is healthy and can be read. Add a node first")
    return min(staying, key=lambda host: (not situation.options.may_change(host.key), host in request.added))


def _deed(host: Host, kind: str, title: str, **subject: Any) -> Step:
    return Step(host.key, Phase.NODES.name, {"kind": kind, **subject}, title)


def _in_balancers(cluster: Cluster, title: str, servers: Mapping[Balancer, list[dict[str, str]]]) -> list[Step]:
    """One step for each proxy, the VIP's holder last."""
    made: dict[object, Step] = {}
    for balancer, listed in servers.items():
        subject, engine = daemon_subject(balancer.proxy.daemon), balancer.proxy.engine
        if listed:
            step = made.setdefault(
                balancer.proxy, Step(balancer.host.key, Phase.BALANCERS.name, subject, f"{engine}: {title}")
            )
            step.wishes.append({"name": balancer.listener.pool, "servers": listed})
    return sorted(made.values(), key=lambda step: steps.rank(cluster, step))


def _leaving(cluster: Cluster, leaver: Leaver, sponsor: Host) -> Iterator[Step]:
    for index, step in enumerate(_leaving_steps(cluster, leaver, sponsor)):
        step.rechecks = leaver.works and not index
        if step.subject["kind"] in ("member", "node"):
            step.subject["leaver"], step.irreversible = leaver.name, "a node comes back only by joining again"
        yield step


def _leaving_steps(cluster: Cluster, leaver: Leaver, sponsor: Host) -> Iterator[Step]:
    host, member, name = leaver.host, leaver.member, leaver.name
    servers = {
        balancer: [
            {"address": str(backend.target), "state": "absent"}
            for backend, machine in zip(balancer.listener.backends, balancer.machines)
            if host and machine is host
        ]
        for balancer in cluster.balancers
        if not (balancer.local and balancer.host is host)
    }
    yield from _in_balancers(cluster, f"remove {name}", servers)
    data = cluster.kubeadm[0].cluster["etcd"]["local"]["dataDir"].text or "/var/lib/etcd"
    if host and leaver.has_pods and host.program("kube-apiserver"):
        yield _deed(host, "retire", "node: stop its kubelet, API server and controllers", everything=False, data=data)
    if member:
        step = _deed(sponsor, "member", f"etcd: remove the member {member.name} ({member.id})", id=member.id)
        step.notes += [f"{name} cannot be reached. If it comes back, the others refuse its etcd"] * bool(
            host and not host.live
        )
        yield step
    if host and leaver.has_pods:
        yield _deed(host, "retire", "node: stop etcd, and move its data aside", everything=True, data=data)
    if leaver.node:
        yield _deed(sponsor, "node", f"node: delete the Node {leaver.node}", name=leaver.node)


def _joining(cluster: Cluster, host: Host, sponsor: Host, request: Request, extra: Any) -> Iterator[Step]:
    joins, address = host in request.joiners, candidates.address(cluster, host)
    if not address:
        raise QuorateError(f"{host} has several addresses; make ansible_host the one that the cluster is to use")
    target = Target(address, candidates.api_port(cluster, host))
    if joins:
        configuration = _merged(_configuration(cluster, sponsor, target), extra or {})
        name = configuration.get("nodeRegistration", {}).get("name") or host.evidence["system"]["hostname"]
        own = candidates.address(cluster, sponsor) or ""
        yield _deed(sponsor, "invite", f"kubeadm: upload the CAs, and make a token for {host}", address=own)
        yield _deed(host, "join", "kubeadm: join, and wait for etcd and the API server", configuration=configuration)
    else:
        name = host.node["name"] if host.node else host.evidence["system"]["hostname"]
    if joins or not (host.node and host.node["control_plane"]):
        yield _deed(sponsor, "welcome", f"node: mark {name}, and withdraw the token", name=name, invited=joins)
    leaving = [leaver.host for leaver in request.early]
    servers = {
        balancer: [{"name": _server_name(balancer, host, address), "address": str(target)}]
        for balancer in cluster.balancers
        if (host in leaving or host not in balancer.machines)
        and any(at in cluster.apiservers for at in balancer.machines)
    }
    for step in _in_balancers(cluster, f"add {host}", servers):
        step.admits = [host.key]
        yield step


def _server_name(balancer: Balancer, host: Host, address: str) -> str:
    others = (backend.name for backend, at in zip(balancer.listener.backends, balancer.machines) if at is not host)
    return f"{host.key}-{address}" if host.key in others else host.key


def _configuration(cluster: Cluster, sponsor: Host, target: Target) -> dict[str, Any]:
    """A JoinConfiguration, but for its two secrets. The host pins the cluster's CA."""
    roots = [r for b in cluster.pki.bundles if b.host is sponsor and b.purpose is pki.API_CLIENTS for r in b.roots]
    keys = [root.raw.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo) for root in roots]
    if not keys or not cluster.kubeadm[0].endpoint:
        raise QuorateError("kubeadm's configuration has no controlPlaneEndpoint, or the cluster's CA could not be read")
    discovery = {
        "apiServerEndpoint": str(candidates.endpoints(cluster)[0]),
        "caCertHashes": [f"sha256:{hashlib.sha256(key).hexdigest()}" for key in keys],
    }
    return {
        "apiVersion": cluster.kubeadm[0].cluster["apiVersion"].text,
        "kind": "JoinConfiguration",
        "discovery": {"bootstrapToken": discovery},
        "controlPlane": {"localAPIEndpoint": {"advertiseAddress": target.host, "bindPort": target.port}},
    }


def _merged(base: dict[str, Any], extra: Any) -> dict[str, Any]:
    if not isinstance(extra, Mapping):
        raise QuorateError("quorate_join_configuration must be a mapping, as kubeadm's JoinConfiguration is")
    nested = {key: _merged(base[key], value) for key, value in extra.items() if isinstance(base.get(key), dict)}
    return {**base, **extra, **nested}

"""The steps that take a node or a member out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ....module_utils._formats.layouts import KUBEADMS_ETCD
from ....module_utils._formats.program import API_SERVER
from ....module_utils._protocol import targets
from ..._engine.steps import Eviction, Step
from ..._model import lineage
from ..._model.cluster import Cluster
from ..._model.hosts import Host
from . import balancers
from .nodes import Asked, Leaver

_FOR_GOOD = "a node comes back only by joining again"


def steps(cluster: Cluster, leaver: Leaver, api_host: Host, etcd_host: Host) -> Iterator[Step]:
    """It stops serving before its member goes."""
    host, member, name = leaver.host, leaver.member, leaver.name
    if host and leaver.as_node:
        yield from balancers.withdraw(cluster, name, [host])
    if host and leaver.has_remains and leaver.as_node and host.program(API_SERVER):
        target = targets.Retire(data_folder(cluster, host), node=True)
        yield Step(host.key, "node: stop its kubelet, API server and controllers", target)
    if member and member.id:
        title = f"etcd: remove the member {member.name} ({member.id})"
        step = Step(etcd_host.key, title, targets.RemoveMember(member.id, [leaver.record]), irreversible=_FOR_GOOD)
        if host and not host.live:
            step.note(f"{name} cannot be reached. If it comes back, the other members refuse it")
        yield step
    if host and leaver.has_remains:
        title = "etcd: stop it, and move its data aside"
        if leaver.as_node:
            title = "node: stop the rest, and move its data and certificates aside"
        yield Step(host.key, title, targets.Retire(data_folder(cluster, host), node=leaver.as_node, etcd=True))
    if leaver.node:
        title = f"node: delete the Node {leaver.node}"
        yield Step(api_host.key, title, targets.DeleteNode(leaver.node, [leaver.record]), irreversible=_FOR_GOOD)


def drained(planned: Iterable[Step], leaver: Leaver, api_host: Host, asked: Asked) -> list[Step]:
    """The steps, with the Node's pods evicted before the first. Only a kubelet that reports can end them."""
    own, node = list(planned), leaver.host.node if leaver.host and leaver.host.live else None
    if own and asked.drain_seconds and leaver.node and node and node.get("ready"):
        own[0].eviction = Eviction(api_host.key, [leaver.node], asked.drain_seconds)
    return own


def data_folder(cluster: Cluster, host: Host) -> str:
    """Of the host's etcd."""
    declared = (config.cluster["etcd"]["local"]["dataDir"].text for config in cluster.kubeadm)
    return lineage.stored(host).get("folder") or next(declared, "") or KUBEADMS_ETCD

"""Which nodes an upgrade has yet to do, and whether the versions allow it."""

from __future__ import annotations

from dataclasses import dataclass

from ..._common.errors import QuorateError
from ..._common.words import listing
from ..._fixes.base import Situation
from ..._model.apiservers import Version, parse_version
from ..._model.cluster import Cluster
from ..._model.hosts import Host
from .. import readiness
from .asked import Asked, spelled

#: From here on kubeadm takes an UpgradeConfiguration.
_OLDEST_TARGET = (1, 31, 0)
#: How many minor versions a kubelet may be behind the API servers.
_KUBELET_SKEW = 3


@dataclass
class Remaining:
    """Hosts by their keys, in the order of the upgrade."""

    control_plane: list[str]
    workers: list[str]
    #: Whether the first control-plane node is the first of all, which takes `kubeadm upgrade apply`.
    begins: bool
    #: The names of the Nodes that this run cannot upgrade, and of those that only have to be uncordoned.
    left_out: list[str]
    cordoned: list[str]
    #: By host, the name of its Node.
    nodes: dict[str, str]

    def command(self, host: str) -> str:
        return "apply" if self.begins and host == self.control_plane[0] else "node"


def _kubelet(host: Host) -> Version | None:
    return parse_version(host.node["version"]) if host.node else None


def remaining(situation: Situation, asked: Asked) -> Remaining:
    cluster, target = situation.cluster, asked.version
    _require_one_step(cluster, target)
    planes = sorted(readiness.in_order(cluster), key=lambda host: cluster.apiservers[host].version != target)
    if nameless := [host for host in planes if not host.node]:
        raise QuorateError(f"the cluster has no Node for {listing(nameless)}")
    outdated = [host for host in planes if {cluster.apiservers[host].version, _kubelet(host)} != {target}]
    workers = [
        host
        for host in cluster.hosts
        if host.node and host.live and host.node.get("ready") and host not in cluster.apiservers
        if _kubelet(host) != target and situation.options.may_change(host.key)
    ]
    nodes = {host.key: readiness.node_of(host) for host in (*outdated, *workers)}
    others = [node for node in cluster.nodes or [] if node["name"] not in nodes.values()]
    for node in (cluster.nodes or []) if outdated else others:  # the control plane goes first
        version = parse_version(node["version"])
        if version and version[1] + _KUBELET_SKEW < target[1]:
            raise QuorateError(
                f"the kubelet of {node['name']} is {spelled(version)}, which {asked.text} no longer supports. "
                "Upgrade or remove that node first"
            )
    done = [node for node in others if parse_version(node["version"]) == target]
    return Remaining(
        control_plane=[host.key for host in outdated],
        workers=[host.key for host in workers],
        begins=outdated == planes,
        left_out=[node["name"] for node in others if node not in done],
        cordoned=[node["name"] for node in done if node.get("cordoned_by") == "upgrade"],
        nodes=nodes,
    )


def _require_one_step(cluster: Cluster, target: Version) -> None:
    versions = {}
    for host, api in cluster.apiservers.items():
        if not api.version:
            raise QuorateError(f"the version of the API server on {host} is not known")
        versions[f"the API server on {host}"] = api.version
    oldest = min(versions.values())
    for node in cluster.nodes or []:
        versions[f"the kubelet of {node['name']}"] = parse_version(node["version"]) or oldest
    for what, version in versions.items():
        if version > target:
            raise QuorateError(f"{spelled(target)} would be a downgrade: {what} is {spelled(version)}")
    if target[1] > oldest[1] + 1:
        raise QuorateError(
            f"no minor version can be skipped: the cluster has {spelled(oldest)}, so go to 1.{oldest[1] + 1} first"
        )
    if target < _OLDEST_TARGET:
        raise QuorateError(f"upgrade needs a target of {spelled(_OLDEST_TARGET[:2])} or later")

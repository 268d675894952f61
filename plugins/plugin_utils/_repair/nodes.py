"""Which nodes a replacement is about, and whether it may begin."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...module_utils._formats.program import API_SERVER, CONTROL_PLANE
from .._errors import QuorateError, unknown_name
from .._model import candidates
from .._model.cluster import Cluster
from .._model.etcd import Member
from .._model.hosts import Host
from .._words import listing
from . import installers
from .base import HoldError

#: From here on kubeadm joins etcd as a learner.
_OLDEST = (1, 29)


@dataclass(eq=False)
class Leaver:
    """What is left of a node. Any part may be gone already."""

    name: str
    host: Host
    member: Member | None

    @property
    def has_pods(self) -> bool:
        """Or anything else of a retirement that was cut off."""
        kubeconfigs = any(self.host.files.of_kind("kubeconfig"))
        return self.host.live and (kubeconfigs or any(map(self.host.program, CONTROL_PLANE)))

    @property
    def works(self) -> bool:
        return bool(self.member and self.member.healthy and not self.member.learner)


@dataclass
class Request:
    leavers: list[Leaver]
    #: Every host that is to be a node, and those of them that are yet to join.
    added: list[Host]
    joiners: list[Host]

    @property
    def early(self) -> list[Leaver]:
        """Those that are in the way of a join. One that works leaves after its successor has come."""
        return [leaver for leaver in self.leavers if self.joiners and not leaver.works]

    @property
    def late(self) -> list[Leaver]:
        return sorted((leaver for leaver in self.leavers if leaver not in self.early), key=lambda leaver: leaver.works)


def is_joined(cluster: Cluster, host: Host) -> bool:
    member = cluster.etcd.member_on(host)
    return bool(member and member.healthy and not member.learner)


def read(cluster: Cluster, given: dict[str, Any]) -> Request:
    remove, add = (candidates.names(f"quorate_{name}", given[name]) for name in ("remove", "add"))
    if not remove and not add:
        raise QuorateError("name a node with quorate_remove, a host with quorate_add, or both")
    _require_supported(cluster)
    listed = {host.key: host for host in cluster.hosts if host.listed}
    for name in add:
        if name not in listed:
            raise unknown_name("quorate_add", name, listed)
        if not listed[name].live:
            raise QuorateError(f"quorate_add: {name} cannot be read: {listed[name].evidence['error']}")
        if twins := [h for h in listed.values() if h is not listed[name] and h.live and _is_twin(h, listed[name])]:
            raise QuorateError(f"{name} and {listing(twins)} are the same machine; keep only {name} in the inventory")
    added = [listed[name] for name in add]
    joiners = [host for host in added if not is_joined(cluster, host)]
    leavers = [
        leaver for name in remove if (leaver := _leaver(cluster, name)).host in joiners or leaver.host not in added
    ]
    for host in (host for host in joiners if host not in [leaver.host for leaver in leavers]):
        leavers += _half_joined(cluster, host)
    request = Request(leavers, added, joiners)
    _require_quorum(cluster, request)
    return request


def _is_twin(one: Host, other: Host) -> bool:
    return bool(one.evidence.get("system") == other.evidence.get("system"))


def _require_supported(cluster: Cluster) -> None:
    if not any(member.healthy for member in cluster.etcd.voters):
        raise QuorateError("etcd has no quorum, so its members cannot be changed. Bring one back, or restore a backup")
    if not cluster.kubeadm or cluster.nodes is None:
        raise QuorateError("the cluster's nodes and kubeadm's configuration could not be read from any API server")
    if not candidates.is_stacked(cluster):
        raise QuorateError("this cluster has external etcd, and replace_node knows only stacked etcd")
    try:
        installers.require_unowned(cluster, "nodes")
    except HoldError as error:
        raise QuorateError(str(error)) from None
    if any(api.version and api.version[:2] < _OLDEST for api in cluster.apiservers.values()):
        raise QuorateError("replace_node needs Kubernetes 1.29 or later, whose kubeadm joins etcd as a learner")


def _leaver(cluster: Cluster, name: str) -> Leaver:
    """By the whole name of its member, of its Node, or of its host in the inventory."""
    members = [m for m in cluster.etcd.members if name in (m.name, m.host.key if m.host else None)]
    hosts = [host for host in cluster.hosts if name in (host.key, (host.node or {}).get("name"))]
    hosts = list(dict.fromkeys([*hosts, *filter(None, (member.host for member in members))]))
    if members[1:] or hosts[1:]:
        which = listing(f"member {member.id} on {member.host}" for member in members) if members[1:] else listing(hosts)
        raise QuorateError(
            f"quorate_remove: {name} matches {which}. Remove the right member by its id, with etcd_member"
        )
    if not hosts:
        raise QuorateError(
            f"quorate_remove: no member, Node or host is called {name!r}; the members are "
            f"{listing(member.name for member in cluster.etcd.members)}. If it is gone already, leave it out"
        )
    host, member = hosts[0], next(iter(members), None) or cluster.etcd.member_on(hosts[0])
    if not member and host not in cluster.apiservers and (host.node or cluster.balancers_on(host)):
        raise QuorateError(f"quorate_remove: {name} is no control-plane node")
    return Leaver(name, host, member)


def _half_joined(cluster: Cluster, host: Host) -> list[Leaver]:
    """A join that stopped before its member could vote is cleared away, and begun again."""
    member = cluster.etcd.member_on(host)
    if member and not member.learner and member.started:
        raise QuorateError(
            f"quorate_add: {host} has the address of the member {member.name}, which is not healthy. "
            f"To replace that, add -e quorate_remove={member.name}"
        )
    began = member or host.program(API_SERVER) or (host.node and host.node["control_plane"])
    return [Leaver(host.key, host, member)] if began else []


def _require_quorum(cluster: Cluster, request: Request) -> None:
    """At each removal, in the order that they come."""
    voters = {member: bool(member.healthy) for member in cluster.etcd.voters}
    for leaver in [*request.early, *request.late]:
        if leaver.member in voters and leaver.member:
            del voters[leaver.member]
            new = len(request.joiners) * (leaver in request.late)
            healthy, left = sum(voters.values()) + new, len(voters) + new
            if healthy <= left // 2:
                raise QuorateError(
                    f"removing {leaver.name} would cost the quorum: {healthy} of the {left} other voters are healthy"
                )
    gone = [leaver.member for leaver in request.leavers]
    if request.joiners and (unfit := [m for m in cluster.etcd.members if not m.healthy and m not in gone]):
        raise QuorateError(f"no node can join while {listing(unfit)} is not healthy. Bring it back, or remove it too")

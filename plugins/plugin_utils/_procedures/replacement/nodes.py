"""Which nodes a replacement is about, and whether it may begin."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ....module_utils._formats.addresses import is_loopback
from ....module_utils._formats.program import API_SERVER, CONTROL_PLANE, ETCD
from ....module_utils._protocol.targets import Departed
from ..._common.errors import QuorateError, unknown_name
from ..._common.words import listing
from ..._fixes import installers
from ..._fixes.base import Situation
from ..._model import candidates, lineage
from ..._model.cluster import Cluster
from ..._model.etcd import Member
from ..._model.hosts import Host

#: From here on kubeadm joins etcd as a learner.
_OLDEST = (1, 29)


@dataclass(frozen=True)
class Asked:
    """The user's variables."""

    remove: list[str]
    add: list[str]
    #: Laid over kubeadm's JoinConfiguration.
    join: Mapping[str, Any]
    #: For evicting the pods of a node that leaves. 0 for none.
    drain_seconds: float = 0

    @classmethod
    def parse(cls, remove: object, add: object, join: object) -> Asked:
        asked = cls(
            candidates.names("quorate_remove", remove),
            candidates.names("quorate_add", add),
            candidates.join_configuration(join),
        )
        if not asked.remove and not asked.add:
            raise QuorateError("name a node with quorate_remove, a host with quorate_add, or both")
        return asked


@dataclass(eq=False)
class Leaver:
    """What is left of a node. Any part may be gone already."""

    name: str
    #: None if its address now belongs to another node.
    host: Host | None
    member: Member | None
    node: str | None
    #: False where only a member of external etcd leaves.
    as_node: bool = True
    #: Whether it has an API server that is ready, and no member.
    serves: bool = False

    @property
    def record(self) -> Departed:
        """For the journal."""
        urls = (*self.member.peers, *self.member.clients) if self.member else ()
        addresses = {url.host for url in urls if not is_loopback(url.host)} | set(
            self.host.addresses if self.host else ()
        )
        return {"name": self.name, "addresses": sorted(addresses)}

    @property
    def has_remains(self) -> bool:
        """Programs or data, or anything else of a retirement that was cut off."""
        if not self.host or not self.host.live:
            return False
        if self.host.runs(ETCD) or lineage.stored(self.host) or not self.as_node:
            return bool(self.host.runs(ETCD) or lineage.stored(self.host))
        kubeconfigs = any(self.host.files.of_kind("kubeconfig"))
        return any(map(self.host.program, CONTROL_PLANE)) or (kubeconfigs and bool(self.member or self.node))

    @property
    def works(self) -> bool:
        return self.serves or bool(self.member and self.member.healthy and not self.member.learner)


@dataclass
class Request:
    """What the user's names come to, in the cluster as it is."""

    leavers: list[Leaver]
    #: Every host that is to be a part, and those of them that are yet to join: with kubeadm, or external etcd.
    added: list[Host]
    nodes: list[Host]
    members: list[Host]

    @property
    def joiners(self) -> list[Host]:
        return list(dict.fromkeys([*self.members, *self.nodes]))

    @property
    def early(self) -> list[Leaver]:
        """Those that are in the way of a join. One that works leaves after its successor has come."""
        return [leaver for leaver in self.leavers if self.joiners and not leaver.works]

    @property
    def late(self) -> list[Leaver]:
        return sorted((leaver for leaver in self.leavers if leaver not in self.early), key=lambda leaver: leaver.works)

    @property
    def loses_a_voter(self) -> bool:
        return any(leaver.member and not leaver.member.learner for leaver in self.leavers)

    @property
    def dead(self) -> list[str]:
        """The hosts of the inventory that leave for good, and cannot be read."""
        hosts = (leaver.host for leaver in self.leavers if leaver.host and leaver.host not in self.added)
        return [host.key for host in hosts if host.listed and not host.read]


def takes_member(cluster: Cluster, host: Host) -> bool:
    return candidates.is_stacked(cluster) or ETCD in host.configured


def takes_node(cluster: Cluster, host: Host) -> bool:
    return host in cluster.apiservers or not candidates.is_for_etcd(cluster, host)


def is_member(cluster: Cluster, host: Host) -> bool:
    member = cluster.etcd.member_on(host)
    return bool(member and member.healthy and not member.learner and _runs_here(member))


def is_node(cluster: Cluster, host: Host) -> bool:
    if candidates.is_stacked(cluster):
        return is_member(cluster, host)
    return bool(host.live and host.node and host in cluster.apiservers and cluster.apiservers[host].ready)


def _runs_here(member: Member) -> bool:
    """As opposed to a host that only has its name or address."""
    return any(view.own and view.status for view in member.views)


def read(cluster: Cluster, asked: Asked) -> Request:
    _require_supported(cluster)
    listed = {host.key: host for host in cluster.hosts if host.listed}
    for name in asked.add:
        if name not in listed:
            raise unknown_name("quorate_add", name, listed)
        if not listed[name].live:
            raise QuorateError(f"quorate_add: {name} cannot be read: {listed[name].evidence['error']}")
        _require_single(cluster, listed[name])
    added = [listed[name] for name in asked.add]
    external = [] if candidates.is_stacked(cluster) else [host for host in added if takes_member(cluster, host)]
    request = Request(
        [],
        added,
        [host for host in added if takes_node(cluster, host) and not is_node(cluster, host)],
        [host for host in external if not is_member(cluster, host)],
    )
    request.leavers = _leavers(cluster, request, asked.remove)
    if request.nodes and not request.members and request.leavers and not any(one.as_node for one in request.leavers):
        raise QuorateError(f"quorate_add: {listing(request.nodes)} is not set up to run etcd: no enabled unit or pod")
    _require_quorum(cluster, request)
    return request


def through(situation: Situation, request: Request) -> tuple[Host, Host]:
    """The hosts through which the API and etcd's members are changed."""
    cluster, leaving = situation.cluster, [leaver.host for leaver in request.leavers if leaver.as_node]
    fit = [host for host, api in cluster.apiservers.items() if host.live and api.ready and is_node(cluster, host)]
    if not (staying := [host for host in fit if host not in leaving]):
        raise QuorateError("no control-plane node would remain that is healthy and can be read. Add a node first")

    def rank(host: Host) -> tuple[bool, ...]:
        """kubeadm uploads the CAs' keys from there."""
        lacks_key = bool(request.nodes) and not candidates.has_key(host, "ca")
        return not situation.options.may_change(host.key), lacks_key, host in request.added

    api_host, gone = min(staying, key=rank), [leaver.host for leaver in request.leavers]
    # An API server alone may list members that are out of date.
    members = (host for host in (api_host, *cluster.hosts) if is_member(cluster, host) and host not in gone)
    return api_host, next(members, api_host)


def _leavers(cluster: Cluster, request: Request, names: list[str]) -> list[Leaver]:
    """Of a host that is also added, only the part leaves that is not there as it should be."""
    found = [_leaver(cluster, name) for name in names]
    for leaver in found:
        if leaver.host in request.added and leaver.host not in request.joiners and not leaver.member:
            leaver.host, leaver.serves = None, False  # an old name of its address
    leavers = [one for one in found if one.host in request.joiners or one.host not in request.added]
    for host in (host for host in request.joiners if host not in [leaver.host for leaver in leavers]):
        leavers += _half_joined(cluster, host, request)
    for leaver in (leaver for leaver in leavers if leaver.host in request.members and leaver.host not in request.nodes):
        leaver.as_node, leaver.node, leaver.serves = False, None, False
    return leavers


def _require_single(cluster: Cluster, host: Host) -> None:
    """An old name in the inventory may lead to the machine that has its address now."""
    system = host.evidence.get("system")
    if system and len(names := [other for other in cluster.hosts if other.evidence.get("system") == system]) > 1:
        raise QuorateError(f"{listing(names)} are the same machine; keep only its current name in the inventory")


def _require_supported(cluster: Cluster) -> None:
    if not any(member.healthy for member in cluster.etcd.voters):
        raise QuorateError("etcd has no quorum, so its members cannot be changed. Run recover_quorum")
    if not cluster.kubeadm or cluster.nodes is None:
        learners = [member for member in cluster.etcd.members if member.learner and not member.silent]
        advice = f". A learner fails the requests that reach it: stop etcd on {listing(learners)}" if learners else ""
        raise QuorateError(
            f"the cluster's nodes and kubeadm's configuration could not be read from any API server{advice}"
        )
    installers.require_own_nodes(cluster)
    versions = [api.version for api in cluster.apiservers.values() if api.version]
    is_old = any(version[:2] < _OLDEST or not candidates.joins_as_learner(cluster, version[1]) for version in versions)
    if is_old and candidates.is_stacked(cluster):
        raise QuorateError(
            "replace_node needs Kubernetes 1.29 or later with EtcdLearnerMode on, to join etcd as a learner"
        )


def _leaver(cluster: Cluster, name: str) -> Leaver:
    """By the whole name of its member, of its Node, or of its host in the inventory. Never by an address alone."""
    named = next((host for host in cluster.hosts if host.key == name), None)
    if named:
        _require_single(cluster, named)
    members = [member for member in cluster.etcd.members if member.name == name or (named and member.host is named)]
    if members[1:] or (named and members and members[0].host is not named):
        which = listing([*(f"member {member.id} on {member.host}" for member in members), *filter(None, [named])])
        raise QuorateError(f"quorate_remove: {name} matches {which}. Remove the member by its id, with etcd_member")
    member = next(iter(members), None)
    host = member.host if member else named
    if any(other.host is host and other is not member for other in cluster.etcd.members):
        host = None
    names = (name, member.name if member else None)
    node = next((node for node in cluster.nodes or [] if node["name"] in names), None) or (named and named.node)
    if member and member.healthy and not _runs_here(member):
        raise QuorateError(
            f"quorate_remove: the member {member.name} is healthy, but it cannot be stopped, because its host could "
            "not be read. Make its host reachable, or power it off"
        )
    if not (member or host in cluster.apiservers or (node and node["control_plane"]) or _was_removed(cluster, name)):
        _require_gone(cluster, name, named, is_node=bool(node))
    api = cluster.apiservers.get(host) if host else None
    if api and api.ready and not api.host.live:
        raise QuorateError(
            f"quorate_remove: the API server on {host} is ready, but its host could not be read. "
            "Make its host reachable, or power it off"
        )
    as_node = candidates.is_stacked(cluster) or bool(api or node) or not (member or (host and host.program(ETCD)))
    serves = bool(api and api.ready and not member and not candidates.is_stacked(cluster))
    return Leaver(name, host, member, node["name"] if node else None, as_node, serves)


def _was_removed(cluster: Cluster, name: str) -> bool:
    """By an earlier run, whose command is now given again. A Node of that name since then is another's."""
    spellings = {name, *(address for host in cluster.hosts if host.key == name for address in host.addresses)}
    known = any(spellings & {entry["name"], *entry["addresses"]} for entry in lineage.departed(cluster.hosts))
    return known and not any(node["name"] == name for node in cluster.nodes or [])


def _require_gone(cluster: Cluster, name: str, host: Host | None, *, is_node: bool) -> None:
    """Of a name that is no part of the control plane, only backends that were left behind can be removed."""
    if is_node or (host and not any(host in balancer.machines for balancer in cluster.balancers)):
        raise QuorateError(f"quorate_remove: {name} is not a control-plane node")
    if not host:
        members = listing(member.name for member in cluster.etcd.members)
        raise QuorateError(f"quorate_remove: no member, Node or host is called {name!r}. The members are {members}")


def _half_joined(cluster: Cluster, host: Host, request: Request) -> list[Leaver]:
    """A join that stopped before its member could vote is cleared away, and begun again."""
    member = cluster.etcd.member_on(host)
    if host not in request.members and not candidates.is_stacked(cluster) and member:
        raise QuorateError(f"quorate_add: {host} runs an etcd member, but is not a working node. Remove it first")
    if member and member.healthy and not member.learner:
        raise QuorateError(f"quorate_add: {host} has the name or address of the member {member.name}, which works")
    if member and not member.learner and member.started:
        raise QuorateError(
            f"quorate_add: {host} has the address of the member {member.name}, which is not healthy. "
            f"To replace that member, add -e quorate_remove={member.name}"
        )
    was_node = host in request.nodes and (host.program(API_SERVER) or (host.node and host.node["control_plane"]))
    began = member or host.runs(ETCD) or host.outdated or was_node
    return [Leaver(host.key, host, member, host.node["name"] if host.node else None)] if began else []


def _require_quorum(cluster: Cluster, request: Request) -> None:
    """At each removal, in the order that they come."""
    voters = {member: bool(member.healthy) for member in cluster.etcd.voters}
    for leaver in [*request.early, *request.late]:
        if leaver.member in voters and leaver.member:
            del voters[leaver.member]
            new = sum(takes_member(cluster, host) for host in request.joiners) if leaver in request.late else 0
            healthy, left = sum(voters.values()) + new, len(voters) + new
            if healthy <= left // 2:
                raise QuorateError(
                    f"removing {leaver.name} would cost the quorum: {healthy} of the {left} other voters are healthy"
                )
    gone = [leaver.member for leaver in request.leavers]
    grows = any(takes_member(cluster, host) for host in request.joiners)
    if grows and (unfit := [m for m in cluster.etcd.members if not m.healthy and m not in gone]):
        raise QuorateError(f"no node can join while {listing(unfit)} is not healthy. Bring it back, or remove it too")

"""etcd and the API servers, once some hosts have lost power."""

from __future__ import annotations

from functools import cached_property
from itertools import combinations

from ...module_utils._formats.addresses import parse_target
from ...module_utils._formats.outcomes import NO_ANSWER
from ...module_utils._formats.program import API_SERVER, ETCD
from .._common.words import listing
from .._model import certs, links, naming, pki
from .._model.apiservers import ApiServer
from .._model.cluster import Cluster
from .._model.etcd import Member
from .._model.hosts import Host
from .._model.outcome import YES, Outcome, every, no, some, unknown, unproved
from .damage import Damage


class Servers:
    def __init__(self, cluster: Cluster, lost: frozenset[Host], damage: Damage) -> None:
        self.damage = damage
        self.cluster = cluster
        self.lost = lost

    def _member(self, member: Member) -> bool | None:
        if member.host in self.lost or (member.host, ETCD) in self.damage.stopped | self.damage.refusing:
            return False
        # Files are taken to describe a running cluster, except where saved output says otherwise.
        described = not member.doubted and (self.cluster.etcd.authoritative or (member.host and member.host.listed))
        return True if member.healthy is None and not self.cluster.live and described else member.healthy

    @cached_property
    def quorum(self) -> Outcome:
        etcd = self.cluster.etcd
        if self.damage.split:
            return unknown("which of the etcd clusters is the real one")
        states = {member: self._member(member) for member in etcd.voters}
        left = [member for member, state in states.items() if state]
        unsure = [member for member, state in states.items() if state is None]
        if etcd.voters and len(left) >= etcd.quorum:
            # While every healthy member is there, a read has shown that they agree.
            is_disturbed = any(member.healthy and not state for member, state in states.items())
            return self._majority(left) if is_disturbed and self.cluster.live else YES
        if not etcd.size_known:
            return unknown("etcd's member list")
        if len(left) + len(unsure) >= etcd.quorum:
            return unknown(f"the health of etcd on {listing(unsure)}")
        return no(f"etcd has {len(left)} of {len(states)} voters left, and needs {etcd.quorum}")

    def _majority(self, left: list[Member]) -> Outcome:
        """Whether enough of those that are left reach each other."""
        pairs = {pair: _link(*pair) for pair in combinations(left, 2)}
        majorities = combinations(left, self.cluster.etcd.quorum)
        outcome = some(every(pairs[pair] for pair in combinations(members, 2)) for members in majorities)
        if outcome.ok is False:
            for hub in left:
                reached = sum(link.ok is not False for pair, link in pairs.items() if hub in pair)
                if reached + 1 >= self.cluster.etcd.quorum:
                    return unknown(f"whether {hub} wins the election, as the others do not all reach each other")
        return outcome

    def listens(self, api: ApiServer) -> bool:
        """Whether its port still takes connections. It does for a while without etcd."""
        gone = api.host in self.lost or (api.host, API_SERVER) in self.damage.stopped
        return not gone and api.host not in self.damage.apiservers and (api.answers or api.readyz is None)

    def ready(self, api: ApiServer) -> Outcome:
        if api.host in self.lost:
            return no(f"{api.host} is lost")
        if (api.host, API_SERVER) in self.damage.stopped:
            return no(f"the API server on {api.host} is stopped")
        if api.host in self.damage.apiservers:
            return no(f"the API server on {api.host} cannot start: {self.damage.apiservers[api.host]}")
        if api.ready is False:
            return no(f"the API server on {api.host} is not ready")
        doubt = (
            [unknown(f"the state of the API server on {api.host}")] if api.ready is None and self.cluster.live else []
        )
        if api.refusal_of_admin:
            doubt.append(unknown(f"whom the API server on {api.host} serves: it gives admin.conf no rights"))
        if API_SERVER in api.host.proposed:
            doubt.append(unproved(f"the API server on {api.host}: it has not run with the proposed files"))
        return every([self.quorum, self._store(api), *doubt])

    def _store(self, api: ApiServer) -> Outcome:
        program = api.host.in_force(API_SERVER)
        targets = program.targets("etcd-servers") if program else []
        if not targets:
            return unknown(f"the etcd endpoints of {api.host}")
        tried = api.probe.get("etcd_endpoints", {})
        silent = [parse_target(url) for url, outcome in tried.items() if outcome["error"] in NO_ANSWER]
        outcomes = []
        for target in targets:
            member = self.cluster.member_at(target, api.host)
            state = (not member.lacks(target) and target not in silent and self._member(member)) if member else None
            if state is None:
                outcomes.append(unknown(f"what answers {api.host} at the etcd endpoint {target}"))
            else:
                outcomes.append(YES if state else no(f"the API server on {api.host} has no etcd endpoint left"))
        return some(outcomes)

    def serves(self, api: ApiServer, name: str | None) -> Outcome:
        """Whether an API server is ready, and has a certificate for the name that the client asked for."""
        certificates = [leaf.certificate for leaf in self.cluster.pki.of(pki.API_SERVING, api.host)]
        served = certs.decode_all(filter(None, [api.probe.get("certificate")])) or certificates
        if name and not all(certificate.valid_at(self.cluster.now) for certificate in served):
            return no(f"the certificate of {api.host} is not valid")
        accepted = naming.accepted_by(self.cluster, api.host, name) if name else True
        if accepted is None:
            return every([self.ready(api), unknown(f"the certificate of {api.host}")])
        return every([self.ready(api), YES if accepted else no(f"the certificate of {api.host} does not cover {name}")])


def _link(one: Member, other: Member) -> Outcome:
    connected = links.are_connected(one, other)
    if connected is None:
        return unproved(f"etcd between {one} and {other}: it was not tried both ways")
    if connected and (changed := [member for member in (one, other) if member.host and ETCD in member.host.proposed]):
        return every(unproved(f"etcd on {member}: it has not run with the proposed files") for member in changed)
    return YES if connected else no(f"etcd on {one} and on {other} cannot reach each other")

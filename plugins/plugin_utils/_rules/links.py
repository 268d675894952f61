"""The links that a failover would use."""

from __future__ import annotations

from itertools import combinations

from ...module_utils._formats.addresses import parse_target
from ...module_utils._formats.outcomes import NO_ANSWER
from ...module_utils._formats.program import API_SERVER
from .._common.words import listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, Unknown, rule
from .._model import links
from .._model.cluster import Cluster
from .._model.etcd import Member
from .._model.hosts import Host
from . import causes, needs


def _why_no_peer(member: Member, other: Member) -> list[Cause]:
    own = [cause for each in (member, other) for cause in causes.of_program(each.host, each.program)]
    return [*own, *(Cause("etcd-peer-url-mismatch", each.host) for each in (member, other))]


@rule(
    "etcd-peer-unreachable",
    CRITICAL,
    WARNING,
    needs=[needs.etcd_members, needs.live],
    why="Followers talk only to the leader, so the fault stays hidden until the leader fails. Members that cannot "
    "reach each other then cannot elect a new leader.",
    remedy="Open etcd's peer port between the two hosts, in both directions. If a connection is made and no answer "
    "comes, check the MTU. If TLS fails, check the peer certificates.",
    fails="From cp2, https://10.0.0.13:2380/version: no answer\nFrom cp3, https://10.0.0.12:2380/version: no answer",
    passes="Every member gets an answer from every other",
)
def peer_unreachable(cluster: Cluster) -> Results:
    """Two running etcd members get no answer from each other's peer URL, or a connection between them hangs. The
    finding is a warning if only one of the two cannot connect. Each host tests with its own member's peer certificate,
    and with a request large enough to fill whole packets."""
    running = [member for member in cluster.etcd.members if _runs(member)]
    for pair in combinations(running, 2):
        tried = {(one, other): links.to_peer(one, other) for one, other in (pair, pair[::-1])}
        broken = [(one, other) for (one, other), link in tried.items() if link.works is False]
        if links.are_connected(*pair) is None and not broken:
            yield Unknown(pair[0].host, f"the link between {listing(pair)} was not tried")
        if broken:
            one, other = broken[0]
            actual = tried[one, other].detail
            if len(broken) > 1:
                message, severity = f"etcd on {one} and on {other} cannot reach each other: {actual}", CRITICAL
            else:
                message = f"etcd on {one} cannot reach {other} at {listing(other.peers)}: {actual}"
                severity = CRITICAL if tried[one, other].stalls else WARNING
            place, follows = one.program and one.program.flag("listen-peer-urls"), _why_no_peer(one, other)
            yield Fault(one.host, place, message, f"an answer from {other}", actual, severity, follows=follows)


def _runs(member: Member) -> bool:
    """Whether its own host got an answer from it. One that is down or frozen is reported as that."""
    own = [view for view in member.views if view.own] or member.views
    return any(view.answer.get("error") not in (*NO_ANSWER, "other-member") for view in own)


@rule(
    "api-etcd-unreachable",
    WARNING,
    needs=[needs.apiservers, needs.live],
    why="The API server has fewer members to fall back on than its list suggests.",
    remedy="Open etcd's client port to that node. If a connection is made and no answer comes, check the MTU.",
    fails="From cp1, https://10.0.0.42:2379/version: no answer, while that member is healthy",
    passes="From cp1, https://10.0.0.42:2379/version: 200",
)
def etcd_unreachable(cluster: Cluster) -> Results:
    """An API server's host gets no answer from a healthy etcd member that is listed in its `--etcd-servers`."""
    for host, api in cluster.apiservers.items():
        program = host.program(API_SERVER)
        for url, outcome in api.probe.get("etcd_endpoints", {}).items():
            target = parse_target(url, 2379)
            member = cluster.member_at(target, host)
            if outcome["error"] in NO_ANSWER and member and member.healthy and not member.lacks(target):
                message = f"the API server cannot reach etcd on {member} at {target}: {outcome['detail']}"
                follows = [Cause("api-etcd-servers", host, severity=CRITICAL), Cause("api-etcd-protocol", host)]
                place = program and program.flag("etcd-servers")
                yield Fault(host, place, message, "an answer", outcome["detail"], follows=follows)


def _why_no_answer(host: Host) -> list[Cause]:
    down = ("lb-not-running", "lb-disabled")
    own = (*down, *causes.BROKEN_CHECKS, "lb-proxy-protocol", "lb-not-passthrough", "lb-backend-stalls")
    return [Cause(name, host) for name in (*own, "api-not-ready")]


@rule(
    "lb-standby-unreachable",
    CRITICAL,
    needs=[needs.vips, needs.live],
    why="Nothing uses the standby until the VIP moves. After that, every request from those hosts fails.",
    remedy="Give the standby the same firewall rules as the host that holds the VIP, and check that the standby's "
    "proxy accepts connections. If a connection is made and no answer comes, check the MTU.",
    fails="From w1, lb1's own address answers on 6443, and lb2's does not",
    passes="From w1, neither own address answers, and the VIP does: the link is listed as unproved",
)
def standby_unreachable(cluster: Cluster) -> Results:
    """A client of a VIP reaches the API through the VIP holder's own address, but not through a standby's own address.
    If a proxy or a firewall treats the VIP differently from these addresses, the link cannot be tested and is listed as
    unproved."""
    for standby, callers in links.to_standbys(cluster).items():
        host = standby.carrier.host
        if blocked := {caller: link.detail for caller, link in callers.items() if link.works is False}:
            actual = listing(blocked.values())
            message = f"if {standby.address} moves to {host}, {listing(blocked)} cannot reach the API there: {actual}"
            expected = f"an answer from {host} on port {standby.port}"
            yield Fault(host, standby.carrier.place, message, expected, actual, follows=_why_no_answer(host))
        for reason in dict.fromkeys(link.detail for link in callers.values() if link.works is None):
            yield Unknown(host, f"the clients' link to this standby is unproved: {reason}")


@rule(
    "lb-backend-stalls",
    CRITICAL,
    needs=[needs.balancers, needs.live],
    why="The connection succeeds, so the proxy does not try another backend. Each request to that API server hangs.",
    remedy="Check the MTU on the path between the two hosts. Also check for firewall rules that filter by packet size "
    "or content.",
    fails="From lb1, cp2 takes the connection and never answers; cp2 is ready, and HAProxy has it UP",
    passes="From lb1, cp2 does not answer, and HAProxy has marked it DOWN",
)
def backend_stalls(cluster: Cluster) -> Results:
    """A ready API server accepts a connection from a load balancer's host, but does not answer a request large enough
    to fill whole packets. The load balancer still keeps that API server in rotation."""
    for balancer in cluster.balancers:
        for backend, machine in balancer.active:
            if machine and links.stalls(balancer, backend, cluster.apiservers.get(machine)):
                message = f"requests from {balancer.host} to {machine} hang, and {balancer} keeps it in rotation"
                yield Fault(balancer.host, backend, message, "an answer", "a connection, and then no answer")


@rule(
    "vip-standby-unfit",
    CRITICAL,
    WARNING,
    needs=[needs.keepalived, needs.live],
    why="keepalived is running, so the host looks like a working standby. When the VIP's holder fails, this host does "
    "not take over.",
    remedy="Read `journalctl -u keepalived` on the standby. Repair the check that fails, or restart keepalived.",
    fails="lb2: (api) Entering FAULT STATE",
    passes="lb2: (api) Entering BACKUP STATE, and keepalived wakes for each of lb1's advertisements",
)
def standby_unfit(cluster: Cluster) -> Results:
    """keepalived runs on a standby, but would not take over the VIP. It is in the FAULT state, is frozen, or has no
    VRRP socket. The finding is a warning if another standby would take over."""
    for vip in cluster.vips:
        standbys = [c for c in vip.carriers if c.instance and c.running and not any(map(c.holds, c.addresses))]
        takeovers = {carrier: links.takeover(vip, carrier) for carrier in standbys}
        severity = CRITICAL if all(link.works is False for link in takeovers.values()) else WARNING
        for carrier, link in takeovers.items():
            if link.works is None:
                yield Unknown(carrier.host, link.detail)
            elif not link.works:
                message = f"{carrier.host} would not take {vip}: {link.detail}"
                follows = _why_no_answer(carrier.host)
                yield Fault(carrier.host, carrier.place, message, "BACKUP", link.detail, severity, follows=follows)

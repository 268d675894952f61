"""etcd: how its members are configured."""

from __future__ import annotations

from ...module_utils._formats.addresses import is_loopback, may_equal, parse_target
from ...module_utils._formats.program import ETCD, Program
from .._common.words import listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Fault, Results, Risk, Unknown, dissenters, rule
from .._model.apiservers import parse_version
from .._model.cluster import Cluster
from .._platforms import rancher
from . import needs

_TIMERS = {"heartbeat-interval": 100, "election-timeout": 1000}


@rule(
    "etcd-peer-url-mismatch",
    CRITICAL,
    needs=[needs.etcd],
    why="Members connect to the stored URL, and no peer can reach this member there. etcd uses the flag only at the "
    "member's first start.",
    remedy="Correct the stored URL with `etcdctl member update ID --peer-urls=URL`, and set the same URL in the "
    "member's flags.",
    fails="stored: https://localhost:2380\n--initial-advertise-peer-urls=https://10.0.0.11:2380",
    passes="stored: https://10.0.0.11:2380\n--initial-advertise-peer-urls=https://10.0.0.11:2380",
)
def peer_url_mismatch(cluster: Cluster) -> Results:
    """A member's stored peer URL is loopback, or differs from the configured one."""
    for member in cluster.etcd.members:
        flags = member.program.values("initial-advertise-peer-urls") if member.program else []
        configured, place = [parse_target(flag.value) for flag in flags], next(iter(flags), member.place)
        stored = listing(f"{peer.scheme}://{peer}" for peer in member.peers)
        if member.peers and all(is_loopback(peer.host) for peer in member.peers):
            message = f"etcd member {member.name} has the peer URL {stored}, which no other machine can reach"
            yield Fault(member.host, place, message, "an address that peers can reach", stored)
        elif not cluster.etcd.authoritative or not configured:
            yield Unknown(member.host, f"the stored and the configured peer URL of {member.name} are not both known")
        elif not any(may_equal(a.host, b.host) and a[1:] == b[1:] for a in member.peers for b in configured):
            message = f"etcd has stored the peer URL {stored} for {member.name}, which is configured with another"
            yield Fault(member.host, place, message, listing(flag.value for flag in flags), stored)


@rule(
    "etcd-timers",
    WARNING,
    needs=[needs.etcd_settings],
    why="If a member's election timeout is too short for the leader's heartbeats, that member keeps starting "
    "elections.",
    remedy="Give every member the same `--heartbeat-interval` and `--election-timeout`.",
    fails="cp1: --election-timeout=5000\ncp2: not set",
    passes="cp1: --election-timeout=1000\ncp2: not set",
)
def timers(cluster: Cluster) -> Results:
    """Members differ in heartbeat interval or election timeout."""
    programs = {host: program for host, program in cluster.programs(ETCD) if program.complete}
    if len(programs) < 2:
        yield Unknown(None, "fewer than two members' settings were found")
    values = {
        host: listing(f"{flag} {program.number(flag, default)} ms" for flag, default in _TIMERS.items())
        for host, program in programs.items()
    }
    for host, usual, others in dissenters(values):
        place = next(filter(None, map(programs[host].flag, _TIMERS)), programs[host])
        yield Fault(host, place, f"etcd's timers differ from those on {listing(others)}", usual, values[host])


@rule(
    "etcd-force-new-cluster",
    CRITICAL,
    needs=[lambda cluster: None if any(rancher.resets(cluster)) else needs.etcd_settings(cluster)],
    why="At every start, the member removes all other members and continues alone. This splits the cluster (split "
    "brain).",
    remedy="Remove the flag.",
    fails="- --force-new-cluster",
    passes="- --force-new-cluster=false",
)
def force_new_cluster(cluster: Cluster) -> Results[Program]:
    """`--force-new-cluster` is still configured, on a host or in kubeadm's configuration."""
    stored = [(config.host, config.extra_arguments(ETCD)) for config in cluster.kubeadm]
    for host, program in [*cluster.programs(ETCD), *stored, *rancher.resets(cluster)]:
        if program.enabled("force-new-cluster"):
            risk = Risk(ETCD, "restart", "it drops every other member and goes on alone")
            place, message = program.flag("force-new-cluster"), "etcd is configured with --force-new-cluster"
            yield Fault(host, place, message, "not set", "set", risk=risk, about=program)


@rule(
    "etcd-version",
    WARNING,
    CRITICAL,
    needs=[needs.etcd],
    why="etcd 3.5.0 to 3.5.2 can lose committed writes when a member is killed. Mixed minor versions are meant to be "
    "used only during an upgrade.",
    remedy="Upgrade the members, one at a time, to the latest patch of one minor version.",
    fails="3.5.1",
    passes="3.5.16 beside 3.5.21",
)
def version(cluster: Cluster) -> Results:
    """Members differ in minor version, or run 3.5.0 to 3.5.2 (critical)."""
    minors = {}
    for member in cluster.etcd.members:
        found = parse_version(
            member.status.get("version") or (member.program.image_version if member.program else None)
        )
        if not found:
            yield Unknown(member.host, f"the version of member {member.name} is not known")
            continue
        minors[member] = f"{found[0]}.{found[1]}"
        if (3, 5, 0) <= found <= (3, 5, 2):
            actual = ".".join(map(str, found))
            message = f"member {member.name} runs etcd {actual}, which can corrupt its data"
            yield Fault(member.host, member.program or member.place, message, "3.5.3 or later", actual, CRITICAL)
    for member, usual, others in dissenters(minors):
        message = f"member {member.name} runs etcd {minors[member]}, unlike {listing(others)}"
        yield Fault(member.host, member.program or member.place, message, usual, minors[member])

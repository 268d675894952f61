"""How API servers reach etcd."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import partial

from ...module_utils._formats.addresses import Target, identifies, is_ip, is_loopback, parse_target
from ...module_utils._formats.outcomes import NO_ANSWER
from ...module_utils._formats.program import API_SERVER, Program
from ...module_utils._records.apiserver import EtcdEndpoint
from .._common.words import listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, Unknown, rule
from .._model.cluster import Cluster
from .._model.etcd import Member
from .._model.hosts import Host

_PEER_PORT = 2380


def _sources(cluster: Cluster) -> Iterator[tuple[Host | None, Program]]:
    """Each API server, and what kubeadm would write for the next one."""
    yield from cluster.programs(API_SERVER)
    for config in cluster.kubeadm:
        if (program := config.extra_arguments(API_SERVER)).flag("etcd-servers"):
            yield config.host, program


def _needs_sources(cluster: Cluster) -> str | None:
    return None if any(_sources(cluster)) or cluster.declared else "no API server's settings were found"


def _probe(host: Host | None, url: str) -> EtcdEndpoint | None:
    return host.evidence.get("apiserver", {}).get("etcd_endpoints", {}).get(url) if host else None


@rule(
    "api-etcd-servers",
    WARNING,
    CRITICAL,
    needs=[_needs_sources],
    why="The API server has fewer members to fall back on than the list suggests. It stops working when the last of "
    "them fails.",
    remedy="List every etcd member once. With stacked etcd, it is correct to list only the local member.",
    fails="--etcd-servers=https://10.0.0.41:2379,https://10.0.0.42:2379,https://10.0.0.42:2379",
    passes="--etcd-servers=https://127.0.0.1:2379   # stacked",
)
def etcd_servers(cluster: Cluster) -> Results[Program]:
    """`--etcd-servers` repeats an endpoint, omits a member, or names no live member. Omitted members are not reported
    if the API server uses the member on its own host. A list with no live member is critical."""
    for host, program in _sources(cluster):
        items, fault = program.values("etcd-servers"), partial(Fault, host, about=program)
        if not items:
            yield Unknown(host, "the files do not show --etcd-servers")
            continue
        actual = ",".join(item.value for item in items)
        targets = [parse_target(item.value, 2379) for item in items]
        members = [cluster.member_at(target, host) for target in targets]
        counts = Counter(target._replace(scheme="") for target in targets if identifies(target.host))
        repeated = [target for target, times in counts.items() if times > 1]
        own = cluster.member_at(Target("localhost", None), host)
        absent = all(
            m and m.lacks(t) and t.port not in {peer.port for peer in m.peers} for m, t in zip(members, targets)
        )
        probes = (_probe(host, item.value) for item in items)
        if absent and not any(probe and probe["status"] for probe in probes):
            expected = listing(url for member in members if member for url in member.clients)
            yield fault(items[0], "etcd does not listen at --etcd-servers", expected, actual, CRITICAL)
        elif (not own or own not in members) and _no_member_alive(
            cluster, host, [item.value for item in items], members
        ):
            follows = [Cause("etcd-member-unhealthy", member.host) for member in members if member]
            follows += [Cause("node-half-joined", host)] if host else []
            message = "--etcd-servers names no live etcd member"
            yield fault(items[0], message, listing(cluster.etcd.voters), actual, CRITICAL, follows=follows)
        elif repeated:
            yield fault(items[0], f"--etcd-servers repeats {listing(repeated)}", "each member once", actual)
        elif own and own in members:
            continue
        elif not cluster.etcd.size_known or not all(members):
            yield Unknown(host, "its endpoints cannot all be matched with etcd's members")
        elif omitted := [member for member in cluster.etcd.voters if member not in members]:
            yield fault(items[0], f"--etcd-servers omits {listing(omitted)}", listing(cluster.etcd.voters), actual)


def _no_member_alive(cluster: Cluster, host: Host | None, urls: list[str], members: list[Member | None]) -> bool:
    probes = [_probe(host, url) for url in urls]
    if all(probes):
        return all(probe and probe["error"] in (*NO_ANSWER, "unresolved") for probe in probes)
    addresses = [parse_target(url).host for url in urls]
    comparable = all(is_ip(target.host) for member in cluster.etcd.members for target in member.clients)
    remote = all(is_ip(address) and not is_loopback(address) for address in addresses)
    return not cluster.live and cluster.etcd.authoritative and comparable and remote and not any(members)


def _mismatch(program: Program, target: Target, member: Member | None, probe: EtcdEndpoint | None) -> str | None:
    """What is wrong with one endpoint: "" for nothing, None if that cannot be told."""
    settings = member.program if member else None
    clients = [*(settings.targets("listen-client-urls") if settings else []), *(member.clients if member else [])]
    peers = [*(settings.targets("listen-peer-urls") if settings else []), *(member.peers if member else [])]
    on_port = [url for url in clients if url.port == target.port]
    if not on_port and target.port in ({url.port for url in peers} or {_PEER_PORT}):
        return "is etcd's peer port, not its client port"
    schemes = {url.scheme for url in on_port if url.host == target.host} or {url.scheme for url in on_port}
    tls = probe["tls"] if probe else None
    if tls is None and len(schemes) == 1:
        tls = schemes == {"https"}
    if target.scheme == "http" and tls is None and not schemes and program.flag("etcd-certfile"):
        return "is plain HTTP, while --etcd-certfile shows that etcd expects TLS"
    if tls is None:
        return None
    if target.scheme == ("http" if tls else "https"):
        return "is plain HTTP to a TLS port" if tls else "is TLS to a plain port"
    return ""


@rule(
    "api-etcd-protocol",
    CRITICAL,
    WARNING,
    needs=[_needs_sources],
    why='The API server cannot talk to etcd. Old clients say "etcd cluster is unavailable or misconfigured"; '
    "new ones time out at start.",
    remedy="Use the scheme and port of etcd's `--advertise-client-urls`, and the etcd3 storage backend.",
    fails="--etcd-servers=http://127.0.0.1:2379",
    passes="--etcd-servers=https://127.0.0.1:2379",
)
def etcd_protocol(cluster: Cluster) -> Results[Program | None]:
    """An etcd endpoint has the wrong scheme for its port, or is a peer port; or the storage backend is etcd2."""
    for old in cluster.old_clients:
        when = "etcd no longer offers that" if old.is_cut_off else "kops's move to etcd 3 with TLS will end that"
        message, severity = f"{old.name} uses etcd 2 or plain HTTP, and {when}", CRITICAL if old.is_cut_off else WARNING
        yield Fault(old.host, old.place, message, "etcd 3 over TLS", "etcd 2, or no TLS", severity)
    for host, program in _sources(cluster):
        if program.value("storage-backend") == "etcd2":
            yield Fault(
                host, program.flag("storage-backend"), "the storage backend is etcd2", "etcd3", "etcd2", about=program
            )
        wrong = []
        for item in program.values("etcd-servers"):
            target = parse_target(item.value, 2379)
            member = cluster.member_at(target, host)
            problem = _mismatch(program, target, member, _probe(host, item.value))
            if problem is None:
                yield Unknown(host, f"what listens at {item.value} is not known")
            elif problem:
                wrong.append((item, problem, member))
        if wrong:
            item, problem, member = wrong[0]
            urls = [f"{url.scheme}://{url}" for url in member.clients] if member else []
            actual = listing(entry[0].value for entry in wrong)
            yield Fault(
                host,
                item,
                f"{item.value} {problem}",
                listing(urls) if urls else "etcd's client URL",
                actual,
                about=program,
            )

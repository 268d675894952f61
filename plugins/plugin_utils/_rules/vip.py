"""Virtual IPs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from ...module_utils._formats.addresses import identifies, is_placeholder, may_equal, parse_target
from ...module_utils._formats.program import API_SERVER, ETCD
from ...module_utils._formats.source import Setting
from ...module_utils._vrrp.reader import Instance
from .._common.words import listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, Risk, Unknown, dissenters, rule
from .._model import failover
from .._model.cluster import Cluster
from .._model.last_words import quoted
from .._model.vips import Carrier, Vip
from . import needs

_TRACKED = (
    'vrrp_script proxy {\n    script "/usr/bin/pgrep -x haproxy"\n}\nvrrp_instance api {\n    track_script { proxy }\n}'
)


@rule(
    "vip-holders",
    CRITICAL,
    needs=[needs.vips, needs.live],
    why="If no host holds the VIP, the endpoint is down. If several hosts hold it, clients flap between them and "
    "their connections are reset.",
    remedy="Check that the daemon runs on each peer, that its checks pass, and that VRRP (IP protocol 112) "
    "gets through.",
    fails="lb1 and lb2 both have 10.0.0.10",
    passes="lb1 alone has 10.0.0.10",
)
def holders(cluster: Cluster) -> Results:
    """No host, or more than one, holds a layer-2 VIP."""
    for vip in cluster.vips:
        address = next(
            (address for address in vip.addresses if _is_endpoint(cluster, address)), "".join(vip.addresses[:1])
        )
        carriers = [carrier for carrier in vip.carriers_of(address) if carrier.layer2]
        holding = [carrier for carrier in carriers if carrier.holds(address)]
        if len(holding) == 1 or not carriers:
            continue
        answered = any(
            client.reached and client.reached["status"] and address in (client.addresses or [])
            for client in cluster.clients
        )
        if not holding and (answered or (cluster.unread and not _is_endpoint(cluster, address))):
            yield Unknown(None, f"{address} may be held by a host that was not read")
            continue
        if holding and sum(not (one.balances and one.host in cluster.apiservers) for one in holding) <= 1:
            yield Unknown(None, f"with IPVS's direct routing, each real server has {address} on its loopback too")
            continue
        actual = listing(carrier.host for carrier in holding)
        message = f"{address} is held by {actual} at once" if holding else f"no host holds {address}"
        follows = [Cause("vip-peers-differ")] if holding else [Cause("lb-not-running")]
        first = (holding or carriers)[0]
        message += "" if holding else quoted(first.host, "keepalived" if first.instance else "kube-vip")
        yield Fault(first.host, first.place, message, "exactly one holder", actual, follows=follows)


def _is_endpoint(cluster: Cluster, address: str) -> bool:
    return any(address in (cluster.addresses_of(client) or []) for client in cluster.endpoints.values())


def _interval(instance: Instance) -> Setting[str]:
    """The advertisement interval in force. For version 2, keepalived rounds it to whole seconds."""
    setting = instance.advert_interval
    if not re.fullmatch(r"\d{1,3}(?:\.\d*)?|\.\d+", setting.value):
        return setting
    return Setting(str(int(float(setting.value) + 0.5) or 1), setting.file, setting.line)


def _addresses(instance: Instance) -> Setting[str]:
    first = next(iter(instance.addresses), Setting(""))
    return Setting(listing(sorted(address.value for address in instance.addresses)), first.file, first.line)


_SHARED: dict[str, Callable[[Instance], Setting[str]]] = {
    "virtual_router_id": lambda instance: instance.router_id,
    "virtual_ipaddress": _addresses,
    "version": lambda instance: instance.version,
    "auth_pass": lambda instance: instance.password,
    "advert_int": _interval,
}
#: Version 3 has no password, and its backups adopt the master's interval.
_ONLY_VERSION_2 = ("auth_pass", "advert_int")


@rule(
    "vip-peers-differ",
    CRITICAL,
    needs=[needs.vips],
    why="Peers that disagree drop each other's advertisements, and each takes the VIP.",
    remedy="Make the setting the same on every peer, and list every other peer under `unicast_peer`.",
    fails="lb1: virtual_router_id 51\nlb2: virtual_router_id 52",
    passes="lb1: virtual_router_id 51, priority 101\nlb2: virtual_router_id 51, priority 100",
)
def peers_differ(cluster: Cluster) -> Results:
    """The peers of a VIP have settings that do not match. For keepalived, these are the router id, the addresses, the
    VRRP version, and unicast lists that are not symmetric. With VRRP version 2, the password and the advertisement
    interval must match too. For kube-vip, the address must match."""
    for vip in cluster.vips:
        pods = {carrier: listing(carrier.addresses) for carrier in vip.carriers if carrier.kube_vip}
        for carrier, usual, peers in dissenters(pods):
            message = f"kube-vip's address differs from {listing(peer.host for peer in peers)}"
            yield Fault(carrier.host, carrier.place, message, usual, pods[carrier])
        instances = {carrier: carrier.instance for carrier in vip.carriers if carrier.instance and carrier.complete}
        if len(instances) < 2 and len(pods) < 2:
            yield Unknown(vip.carriers[0].host, f"fewer than two complete configurations for {vip} were found")
            continue
        for name, read in _SHARED.items():
            values = {
                carrier: read(instance).value
                for carrier, instance in instances.items()
                if name not in _ONLY_VERSION_2 or instance.version.value != "3"
            }
            for carrier, usual, peers in dissenters(values):
                secret, setting = name == "auth_pass", read(instances[carrier])
                if secret or not (may_equal(usual, setting.value) or is_placeholder(usual + setting.value)):
                    message = f"{name} for {vip} differs from {listing(peer.host for peer in peers)}"
                    expected, actual = (
                        ("the same password", "another") if secret else (usual, setting.value or "not set")
                    )
                    yield Fault(carrier.host, setting if setting.line else carrier.place, message, expected, actual)
        yield from _unicast(instances)


def _unicast(instances: dict[Carrier, Instance]) -> Results:
    for carrier, instance in instances.items():
        listed = [peer.value for peer in instance.unicast_peers]
        for other, theirs in instances.items():
            if other is carrier or not (listed or theirs.unicast_peers):
                continue
            sources = [theirs.unicast_source.value] if theirs.unicast_source.value else other.host.addresses
            if listed and not (sources and all(map(identifies, [*listed, *sources]))):
                yield Unknown(other.host, "its own address is not known, so its peers' unicast lists cannot be checked")
            elif not any(may_equal(peer, source) for peer in listed for source in sources):
                place = next(iter(instance.unicast_peers), carrier.place)
                message = f"unicast_peer does not list {other.host}"
                yield Fault(
                    carrier.host, place, message, "every other peer", listing(listed) if listed else "multicast"
                )


def _keepalived(cluster: Cluster) -> Iterator[tuple[Vip, Carrier, set[str]]]:
    for vip in cluster.vips:
        for carrier in vip.carriers:
            programs = failover.listening(cluster, carrier)
            balances_itself = "keepalived" in programs or (carrier.balances and not cluster.balancers_on(carrier.host))
            if carrier.instance and not balances_itself:
                yield vip, carrier, programs


def _stuck_vip(vip: Vip, programs: set[str]) -> Risk:
    return Risk(
        min(programs, default="the proxy"), "stop", f"{vip} stays on this host if it holds it, and the API is down"
    )


@rule(
    "vip-no-check",
    CRITICAL,
    needs=[needs.keepalived],
    why="The VIP moves when the host dies, but not when only the proxy dies. The VIP then stays on a host that serves "
    "nothing.",
    remedy="Track the proxy with a `vrrp_script` or `vrrp_track_process` that has no weight.",
    fails="vrrp_instance api {\n    virtual_ipaddress { 10.0.0.10 }\n}",
    passes=_TRACKED,
)
def no_check(cluster: Cluster) -> Results[Carrier]:
    """No tracked script, process or file monitors the service that listens on the VIP. A script is assumed to monitor
    that service, unless its command line shows that it monitors something else."""
    for vip, carrier, programs in _keepalived(cluster):
        if carrier.watchers(programs):
            continue
        if not carrier.complete:
            yield Unknown(carrier.host, "a part of keepalived's configuration is not shown")
            continue
        if not any(_is_endpoint(cluster, address) for address in vip.addresses) and any(
            other.host is carrier.host and other.watchers(programs) for _, other, _ in _keepalived(cluster)
        ):
            yield Unknown(carrier.host, f"{vip} tracks no proxy, and may be for something other than the API")
            continue
        watched = listing(sorted(programs)) if programs else "the proxy"
        tracked = listing(tracker.name for tracker in (carrier.instance.trackers if carrier.instance else []))
        message = f"keepalived does not watch {watched}"
        yield Fault(
            carrier.host,
            carrier.place,
            message,
            f"a check of {watched}",
            f"tracked: {tracked}",
            risk=_stuck_vip(vip, programs),
            about=carrier,
        )


@rule(
    "vip-cannot-move",
    CRITICAL,
    needs=[needs.keepalived],
    why="The check notices that the proxy has died, but the VIP stays on that host.",
    remedy="Remove `weight` from the check, so that the host always gives up the VIP when the check fails.",
    fails="lb1: priority 150, weight -2\nlb2: priority 100",
    passes="lb1: priority 101, weight -2\nlb2: priority 100",
)
def cannot_move(cluster: Cluster) -> Results[Carrier]:
    """The VIP cannot move when the proxy dies and its host stays up. Either the check's weight is not larger than the
    difference in priority, or the peers have `nopreempt`. A check script that stops keepalived does move the VIP."""
    for vip, carrier, programs in _keepalived(cluster):
        watchers = carrier.watchers(programs)
        obstacle = failover.obstacle(cluster, vip, carrier) if watchers else ""
        if obstacle is None:
            yield Unknown(carrier.host, "its peers' priorities, or the weight of its check, are not shown")
        elif obstacle:
            message = f"{vip} stays on {carrier.host.name or 'this host'} when its check fails: {obstacle}"
            weight = watchers[0].weight
            actual = f"weight {weight.value if weight else '?'} at priority {carrier.priority}"
            yield Fault(
                carrier.host,
                weight,
                message,
                "a peer takes over",
                actual,
                risk=_stuck_vip(vip, programs),
                about=carrier,
            )


@rule(
    "vip-lease-short",
    WARNING,
    needs=[needs.kube_vip],
    why="If etcd or the API server stalls briefly, kube-vip loses its lease. The VIP then goes down just when the "
    "cluster is busy.",
    remedy="Set vip_leaseduration, vip_renewdeadline and vip_retryperiod to 15, 10 and 2.",
    fails='- name: vip_leaseduration\n  value: "5"',
    passes='- name: vip_leaseduration\n  value: "15"',
)
def lease_short(cluster: Cluster) -> Results:
    """kube-vip's leader election timers are below `vip_lease_seconds`, `vip_renew_seconds` and `vip_retry_seconds`."""
    limits = cluster.limits
    timers = {
        ("vip_leaseduration", "leaseDuration"): limits.vip_lease_seconds,
        ("vip_renewdeadline", "leaseRenewDuration"): limits.vip_renew_seconds,
        ("vip_retryperiod", "leaseRetry"): limits.vip_retry_seconds,
    }
    for host, program in cluster.programs("kube-vip"):
        given = {name: (program.env.get(name) or program.flag(flag), least) for (name, flag), least in timers.items()}
        short = {
            name: value
            for name, (value, least) in given.items()
            if value and value.value.isdecimal() and int(value.value) < least
        }
        if short:
            actual = listing(f"{name}={value.value}" for name, value in short.items())
            expected = f"at least {'/'.join(f'{least:g}' for least in timers.values())} s"
            yield Fault(host, next(iter(short.values())), "kube-vip's lease timers are short", expected, actual)
        elif not all(value for value, _ in given.values()):
            yield Unknown(host, "a timer is left at its default, which depends on kube-vip's version")


@rule(
    "vip-super-admin",
    WARNING,
    needs=[needs.kube_vip],
    why="That file is meant only for `kubeadm init`. It bypasses RBAC, cannot be revoked, and is absent on "
    "joined nodes.",
    remedy="Mount /etc/kubernetes/admin.conf again.",
    fails="hostPath:\n  path: /etc/kubernetes/super-admin.conf",
    passes="hostPath:\n  path: /etc/kubernetes/admin.conf",
)
def super_admin(cluster: Cluster) -> Results:
    """kube-vip still mounts `super-admin.conf`."""
    for host, program in cluster.programs("kube-vip"):
        for source in filter(None, (program.mounts or {}).values()):
            if source.endswith("/super-admin.conf"):
                lines = host.files.get(program.file).get("text", "").split("\n")
                line = next((number for number, text in enumerate(lines, start=1) if source in text), None)
                yield Fault(
                    host, Setting("", program.file, line), "kube-vip mounts super-admin.conf", "admin.conf", source
                )


@rule(
    "node-uses-vip",
    CRITICAL,
    needs=[needs.vips],
    why="When the VIP moves, this node's address moves to another machine. The node's kubelet, API server or etcd "
    "member can then no longer be reached.",
    remedy="Set the kubelet's `--node-ip` and kubeadm's `advertiseAddress` to the node's own address.",
    fails="--advertise-address=10.0.0.10   # the VIP",
    passes="--advertise-address=10.0.0.11",
)
def node_uses_vip(cluster: Cluster) -> Results:
    """A Node, an API server or an etcd member has the VIP as its own address."""
    for host in cluster.hosts:
        claims = [("its Node", Setting(address)) for address in host.node["addresses"][:1]] if host.node else []
        if (api := host.program(API_SERVER)) and (flag := api.flag("advertise-address")):
            claims.insert(0, ("its API server", flag))
        member = host.program(ETCD)
        if member:
            for item in member.values("initial-advertise-peer-urls"):
                claims.insert(0, ("its etcd member", Setting(parse_target(item.value).host, item.file, item.line)))
        taken = [(who, claim) for who, claim in claims if identifies(claim.value) and cluster.vip_at(claim.value)]
        if taken:
            message = f"the VIP {taken[0][1].value} is the address of {listing(who for who, _ in taken)}"
            yield Fault(host, taken[0][1], message, "the node's own address", taken[0][1].value)

"""The records that OpenShift needs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._formats import dns
from ...module_utils._formats.addresses import is_ip, is_name, is_wildcard
from ...module_utils._formats.source import Setting
from ...module_utils._proxies import openshift
from .._common.words import listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Fault, Results, Unknown, rule
from .._model.cluster import Cluster
from .._model.names import Found, Installation, Resolver
from . import needs

#: The first versions, of OpenShift and of its Kubernetes, that need no records for etcd.
_WITHOUT_ETCD, _ITS_KUBERNETES = (4, 4), (1, 17)


class WantedRecord(NamedTuple):
    domain: str
    #: The line of dnsmasq that would add it. Empty if that is not certain.
    line: str


class Lack(NamedTuple):
    """A record that is missing or wrong."""

    message: str
    expected: str
    actual: str = "no record"
    at: Found | None = None
    severity: str = CRITICAL
    #: The line of dnsmasq that would mend it, if that is certain.
    line: str = ""


@rule(
    "openshift-dns",
    CRITICAL,
    WARNING,
    needs=[needs.openshift],
    why="Nodes reach the API at api-int, and users reach it at api. The console and the login use *.apps. A node may "
    "take its name from its reverse record. If one of these records is missing, an installation or a reboot never "
    "finishes.",
    remedy="Point api and api-int at the API's load balancer, and *.apps at the ingress load balancer. Give each node "
    "a forward and a reverse record.",
    fails="address=/api.ocp.example.com/10.0.0.10   # and no api-int",
    passes="host-record=api.ocp.example.com,api-int.ocp.example.com,10.0.0.10",
)
def records(cluster: Cluster) -> Results[WantedRecord]:
    """The DNS record for `api`, `api-int`, `*.apps` or a node is missing or points to the wrong address. Before
    OpenShift 4.4, `etcd-N` and etcd's SRV record are checked too. A missing reverse record is only a warning, because
    the nodes may get their names from DHCP."""
    found = cluster.openshift or Installation()
    for domain in found.domains:
        knowing = [one for one in found.resolvers if _knows(cluster, one, domain)]
        resolvers = [one for one in knowing if one.live] or knowing
        if not resolvers:
            yield Unknown(None, f"no name server's file and no host's resolver knows {domain}", cluster.live)
        needs_etcd = _needs_etcd(cluster, found)
        if needs_etcd is None and resolvers:
            yield Unknown(None, "etcd's records are needed only before 4.4; quorate_openshift_version tells")
        for resolver in resolvers:
            if resolver.has_more or resolver.reads_hosts:
                yield Unknown(None, "dnsmasq may serve more names from files of hosts, which were not read")
            lacks = [*_shared(cluster, resolver, domain), *_nodes(cluster, resolver, domain)]
            if needs_etcd:
                lacks += _etcd(resolver, domain)
            for lack in lacks:
                entry, host, file = lack.at or _home(resolver, domain)
                place = Setting("", file, entry.line if lack.at else None) if file else None
                wanted = WantedRecord(domain, lack.line)
                yield Fault(host, place, lack.message, lack.expected, lack.actual, lack.severity, about=wanted)
    if not found.domains:
        yield Unknown(None, "the cluster's domain is not known")


def _is_below(entry: dns.Entry, domain: str) -> bool:
    name = entry.name.rstrip(".")
    return entry.kind != "PTR" and (
        name.endswith(f".{domain}") or any(entry.is_for(f"{label}.{domain}") for label in openshift.SHARED)
    )


def _knows(cluster: Cluster, resolver: Resolver, domain: str) -> bool:
    """Whether a resolver is expected to know the cluster's domain. A node's always is."""
    is_node = any(
        client.host is resolver.host and client.target.host == f"api-int.{domain}" for client in cluster.clients
    )
    return (resolver.live and is_node) or any(_is_below(entry, domain) for entry, _, _ in resolver.entries)


def _home(resolver: Resolver, domain: str) -> Found:
    known = (one for one in resolver.entries if _is_below(one[0], domain))
    return next(known, None) or (dns.Entry("", "", ""), resolver.host or resolver.entries[0][1], None)


def _needs_etcd(cluster: Cluster, found: Installation) -> bool | None:
    if found.version:
        return tuple(map(int, found.version.split(".")[:2])) < _WITHOUT_ETCD
    versions = [api.version for api in cluster.apiservers.values() if api.version]
    return max(versions) < _ITS_KUBERNETES if versions else None


def _masters(cluster: Cluster, resolver: Resolver) -> dict[str, str]:
    """By address, the name of each server behind the API's load balancers."""
    backends = (backend for balancer in cluster.shared_balancers for backend in balancer.listener.active)
    return {at: backend.name for backend in backends for at in _own_addresses(resolver, backend.target.host)}


def _own_addresses(resolver: Resolver, host: str) -> list[str]:
    """The addresses of a name, unless they come from a wildcard.

    A wildcard answers for any name, and tells nothing of this one.
    """
    is_caught = any("*" in entry.name for entry, _, _ in resolver.find(host, "A") or [])
    return [host] if is_ip(host) else [] if is_caught else resolver.addresses(host)


def _shared(cluster: Cluster, resolver: Resolver, domain: str) -> Iterator[Lack]:
    masters = _masters(cluster, resolver)
    fronts = {at for vip in cluster.all_vips for at in vip.addresses}
    fronts |= {
        at for lb in cluster.shared_balancers for at in (*lb.host.addresses, *(b.host for b in lb.listener.binds))
    }
    # Only where every address of the load balancers is known. api may well lead to an outer one.
    is_whole = all(
        lb.host.live or (lb.listener.binds and not any(is_wildcard(b.host) for b in lb.listener.binds))
        for lb in cluster.shared_balancers
    )
    for label in openshift.SHARED:
        name, shown = f"{label}.{domain}", f"{label if label.startswith('api') else '*.apps'}.{domain}"
        found, addresses = resolver.find(name, "A", "CNAME"), resolver.addresses(name)
        twin = (
            resolver.addresses(f"{'api-int' if label == 'api' else 'api'}.{domain}") if label.startswith("api") else []
        )
        alias = next((entry.value.rstrip(".") for entry, _, _ in found or [] if entry.kind == "CNAME"), "")
        if resolver.has_more and not addresses and label.startswith("api"):
            continue
        if found and alias.endswith(f".{domain}") and not resolver.find(alias, "A", "CNAME"):
            yield Lack(f"{shown} is an alias of {alias}, which has no record", "an address", at=found[0])
        elif found == []:
            line = f"host-record={name},{twin[0]}" if len(twin) == 1 and twin[0] in fronts else ""
            yield Lack(f"{shown} has no record", "the load balancer's address", line=line)
        elif found and label.startswith("api") and addresses and fronts.isdisjoint(addresses):
            is_one_node = len(masters) > 1 and set(addresses) < set(masters) and len(addresses) == 1
            is_astray = label == "api-int" and cluster.shared_balancers and is_whole and not cluster.unread
            if is_one_node or is_astray:
                where = f"to {masters[addresses[0]]} alone" if is_one_node else "to no load balancer of the API"
                yield Lack(f"{shown} leads {where}", "the load balancer's address", listing(addresses), found[0])


def _nodes(cluster: Cluster, resolver: Resolver, domain: str) -> Iterator[Lack]:
    """Missing or wrong records of the API's servers, and of the workers that the ingress is sent to."""
    backends = [backend for balancer in cluster.shared_balancers for backend in balancer.listener.active]
    backends += [b for lb in cluster.listeners for b in lb.listener.active if b.target.host.endswith(f".{domain}")]
    nodes = {b.target.host: b for b in backends if not openshift.is_bootstrap(b.name, b.target.host)}
    # If dnsmasq has none of them, they are most likely in /etc/hosts.
    elsewhere = resolver.has_more or (resolver.reads_hosts and not any(resolver.find(host, "A") for host in nodes))
    owners: dict[str, str] = {}
    for host, backend in nodes.items():
        name = host if is_name(host) and "." in host else f"{host if is_name(host) else backend.name.lower()}.{domain}"
        found, addresses = resolver.find(name, "A", "CNAME"), _own_addresses(resolver, name)
        others = [
            owners[at] for at in addresses if owners.setdefault(at, name) != name and found and found[0][0].kind == "A"
        ]
        if found == [] and host.endswith(f".{domain}") and not elsewhere:
            yield Lack(f"{name} has no record", "the node's address")
        elif found and others and is_name(host):
            yield Lack(f"{name} has the address of {others[0]}", "an address of its own", listing(addresses), found[0])
        elif found and is_ip(backend.target.host) and addresses and backend.target.host not in addresses:
            yield Lack(
                f"{name} leads elsewhere than the server {backend.name}",
                backend.target.host,
                listing(addresses),
                found[0],
            )
        elif found and resolver.knows_reverse:
            yield from (lack for address in addresses for lack in _reverse(resolver, name, address))


def _reverse(resolver: Resolver, name: str, address: str) -> Iterator[Lack]:
    found = resolver.find(dns.pointer(address), "PTR")
    # A zone adds its own name to one that lacks the final dot.
    labels = [e.value.partition(".")[0] for e, _, _ in found or [] if e.value.endswith(".") or "." not in e.value]
    if found == [] and not resolver.has_more:
        line = f"ptr-record={dns.pointer(address)},{name}"
        yield Lack(f"{address}, which is {name}, has no reverse record", name, severity=WARNING, line=line)
    elif found and name.partition(".")[0] not in labels:
        actual = listing(entry.value.rstrip(".") for entry, _, _ in found)
        yield Lack(f"the reverse record of {address} is not {name}", name, actual, found[0])


def _etcd(resolver: Resolver, domain: str) -> Iterator[Lack]:
    service = resolver.find(f"_etcd-server-ssl._tcp.{domain}", "SRV")
    named = [entry.value.partition(".")[0] for entry, _, _ in service or []]
    for label in dict.fromkeys(["etcd-0", *(label for label in named if re.fullmatch(r"etcd-\d+", label))]):
        if resolver.find(f"{label}.{domain}", "A", "CNAME") == []:
            yield Lack(f"{label}.{domain} has no record", "a master's address")
    if service == []:
        yield Lack(f"_etcd-server-ssl._tcp.{domain} has no SRV record", "one for each etcd-N, with port 2380")

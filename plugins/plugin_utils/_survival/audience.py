"""The clients that must be served, grouped so that a thousand alike workers cost one evaluation."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from ...module_utils._formats.addresses import Target, is_wildcard
from ...module_utils._formats.source import Setting
from .._common.words import listing
from .._model.clients import Client
from .._model.cluster import Cluster
from .._model.hosts import Host
from .damage import Damage

OUTSIDER = "the endpoint"


@dataclass(eq=False)
class Group:
    """Clients that have the same route to the API."""

    example: Client
    #: Their hosts. None stands for clients that no loss of a host takes away.
    hosts: set[Host | None] = field(default_factory=set)
    labels: list[str] = field(default_factory=list)
    #: Why they fail already, whatever the way is like.
    cut_off: str | None = None
    #: Those of them whose kubelet has not run with its proposed files.
    untried: set[Host] = field(default_factory=set)

    def __str__(self) -> str:
        return f"clients of {self.example.target}" if None in self.hosts else listing(self.labels, limit=2)


def groups(cluster: Cluster, infrastructure: set[Host], damage: Damage) -> list[Group]:
    refused = damage.kubeconfigs
    blocked: dict[Host | None, list[Hashable]] = {}
    for standby, callers in damage.standbys.items():
        for host in (host for host, link in callers.items() if link.works is False):
            blocked.setdefault(host, []).append(standby)
    found: dict[Hashable, Group] = {}
    for client in (*cluster.clients, *_outsiders(cluster)):
        addresses, api = cluster.addresses_of(client), cluster.direct_api(client)
        local = cluster.stays_on_host(client) or bool(api and api.host is client.host)
        if local and not client.host:
            continue  # kube-proxy behind each node's own proxy fares as that node's kubelet does
        cut_off = refused.get((client.host, client.server.file))
        if client.reached and client.reached["error"] and not api:
            cut_off = f"{client.target} is already out of reach"
        elif client.lacks_tls:
            cut_off = f"{client.target} does not accept plain HTTP"
        vantage = (client.host if client.host in infrastructure else _own_proxy(cluster, client)) if local else None
        way = (client.target, client.server_name, None if addresses is None else tuple(addresses))
        key = (way, vantage, cut_off, tuple(blocked.get(client.host, ())))
        group = found.setdefault(key, Group(client, cut_off=cut_off))
        group.hosts.add(client.host)
        group.labels.append(str(client))
        if client.host and "kubelet" in client.host.proposed:
            group.untried.add(client.host)
    return list(found.values())


def _own_proxy(cluster: Cluster, client: Client) -> str:
    """What sets one worker's proxy apart from another's."""
    return repr(
        [
            (
                balancer.proxy.running,
                balancer.listener,
                [reached["error"] if (reached := balancer.reached(b)) else None for b, _ in balancer.active],
            )
            for balancer in cluster.balancers_on(client.host)
        ]
    )


def _outsiders(cluster: Cluster) -> list[Client]:
    """Clients of the shared endpoint outside the inventory.

    People and pipelines use the shared endpoint too, from machines that are not in the inventory.
    """
    targets = [(target, client.record) for target, client in cluster.endpoints.items()]
    if not targets:
        for vip in cluster.vips:
            for carrier in vip.carriers:
                binds = [bind for balancer in cluster.balancers_on(carrier.host) for bind in balancer.listener.binds]
                ports = [bind.port for bind in binds if is_wildcard(bind.host) or bind.host in carrier.addresses]
                # Which name they would ask for is not known, so no certificate is held against them.
                targets += [
                    (Target(address, next(iter(ports), 6443)), {"verifies": False}) for address in carrier.addresses[:1]
                ]
    return [Client(None, OUTSIDER, Setting(str(target)), record) for target, record in targets]

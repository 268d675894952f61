"""Load balancers: who is behind them, and how many of them there are."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from ...module_utils._formats.addresses import identifies, is_ip, is_masked
from ...module_utils._formats.outcomes import NO_ANSWER
from ...module_utils._proxies.model import Backend
from ...module_utils._proxies.openshift import is_bootstrap
from .._common.words import count, listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, Unknown, dissenters, rule
from .._model import failover
from .._model.balancers import Balancer
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.last_words import quoted
from .._model.vips import Carrier, Vip
from . import causes, needs

_THREE = "server cp1 10.0.0.11:6443 check\nserver cp2 10.0.0.12:6443 check\nserver cp3 10.0.0.13:6443 check"


class PoolServer(NamedTuple):
    """One server of a load balancer's pool."""

    balancer: Balancer
    backend: Backend


def _identities(balancer: Balancer) -> frozenset[str]:
    """One spelling for each active backend, whichever name or address the file uses."""
    return frozenset(
        str(machine)
        if machine and machine.name
        else str(backend.target) + ("" if identifies(backend.target.host) else f" ({index})")
        for index, (backend, machine) in enumerate(balancer.active, start=1)
    )


@rule(
    "lb-single-backend",
    CRITICAL,
    needs=[needs.balancers],
    why="When that one API server stops, the endpoint stops, however many others are running.",
    remedy="List every control-plane host as a backend.",
    fails="server cp1 10.0.0.11:6443 check\n#server cp2 10.0.0.12:6443 check",
    passes=_THREE,
)
def single_backend(cluster: Cluster) -> Results[Balancer]:
    """A pool has one backend, or none. Servers that are commented out or disabled do not count."""
    for balancer in cluster.balancers:
        backends = _identities(balancer) - {str(b.target) for b, _ in balancer.active if b.line in balancer.misdirected}
        if len(backends) > 1:
            continue
        if not balancer.listener.all_backends_known:
            yield Unknown(balancer.host, f"the files do not show every server of {balancer}")
            continue
        message = f"{balancer} has only {listing(backends)}" if backends else f"{balancer} leads to no API server"
        place = next(iter(balancer.listener.active), balancer.place)
        actual = count(len(backends), "backend")
        yield Fault(
            balancer.host,
            place,
            message,
            "every control-plane host",
            actual,
            remedy=balancer.proxy.remedy("lb-single-backend"),
            follows=[Cause("api-single-instance")],
            about=balancer,
        )


@rule(
    "lb-backend-missing",
    WARNING,
    needs=[needs.balancers, needs.apiservers],
    why="That API server gets no traffic, and cannot take over when the others fail.",
    remedy="Add the host as a backend, or enable the backend again if its maintenance is over.",
    fails="server cp1 10.0.0.11:6443 check\nserver cp2 10.0.0.12:6443 check   # cp3 is a control-plane host",
    passes=_THREE,
)
def backend_missing(cluster: Cluster) -> Results[Balancer]:
    """A control-plane host is not an active backend."""
    for balancer in cluster.balancers:
        served = {machine for backend, machine in balancer.active if not balancer.withdrawn(backend)}
        absent = [host for host in cluster.apiservers if host not in served]
        if not absent:
            continue
        unmatched = [backend.target.host for backend, machine in balancer.active if not machine]
        comparable = all(is_ip(host) or is_masked(host) for host in unmatched) and all(
            host.addresses for host in absent
        )
        if (
            len(absent) == len(cluster.apiservers)
            or not balancer.listener.all_backends_known
            or (unmatched and not comparable)
        ):
            yield Unknown(balancer.host, f"the servers of {balancer} cannot all be matched with hosts")
            continue
        names = listing(host.name or listing(sorted(host.addresses)) for host in absent)
        yield Fault(
            balancer.host,
            balancer.place,
            f"{balancer} sends nothing to {names}",
            listing(host.name or listing(sorted(host.addresses)) for host in cluster.apiservers),
            listing(backend.name for backend in balancer.listener.active if not balancer.withdrawn(backend)),
            remedy=balancer.proxy.remedy("lb-backend-missing"),
            follows=[Cause("lb-single-backend", balancer.host)],
            about=balancer,
        )


def _needs_states(cluster: Cluster) -> str | None:
    return None if any(balancer.proxy.daemon.get("runtime") for balancer in cluster.balancers) else needs.live(cluster)


def _proof_of_stale(cluster: Cluster, balancer: Balancer, backend: Backend, machine: Host | None) -> str | None:
    outcome = balancer.reached(backend)
    if backend.line in balancer.misdirected:
        return balancer.misdirected[backend.line]
    if not outcome or outcome["status"] or cluster.nodes is None:
        return None
    if machine and machine.live and not machine.evidence["gaps"]:
        return f"{machine} has no API server"
    registered = any(node["control_plane"] for node in cluster.nodes)
    if registered and not machine and outcome["error"] in (*NO_ANSWER, "unresolved"):
        return "no control-plane node has that address, and nothing answers there"
    return None


@rule(
    "lb-backend-stale",
    WARNING,
    needs=[needs.balancers],
    why="The pool looks larger than it is, and the next machine that gets this address will receive API traffic.",
    remedy="Remove the server from the pool.",
    fails="server old 10.0.0.9:6443 check   # the node was deleted",
    passes="server cp3 10.0.0.13:6443 check   # a node that is down, or not in the inventory",
)
def backend_stale(cluster: Cluster) -> Results[PoolServer]:
    """A backend is not a control-plane host. No API server answers at its address, and the cluster has no such
    control-plane node. A backend is not reported just because it is missing from the inventory."""
    for balancer in cluster.balancers:
        for backend, machine in balancer.active:
            if machine in cluster.apiservers or (cluster.openshift and is_bootstrap(backend.name, backend.target.host)):
                continue
            if proof := _proof_of_stale(cluster, balancer, backend, machine):
                message = f"server {backend.name} of {balancer} is no API server: {proof}"
                yield Fault(
                    balancer.host,
                    backend,
                    message,
                    "only control-plane hosts",
                    str(backend.target),
                    remedy=balancer.proxy.remedy("lb-backend-stale"),
                    about=PoolServer(balancer, backend),
                )
            else:
                yield Unknown(balancer.host, f"nothing shows whether {backend.target} is a control-plane host")


@rule(
    "lb-backend-down",
    WARNING,
    needs=[needs.balancers, _needs_states],
    why="The pool has fewer working servers than it lists.",
    remedy="Repair that API server, or the network path from the load balancer to it.",
    fails="From lb1, https://10.0.0.12:6443/readyz: connection refused",
    passes="From lb1, https://10.0.0.12:6443/readyz: 200",
)
def backend_down(cluster: Cluster) -> Results:
    """A backend does not answer as ready when called from the load balancer's host, or HAProxy has marked it down."""
    for balancer in cluster.balancers:
        for backend, machine in balancer.active:
            outcome, row = balancer.reached(backend), balancer.runtime(backend.name)
            follows = [*causes.host_down(machine), Cause("lb-backend-stale", balancer.host, line=backend.line)]
            follows += [Cause("api-not-ready", machine)] if machine else []
            if balancer.withdrawn(backend):
                continue
            follows.append(Cause("openshift-bootstrap-in-lb", balancer.host, line=backend.line))
            if outcome and outcome["status"] not in (200, 401, 403, 404):
                actual = outcome["detail"]
            elif row.get("status", "").startswith("DOWN"):
                why = f"{row['check_status'].lstrip('* ')} {row['check_code']}".strip()
                actual = f"{'AWS' if balancer.cloud else balancer.proxy.kind.title} has marked it down"
                if why:
                    actual += f" ({why})"
                follows += [Cause(name, balancer.host) for name in (*causes.BROKEN_CHECKS, "lb-proxy-protocol")]
            else:
                if not outcome and not row and balancer.proxy.is_daemon:
                    yield Unknown(balancer.host, f"{backend.target} was not contacted: it is not on a usual API port")
                continue
            message = f"server {backend.name} of {balancer} is down: {actual}"
            yield Fault(balancer.host, backend, message, "a ready API server", actual, follows=follows)


@rule(
    "lb-peers-differ",
    WARNING,
    needs=[needs.balancers],
    why="After a failover, the endpoint leads to a different set of API servers, which nobody has tested.",
    remedy="Give every load balancer of the endpoint the same backends.",
    fails="lb1: cp1, cp2, cp3\nlb2: cp1, cp2",
    passes="lb1: cp1, cp2, cp3\nlb2: cp3, cp2, cp1",
)
def peers_differ(cluster: Cluster) -> Results[list[Balancer]]:
    """Load balancers on different hosts have different lists of backends. Two load balancers are compared if they
    listen on the same port and share a backend."""
    by_port: dict[int | None, dict[Balancer, frozenset[str]]] = defaultdict(dict)
    for balancer in cluster.balancers:
        if balancer.listener.all_backends_known and balancer.listener.binds and not balancer.local:
            by_port[balancer.listener.binds[0].port][balancer] = _identities(balancer)
    if not any(len({balancer.host for balancer in pools}) > 1 for pools in by_port.values()):
        yield Unknown(None, "fewer than two load balancers were found")
    for pools in by_port.values():
        fullest_first = dict(sorted(pools.items(), key=lambda item: -len(item[1])))
        for balancer, usual, peers in dissenters(fullest_first):
            if pools[balancer] & usual and any(peer.host is not balancer.host for peer in peers):
                yield Fault(
                    balancer.host,
                    balancer.place,
                    f"{balancer} has other servers than on {listing(peer.host for peer in peers)}",
                    listing(sorted(usual)),
                    listing(sorted(pools[balancer])),
                    follows=[Cause(f"lb-{name}", balancer.host) for name in ("single-backend", "backend-missing")]
                    + [Cause("lb-backend-stale", host) for host in (balancer.host, peers[0].host)],
                    about=[balancer, *peers],
                )


def _unfit(cluster: Cluster, vip: Vip, carrier: Carrier) -> str | None:
    if carrier.running is False:
        quote = quoted(carrier.host, "keepalived" if carrier.instance else "kube-vip")
        return f"the VIP's daemon is not running on {carrier.host}{quote}"
    for target, client in cluster.endpoints.items():
        for address in cluster.addresses_of(client) or []:
            if vip.carriers_of(address) and failover.does_not_listen(cluster, vip, carrier.host, address, target.port):
                return f"the proxy on {carrier.host} does not listen on {address} port {target.port}"
    return None


@rule(
    "lb-single-instance",
    CRITICAL,
    why="The load balancer is itself a single point of failure.",
    remedy="Run a second load balancer and share a virtual IP between the two. If you already have a second one, add "
    "it to the inventory.",
    fails="keepalived and HAProxy on lb1 alone",
    passes="keepalived and HAProxy on lb1 and lb2, sharing the endpoint's address",
)
def single_instance(cluster: Cluster) -> Results:
    """The endpoint depends on one machine. It is that machine's own address, or a VIP that no other host is ready to
    take over."""
    expected = "at least two machines"
    for vip in cluster.vips:
        unfit = {carrier: reason for carrier in vip.carriers if (reason := _unfit(cluster, vip, carrier))}
        able = [carrier for carrier in vip.carriers if carrier not in unfit]
        if len(able) != 1:
            continue
        host = able[0].host
        if failover.unseen_peer(cluster, vip):
            yield Unknown(host, f"another holder of {vip} may exist on a host that was not read")
        else:
            actual = "; ".join([f"only {host}", *unfit.values()])
            yield Fault(host, able[0].place, f"{host} is the only machine that can carry {vip}", expected, actual)
    for target, client in cluster.endpoints.items():
        addresses = cluster.addresses_of(client) or [target.host]
        if any(map(cluster.vip_at, addresses)) or cluster.clouds_at(target):
            continue
        machine = cluster.machine_of(client)
        shared = [b for b in cluster.balancers if b.listens_on(addresses[0], target.port) and not b.local]
        if not machine and len({b.host for b in shared}) == 1 and not cluster.unread:
            machine = shared[0].host if set(addresses) <= shared[0].host.addresses else None
        own = next((balancer for balancer in shared if balancer.host is machine), None)
        if machine and own:
            yield Fault(
                machine, own.place, f"the endpoint {target} is {machine}'s own address", expected, f"only {machine}"
            )
        else:
            yield Unknown(None, f"what carries the endpoint {target} is not among the hosts or files")
    if not cluster.vips and not cluster.endpoints:
        yield Unknown(None, "no shared endpoint was found")

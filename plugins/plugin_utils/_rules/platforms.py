"""What only one platform has: settings of AWS, and the ports and names that OpenShift and RKE2 need beside the API."""

from __future__ import annotations

from typing import NamedTuple

from ...module_utils._formats.addresses import is_ip
from ...module_utils._formats.layouts import RKE2
from ...module_utils._proxies import openshift
from .._common.words import listing
from .._findings.finding import CRITICAL, INFO, WARNING
from .._findings.rule import Fault, Results, Unknown, rule
from .._model import health_checks
from .._model.balancers import Balancer
from .._model.cluster import Cluster
from .._platforms.rancher import SUPERVISOR
from . import needs
from .lb_backends import PoolServer

_API_PORT = 6443


class IncompletePool(NamedTuple):
    """A pool for another port that lacks some of the API's servers."""

    pool: Balancer
    api_pool: Balancer


def _needs_aws(cluster: Cluster) -> str | None:
    return None if any(balancer.cloud for balancer in cluster.balancers) else "no load balancer of AWS was read"


def _needs_rke2(cluster: Cluster) -> str | None:
    named = any("rke2" in f"{lb.listener.name} {lb.listener.pool}".lower() for lb in cluster.shared_balancers)
    return None if cluster.platform == RKE2 or named or _on_port(cluster, SUPERVISOR) else "it is no RKE2 cluster"


@rule(
    "aws-hairpin",
    WARNING,
    needs=[_needs_aws],
    why="When the NLB sends a connection back to the node that opened it, both ends have the same address, and the "
    "connection times out. With three nodes, one call in three fails. With one node left, all of its calls fail.",
    remedy="Turn the target group's `preserve_client_ip.enabled` off.",
    fails="Scheme: internal, preserve_client_ip.enabled: true",
    passes="Scheme: internal, preserve_client_ip.enabled: false",
)
def hairpin(cluster: Cluster) -> Results[Balancer]:
    """An internal NLB preserves client addresses, and its own targets call it. The rule assumes that the targets call
    the NLB, unless their kubeconfigs are known and point elsewhere."""
    for balancer in cluster.balancers:
        cloud = balancer.cloud
        if not cloud or not cloud.internal or not cloud.arns:
            continue
        clients = [client for client in cluster.clients if client.host and client.host in balancer.machines]
        callers = [client.host for client in clients if cloud.serves(client.target.host)]
        unexplained = [c for c in clients if not cluster.stays_on_host(c) and not cluster.direct_api(c)]
        if not cloud.preserves_clients:
            yield Unknown(None, f"the attributes of the target group {balancer.listener.pool} are not known")
        elif cloud.preserves_clients.value and (callers or unexplained or not clients):
            who = f"{listing(callers)} call it" if callers else "a target that calls it may be sent to itself"
            message = f"{balancer} is internal and preserves clients' addresses, and {who}"
            yield Fault(balancer.host, cloud.preserves_clients, message, "not preserved", "preserved", about=balancer)


@rule(
    "aws-check-ciphers",
    CRITICAL,
    WARNING,
    needs=[_needs_aws],
    why="A Classic ELB's check over TLS needs RSA key exchange, which the API server no longer offers by default from "
    "Kubernetes 1.30 on. The handshake fails, and every target goes out of service.",
    remedy="Move to an NLB if you can. Otherwise, check a sidecar over HTTP, such as kops's HTTP:3990/readyz. If "
    "there is no sidecar, use a TCP check.",
    fails="Target: SSL:6443   # Kubernetes 1.30",
    passes="Target: SSL:6443   # with TLS_RSA_WITH_AES_128_GCM_SHA256 in --tls-cipher-suites",
)
def check_ciphers(cluster: Cluster) -> Results[Balancer]:
    """A Classic ELB has an SSL or HTTPS check, and shares no cipher suite with an API server because of that server's
    version or flags. The finding is a warning if the check works now, but would fail after the upgrade to 1.30."""
    for balancer in cluster.balancers:
        checked = [pair for pair in balancer.active if health_checks.needs_rsa_exchange(balancer, pair[0])]
        if not checked or not (check := checked[0][0].check):
            continue
        apis = list(dict.fromkeys(api for _, machine in checked for api in health_checks.targets(cluster, machine)))
        expected, actual = "a check that the API server can answer", "HTTPS" if check.path else "SSL"
        if closed := [api.host for api in apis if api.offers_rsa_exchange is False]:
            message = f"the check of {balancer} shares no cipher suite with the API server on {listing(closed)}"
            yield Fault(balancer.host, check.kind, message, expected, actual, about=balancer)
        elif any(api.offers_rsa_exchange and not api.names_rsa_exchange for api in apis):
            message = f"the check of {balancer} will share no cipher suite with Kubernetes 1.30"
            yield Fault(balancer.host, check.kind, message, expected, actual, WARNING, about=balancer)
        elif not apis or not all(api.offers_rsa_exchange for api in apis):
            yield Unknown(None, f"the API servers' version or flags are not known, and {balancer} checks over TLS")


@rule(
    "aws-cross-zone",
    WARNING,
    needs=[_needs_aws],
    why="Each zone's address leads only to that zone's API server. When that API server fails, its clients fail too, "
    "until DNS is updated.",
    remedy="Turn cross-zone load balancing on.",
    fails="load_balancing.cross_zone.enabled: false, in three zones",
    passes="load_balancing.cross_zone.enabled: true",
)
def cross_zone(cluster: Cluster) -> Results[Balancer]:
    """An AWS load balancer does not balance across zones. It is not reported if it is known to be in only one zone."""
    for balancer in {balancer.host: balancer for balancer in cluster.balancers}.values():
        cloud = balancer.cloud
        if not cloud or cloud.zones == 1:
            continue
        if not cloud.cross_zone:
            yield Unknown(None, f"whether {balancer} balances across zones is not shown")
        elif not cloud.cross_zone.value:
            message = f"{balancer} does not balance across zones"
            yield Fault(balancer.host, cloud.cross_zone, message, "on", "off", about=balancer)


def _on_port(cluster: Cluster, port: int) -> list[Balancer]:
    return [lb for lb in cluster.listeners if not lb.local and any(b.target.port == port for b in lb.listener.backends)]


def _servers(balancer: Balancer) -> dict[object, str]:
    """By machine or address, their names."""
    pairs = ((b, at) for b, at in balancer.active if not openshift.is_bootstrap(b.name, b.target.host))
    return {machine or backend.target.host: backend.name for backend, machine in pairs}


def _compare(pool: Balancer, front: Balancer, port: int) -> Results[IncompletePool | None]:
    wanted, have, binds = _servers(front), _servers(pool), [bind.port for bind in pool.listener.binds]
    # A name and an address may be of one machine. Then only the servers' own names can be compared.
    alike = len({isinstance(key, str) and (is_ip(key), "." in key) for key in (*wanted, *have)}) == 1
    absent = [name for key, name in wanted.items() if key not in have and (alike or name not in have.values())]
    if binds and port not in binds:
        yield Fault(pool.host, pool.place, f"{pool} listens on another port than {port}", str(port), listing(binds))
    elif not pool.passthrough:
        yield Fault(pool.host, pool.listener.mode, f"{pool} does not pass TLS through", "TCP", "HTTP or TLS")
    elif absent and pool.listener.all_backends_known and (alike or len(absent) < len(wanted)):
        message = f"{pool} sends port {port} to {listing(have.values())}, and not to {listing(absent)}"
        yield Fault(
            pool.host,
            pool.place,
            message,
            listing(wanted.values()),
            listing(have.values()),
            about=IncompletePool(pool, front),
        )


def _beside_the_api(cluster: Cluster, port: int) -> Results[IncompletePool | None]:
    """Check that another port is balanced over the API's servers.

    One load balancer that has it is enough, since another may face outward.
    """
    pools = _on_port(cluster, port)
    astray = [lb for lb in _on_port(cluster, _API_PORT) if {bind.port for bind in lb.listener.binds} == {port}]
    for pool in astray:
        yield Fault(pool.host, pool.place, f"{pool} sends port {port} to the API's port", str(port), str(_API_PORT))
    if not astray and (reason := needs.balancers(cluster)):
        yield Unknown(None, reason)
    for front in (front for front in cluster.shared_balancers if not any(pool.host is front.host for pool in astray)):
        wanted, own = _servers(front), [pool for pool in pools if pool.host is front.host]
        peers = {carrier.host for vip in cluster.vips for carrier in vip.carriers}
        for pool in own:
            # Of several clusters behind one proxy, each has a pool of its own.
            if len(own) == 1 or not set(_servers(pool)).isdisjoint(wanted):
                yield from _compare(pool, front, port)
        if own or (pools and front.host not in peers):
            continue
        if front.listener.all_backends_known and not front.cloud:
            message = f"port {port} is not balanced beside {front}"
            yield Fault(front.host, front.place, message, f"port {port} to {listing(wanted.values())}", "no listener")
        else:
            yield Unknown(front.host, f"port {port} is not balanced here, and may be on another load balancer")


@rule(
    "openshift-machine-config",
    CRITICAL,
    needs=[needs.openshift],
    why="Machines get their Ignition configuration from this port. Without the port, no machine can be installed or "
    "replaced.",
    remedy="Balance TCP port 22623 over the control plane, on an address that only the cluster's machines can reach.",
    fails="listen api\n    bind :6443",
    passes="listen api\n    bind :6443\nlisten machine-config\n    bind 10.0.0.10:22623",
)
def machine_config(cluster: Cluster) -> Results[IncompletePool | None]:
    """No load balancer sends port 22623 to the control plane. The rule also reports a pool for that port that lacks
    some of the API's servers, or does not pass TLS through."""
    return _beside_the_api(cluster, openshift.MACHINE_CONFIG)


@rule(
    "openshift-bootstrap-in-lb",
    WARNING,
    INFO,
    needs=[needs.openshift],
    why="Once the control plane is up, the bootstrap machine is no longer part of the cluster. If it is started "
    "again, or another machine gets its address, clients are sent to the wrong machine.",
    remedy="Remove the bootstrap machine from both pools after `openshift-install wait-for bootstrap-complete` has "
    "finished.",
    fails="server bootstrap bootstrap.ocp.example.com:6443 check",
    passes="#server bootstrap bootstrap.ocp.example.com:6443 check",
)
def bootstrap_in_lb(cluster: Cluster) -> Results[PoolServer]:
    """The bootstrap machine is a backend. The finding is info while that machine may still be needed. It is a warning
    once the machine no longer answers and the other API servers are ready."""
    for front in cluster.shared_balancers:
        states = [(openshift.is_bootstrap(b.name, b.target.host), front.status(b)) for b, _ in front.active]
        is_over = states.count((False, 200)) > 1 and not any(status for is_first, status in states if is_first)
        for pool in (front, *(pool for pool in _on_port(cluster, openshift.MACHINE_CONFIG) if pool.host is front.host)):
            for backend in (b for b, _ in pool.active if openshift.is_bootstrap(b.name, b.target.host)):
                message = f"{pool} has the bootstrap machine" + (", and bootstrap is over" if is_over else "")
                severity = WARNING if is_over else INFO
                yield Fault(
                    pool.host,
                    backend,
                    message,
                    "only the control plane",
                    backend.name,
                    severity,
                    about=PoolServer(pool, backend),
                )


@rule(
    "rke2-supervisor",
    CRITICAL,
    needs=[_needs_rke2, needs.balancers],
    why="Nodes register on port 9345, at the same address as the API. Without that port, no node can join, and an "
    "agent that has lost its list of servers cannot reconnect.",
    remedy="Balance TCP port 9345 over the same servers as the API.",
    fails="listen rke2-api\n    bind :6443",
    passes="listen rke2-api\n    bind :6443\nlisten rke2-supervisor\n    bind :9345",
)
def supervisor(cluster: Cluster) -> Results[IncompletePool | None]:
    """The load balancer of an RKE2 cluster does not send port 9345 to every server that it sends the API to."""
    return _beside_the_api(cluster, SUPERVISOR)

"""Who is behind a load balancer."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._formats.addresses import Target, is_ip
from ...module_utils._protocol.edits import Pool, Server
from ...module_utils._proxies.model import Backend
from .._common.words import listing
from .._findings.rule import Fault
from .._model import naming, pki
from .._model.balancers import Balancer
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._rules import lb_backends
from . import pools
from .base import AnyFix, Fixes, HoldError, Situation, Stage


def unfit(cluster: Cluster, host: Host) -> str | None:
    """Why an API server cannot take the endpoint's clients."""
    api = cluster.apiservers.get(host)
    if cluster.live and not (api and api.ready):
        return f"the API server on {host} is not known to be ready"
    lacking = [n for n in naming.api_names(cluster).get(None, {}) if naming.accepted_by(cluster, host, n) is False]
    if lacking:
        return f"the certificate of {host} does not cover {listing(lacking)}"
    valid = all(leaf.certificate.valid_at(cluster.now) for leaf in cluster.pki.of(pki.API_SERVING, host))
    return None if valid else f"the certificate of {host} is not valid"


def _address(cluster: Cluster, balancer: Balancer, host: Host) -> Target:
    api = cluster.apiservers[host]
    given = [
        api.program.value("advertise-address") if api.program else "",
    ]
    if host.node:
        given += host.node["addresses"]
    if len(host.addresses) == 1:
        given += host.addresses
    address = next((address for address in given if is_ip(address) and not cluster.vip_at(address)), None)
    port = api.port or next((backend.target.port for backend, machine in balancer.active if machine), None)
    if not address or not port:
        raise HoldError(f"the address of the API server on {host} is not known")
    return Target(address, port)


def _adding(situation: Situation, balancer: Balancer, name: str, target: Target) -> AnyFix:
    """A server that only has the wrong port keeps its name."""
    taken = {backend.name for backend in balancer.listener.backends if backend.line not in balancer.misdirected}
    server = Server(f"{name}-{target.host}" if name in taken else name, str(target))
    return pools.fix(situation, balancer, f"add {name}", Pool(balancer.listener.pool, servers=[server]))


def _missing(situation: Situation, balancer: Balancer, *, commented_too: bool) -> tuple[list[AnyFix], list[Host]]:
    """The fixes, and the hosts that someone has taken out on purpose."""
    cluster, fixes, spared = situation.cluster, [], []
    commented = {cluster.directory.find(target.host, balancer.host) for target in balancer.listener.commented_out}
    served = {machine for backend, machine in balancer.active if not balancer.withdrawn(backend)}
    for host in (host for host in cluster.apiservers if host not in served):
        if host in balancer.machines or (host in commented and not commented_too):
            spared.append(host)
            continue
        target = _address(cluster, balancer, host)
        fix = replace(_adding(situation, balancer, host.name or target.host, target), admits=(host,))
        fixes.append(replace(fix, stage=Stage.AFTERWARDS) if unfit(cluster, host) else fix)
    return fixes, spared


def _or_hold(fixes: list[AnyFix], spared: list[Host], otherwise: str) -> list[AnyFix]:
    left = f"{listing(spared)} is commented out, disabled or drained, which is assumed to be on purpose"
    if not fixes:
        raise HoldError(left if spared else otherwise)
    return [replace(fix, note=left) for fix in fixes] if spared else fixes


def add(situation: Situation, fault: Fault[Balancer]) -> list[AnyFix]:
    return _or_hold(*_missing(situation, fault.about, commented_too=False), "every known API server is listed")


def fill(situation: Situation, fault: Fault[Balancer]) -> list[AnyFix]:
    """Servers are commented out for the first `kubeadm init`, and forgotten."""
    return _or_hold(*_missing(situation, fault.about, commented_too=True), "no other API server is known")


def removing(situation: Situation, balancer: Balancer, backend: Backend, name: object) -> AnyFix:
    server = Server(address=str(backend.target), state="absent")
    return pools.fix(situation, balancer, f"remove {name}", Pool(balancer.listener.pool, servers=[server]))


def remove(situation: Situation, fault: Fault[lb_backends.PoolServer]) -> Fixes:
    balancer, backend = fault.about
    yield removing(situation, balancer, backend, backend.target)


def align(situation: Situation, fault: Fault[list[Balancer]]) -> list[AnyFix]:
    """Toward the cluster's API servers. The majority of the peers may be what is wrong."""
    peers = fault.about
    fixes: list[AnyFix] = []
    spared: list[Host] = []
    for balancer in peers:
        if situation.cluster.live:
            added, left = _missing(situation, balancer, commented_too=False)
            fixes, spared = fixes + added, spared + left
        else:
            fixes += _from_peers(situation, balancer, peers)
    for stale in situation.judgement.faults_of(lb_backends.backend_stale):
        if stale.about.balancer in peers:
            fixes += remove(situation, stale)
    return _or_hold(fixes, spared, "it is not known which list of backends is right")


def _from_peers(situation: Situation, balancer: Balancer, peers: list[Balancer]) -> Fixes:
    """From files, only a server that is known to be a control-plane host."""
    for backend, machine in (pair for peer in peers for pair in peer.active):
        listed = machine in balancer.machines or backend.target in balancer.listener.commented_out
        if machine and machine in situation.cluster.apiservers and not listed:
            target = _address(situation.cluster, balancer, machine)
            yield _adding(situation, balancer, machine.name or target.host, target)

"""Where requests would go under the proposal: who holds each VIP, which ports answer, and what the checks have seen.

In each function `before` is the cluster as it is, and `after` is built on the evidence that the function changes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, is_dataclass

from ...module_utils._formats.addresses import is_loopback, is_wildcard, parse_target
from ...module_utils._formats.program import KEEPALIVED
from ...module_utils._proxies.model import Backend
from ...module_utils._records.network import Reached
from .._findings.finding import NotChecked
from .._model.balancers import Balancer
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.vips import Carrier


def _shape(value: object) -> object:
    """A part of a configuration without its places, since an edit shifts the lines of all that is below it."""
    if is_dataclass(value) and not isinstance(value, type):
        return _shape(asdict(value))
    if isinstance(value, dict):
        return {key: _shape(item) for key, item in value.items() if key not in ("file", "line")}
    return [_shape(item) for item in value] if isinstance(value, list) else value


def _held(host: Host) -> list[str]:
    return host.evidence["system"]["addresses"] if "system" in host.evidence else []


# Virtual IPs


def _carriers(cluster: Cluster, address: str) -> list[Carrier]:
    return [carrier for vip in cluster.all_vips for carrier in vip.carriers_of(address) if carrier.layer2]


def _vip_shape(cluster: Cluster, address: str) -> object:
    return [(carrier.host.key, _shape(carrier.instance)) for carrier in _carriers(cluster, address)]


def move_vips(before: Cluster, after: Cluster) -> Iterator[NotChecked]:
    """A host gives up a VIP that it no longer carries, and one that is left with no holder goes to the best peer."""
    # What a daemon makes of files that cannot be read in full is not known.
    unsure = {host.key for host, _ in after.vip_unknowns}
    for address in dict.fromkeys(
        one for cluster in (before, after) for vip in cluster.all_vips for one in vip.addresses
    ):
        if _vip_shape(before, address) == _vip_shape(after, address):
            continue
        old, new = _carriers(before, address), _carriers(after, address)
        able = [carrier for carrier in new if carrier.running is not False]
        holders = [carrier for carrier in able if carrier.holds(address)]
        best = max(holders or able, key=lambda carrier: carrier.priority, default=None)
        involved = {carrier.host.key for carrier in (*old, *new) if not carrier.balances}
        if any(carrier.host.key in unsure and carrier.holds(address) for carrier in old):
            continue
        for host in (host for host in after.hosts if host.key in involved and address in _held(host)):
            _held(host).remove(address)
        if best and address not in _held(best.host):
            _held(best.host).append(address)
        if best and len(holders) != 1:
            yield NotChecked("vip-holders", None, f"who would hold {address} shows only once it is so", False)


# Ports


def _owners(cluster: Cluster, address: str, asker: str) -> list[Host]:
    return [host for host in cluster.hosts if (host.key == asker if is_loopback(address) else address in _held(host))]


def _listens(cluster: Cluster, host: Host, address: str, port: int | None) -> bool:
    api = cluster.apiservers.get(host)
    if api and api.program and api.port in (None, port):
        bound = api.program.value("bind-address")
        if not bound or is_wildcard(bound) or bound == address:
            return True
    own = (balancer for balancer in cluster.listeners if balancer.host is host)
    return any(balancer.listens_on(address, port) or balancer.listens_on(address, None) for balancer in own)


def _is_unclear(cluster: Cluster, host: Host) -> bool:
    """Whether a proxy's listeners are not known. One that refuses its new files goes on with the old."""
    return any(
        proxy.config.problems or proxy.config.unknowns or proxy.daemon.get("config_test", {}).get("ok") is False
        for proxy in cluster.proxies
        if proxy.host is host and proxy.engine != KEEPALIVED
    )


def _way(cluster: Cluster, address: str, asker: str) -> object:
    fronts = [balancer.listener for host in _owners(cluster, address, asker) for balancer in cluster.balancers_on(host)]
    return _shape(fronts), _vip_shape(cluster, address)


def _fate(before: Cluster, after: Cluster, asker: str, address: str, port: int | None) -> str:
    """ "closed" if nothing would listen there any more, "other" if something else would, and otherwise ""."""
    was = any(_listens(before, host, address, port) for host in _owners(before, address, asker))
    owners = _owners(after, address, asker)
    if not any(_listens(after, host, address, port) for host in owners):
        return "closed" if was and not any(_is_unclear(after, host) for host in owners) else ""
    return "other" if not was or _way(before, address, asker) != _way(after, address, asker) else ""


def reroute(before: Cluster, after: Cluster) -> Iterator[NotChecked]:
    """A request that was answered fails where its port is gone. One that failed is not known where its way is new."""
    fates: dict[tuple[str, str, int | None], str] = {}

    def fate(host: Host, spelling: str, outcome: Reached | None) -> set[str]:
        target, resolved = parse_target(spelling), outcome and outcome.get("resolved")
        addresses = resolved["addresses"] if resolved else [target.host]
        keys = [(host.key if is_loopback(address) else "", address, target.port) for address in addresses]
        for key in (key for key in keys if key not in fates):
            fates[key] = _fate(before, after, *key)
        return {fates[key] for key in keys}

    for host in after.hosts:
        own = host.evidence.get("reached", {})
        for outcomes in (own, *(daemon.get("reached", {}) for daemon in host.evidence.get("daemons", []))):
            for spelling, outcome in list(outcomes.items()):
                found = fate(host, spelling, outcome)
                if found == {"closed"}:
                    outcome.update({"status": None, "error": "refused", "detail": "nothing would listen there"})
                elif "other" in found and outcome["error"] and outcomes is own:
                    outcome.update({"error": None, "detail": "it was not tried"})
                    yield NotChecked("endpoint-unreachable", None, f"the proposal changes the way to {spelling}", False)
                elif "other" in found and outcome["error"]:
                    del outcomes[spelling]
        standbys = host.evidence.get("carriers", {})
        for spelling, link in list(standbys.items()):
            found = fate(host, spelling, None)
            if "closed" in found or ("other" in found and not link["status"]):
                del standbys[spelling]


# Health checks


def _check_of(backend: Backend) -> object:
    return _shape([backend.target, backend.enabled, backend.check, backend.proxy_protocol])


def _twin(before: Cluster, balancer: Balancer) -> Balancer | None:
    def identity(one: Balancer) -> object:
        return one.host.key, one.proxy.engine, one.listener.name, one.listener.pool

    return next((old for old in before.listeners if identity(old) == identity(balancer)), None)


def forget_checks(before: Cluster, after: Cluster) -> None:
    """Drops a proxy's state of each server that it would check differently, and the limits that it would not have."""
    for balancer in (one for one in after.balancers if one.proxy.engine in one.host.proposed):
        twin, listener = _twin(before, balancer), balancer.listener
        known = {backend.name: backend for backend in twin.listener.backends} if twin else {}
        for backend in listener.backends:
            old, row = known.get(backend.name), balancer.runtime(backend.name)
            is_drained = old and old.enabled and balancer.withdrawn(backend)
            if not old or (_check_of(old) != _check_of(backend) and not is_drained):
                row.clear()
            elif row and _shape(old.max_connections) != _shape(backend.max_connections):
                row["slim"] = str(backend.max_connections.value) if backend.max_connections else ""
        runtime, limit = balancer.proxy.daemon.get("runtime"), listener.max_connections
        if runtime and twin and _shape(twin.listener.max_connections) != _shape(limit):
            runtime["max_connections"] = 0
            if row := balancer.runtime("FRONTEND", listener.name):
                row["slim"] = str(limit.value) if limit else ""
    for host, api in after.apiservers.items():
        if api.probe.get("handshake_errors") and _check_kinds(before, host.key) != _check_kinds(after, host.key):
            api.probe["handshake_errors"] = {"error": "it counts the health checks as they are", "supported": False}


def _check_kinds(cluster: Cluster, host: str) -> set[tuple[str, str]]:
    return {
        (balancer.host.key, backend.check.kind.value)
        for balancer in cluster.balancers
        for backend, machine in balancer.active
        if machine and machine.key == host and backend.check
    }

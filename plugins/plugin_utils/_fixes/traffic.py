"""Timeouts, retries and limits. docs/repair.md gives the reason for each value."""

from __future__ import annotations

from ...module_utils._protocol.edits import Pool
from ...module_utils._proxies.base import ProxyKind
from ...module_utils._proxies.registry import kind_of
from .._common.words import duration
from .._findings.rule import Fault
from .._model.balancers import Balancer
from . import pools
from .base import AnyFix, Fixes, HoldError, Situation

_IDLE_SECONDS, _CONNECT_SECONDS, _CHECK_SECONDS = 3600, 1, 2
_FEWEST_CONNECTIONS = 4096


def _kind(balancer: Balancer) -> ProxyKind:
    pools.require_ours(balancer)
    return kind_of(balancer.proxy.engine)


def drop_proxy_protocol(situation: Situation, fault: Fault[Balancer]) -> Fixes:
    balancer = fault.about
    yield pools.fix(situation, balancer, "send no PROXY header", Pool(balancer.listener.pool, proxy_protocol=False))


def lengthen_idle_timeout(situation: Situation, fault: Fault[Balancer]) -> Fixes:
    """Until now the short timeout was what freed the clients of a dead host."""
    balancer = fault.about
    seconds = max(_IDLE_SECONDS, situation.cluster.limits.lb_idle_warning_seconds)
    edit = Pool(balancer.listener.pool, idle_timeout=seconds)
    yield pools.fix(situation, balancer, f"keep idle connections for {duration(seconds)}", edit)
    if not all(backend.closes_sessions for backend in balancer.listener.active):
        yield _closing(situation, balancer)


def _closing(situation: Situation, balancer: Balancer) -> AnyFix:
    edit = Pool(balancer.listener.pool, close_dead_sessions=True)
    note = _kind(balancer).dead_sessions_obstacle
    return pools.fix(situation, balancer, "close connections to a dead server", edit, note)


def close_dead_sessions(situation: Situation, fault: Fault[Balancer]) -> Fixes:
    if obstacle := _kind(fault.about).dead_sessions_obstacle:
        raise HoldError(f"{obstacle}, and that setting applies to the whole host")
    yield _closing(situation, fault.about)


def retry(situation: Situation, fault: Fault[Balancer]) -> Fixes:
    balancer = fault.about
    edit = Pool(balancer.listener.pool, retry_elsewhere=True)
    seconds = min(_CONNECT_SECONDS, situation.cluster.limits.lb_connect_seconds)
    connect = balancer.listener.connect_timeout
    if not connect or connect.value > seconds:
        edit.connect_timeout = seconds
        edit.check_timeout = _CHECK_SECONDS if _kind(balancer).has_active_checks else None
    yield pools.fix(situation, balancer, "retry a failed connect elsewhere", edit)


def raise_limit(situation: Situation, fault: Fault[Balancer]) -> Fixes:
    balancer, cluster = fault.about, situation.cluster
    runtime = balancer.proxy.daemon.get("runtime")
    needed = len(cluster.nodes or []) * cluster.limits.lb_connections_per_node
    least = max(_FEWEST_CONNECTIONS, 2 * int(max(runtime["connections"] if runtime else 0, needed)))
    edit = Pool(balancer.listener.pool, min_connections=least)
    yield pools.fix(situation, balancer, f"allow {least} connections", edit)

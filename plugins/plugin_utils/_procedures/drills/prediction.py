"""What the audit expects of each fault: whether the API goes on serving, and how soon requests stop failing."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ....module_utils._formats.program import API_SERVER, ETCD
from ....module_utils._proxies.model import Check
from ..._common.words import duration
from ..._fixes.base import Situation
from ..._model import failover
from ..._model.cluster import Cluster
from ..._model.health_checks import HEALTH_PATHS
from ..._model.hosts import Host
from ..._model.outcome import Outcome, every, no, unknown
from ..._model.vips import Carrier
from ..._survival.assessment import Simulation
from ..._survival.damage import Damage

API, MEMBER, LEADER, PROXY, HOST = KINDS = ("api-server", "etcd-member", "leader", "proxy", "host")

#: How long /readyz waits for etcd. It asks once a second at most, and otherwise repeats the last answer. So a check
#: can still pass until the first question has timed out.
_READYZ_SECONDS = 2
#: An API server pings etcd after 30 s of silence, and waits 10 s for the answer.
_ETCD_KEEPALIVE_SECONDS = 40
#: For a check or an advertisement that has only just passed, and for a busy machine.
_SLACK_SECONDS = 3


class Prediction(NamedTuple):
    outcome: Outcome
    #: Seconds after the fault from which no new request fails. None if the settings do not tell.
    within: float | None


def predict(situation: Situation, kind: str, host: Host, timeout: float) -> Prediction:
    """`timeout` is how long a client waits."""
    cluster, damage = situation.cluster, Damage.of(situation.cluster, situation.judgement)
    if _moves_vip(cluster, kind, host):
        outcome = every([Simulation(cluster, damage).serves(frozenset([host])), *_stranding(cluster, kind, host)])
    elif kind == HOST:
        outcome = every([Simulation(cluster, damage).serves(frozenset([host])), *_waiting(cluster, host, timeout)])
    else:
        stopped = frozenset([(host, API_SERVER if kind == API else ETCD)])
        outcome = Simulation(cluster, replace(damage, stopped=stopped)).serves(frozenset())
    longest = _longest(_delays(cluster, kind, host))
    return Prediction(outcome, None if longest is None else longest + _SLACK_SECONDS)


def held_by(cluster: Cluster, host: Host) -> list[Carrier]:
    return [carrier for carrier in cluster.carriers_on(host) if any(map(carrier.holds, carrier.addresses))]


def _moves_vip(cluster: Cluster, kind: str, host: Host) -> bool:
    """Whether it takes out what answers on the VIP: the proxy, or where there is none, the API server or its etcd."""
    is_direct = any(failover.listening(cluster, carrier) == {API_SERVER} for carrier in held_by(cluster, host))
    return kind == PROXY or (is_direct and (kind == API or (kind != HOST and _stores(cluster, host) <= {host})))


def _stores(cluster: Cluster, host: Host) -> set[Host | None]:
    """The hosts of the members that an API server uses."""
    program = host.in_force(API_SERVER)
    members = (cluster.member_at(target, host) for target in (program.targets("etcd-servers") if program else []))
    return {member.host if member else None for member in members}


def _stranding(cluster: Cluster, kind: str, host: Host) -> Iterator[Outcome]:
    """A host that is alive keeps the VIP, unless a check takes it away."""
    for vip, carrier in ((vip, c) for vip in cluster.vips for c in held_by(cluster, host) if c in vip.carriers):
        watched = carrier.watchers(failover.listening(cluster, carrier))
        reason = failover.obstacle(cluster, vip, carrier) if watched else "no check there would notice"
        asks_health = any(path in (tracker.command or "") for tracker in watched for path in HEALTH_PATHS)
        if carrier.kube_vip and kind != PROXY:
            continue  # it renews its lease through its own API server
        if reason is None or (not reason and kind in (MEMBER, LEADER) and not asks_health):
            yield unknown(f"whether {vip} leaves {host}")
        elif reason:
            yield no(f"{vip} stays on {host}: {reason}")


def _waiting(cluster: Cluster, host: Host, timeout: float) -> Iterator[Outcome]:
    """Without checks, a silent backend is tried again and again, by clients that do not wait so long."""
    for balancer in (balancer for balancer in cluster.shared_balancers if balancer.host is not host):
        connect = balancer.listener.connect_timeout
        checks = [backend.check for backend, machine in balancer.active if machine is host]
        if connect and connect.value >= timeout and any(c and c.kind.value in ("none", "passive") for c in checks):
            yield no(f"{balancer} on {balancer.host} has no check, and waits {duration(connect.value)} for {host}")


def _longest(delays: Iterable[float | None]) -> float | None:
    found = list(delays)
    return None if None in found else max(filter(None, found), default=0)


def _delays(cluster: Cluster, kind: str, host: Host) -> Iterator[float | None]:
    """Each thing that has to notice. They do so side by side."""
    member = cluster.etcd.member_on(host)
    if kind in (API, HOST):
        yield _detection(cluster, host, math.inf if kind == HOST else 0)
    for carrier in held_by(cluster, host) if kind == HOST or _moves_vip(cluster, kind, host) else []:
        takeover = _takeover(cluster, carrier, watched=kind != HOST)
        yield takeover and takeover + (_READYZ_SECONDS if kind in (MEMBER, LEADER) else 0)
    if kind in (API, PROXY) or not member:
        return
    election = 2 * (member.program.number("election-timeout", 1000) or 1000) / 1000 if member.program else None
    yield election if member.leads else 0
    for other in (other for other in cluster.apiservers if kind != HOST or other is not host):
        if (used := _stores(cluster, other)) == {host}:
            yield (detection := _detection(cluster, other, _READYZ_SECONDS)) and detection + _READYZ_SECONDS
        elif host in used and kind == HOST:
            yield _ETCD_KEEPALIVE_SECONDS


def _detection(cluster: Cluster, host: Host, hanging: float) -> float | None:
    """Each check that fails takes `hanging` seconds to do so, or until the next is due."""

    def of(check: Check | None) -> float | None:
        if check and check.kind.value in ("none", "passive"):
            return 0  # there is nothing to wait for: a failed connection is tried elsewhere
        if not (check and check.detection and check.interval and check.interval.value):
            return None
        interval = check.interval.value
        return check.detection + math.ceil(check.detection / interval) * min(hanging, interval)

    return _longest(of(b.check) for balancer in cluster.shared_balancers for b, at in balancer.active if at is host)


def _takeover(cluster: Cluster, carrier: Carrier, *, watched: bool) -> float | None:
    """A standby waits for three advertisements, and up to one more interval by its priority."""
    if not carrier.instance or not carrier.instance.advert_interval.value.replace(".", "", 1).isdecimal():
        return None
    watchers = carrier.watchers(failover.listening(cluster, carrier)) if watched else []
    noticed = _longest(tracker.detection for tracker in watchers)
    tie = failover.REANNOUNCED_SECONDS if failover.rivals(cluster, carrier) else 0
    return None if noticed is None else noticed + 4 * float(carrier.instance.advert_interval.value) + tie

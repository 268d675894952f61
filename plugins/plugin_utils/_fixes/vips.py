"""Making keepalived give up the VIP when what listens on it dies."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace

from ...module_utils._protocol import targets
from ...module_utils._protocol.edits import Instance
from .._common.words import listing
from .._findings.rule import Fault
from .._model import candidates, failover
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.vips import Carrier
from .base import AnyFix, Fix, HoldError, Situation, Stage

_BY_NAME = re.compile(r"\b(?:pgrep|pidof|killall|pkill|systemctl)\b")


def in_use(cluster: Cluster, carrier: Carrier) -> list[str]:
    """Its addresses that lead to the API. An instance may carry others beside them."""
    leading = {address for client in cluster.endpoints.values() for address in cluster.addresses_of(client) or []}
    return [address for address in carrier.addresses if address in leading] or carrier.addresses[:1]


def port(cluster: Cluster) -> int:
    """The one that answers on the VIP."""
    return next((target.port for target in candidates.endpoints(cluster) if target.port), 6443)


def target(host: Host) -> targets.Keepalived:
    daemon = next(daemon for daemon in host.evidence["daemons"] if daemon["component"] == "keepalived")
    return targets.Keepalived(daemon["files"], daemon.get("mounts"))


def _fix(cluster: Cluster, carrier: Carrier, what: str, edit: Instance, note: str = "") -> Fix[Instance]:
    own = (other for other in cluster.carriers_on(carrier.host) if other.instance)
    addresses = [address for other in own for address in in_use(cluster, other)]
    watched = replace(target(carrier.host), vips=addresses, port=port(cluster))
    return Fix(carrier.host, Stage.VIP, watched, edit, what, note=note)


def _name(carrier: Carrier) -> str:
    return carrier.instance.name if carrier.instance else ""


def _finder(carrier: Carrier, program: str) -> str:
    """A service is a child of init, which tells it from an ingress controller of the same name."""
    processes = carrier.host.evidence.get("processes", [])
    is_service = any(process["unit"] == f"{program}.service" and not process["contained"] for process in processes)
    return f"/usr/bin/pgrep {'-P 1 ' if is_service else ''}-x {program}"


def track(situation: Situation, fault: Fault[Carrier]) -> list[AnyFix]:
    """The process, and not the API behind it: when that fails, it fails on every peer, and none would keep the VIP."""
    carrier = fault.about
    programs = sorted(failover.listening(situation.cluster, carrier))
    if not programs:
        raise HoldError("the files do not show which program listens on the VIP, or it runs in a container")
    if target(carrier.host).mounts is not None:
        raise HoldError("keepalived runs in a pod, which does not see the proxy. Track a script that asks its port")
    scripts = {f"quorate_{program.replace('-', '_')}": _finder(carrier, program) for program in programs}
    what = f"give up the VIP when {listing(programs, conjunction='or')} dies"
    return [_fix(situation.cluster, carrier, what, Instance(_name(carrier), scripts=scripts))]


def unweight(situation: Situation, fault: Fault[Carrier]) -> list[AnyFix]:
    """A script that may ask the API keeps its weight, if one that looks for the process can go beside it."""
    carrier = fault.about
    watchers = carrier.watchers(failover.listening(situation.cluster, carrier))
    plain = [tracker for tracker in watchers if tracker.kind == "process" or _BY_NAME.search(tracker.command or "")]
    if not plain:
        with suppress(HoldError):
            return track(situation, fault)
    weights = {tracker.name: 0 for tracker in plain or watchers}
    note = "" if plain else "if that check fails on every peer at once, no peer holds the VIP until it passes again"
    what = f"give up the VIP when {listing(weights, conjunction='or')} fails"
    return [_fix(situation.cluster, carrier, what, Instance(_name(carrier), weights=weights), note)]

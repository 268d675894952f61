"""Making keepalived give up the VIP when what listens on it dies."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._model import failover
from .._model.vips import Carrier
from .._rules.base import Fault
from .._words import listing
from .base import Fix, HoldError, Phase, Situation, daemon_subject


def _fix(carrier: Carrier, what: str, **settings: Any) -> Fix:
    daemon = next(daemon for daemon in carrier.host.evidence["daemons"] if daemon["component"] == "keepalived")
    if settings.get("scripts") and daemon.get("mounts") is not None:
        raise HoldError("keepalived runs in a pod, which does not see the proxy. Track a script that asks its port")
    wish = {"name": carrier.instance and carrier.instance.name, **settings}
    return Fix(carrier.host, Phase.VIP, daemon_subject(daemon), wish, what)


def track(situation: Situation, fault: Fault) -> Iterator[Fix]:
    """The process, and not the API behind it: when that fails, it fails on every peer, and none would keep the VIP."""
    programs = sorted(failover.listening(situation.cluster, fault.about))
    if not programs:
        raise HoldError("the files do not show which program listens on the VIP")
    scripts = {f"quorate_{program.replace('-', '_')}": f"/usr/bin/pgrep -x {program}" for program in programs}
    yield _fix(fault.about, f"give up the VIP when {listing(programs, conjunction='or')} dies", scripts=scripts)


def unweight(situation: Situation, fault: Fault) -> Iterator[Fix]:
    carrier: Carrier = fault.about
    weights = {tracker.name: 0 for tracker in carrier.watchers(failover.listening(situation.cluster, carrier))}
    yield _fix(carrier, f"give up the VIP when {listing(weights, conjunction='or')} fails", weights=weights)

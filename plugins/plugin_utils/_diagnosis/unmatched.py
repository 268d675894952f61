"""The errors that no signature matches."""

from __future__ import annotations

from typing import Any

from .._model.cluster import Cluster
from . import routine, sightings, tallies
from .lasting import Lasting
from .sightings import Log, Sighting

_MOST = 10


def errors(cluster: Cluster, logs: list[Log], lasting: Lasting) -> list[dict[str, Any]]:
    """Those that count first, fatal lines before others, and routine lines last."""
    alike: dict[tuple[str | None, str, bool], list[Sighting]] = {}
    for log in logs:
        for group in log.summary["errors"]:
            seen = sightings.sighting(cluster, log, group)
            seen.fatal = routine.is_fatal(seen.sample)
            alike.setdefault((seen.program, group["kind"], routine.is_routine(seen.sample)), []).append(seen)
    found: list[dict[str, Any]] = [
        {
            **tallies.of(cluster, seen),
            "kind": kind,
            "fatal": any(one.fatal for one in seen),
            "routine": is_routine,
            "affects_verdict": not is_routine and any(map(lasting.goes_on, seen)),
            "baseline": None,
        }
        for (_, kind, is_routine), seen in alike.items()
    ]
    fewest = cluster.limits.log_frequent_lines
    return sorted((e for e in found if e["fatal"] or e["affects_verdict"] or e["count"] >= fewest), key=_rank)[:_MOST]


def _rank(error: dict[str, Any]) -> tuple[object, ...]:
    return not error["affects_verdict"], error["routine"], bool(error["stopped"]), not error["fatal"], -error["count"]

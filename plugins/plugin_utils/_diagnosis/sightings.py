"""The groups of lines in a snapshot's log summaries, each given its host and its final signature."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...module_utils._formats.addresses import canonical
from ...module_utils._logs import times
from ...module_utils._logs.blocks import PASTE_BYTES
from ...module_utils._logs.times import Burst, Spell
from ...module_utils._records.logs import LogError, LogGroup, LogSummary
from ...module_utils._records.snapshot import Snapshot
from .._model.cluster import Cluster
from . import refining
from .signatures.catalog import SIGNATURES
from .signatures.signature import Signature

#: Seconds of silence after which lines have stopped: at least this, and five of their usual pauses. A client backs
#: off for up to a minute, and the kubelet for five.
_QUIET, _QUIET_IF_RARE, _QUIET_IF_FATAL = 60, 120, 360


@dataclass
class Log:
    """One log's summary, and the host that it is from."""

    path: str
    host: str | None
    summary: LogSummary
    #: Up to when its silence means something.
    end: float | None
    #: Whether the logs that were handed in are short, and in no host's folder. Someone has picked these lines.
    is_paste: bool = False

    @property
    def live(self) -> bool:
        return "read_at" in self.summary


@dataclass
class Sighting:
    """The lines of one kind in one log."""

    log: Log
    host: str | None
    program: str | None
    count: int
    spells: list[Spell]
    sample: str
    address: str | None = None
    detail: str | None = None
    #: Where a paste goes on with another program's lines, the end of this one's.
    until: float | None = None
    #: Of a live log, when its latest lines came.
    bursts: list[Burst] | None = None
    fatal: bool = False
    is_yearless: bool = False
    #: Set where other lines, and not silence, tell whether it is over.
    ended: bool | None = None

    @property
    def last(self) -> float:
        return self.spells[-1][1] if self.spells else 0

    @property
    def interval(self) -> float | None:
        """Seconds between two lines, as of late."""
        for start, end, count in reversed(self.spells):
            if count > 2 and end > start:
                return (end - start) / (count - 1)
        timed = sum(spell[2] for spell in self.spells)
        return (self.spells[-1][1] - self.spells[0][0]) / (timed - 1) or None if timed > 2 else None

    @property
    def stopped(self) -> bool | None:
        if self.ended is not None or not self.spells or self.log.end is None:
            return self.ended
        least = _QUIET_IF_FATAL if self.fatal else _QUIET if self.interval else _QUIET_IF_RARE
        return (self.until or self.log.end) - self.last > max(least, 5 * (self.interval or 0))


def spells_of(sightings: Iterable[Sighting]) -> list[Spell]:
    return times.merged([spell for seen in sightings for spell in seen.spells])


def logs_of(snapshot: Snapshot, cluster: Cluster) -> list[Log]:
    found = [
        Log(summary["path"], host.name, summary, summary["read_at"])
        for host in cluster.hosts
        for summary in host.evidence.get("logs", [])
    ]
    ends: dict[str, float] = {}
    for summary in snapshot.get("logs", []):
        ends[_series(summary)] = max(ends.get(_series(summary), 0), summary["last"] or 0)
    given = snapshot.get("logs", [])
    is_paste = sum(summary["bytes"] for summary in given) <= PASTE_BYTES and not any(one["host"] for one in given)
    for summary in snapshot.get("logs", []):
        folders = summary["path"].split("/")[:-1]
        host = summary["host"] or next(filter(None, (_known(cluster, folder) for folder in folders)), None)
        found.append(Log(summary["path"], host, summary, ends[_series(summary)] or None, is_paste))
    return found


def _series(summary: LogSummary) -> str:
    """The name that a log shares with its rotated files, and with the logs of its container's other attempts."""
    folder, name = posixpath.split(summary["path"])
    return posixpath.join(folder, re.sub(r"^\d+(?=\.log)|(?:[.-]\d[\d-]*)?(?:\.gz)?$", "", name))


def _known(cluster: Cluster, name: str) -> str | None:
    host = cluster.directory.find(canonical(name))
    return host.name if host else None


def sighting(cluster: Cluster, log: Log, group: LogGroup | LogError) -> Sighting:
    """Gives a group of lines its host. In a live log that is the log's own, whatever name the lines have."""
    named = None if log.live or not group["host"] else _known(cluster, group["host"]) or group["host"]
    counted = group["program"], group["count"], group["spells"], group["sample"]
    return Sighting(
        log,
        named or log.host,
        *counted,
        until=group.get("until"),
        bursts=group.get("bursts"),
        is_yearless=group.get("yearless", False),
    )


def of(cluster: Cluster, logs: list[Log]) -> dict[str, list[Sighting]]:
    found: dict[str, list[Sighting]] = {}
    for signature, seen in _all(cluster, logs):
        seen.fatal = signature.fatal
        found.setdefault(signature.id, []).append(seen)
    for name, every in found.items():
        given = [seen for seen in every if not seen.log.live]
        found[name] = [s for s in every if not (s.log.live and any(_same_lines(s, other) for other in given))]
    return found


def _all(cluster: Cluster, logs: list[Log]) -> Iterator[tuple[Signature, Sighting]]:
    for log in logs:
        for group in log.summary["groups"]:
            seen = sighting(cluster, log, group)
            seen.address, seen.detail = group.get("address"), group.get("detail")
            # A snapshot from a later version can hold a signature that this one does not know.
            if signature := SIGNATURES.get(refining.signature_of(cluster, group, is_live=log.live)):
                yield signature, seen


def _same_lines(live: Sighting, given: Sighting) -> bool:
    """Whether a log that was given with a snapshot holds what the audit had counted already."""
    alike = (live.address, live.detail) == (given.address, given.detail) and given.host in (None, live.host)
    timed = alike and live.spells and given.spells
    return bool(timed and live.spells[0][0] <= given.spells[-1][1] + 1 and given.spells[0][0] <= live.spells[-1][1] + 1)

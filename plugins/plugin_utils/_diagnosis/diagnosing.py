"""From log summaries to ranked diagnoses. docs/logs.md explains them, and docs/formats.md lists their fields."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ...module_utils._formats.addresses import parse_target
from .._judging import Judgement
from .._model.cluster import Cluster
from .._snapshot import Snapshot
from .._words import listing
from . import endings, sightings, tallies
from .ranking import Diagnosis, ranked
from .sightings import Sighting, spells_of
from .signatures import SIGNATURES, Depth, Signature
from .weighing import CLEARED, CONFIRMED, Candidate, Scales

#: A new cluster's first member campaigns until the second has started, and a learner takes a moment to catch up.
_PASSING_SECONDS = 30
_LASTING_SECONDS = 120
_FEWEST_ELECTIONS = 3
_MOST_UNMATCHED = 10


def diagnose(snapshot: Snapshot, cluster: Cluster, judgement: Judgement) -> dict[str, Any]:
    """The part of a report that comes from logs."""
    logs, scales = sightings.logs_of(snapshot, cluster), Scales(cluster, judgement)
    seen = sightings.of(cluster, logs)
    endings.mark(seen)
    diagnoses = [_diagnosis(SIGNATURES[name], seen, cluster, scales) for name in seen]
    roots = {finding.id for finding in judgement.findings if not finding.caused_by}
    return {
        "diagnoses": ranked(diagnoses, seen, roots),
        "unmatched_errors": _unmatched(cluster, logs),
        "logs": [tallies.of_log(log) for log in logs],
    }


def _diagnosis(signature: Signature, every: dict[str, list[Sighting]], cluster: Cluster, scales: Scales) -> Diagnosis:
    seen = every[signature.id]
    routine = signature.depth is Depth.ROUTINE or _is_passing(signature, seen)
    candidates = [] if routine else [scales.weigh(signature, rule, seen) for rule in signature.candidates]
    status = "harmless" if routine else _status(candidates)
    tally, meaning = tallies.of(cluster, seen), signature.meaning
    if "etcd-no-quorum" in signature.candidates and not routine and (peers := _lost_peers(cluster, every)):
        meaning += f" Its peers at {listing(peers)} cannot be reached."
    return {
        "signature": signature.id,
        "title": signature.title,
        "meaning": meaning,
        "status": status,
        "harmless": routine or signature.harmless,
        **tally,
        "affects_verdict": status == "suspected" and not tally["stopped"] and _persists(cluster, seen),
        "causes": [candidate.rule for candidate in candidates if candidate.state != CLEARED],
        "confirmed": [candidate.rule for candidate in candidates if candidate.state == CONFIRMED],
        "candidates": [asdict(candidate) for candidate in candidates],
        "follows": None,
        "baseline": None,
    }


def _status(candidates: list[Candidate]) -> str:
    states = {candidate.state for candidate in candidates}
    if not states:
        return "consequence"
    return "confirmed" if CONFIRMED in states else "cleared" if states == {CLEARED} else "suspected"


def _persists(cluster: Cluster, seen: list[Sighting]) -> bool:
    """Someone who hands in a log has a reason. On a live host, a few lines or the burst of a restart are no fault."""
    going = [one for one in seen if not one.stopped]
    spells, fewest = spells_of(going), cluster.limits.log_frequent_lines
    steady = any(end - start >= _LASTING_SECONDS and count >= fewest for start, end, count in spells[-1:])
    return steady or len(spells) >= fewest or not all(one.log.live for one in going)


def _is_passing(signature: Signature, seen: list[Sighting]) -> bool:
    """Whether it is what healthy clusters print for a moment."""
    spells = spells_of(seen)
    brief = len(spells) < _FEWEST_ELECTIONS and all(end - start <= _PASSING_SECONDS for start, end, _ in spells)
    if signature.id == "etcd-learner-behind":
        return brief and not any("error execution phase" in one.sample for one in seen)
    few = signature.id == "etcd-elections" and max(one.count for one in seen) < _FEWEST_ELECTIONS
    return brief and (few or (signature.depth is Depth.ETCD and all(one.ended for one in seen)))


def _lost_peers(cluster: Cluster, every: dict[str, list[Sighting]]) -> list[str]:
    peers = every.get("etcd-peer-unreachable", [])
    addresses = [seen.address for seen in [one for one in peers if not one.stopped] or peers if seen.address]
    machines = [(address, cluster.directory.find(parse_target(address).host)) for address in sorted(addresses)]
    return [f"{address} ({host.name})" if host and host.name else address for address, host in machines]


def _unmatched(cluster: Cluster, logs: list[sightings.Log]) -> list[dict[str, Any]]:
    alike: dict[tuple[str | None, str], list[Sighting]] = {}
    for log in logs:
        for group in log.summary["errors"]:
            alike.setdefault((group["program"], group["kind"]), []).append(sightings.sighting(cluster, log, group))
    frequent = [seen for seen in alike.values() if sum(one.count for one in seen) >= cluster.limits.log_frequent_lines]
    frequent.sort(key=lambda seen: -sum(one.count for one in seen))
    return [tallies.of(cluster, seen) for seen in frequent[:_MOST_UNMATCHED]]

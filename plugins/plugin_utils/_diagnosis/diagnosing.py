"""From log summaries to ranked diagnoses. docs/logs.md explains them, and docs/formats.md lists their fields."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from typing import Any

from ...module_utils._formats.addresses import parse_target
from ...module_utils._logs import times
from .._judging import Judgement
from .._model.cluster import Cluster
from .._snapshot import Snapshot
from .._words import listing
from . import endings, sightings, tallies
from .sightings import Sighting
from .signatures import SIGNATURES, Depth, Signature
from .weighing import CLEARED, CONFIRMED, Scales

Diagnosis = dict[str, Any]

FAULTS = ("confirmed", "suspected")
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
        "diagnoses": _ranked(diagnoses, seen, roots),
        "unmatched_errors": _unmatched(cluster, logs),
        "logs": [tallies.of_log(log) for log in logs],
    }


def _diagnosis(signature: Signature, every: dict[str, list[Sighting]], cluster: Cluster, scales: Scales) -> Diagnosis:
    seen = every[signature.id]
    routine = signature.depth is Depth.ROUTINE or _is_passing(signature, seen)
    candidates = [] if routine else [scales.weigh(signature, rule, seen) for rule in signature.candidates]
    states = {candidate.state for candidate in candidates}
    status = "confirmed" if CONFIRMED in states else "cleared" if states == {CLEARED} else "suspected"
    tally, meaning = tallies.of(cluster, seen), signature.meaning
    if "etcd-no-quorum" in signature.candidates and not routine and (peers := _lost_peers(cluster, every)):
        meaning += f" Its peers at {listing(peers)} cannot be reached."
    return {
        "signature": signature.id,
        "title": signature.title,
        "meaning": meaning,
        "status": "harmless" if routine else status if candidates else "consequence",
        "harmless": routine or signature.harmless,
        **tally,
        "affects_verdict": bool(candidates)
        and status == "suspected"
        and not tally["stopped"]
        and _persists(cluster, seen),
        "causes": [candidate.rule for candidate in candidates if candidate.state != CLEARED],
        "confirmed": [candidate.rule for candidate in candidates if candidate.state == CONFIRMED],
        "candidates": [asdict(candidate) for candidate in candidates],
        "follows": None,
        "baseline": None,
    }


def _persists(cluster: Cluster, seen: list[Sighting]) -> bool:
    """Someone who hands in a log has a reason. On a live host, a few lines or the burst of a restart are no fault."""
    going = [one for one in seen if not one.stopped]
    spells, fewest = times.merged([spell for one in going for spell in one.spells]), cluster.limits.log_frequent_lines
    steady = any(end - start >= _LASTING_SECONDS and count >= fewest for start, end, count in spells[-1:])
    return steady or len(spells) >= fewest or not all(one.log.live for one in going)


def _is_passing(signature: Signature, seen: list[Sighting]) -> bool:
    """Whether it is what healthy clusters print for a moment."""
    spells = times.merged([spell for one in seen for spell in one.spells])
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


def _overlap(cause: list[Sighting], effect: list[Sighting]) -> bool:
    """With the effect's latest spell. Lines with no time may be from any time."""
    mine, theirs = (times.merged([spell for seen in side for spell in seen.spells]) for side in (cause, effect))
    near = (a[0] <= b[1] + _PASSING_SECONDS and b[0] <= a[1] + times.GAP for a in mine for b in theirs[-1:])
    return not mine or not theirs or any(near)


def _ranked(diagnoses: list[Diagnosis], seen: dict[str, list[Sighting]], roots: set[str]) -> list[Diagnosis]:
    """Faults first: those that a root cause confirms, then the nearest to a cause. Loudness does not count."""

    def depth(diagnosis: Diagnosis) -> Depth:
        return Depth.ROUTINE if diagnosis["status"] == "harmless" else SIGNATURES[diagnosis["signature"]].depth

    def nearness(diagnosis: Diagnosis) -> tuple[Any, ...]:
        name = diagnosis["signature"]
        return depth(diagnosis), not diagnosis["confirmed"], list(SIGNATURES).index(name)

    ordered = sorted(diagnoses, key=nearness)
    proven = {d["signature"] for d in ordered for c in d["candidates"] if not roots.isdisjoint(c["findings"])}
    for effect in ordered:
        causes = (
            cause["signature"]
            for cause in sorted(ordered, key=lambda cause: bool(cause["stopped"]))
            if cause["status"] in FAULTS and depth(cause) < depth(effect) < Depth.ROUTINE
            if SIGNATURES[cause["signature"]].leads_to <= depth(effect)
            if _overlap(seen[cause["signature"]], seen[effect["signature"]])
        )
        effect["follows"] = (
            None if effect["signature"] in proven or effect["status"] == "cleared" else next(causes, None)
        )
    lasting = Counter(effect["follows"] for effect in ordered if not effect["stopped"])

    def tier(diagnosis: Diagnosis) -> tuple[bool, ...]:
        over = bool(diagnosis["stopped"]) and not lasting[diagnosis["signature"]]
        status, unproven = diagnosis["status"], diagnosis["signature"] not in proven
        return status == "harmless", status not in FAULTS, over, diagnosis["harmless"], unproven

    return sorted(ordered, key=tier)


def _unmatched(cluster: Cluster, logs: list[sightings.Log]) -> list[dict[str, Any]]:
    alike: dict[tuple[str | None, str], list[Sighting]] = {}
    for log in logs:
        for group in log.summary["errors"]:
            alike.setdefault((group["program"], group["kind"]), []).append(sightings.sighting(cluster, log, group))
    frequent = [seen for seen in alike.values() if sum(one.count for one in seen) >= cluster.limits.log_frequent_lines]
    frequent.sort(key=lambda seen: -sum(one.count for one in seen))
    return [tallies.of(cluster, seen) for seen in frequent[:_MOST_UNMATCHED]]

"""Judging the cluster as if the proposed files were in place, and comparing that with how it is."""

from __future__ import annotations

import copy
from typing import NamedTuple

from ...module_utils._records.snapshot import Snapshot
from .._audit import auditing
from .._audit.auditing import Audit
from .._audit.settings import Settings
from .._findings import baselines
from .._findings.baselines import NEW, UNCHANGED
from .._findings.finding import NotChecked
from .._findings.report import Report, log_faults
from .._fixes.originals import Sources
from .._model.cluster import Cluster
from .._platforms import building
from . import traffic
from .placing import Placed, Placer
from .proposal import Proposal
from .restarting import Restart

#: These say that a program is down now. Its new files may change their wording, and cannot be their cause.
_OF_THE_PRESENT = ("api-not-ready", "etcd-member-unhealthy", "leader-candidate-down", "lb-not-running")


class WhatIf(NamedTuple):
    audit: Audit
    #: These two describe a cluster that does not exist, and are never stored.
    snapshot: Snapshot
    sources: Sources


def evaluate(real: Snapshot, settings: Settings, proposal: Proposal, sources: Sources) -> WhatIf:
    present, snapshot = auditing.evaluate(real, settings), copy.deepcopy(real)
    placer = Placer(snapshot, proposal, sources)
    placed = {host: placer.place(host) for host in sorted(proposal.files)}
    gaps = [gap for one in placed.values() for gap in one.gaps]
    if present.cluster.live and any(one.changed or one.affected for one in placed.values()):
        gaps += _put_in_force(present.cluster, snapshot, placed)
    audit = auditing.evaluate(snapshot, settings)
    report = audit.report
    if present.report["survivability"]["serving"] and report["survivability"]["serving"] is None:
        gaps.append(NotChecked("proposed", None, "it is no longer known whether every client reaches the API", True))
    report["not_checked"] = [*(gap.entry() for gap in dict.fromkeys(gaps)), *report["not_checked"]]
    _compare(report, present.report)
    report["proposal"] = {
        "files": [entry for one in placed.values() for entry in one.entries],
        "ignored": proposal.ignored,
        "present_verdict": present.report["verdict"],
        "not_checked": [
            gap for gap in report["not_checked"] if gap["incomplete"] and gap not in present.report["not_checked"]
        ],
        "unproved": _no_longer_proved(report, present.report),
        "stops_serving": report["survivability"]["serving"] is False
        and present.report["survivability"]["serving"] is not False,
    }
    report["verdict"] = auditing.verdict(report)
    replaced = {(host, path) for host, one in placed.items() for path in one.changed}
    return WhatIf(audit, snapshot, {key: source for key, source in sources.items() if key not in replaced})


def _put_in_force(before: Cluster, snapshot: Snapshot, placed: dict[str, Placed]) -> list[NotChecked]:
    after = building.build(snapshot, before.limits)
    gaps = [gap for host, one in placed.items() for gap in Restart(before, after, host, one).apply()]
    gaps += traffic.move_vips(before, building.build(snapshot, before.limits))
    after = building.build(snapshot, before.limits)
    traffic.forget_checks(before, after)
    return [*gaps, *traffic.reroute(before, after)]


def _compare(report: Report, present: Report) -> None:
    comparison = report["baseline"] = baselines.compare(report, present, only_new=True)
    for finding in report["findings"]:
        for gone in (comparison["fixed"], comparison["not_checked"]):
            twins = [old for old in gone if (old["rule"], old["host"]) == (finding["rule"], finding["host"])]
            if twins and finding["rule"] in _OF_THE_PRESENT and finding["baseline"] == NEW:
                gone.remove(twins[0])
                finding["baseline"] = UNCHANGED
                comparison["new"] -= 1
                comparison["unchanged"] += 1
    for lines in log_faults(report):
        if lines["baseline"] == NEW:  # the finding that explains these lines would be gone
            lines["affects_verdict"], lines["baseline"] = False, None


def _no_longer_proved(report: Report, present: Report) -> list[str]:
    """The hosts that can still be lost, if links work that nobody has tried with the proposed files."""
    was = present["survivability"]["hosts"]
    return [
        host
        for host, now in report["survivability"]["hosts"].items()
        if now["survives"] and any(link not in was.get(host, now)["unproved"] for link in now["unproved"])
    ]

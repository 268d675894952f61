"""From a snapshot to a report. `audit` and `analyze` differ only in where the snapshot comes from."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from ...module_utils._records.joining import Foresight
from ...module_utils._records.snapshot import Snapshot
from .._common.errors import QuorateError
from .._common.words import count, listing
from .._diagnosis import diagnosing
from .._findings import baselines, waiving
from .._findings.finding import CRITICAL, SEVERITIES, WARNING, NotChecked
from .._findings.report import KIND, SCHEMA, LogResults, Report, log_faults
from .._findings.rule import Rule
from .._model import candidates
from .._model.cluster import Cluster
from .._platforms import building
from .._rules import catalog, judging
from .._survival import assessment
from .settings import Settings

_GIVE = "Give the API's load balancer configuration, /etc/kubernetes/manifests, or the log of the program that fails"


class Audit(NamedTuple):
    cluster: Cluster
    judgement: judging.Judgement
    report: Report


def evaluate(snapshot: Snapshot, settings: Settings) -> Audit:
    try:
        cluster = building.build(snapshot, settings.thresholds)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise QuorateError(f"the snapshot is damaged: its evidence has an unexpected shape ({error!r})") from error
    rules = catalog.PREFLIGHT if candidates.of(cluster) else catalog.AUDIT
    foresight = candidates.foresight(cluster)
    if foresight.get("playbook") == "recover_quorum":
        rules = catalog.BEFORE_A_RECOVERY
    judgement = judging.judge(cluster, rules)
    if foresight:
        _excuse(judgement, foresight)
    if not settings.may_be_gone:
        _require_control_plane(cluster)
    for entry in reversed(snapshot.get("inputs", [])):
        if entry["status"] == "unreadable":
            judgement.not_checked.insert(0, NotChecked("*", entry["host"], f"{entry['path']}: {entry['detail']}", True))
    waivers = waiving.apply(settings.waivers, judgement.findings, cluster.now)
    survivability = assessment.assess(cluster, judgement)
    from_logs = _diagnose(snapshot, cluster, judgement)
    if not (cluster.live or log_faults(from_logs) or _has_judged(judgement, rules)) and (reason := _no_proof(snapshot)):
        judgement.not_checked.insert(0, NotChecked("*", None, reason, incomplete=True))
    counts = Counter(finding.severity for finding in judgement.findings if not finding.waived)
    report: Report = {
        "kind": KIND,
        "schema": SCHEMA,
        "verdict": "",
        "fail_on": settings.fail_on,
        "cluster": str(snapshot["cluster"]) if snapshot.get("cluster") else None,
        "source": snapshot["source"],
        "platform": cluster.platform or next((view.cluster.platform for view in cluster.views), None),
        "judged_at": snapshot["collected_at"],
        "counts": {severity: counts[severity] for severity in SEVERITIES},
        "hosts": {host.name: {"roles": cluster.roles(host), "read": host.read} for host in cluster.hosts if host.name},
        "survivability": survivability,
        "rules": [rule.id for rule in rules],
        "findings": [finding.entry() for finding in judgement.findings],
        "diagnoses": from_logs["diagnoses"],
        "unmatched_errors": from_logs["unmatched_errors"],
        "logs": from_logs["logs"],
        "not_checked": [gap.entry() for gap in judgement.not_checked],
        "waivers": waivers,
        "inputs": snapshot.get("inputs", []),
        "baseline": None,
    }
    report["verdict"] = verdict(report)
    if settings.baseline:
        report["baseline"] = baselines.compare(report, settings.baseline, only_new=settings.fail_on_new)
    return Audit(cluster, judgement, report)


def verdict(report: Report) -> str:
    if report["counts"][CRITICAL]:
        return "fail"
    if any(entry["incomplete"] for entry in report["not_checked"]):
        return "incomplete"
    return "warn" if report["counts"][WARNING] or log_faults(report) else "pass"


def _has_judged(judgement: judging.Judgement, rules: list[Rule]) -> bool:
    """Whether any rule had something to look at, or says already why the run is incomplete."""
    idle = {entry.rule for entry in judgement.not_checked if not entry.host}
    has_applied = any(rule.needs and rule.id not in idle for rule in rules)
    return has_applied or bool(judgement.findings) or any(entry.incomplete for entry in judgement.not_checked)


def _no_proof(snapshot: Snapshot) -> str | None:
    """Why input that no rule applies to is no ground for a pass. Logs are, if every line was read as a log's."""
    if not snapshot.get("logs"):
        return f"no rule can judge these files alone. {_GIVE}"
    if foreign := sum(log.get("foreign_lines", 0) for log in snapshot["logs"]):
        return f"no known fault was found, and {count(foreign, 'line')} could not be read as a log's. {_GIVE}"
    return None


def _excuse(judgement: judging.Judgement, foresight: Foresight) -> None:
    """Waives what the playbook repairs before its join, and drops the gaps of the hosts that it removes."""
    for finding in judgement.findings:
        for excuse in foresight["excused"]:
            is_there = excuse["host"] in (None, finding.host) and excuse["file"] in (None, finding.file)
            if is_there and excuse["rule"] in ("*", finding.rule):
                finding.waived = excuse["reason"]
    judgement.not_checked = [entry for entry in judgement.not_checked if entry.host not in foresight["leaving"]]


def _diagnose(snapshot: Snapshot, cluster: Cluster, judgement: judging.Judgement) -> LogResults:
    try:
        found = diagnosing.diagnose(snapshot, cluster, judgement)
    except Exception as error:  # noqa: BLE001 - as for a rule: the findings still stand
        reason = f"the diagnosis crashed with {type(error).__name__}; the snapshot is damaged, or this is a bug"
        judgement.not_checked.insert(0, NotChecked("logs", None, reason, incomplete=True))
        return {"diagnoses": [], "unmatched_errors": [], "logs": []}
    judgement.not_checked += [
        NotChecked("logs", log["host"], f"{log['path']}: {note}", incomplete=False)
        for log in found["logs"]
        for note in log["notes"]
    ]
    return found


def _require_control_plane(cluster: Cluster) -> None:
    """Refuses an inventory that has no control plane. That is certain only if every host was read in full."""
    unsure = any(
        not host.read or host.evidence.get("gaps") or any("problem" in file for file in host.files.records.values())
        for host in cluster.hosts
    )
    if cluster.live and not (
        cluster.openshift or cluster.apiservers or cluster.etcd.members or candidates.of(cluster) or unsure
    ):
        raise QuorateError(
            f"there is no control plane in this inventory: no kube-apiserver or etcd runs or is configured on "
            f"{listing(cluster.hosts)}. Check the inventory and quorate_hosts."
        )

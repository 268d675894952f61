"""Which findings fail a run."""

from __future__ import annotations

from .._common.words import count, listing
from .baselines import UNCHANGED
from .finding import CRITICAL, WARNING
from .report import Diagnosis, FindingEntry, NotCheckedEntry, Report, UnmatchedError, log_faults


def is_excused(report: Report, entry: FindingEntry | Diagnosis | UnmatchedError) -> bool:
    """Whether the entry is waived, or was in the baseline when only new ones count."""
    only_new = report["baseline"] and report["baseline"]["only_new"]
    return bool(entry.get("waived") or (only_new and entry["baseline"] == UNCHANGED))


def gaps(report: Report) -> list[NotCheckedEntry]:
    """The gaps that fail a run. With a proposal, those that the cluster has without it do not."""
    if "proposal" in report:
        return report["proposal"]["not_checked"]
    return [entry for entry in report["not_checked"] if entry["incomplete"]]


def rejections(report: Report) -> str | None:
    """What programs have said against proposed files."""
    names: dict[str | None, list[str]] = {}
    for entry in report["proposal"]["files"] if "proposal" in report else []:
        if entry["test"] == "rejected":
            names.setdefault(entry["detail"], []).append(entry["host"] + entry["path"])
    return " ".join(f"Rejected: {listing(files)}: {said}" for said, files in names.items()) or None


def losses(report: Report) -> str | None:
    """The answers that a proposal turns into a no. A waiver for a finding that it brings accepts them."""
    if "proposal" not in report or not report["baseline"]:
        return None
    if any(finding["waived"] and finding["baseline"] != UNCHANGED for finding in report["findings"]):
        return None
    if report["proposal"]["stops_serving"]:
        return "With the proposal, the API would stop serving some or all of its clients."
    for field, words in (("survives", "could no longer be lost"), ("returns", "would not return from a reboot")):
        answers = (answer for answer in report["baseline"]["answers"] if answer["field"] == field)
        if hosts := [answer["host"] for answer in answers if answer["now"] is False]:
            return f"With the proposal, {listing(hosts)} {words}."
    return None


def failure(report: Report, fail_on: str) -> str | None:
    """Why the run should fail, if it should."""
    if fail_on == "never":
        return None
    return rejections(report) or _counted(report, CRITICAL) or losses(report) or _lesser(report, fail_on)


def _counted(report: Report, severity: str) -> str | None:
    found = [one for one in report["findings"] if one["severity"] == severity and not is_excused(report, one)]
    subject = "proposal" if "proposal" in report else "audit"
    return f"The {subject} has {count(len(found), f'{_new(report)}{severity} finding')}." if found else None


def _new(report: Report) -> str:
    return "new " if report["baseline"] and report["baseline"]["only_new"] else ""


def _lesser(report: Report, fail_on: str) -> str | None:
    if gaps(report):
        return "The audit is incomplete: see what was not checked."
    if fail_on == CRITICAL:
        return None
    if warnings := _counted(report, WARNING):
        return warnings
    suspected = [d for d in log_faults(report) if not is_excused(report, d)]
    return f"The logs point to {count(len(suspected), f'{_new(report)}fault')}." if suspected else None

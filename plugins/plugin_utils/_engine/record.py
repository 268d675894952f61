"""remediation.json: what a run planned and did, and the audit before and after. docs/formats.md describes it."""

from __future__ import annotations

import secrets
import time
from fnmatch import fnmatchcase
from pathlib import Path

from .._common.errors import QuorateError
from .._common.words import count
from .._findings.report import FindingEntry, Report
from .._reports import files, recording, repair
from .._reports.remediation import KIND, SCHEMA, Remediation, StepEntry
from .run import Run
from .steps import DONE, WAITING, Step


def show_plan(run: Run) -> None:
    run.shown = describe(run, None)
    run.controller.show(f"\n{repair.plan(run.shown, with_diffs=run.variables.diff)}\n")


def write(run: Run) -> None:
    """Write the record and the last audit's reports, and show the outcome."""
    folder, snapshot, report = run.variables.report_folder, run.spool.snapshot(), None
    if not run.failure and not run.variables.check:
        for name in run.plan.removes:
            snapshot["hosts"].pop(name, None)
    try:
        report = recording.record(snapshot, run.settings, folder, drills=run.drills)[0]
    except QuorateError as error:
        run.failure = run.failure or str(error)
    described = describe(run, report)
    path = _store(folder, described)
    run.controller.show(f"\n{repair.outcome(described, str(path), run.shown)}\n")
    run.failure = described["failure"] or ""
    run.result = {"run": run.id, "record": str(path)}
    if report:
        run.result |= {"verdict": report["verdict"], "counts": report["counts"], "report": str(folder / "report.json")}


def _store(folder: Path, described: Remediation) -> Path:
    """In a folder of its own, since one play may make many runs. The newest is also beside the reports."""
    name = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{described['playbook']}-{secrets.token_hex(2)}"
    path = folder / "records" / name / "remediation.json"
    files.prepare(path.parent.parent)
    files.prepare(path.parent)
    files.write_json(path, described)
    files.write_json(folder / path.name, described)
    return path


def describe(run: Run, after: Report | None) -> Remediation:
    """Before the run has ended, or where it could read no cluster, there is no `after`."""
    plan, before = run.plan, run.before
    has_acted = run.has_settled or any(step.state in (DONE, WAITING) for step in run.steps)
    reversible = [run.id, *run.cut_off] if any(step.can_be_undone for step in run.steps) else run.cut_off
    described: Remediation = {
        "kind": KIND,
        "schema": SCHEMA,
        "run": run.id,
        "playbook": run.playbook,
        "check_mode": run.only_plans,
        "summary": [*plan.summary, f"{plan.unconfirmed}."] if plan.unconfirmed else list(plan.summary),
        "failure": _failure(run),
        "steps": list(map(_entry, run.steps)),
        "held": [{"findings": held.findings, "reason": held.reason, "unsafe": held.unsafe} for held in plan.held],
        "notes": list(run.notes),
        "rollback": reversible if plan.offers_rollback else [],
        "fixed": [one for one in before["findings"] if _is_gone(one, after)] if before and after and has_acted else [],
        "open": after["findings"] if after else [],
        "survivability": {
            "before": before["survivability"] if before else None,
            "after": after["survivability"] if after else None,
        },
    }
    if run.drills is not None:
        described["drills"] = run.drills
    return described


def _entry(step: Step) -> StepEntry:
    return {
        "number": step.number,
        "host": step.host,
        "title": step.title,
        "findings": step.findings,
        "stops": step.stops,
        "stops_api_server": step.stops_api_server,
        "drains": step.drains,
        "diff": step.diff,
        "notes": list(step.notes),
        "state": step.state,
        "reloads": step.reloads,
        "undoes": step.undoes[0] if step.undoes else None,
    }


def _failure(run: Run) -> str | None:
    """Why the work that was asked for is not done."""
    if run.failure or run.variables.check:
        return run.failure or None
    if run.plan.unconfirmed:
        return f"Nothing was {run.plan.withheld}. {run.plan.unconfirmed}"
    unsafe = [held for held in run.plan.held if held.unsafe]
    return f"{count(len(unsafe), 'step')} had to be held back: {unsafe[0].reason}" if unsafe else None


def _identity(finding: FindingEntry) -> tuple[object, ...]:
    """An edit above it changes a finding's line, and so its id."""
    return finding["rule"], finding["host"], finding["file"]


def _is_gone(finding: FindingEntry, after: Report) -> bool:
    """As opposed to not looked at."""
    host = finding["host"]
    if host in after["hosts"] and not after["hosts"][host]["read"]:
        return False
    for gap in after["not_checked"]:
        if (
            gap["incomplete"]
            and (not host or gap["host"] in (None, host))
            and fnmatchcase(finding["rule"], gap["rule"])
        ):
            return False
    return _identity(finding) not in map(_identity, after["findings"])

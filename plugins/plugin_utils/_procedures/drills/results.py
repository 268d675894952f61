"""What came of each drill, for the report. docs/drill.md describes it."""

from __future__ import annotations

from ..._engine.run import Run
from ..._findings.report import DrillResult, Measured
from .planning import Drill


def collect(run: Run) -> None:
    run.drills = [_result(step) for step in run.steps if isinstance(step, Drill)]
    for held in run.plan.held:
        kind, host = held.findings[0]["rule"], held.findings[0]["host"] or ""
        run.drills.append(
            DrillResult(drill=kind, host=host, result="refused", reason=held.reason, predicted=None, measured=None)
        )


def _result(step: Drill) -> DrillResult:
    result, reason = _verdict(step)
    return DrillResult(
        drill=step.kind,
        host=step.host,
        result=result,
        reason=reason,
        predicted={"within": step.within},
        measured=step.measured,
    )


def _verdict(step: Drill) -> tuple[str, str | None]:
    if step.refusal:
        return "refused", step.refusal
    if step.observed and step.observed.over_budget:
        return "over-budget", "more requests failed than the budget allows"
    if not step.measured or not step.ended:
        return "not-run", None
    reason = disagreement(step.measured, step.within) or step.ended.problem
    return "disagrees" if reason else "agrees", reason


def disagreement(measured: Measured, within: float | None) -> str | None:
    after = measured["recovered_after"]
    if not measured["served_afterwards"]:
        return "requests still failed once the host was back"
    if after is None:
        return "requests kept failing while the fault lasted"
    if within is not None and after > within:
        return f"requests failed for {after:g} s, but the prediction was at most {within:g} s"
    return None

"""Which steps of a repair or a rollback are safe enough to plan."""

from __future__ import annotations

from ..._engine import draining, precautions, safety, steps
from ..._engine.steps import Plan, Step
from ..._findings.finding import CRITICAL
from ..._fixes.base import Held, Situation


def vetted(situation: Situation, candidates: list[Step], held: list[Held]) -> Plan:
    """A step that is not safe now stays only if an earlier one may make it so. It is checked again at its turn."""
    cluster, plan = situation.cluster, Plan(held=held)
    critical = {finding.id for finding in situation.judgement.findings if finding.severity == CRITICAL}
    for step in candidates:
        answered = {finding["id"] for earlier in plan.steps for finding in earlier.findings}
        found = safety.obstacle(situation, step, working=steps.is_working(cluster, step), answered=answered)
        helpers = [one for one in plan.steps if one.admits or any(f["id"] in critical for f in one.findings)]
        if found and not any(earlier.stage in found.yields_to for earlier in helpers):
            plan.held.append(Held(step.findings, f"it is not safe now: {found.reason}", unsafe=True))
            continue
        if found:
            step.note(f"runs only if the earlier steps have solved this: {found.reason}")
        draining.plan(cluster, step)
        precautions.decide(situation, step)
        plan.steps.append(step)
    return plan

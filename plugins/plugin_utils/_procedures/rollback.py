"""rollback: take back the steps of a repair, from the hosts' journals."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from ...module_utils._protocol import names, rotation, targets
from .._common.errors import QuorateError, unknown_name
from .._common.words import listing
from .._engine import journals, phases, steps
from .._engine.agenda import Agenda, Audit, Then
from .._engine.journals import Recorded
from .._engine.run import Run
from .._engine.steps import Plan, Step
from .._fixes import cloud
from .._fixes.base import Held, Situation, Stage
from .._model.cluster import Cluster
from . import rotate
from .repairs import vetting


def rollback(_run: Run, *, run_id: str) -> Agenda:
    """Without an id, of the last run that changed a file."""
    return [Audit(), Then(_choose, run_id)]


def _choose(run: Run, run_id: str) -> Agenda:
    """A rotation does not go back by its journal: kubelets have renewed, and tokens were issued, since then."""
    with suppress(QuorateError):  # the phase says what is wrong
        if any(_is_of_rotation(one) for one in _entries(run.situation().cluster, run_id)):
            return [Then(phases.settle_first), Then(rotate.roll_back)]
    return [phases.phase(partial(plan, run_id))]


def _is_of_rotation(recorded: Recorded) -> bool:
    target = targets.load(recorded.entry["subject"])
    is_staged = isinstance(target, rotation.RotateFiles) and target.names
    return bool(is_staged or isinstance(target, (rotation.BeginRotation, rotation.RecordStage)))


def plan(run_id: str, _run: Run, situation: Situation) -> Plan:
    cluster, options = situation.cluster, situation.options
    candidates, held = [], []
    for step in map(_undoing, _entries(cluster, run_id)):
        if step.irreversible:
            held.append(Held(step.findings, f"it is not put back, because {step.irreversible}"))
        elif not options.may_change(step.host):
            held.append(Held(step.findings, f"{step.host} is not among the hosts that this run may change"))
        else:
            candidates.append(step)
    if (stopped := [step.stops for step in candidates if step.stops]) and not options.allow_restarts:
        raise QuorateError(f"putting it back restarts {listing(stopped)}, which needs quorate_allow_restarts")
    candidates.sort(key=lambda step: (-step.stage.value, steps.rank(cluster, step)))
    return vetting.vetted(situation, candidates, held)


def _entries(cluster: Cluster, run_id: str) -> list[Recorded]:
    """The run's steps that are not undone yet, the last first."""
    recorded = [one for one in journals.recorded(cluster) if not one.is_temporary]
    runs = sorted({one.run for one in recorded})
    if not runs:
        raise QuorateError("no host has a backup of any run")
    if not run_id and cluster.unread:
        raise QuorateError(
            f"the last run may have changed only {listing(cluster.unread)}, which cannot be read. "
            f"Name a run with quorate_run. The last run on the other hosts is {runs[-1]}"
        )
    if run_id and run_id not in runs:
        raise unknown_name("quorate_run", run_id, runs)
    own = [one for one in recorded if one.run == (run_id or runs[-1]) and one.entry["state"] != names.UNDONE]
    return sorted(own, key=lambda one: one.entry["name"], reverse=True)


def _undoing(recorded: Recorded) -> Step:
    done, target = recorded.entry["step"], targets.load(recorded.entry["subject"])
    return Step(
        recorded.host,
        f"undo {done['title']}",
        target,
        stage=Stage[done["phase"]],
        findings=done["findings"],
        stops=done["stops"],
        irreversible=done["irreversible"],
        undoes=[recorded.run, recorded.entry["name"]],
        diff=cloud.diff(target, back=True) if isinstance(target, targets.AwsBalancer) else "",
    )

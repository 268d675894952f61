"""A phase of a procedure: from the latest audit to a plan, and from there to its record."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...module_utils._protocol import targets
from .._common.errors import QuorateError
from .._common.words import count, listing, printable
from .._fixes.base import Situation
from . import applying, cloud, journals, locking, record, rehearsing, safety, workloads
from .agenda import Agenda, Audit, Calls, Finally, NewRun, Then
from .calls import Call
from .reading import Read
from .run import Planner, Run
from .steps import Plan, Step


def phase(
    planner: Planner,
    *,
    take: Callable[[Run], Agenda] | None = None,
    before_plan_is_shown: Callable[[Run], None] | None = None,
    before_record: Callable[[Run], None] | None = None,
    playbook: str = "",
) -> Then:
    """The usual phase, as one item. The gate puts its own together from the same parts."""
    return Then(
        _expand,
        [
            NewRun(playbook),
            Then(plan, planner),
            Then(lock),
            Then(rehearse),
            Finally(show_plan, before_plan_is_shown),
            Then(take or take_steps),
            Finally(locking.release),
            Finally(audit_again),
            *([Finally(before_record)] if before_record else []),
            Finally(record.write),
        ],
    )


def _expand(_run: Run, agenda: Agenda) -> Agenda:
    """So that a phase that never begins is never cleaned up after."""
    return agenda


def plan(run: Run, planner: Planner) -> None:
    """Make the plan from the latest evidence, and note what each host's files were."""
    cloud.read(run)
    cluster, judgement, run.before = run.audit()
    safety.require_readable(cluster, needs_control_plane=not run.procedure.works_without_api)
    run.planner, run.plan = planner, planner(run, Situation(cluster, judgement, run.variables.options))
    _number(run)
    for host in cluster.hosts:
        files = host.evidence.get("files", {})
        run.digests[host.key] = {path: file["digest"] for path, file in files.items() if "digest" in file}
    if cluster.unread:
        run.note(f"{listing(cluster.unread)} could not be reached, and nothing is changed there.")


def _number(run: Run) -> None:
    for number, step in enumerate(run.steps, start=1):
        step.number = number


def settle_first(run: Run) -> Agenda:
    """For a procedure that needs a healthy cluster. What a dead run has stopped or drained would make it refuse."""
    if run.variables.check:
        return []
    cluster = run.situation().cluster
    if not (left := {entry.host for entry in journals.unfinished(run, cluster)}):
        return []
    nodes = [(host.key, host.node["name"]) for host in cluster.apiservers if host.key in left and host.node]
    waits = Calls("Wait for the nodes that it left", [journals.AwaitNode(*node) for node in nodes])
    return [Then(plan, _nothing), Then(lock), Finally(locking.release), waits, Audit(), Then(_tell_what_was_settled)]


def _nothing(_run: Run, _situation: Situation) -> Plan:
    return Plan()


def _tell_what_was_settled(run: Run) -> None:
    for note in run.notes:
        run.controller.show(printable(note))


def lock(run: Run) -> Agenda:
    """Lock every host that matters, if there is anything to do, and finish what a dead run has left."""
    cluster = run.situation().cluster
    unfinished = journals.unfinished(run, cluster)
    if unfinished and run.only_plans:
        run.note(f"Run {unfinished[0].run} is under way, or was cut off. A real run finishes it first.")
    if run.only_plans or not (run.steps or unfinished):
        return []
    involved = {*(step.host for step in run.steps), *(entry.host for entry in unfinished), *safety.carrying(cluster)}
    hosts = sorted((host for host in cluster.hosts if host.key in involved), key=lambda host: sorted(host.addresses))
    return [*locking.take(run, [host.key for host in hosts]), Then(_settle)]


def _settle(run: Run) -> Agenda:
    """A dead run's step may have gone on while this one waited, so everything is read and planned again."""
    cluster = run.situation().cluster
    dead = {holder.run for holder in run.locks.holders.values()}
    dead |= {entry.run for entry in journals.unfinished(run, cluster)}
    if not dead or not run.planner:
        return []
    run.needs_audit = True
    run.cut_off = sorted(dead & journals.reversible_runs(cluster), reverse=True)
    hosts = run.locks.wanted
    calls: list[Call] = [*map(journals.Settle, hosts), *map(journals.UndoTemporary, hosts), *map(Read, hosts)]
    return [Calls("Finish what an earlier run left", calls), Then(plan, run.planner)]


def rehearse(run: Run, more: Sequence[Call] = ()) -> Agenda:
    """Try every step on its host, writing nothing."""
    calls = rehearsing.calls(run)
    if not run.only_plans and (strangers := [call.host for call in calls if call.host not in run.locks.held]):
        raise QuorateError(f"{listing(strangers)} changed while this run waited; run it again")
    evictions = (step.eviction for step in run.steps if step.eviction and step.eviction.is_rehearsed)
    drains = [workloads.RehearseDrain(eviction.api_host, eviction.nodes) for eviction in evictions]
    return [Calls("Rehearse every step, writing nothing", [*cloud.rehearsals(run), *calls, *drains, *more])]


def _is_needless(step: Step) -> bool:
    """For these targets only the rehearsal tells, since the audit does not have all of their texts."""
    is_stored = isinstance(step.target, targets.KubeadmConfig) and not step.target.late
    return not step.diff and (is_stored or isinstance(step.target, targets.Reconfigure))


def show_plan(run: Run, finish: Callable[[Run], None] | None = None) -> None:
    """`finish` may add to the steps that are left after the rehearsal."""
    if not run.failure:
        run.plan.steps = [step for step in run.steps if not _is_needless(step)]
        _number(run)
        if finish:
            finish(run)
    if run.steps or not run.failure:
        record.show_plan(run)


def take_steps(run: Run, first: Sequence[Call] = ()) -> Agenda:
    """Each in turn. Before one that stops anything, the cluster is read and checked again."""
    if run.only_plans or not run.steps:
        return []
    run.needs_audit = True
    watched = applying.watched(run)
    calls = list(first)
    changed: list[str] = []
    for step in run.steps:
        evictions = workloads.before(step)
        calls += evictions
        if safety.is_guarded(step):
            calls += applying.check(step, [*watched, *changed])
            changed = []
        calls += [*applying.carry_out(step), *(eviction.cleanup() for eviction in evictions)]
        changed.append(step.host)
    return [Calls(f"Take {count(len(run.steps), 'step')}", calls)]


def audit_again(run: Run) -> Agenda:
    return [Audit(), Finally(cloud.read)] if run.needs_audit else []

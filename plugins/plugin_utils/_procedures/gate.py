"""The maintenance gate: one run lets a host go, and another takes it back. The two share a name, and so the lock."""

from __future__ import annotations

import hashlib
import re

from .._collecting import follow_up
from .._common.errors import QuorateError
from .._common.words import listing
from .._engine import applying, draining, locking, phases, record, safety, workloads
from .._engine.agenda import Agenda, Audit, Calls, Finally, Then
from .._engine.calls import Call
from .._engine.reading import Read
from .._engine.run import Run
from .._model.cluster import Cluster
from .._model.thresholds import number
from .maintenance import planning
from .maintenance.calls import AwaitCluster, CheckHandover, KeepLock, Resume, SayWhatStops

#: After the VIP has moved, this many workers are asked whether they still reach it.
_WITNESSES = 3


def enter(run: Run, *, minutes: object, drain: bool = False, drain_timeout: object = 360) -> Agenda:
    run.id, drain_seconds = run_id(run.variables.host), workloads.drain_seconds(drain, drain_timeout)
    return [
        Audit(),
        Then(phases.plan, planning.entering),
        Then(_lock),
        Then(_rehearse, drain_seconds),
        Finally(phases.show_plan),
        Then(_step_aside, drain_seconds),
        Finally(_keep_lock, _seconds(minutes)),
        Finally(record.write),  # with no audit first: that of a host that has stepped aside would tell nothing
    ]


def leave(run: Run, *, minutes: object) -> Agenda:
    _seconds(minutes)
    run.id, run.resumes = run_id(run.variables.host), True
    return [
        Audit(),
        Then(_inherit_locks),
        Then(phases.plan, planning.leaving),
        Then(_lock),
        Then(phases.rehearse),
        Finally(phases.show_plan),
        Then(_come_back),
        Then(_await_cluster),
        Finally(locking.release),
        Finally(phases.audit_again),
        Finally(record.write),
    ]


def run_id(host: str) -> str:
    """It names a folder on the hosts."""
    plain = re.sub(r"[^\w.-]", "_", host, flags=re.ASCII)[:100]
    if plain != host:
        plain += f"-{hashlib.sha256(host.encode()).hexdigest()[:8]}"
    return locking.MAINTENANCE + plain


def _seconds(minutes: object) -> float:
    if not 1 <= (value := number("quorate_gate_minutes", minutes)) <= 7 * 24 * 60:
        raise QuorateError("quorate_gate_minutes must be from 1 to 10080, which is a week")
    return 60 * value


def _lock(run: Run) -> Agenda:
    """A worker has no step, and passes without the lock."""
    return phases.lock(run) if run.steps else []


def _nodes(run: Run, cluster: Cluster) -> tuple[str, list[str]]:
    """The host whose API server is asked about the batch's Nodes, and their names. None, if there is no such host."""
    hosts = planning.own_hosts(run, cluster)
    api_host = workloads.api_host(cluster, [host.key for host in hosts])
    return api_host, [host.node["name"] for host in hosts if host.node and api_host]


def _rehearse(run: Run, drain_seconds: float) -> Agenda:
    cluster = run.situation().cluster
    api_host, nodes = _nodes(run, cluster)
    if drain_seconds and cluster.nodes is None:
        raise QuorateError("quorate_drain is set, and no API server lists the Nodes")
    call = workloads.RehearseDrain if drain_seconds else SayWhatStops
    return phases.rehearse(run, [call(api_host, nodes)] if nodes else [])


def _step_aside(run: Run, drain_seconds: float) -> Agenda:
    """The host stays drained and cordoned from here until a run finds it back, unless this fails."""
    if run.only_plans:
        return []
    cluster = run.situation().cluster
    api_host, nodes = _nodes(run, cluster)
    evictions = [workloads.Evict(api_host, nodes, drain_seconds)] if drain_seconds and nodes else []
    calls = [*evictions, *(_handover(run, cluster) if run.steps else []), *(one.cleanup() for one in evictions)]
    return [Calls(f"Take {listing(planning.own_hosts(run, cluster))} out of service", calls)]


def _handover(run: Run, cluster: Cluster) -> list[Call]:
    (step,) = run.steps
    carrying = safety.carrying(cluster)
    workers = [host.key for host in cluster.hosts if host.read and host.key not in carrying][:_WITNESSES]
    drains = draining.drains(step)
    return [
        *applying.check(step, applying.watched(run)),
        *drains,
        applying.Apply(step.host, step=step),
        *(Read(host, step=step) for host in (*carrying, *workers)),
        CheckHandover(step.host, step=step),
        Resume(step.host, step=step),
        *(drain.cleanup(only_on_failure=True) for drain in drains),
    ]


def _keep_lock(run: Run, seconds: float) -> Agenda:
    if run.failure:
        return locking.release(run)
    calls = [KeepLock(host, seconds) for host in reversed(run.locks.held)]
    return [Calls("Keep the lock until the host is back", calls)]


def _inherit_locks(run: Run) -> None:
    """Whatever comes of this run, the maintenance is over."""
    cluster = run.situation().cluster
    host = planning.own_hosts(run, cluster)[0]
    if not run.only_plans and (not host.read or planning.took_part(run, cluster, host)):
        run.locks.inherited = safety.carrying(cluster)


def _come_back(run: Run) -> Agenda:
    if run.only_plans or not run.steps:
        return []
    run.needs_audit = True
    (step,) = run.steps
    calls = [applying.Apply(step.host, step=step), *(draining.Undrain(host, step=step) for host in step.drains)]
    return [Calls(f"Put {step.host} back into service", calls)]


def _await_cluster(run: Run) -> Agenda:
    if run.only_plans:
        return []
    if not (surveyor := follow_up.surveyor(run.spool.notes_around(run.variables.host))):
        run.note("No API server could be asked whether the cluster works.")
        return []
    hosts = planning.own_hosts(run, run.situation().cluster)
    calls: list[Call] = [AwaitCluster(surveyor, host.key) for host in hosts]
    if cordoned := [host.node["name"] for host in hosts if host.node and host.node.get("cordoned_by") == "gate"]:
        calls.append(workloads.Uncordon(surveyor, cordoned))
    return [Calls("Wait until the cluster works", calls)]

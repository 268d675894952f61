"""replace_node: remove nodes and add hosts. Each plan follows from how things are, so a cut-off run is run again."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from .._common.errors import QuorateError
from .._common.words import listing
from .._engine import phases, safety, workloads
from .._engine.agenda import Agenda, Audit, Backup, Preflight, Task, Then
from .._engine.run import Run
from .._engine.steps import Plan, Step
from .._fixes.base import Situation
from . import rotate
from .replacement import foresight, joining, leaving, lists, nodes, reliance
from .replacement.nodes import Asked, Request

_PLAYBOOK = "replace_node"


def replace_node(
    _run: Run, *, remove: object, add: object, join: object, drain: bool = False, drain_timeout: object = 360
) -> Agenda:
    asked = replace(Asked.parse(remove, add, join), drain_seconds=workloads.drain_seconds(drain, drain_timeout))
    return [Audit(), Then(replace_nodes, asked), Then(rotate.catch_up)]


def replace_nodes(run: Run, asked: Asked, *, after_recovery: bool = False) -> Agenda:
    """Whatever either phase would refuse is refused here, before anything is changed."""
    situation = run.situation()
    safety.require_readable(situation.cluster)
    plan_clearing(asked, situation)
    plan_joining(asked, situation, is_cleared=False)
    request = nodes.read(situation.cluster, asked)
    joiners = [host.key for host in request.joiners]

    agenda: list[Task | Then] = []
    if request.loses_a_voter:
        agenda.append(Backup())
    if joiners:
        run.spool.put_foresight(foresight.for_replacement(situation.cluster, request, after_recovery=after_recovery))
        agenda.append(Preflight(joiners, fail_on="critical"))
    if agenda:
        agenda.append(Audit())
    if joiners:
        agenda.append(phases.phase(partial(_clear, asked), playbook=_PLAYBOOK))
    if not run.variables.check:
        asked = replace(asked, remove=[leaver.name for leaver in request.late])
        agenda.append(Then(_stop_reading, [name for name in request.dead if name not in asked.remove]))
    return [*agenda, phases.phase(partial(_join, asked, request.dead), playbook=_PLAYBOOK)]


def _clear(asked: Asked, _run: Run, situation: Situation) -> Plan:
    return plan_clearing(asked, situation)


def _stop_reading(run: Run, removed: list[str]) -> None:
    run.spool.drop(removed)


def _join(asked: Asked, dead: list[str], run: Run, situation: Situation) -> Plan:
    return replace(plan_joining(asked, situation, is_cleared=not run.variables.check), removes=dead)


def plan_clearing(asked: Asked, situation: Situation) -> Plan:
    """Bring the images and files, and remove what is in the way of a join."""
    cluster, request = situation.cluster, _request(asked, situation)
    api_host, etcd_host = nodes.through(situation, request)
    steps = [step for host in request.nodes for step in joining.provide(cluster, host, api_host)]
    for leaver in request.early:
        steps += leaving.drained(leaving.steps(cluster, leaver, api_host, etcd_host), leaver, api_host, asked)
    safety.require_permitted(situation, steps)
    return Plan(steps)


def plan_joining(asked: Asked, situation: Situation, *, is_cleared: bool) -> Plan:
    """Join, add to the load balancers, and remove the nodes that still work."""
    cluster, request = situation.cluster, _request(asked, situation)
    api_host, etcd_host = nodes.through(situation, request)
    if request.early and is_cleared:
        raise QuorateError(
            f"{listing(leaver.name for leaver in request.early)} must be removed before the join. "
            "Run the same command again"
        )
    restarts = lists.in_api_servers(situation, request)
    steps = [*joining.members(cluster, request, etcd_host), *lists.in_kubeadm(cluster, request, api_host)]
    for host in request.added:
        if nodes.takes_node(cluster, host):
            steps += joining.node(cluster, host, api_host, request, asked.join)
    steps += restarts.steps
    for leaver in request.late:
        own = leaving.drained(leaving.steps(cluster, leaver, api_host, etcd_host), leaver, api_host, asked)
        if leaver.works:
            own[0].objection = partial(_objection, asked)
        steps += own
    safety.require_permitted(situation, steps)
    return Plan(steps, restarts.held)


def _request(asked: Asked, situation: Situation) -> Request:
    request = nodes.read(situation.cluster, asked)
    reliance.require_none(situation, request)
    return request


def _objection(asked: Asked, situation: Situation, step: Step) -> str | None:
    """Before a node that works begins to leave, the whole plan has to hold still."""
    if reason := safety.objection(situation, step):
        return reason
    try:
        plan_joining(asked, situation, is_cleared=True)
    except QuorateError as error:
        return str(error)
    return None

"""reconfigure: roll out flags, files, names and an endpoint. A run that was cut off is simply run again."""

from __future__ import annotations

from functools import partial

from ...module_utils._formats.addresses import Target, parse_target
from ...module_utils._protocol import targets
from .._common.words import listing
from .._engine import phases, proving, safety
from .._engine.agenda import Agenda, Audit, Calls, Then
from .._engine.run import Run
from .._engine.steps import WAITING, Plan
from .._fixes.base import Situation
from .._model import pki
from .._model.cluster import Cluster
from .._model.kubeadm import Kubeadm
from .._rules import kubeadm_config
from . import readiness
from .reconfiguring import components, endpoint, names, storing
from .reconfiguring.asked import Asked


def reconfigure(_run: Run, *, flags: object, files: object, api_names: object, new_endpoint: object) -> Agenda:
    asked = Asked.parse(flags, files, api_names, new_endpoint)
    phase = phases.phase(partial(plan, asked), take=partial(_take, asked), before_plan_is_shown=_let_the_first_lead)
    return [Audit(), Then(phases.settle_first), phase]


def plan(asked: Asked, run: Run, situation: Situation) -> Plan:
    """kubeadm's configuration comes last, so that it never declares what a node has refused."""
    cluster = situation.cluster
    _require_unowned(cluster, asked)
    readiness.require_healthy(situation)
    config, api_host = readiness.stored_configuration(cluster), readiness.in_order(cluster)[-1]
    target = _endpoint(situation, asked, config)
    wanted = {pki.API_SERVING: list(asked.names)} if asked else names.declared(config)
    if target:
        wanted[pki.API_SERVING].append(target.host)
    steps = names.steps(situation, wanted)
    steps += endpoint.steps(cluster, target, api_host) if target else []
    steps += components.steps(run, situation, asked, config)
    steps += [storing.step(cluster, asked, config)] if asked else []
    safety.require_permitted(situation, steps)
    return Plan(steps, offers_rollback=True)


def _require_unowned(cluster: Cluster, asked: Asked) -> None:
    for component, flags in asked.flags.items():
        for name, value in flags.items():
            readiness.require_unowned(cluster, component, name, "null" if value is None else value)
    if asked.endpoint:
        readiness.require_unowned(cluster, "endpoint", value=str(asked.endpoint))
    readiness.require_unowned(cluster, "names" if asked.names else "files", value=listing(asked.names))


def _endpoint(situation: Situation, asked: Asked, config: Kubeadm) -> Target | None:
    """With no variable, the declared one, if the audit finds that it is not in force."""
    if asked:
        return asked.endpoint
    is_unused = any(
        fault.place == config.endpoint for fault in situation.judgement.faults_of(kubeadm_config.not_in_force)
    )
    return parse_target(config.endpoint.value, 6443)._replace(scheme="") if config.endpoint and is_unused else None


def _let_the_first_lead(run: Run) -> None:
    components.let_the_first_lead(run.situation().cluster, run.steps)


def _take(asked: Asked, run: Run) -> Agenda:
    situation = run.situation()
    cluster, changed = (
        situation.cluster,
        {step.host for step in run.steps if isinstance(step.target, targets.Reconfigure)},
    )
    hosts = [host for host in cluster.apiservers if host.key in changed and not run.only_plans]
    surveys = [proving.SurveyProofs(host.key, readiness.node_of(host)) for host in hosts]
    agenda = [*phases.take_steps(run, first=surveys)]
    target = _endpoint(situation, asked, readiness.stored_configuration(cluster))
    if target and (old := sorted({str(client.target) for client in endpoint.moving(cluster, target)})):
        api_host = readiness.in_order(cluster)[-1]
        searches = [endpoint.FindUsers(host.key, old, host is api_host) for host in cluster.hosts if host.live]
        agenda += [Calls("Look for users of the old endpoint", searches), Then(endpoint.tell, searches)]
    return [*agenda, Then(_require_signatures)]


def _require_signatures(run: Run) -> None:
    if any(step.state == WAITING for step in run.steps):
        run.fail("the certificates wait for the external CA. Sign the requests, and run it again")

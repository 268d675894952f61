"""What a host may do beside a step itself. It is worked out for the plan, and again from the evidence at its turn."""

from __future__ import annotations

from ...module_utils._formats.program import ETCD
from ...module_utils._protocol import targets
from .._fixes.base import Situation
from . import connections, safety, steps
from .steps import Step

_OF_A_MEMBER = (targets.Component, targets.Reconfigure, targets.EtcdMaintenance)


def decide(situation: Situation, step: Step) -> None:
    cluster, target = situation.cluster, step.target
    host = steps.host_named(cluster, step.host)
    if target.meets_back_off:
        has_risk = bool(safety.restart_risk(situation, step, host, "kubelet"))
        step.may_restart_kubelet = situation.options.allow_restarts and not has_risk
    pauses_etcd = isinstance(target, _OF_A_MEMBER) and step.stops == ETCD
    if pauses_etcd and steps.is_working(cluster, step):
        connections.plan_stop(situation, step, host)
    if isinstance(target, targets.Keepalived):
        found = safety.would_be_missed(situation, host, votes=False)
        step.vip_obstacle = found.reason if found else ""
        step.holds_vip = steps.holds_vip(cluster, host)
    if isinstance(target, targets.EnterMaintenance):
        target.api_server = connections.plan_unlisting(situation, step, host)

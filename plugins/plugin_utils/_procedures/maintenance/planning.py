"""The gate's two plans. Each has one step, or none for a host that has no part in the control plane."""

from __future__ import annotations

from ....module_utils._formats.program import API_SERVER, ETCD
from ....module_utils._protocol import names, targets
from ..._common.errors import QuorateError
from ..._common.words import listing
from ..._engine import draining, journals, precautions, safety, steps
from ..._engine.journals import Recorded
from ..._engine.run import Run
from ..._engine.steps import Plan, Step
from ..._fixes import vips
from ..._fixes.base import Situation
from ..._model import failover
from ..._model.cluster import Cluster
from ..._model.hosts import Host
from ..._model.vips import Carrier
from . import checks


def own_hosts(run: Run, cluster: Cluster) -> list[Host]:
    """Those of the play's batch. Only workers go several at a time."""
    names = [run.variables.host, *run.variables.companions]
    if absent := [name for name in names if not any(host.key == name for host in cluster.hosts)]:
        raise QuorateError(f"quorate_hosts leaves out {listing(absent)}")
    if names[1:] and (carrying := [name for name in names if name in safety.carrying(cluster)]):
        raise QuorateError(
            f"the gate lets one host go at a time: give the play `serial: 1`. Only workers may go together, "
            f"and not {listing(carrying)}"
        )
    return [steps.host_named(cluster, name) for name in names]


def entering(run: Run, situation: Situation) -> Plan:
    hosts = own_hosts(run, situation.cluster)
    for host in hosts:
        if reason := checks.objection(situation, host):
            raise QuorateError(f"{host} may not be taken out now: {reason}")
        if warning := checks.warning(situation, host):
            run.note(f"{warning}.")
    if hosts[1:] and (reason := checks.needed_together(situation, hosts)):
        raise QuorateError(f"{listing(hosts)} may not be taken out together: {reason}. Lower `serial`")
    return Plan([stepping_aside(situation, host) for host in hosts if host.key in safety.carrying(situation.cluster)])


def stepping_aside(situation: Situation, host: Host) -> Step:
    cluster = situation.cluster
    own = list(cluster.carriers_on(host))
    movable = [carrier for carrier in own if _can_hand_over(carrier)]
    programs = {
        address: "kube-vip" if carrier.kube_vip else "keepalived"
        for carrier in movable
        for address in vips.in_use(cluster, carrier)
    }
    target = targets.EnterMaintenance(programs, vips.port(cluster), host.node["name"] if host.node else "", [], None)
    step = Step(host.key, "gate: hand over etcd's leadership and the VIP, if it has them", target, objection=_objection)
    if host in cluster.apiservers:
        step.stops = API_SERVER
    elif cluster.etcd.member_on(host):
        step.stops = ETCD
    if own != movable:
        step.note(
            "kube-vip uses BGP or a routing table, or is not a static pod, so its VIP moves only when the host stops"
        )
    for carrier in movable:
        if any(map(carrier.holds, carrier.addresses)) and (rivals := failover.rivals(cluster, carrier)):
            step.note(
                f"{listing(rivals)} have the same priority. If they take the VIP at the same moment, "
                f"clients can lose it for {failover.REANNOUNCED_SECONDS} s"
            )
    draining.plan(cluster, step)
    target.drains = step.drains
    precautions.decide(situation, step)
    return step


def _can_hand_over(carrier: Carrier) -> bool:
    """With routes, every host may have the address, so nothing would show that a peer has taken it."""
    return not carrier.kube_vip or (carrier.layer2 and "kube-vip" in carrier.host.configured)


def _objection(situation: Situation, step: Step) -> str | None:
    return checks.objection(situation, steps.host_named(situation.cluster, step.host))


def leaving(run: Run, situation: Situation) -> Plan:
    cluster = situation.cluster
    host, *_ = hosts = own_hosts(run, cluster)
    if away := next((other for other in hosts if not other.read), None):
        raise QuorateError(f"{away} is not back: {away.evidence['error']}")
    if not took_part(run, cluster, host):
        return Plan()
    left = _left_by_entering(run, cluster)
    drained = [one.host for one in left if one.entry["subject"]["kind"] not in (names.IN_MAINTENANCE, names.UNLISTED)]
    # One that cannot be read fails the run, after the others have had their turn.
    planned = {name for one in left for name in one.entry["subject"].get("drains", [])}
    drained += [balancer.key for balancer in cluster.unread if balancer.key in planned]
    title = "gate: wait until it is back, and put it into rotation"
    return Plan([Step(host.key, title, targets.LeaveMaintenance(), drains=list(dict.fromkeys(drained)))])


def took_part(run: Run, cluster: Cluster, host: Host) -> bool:
    """Whether entering may have locked or changed anything."""
    return host.key in safety.carrying(cluster) or bool(_left_by_entering(run, cluster))


def _left_by_entering(run: Run, cluster: Cluster) -> list[Recorded]:
    return [one for one in journals.recorded(cluster) if one.is_unfinished and one.run == run.id]

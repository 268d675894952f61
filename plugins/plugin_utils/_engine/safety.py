"""What must hold before anything is changed, and before anything is stopped."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ...module_utils._formats import records
from ...module_utils._formats.program import API_SERVER, CONTROL_PLANE, DAEMONS, ETCD
from ...module_utils._probes.reading import BECOME
from ...module_utils._protocol import targets
from ...module_utils._protocol.edits import RemoveManifest, SetFlag
from .._common.errors import QuorateError
from .._common.words import listing
from .._findings.finding import Finding
from .._fixes.backends import unfit
from .._fixes.base import Situation, Stage
from .._model import lineage
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._rules import manifests
from .._survival.assessment import Simulation
from .._survival.damage import Damage
from . import steps
from .steps import Step

#: Stopping one of these is taken to be as bad as losing the host.
_CARRYING = (API_SERVER, ETCD, *DAEMONS, "kube-vip")


class Obstacle(NamedTuple):
    reason: str
    #: Steps of these stages may remove it.
    yields_to: tuple[Stage, ...] = ()


_INSIDE = (Stage.CERTIFICATES, Stage.COMPONENTS)
_ANY = (*_INSIDE, Stage.BALANCERS, Stage.CLIENTS)


def carrying(cluster: Cluster) -> list[str]:
    """The hosts that were read and have a part in the control plane."""
    return [host.key for host in cluster.hosts if host.read and set(cluster.roles(host)) - {"worker"}]


def require_readable(cluster: Cluster, *, needs_control_plane: bool = False) -> None:
    """A host that is out of reach is what a degraded cluster has. One that answers and cannot be read is a mistake."""
    for host in (host for host in cluster.hosts if host.listed):
        reasons = [gap["reason"] for gap in host.evidence.get("gaps", []) if BECOME in gap["reason"]]
        reasons += host.hidden_daemons  # it would be left out of every drain
        if not host.read and not host.evidence.get("unreachable"):
            reasons.append(host.evidence["error"])
        if reasons:
            raise QuorateError(f"{host} could not be read: {reasons[0]}")
    if reason := lineage.mixed(cluster):
        raise QuorateError(reason)
    planes = (*cluster.apiservers, *(member.host for member in cluster.etcd.members))
    if needs_control_plane and not cluster.openshift and not any(host and host.live for host in planes):
        raise QuorateError(f"no control-plane host could be reached. {out_of_reach(cluster)}".rstrip(". "))


def out_of_reach(cluster: Cluster) -> str:
    """The hosts that Ansible could not log in to, with the error of the first. Empty if there are none."""
    away = [host for host in cluster.hosts if host.evidence.get("unreachable")]
    if not away:
        return ""
    return f"Ansible cannot log in to {listing(away)} ({away[0].evidence['error'].removeprefix('unreachable: ')})"


def require_permitted(situation: Situation, planned: list[Step]) -> None:
    if barred := [step.host for step in planned if not situation.options.may_change(step.host)]:
        raise QuorateError(
            f"this run has to change {listing(barred)}, but is limited to other hosts. Leave out --limit"
        )


def is_guarded(step: Step) -> bool:
    """Whether the cluster is read again before the step."""
    return bool(step.objection or step.holds_vip or step.admits) or step.stops in (*CONTROL_PLANE, *_CARRYING)


def objection(situation: Situation, step: Step) -> str | None:
    """Why the step must not be taken now."""
    found = obstacle(situation, step, working=steps.is_working(situation.cluster, step))
    return found.reason if found else None


def obstacle(
    situation: Situation, step: Step, *, working: bool, answered: Collection[str | None] = ()
) -> Obstacle | None:
    """What makes the step unsafe. `answered` are the ids of findings that will be gone by its turn."""
    cluster = situation.cluster
    host = steps.host_named(cluster, step.host)
    for admitted in cluster.hosts:
        if admitted.key in step.admits and (reason := unfit(cluster, admitted)):
            return Obstacle(reason, _INSIDE)
    if not step.stops:
        return None
    if not host.read:
        return Obstacle(f"{host} could not be read")
    if isinstance(step.target, (targets.Component, targets.Reconfigure, targets.Outage)):
        if reason := _shadowed(situation, step, host, step.stops):
            return Obstacle(reason)
        if host.runs(step.stops) and (reason := _would_not_return(situation, step, host, answered)):
            return Obstacle(reason)
    return would_be_missed(situation, host, votes=step.stops == ETCD) if working and step.stops in _CARRYING else None


def restart_risk(situation: Situation, step: Step, host: Host, component: str) -> str | None:
    """Why a program that the step need not restart is better left running. Waivers make no difference."""
    if reason := _shadowed(situation, step, host, component):
        return reason
    if finding := next(_hidden_until_restart(situation, host, component), None):
        return f"{component} would not survive a restart ({finding.rule})"
    if _edited_flags(host, component):
        return f"a restart would also apply someone's edit of {component}"
    return None


def _would_not_return(situation: Situation, step: Step, host: Host, answered: Collection[str | None]) -> str | None:
    """As restart_risk, of the program that the step stops, and without what the step itself mends."""
    own = set() if step.undoes else {finding["rule"] for finding in step.findings}
    for finding in _hidden_until_restart(situation, host, step.stops):
        if finding.id not in answered and finding.rule not in own:
            return f"{step.stops} on {host} would not survive a restart: {finding.message} ({finding.rule})"
    flags = _edited_flags(host, step.stops) - {edit.flag for edit in step.edits if isinstance(edit, SetFlag)}
    if flags and not any(isinstance(edit, RemoveManifest) for edit in step.edits):
        return f"a restart would also apply someone's edit of {listing(f'--{name}' for name in sorted(flags))}"
    return None


def _shadowed(situation: Situation, step: Step, host: Host, component: str) -> str | None:
    shadows = []
    for fault in situation.judgement.faults_of(manifests.shadowed):
        _, path = fault.about
        if fault.host is host and RemoveManifest(path) not in step.edits:
            program = records.from_manifest(host.files, path)
            if program and program.component == component:
                shadows.append(path)
    return f"the kubelet may start {component} from {listing(shadows)} (manifest-shadowed)" if shadows else None


def _hidden_until_restart(situation: Situation, host: Host, component: str) -> Iterator[Finding]:
    for finding, fault in situation.judgement.faults:
        if fault.host is host and fault.risk and (fault.risk.process, fault.risk.event) == (component, "restart"):
            yield finding


def _edited_flags(host: Host, component: str) -> set[str]:
    configured, running = host.configured.get(component), host.running.get(component)
    return set(configured.differences(running)) if configured and running else set()


def would_be_missed(situation: Situation, host: Host, *, votes: bool) -> Obstacle | None:
    cluster, etcd = situation.cluster, situation.cluster.etcd
    others = [member for member in etcd.voters if member.healthy and member.host is not host]
    if votes and (not etcd.authoritative or len(others) < etcd.quorum):
        left = f"etcd needs {etcd.quorum} healthy voters, and has {len(others)} without {host}"
        return Obstacle(f"etcd would lose its quorum: {left}", _INSIDE)
    if host in cluster.apiservers and not any(api.ready for api in cluster.apiservers.values() if api.host is not host):
        return Obstacle(f"the only ready API server is on {host}", _INSIDE)
    cost = Simulation(cluster, Damage.of(cluster, situation.judgement)).spares(host)
    if cost.ok is None:
        missing = listing(cost.reasons, limit=2)
        return Obstacle(f"it is not known whether the cluster still needs {host}. Missing: {missing}", _ANY)
    return None if cost.ok else Obstacle(f"the cluster still needs {host}: {cost.reasons[0]}", _ANY)

"""Which drills are run, on which hosts, and which are refused."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

from ....module_utils._protocol.requests import Observed, OutageEnded, Started
from ....module_utils._protocol.targets import Outage
from ..._common.errors import QuorateError, unknown_name
from ..._common.words import listing
from ..._engine import safety, steps
from ..._engine.run import Run
from ..._engine.steps import Plan, Step
from ..._findings.report import Measured
from ..._fixes.base import Held, Situation
from ..._model import candidates, lineage
from ..._model.cluster import Cluster
from ..._model.hosts import Host
from ..._model.thresholds import number
from . import faults, measuring
from .prediction import KINDS, Prediction, predict

_SHORTEST, _LONGEST = 10, 120


@dataclass(frozen=True)
class Asked:
    #: Each kind, and its host if that is named. Empty for every kind that the cluster has a host for.
    drills: list[tuple[str, str]]
    confirm: str
    seconds: float
    budget: float
    timeout: float

    @classmethod
    def parse(cls, names: object, confirm: object, seconds: object, budget: object, timeout: float) -> Asked:
        drills = [name.partition(":")[::2] for name in candidates.names("quorate_drills", names)]
        for kind, _ in drills:
            if kind not in KINDS:
                raise unknown_name("quorate_drills", kind, KINDS)
        if not isinstance(confirm, str):
            raise QuorateError("quorate_confirm must be text: put the cluster's id in quotes")
        length = number("quorate_drill_seconds", seconds)
        if not _SHORTEST <= length <= _LONGEST:
            raise QuorateError(f"quorate_drill_seconds must be from {_SHORTEST} to {_LONGEST}, and is {length:g}")
        return cls(drills, confirm, length, number("quorate_drill_budget", budget), timeout)


@dataclass(eq=False, kw_only=True)
class Drill(Step):
    """A step that causes a fault, with what is expected of it and what came of it."""

    target: Outage
    kind: str
    #: Seconds after the fault from which no request is to fail.
    within: float | None
    #: The host that sends the traffic, where that goes, and how much of it may fail.
    witness: str
    endpoint: str
    budget: float
    #: The programs that have to work again afterwards.
    returning: list[str]
    refusal: str | None = None
    started: Started | None = None
    observed: Observed | None = None
    ended: OutageEnded | None = None
    measured: Measured | None = None


def plan(asked: Asked, _run: Run, situation: Situation) -> Plan:
    cluster, made = situation.cluster, Plan(withheld="taken out")
    identity = next(filter(None, (lineage.cluster_id(m.host) for m in cluster.etcd.voters if m.host)), None)
    if not identity:
        raise QuorateError("no member of etcd could be read, so the cluster's id is not known")
    if cluster.has_own_proxies or not candidates.endpoints(cluster):
        raise QuorateError("the cluster has no shared endpoint to send traffic through")
    made.summary.append(
        f"Cluster {identity}, through {candidates.endpoints(cluster)[0]}. Clients' requests can fail during a drill. "
        f"One that fails more than {asked.budget:g} of its own is ended at once."
    )
    for kind, name in asked.drills or [(kind, "") for kind in KINDS]:
        if host := _target(situation, kind, name, is_asked=bool(asked.drills)):
            _add(situation, made, asked, kind, host)
        else:
            made.summary.append(
                f"There is no {kind} drill, since no host that may be changed has {faults.NEEDS[kind]}."
            )
    if made.steps and asked.confirm != identity:
        wrong = "quorate_confirm is not this cluster's id. " if asked.confirm else ""
        made.unconfirmed = f"{wrong}To go on with this plan, add -e quorate_confirm={identity}"
    return made


def _target(situation: Situation, kind: str, name: str, *, is_asked: bool) -> Host | None:
    cluster = situation.cluster
    if name and name not in (known := [host.key for host in cluster.hosts]):
        raise unknown_name("quorate_drills", name, known)
    able = faults.targets(cluster, kind)
    chosen = [host for host in able if name in ("", host.key) and situation.options.may_change(host.key)]
    if is_asked and not chosen:
        where = f"You can use {listing(able)}" if able else "There is no such host"
        raise QuorateError(
            f"quorate_drills: {kind} needs a host that may be changed, with {faults.NEEDS[kind]}. {where}"
        )
    return next(iter(chosen), None)


def _add(situation: Situation, made: Plan, asked: Asked, kind: str, host: Host) -> None:
    cluster, witness = situation.cluster, _witness(situation.cluster, host)
    fault, expected, reason = _draft(situation, asked, kind, host)
    if reason or not witness:
        reason = reason or "the test traffic needs another host with a ready API server, and there is none"
        made.held.append(Held([{"id": None, "rule": kind, "host": host.key}], reason, unsafe=True))
        return
    step = Drill(
        host.key,
        fault.title,
        target=fault.outage,
        stops=fault.outage.kills,
        kind=kind,
        within=expected.within,
        witness=witness.key,
        endpoint=str(candidates.endpoints(cluster)[0]),
        budget=asked.budget,
        returning=faults.returning(host),
    )
    step.objection = partial(_redraft, asked, step)
    settles = "" if expected.within is None else f", with no request failing after {expected.within:g} s"
    step.note(f"the audit expects it to be survived{settles}. The traffic comes from {witness}")
    if fault.note:
        step.note(fault.note)
    made.steps.append(step)


def _witness(cluster: Cluster, target: Host) -> Host | None:
    return next(
        (host for host, api in cluster.apiservers.items() if host.live and api.ready and host is not target), None
    )


def _redraft(asked: Asked, drill: Drill, situation: Situation, _step: Step) -> str | None:
    """At its turn the fault is worked out anew, since an earlier drill may have moved the leader or the VIP."""
    host = steps.host_named(situation.cluster, drill.host)
    if host in faults.targets(situation.cluster, drill.kind):
        fault, expected, drill.refusal = _draft(situation, asked, drill.kind, host)
        drill.title, drill.target, drill.within = fault.title, fault.outage, expected.within
    else:
        drill.refusal = f"{host} no longer has {faults.NEEDS[drill.kind]}"
    return drill.refusal


def _draft(situation: Situation, asked: Asked, kind: str, host: Host) -> tuple[faults.Fault, Prediction, str | None]:
    """The drill as things are now, and why it must not be run."""
    expected = predict(situation, kind, host, asked.timeout)
    needed = math.ceil((expected.within or 0) + measuring.proof_seconds(asked.timeout))
    fault = faults.fault(situation.cluster, kind, host, min(max(asked.seconds, needed), _LONGEST))
    step = Step(host.key, fault.title, fault.outage, stops=fault.outage.kills)
    return fault, expected, _objection(situation, step, expected)


def _objection(situation: Situation, step: Step, expected: Prediction) -> str | None:
    if expected.outcome.ok is None:
        return f"it is not known whether the API would survive. Missing: {listing(expected.outcome.reasons, limit=2)}"
    if not expected.outcome.ok:
        return f"the API would not survive: {expected.outcome.reasons[0]}"
    found = safety.obstacle(situation, step, working=False)
    return found.reason if found else None

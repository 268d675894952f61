"""upgrade: one minor version, or a patch release. Each node's version says what is left to do."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._common.errors import QuorateError
from .._common.words import count, listing
from .._engine import applying, phases, proving, safety, workloads
from .._engine.agenda import Agenda, Audit, Backup, Calls, Then
from .._engine.calls import Call
from .._engine.run import Run
from .._engine.steps import Plan, Step
from .._fixes.base import Situation
from .._model import rotations
from . import readiness
from .upgrading import nodes, sequence, survey
from .upgrading.asked import Asked


def upgrade(_run: Run, *, drain: bool, drain_timeout: object, **given: object) -> Agenda:
    asked = Asked.parse(given, workloads.drain_seconds(drain, drain_timeout))
    return [Audit(), Then(phases.settle_first), Then(_survey, asked)]


def _survey(run: Run, asked: Asked) -> Agenda:
    situation = run.situation()
    readiness.require_unowned(situation.cluster, "version", value=asked.text)
    readiness.require_healthy(situation)
    readiness.stored_configuration(situation.cluster)
    for rotation in rotations.under_way(situation.cluster).values():
        raise QuorateError(f"{rotation} is under way, and kubeadm would break it. Finish it first, or roll it back")
    remaining = nodes.remaining(situation, asked)
    safety.require_permitted(
        situation, [step for one in sequence.rounds(situation, asked, remaining) for step in one.steps]
    )
    surveys = [survey.Survey(host, asked, node, remaining.command(host)) for host, node in remaining.nodes.items()]
    api_host, names = workloads.api_host(situation.cluster, []), list(remaining.nodes.values())
    listings = [workloads.ListWorkloads(api_host, names)] if asked.drain_seconds and names else []
    work = _Upgrade(asked, remaining, surveys, listings)
    return [Calls(f"Find out what {asked.text} would do", [*surveys, *listings]), Then(work.begin)]


@dataclass
class _Upgrade:
    asked: Asked
    remaining: nodes.Remaining
    surveys: list[survey.Survey]
    listings: list[workloads.ListWorkloads]
    pulls: list[Step] = field(default_factory=list)
    rounds: list[sequence.Round] = field(default_factory=list)

    def _remarks(self, situation: Situation) -> list[survey.Remark]:
        pods = self.listings[0].found if self.listings else None
        return survey.remarks(situation.cluster, self.asked, self.surveys, pods)

    def begin(self, run: Run) -> Agenda:
        is_stopped = any(remark.stops for remark in self._remarks(run.situation()))
        backs_up = self.remaining.control_plane and not (is_stopped or run.variables.check)
        phase = phases.phase(self.plan, take=self.take, before_record=self.say_what_is_left)
        return [Backup(), Audit(), phase] if backs_up else [phase]

    def plan(self, run: Run, situation: Situation) -> Plan:
        """A plan that is refused is shown all the same, with every reason."""
        asked, remaining, remarks = self.asked, self.remaining, self._remarks(situation)
        readiness.require_healthy(situation)
        self.pulls = sequence.pulls(situation.cluster, asked, self.surveys)
        self.rounds = sequence.rounds(situation, asked, remaining)
        summary = [*self._overview(), *(_sentence(remark) for remark in sorted(remarks, key=lambda one: one.stops))]
        if obstacles := [remark.text for remark in remarks if remark.stops]:
            more = f". The plan names {count(len(obstacles) - 1, 'more reason')}" if obstacles[1:] else ""
            run.refuse(f"{obstacles[0]}{more}")
        return Plan([*self.pulls, *(step for one in self.rounds for step in one.steps)], summary=summary)

    def _overview(self) -> list[str]:
        asked, remaining = self.asked, self.remaining
        lines = [
            f"To {asked.text}: {listing(remaining.nodes, 12)}."
            if remaining.nodes
            else f"Nothing is left to upgrade to {asked.text}."
        ]
        if remaining.control_plane:
            lines.append(
                "A backup comes first. `kubeadm upgrade` cannot be taken back, and `rollback` does not undo it. "
                "The only way back is to restore that backup, which loses every later write."
            )
        if remaining.control_plane and not asked.skips("addon/coredns"):
            lines.append(
                "After the last control-plane node, kubeadm overwrites CoreDNS's Deployment. Your edits are lost."
            )
        if remaining.left_out:
            lines.append(
                f"Left out, because not Ready or not among this run's hosts: {listing(remaining.left_out, 12)}."
            )
        return lines

    def take(self, run: Run) -> Agenda:
        if run.only_plans:
            return []
        cluster, calls = run.situation().cluster, list[Call]()
        apis = cluster.apiservers if self.rounds else {}
        proofs = {host.key: proving.SurveyProofs(host.key, readiness.node_of(host)) for host in apis}
        older = [proofs[host.key] for host, api in apis.items() if api.version != self.asked.version]
        calls += proofs.values()
        calls += [proving.CompareProofs(one.host, one, older) for one in proofs.values() if older and one not in older]
        if self.remaining.cordoned:
            calls.append(workloads.Uncordon(workloads.api_host(cluster, []), self.remaining.cordoned))
        calls += [applying.Apply(step.host, step=step) for step in self.pulls]
        for first in self.surveys:
            again = survey.SurveyAgain(first.host, self.asked, first.node, first.command)
            calls += [again] if first.untried or again.has_preflight else []
        for one in self.rounds:
            calls += sequence.calls(run, one, self.asked.text, proofs[one.api_host])
        run.needs_audit = bool(run.steps)
        return [Calls(f"Take {count(len(run.steps), 'step')}", calls)]

    def say_what_is_left(self, run: Run) -> None:
        begun = [one for one in self.rounds if one.steps[0].has_begun]
        if run.failure and begun:
            is_cordoned = self.asked.drain_seconds and not begun[-1].is_uncordoned
            cordoned = f"{listing(begun[-1].nodes)} may stay cordoned. " if is_cordoned else ""
            run.note(f"{cordoned}Remove the cause, and run the same command again. It goes on where it stopped.")


def _sentence(remark: survey.Remark) -> str:
    if not remark.stops:
        return f"Note: {remark.text}."
    return f"Stops the upgrade: {remark.text}." + (
        f" To go on anyway: -e quorate_upgrade_accept={remark.name}" if remark.name else ""
    )

"""rotate: renew certificates, or replace a CA or a key in stages. Each stage is a phase, planned from a fresh audit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial

from ...module_utils._formats import rotation as names
from ...module_utils._formats.rotation import BEGUN, FINISHED, STAGES, SWITCHED, TRUSTED
from .._common.errors import QuorateError
from .._common.words import listing
from .._engine import journals, phases, proving, safety
from .._engine.agenda import Agenda, Audit, Backup, Calls, Then
from .._engine.run import Planner, Run
from .._engine.steps import Plan, Step
from .._fixes.base import Situation
from .._model import certs, rotations
from .._model.cluster import Cluster
from . import readiness
from .rotating import beginning, dependents, fitness, flags, nodes, stages
from .rotating.asked import Asked
from .rotating.nodes import Goal

#: For so long after its end, the same command does not begin another rotation.
_JUST_FINISHED = timedelta(hours=24)
_MEANINGS = {
    TRUSTED: "everything accepts the old and the new",
    SWITCHED: "everything uses the new, and still accepts the old",
    FINISHED: "the old is withdrawn, which cannot be rolled back",
}


def rotate(_run: Run, **given: object) -> Agenda:
    return [Audit(), Then(phases.settle_first), Then(_start, Asked.parse(given))]


def _start(run: Run, asked: Asked) -> Agenda:
    situation = run.situation()
    cluster = situation.cluster
    fitness.require(situation, asked)
    done = [name for name in asked.names if _is_done(cluster, asked, name)]
    work = _Rotating(replace(asked, names=[name for name in asked.names if name not in done]), done)
    work.unconfirmed = fitness.confirmation(cluster, work.asked)
    if asked.renews and not asked.extends:
        nodes.for_renewal(situation)  # it comes last, and is refused now
    parts = [Then(work.prepare), *(Then(work.go_to, stage) for stage in STAGES[1:]), Then(work.end), Then(work.renew)]
    return [*parts, Then(work.say_that_nothing_is_left)]


def _is_done(cluster: Cluster, asked: Asked, name: str) -> bool:
    """Whether beginning another rotation would only repeat the one that was asked for."""
    last, supplied = rotations.latest(cluster).get(name), asked.supplied.get(name)
    if last and not last.is_over:
        return False
    if supplied:
        return certs.decode(supplied.certificate) == beginning.present_ca(cluster, name)
    if not last or last.stage != FINISHED or asked.until != FINISHED or last.is_extension != asked.extends:
        return False
    return cluster.now - (last.reached(FINISHED) or cluster.now) < _JUST_FINISHED


def roll_back(run: Run) -> Agenda:
    """One stage back, of each rotation that is under way. Each stage has its own checks, so none is skipped."""
    situation = run.situation()
    if not (under_way := rotations.under_way(situation.cluster)):
        raise QuorateError("that run was a part of a rotation that is over. The only way back is another rotation")
    if not situation.options.allow_restarts:
        raise QuorateError("taking a rotation back restarts the control plane, which needs quorate_allow_restarts")
    asked = Asked(list(under_way))
    fitness.require(situation, asked)
    work = _Rotating(asked, [], has_backup=True, back_to={name: _stage_before(one) for name, one in under_way.items()})
    return [Then(work.prepare), Then(work.go_back), Then(work.end)]


def _stage_before(rotation: rotations.Rotation) -> str:
    if rotation.state["is_rollback"] and not rotation.state["is_complete"]:
        return rotation.stage
    return rotation.stages[max(rotation.stages.index(rotation.stage) - 1, 0)]


def catch_up(run: Run) -> Agenda:
    """Bring nodes that have joined to the stage of each rotation. kubeadm has given them one CA of the two."""
    resting = [one for one in rotations.under_way(run.situation().cluster).values() if one.state["is_complete"]]
    if not resting or not run.has_changed:
        return []
    work = _Rotating(Asked([one.name for one in resting]), [], has_backup=True)
    return [Then(work.prepare), Then(work.phase_for, [(one.name, one.stage) for one in resting])]


@dataclass
class _Rotating:
    """Each method gives the phase for its part, or nothing if the cluster needs none."""

    asked: Asked
    #: The names that are left alone, since they have just been rotated.
    done: list[str]
    unconfirmed: str = ""
    has_backup: bool = False
    has_planned: bool = False
    #: Of a rollback: by name, the stage to go to.
    back_to: dict[str, str] = field(default_factory=dict)
    searches: list[dependents.Search] = field(default_factory=list)
    #: Why the latest plan must not be carried out. It is shown all the same.
    obstacles: list[str] = field(default_factory=list)

    def _has_shown_enough(self, run: Run) -> bool:
        """A later phase follows from what an earlier one does, so a run that only plans shows the first."""
        return self.has_planned and (run.variables.check or bool(self.unconfirmed))

    def _phase(self, run: Run, planner: Planner, take: Callable[[Run], Agenda] | None = None) -> Agenda:
        if self._has_shown_enough(run) or not planner(run, run.situation()).steps:
            return []
        phase = phases.phase(partial(self._plan, planner), take=take or _take, before_record=self._say_what_is_next)
        needs_backup = not (self.has_backup or self.unconfirmed or run.variables.check)
        self.has_planned = self.has_backup = True
        return [Backup(), Audit(), phase] if needs_backup else [phase]

    def _plan(self, planner: Planner, run: Run, situation: Situation) -> Plan:
        readiness.require_healthy(situation)
        self.obstacles = []
        plan = planner(run, situation)
        if self.obstacles:
            run.refuse(self.obstacles[0])
        safety.require_permitted(situation, plan.steps)
        if run.variables.check or self.unconfirmed:
            plan.summary[:0] = self._overview()
        return replace(plan, unconfirmed="" if run.variables.check else self.unconfirmed)

    def _overview(self) -> list[str]:
        asked = self.asked
        if self.back_to or not asked.names:
            return []
        ahead = [FINISHED] if asked.extends else STAGES[1 : STAGES.index(asked.until) + 1]
        lines = [f"After a backup, this takes {listing(asked.names)} as far as the stage {asked.until}."]
        if not asked.extends:
            lines += [f"At the stage {stage}, {_MEANINGS[stage]}." for stage in ahead]
        return [*lines, "Each stage restarts the control plane, one node at a time. Only the next steps are listed."]

    # The parts, in their order

    def prepare(self, run: Run) -> Agenda:
        return self._phase(run, self._plan_preparing)

    def _plan_preparing(self, run: Run, situation: Situation) -> Plan:
        cluster, asked, latest = situation.cluster, self.asked, rotations.latest(situation.cluster)
        under_way = rotations.under_way(cluster)
        steps = stages.catching_up([one for one in latest.values() if one.is_over and one.name in self.done])
        for name in asked.names:
            if name in under_way:
                steps += beginning.copies(cluster, under_way[name])
            else:
                steps += beginning.steps(cluster, asked, name, run.id)
        encrypts = names.ENCRYPTION_KEY in asked.names and not self.back_to
        return Plan([*steps, *flags.before(run, situation, self._ca_in_a_bundle(cluster), encrypts=encrypts)])

    def _ca_in_a_bundle(self, cluster: Cluster) -> certs.Certificate | None:
        """The cluster's CA, if its file is to have a second one."""
        if names.CA not in self.asked.names:
            return None
        if not (rotation := rotations.under_way(cluster).get(names.CA)):
            present, supplied = beginning.present_ca(cluster, names.CA), self.asked.supplied.get(names.CA)
            keeps_key = self.asked.extends or (
                supplied and certs.decode_all([supplied.certificate])[0].key == present.key
            )
            return None if keeps_key else present
        is_ending = rotation.stage == self.back_to.get(names.CA, FINISHED) and rotation.stage in stages.WITHDRAWING
        return None if rotation.is_extension or is_ending else certs.decode(rotation.accepted(rotation.stage)[0])

    def go_to(self, run: Run, stage: str) -> Agenda:
        """A stage that was reached earlier is planned too, for a node that was down or has joined since."""
        position, goals = STAGES.index, []
        for name, rotation in rotations.under_way(run.situation().cluster).items():
            last = FINISHED if rotation.is_extension else max(self.asked.until, rotation.stage, key=position)
            if name in self.asked.names and stage in rotation.stages:
                goals += [(name, stage)] if position(rotation.stage) <= position(stage) <= position(last) else []
        return self.phase_for(run, goals)

    def go_back(self, run: Run) -> Agenda:
        return self.phase_for(run, list(self.back_to.items()))

    def phase_for(self, run: Run, wanted: list[tuple[str, str]]) -> Agenda:
        if not wanted or self._has_shown_enough(run):
            return []
        cluster = run.situation().cluster
        self.searches = dependents.searches(run, cluster, _withdrawing(_goals(cluster, wanted)))
        phase = Then(self._phase, partial(self._plan_stage, wanted), partial(self._take_stage, wanted))
        return [Calls("Look for what depends on the key that is to go", self.searches), phase]

    def _plan_stage(self, wanted: list[tuple[str, str]], run: Run, situation: Situation) -> Plan:
        cluster = situation.cluster
        goals = _goals(cluster, wanted)
        remarks = dependents.remarks(run, cluster, _withdrawing(goals), self.searches, self.asked.backup_dir)
        plan = Plan(stages.steps(situation, goals, is_rollback=bool(self.back_to)))
        plan.summary = [f"To the stage {stage}: {rotation.name}." for rotation, stage in goals]
        plan.summary += dependents.sentences(remarks)
        self.obstacles = [remark.text for remark in remarks if remark.stops]
        return plan

    def _take_stage(self, wanted: list[tuple[str, str]], run: Run) -> Agenda:
        """Whoever stops at `switched` learns now what stands before the last stage."""
        resting = [name for name, stage in wanted if stage == SWITCHED == self.asked.until and not self.back_to]
        return [*_take(run), Then(self._look_ahead, resting)] if resting and not run.only_plans else _take(run)

    def _look_ahead(self, run: Run, resting: list[str]) -> Agenda:
        cluster, wanted = run.situation().cluster, [(name, FINISHED) for name in resting]
        self.searches = dependents.searches(run, cluster, _goals(cluster, wanted))
        return [Calls("Look for what depends on the old keys", self.searches), Then(self._tell, wanted)]

    def _tell(self, run: Run, wanted: list[tuple[str, str]]) -> None:
        cluster = run.situation().cluster
        found = dependents.remarks(run, cluster, _goals(cluster, wanted), self.searches, self.asked.backup_dir)
        run.notes += dependents.sentences(found)

    def end(self, run: Run) -> Agenda:
        return self._phase(run, self._plan_ending)

    def _plan_ending(self, run: Run, situation: Situation) -> Plan:
        under_way = rotations.under_way(situation.cluster)
        goals = [
            (one, one.stage) for name, one in under_way.items() if name in self.asked.names and _is_withdrawing(one)
        ]
        restored = flags.after(run, situation) if any(one.name == names.CA for one, _ in goals) else []
        return Plan([*restored, *stages.ending(goals)])

    def renew(self, run: Run) -> Agenda:
        return self._phase(run, _plan_renewal) if self.asked.renews else []

    def say_that_nothing_is_left(self, _run: Run) -> Agenda:
        return [] if self.has_planned else [phases.phase(_nothing, before_record=self._say_what_is_next)]

    def _say_what_is_next(self, run: Run) -> None:
        if self.done:
            run.note(
                f"Rotated already: {listing(self.done)}. To begin another rotation, go as far as {SWITCHED} first."
            )
        if run.only_plans:
            return
        if run.failure and self.asked.names:
            run.note("Remove the cause, and run the same command again. It goes on where it stopped.")
        for rotation in rotations.under_way(run.situation().cluster).values():
            if rotation.state["is_complete"] and rotation.name in self.asked.names:
                run.note(f"{rotation.name} is at the stage {rotation.stage}: {_MEANINGS[rotation.stage]}.")


def _is_withdrawing(rotation: rotations.Rotation) -> bool:
    return rotation.stage == FINISHED or (rotation.stage == BEGUN and rotation.state["is_rollback"])


def _goals(cluster: Cluster, wanted: list[tuple[str, str]]) -> list[Goal]:
    under_way = rotations.under_way(cluster)
    return [(under_way[name], stage) for name, stage in wanted if name in under_way]


def _withdrawing(goals: list[Goal]) -> list[Goal]:
    return [goal for goal in goals if goal[1] in stages.WITHDRAWING]


def _nothing(_run: Run, _situation: Situation) -> Plan:
    return Plan()


def _plan_renewal(_run: Run, situation: Situation) -> Plan:
    cluster = situation.cluster
    files, summary = nodes.for_renewal(situation)
    steps: list[Step] = []
    for step in files:
        steps += [step, *nodes.mounting_pods(cluster, next(host for host in cluster.hosts if host.key == step.host))]
    return Plan(steps, summary=summary, offers_rollback=True)


def _take(run: Run) -> Agenda:
    """What works through an API server is noted before its node changes, and has to work afterwards."""
    changed = {step.host for step in run.steps if step.target.proves_work and not run.only_plans}
    hosts = [host for host in run.situation().cluster.apiservers if host.key in changed]
    surveys = [proving.SurveyProofs(host.key, readiness.node_of(host)) for host in hosts]
    waits = [journals.AwaitNode(host.key, readiness.node_of(host)) for host in hosts if host.node]
    return [*phases.take_steps(run, first=surveys), Calls("Wait for the Nodes to be Ready", waits)]

"""Taking a step: checking that it is still safe, and having its host carry it out."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._protocol import requests, targets
from .._common.words import listing, printable
from . import cloud, draining, pausing, precautions, reading, safety, signing, transporting
from .calls import Call, HostCall, Outcome, StepCall
from .run import Parcel, Run
from .steps import DONE, PLANNED, WAITING, Step


def watched(run: Run) -> list[str]:
    """The hosts whose state decides whether a step is safe."""
    return [host for host in safety.carrying(run.situation().cluster) if host in run.locks.held]


def check(step: Step, hosts: list[str]) -> list[Call]:
    return [*(reading.Read(host, step=step) for host in dict.fromkeys(hosts)), CheckSafety(step.host, step=step)]


def carry_out(step: Step) -> list[Call]:
    apply = Apply(step.host, step=step)
    if isinstance(step.target, targets.AwsBalancer):  # its record is there for as long as the change may be
        change = cloud.ChangeAws(step.host, step.target, step=step)
        return [change, apply] if step.undoes else [apply, change]
    drains, pauses = draining.drains(step), pausing.pauses(step)
    cleanups = [*(pause.cleanup() for pause in pauses), *(drain.cleanup() for drain in drains)]
    return [*signing.calls(step), *transporting.calls(step), *drains, *pauses, apply, *cleanups]


@dataclass(eq=False)
class CheckSafety(StepCall):
    """On the evidence that has just been read. What goes with the step is decided again from that too."""

    @property
    def label(self) -> str:
        return f"check that it is safe to go on with {self.host}"

    def perform(self, run: Run) -> Outcome:
        step, situation = self.step, run.situation()
        if reason := (step.objection or safety.objection)(situation, step):
            run.fail_step(step, f"it is not safe now: {reason}")
        precautions.decide(situation, step)
        step.backends = draining.backends(situation.cluster, step)
        return Outcome.OK


@dataclass(eq=False)
class Apply(StepCall, HostCall[requests.Applied]):
    @property
    def label(self) -> str:
        return self.step.title

    def is_due(self, run: Run) -> bool:
        """Of certificates that wait for an external CA, those that are signed are installed."""
        if self.step.state == WAITING and not signing.has_some_to_install(self.step):
            return False
        return super().is_due(run)

    def request(self, run: Run) -> requests.Apply:
        return requests.Apply(self.step.change(), run.digests[self.host], self.step.extra_seconds)

    def perform(self, run: Run) -> Outcome:
        step = self.step
        run.controller.show(printable(f"Step {step.number} of {len(run.steps)} on {step.host}: {step.title}"))
        step.has_begun, file = True, step.sends or step.receives
        answer, _ = self.ask(run, Parcel(run.spool.folder / file, bool(step.sends)) if file else None)
        if not isinstance(step.target, targets.AwsBalancer):
            step.diff = answer.diff
        if step.state == PLANNED:
            step.state = DONE
        for path, digest in answer.digests.items():
            if digest:
                run.digests[self.host][path] = digest
            else:
                run.digests[self.host].pop(path, None)
        if step.reloads:
            reading.forget_links(run)
        return Outcome.CHANGED

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        run.fail_step(self.step, reason)
        self.step.is_lost = is_lost
        if is_lost and (drained := [host for host in self.step.drains if host in self.step.backends]):
            run.note(f"{self.host} stays drained on {listing(drained)} until the next run.")

"""The calls of a drill, beside the one that causes its fault."""

from __future__ import annotations

from dataclasses import dataclass, field

from ....module_utils._protocol import requests
from ....module_utils._protocol.targets import Outage
from ..._common.errors import QuorateError
from ..._engine.calls import HostCall, StepCall
from ..._engine.run import Run
from . import measuring, results
from .planning import Drill


@dataclass(eq=False)
class _OfDrill(StepCall):
    step: Drill = field(kw_only=True)

    @property
    def label(self) -> str:
        return f"{self.verb} on {self.host}"


@dataclass(eq=False)
class StartTraffic(_OfDrill, HostCall[requests.Started]):
    verb = "start traffic"

    def request(self, run: Run) -> requests.StartTraffic:
        return requests.StartTraffic(self.step.endpoint, self.step.target.seconds + 2 * Outage.GRACE_SECONDS)

    def answered(self, run: Run, answer: requests.Started) -> None:
        self.step.started = answer


@dataclass(eq=False)
class ObserveTraffic(_OfDrill, HostCall[requests.Observed]):
    verb = "observe"

    def request(self, run: Run) -> requests.ObserveTraffic:
        return requests.ObserveTraffic(self.step.target.seconds, self.step.budget)

    def answered(self, run: Run, answer: requests.Observed) -> None:
        self.step.observed = answer
        if answer.over_budget:
            run.fail_step(self.step, f"more than {self.step.budget:g} requests failed, so the drill was ended early")


@dataclass(eq=False)
class EndOutage(_OfDrill, HostCall[requests.OutageEnded]):
    verb = "lift the fault"

    def request(self, run: Run) -> requests.EndOutage:
        return requests.EndOutage(self.step.returning)

    def answered(self, run: Run, answer: requests.OutageEnded) -> None:
        self.step.ended = answer
        if answer.problem:
            run.fail_step(self.step, f"the fault has ended, but {answer.problem}")

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        super().failed(run, reason, is_lost=is_lost)
        run.note(f"{self.host} ends the fault by itself, {Outage.GRACE_SECONDS} s after the planned end.")


@dataclass(eq=False)
class EndTraffic(_OfDrill, HostCall[requests.Samples]):
    verb = "end traffic"

    def request(self, run: Run) -> requests.EndTraffic:
        return requests.EndTraffic()

    def answered(self, run: Run, answer: requests.Samples) -> None:
        step, outage = self.step, self.step.ended
        if not (step.started and step.observed and outage) or outage.began is None or outage.ended is None:
            if not run.failure:
                raise QuorateError(f"{step.host} has no record of the fault, so nothing is measured")
            return
        # The two hosts' clocks may differ. The fault came between two moments that the witness knows.
        began = min(max(outage.began, step.started.at), step.observed.at)
        samples = [requests.Sample(*sample) for sample in answer.samples]
        step.measured = measuring.measure(samples, began, outage.ended - outage.began, run.variables.timeout)
        if (reason := results.disagreement(step.measured, step.within)) and not run.failure:
            run.fail_step(step, f"it does not agree with the audit: {reason}")

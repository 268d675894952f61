"""The calls to AWS, which the controller makes itself."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._protocol.targets import AwsBalancer
from .._aws import changing
from .._aws.client import Client
from .._common.errors import QuorateError
from .calls import Call, Outcome, StepCall
from .run import Run
from .steps import FAILED


def read(run: Run) -> None:
    """Add the load balancers of AWS to the evidence."""
    if run.procedure.reads_aws:
        run.controller.read_aws(run.spool)


def rehearsals(run: Run) -> list[Call]:
    return [ConsultAws(step.host, step.target, step=step) for step in run.steps if isinstance(step.target, AwsBalancer)]


def _client(run: Run) -> Client:
    if client := run.controller.aws():
        return client
    raise QuorateError("this needs a change in AWS, but quorate_aws is off")


@dataclass(eq=False)
class ConsultAws(StepCall):
    """Refuses a setting that someone else has changed."""

    target: AwsBalancer

    @property
    def label(self) -> str:
        return f"compare {self.target.name} in AWS with the plan"

    def perform(self, run: Run) -> Outcome:
        changing.due(_client(run), self.target, back=bool(self.step.undoes))
        return Outcome.OK

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        run.refuse(reason)


@dataclass(eq=False)
class ChangeAws(StepCall):
    target: AwsBalancer

    @property
    def label(self) -> str:
        return f"change {self.target.name} in AWS"

    def perform(self, run: Run) -> Outcome:
        back, seconds = bool(self.step.undoes), run.variables.ready_timeout
        changing.change(_client(run), self.target, back=back, ready_timeout=seconds)
        return Outcome.OK

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        self.step.state = FAILED  # although its record is written
        run.fail_step(self.step, reason)

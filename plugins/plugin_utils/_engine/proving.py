"""Finding out before a planned change what can be shown to work, and requiring the same after it."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._protocol import requests
from ...module_utils._protocol.edits import KeepWorking
from .._common.words import listing
from .calls import Call, HostCall, Outcome
from .run import Run


@dataclass(eq=False)
class SurveyProofs(HostCall[requests.Proofs]):
    """The host's steps that prove their own effect learn from it what to prove."""

    verb = "ask"
    node: str
    #: By each proof's name, why it fails, or None.
    problems: dict[str, str | None] = field(default_factory=dict, init=False)

    @property
    def working(self) -> list[str]:
        return [name for name, problem in self.problems.items() if not problem]

    @property
    def label(self) -> str:
        return f"see what works through {self.host}"

    def request(self, run: Run) -> requests.SurveyProofs:
        return requests.SurveyProofs(self.node)

    def answered(self, run: Run, answer: requests.Proofs) -> None:
        self.problems = answer.problems
        for name, problem in answer.problems.items():
            if problem:
                run.note(f"Not proved, because it already failed on {self.host} before the run: {name} ({problem}).")
        for step in run.steps:
            if step.host == self.host and step.target.proves_work:
                step.edits.append(KeepWorking(self.working))

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        run.refuse(f"could not check that the cluster works through {self.host}: {reason}")


@dataclass(eq=False)
class CompareProofs(Call):
    """Where an earlier run has changed a host. What it broke must not pass for something that never held."""

    changed: SurveyProofs
    unchanged: list[SurveyProofs]

    @property
    def label(self) -> str:
        return f"check that as much works through {self.host} as through the others"

    def perform(self, run: Run) -> Outcome:
        for name, problem in self.changed.problems.items():
            if problem and any(name in other.working for other in self.unchanged):
                run.refuse(f"on {self.host}, which an earlier run has changed, this check fails: {name} ({problem})")
        return Outcome.OK


@dataclass(eq=False)
class Prove(HostCall[requests.Done]):
    verb = "ask"
    survey: SurveyProofs
    #: By Node, the version that it has to report.
    versions: dict[str, str]

    @property
    def label(self) -> str:
        return f"prove that the cluster works with {listing(self.versions)}"

    def request(self, run: Run) -> requests.Prove:
        return requests.Prove(self.survey.node, self.survey.working, self.versions)

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        run.fail(f"after {listing(self.versions)}, the check that the cluster works failed: {reason}")

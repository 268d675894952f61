"""Trying every step on its host before the first is taken."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...module_utils._protocol import requests, targets
from .calls import HostCall, Outcome
from .run import Parcel, Run
from .steps import Step


class Trial(NamedTuple):
    step: Step
    change: requests.Change
    #: Whether it is the edit that drains the step's host, and not the step itself.
    is_drain: bool = False


def calls(run: Run) -> list[Rehearse]:
    """One for each host."""
    trials: dict[str, list[Trial]] = defaultdict(list)
    for step in run.steps:
        waits_for_api = isinstance(step.target, targets.KubeadmConfig) and step.target.late and step.edits
        if not waits_for_api:
            trials[step.host].append(Trial(step, step.change()))
        for host, listed in step.drained_in_files.items():
            for backends in listed:
                change = replace(step.change(), target=backends.proxy, edits=backends.disabling(), undoes=None)
                trials[host].append(Trial(step, change, is_drain=True))
    return [Rehearse(host, own) for host, own in trials.items()]


@dataclass(eq=False)
class Rehearse(HostCall[requests.Rehearsals]):
    verb = "rehearse"
    trials: list[Trial]

    @property
    def label(self) -> str:
        numbers = dict.fromkeys(str(trial.step.number) for trial in self.trials)
        return f"rehearse step {', '.join(numbers)} on {self.host}"

    def request(self, run: Run) -> requests.Rehearse:
        return requests.Rehearse([trial.change for trial in self.trials], run.digests[self.host])

    def perform(self, run: Run) -> Outcome:
        """A trial start needs the user's files, which all steps bring in one parcel."""
        files = (trial.step.receives for trial in self.trials if isinstance(trial.step.target, targets.Reconfigure))
        file = next(filter(None, files), None)
        self.answered(run, self.ask(run, Parcel(run.spool.folder / file, is_fetched=False) if file else None)[0])
        return Outcome.OK

    def answered(self, run: Run, answer: requests.Rehearsals) -> None:
        for (step, _, is_drain), outcome in zip(self.trials, answer.outcomes):
            if not is_drain:
                step.diff += outcome.diff
            for note in outcome.notes:
                step.note(note)
            if outcome.refused:
                where = f"it cannot be drained on {self.host}: " if is_drain else ""
                step.fail()
                run.refuse(f"{step.label}: {where}{outcome.refused}")

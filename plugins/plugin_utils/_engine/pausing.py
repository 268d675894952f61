"""Stopping the other hosts' controller managers or schedulers for a step. A standby shows nothing of its settings."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._protocol import requests
from .calls import HostCall, StepCall
from .run import Run
from .steps import Step


def pauses(step: Step) -> list[Pause]:
    return [Pause(host, step=step) for host in step.pauses]


@dataclass(eq=False)
class Pause(StepCall, HostCall[requests.Done]):
    verb = "stop the standby"

    @property
    def label(self) -> str:
        return f"stop {self.step.stops} on {self.host}, so that {self.step.host} has to lead"

    def request(self, run: Run) -> requests.Pause:
        return requests.Pause(self.step.stops)

    def cleanup(self) -> Resume:
        return Resume(self.host, step=self.step, after=self)


@dataclass(eq=False)
class Resume(StepCall, HostCall[requests.Settled]):
    verb = "start the standby"
    needs_lock = False

    @property
    def label(self) -> str:
        return f"start {self.step.stops} on {self.host} again"

    def request(self, run: Run) -> requests.Undrain:
        return requests.Undrain()

"""Works through a procedure's agenda. Each Ansible task is a process of its own, so it is saved between them."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .._common.errors import QuorateError
from .agenda import Calls, Finally, NewRun, Task, Then
from .calls import Call, Outcome
from .run import Controller, Run


@dataclass
class Runner:
    run: Run
    agenda: list[Task | Then | NewRun]
    #: The calls of the task that is under way, and how many of them have had their turn.
    calls: list[Call] = field(default_factory=list)
    turns: int = 0
    has_stopped: bool = False

    def advance(self) -> Task | None:
        """Returns what Ansible is to do next, or None at the end."""
        self._require_turns(len(self.calls))
        self.calls, self.turns = [], 0
        while item := self._next_item():
            if isinstance(item, Then):
                self._expand(item)
            elif isinstance(item, NewRun):
                self._begin(item.playbook)
            elif not isinstance(item, Calls):
                return item
            elif item.calls:
                self.calls = list(item.calls)
                return item
        return None

    def make_call(self, index: int) -> Outcome:
        self._require_turns(index)
        call = self.calls[index]
        outcome = call.make(self.run) if call.is_due(self.run) else Outcome.SKIPPED
        self.turns = index + 1
        return outcome

    def _next_item(self) -> Task | Then | NewRun | None:
        if self.run.failure and not self.has_stopped:
            self.agenda = [item for item in self.agenda if isinstance(item, Finally)]
            self.has_stopped = True
        return self.agenda.pop(0) if self.agenda else None

    def _expand(self, item: Then) -> None:
        try:
            self.agenda[:0] = item(self.run)
        except QuorateError as error:
            self.run.refuse(str(error).rstrip("."))

    def _begin(self, playbook: str) -> None:
        last = self.run
        self.run = Run(last.procedure, last.variables, last.spool, playbook or last.procedure.playbook, previous=last)
        self.run.controller = last.controller
        if not last.steps:  # it has only settled what those runs left, and has written no record of them
            self.run.cut_off = last.cut_off

    def _require_turns(self, number: int) -> None:
        """Ansible goes on with a loop after an item has crashed. A step must not, with its drain missing."""
        if self.turns != number and not self.run.failure:
            self.run.fail(f"the call on {self.calls[self.turns].host} ended in an error, which is shown above")

    def save(self, folder: Path) -> None:
        (folder / "runner").write_bytes(pickle.dumps(self))


@contextmanager
def resumed(folder: Path, controller: Controller) -> Iterator[Runner]:
    """The runner as the last task left it. It is saved again, also if this task crashes."""
    runner: Runner = pickle.loads((folder / "runner").read_bytes())  # noqa: S301 - ours, in the run's private folder
    runner.run.controller = controller
    try:
        yield runner
    finally:
        runner.save(folder)

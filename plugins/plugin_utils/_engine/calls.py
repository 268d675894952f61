"""A call: one item of an Ansible task's loop. A failure is kept in the run, so that the clean-up still has its turn."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import ClassVar, Generic, TypeVar, cast

from ...module_utils._protocol.messages import Message
from ...module_utils._protocol.names import DEADLINE_FACTOR
from ...module_utils._protocol.requests import Envelope, Request
from .._common.errors import QuorateError
from .run import Exchange, NoAnswerError, Parcel, Run
from .steps import Step

A = TypeVar("A", bound=Message)

#: For working on a file that was brought, as on a disk that writes 5 MB a second.
_SECONDS_A_BYTE = 2e-7


class Outcome(Enum):
    SKIPPED = auto()
    OK = auto()
    CHANGED = auto()


@dataclass(eq=False)
class Call:
    #: What it does, as in "cannot drain on lb1".
    verb: ClassVar[str]
    host: str
    step: Step | None = field(default=None, kw_only=True)
    #: Makes this the clean-up of that call. It is then made if that one was, whatever has failed since.
    after: Call | None = field(default=None, kw_only=True)
    was_made: bool = field(default=False, init=False)

    @property
    def label(self) -> str:
        """For the progress that Ansible shows."""
        return f"{self.verb} {self.host}"

    def is_due(self, run: Run) -> bool:
        return self.after.was_made if self.after else run.goes_on(self.step)

    def make(self, run: Run) -> Outcome:
        self.was_made = True
        try:
            return self.perform(run)
        except (QuorateError, NoAnswerError) as error:
            self.failed(run, str(error), is_lost=isinstance(error, NoAnswerError))
            return Outcome.OK

    def perform(self, run: Run) -> Outcome:
        raise NotImplementedError

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        """If the answer `is_lost`, the host may have done the work, or may still be at it."""
        if self.step:
            run.fail_step(self.step, f"cannot {self.verb} on {self.host}: {reason}")
        else:
            run.fail(f"cannot {self.verb} {self.host}: {reason}")


@dataclass(eq=False)
class StepCall(Call):
    """A call that only a step makes."""

    step: Step = field(kw_only=True)


@dataclass(eq=False)
class HostCall(Call, Generic[A]):
    """A request to the host, and what its answer means."""

    #: If not, it is also made on a host that the run has not locked.
    needs_lock: ClassVar[bool] = True

    def request(self, run: Run) -> Request[A]:
        raise NotImplementedError

    def answered(self, run: Run, answer: A) -> Outcome | None:
        """May raise QuorateError, if the answer is no good."""

    def perform(self, run: Run) -> Outcome:
        return self.answered(run, self.ask(run)[0]) or Outcome.OK

    def ask(self, run: Run, parcel: Parcel | None = None) -> tuple[A, Exchange]:
        given, request = run.variables, self.request(run)
        ready_timeout = given.ready_timeout
        if parcel and not parcel.is_fetched:
            ready_timeout += parcel.path.stat().st_size * _SECONDS_A_BYTE
        is_locked = not run.only_plans and (self.needs_lock or self.host in run.locks.held)
        envelope = Envelope(request, run.id, is_locked, given.timeout, ready_timeout, given.kubeconfig)
        seconds = given.timeout * DEADLINE_FACTOR + request.seconds(given.timeout, ready_timeout)
        exchange = run.controller.send(self.host, envelope, seconds, parcel)
        for note in exchange.reply.notes:
            if self.step:
                self.step.note(note)
            else:
                run.notes.append(f"On {self.host}, {note}.")
        if exchange.reply.refused:
            raise QuorateError(exchange.reply.refused)
        return cast("A", exchange.reply.answer), exchange

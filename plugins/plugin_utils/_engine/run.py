"""The state of a run: one plan, and what became of it. A procedure of several phases has a run for each."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ...module_utils._protocol.requests import Envelope, Holder, Reply
from .._audit import auditing
from .._audit.settings import Settings
from .._aws.client import Client
from .._collecting.spool import Spool
from .._findings.report import DrillResult, Report
from .._fixes.base import Situation, Stage
from .._fixes.options import Options
from .._reports.remediation import Remediation, Result
from .steps import DONE, WAITING, Plan, Step

if TYPE_CHECKING:
    from .agenda import Procedure


class NoAnswerError(Exception):
    """A request was sent, and what the host did with it is not known."""


class Parcel(NamedTuple):
    """A file on the controller, which is brought to the host before a call, or fetched from it afterwards."""

    path: Path
    is_fetched: bool


class Exchange(NamedTuple):
    reply: Reply
    #: On the controller's clock.
    started: float
    finished: float


class Controller(Protocol):
    """What the engine needs of Ansible."""

    def send(self, host: str, envelope: Envelope, seconds: float, parcel: Parcel | None) -> Exchange:
        """Raises NoAnswerError."""

    def show(self, text: str) -> None: ...

    def aws(self) -> Client | None: ...

    def read_aws(self, spool: Spool) -> None:
        """Add the load balancers of AWS to the evidence."""

    def passphrase(self) -> str:
        """Of a backup."""


@dataclass(frozen=True)
class Variables:
    """What the user has set, and what the play is like."""

    #: The host of the play that has started the procedure.
    host: str
    options: Options
    settings: Settings
    check: bool
    diff: bool
    report_folder: Path
    #: Seconds for one answer, and for a component to come back.
    timeout: float
    ready_timeout: float
    kubeconfig: str | None
    #: The other hosts of the play's batch, where the procedure is for each host.
    companions: tuple[str, ...] = ()


@dataclass
class Locks:
    #: The hosts to lock, in order, and those that are.
    wanted: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    #: Those that an earlier run of the same name may have left locked.
    inherited: list[str] = field(default_factory=list)
    #: By host, the other run's lease that the first attempt met.
    holders: dict[str, Holder] = field(default_factory=dict)


def _new_id() -> str:
    return f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(2)}"


@dataclass
class Run:
    procedure: Procedure
    variables: Variables
    spool: Spool
    #: Its name in the record.
    playbook: str
    #: Set by each task.
    controller: Controller = field(init=False, repr=False)
    id: str = field(default_factory=_new_id)
    #: Whether it goes on with the work of an earlier run of the same id.
    resumes: bool = False
    planner: Planner | None = None
    plan: Plan = field(default_factory=Plan)
    #: The audit that the plan was made from.
    before: Report | None = None
    #: By host and path, what each file has to be when a step reads it.
    digests: dict[str, dict[str, str]] = field(default_factory=dict)
    locks: Locks = field(default_factory=Locks)
    #: Once there is one, only what cleans up is still done.
    failure: str = ""
    notes: list[str] = field(default_factory=list)
    #: Whether any host may differ from the last audit.
    needs_audit: bool = False
    #: Whether it has finished or undone what an earlier run left, and the runs that were cut off before it.
    has_settled: bool = False
    cut_off: list[str] = field(default_factory=list)
    #: The run of the phase before this one.
    previous: Run | None = None
    #: The plan as it was shown, a drill's results, and what the playbook registers.
    shown: Remediation | None = None
    drills: list[DrillResult] | None = None
    result: Result | None = None

    def __getstate__(self) -> dict[str, object]:
        """The controller belongs to one task, and can reach secrets."""
        return {**vars(self), "controller": None}

    @property
    def steps(self) -> list[Step]:
        return self.plan.steps

    @property
    def has_changed(self) -> bool:
        """Whether this phase or an earlier one has changed anything."""
        has_taken_steps = any(step.state == DONE for step in self.steps)
        return self.has_settled or has_taken_steps or bool(self.previous and self.previous.has_changed)

    @property
    def has_planned_steps(self) -> bool:
        return bool(self.steps or (self.previous and self.previous.has_planned_steps))

    @property
    def only_plans(self) -> bool:
        return self.variables.check or bool(self.plan.unconfirmed)

    @property
    def settings(self) -> Settings:
        return replace(self.variables.settings, may_be_gone=self.procedure.works_without_api)

    def audit(self) -> auditing.Audit:
        """The latest evidence, judged."""
        return auditing.evaluate(self.spool.snapshot(), self.settings)

    def situation(self) -> Situation:
        cluster, judgement, _ = self.audit()
        return Situation(cluster, judgement, self.variables.options)

    def goes_on(self, step: Step | None) -> bool:
        """Once a certificate waits for an external CA, the other requests are written, and no more."""
        waits = any(other.state == WAITING and other.stage is Stage.CERTIFICATES for other in self.steps)
        if waits and step and step.stage is not Stage.CERTIFICATES:
            return False
        return not self.failure

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def fail(self, reason: str) -> None:
        """The first failure is the run's. Later ones become notes."""
        if self.failure:
            self.notes.append(reason)
        else:
            self.failure = reason

    def fail_step(self, step: Step, reason: str) -> None:
        step.fail()
        self.fail(f"{step.label}: {reason}")

    def refuse(self, reason: str) -> None:
        """Fail before the first step."""
        self.fail(f"{reason}. Nothing {'else ' if self.has_changed else ''}was changed")


#: Raises QuorateError if the work cannot be done. It is called again if the cluster changes while the run waits.
Planner = Callable[[Run, Situation], Plan]

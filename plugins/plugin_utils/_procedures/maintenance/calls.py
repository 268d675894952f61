"""The calls that only the gate makes."""

from __future__ import annotations

from dataclasses import dataclass

from ....module_utils._formats import surveying
from ....module_utils._formats.program import ELECTED
from ....module_utils._protocol import requests
from ..._common.errors import QuorateError
from ..._common.words import count, listing
from ..._engine import steps, workloads
from ..._engine.calls import HostCall, Outcome, StepCall
from ..._engine.run import Run
from ..._model import work
from ..._rules.working import STOPPED
from . import checks


@dataclass(eq=False)
class CheckHandover(StepCall):
    @property
    def label(self) -> str:
        return f"check that the cluster works without {self.host}"

    def perform(self, run: Run) -> Outcome:
        situation = run.situation()
        host = steps.host_named(situation.cluster, self.host)
        if reason := checks.after_handover(situation, host, run.before["findings"] if run.before else []):
            run.fail(f"{host} may not be taken out now: after the handover, {reason}")
        return Outcome.OK


@dataclass(eq=False)
class Resume(StepCall, HostCall[requests.Settled]):
    """Start again what the host has stopped. One whose own step failed has done so by itself."""

    verb = "take back the handover"

    @property
    def label(self) -> str:
        return f"take back the handover on {self.host}, if that failed"

    def is_due(self, run: Run) -> bool:
        return bool(run.failure) and self.step.state == steps.DONE

    def request(self, run: Run) -> requests.Undrain:
        return requests.Undrain()


@dataclass(eq=False)
class SayWhatStops(workloads.ListWorkloads):
    """Where the pods are not evicted. It only informs, so it never refuses a host."""

    def answered(self, run: Run, answer: requests.Workloads) -> None:
        if answer.pods:
            pods = f"{count(len(answer.pods), 'pod')} will go down with {listing(self.nodes)}"
            run.plan.summary.append(f"{pods}: {listing(answer.pods, 12)}. Set quorate_drain to evict them first.")
        if last := list(dict.fromkeys([*answer.last, *answer.unowned])):
            run.plan.summary.append(f"Warning: no ready replica on another node stands in for {listing(last, 12)}.")

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        run.note(f"Which pods will go down with {listing(self.nodes)} is not known: {reason}.")


@dataclass(eq=False)
class KeepLock(HostCall[requests.Done]):
    verb = "keep the lock on"
    seconds: float

    def request(self, run: Run) -> requests.KeepLock:
        return requests.KeepLock(self.seconds)

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        run.fail(f"the lock could not be kept on {self.host}: {reason}. Run the gate's `leave`")


@dataclass(eq=False)
class AwaitCluster(HostCall[requests.Done]):
    """What a waiver covers is not waited for."""

    verb = "ask"
    needs_lock = False
    #: The host that has come back.
    returned: str

    def request(self, run: Run) -> requests.AwaitCluster:
        cluster = run.situation().cluster
        host = steps.host_named(cluster, self.returned)
        waived = {waiver.rule for waiver in run.settings.waivers if waiver.host in (None, host.name)}
        must_work = waived.isdisjoint(STOPPED)
        if not (question := surveying.question(run.spool.get(self.host))):
            raise QuorateError(f"the API server on {self.host} is no longer ready")
        return requests.AwaitCluster(
            question,
            writes=must_work,
            leases=[name for name in ELECTED if must_work and work.uses_usual_lease(cluster, name)],
            node=host.node["name"] if host.node else None,
            # The step of a control-plane node has waited for its Node, if that was Ready before.
            in_service=bool(host.node) and not run.steps and "node-not-ready" not in waived,
        )

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        run.fail(f"{self.returned} is up, and the cluster was not seen to work: {reason}")

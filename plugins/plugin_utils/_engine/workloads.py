"""The pods of a node that is about to stop: saying what they are, evicting them, and uncordoning it afterwards."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._protocol import requests
from .._common.errors import QuorateError
from .._common.words import count, listing
from .._model.cluster import Cluster
from .._model.thresholds import number
from .calls import HostCall, Outcome
from .run import Run
from .steps import Step


def drain_seconds(is_wanted: bool, timeout: object) -> float:
    """From quorate_drain and quorate_drain_timeout. 0 stands for no drain."""
    if not (seconds := number("quorate_drain_timeout", timeout)) > 0:
        raise QuorateError("quorate_drain_timeout must be above 0")
    return seconds if is_wanted else 0


def api_host(cluster: Cluster, leaving: list[str]) -> str:
    """A host whose API server can be asked, and if possible none of those that are leaving. Empty if there is none."""
    usable = [host.key for host, api in cluster.apiservers.items() if host.live and api.ready]
    return min(usable, key=leaving.__contains__, default="")


def obstacles(found: requests.Workloads) -> list[str]:
    """What would keep a drain from ever ending."""
    budgets = {budget: pod for pod, budget in found.blocked.items()}
    reasons = [f"the disruption budget {budget} never lets the pod {pod} go" for budget, pod in budgets.items()]
    if found.unowned:
        reasons.append(f"no controller would replace {listing(found.unowned)}. Delete such pods yourself")
    return reasons


@dataclass(eq=False)
class ListWorkloads(HostCall[requests.Workloads]):
    verb = "list the pods on"
    needs_lock = False
    nodes: list[str]
    found: requests.Workloads | None = field(default=None, init=False)

    @property
    def label(self) -> str:
        return f"list the pods of {listing(self.nodes)}"

    def request(self, run: Run) -> requests.ListWorkloads:
        return requests.ListWorkloads(self.nodes)

    def answered(self, run: Run, answer: requests.Workloads) -> None:
        self.found = answer


@dataclass(eq=False)
class RehearseDrain(ListWorkloads):
    def answered(self, run: Run, answer: requests.Workloads) -> None:
        if reasons := obstacles(answer):
            run.refuse(f"{listing(self.nodes)} cannot be drained: {'; '.join(reasons)}")
        elif answer.pods:
            run.plan.summary.append(
                f"From {listing(self.nodes)}, {count(len(answer.pods), 'pod')} will be evicted: {listing(answer.pods)}."
            )
            if answer.with_local_data:
                run.plan.summary.append(f"These pods lose their emptyDir data: {listing(answer.with_local_data)}.")


@dataclass(eq=False)
class Evict(HostCall[requests.Done]):
    verb = "evict"
    needs_lock = False
    nodes: list[str]
    seconds: float

    @property
    def label(self) -> str:
        return f"cordon {listing(self.nodes)}, and evict the pods"

    def request(self, run: Run) -> requests.Evict:
        return requests.Evict(self.nodes, run.procedure.playbook, self.seconds)

    def answered(self, run: Run, answer: requests.Done) -> Outcome:
        return Outcome.CHANGED

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        run.fail(f"{listing(self.nodes)} cannot be drained: {reason}")

    def cleanup(self) -> Uncordon:
        return TakeBackCordon(self.host, self.nodes, step=self.step, after=self)


@dataclass(eq=False)
class Uncordon(HostCall[requests.Settled]):
    """Only what this playbook has cordoned, in this run or in an earlier one."""

    verb = "uncordon through"
    needs_lock = False
    nodes: list[str]

    @property
    def label(self) -> str:
        return f"uncordon {listing(self.nodes)}"

    def request(self, run: Run) -> requests.Uncordon:
        return requests.Uncordon(self.nodes, run.procedure.playbook)

    def answered(self, run: Run, answer: requests.Settled) -> Outcome:
        return Outcome.CHANGED if answer.steps else Outcome.OK


@dataclass(eq=False)
class TakeBackCordon(Uncordon):
    """After a failure that came before the node was touched."""

    @property
    def label(self) -> str:
        return f"{super().label}, if that failed"

    def is_due(self, run: Run) -> bool:
        is_untouched = not self.step or not self.step.has_begun
        return bool(run.failure) and is_untouched and super().is_due(run)


def before(step: Step) -> list[Evict]:
    eviction = step.eviction
    return [Evict(eviction.api_host, eviction.nodes, eviction.seconds, step=step)] if eviction else []

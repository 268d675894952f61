"""What the hosts' journals say of earlier runs, and the calls that finish what those have left."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ...module_utils._protocol import names, requests
from ...module_utils._records.journal import JournalSummary
from .._common.errors import QuorateError
from .._model.cluster import Cluster
from .calls import HostCall, Outcome
from .run import Run


class Recorded(NamedTuple):
    """A step that an earlier run took on a host."""

    host: str
    entry: JournalSummary

    @property
    def run(self) -> str:
        return self.entry["run"]

    @property
    def is_temporary(self) -> bool:
        return bool(self.entry["step"].get("temporary"))

    @property
    def is_unfinished(self) -> bool:
        return self.is_temporary or self.entry["state"] in (names.APPLYING, names.UNDOING)


def recorded(cluster: Cluster) -> list[Recorded]:
    found = [Recorded(host.key, entry) for host in cluster.hosts for entry in host.evidence.get("repairs", [])]
    for host, entry in found:
        if "error" in entry:
            raise QuorateError(f"on {host}, {entry['error']}")
    return found


def unfinished(run: Run, cluster: Cluster) -> list[Recorded]:
    """What has to be settled before this run may begin."""
    return [one for one in recorded(cluster) if one.is_unfinished and not (run.resumes and one.run == run.id)]


def reversible_runs(cluster: Cluster) -> set[str]:
    kept = (one for one in recorded(cluster) if one.entry["state"] != names.UNDONE)
    return {one.run for one in kept if not (one.is_temporary or one.entry["step"].get("irreversible"))}


@dataclass(eq=False)
class Settle(HostCall[requests.Settled]):
    verb = "settle"

    @property
    def label(self) -> str:
        return f"finish the steps that were cut off on {self.host}"

    def request(self, run: Run) -> requests.Request[requests.Settled]:
        return requests.Settle()

    def answered(self, run: Run, answer: requests.Settled) -> Outcome:
        run.notes += [f"On {self.host}, {sentence}." for sentence in answer.steps]
        run.has_settled |= bool(answer.steps)
        return Outcome.CHANGED if answer.steps else Outcome.OK


@dataclass(eq=False)
class UndoTemporary(Settle):
    verb = "undrain"

    @property
    def label(self) -> str:
        return f"end the drains that were left on {self.host}"

    def request(self, run: Run) -> requests.Undrain:
        return requests.Undrain()


@dataclass(eq=False)
class AwaitNode(HostCall[requests.Done]):
    """A kubelet that uses its own node's API server goes NotReady, if that is restarted twice in a row."""

    verb = "wait for"
    needs_lock = False
    node: str

    def request(self, run: Run) -> requests.Prove:
        return requests.Prove(self.node, [], {self.node: ""})

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        """The audit that follows says what is wrong."""

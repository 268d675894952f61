"""What the controller can ask of a host. Each request names its answer, and how long that may take."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypedDict, TypeVar

from . import targets
from .edits import IssueCertificate, Pool, Server
from .messages import Message

if TYPE_CHECKING:
    from .._records.journal import JournalStep
    from .._records.snapshot import HostEvidence
    from .._records.work import WorkQuestion

A_co = TypeVar("A_co", bound=Message, covariant=True)
C = TypeVar("C")
R = TypeVar("R")

#: For the files, the tests and the programs that a call may need.
_WORK_SECONDS = 120


class Request(Message, Generic[A_co]):
    #: The module that takes it. The lock has a small one, since loading the others takes longer than most calls do.
    module: ClassVar[str] = "_repair"
    #: Whether it may wait for a component to come back, and once more after putting it back.
    waits: ClassVar[bool] = False

    def seconds(self, timeout: float, ready_timeout: float) -> float:
        """How long the host may take, on top of one look at its files and processes."""
        return _WORK_SECONDS + (3 * ready_timeout if self.waits else 0)

    @classmethod
    def handled_by(cls: type[R], handler: Callable[[C, R], A_co]) -> tuple[type[R], Callable[[C, Any], Message]]:
        """An entry for the host's table of handlers. With it, mypy checks the handler against this request."""
        return cls, handler


@dataclass
class Envelope(Message):
    """A request, with what every request has."""

    request: Request[Message]
    run: str
    #: Whether the run has to hold the host's lock.
    locked: bool
    #: Seconds for one answer, and for a component to come back.
    timeout: float
    ready_timeout: float
    kubeconfig: str | None
    #: The path of the file that the controller has brought, or will fetch.
    parcel: str = ""


@dataclass
class Reply(Message):
    """An answer, or else why there is none."""

    answer: Message | None = None
    refused: str = ""
    #: For the user.
    notes: list[str] = field(default_factory=list)


@dataclass
class Done(Message):
    """The answer that says no more."""


# The lock


@dataclass
class Holder(Message):
    """The run that has a host's lease."""

    run: str
    #: It rises only while that run's controller lives.
    calls: int
    lapsed: bool


@dataclass
class LockState(Message):
    holder: Holder | None


class _OfLock(Request[A_co]):
    module = "_lease"

    def seconds(self, timeout: float, ready_timeout: float) -> float:
        return super().seconds(timeout, ready_timeout) if self.waits else 0


@dataclass
class TakeLock(_OfLock[LockState]):
    """Take the host's lease. The answer has the holder that is in the way, if any."""

    #: The runs whose lapsed leases may be taken over.
    dead: list[str]
    #: Whether a lease of this run's own name may be.
    resumes: bool


@dataclass
class WatchLock(_OfLock[LockState]):
    """Look at the lease. With a holder that was seen before, wait until that has lapsed or has shown that it lives."""

    waits = True
    holder: Holder | None


@dataclass
class KeepLock(_OfLock[Done]):
    """Extend the lease, for a time in which the holder makes no call."""

    duration: float


@dataclass
class ReleaseLock(_OfLock[Done]):
    pass


# Reading


@dataclass
class Evidence(Message):
    evidence: HostEvidence


@dataclass
class Read(Request[Evidence]):
    """An audit's two calls in one."""

    #: The standbys to try.
    targets: list[str]
    #: Whether to ask if the cluster works.
    survey: bool

    def seconds(self, timeout: float, ready_timeout: float) -> float:
        """A survey has a deadline of its own, as long as the first."""
        return timeout * (7 if self.survey else 1)


@dataclass
class AwaitCluster(Request[Done]):
    """Wait, after a maintenance, until the cluster works."""

    waits = True
    question: WorkQuestion
    #: Whether writes must succeed, and the components whose leases must be renewed.
    writes: bool
    leases: list[str]
    #: The one that has come back, and whether its kubelet must be seen to report.
    node: str | None
    in_service: bool


# Steps


@dataclass
class Change(Message):
    """A step, as its host is sent it."""

    #: Unique within the run, and in the order of its steps.
    name: str
    summary: JournalStep
    target: targets.Target[Any]
    edits: list[Any]
    #: The run and the name of the step that it takes back.
    undoes: list[str] | None = None
    #: Whether the host's API server is stopped meanwhile, so that open connections move away.
    stops_api_server: bool = False
    #: Whether the kubelet may be restarted, so that it forgets its back-off.
    may_restart_kubelet: bool = False
    #: Why no peer can be relied on to take this host's VIP, if that is so.
    vip_obstacle: str = ""


@dataclass
class Rehearsal(Message):
    diff: str = ""
    notes: list[str] = field(default_factory=list)
    refused: str = ""


@dataclass
class Rehearsals(Message):
    outcomes: list[Rehearsal]


@dataclass
class Rehearse(Request[Rehearsals]):
    """Try each change, and write nothing."""

    changes: list[Change]
    #: By path, what each file was when the plan was made.
    digests: dict[str, str]

    def seconds(self, timeout: float, ready_timeout: float) -> float:
        trials = sum(isinstance(change.target, targets.Reconfigure) for change in self.changes)
        return super().seconds(timeout, ready_timeout) + 2 * trials * targets.TRIAL_SECONDS


@dataclass
class Applied(Message):
    diff: str
    #: Of the files that were written. None for one that was removed.
    digests: dict[str, str | None]


@dataclass
class Apply(Request[Applied]):
    waits = True
    change: Change
    digests: dict[str, str]
    #: What this change may take beyond any other, as a restore does for its size.
    extra_seconds: float = 0

    def seconds(self, timeout: float, ready_timeout: float) -> float:
        back_off = 2 * targets.BACK_OFF_SECONDS if self.change.target.meets_back_off else 0
        return super().seconds(timeout, ready_timeout) + back_off + self.extra_seconds


@dataclass
class Settled(Message):
    #: A sentence for each step that was finished or undone.
    steps: list[str]


@dataclass
class Settle(Request[Settled]):
    """Finish what a dead run left. Its drained backends are put back apart, once every host has settled."""

    waits = True


class PoolServer(TypedDict):
    pool: str
    name: str
    address: str


@dataclass
class Backends(Message):
    """Some servers of one proxy."""

    proxy: targets.Proxy
    servers: list[PoolServer]

    def disabling(self) -> list[Pool]:
        """The edits that take them out of rotation."""
        return [Pool(one["pool"], servers=[Server(one["name"], one["address"], "disabled")]) for one in self.servers]


@dataclass
class Drain(Request[Done]):
    name: str
    title: str
    backends: list[Backends]


@dataclass
class Undrain(Request[Settled]):
    """Undo everything temporary on this host, of any run: drains, stopped programs, and a maintenance."""

    waits = True


@dataclass
class Pause(Request[Done]):
    """Stop a controller manager or a scheduler until the next Undrain, so that another host's has to lead."""

    component: str


@dataclass
class Proofs(Message):
    #: By each proof's name, why it fails, or None if it holds.
    problems: dict[str, str | None]


@dataclass
class SurveyProofs(Request[Proofs]):
    """Find out what can be shown to work through this host's API server."""

    #: The name of the host's Node.
    node: str


@dataclass
class Prove(Request[Done]):
    """Wait until the named proofs hold."""

    waits = True
    node: str
    proofs: list[str]
    #: By Node, the version with which it has to be Ready. Empty for any.
    versions: dict[str, str]


# Workloads


@dataclass
class Workloads(Message):
    """Each pod is NAMESPACE/NAME. Those of DaemonSets and static pods are left out."""

    pods: list[str]
    #: Those with no ready replica on another node, with no second one at all, and with no controller.
    last: list[str]
    single: list[str]
    unowned: list[str]
    #: By pod, the disruption budget that would never let it go.
    blocked: dict[str, str]
    #: The other budgets that let none of these pods go now.
    held: list[str]
    #: Those that have an emptyDir.
    with_local_data: list[str] = field(default_factory=list)


@dataclass
class ListWorkloads(Request[Workloads]):
    nodes: list[str]

    def seconds(self, timeout: float, ready_timeout: float) -> float:
        return super().seconds(timeout, ready_timeout) + timeout * len(self.nodes)


@dataclass
class Evict(Request[Done]):
    """Cordon the Nodes, and evict their pods."""

    nodes: list[str]
    #: The playbook.
    by: str
    duration: float

    def seconds(self, timeout: float, ready_timeout: float) -> float:
        return super().seconds(timeout, ready_timeout) + 3 * self.duration


@dataclass
class Uncordon(Request[Settled]):
    """Uncordon those of the Nodes that this playbook has cordoned."""

    nodes: list[str]
    by: str


# The endpoint


@dataclass
class Users(Message):
    """Paths of kubeconfigs, and names of objects."""

    found: list[str]


@dataclass
class FindUsers(Request[Users]):
    waits = True
    #: As HOST:PORT.
    old: list[str]
    #: Whether the cluster's objects are searched too.
    in_cluster: bool


# Upgrades


@dataclass
class Manifest(Message):
    """What the new kubeadm would make of a manifest."""

    image: str
    dropped_flags: list[str]
    changed_flags: list[str]
    #: The other parts that it would lose, in words.
    lost: list[str]
    #: Why the new program got no trial start, if it got none.
    untried: str = ""


@dataclass
class UpgradeSurvey(Message):
    #: What the new programs said of the settings that they do not accept.
    rejected: list[str] = field(default_factory=list)
    #: The names of the patches' files, and the settings that only this host's kubelet has.
    patches: list[str] = field(default_factory=list)
    kubelet_edits: list[str] = field(default_factory=list)
    #: In bytes.
    free_for_images: int = 0
    free_for_backup: int = 0
    has_cgroup_v1: bool = False
    accepts_cgroup_v1: bool = False
    # Only of a control-plane node.
    images: list[str] = field(default_factory=list)
    manifests: dict[str, Manifest] = field(default_factory=dict)
    #: The labels of each sample of apiserver_requested_deprecated_apis.
    deprecated_apis: list[dict[str, str]] = field(default_factory=list)


@dataclass
class SurveyUpgrade(Request[UpgradeSurvey]):
    version: str
    binaries_dir: str
    node: str
    #: An UpgradeConfiguration, and the folder of patches that it names for this host.
    configuration: dict[str, Any]
    patches: str
    #: Whether the checks of `kubeadm upgrade apply` are run too. They pull images, and start a Job.
    preflight: bool = False

    def seconds(self, timeout: float, ready_timeout: float) -> float:
        return 3 * targets.PACKAGE_SECONDS


# Certificates


@dataclass
class Pems(Message):
    #: In the order of the request's certificates.
    texts: list[str]


@dataclass
class RequestCertificates(Request[Pems]):
    """Make the keys, which stay on the host, and a signing request for each."""

    certificates: list[IssueCertificate]


@dataclass
class SignCertificates(Request[Pems]):
    certificates: list[IssueCertificate]


# Drills

READ, WRITE, WATCH, REWATCH = "read", "write", "watch", "rewatch"
PER_SECOND = {READ: 10, WRITE: 4}


class Sample(NamedTuple):
    """A request; or the watch showing a write, or beginning again. It arrives on the controller as a list."""

    kind: str
    at: float
    took: float = 0
    error: str = ""
    #: Of the write.
    number: int = 0


@dataclass
class Started(Message):
    #: On the witness's clock, as are the samples.
    at: float


@dataclass
class StartTraffic(Request[Started]):
    endpoint: str
    duration: float


@dataclass
class Observed(Message):
    at: float
    over_budget: bool


@dataclass
class ObserveTraffic(Request[Observed]):
    """Wait, unless more requests fail than the budget allows."""

    waits = True
    duration: float
    budget: float


@dataclass
class OutageEnded(Message):
    #: On the target's clock. None if it has no record of that.
    began: float | None
    ended: float | None
    #: What has not come back.
    problem: str | None


@dataclass
class EndOutage(Request[OutageEnded]):
    waits = True
    #: The programs that have to work again.
    returning: list[str]


@dataclass
class Samples(Message):
    samples: list[Sample]


@dataclass
class EndTraffic(Request[Samples]):
    waits = True

"""Targets: what a step changes, with what it takes to find that again. Each names the edits that it takes.

A target is the `subject` of a journal entry, so its `kind` and its fields belong to a stored format. A field may be
added with a default. A field that has its default is not stored. Where a kind differs from its class's name, as
`furnish` does, it is format 1's word.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields
from typing import Any, ClassVar, Generic, NamedTuple, NoReturn, TypedDict, TypeVar, Union

from .edits import (
    AddRecord,
    AdoptDeclared,
    AwsSetting,
    ClusterConfiguration,
    Instance,
    IssueCertificate,
    KeepWorking,
    Maintain,
    Mount,
    Pool,
    PutFile,
    RemoveManifest,
    Restart,
    SetFlag,
    SetServer,
    UseRestoredData,
    WriteManifest,
)
from .messages import Message

E = TypeVar("E", bound=Message)
T = TypeVar("T")
C = TypeVar("C")
R = TypeVar("R")

#: Of a static pod: by the path in its container, the path on the host. None for a program that is no pod.
Mounts = Union[dict[str, Union[str, None]], None]
ProxyEdit = Union[Pool, IssueCertificate]
ComponentEdit = Union[SetFlag, RemoveManifest, Restart]
ReconfigureEdit = Union[SetFlag, AdoptDeclared, Mount, PutFile, KeepWorking]
StartEdit = Union[SetFlag, WriteManifest, UseRestoredData]

#: The kubelet's longest back-off, and its next look at the pod.
BACK_OFF_SECONDS = 320
#: The longest that a trial start, a call of a package manager, and `kubeadm upgrade` may take.
TRIAL_SECONDS, PACKAGE_SECONDS, KUBEADM_SECONDS = 30, 600, 1800

_BY_KIND: dict[str, type[Target[Any]]] = {}


class Target(Message, Generic[E]):
    kind: str
    #: Whether a later run has to know of the step, although it edits no file.
    is_always_journaled: ClassVar[bool] = False
    #: Whether the step may have to wait for a pod that the kubelet holds back.
    meets_back_off: ClassVar[bool] = False
    #: Whether it takes KeepWorking.
    proves_work: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "kind" in vars(cls):
            _BY_KIND[cls.kind] = cls

    @classmethod
    def changed_by(
        cls: type[T], operation: Callable[[C, T, list[E]], R]
    ) -> tuple[type[T], Callable[[C, Any, list[Any]], R]]:
        """An entry for the host's table of operations. With it, mypy checks the operation against this target."""
        return cls, operation


class Action(Target[NoReturn]):
    """A step that edits no file, and has no way back."""


def store(target: Any) -> dict[str, Any]:
    """A target in the form that a journal has."""
    defaults = {
        one.name: one.default if one.default_factory is MISSING else one.default_factory() for one in fields(target)
    }
    return {"kind": target.kind, **{name: value for name, value in asdict(target).items() if value != defaults[name]}}


def load(stored: Mapping[str, Any]) -> Target[Any]:
    """The target of a journal entry. A proxy's kind is the name of its program."""
    if stored["kind"] not in _BY_KIND:
        return Proxy(**stored)
    return _BY_KIND[stored["kind"]](**{name: value for name, value in stored.items() if name != "kind"})


# Load balancers and names


@dataclass
class Proxy(Target[ProxyEdit]):
    kind: str
    files: list[str]
    mounts: Mounts
    #: As on a host that is yet to join.
    is_stopped_pod: bool = False
    #: Whether no API server is ready, so that none can pass a check.
    in_outage: bool = False


@dataclass
class Keepalived(Target[Instance]):
    kind = "keepalived"
    files: list[str]
    mounts: Mounts
    #: Those that lead to the API, and the port that answers on them.
    vips: list[str] = field(default_factory=list)
    port: int = 0


@dataclass
class Dnsmasq(Target[AddRecord]):
    kind = "dnsmasq"
    files: list[str]


@dataclass
class AwsBalancer(Target[AwsSetting]):
    """A load balancer of AWS. The controller changes it. A host tries the new check, and keeps the record."""

    kind = "aws"
    is_always_journaled = True
    name: str
    region: str
    #: Of an NLB: its `balancer`, `listener` and `group`.
    arns: dict[str, str]
    #: Its name in a plan.
    component: str
    before: dict[str, object] = field(default_factory=dict)
    after: dict[str, object] = field(default_factory=dict)


# The control plane's files and programs


class ServedPort(TypedDict):
    #: api, etcd or etcd-peer.
    by: str
    path: str


@dataclass
class Certificates(Target[IssueCertificate]):
    kind = "certificates"
    meets_back_off = True
    #: Each port that presents one of the files.
    served: list[ServedPort]
    #: Whether one is the kubelet's, which reads it only at its start.
    kubelet: bool


@dataclass
class Component(Target[ComponentEdit]):
    """A static pod or a systemd unit of the control plane."""

    kind = "component"
    meets_back_off = True
    #: Empty for a pod whose program is not known.
    component: str
    unit: str | None
    #: Whether the edit only brings a unit into line with its process.
    keeps_running: bool = False
    #: Of kube-vip: the program that may hold each address here, and the port that answers on them.
    vips: dict[str, str] = field(default_factory=dict)
    port: int = 0


@dataclass
class Reconfigure(Target[ReconfigureEdit]):
    """A static pod of the control plane, with the files that its flags name."""

    kind = "reconfigure"
    proves_work = True
    component: str
    manifest: str
    #: The name of the host's Node.
    node: str


@dataclass
class MountingPod(Target[Restart]):
    """A static pod of which nothing is known but that it mounts a file."""

    kind = "pod"
    manifest: str
    file: str


@dataclass
class Kubeconfig(Target[SetServer]):
    kind = "kubeconfig"
    files: list[str]
    kubelet: bool


@dataclass
class PublishedKubeconfig(Target[SetServer]):
    """The ConfigMap that kube-proxy reads, or the one for nodes that join."""

    kind = "published-kubeconfig"
    files: list[str]
    #: Whether kube-proxy has to be seen to run with it on every node.
    awaits_rollout: bool = False


@dataclass
class TryEndpoint(Action):
    """Connect to a server as a kubeconfig's client would, if the kubeconfig named it."""

    kind = "try-endpoint"
    kubeconfig: str
    server: str


@dataclass
class KubeadmConfig(Target[ClusterConfiguration]):
    kind = "kubeadm"
    files: list[str]
    #: Whether the API was down when this was planned.
    late: bool = False


@dataclass
class EtcdMaintenance(Target[Maintain]):
    kind = "etcd"
    meets_back_off = True
    #: By member's id.
    quotas: dict[str, float | None]


# Nodes that leave


class Departed(TypedDict):
    name: str
    addresses: list[str]


@dataclass
class RemoveMember(Action):
    kind = "member"
    is_always_journaled = True
    id: str
    departed: list[Departed]


@dataclass
class DeleteNode(Action):
    kind = "node"
    is_always_journaled = True
    name: str
    departed: list[Departed]


@dataclass
class Retire(Action):
    """Stop a node's programs, and move aside what made it one. Nothing is deleted."""

    kind = "retire"
    #: etcd's folder, should its flags not tell.
    data: str
    #: What serves clients.
    node: bool = False
    #: Its member, once that is out. Alone, it keeps its settings and certificates, so that it can join again.
    etcd: bool = False
    #: For a cluster that is lost.
    fence: bool = False


# Nodes that join


@dataclass
class PullImages(Action):
    kind = "pull"
    images: list[str]


@dataclass
class PackFiles(Action):
    kind = "pack"
    paths: list[str]


@dataclass
class UnpackFiles(Action):
    kind = "unpack"
    paths: list[str]


@dataclass
class CreateJoinToken(Action):
    """Create a token that expires by itself, and upload the CAs, encrypted, to kubeadm's Secret."""

    kind = "invite"
    #: This host's own, for kubeadm.
    address: str


@dataclass
class Join(Action):
    kind = "join"
    #: A JoinConfiguration, but for its two secrets.
    configuration: dict[str, Any]
    #: As a kubeconfig gives it.
    cluster: dict[str, str]
    #: Where other hosts' API servers look for etcd on this one already.
    listed_ports: list[int]


@dataclass
class FinishJoin(Action):
    """Mark the Node, and withdraw the token if one was made."""

    kind = "welcome"
    name: str
    #: Whether a token was made.
    invited: bool


@dataclass
class AddLearner(Action):
    """Add a member to external etcd, as a learner."""

    kind = "enrol"
    peer_url: str


# Upgrades


@dataclass
class KubeadmUpgrade(Action):
    """Install kubeadm, and run `kubeadm upgrade`."""

    kind = "kubeadm-upgrade"
    version: str
    #: Empty for the host's package manager.
    binaries_dir: str
    #: apply or node.
    command: str
    #: An UpgradeConfiguration.
    configuration: dict[str, Any]


@dataclass
class UpgradeKubelet(Action):
    """Install the kubelet and kubectl, and restart the kubelet."""

    kind = "upgrade-kubelet"
    version: str
    binaries_dir: str


# Recovery


class Learner(TypedDict):
    peer_url: str
    #: The client URLs through which it promotes itself.
    voters: list[str]


@dataclass
class StartEtcd(Target[StartEdit]):
    kind = "start"
    component: str
    #: Only one that joins may have no data.
    joins: bool = False
    listed_ports: list[int] | None = None
    learner: Learner | None = None


@dataclass
class InstallBackupFiles(Action):
    """A new host gets a node's files, with nothing started."""

    kind = "furnish"
    paths: list[str]
    #: What makes it count as set up, and so comes last.
    last: list[str]
    #: An InitConfiguration, where kubeadm is to issue the host's own certificates.
    kubeadm: dict[str, Any] | None
    #: That of etcd, if it is no pod.
    unit: str | None


@dataclass
class RestoreEtcd(Action):
    """Restore a parcel, or the member's own data, into a folder beside that data. Nothing is stopped."""

    kind = "restore"
    is_always_journaled = True
    #: Of the parcel, or else 0.
    size: int
    bump: int
    #: Of the member's data, when the plan was made.
    revision: int | None
    #: The ids of the clusters that end with it.
    replaces: list[str]
    departed: list[Departed]

    @staticmethod
    def seconds(size: int) -> float:
        """For the restore, and again for its check. It reads the database twice, here at 5 MB a second."""
        return size * 4e-7


@dataclass
class StartRestoredEtcd(Target[StartEdit]):
    kind = "revive"
    component: str
    revision: int | None


@dataclass
class AwaitQuorum(Action):
    """Wait for etcd's quorum, and then for this host's API server, if it has one."""

    kind = "await"
    #: Whether a missing quorum is only noted.
    hoped: bool
    #: Whether it waits for the whole ready timeout.
    patient: bool


# The gate and the drills


@dataclass
class EnterMaintenance(Action):
    kind = "aside"
    #: The program that may hold each address here, and the port that answers on them.
    vips: dict[str, str]
    port: int
    node: str
    #: The load balancers on which the host is drained.
    drains: list[str]
    #: Set if its open connections are to be moved.
    api_server: Component | None


@dataclass
class LeaveMaintenance(Action):
    kind = "return"


INPUT, OUTPUT = "input", "output"
#: A rule's side, where it is for VRRP and not for a port.
VRRP = "vrrp"


class FirewallRule(NamedTuple):
    """Packets that a host refuses for a while. It arrives on the host as a list."""

    hook: str
    #: dport, sport or VRRP.
    side: str
    port: int = 0
    #: Whether packets vanish, as with a dead host, or are answered with a reset, as with a dead process.
    silent: bool = False
    spares_own_host: bool = True


@dataclass
class Outage(Action):
    """A drill's fault. The host ends it by itself, this long after it was to end."""

    kind = "drill"
    GRACE_SECONDS = 30
    seconds: float
    #: The program that is killed, and the proxy if it is one.
    kills: str
    daemon: Proxy | None
    closes: list[FirewallRule]
    drops_vip: bool
    #: What has to be able to start again afterwards.
    restarts: list[Proxy | Keepalived]

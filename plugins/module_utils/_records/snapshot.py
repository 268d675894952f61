"""snapshot.json, and each host's evidence in it. docs/formats.md describes the format.

The types in this package say what the JSON looks like, and do nothing. A key is optional if an older snapshot or one
from files may lack it. A host compiles what it imports at every call, so the probes import these only for mypy.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypedDict

from .apiserver import ApiServer
from .balancers import Daemon, Standby
from .boot import Boot
from .etcd import EtcdData, EtcdSurvey, OtherEtcd
from .files import FileRecord
from .host import ElectedHealth, FailedProbe, Gap, NodeHealth, Period, Process, Restarts, System
from .joining import EtcdJoin, Foresight, JoinAnswer
from .journal import JournalSummary
from .logs import LastWords, LogSummary
from .network import CarrierLink, DnsAnswers, Link, Outcome, Reached
from .proposed import ProposalTest
from .rotations import RotationState
from .work import Work

if TYPE_CHECKING:
    from typing_extensions import NotRequired


class HostEvidence(TypedDict, total=False):
    """All that is known of one host. A probe that found nothing leaves its key out."""

    #: Why the host could not be read.
    error: str
    #: Whether that is because Ansible could not connect to it.
    unreachable: bool
    # From a live host, and from files
    files: dict[str, FileRecord]
    #: The paths of the static pods' manifests.
    manifests: list[str]
    #: The paths of each unit that starts a component, followed by its drop-ins.
    units: list[list[str]]
    daemons: list[Daemon]
    #: Whether it is a file that belongs to no known host.
    loose: bool
    # From a live host
    system: System
    #: The installer, unless that is kubeadm.
    platform: str
    processes: list[Process]
    gaps: list[Gap]
    #: By the host's clock.
    clock: Period
    #: By HOST:PORT, the servers in its kubeconfigs.
    reached: dict[str, Reached]
    node: NodeHealth
    boot: Boot
    logs: list[LogSummary]
    #: By program that is down or has just started.
    last_words: dict[str, LastWords]
    repairs: list[JournalSummary]
    standby: Standby
    dns: DnsAnswers
    # From a host with a part of the control plane
    apiserver: ApiServer
    etcd: EtcdSurvey
    #: By peer URL.
    etcd_peers: dict[str, Link]
    etcd_data: EtcdData
    other_etcds: dict[str, OtherEtcd]
    #: These four are by component. `patches` has the flags and the parts of its pod that kubeadm's patches name.
    elected: dict[str, ElectedHealth]
    liveness: dict[str, FailedProbe]
    restarts: dict[str, Restarts]
    patches: dict[str, list[str]]
    #: By what is rotated.
    rotations: dict[str, RotationState]
    #: None if the second call to the host failed.
    work: Work | None
    # Added by the controller
    #: From the inventory.
    address: str
    zone: str
    #: By the controller's clock.
    call: Period
    #: By HOST:PORT.
    carriers: dict[str, CarrierLink]
    #: Whether it is to join the cluster.
    joins: bool
    joins_etcd: EtcdJoin
    joining: JoinAnswer
    foresight: Foresight
    #: By program that would start from proposed files, its own test of them. No stored snapshot has this.
    proposed: dict[str, ProposalTest]


class _SeveralKinds(TypedDict, total=False):
    #: Of a paste that holds more than its `kind`.
    other_kinds: list[str]


class Input(_SeveralKinds):
    """What became of one given file."""

    path: str
    host: str | None
    kind: str | None
    #: judged, template, broken, unreadable, unused or unrecognised.
    status: str
    detail: str | None


class Aws(TypedDict, total=False):
    """What AWS says of the cluster's load balancers. Empty if it was not asked."""

    region: str | None
    #: Each load balancer's description, as if it were a file.
    files: dict[str, FileRecord]
    #: By load balancer, the endpoints' hosts that lead to it.
    serves: dict[str, list[str]]
    gaps: list[str]


class Snapshot(TypedDict):
    """The evidence of one run, with no verdict in it."""

    kind: str
    schema: int
    source: Literal["live", "files"]
    collected_at: str
    hosts: dict[str, HostEvidence]
    #: Its name in a fleet.
    cluster: NotRequired[str]
    #: By endpoint, how the controller's own request went.
    outside: NotRequired[dict[str, Outcome]]
    aws: NotRequired[Aws]
    #: As the user has declared it.
    openshift_version: NotRequired[str]
    # Of given files
    inputs: NotRequired[list[Input]]
    logs: NotRequired[list[LogSummary]]
    #: The first failure of a gathered OpenShift bootstrap.
    first_failure: NotRequired[str]

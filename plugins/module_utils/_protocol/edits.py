"""Edits: the settings that a target is to have. The host edits its own files, so secrets and comments never travel."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from .._formats.program import Program
from .messages import Message


@dataclass
class Server(Message):
    """A backend of a pool."""

    name: str | None = None
    address: str | None = None
    #: present, absent, or disabled for one that is listed and gets no traffic.
    state: str = "present"


@dataclass
class Pool(Message):
    """A pool of API servers, in whichever proxy. None leaves a setting as it is."""

    name: str
    #: Times are in seconds.
    idle_timeout: float | None = None
    connect_timeout: float | None = None
    retry_elsewhere: bool | None = None
    close_dead_sessions: bool | None = None
    proxy_protocol: bool | None = None
    #: No limit on the way to the pool is to be lower.
    min_connections: int | None = None
    servers: list[Server] = field(default_factory=list)
    # Only for a proxy with health checks.
    check_path: str | None = None
    check_accepts_unauthorized: bool = False
    check_certificate: str | None = None
    check_interval: float | None = None
    check_fall: int | None = None
    check_timeout: float | None = None
    #: Whether a client's failed connect counts as a failed check.
    check_observes: bool = False


@dataclass
class Instance(Message):
    """A vrrp_instance of keepalived."""

    name: str
    priority: int | None = None
    #: Name and command line of each script that is to be tracked.
    scripts: dict[str, str] = field(default_factory=dict)
    #: By the name of a tracked script, process or file.
    weights: dict[str, int] = field(default_factory=dict)


@dataclass
class Mount(Message):
    """A path of the host that a static pod is to see."""

    source: str
    point: str
    #: A hostPath's type.
    kind: str
    read_only: bool
    #: Of the volume. By default it is made from the path.
    name: str = ""


@dataclass
class ClusterConfiguration(Message):
    """kubeadm's configuration."""

    #: By component. A value of None removes the flag.
    flags: dict[str, dict[str, str | None]] = field(default_factory=dict)
    #: For the API server's certificate.
    names: list[str] = field(default_factory=list)
    former_names: list[str] = field(default_factory=list)
    #: Replaces the endpoints where they are spelled out. kubeadm's own choice for stacked etcd is right.
    etcd_servers: list[str] = field(default_factory=list)
    #: By component.
    mounts: dict[str, list[Mount]] = field(default_factory=dict)
    endpoint: str = ""


@dataclass
class SetServer(Message):
    """The URL that a kubeconfig names."""

    server: str


@dataclass
class AddRecord(Message):
    """A line for dnsmasq."""

    line: str


@dataclass
class SetFlag(Message):
    """A flag of a component. A value of None removes it."""

    flag: str
    value: str | None
    #: Its present value, and where that is written; or else where the program is.
    now: str | None
    file: str | None
    line: int | None
    #: Whether that is the list of a manifest's container.
    in_list: bool

    @classmethod
    def of(cls, program: Program, name: str, value: str | None) -> SetFlag:
        flag = program.flag(name)
        place = flag or program
        in_list = program.origin == "pod" and place.file == program.file
        return cls(name, value, flag.value if flag else None, place.file, place.line, in_list)


@dataclass
class AdoptDeclared(Message):
    """Flags and variables, with the values that kubeadm's configuration has. The controller sees those only masked."""

    flags: list[str]
    variables: list[str]


@dataclass
class PutFile(Message):
    """A file of the user's. Its text is in the step's parcel, since a module's arguments are logged."""

    path: str


@dataclass
class KeepWorking(Message):
    """The proofs that held before the run, and have to hold after the step."""

    proofs: list[str]


@dataclass
class RemoveManifest(Message):
    path: str


@dataclass
class WriteManifest(Message):
    path: str
    text: str


@dataclass
class Restart(Message):
    when: Literal["always", "if-unready"] = "always"


@dataclass
class UseRestoredData(Message):
    """The decision to start etcd from what was restored. A step that a later run finishes has no edits, so it is never
    decided by that run."""


@dataclass
class Maintain(Message):
    """A task of etcd's maintenance."""

    task: Literal["compact", "defragment", "disarm"]


class CheckTrial(TypedDict):
    """The requests that a load balancer of AWS will send."""

    urls: list[str]
    path: str
    #: Whether it offers only RSA key exchange, as a Classic ELB does.
    rsa_exchange: bool


@dataclass
class AwsSetting(Message):
    """A setting of a load balancer of AWS. Of its health check, `after` has only the fields that change."""

    name: str
    before: object
    after: object
    trial: CheckTrial | None = None


class Authority(TypedDict):
    certificate: str
    #: On the host that signs.
    key_path: str | None
    has_key_id: bool


@dataclass
class Terms(Message):
    """Which CA signs a certificate, where, and for how long."""

    #: The host that has the CA's key. None for an external CA.
    signer: str | None
    authority: Authority
    not_before: str
    not_after: str


@dataclass
class IssueCertificate(Message):
    """A new certificate. `request` and then `signed` are filled in on its way to the host."""

    path: str
    key_path: str | None
    #: Whether `path` is a kubeconfig.
    embedded: bool
    #: The algorithm and the size or curve. None keeps the key.
    new_key: list[str | int] | None
    subject: list[list[str]]
    names: list[str]
    usages: list[str]
    terms: Terms
    #: The fingerprint of the old one.
    replaces: str = ""
    request: str = ""
    signed: str = ""

"""The targets, edits and requests of a rotation. No private key is in any of them, unless it is encrypted."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Union

from .edits import IssueCertificate, KeepWorking, Terms
from .messages import Message
from .requests import Pems, Request
from .targets import Action, ServedPort, Target

if TYPE_CHECKING:
    from .._records.rotations import RotationState

# The keys


@dataclass
class NewAuthority(Message):
    """How the new CA comes about: it is supplied, or it gets a `subject` and a new key, or it keeps the old key."""

    #: For what the old CA signs.
    by_old: Terms
    not_after: str
    subject: list[list[str]] = field(default_factory=list)
    #: Its key is the step's parcel.
    supplied: str = ""
    #: Where these are given already: its subject key identifier in hex, and its limit on the CAs below it.
    key_id: str = ""
    path_length: int | None = None


@dataclass
class BeginRotation(Target[NewAuthority]):
    """Keep a copy of the old key, and make the new one. No program reads either yet."""

    kind = "begin-rotation"
    is_always_journaled = True
    state: RotationState
    #: The file that has the old key. Empty where encryption is being turned on.
    old_key: str
    #: The algorithm, and the size or curve.
    new_key: list[str | int]


@dataclass
class Encrypted(Message):
    """A rotation's files, as CMS for the one host that is to get them."""

    text: str = ""


@dataclass
class CopyRotation(Target[Encrypted]):
    kind = "copy-rotation"
    name: str
    source: str


@dataclass
class MakeTransportKey(Request[Pems]):
    """Make a key that stays in the host's memory, and answer with its certificate."""


@dataclass
class EncryptRotation(Request[Pems]):
    name: str
    #: The certificate of the transport key.
    recipient: str


@dataclass
class RecordStage(Action):
    """Once a rotation is over, its keys are moved aside too."""

    kind = "record-stage"
    is_always_journaled = True
    states: list[RotationState]
    over: list[str]


# A host's files


@dataclass
class SetTrust(Message):
    """A file of CAs or public keys, or a kubeconfig's CA. It is to begin with `blocks`."""

    path: str
    embedded: bool
    blocks: list[str]
    #: The fingerprints of the rotation's two keys. Blocks with another key stay.
    keys: list[str]


@dataclass
class SetChain(Message):
    """What follows the certificate in a file. `keys` is as in SetTrust."""

    path: str
    blocks: list[str]
    keys: list[str]


@dataclass
class UseKey(Message):
    """A file that has one of the rotation's private keys is to have this side's."""

    path: str
    name: str
    side: str


@dataclass
class SetEncryptionKey(Message):
    path: str
    provider: str
    key_name: str
    stage: str


@dataclass
class ProveClient(Message):
    """A new connection with a certificate of this side's CA has to be admitted, or has to be refused."""

    #: The API server or etcd.
    component: str
    name: str
    side: str
    is_admitted: bool


@dataclass
class ProveServer(Message):
    """A client that knows only this CA has to accept the API server."""

    authority: str


@dataclass
class ProveTokenKey(Message):
    key_id: str
    is_accepted: bool


FileEdit = Union[IssueCertificate, SetTrust, SetChain, UseKey, SetEncryptionKey]
NodeEdit = Union[FileEdit, KeepWorking, ProveClient, ProveServer, ProveTokenKey]


@dataclass
class RotateFiles(Target[NodeEdit]):
    """A host's certificates and keys, and the programs that read them only at their start."""

    kind = "rotate-files"
    proves_work = True
    #: The rotations that it is a part of. Empty where certificates are only renewed.
    names: list[str]
    restarts: list[str]
    served: list[ServedPort]
    #: Those that have to go on working.
    kubeconfigs: list[str]
    node: str


# The cluster's objects


@dataclass
class PublishTrust(Action):
    """The ConfigMaps that tell nodes, pods and aggregated API servers a CA. The fields are as in SetTrust."""

    kind = "publish-trust"
    blocks: list[str]
    keys: list[str]


@dataclass
class RestartAddons(Action):
    """Restart kube-proxy and CoreDNS, if they have a pod that began before this time."""

    kind = "restart-addons"
    before: str


@dataclass
class RefreshTokens(Action):
    """Have the kubelet replace its pods' tokens that have this `kid`."""

    kind = "refresh-tokens"
    key_id: str
    #: Whether the key is about to be withdrawn. Then no such token may be left.
    is_last_chance: bool


@dataclass
class RewriteEncrypted(Action):
    """Store every resource again whose list of keys has this one, and check the result in etcd."""

    kind = "rewrite-encrypted"
    key_name: str


# What depends on the old material


@dataclass
class Dependents(Message):
    #: By file, the CAs that it trusts, and the client certificate that it has.
    trusted: dict[str, list[str]] = field(default_factory=dict)
    identities: dict[str, str] = field(default_factory=dict)
    #: Each is NAMESPACE/NAME. `node_agents` are the DaemonSets among the pods' owners that use the host's network.
    pods: list[str] = field(default_factory=list)
    node_agents: list[str] = field(default_factory=list)
    token_secrets: list[str] = field(default_factory=list)
    api_services: list[str] = field(default_factory=list)


@dataclass
class FindDependents(Request[Dependents]):
    waits = True
    #: Files to read besides the usual kubeconfigs.
    kubeconfigs: list[str]
    pem_files: list[str]
    #: Whether the cluster's objects are searched too: for pods that began `before`, and for tokens with `key_id`.
    in_cluster: bool
    before: str
    key_id: str

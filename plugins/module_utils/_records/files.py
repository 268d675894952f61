"""What is recorded of a file. It holds no secret."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from .etcd import EtcdAnswer
from .outputs import Output

if TYPE_CHECKING:
    from typing_extensions import NotRequired


class Problem(TypedDict):
    """Why a file cannot be parsed."""

    message: str
    line: int | None


class Pem(TypedDict, total=False):
    """What is public of some PEM text."""

    certificates: list[str]
    #: Fingerprints. None for a key that is encrypted, or neither RSA nor EC.
    public_keys: list[str | None]
    private_keys: list[str | None]
    #: In a kubeconfig: where the PEM is embedded, or where the server is named.
    line: int | None


class Credential(Pem, total=False):
    """A kubeconfig's CA, certificate or key. It is either embedded, or in a `file`."""

    file: str


class EncryptionKey(TypedDict):
    """A key in the API server's encryption configuration."""

    provider: str
    name: str
    #: Under the run's key. Empty for a provider that has no secret.
    digest: str
    line: int | None


class EncryptionGroup(TypedDict):
    """Some resources and their keys, in the order that they are tried. The first key writes."""

    resources: list[str]
    keys: list[EncryptionKey]


class AnonymousAuth(TypedDict):
    """The `anonymous` section of the API server's authentication configuration."""

    enabled: bool
    paths: list[str]


class FileContent(Pem, Output, total=False):
    """What is kept of a file's content: the masked `text`, the fields of its kind, or a `problem`."""

    text: str
    problem: Problem
    # A manifest
    #: NAMESPACE/NAME.
    pod: str | None
    #: What the pod mounts of the host, if it runs no known component.
    mounts: list[str]
    #: Of the sidecar that kops puts beside an API server.
    health_port: int
    # A kubeconfig
    server: str
    tls_server_name: str | None
    verifies: bool
    proxied: bool
    ca: Credential
    certificate: Credential
    key: Credential
    # Other kinds
    #: The kubelet's staticPodPath.
    manifests: str
    #: The CA file for the kubelet's own clients.
    client_ca: str
    #: Of an encryption configuration.
    groups: list[EncryptionGroup]
    #: Of an authentication configuration.
    anonymous: AnonymousAuth | None
    #: Of a script.
    stops_keepalived: bool
    #: Of etcdctl's output, by endpoint. A list of members is under "".
    endpoints: dict[str, EtcdAnswer] | None
    #: Of a DNS zone: name, type, value and line. JSON has each as a list.
    entries: list[tuple[str, str, str, int | None]]


class FileRecord(FileContent):
    """One file: its content, or else `missing` or `unreadable`."""

    kind: str
    missing: NotRequired[bool]
    unreadable: NotRequired[str]
    #: The first line of each kind of damage that was undone to read it.
    quirks: NotRequired[dict[str, int]]
    # Only from a live host
    modified: NotRequired[float]
    #: An HMAC of the file under the run's key.
    digest: NotRequired[str]
    #: The numbers of the lines in which `text` differs from the file.
    altered: NotRequired[list[int]]

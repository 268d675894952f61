"""A host's API server, and the objects that it serves."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from .network import Outcome

if TYPE_CHECKING:
    from typing_extensions import NotRequired


class Result(TypedDict, total=False):
    """The result of reading one thing from the API. It has an `error`, or else the `value` that a subclass adds."""

    error: str


class Node(TypedDict):
    """A Node object."""

    name: str
    addresses: list[str]
    version: str | None
    control_plane: bool
    zone: str | None
    ready: NotRequired[bool]
    #: The playbook that has cordoned it.
    cordoned_by: NotRequired[str]


class PublishedServer(TypedDict):
    """The server in the kubeconfig that a ConfigMap holds."""

    server: str
    line: int | None


class NodesResult(Result, total=False):
    value: list[Node]


class EndpointsResult(Result, total=False):
    #: By HOST:PORT behind the `kubernetes` Service.
    value: dict[str, Outcome]


class TextResult(Result, total=False):
    value: str | None


class ServerResult(Result, total=False):
    value: PublishedServer | None


#: What the cluster says of itself. A value is None where it has no such object.
Objects = TypedDict(
    "Objects",
    {
        "nodes": NodesResult,
        "endpoints": EndpointsResult,
        "kubeadm-config": TextResult,
        "kube-proxy": ServerResult,
        "cluster-info": ServerResult,
    },
    total=False,
)


class Readyz(Outcome):
    """The answer to /readyz."""

    #: The names of the checks that fail.
    failing: list[str]


class HandshakeErrors(TypedDict, total=False):
    """The counter of failed TLS handshakes, or an `error`."""

    total: int
    uptime: float
    # Only if the total was high enough to be read again
    rise: int
    rise_seconds: float
    error: str
    #: False for a version that does not count them.
    supported: bool


class EtcdEndpoint(Outcome):
    """What listens at one of --etcd-servers."""

    #: Whether it speaks TLS. None if that did not show.
    tls: bool | None
    certificate: str | None


class WriteAnswer(TypedDict):
    """The API server's answer to a write."""

    status: int | None
    detail: str


class DryRun(WriteAnswer):
    """A write that was tried and not stored."""

    #: As RBAC spells it, such as `pods/binding`.
    resource: str
    namespace: str
    #: The object of the cluster that it changes or copies. None if it is made up.
    of: str | None


class ApiServer(TypedDict, total=False):
    """What a host's own API server answered. The less it works, the fewer keys there are."""

    #: HOST:PORT.
    target: str
    #: The server's, as PEM.
    certificate: str | None
    #: Of a request for /readyz without credentials.
    anonymous_status: int | None
    readyz: Readyz
    #: By URL.
    etcd_endpoints: dict[str, EtcdEndpoint]
    #: The kubeconfig that was given, if it has no client certificate that can be loaded.
    unusable_kubeconfig: str
    # Only if it answers
    version: str | None
    #: The files of the client that it accepted: a kubeconfig, or a certificate and its key.
    identity: list[str]
    #: If it accepted none, the files of those that it does not take for anyone's.
    refused: list[str]
    handshake_errors: HandshakeErrors | None
    # Only if it is ready
    objects: Objects
    #: Whether its authorizers let a kubelet watch Services.
    admits_kubelets: bool | None
    writes: list[DryRun] | None

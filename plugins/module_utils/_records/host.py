"""A host itself: its names, its processes and the health of its programs."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from .network import Outcome

if TYPE_CHECKING:
    from typing_extensions import NotRequired


class Gap(TypedDict):
    """Something that could not be read."""

    #: A pattern for the ids of the rules that lack evidence.
    rules: str
    reason: str


class Period(TypedDict):
    """The start and the end of a call, in Unix time."""

    started: float
    finished: float


class System(TypedDict):
    """A host's name and addresses."""

    hostname: str
    addresses: list[str]
    macs: NotRequired[list[str]]
    #: The path of the interpreter that ran the probes.
    python: NotRequired[str]


class Process(TypedDict):
    """A running program, with the secrets in its arguments masked."""

    component: str
    pid: int
    argv: list[str]
    #: Only the variables that configure it. None if they may not be read.
    env: dict[str, str] | None
    started: float
    #: The systemd unit that it runs in.
    unit: str | None
    #: Whether it runs in a container.
    contained: bool
    #: Of a proxy in a container that is no pod: docker://ID or podman://ID.
    container: NotRequired[str]
    #: Of an etcd that no manifest starts: by the path in its container, the path on the host.
    mounts: NotRequired[dict[str, str | None] | None]


class Restarts(TypedDict):
    """How often a static pod's container has started."""

    restarts: int
    #: When its last two containers started, unless that was before the host's boot.
    starts: list[int]


class FailedProbe(TypedDict):
    """The startup or liveness probe that a static pod fails."""

    #: startupProbe or livenessProbe.
    probe: str
    url: str
    #: In the manifest.
    line: int | None
    detail: str


class ElectedHealth(Outcome):
    """The answer of the scheduler or the controller manager to /healthz."""

    #: Its answer to an anonymous request, which shows whether it reaches the API server.
    api: NotRequired[Outcome]


#: The answers of the kubelet and kube-proxy to /healthz, and the name of a runtime that runs and does not answer.
NodeHealth = TypedDict(
    "NodeHealth", {"kubelet": Outcome, "kube-proxy": Outcome, "silent_runtime": "str | None"}, total=False
)

"""One shape for every load balancer. A field that is None is one that the files at hand do not show."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from .._formats.addresses import Target
from .._formats.program import INGRESSES
from .._formats.source import Problem, Setting

#: The answers of an API server that a check's verdict is worked out for.
STATUSES = (200, 400, 401, 403, 500)

_API_NAME = re.compile(r"api[-_]?server|k(?:ube(?:rnetes)?|8s|3s)[-_]?api|control[-_]?plane", re.IGNORECASE)
_CLUSTER_NAME = re.compile(r"kube|k8s|k3s|rke2|openshift|master|(?<![a-z])(?:api|ocp|okd|cp)(?![a-z])", re.IGNORECASE)
_OTHER_NAME = re.compile(r"ingress|router|oauth|konnectivity|ignition|dashboard|(?<![a-z])apps(?![a-z])", re.IGNORECASE)
_KUBERNETES = re.compile(r"kube|k8s|k3s|rke2|openshift|(?<![a-z])(?:ocp|okd)(?![a-z])", re.IGNORECASE)
#: Where ports are not shown: what else a cluster's pools are for, and the API's signs in a server or a placeholder.
_OTHER_PURPOSE = re.compile(
    r"etcd|worker|infra|node[-_]?port|machine[-_]?config|supervisor|regist|rancher|stats|metrics|ssh"
    r"|(?<![a-z])(?:https?|web|mcs|dns)(?![a-z])|(?<!\d)(?:80|2379|9345|22623)(?!\d)",
    re.IGNORECASE,
)
_API_SIGN = re.compile(r"master|control|secure[-_]?port|/readyz|(?<![a-z])(?:api|cp)(?![a-z])", re.IGNORECASE)
_API_PORT = re.compile(r"(?<!\d)1?6443(?!\d)")
API_FRONT_PORTS = (6443, 6444, 7443, 16443)
_API_BACK_PORTS = (443, 5443, 6444, 7443, 8443, 16443)


@dataclass
class Check:
    #: none, tcp, tls, ssl-hello, http, https, passive, or custom for one that is scripted.
    kind: Setting[str]
    tls: bool = False
    method: str | None = None
    path: str | None = None
    #: Which of STATUSES pass.
    accepts: list[int] = field(default_factory=list)
    authenticated: bool = False
    #: The files of the client certificate, and of the CA if the server is verified.
    certificate: str | None = None
    authority: str | None = None
    server_name: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    #: Set when the check goes to another port than the traffic.
    port: int | None = None
    interval: Setting[float] | None = None
    #: Seconds from a failure until the backend is out of rotation.
    detection: float | None = None


@dataclass
class Backend:
    name: str
    target: Target
    file: str | None
    line: int
    enabled: bool = True
    backup: bool = False
    check: Check | None = None
    proxy_protocol: Setting[bool] | None = None
    #: Whether open connections are closed once the backend is found dead.
    closes_sessions: bool | None = None
    #: Whether a failed check alone closes them, also while the backend still answers on them.
    shuts_down_sessions: bool = False
    max_connections: Setting[int] | None = None


@dataclass
class Listener:
    """A way in, and the pool of backends that it leads to."""

    engine: str
    name: str
    pool: str
    file: str | None
    #: Where the pool is defined.
    line: int
    binds: list[Target] = field(default_factory=list)
    backends: list[Backend] = field(default_factory=list)
    commented_out: list[Target] = field(default_factory=list)
    #: False when the pool may have backends that are not shown.
    all_backends_known: bool = True
    #: tcp for passthrough, http, udp, or tls where the proxy ends or adds TLS.
    mode: Setting[str] | None = None
    #: Seconds; infinity where there is no limit.
    idle_timeout: Setting[float] | None = None
    connect_timeout: Setting[float] | None = None
    retries_elsewhere: Setting[bool] | None = None
    sticky: Setting[str] | None = None
    max_connections: Setting[int] | None = None
    #: Whether the pool is chosen by a condition, such as the TLS server name.
    conditional: bool = False
    #: When less than this share of the backends pass their check, it ignores the checks.
    panic_below: float = 0
    #: The addresses that have a placeholder for their port, as they are written.
    placeholders: list[str] = field(default_factory=list)

    @property
    def active(self) -> list[Backend]:
        return [backend for backend in self.backends if backend.enabled]

    def looks_like_api(self) -> bool:
        """Whether ports and names alone say that this fronts Kubernetes API servers."""
        ports = {backend.target.port for backend in self.backends} or {target.port for target in self.commented_out}
        names = self.pool if self.conditional else f"{self.name} {self.pool}"
        if _OTHER_NAME.search(self.pool) and not _API_NAME.search(self.pool):
            return False
        if 6443 in ports:
            return True
        is_ingress = self.engine in INGRESSES and self.mode and self.mode.value == "http"
        if is_ingress and not _KUBERNETES.search(names):  # many an application has an "api-server"
            return False
        usual_front = any(bind.port in API_FRONT_PORTS for bind in self.binds)
        if ports <= {None}:
            is_named = _API_NAME.search(names) or (usual_front and _CLUSTER_NAME.search(names))
            return bool(is_named) or self._is_template_of_api(names)
        if ports.isdisjoint(_API_BACK_PORTS):
            return False
        clear_port = not ports.isdisjoint((5443, 6444, 16443))
        hints = usual_front + clear_port + bool(_CLUSTER_NAME.search(names))
        return bool(_API_NAME.search(names)) or hints > 1 or any(bind.port == 6443 for bind in self.binds)

    def _is_template_of_api(self, names: str) -> bool:
        """Without ports, the names of the pool, its servers and its placeholders have to tell."""
        if not self.backends or _OTHER_PURPOSE.search(self.pool):
            return False
        written = " ".join([*self.placeholders, *(f"{one.name} {one.target.host}" for one in self.backends)])
        ports = " ".join(address.rpartition(":")[2] for address in written.split() if ":" in address)
        if _API_PORT.search(f"{names} {ports}") or any(bind.port == 6443 for bind in self.binds):
            return True
        if _OTHER_PURPOSE.search(ports) or _OTHER_NAME.search(ports):
            return False
        signs = " ".join([names, written, *(one.check.path or "" for one in self.backends if one.check)])
        return bool(_KUBERNETES.search(signs) and (_API_SIGN.search(signs) or _API_NAME.search(signs)))


@dataclass
class Configuration:
    listeners: list[Listener] = field(default_factory=list)
    #: The listeners that it would have but for a setting that turns them off, each with the place of that setting.
    disabled: list[Setting[Listener]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    #: Why parts of it could not be worked out.
    unknowns: list[Problem] = field(default_factory=list)
    #: What it gets from where the audit cannot look. That is a gap only if it may be the API's load balancer.
    unseen: list[Problem] = field(default_factory=list)
    #: The files that it was read from, and those of them that the proxy reads again by itself when they change.
    files: list[str] = field(default_factory=list)
    watched: list[str] = field(default_factory=list)
    runtime_sockets: list[str] = field(default_factory=list)

    @property
    def binds(self) -> list[Setting[Target]]:
        return [Setting(bind, listener.file, listener.line) for listener in self.listeners for bind in listener.binds]

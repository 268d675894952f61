"""A plan, and its steps. A step changes one target on one host."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._formats.program import API_SERVER, DAEMONS, ETCD
from ...module_utils._protocol import targets
from ...module_utils._protocol.messages import Message
from ...module_utils._protocol.requests import Backends, Change
from ...module_utils._records.journal import JournalStep, Mention
from .._fixes.base import Held, Situation, Stage
from .._model.cluster import Cluster
from .._model.hosts import Host

PLANNED, DONE, FAILED, WAITING = "planned", "done", "failed", "waiting"


@dataclass
class Eviction:
    #: The host whose API server is asked.
    api_host: str
    nodes: list[str]
    seconds: float
    #: False where the procedure has looked at the pods by itself.
    is_rehearsed: bool = True


@dataclass(eq=False)
class Step:
    host: str
    title: str
    target: targets.Target[Any]
    edits: list[Message] = field(default_factory=list)
    stage: Stage = Stage.NODES
    findings: list[Mention] = field(default_factory=list)
    #: The program that stops for a while.
    stops: str = ""
    #: API servers that get new clients by it.
    admits: list[str] = field(default_factory=list)
    #: Why the old state must not come back.
    irreversible: str = ""
    #: The run and the name of the step that it takes back.
    undoes: list[str] | None = None
    #: Says why it must not be taken, on the evidence at its turn. It replaces the usual safety check.
    objection: Callable[[Situation, Step], str | None] | None = None
    #: Whether its host's API server is stopped meanwhile, so that open connections move away.
    stops_api_server: bool = False
    #: Whether the kubelet may be restarted, should it hold a pod back after crashes.
    may_restart_kubelet: bool = False
    #: Of an edit of keepalived: whether its host has the VIP, and why no peer could take that, if so.
    holds_vip: bool = False
    vip_obstacle: str = ""
    #: The load balancers on which its host is drained meanwhile, and by those hosts, the backends that lead to it.
    drains: list[str] = field(default_factory=list)
    backends: dict[str, list[Backends]] = field(default_factory=dict)
    #: The backends whose draining takes an edit and a reload, which is rehearsed too.
    drained_in_files: dict[str, list[Backends]] = field(default_factory=dict)
    #: The hosts on which the same program is stopped meanwhile, so that this host's has to lead.
    pauses: list[str] = field(default_factory=list)
    #: The Nodes whose pods are evicted first.
    eviction: Eviction | None = None
    #: The file on the controller that its host is brought, or that is fetched from it. Relative to the run's spool.
    receives: str = ""
    sends: str = ""
    #: How much longer than any other step its host may take.
    extra_seconds: float = 0
    number: int = 0
    diff: str = ""
    notes: list[str] = field(default_factory=list)
    state: str = PLANNED
    #: Whether its host has been asked to take it.
    has_begun: bool = False
    #: Whether its host never answered, and may still be at it.
    is_lost: bool = False

    @property
    def reloads(self) -> str:
        return self.target.kind if isinstance(self.target, (targets.Proxy, targets.Keepalived)) else ""

    @property
    def label(self) -> str:
        return f"step {self.number} on {self.host} ({self.title})"

    @property
    def can_be_undone(self) -> bool:
        """etcd's maintenance and a pod's restart change no file, and leave nothing to put back."""
        changes_files = not isinstance(self.target, (targets.EtcdMaintenance, targets.MountingPod, targets.TryEndpoint))
        return self.state == DONE and changes_files and not self.irreversible

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def fail(self) -> None:
        """One that has been taken stays so, if its clean-up fails."""
        if self.state == PLANNED:
            self.state = FAILED

    def change(self) -> Change:
        """What its host is sent."""
        summary = JournalStep(
            title=self.title,
            phase=self.stage.name,
            stops=self.stops,
            irreversible=self.irreversible,
            findings=self.findings,
        )
        precautions = self.stops_api_server, self.may_restart_kubelet, self.vip_obstacle
        return Change(f"{self.number:04}", summary, self.target, self.edits, self.undoes, *precautions)


@dataclass
class Plan:
    steps: list[Step] = field(default_factory=list)
    held: list[Held] = field(default_factory=list)
    #: Sentences that come before the steps.
    summary: list[str] = field(default_factory=list)
    #: What the user has to say first. Until then the plan is only rehearsed and shown, and nothing is `withheld`.
    unconfirmed: str = ""
    withheld: str = "changed"
    #: Whether the playbook `rollback` is offered for it.
    offers_rollback: bool = False
    #: Dead hosts that it removes, and that the audit after it is not to miss.
    removes: list[str] = field(default_factory=list)


def host_named(cluster: Cluster, key: str) -> Host:
    return next(host for host in cluster.hosts if host.key == key)


def is_working(cluster: Cluster, step: Step) -> bool:
    """Whether the program that the step stops is of any use now. In doubt it is."""
    host = host_named(cluster, step.host)
    member, api = cluster.etcd.member_on(host), cluster.apiservers.get(host)
    if step.stops == ETCD:
        return bool(member and member.healthy is not False)
    return not (step.stops == API_SERVER and api and api.ready is False)


def holds_vip(cluster: Cluster, host: Host) -> bool:
    return any(carrier.holds(address) for carrier in cluster.carriers_on(host) for address in carrier.addresses)


def rank(cluster: Cluster, step: Step) -> tuple[bool, bool, bool, bool, bool, str]:
    """Within a stage: what is broken first, etcd before its clients, and the VIP's holder and etcd's leader last."""
    host = host_named(cluster, step.host)
    member = cluster.etcd.member_on(host)
    leads = bool(member and member.leads)
    holds = holds_vip(cluster, host)
    is_last = holds if step.reloads or step.stops in (*DAEMONS, "kube-vip") else leads
    return is_working(cluster, step), step.stops != ETCD, step.stops != API_SERVER, is_last, holds, step.host

"""Taking an API server out of its load balancers for the length of a step."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from ...module_utils._formats.program import API_SERVER, ETCD
from ...module_utils._protocol import requests
from ...module_utils._protocol.requests import Backends, PoolServer
from .._common.words import listing
from .._fixes.base import proxy_target
from .._model.balancers import Proxy
from .._model.cluster import Cluster
from . import steps
from .calls import HostCall, StepCall
from .run import Run
from .steps import Step


def plan(cluster: Cluster, step: Step) -> None:
    """Every load balancer is on the list, since an earlier step may give it that backend."""
    if step.stops not in (API_SERVER, ETCD) or steps.host_named(cluster, step.host) not in cluster.apiservers:
        return
    proxies = (balancer.proxy for balancer in cluster.shared_balancers)
    step.drains = sorted({proxy.host.key for proxy in proxies if proxy.is_ours and proxy.running})
    step.drained_in_files = backends(cluster, step, only_without_socket=True)
    if not steps.is_working(cluster, step):
        return
    undrained = dict.fromkeys(
        f"{one.proxy.title} on {one.host}"
        for one in cluster.shared_balancers
        if one.proxy.is_daemon and one.proxy.running and not one.proxy.is_ours
    )
    if not step.drains:
        step.note("no load balancer in the inventory can drain it, so requests to this host fail during the step")
    elif undrained:
        step.note(f"{listing(undrained)} cannot drain it, so requests sent from there fail during the step")


def backends(cluster: Cluster, step: Step, *, only_without_socket: bool = False) -> dict[str, list[Backends]]:
    """By load balancer's host, the servers that lead to the step's host. A pool's last one is never drained."""
    if step.stops not in (API_SERVER, ETCD):
        return {}
    servers: dict[Proxy, list[PoolServer]] = defaultdict(list)
    for balancer in cluster.shared_balancers:
        proxy = balancer.proxy
        own = [backend for backend, machine in balancer.active if machine and machine.key == step.host]
        if not (proxy.is_ours and proxy.running) or len(own) == len(balancer.active):
            continue
        for backend in own:
            server = PoolServer(pool=balancer.listener.pool, name=backend.name, address=str(backend.target))
            if server not in servers[proxy]:
                servers[proxy].append(server)
    found: dict[str, list[Backends]] = defaultdict(list)
    for proxy, listed in servers.items():
        if not (only_without_socket and proxy.daemon.get("runtime")):
            found[proxy.host.key].append(Backends(proxy_target(proxy), listed))
    return dict(found)


def drains(step: Step) -> list[Drain]:
    return [Drain(host, step=step) for host in step.drains]


@dataclass(eq=False)
class Drain(StepCall, HostCall[requests.Done]):
    verb = "drain"

    @property
    def label(self) -> str:
        return f"drain {self.step.host} on {self.host}"

    def is_due(self, run: Run) -> bool:
        return self.host in self.step.backends and super().is_due(run)

    def request(self, run: Run) -> requests.Drain:
        step = self.step
        return requests.Drain(f"{step.number:04}-drain", f"drain {step.host}", step.backends[self.host])

    def cleanup(self, *, only_on_failure: bool = False) -> Undrain:
        return Undrain(self.host, only_on_failure, step=self.step, after=self)


@dataclass(eq=False)
class Undrain(StepCall, HostCall[requests.Settled]):
    verb = "undrain"
    needs_lock = False
    only_on_failure: bool = False

    @property
    def label(self) -> str:
        return f"undrain {self.step.host} on {self.host}" + (", if that failed" if self.only_on_failure else "")

    def is_due(self, run: Run) -> bool:
        """A host that never answered may be in the middle of a restart, so it stays drained."""
        if self.step.is_lost or (self.only_on_failure and not run.failure):
            return False
        return super().is_due(run)

    def request(self, run: Run) -> requests.Undrain:
        return requests.Undrain()

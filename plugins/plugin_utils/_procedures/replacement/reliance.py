"""Whether anything still relies on the nodes that are to leave. What relies on a dead one is broken already."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._formats.program import API_SERVER
from ..._common.errors import QuorateError
from ..._common.words import listing
from ..._fixes.base import Situation
from ..._model.cluster import Cluster
from ..._model.hosts import Host
from .nodes import Request


def require_none(situation: Situation, request: Request) -> None:
    cluster = situation.cluster
    leaving = [leaver.host for leaver in request.leavers if leaver.host]
    ready = [host for host, api in cluster.apiservers.items() if api.ready]
    serving = [leaver.host for leaver in request.leavers if leaver.host and (leaver.works or leaver.host in ready)]
    for reason in _reasons(cluster, leaving, serving, [host for host in ready if host not in leaving]):
        raise QuorateError(f"the cluster still needs {listing(serving)}: {reason}")


def _reasons(cluster: Cluster, leaving: list[Host], serving: list[Host], staying: list[Host]) -> Iterator[str]:
    for host in staying:
        program = host.in_force(API_SERVER)
        members = [cluster.member_at(target, host) for target in (program.targets("etcd-servers") if program else [])]
        usable = [member.host for member in members if member and member.healthy]
        if usable and all(at in serving for at in usable):
            yield f"the API server on {host} has no other etcd"
    for balancer in (balancer for balancer in cluster.balancers if balancer.host not in leaving or not balancer.local):
        machines = [machine for backend, machine in balancer.active if not balancer.withdrawn(backend)]
        if any(machine in serving for machine in machines) and not any(machine in staying for machine in machines):
            yield f"{balancer} on {balancer.host} has no other server that is ready"
        if balancer.proxy.is_daemon and not balancer.proxy.is_ours and any(at in serving for at in machines):
            yield (
                f"{balancer} of {balancer.proxy.title} on {balancer.host} lists the node, and this playbook does not "
                "edit that load balancer. Take it out there first"
            )
    for client in (client for client in cluster.clients if client.host not in leaving):
        api = cluster.direct_api(client)
        if api and api.host in serving:
            yield f"{client} connects directly to {api.host}"
    yield from _of_the_endpoint(cluster, [host for host in serving if host in cluster.apiservers])


def _of_the_endpoint(cluster: Cluster, serving: list[Host]) -> Iterator[str]:
    """A static pod that carries the endpoint stops with the node, or goes on without a kubelet."""
    for vip in cluster.vips:
        if serving and all(carrier.host in serving for carrier in vip.carriers):
            yield f"no other host can hold {vip}"
    if serving and not cluster.balancers and not cluster.vips:
        yield (
            "no load balancer in the inventory can take the node out of rotation. "
            "Take the node out of your load balancer yourself, and power the node off first"
        )

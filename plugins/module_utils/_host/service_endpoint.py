"""Taking this host's API server out of the `kubernetes` Service, just before it stops.

An API server leaves the Service by itself, but without --shutdown-delay-duration it closes its port in the same
moment. Until kube-proxy has followed, pods that connect to it are refused. So its address is removed a little earlier.
There is nothing to undo: each API server writes the list again every 10 s.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from .._errors import RefusedError
from .._formats.durations import seconds
from .._formats.program import API_SERVER
from .._probes import apiserver, wire
from .._probes.discovery import Host
from .context import Context

#: For requests that were sent here just before the backend was drained.
LAST_REQUESTS_SECONDS = 2
RECONCILER = "endpoint-reconciler-type"
_SLICE = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes"
_RECONCILE_SECONDS = 10
#: kube-proxy writes its rules at most once a second.
_FOLLOW_SECONDS = 1.6
#: From the end of the wait until the kubelet has told the API server to stop: on an idle host, and on a busy one.
_STOP_SECONDS, _SLOW_STOP_SECONDS = 1.5, 4


def withdraw(context: Context, host: Host) -> None:
    """Returns when the API server can be stopped. Requests that a load balancer has just sent get their time too."""
    program = host.running.get(API_SERVER)
    delay = seconds(program.value("shutdown-delay-duration", "0s")) if program else 0
    if not program or program.value(RECONCILER, "lease") != "lease" or delay > _FOLLOW_SECONDS:
        context.system.sleep(LAST_REQUESTS_SECONDS)
        return
    own = {program.value("advertise-address"), *context.system.own_addresses()}
    try:
        with closing(wire.Pool(1)) as pool:
            client = replace(apiserver.connect(host, program, context.kubeconfig), pool=pool)
            _await_pause(context, lambda: _remove(client, own))
    except RefusedError as error:
        context.notes.append(f"pods may have been refused as the API server stopped, since {error}")
        context.system.sleep(LAST_REQUESTS_SECONDS)


def _await_pause(context: Context, remove: Callable[[], bool]) -> None:
    """One round shows when each API server puts the address back. Between two of those moments it stays out."""
    remove()
    began = removed = context.system.monotonic()
    returns: list[float] = []
    while context.system.monotonic() < began + 3 * _RECONCILE_SECONDS:
        context.system.sleep(0.1)
        now = context.system.monotonic()
        if remove():
            returns.append(removed := now)
        is_clear = all((moment - now) % _RECONCILE_SECONDS > _margin(returns) for moment in returns)
        if now > began + _RECONCILE_SECONDS and now > removed + _FOLLOW_SECONDS and is_clear:
            return
    raise RefusedError("its address does not stay out of the kubernetes Service")


def _margin(returns: list[float]) -> float:
    """How much of a pause has to be left for the stop. It is as much as the longest pause has room for."""
    phases = sorted(moment % _RECONCILE_SECONDS for moment in returns)
    longest = max(later - earlier for earlier, later in zip(phases, [*phases[1:], phases[0] + _RECONCILE_SECONDS]))
    return max(_STOP_SECONDS, min(_SLOW_STOP_SECONDS, longest - _FOLLOW_SECONDS - 1))


def _remove(client: wire.Client, addresses: set[str]) -> bool:
    """Take the addresses out of the Service. Returns whether one was listed."""
    reply = client.get(_SLICE)
    if not reply.ok:
        raise RefusedError(f"the kubernetes Service's EndpointSlice cannot be read: {reply.explain()}")
    found = reply.json()
    listed = found.get("endpoints") or []
    others = [endpoint for endpoint in listed if addresses.isdisjoint(endpoint["addresses"])]
    if not others:
        raise RefusedError("the kubernetes Service has no other address")
    if others == listed:
        return False
    patch = {"metadata": {"resourceVersion": found["metadata"]["resourceVersion"]}, "endpoints": others}
    reply = client.patch(_SLICE, patch)
    if not reply.ok and reply.status != 409:  # the next look finds what was written meanwhile
        raise RefusedError(f"the kubernetes Service's EndpointSlice cannot be changed: {reply.explain()}")
    return True

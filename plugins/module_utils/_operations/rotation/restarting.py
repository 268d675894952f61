"""Restarting a host's parts of the control plane, with nothing changed but the files that they read.

A static pod gets a new annotation. That makes it a new pod, which the kubelet neither holds back nor counts as a crash.
"""

from __future__ import annotations

import os

from ..._edits import manifests
from ..._errors import RefusedError
from ..._formats.program import API_SERVER, ELECTED, ETCD
from ..._host import health, launchers, services, storage, temporary
from ..._host.context import Context
from ..._probes.discovery import Host
from ..._protocol import targets
from ..._protocol.edits import Restart
from ..._protocol.names import STOPPED
from .. import connections
from ..component import Component, last_words


def require_possible(host: Host, components: list[str]) -> None:
    pods = [name for name in components if name in host.configured and host.configured[name].origin == "pod"]
    if pods and not host.processes_of("kubelet"):
        raise RefusedError("the kubelet is not running, so nothing would restart the static pods")


def restart(context: Context, components: list[str]) -> None:
    """Each comes after what it depends on. The API server is stopped while its etcd member restarts."""
    host = context.discover()
    if ETCD in components:
        api = host.configured.get(API_SERVER)
        with connections.api_server_stopped(context):
            _restart_together(context, [ETCD])
            if api and api.file and os.path.exists(hidden := launchers.hidden(api.file)):
                _annotate(context, hidden)
    temporary.undo(context, {STOPPED: launchers.start_again})  # if a run was cut off in that block
    is_new = bool(_pids(context.discover(), [API_SERVER]) - _pids(host, [API_SERVER]))
    if API_SERVER in components and not is_new:
        _restart_together(context, [API_SERVER])
    _restart_together(context, [name for name in ELECTED if name in components])


def _pids(host: Host, components: list[str]) -> set[int]:
    return {process["pid"] for name in components for process in host.processes_of(name)}


def _restart_together(context: Context, components: list[str]) -> None:
    host = context.discover()
    for name in components:
        if name not in host.configured:
            raise RefusedError(f"{name} is neither a static pod nor a systemd unit")
        # This hands over etcd's leadership, or takes the API server out of the kubernetes Service.
        Component(context, targets.Component(name, None), [Restart()]).observe({})
        if unit := host.unit_of(name):
            services.systemctl(context, "restart", "--no-block", unit)
        else:
            _annotate(context, host.configured[name].file or "")
    old = _pids(host, components)

    def problem() -> str | None:
        now = context.discover()
        if lasting := [name for name in components if _pids(now, [name]) & old]:
            return f"the old {lasting[0]} has not stopped"
        return health.first_problem(context, components)

    if components and (still := context.wait_until(problem, context.ready_timeout, steady=1)):
        raise RefusedError(f"after {context.ready_timeout:g} s, {still}{last_words(context)}")


def _annotate(context: Context, manifest: str) -> None:
    moment = f"{context.run} {context.system.time()}".encode()
    text = manifests.with_digest(storage.read(manifest) or "", manifest, "rotation", moment)
    storage.write(context.system, manifest, text)

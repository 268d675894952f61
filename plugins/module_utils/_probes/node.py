"""The health of this host's kubelet and kube-proxy, on the ports where they tell it by default."""

from __future__ import annotations

import os
from typing import Any

from .._formats.addresses import Target
from . import wire
from .discovery import Host

_PORTS = {"kubelet": 10248, "kube-proxy": 10256}


def probe(host: Host) -> dict[str, Any] | None:
    if not host.processes_of("kubelet") and not os.path.isdir("/var/lib/kubelet/pods"):
        return None

    def ask(program: str) -> dict[str, Any]:
        return wire.Client(Target("127.0.0.1", _PORTS[program]), host.session.timeout, None).get("/healthz").outcome()

    return host.session.each(_PORTS, ask, "node-*")

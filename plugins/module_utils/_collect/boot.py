"""What this host would start from at its next boot. docs/reboots.md says what is looked at."""

# ruff: noqa: PLC0415

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from .._boot import mounts
from .._boot.chain import Chain
from .._formats.program import CONTROL_PLANE, ETCD, OTHER_ETCDS
from .._probes.discovery import Host
from .._probes.reading import BECOME

if TYPE_CHECKING:
    from .._records.balancers import Daemon
    from .._records.boot import Boot


def prepare(host: Host, daemons: list[Daemon], *, verify_wal: bool) -> Callable[[], Boot]:
    """Return the boot probe, with the parts that this host needs imported. A thread must not import them."""
    if os.geteuid() != 0:
        return lambda: {"skipped": BECOME}
    parts: list[Callable[[Chain], Boot]] = []
    if any(map(host.program, CONTROL_PLANE)) or any(host.processes_of(f"{ETCD}-{name}") for name in OTHER_ETCDS):
        from .._boot import plane

        parts.append(partial(plane.probe, verify_wal=verify_wal))
    if host.is_node:
        from .._boot import node

        parts.append(node.probe)
    if daemons:
        from .._boot import balancers

        parts.append(partial(balancers.probe, daemons=daemons))
    return partial(_probe, host, parts)


def _probe(host: Host, parts: list[Callable[[Chain], Boot]]) -> Boot:
    if not os.path.isdir("/run/systemd/system"):
        return {"skipped": "the host does not run systemd"}
    chain = Chain(host)
    found: Boot = {}
    for part in parts:
        found.update(part(chain))
    return {
        **found,
        "services": {name: service.evidence for name, service in chain.services.items()},
        "files": chain.inventory.notes,
        "mounts": mounts.probe(chain.units, chain.inventory.paths),
        "proxy_env": chain.proxy_variables(),
    }

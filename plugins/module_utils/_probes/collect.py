"""All the evidence of one host, in one visit. docs/formats.md describes the result.

A host compiles what it imports at every call, so a probe that only some hosts need is imported where it is used.
"""

# ruff: noqa: PLC0415

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from .._changes import journal
from .._formats.layouts import OPENSHIFT
from .._formats.program import OTHER_ETCDS
from . import apiserver, clients, discovery, etcd, restarts, system
from .discovery import Host
from .session import ProbeError, Session, Task


def visit(timeout: float, digest_key: bytes | None = None) -> Host:
    """Look at a host's files and processes. Even that has a deadline, since a mount can hang."""
    session = Session(timeout)
    host = session.result(Task(partial(discovery.discover, session, digest_key)), "*", "reading the host's files")
    if not host:
        raise ProbeError(session.gaps[-1]["reason"])
    return host


def collect(  # noqa: PLR0913
    timeout: float,
    digest_key: str | None,
    kubeconfig: str | None,
    *,
    etcd_hash_max_mib: float = 0,
    log_minutes: float = 0,
    log_mib: float = 0,
) -> dict[str, Any]:
    started = time.time()
    host = visit(timeout, digest_key.encode() if digest_key else None)
    session, hashed = host.session, int(etcd_hash_max_mib * 2**20)

    def as_client() -> dict[str, Any]:
        discovery.read_named_files(host)
        discovery.read_rancher(host)
        for certificate, key in etcd.certificate_pairs(host)[:1]:
            if certificate and key and host.files.exists(certificate, "pem"):
                host.files.record(key, "pem")
        clients.read_kubeconfigs(host)
        return clients.reach(host, clients.servers(host), "endpoint-*")

    def other_etcds() -> dict[str, Any]:
        found = {name: other for name in OTHER_ETCDS if (other := discovery.other_etcd(host, name))}
        for other in found.values():
            discovery.read_named_files(other)
        return {name: {"etcd": etcd.probe(other, hashed), "units": other.units} for name, other in found.items()}

    def read_logs() -> object:
        if log_minutes <= 0 or log_mib <= 0:
            return None
        from . import logs

        return logs.probe(host, log_minutes, log_mib)

    probes: dict[str, tuple[str, Callable[[], Any]]] = {
        "system": ("*", system.describe),
        "apiserver": ("api-*", lambda: apiserver.probe(host, kubeconfig)),
        "etcd": ("etcd-*", lambda: etcd.probe(host, hashed)),
        "other_etcds": ("etcd-*", other_etcds),
        "dns": ("openshift-dns", lambda: _names(host)),
        "platform": ("*", lambda: host.layout.name),
        "elected": ("leader-no-standby", lambda: apiserver.probe_elected(host)),
        "reached": ("*", as_client),
        "daemons": ("lb-*", lambda: _daemons(host)),
        "restarts": ("api-restarting", restarts.read),
        "logs": ("logs", read_logs),
        "repairs": ("*", journal.summary),
    }
    tasks = {name: Task(call) for name, (_, call) in probes.items()}
    found = {name: session.result(task, probes[name][0], f"the {name} probe", grace=1) for name, task in tasks.items()}
    survey = found["etcd"] or {"endpoints": {}, "own": None}
    if not survey["endpoints"].get(survey["own"], {}).get("healthy"):
        from . import etcd_folder

        found["etcd_data"] = session.result(Task(partial(etcd_folder.read, host)), "etcd-*", "etcd's data", grace=2)
    return {
        **{name: value for name, value in found.items() if value},
        "processes": host.processes,
        "manifests": host.manifests,
        "units": host.units,
        "files": dict(host.files.records),
        "gaps": list(session.gaps),
        "clock": {"started": started, "finished": time.time()},
    }


def _daemons(host: Host) -> list[dict[str, Any]]:
    if not (found := discovery.daemons(host)):
        return []
    from . import proxies

    return proxies.probe(host, found)


def _names(host: Host) -> dict[str, Any] | None:
    if not (host.layout.name == OPENSHIFT or any(map(host.processes_of, ("dnsmasq", "haproxy", "nginx")))):
        return None
    from . import openshift

    return openshift.probe(host)

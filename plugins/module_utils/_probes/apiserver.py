"""The API server of this host, and the components that run beside it."""

from __future__ import annotations

import html
import re
import ssl
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from .._formats import metrics
from .._formats.addresses import Target, is_wildcard, parse_target
from .._formats.outcomes import NO_ANSWER
from .._formats.program import API_SERVER, ELECTED, Program
from .._formats.redaction import scrub_log
from .._formats.source import FormatError
from . import credentials, dry_run, objects, rights, wire
from .discovery import Host
from .session import ProbeError, Task

if TYPE_CHECKING:
    from .._records.apiserver import ApiServer, EtcdEndpoint, HandshakeErrors
    from .._records.host import ElectedHealth

ADMIN_KUBECONFIGS = ("/etc/kubernetes/admin.conf", "/etc/kubernetes/super-admin.conf")
UNAUTHORIZED, FORBIDDEN = 401, 403

_HANDSHAKE_ERRORS, _STARTED = "apiserver_tls_handshake_errors_total", "process_start_time_seconds"
#: A second look at the handshake counter is worth its wait only above this count and average rate per second.
_SUSPECT_COUNT, _SUSPECT_RATE = 10, 0.02


def local_target(program: Program, default_port: int = 6443) -> Target:
    """The address at which a component answers on its own host."""
    address = program.value("bind-address")
    return Target("127.0.0.1" if is_wildcard(address) else address, program.number("secure-port", default_port))


def probe(host: Host, kubeconfig: str | None, *, with_writes: bool = False) -> ApiServer | None:
    """What this host's API server answers. None if the host has none."""
    program = host.program(API_SERVER)
    if not program:
        return None
    session = host.session
    anonymous = wire.Client(local_target(program), session.timeout, wire.context())
    etcd_endpoints = Task(lambda: _etcd_endpoints(host, program))
    first = _readyz(anonymous)
    found: ApiServer = {"certificate": first.certificate, "anonymous_status": first.status}
    found["target"] = str(anonymous.target)
    if kubeconfig and not any(credentials.from_kubeconfigs([kubeconfig])):
        found["unusable_kubeconfig"] = kubeconfig
    client = anonymous
    if first.status:
        client, found["version"], found["identity"] = _authenticate(host, anonymous, program, kubeconfig)
        if not found["identity"]:
            found["refused"] = _refused(host, anonymous, program, kubeconfig)
    ready = _readyz(client) if first.status in (UNAUTHORIZED, FORBIDDEN) else first
    if first.status == FORBIDDEN and ready.ok:  # it may have read its roles only just now
        found["anonymous_status"] = _readyz(anonymous).status or FORBIDDEN
    if ready.status == 404:
        ready = client.get("/healthz?verbose")
    found["readyz"] = {**ready.outcome(), "failing": re.findall(r"^\[-\](\S{1,100})", _text(ready), re.MULTILINE)}
    if first.status:
        handshakes = Task(lambda: _handshake_errors(client))
        if ready.ok:
            writes = Task(lambda: dry_run.locally(client, session) if with_writes else None)
            kubelets = Task(lambda: rights.admits_kubelet(client, dry_run.NAME) if with_writes else None)
            found["objects"] = objects.read(session, client)
            found["admits_kubelets"] = session.result(kubelets, "api-rejects-clients", "a review", grace=0.5)
            found["writes"] = session.result(writes, "api-writes-fail", "trying writes", grace=0.5)
        found["handshake_errors"] = session.result(handshakes, "api-handshake-errors", "reading /metrics")
    found["etcd_endpoints"] = session.result(etcd_endpoints, "api-etcd-*", "reaching etcd") or {}
    return found


def _readyz(client: wire.Client) -> wire.Reply:
    """Ask /readyz, with twice the timeout: without etcd, two of its checks take 2 s each to fail."""
    return replace(client, timeout=2 * client.timeout).get("/readyz?verbose")


def _text(reply: wire.Reply) -> str:
    return reply.body[:65536].decode("utf-8", "replace")


def connect(host: Host, program: Program, kubeconfig: str | None) -> wire.Client:
    """A client for this host's API server, with the first credentials that it accepts."""
    anonymous = host.session.client(local_target(program), host.session.timeout, wire.context())
    return _authenticate(host, anonymous, program, kubeconfig)[0]


def readiness(host: Host, program: Program, kubeconfig: str | None) -> wire.Reply:
    """The answer to /readyz. Credentials are used only if an anonymous request is refused."""
    reply = _readyz(host.session.client(local_target(program), host.session.timeout, wire.context()))
    return _readyz(connect(host, program, kubeconfig)) if reply.status in (UNAUTHORIZED, FORBIDDEN) else reply


def kubeconfigs(host: Host, named: str | None) -> list[str]:
    """The kubeconfigs to try: the one that the user named, or else the installer's."""
    return [named] if named else [*host.layout.admins, *ADMIN_KUBECONFIGS]


def _identities(host: Host, program: Program, kubeconfig: str | None) -> Iterator[tuple[ssl.SSLContext, list[str]]]:
    """The client certificates to try, each with the files that it is from. The last client has none."""
    for path in kubeconfigs(host, kubeconfig):
        yield from ((identity, [path]) for identity in credentials.from_kubeconfigs([path]))
    pair = credentials.pair(program, "kubelet-client-certificate", "kubelet-client-key")
    yield from ((identity, [path for path in pair if path]) for identity in credentials.from_files([pair]))
    yield wire.context(), []


def _authenticate(
    host: Host, anonymous: wire.Client, program: Program, kubeconfig: str | None
) -> tuple[wire.Client, str | None, list[str]]:
    """The first client that the server accepts, the server's version, and the files of the client's identity."""
    for identity, files in _identities(host, program, kubeconfig):
        client = replace(anonymous, tls=identity)
        reply = client.get("/version")
        if reply.ok:
            return client, str(reply.json().get("gitVersion", "")) or None, files
        if reply.error in NO_ANSWER:
            break
    return anonymous, None, []


def _refused(host: Host, anonymous: wire.Client, program: Program, kubeconfig: str | None) -> list[str]:
    """The files of the certificates that the server does not take for anyone's."""
    identities = ((identity, files) for identity, files in _identities(host, program, kubeconfig) if files)
    return [files[0] for tls, files in identities if replace(anonymous, tls=tls).get("/version").status == UNAUTHORIZED]


def _handshake_errors(client: wire.Client) -> HandshakeErrors:
    """The counter and the uptime. A total that looks bad is read again, to tell "rising" from "rose once"."""
    try:
        first, first_read = _counters(client), time.time()
    except (FormatError, ProbeError) as error:
        return {"error": str(error), "supported": True}
    if _HANDSHAKE_ERRORS not in first or _STARTED not in first:
        return {"error": "this version does not count them", "supported": False}
    total, uptime = first[_HANDSHAKE_ERRORS], max(first_read - first[_STARTED], 1)
    found: HandshakeErrors = {"total": int(total), "uptime": round(uptime, 1)}
    if total >= _SUSPECT_COUNT and total / uptime >= _SUSPECT_RATE:
        time.sleep(client.timeout)
        with suppress(FormatError, KeyError, ProbeError):
            found["rise"] = int(_counters(client)[_HANDSHAKE_ERRORS] - total)
            found["rise_seconds"] = round(time.time() - first_read, 1)
    return found


def _counters(client: wire.Client) -> dict[str, float]:
    page = client.get("/metrics", metrics.BINARY)
    if not page.ok:
        raise ProbeError(page.explain())
    return metrics.totals(page.body, (_HANDSHAKE_ERRORS, _STARTED))


def _etcd_endpoints(host: Host, program: Program) -> dict[str, EtcdEndpoint]:
    """What really listens at each of --etcd-servers, tried with TLS whatever the flag says."""
    pair = credentials.pair(program, "etcd-certfile", "etcd-keyfile")
    identity = next(credentials.from_files([pair]), None) or wire.context()

    def ask(url: str) -> EtcdEndpoint:
        target = parse_target(url, 2379)
        if target.scheme == "http" and wire.Client(target, host.session.timeout, None).exercise("/version").ok:
            return {"tls": False, "status": 200, "error": None, "detail": "", "certificate": None}
        reply = wire.Client(target, host.session.timeout, identity).exercise("/version")
        tls = True if reply.certificate or reply.error == "rejected" else False if reply.error == "plaintext" else None
        return {"tls": tls, **reply.outcome(), "certificate": reply.certificate}

    urls = [item.value for item in program.values("etcd-servers") if not item.value.startswith("unix")]
    return host.session.each(urls, ask, "api-etcd-*")


def probe_elected(host: Host) -> dict[str, ElectedHealth]:
    """The health of the scheduler and the controller manager, and whether each reaches the API.

    A standby is healthy whatever its way to the API is like. But before it refuses an anonymous request for its
    metrics, it asks the API server, with its own credentials and environment. If it cannot, it answers 500 and why.
    """

    def ask(component: str) -> ElectedHealth | None:
        program = host.program(component)
        if not program:
            return None
        client = wire.Client(local_target(program, ELECTED[component]), host.session.timeout, wire.context())
        health = client.get("/healthz")
        found: ElectedHealth = {"status": health.status, "error": health.error, "detail": health.explain()}
        if not health.ok:
            return found
        refusal = replace(client, timeout=3 * client.timeout).get("/metrics")
        detail = scrub_log(html.unescape(_text(refusal)).strip())[:400] if refusal.status == 500 else refusal.explain()
        return {**found, "api": {**refusal.outcome(), "detail": detail}}

    return host.session.each(ELECTED, ask, "leader-no-standby")

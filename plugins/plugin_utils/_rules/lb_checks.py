"""Load balancers: the health check."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ...module_utils._proxies.model import Backend, Check
from .._common.words import duration, listing
from .._findings.finding import CRITICAL, INFO, WARNING
from .._findings.rule import Fault, Results, Unknown, rule
from .._model import health_checks
from .._model.balancers import Balancer
from .._model.cluster import Cluster
from . import needs

_GOOD = "option httpchk GET /readyz\nserver cp1 10.0.0.11:6443 check check-ssl verify none"
_EXPECTED = "an HTTPS GET of /readyz"
_REMEDY = "In the backend, set `option httpchk GET /readyz` and give each server `check check-ssl verify none`."


def _judge(
    cluster: Cluster,
    name: str,
    wanted: Callable[[Backend, Check], bool],
    fault: Callable[[Balancer, Check, str], Fault[Balancer]],
) -> Results[Balancer]:
    """One fault for each pool that has such checks, made from the first of them and the servers that get one."""
    for balancer in cluster.balancers:
        matches = [(b, b.check) for b in balancer.listener.active if b.check and wanted(b, b.check)]
        if matches:
            found = fault(balancer, matches[0][1], listing(backend.name for backend, _ in matches))
            yield replace(found, remedy=balancer.proxy.remedy(name), about=balancer)
        elif not balancer.listener.active or not all(backend.check for backend in balancer.listener.active):
            yield Unknown(balancer.host, f"the files do not show the health check of {balancer}")


@rule(
    "lb-check-missing",
    CRITICAL,
    needs=[needs.balancers],
    why="A server that is not checked keeps getting connections, even after it has died.",
    remedy=_REMEDY,
    fails="server cp1 10.0.0.11:6443",
    passes=_GOOD,
)
def missing(cluster: Cluster) -> Results[Balancer]:
    """A server has no health check. In HAProxy it has no `check`, on its own line or from `default-server`."""

    def fault(balancer: Balancer, check: Check, servers: str) -> Fault[Balancer]:
        return Fault(balancer.host, check.kind, f"{balancer} never checks {servers}", _EXPECTED, "no check")

    return _judge(cluster, "lb-check-missing", lambda _, check: check.kind.value == "none", fault)


@rule(
    "lb-check-tcp",
    WARNING,
    needs=[needs.balancers],
    why="An API server takes connections while it starts, while it stops and when it has lost etcd, "
    "so it keeps getting requests that it cannot serve.",
    remedy=_REMEDY,
    fails="server cp1 10.0.0.11:6443 check",
    passes=_GOOD,
)
def tcp(cluster: Cluster) -> Results[Balancer]:
    """The check only connects, or only completes a TLS handshake."""

    def fault(balancer: Balancer, check: Check, servers: str) -> Fault[Balancer]:
        actual = "a TLS handshake" if check.tls else "a TCP connect"
        return Fault(balancer.host, check.kind, f"{balancer} checks {servers} with only {actual}", _EXPECTED, actual)

    return _judge(cluster, "lb-check-tcp", lambda _, check: check.kind.value in ("tcp", "tls"), fault)


@rule(
    "lb-check-ssl-hello",
    WARNING,
    CRITICAL,
    needs=[needs.balancers],
    why="This check sends an SSLv3 hello and counts the server's refusal as a success. The check cannot see "
    "readiness, and it causes a TLS handshake error on the API server each time.",
    remedy=f"Remove `option ssl-hello-chk`. {_REMEDY}",
    fails="option httpchk GET /readyz\noption ssl-hello-chk",
    passes=_GOOD,
)
def ssl_hello(cluster: Cluster) -> Results[Balancer]:
    """The active health check is `ssl-hello-chk`. HAProxy uses the last check option, even if `httpchk` is set too. The
    finding is critical together with `check-ssl`, because every server is then marked down."""

    def fault(balancer: Balancer, check: Check, servers: str) -> Fault[Balancer]:
        message = f"{balancer} checks {servers} with ssl-hello-chk"
        if check.tls:
            message += " inside TLS, which marks them all down"
        return Fault(balancer.host, check.kind, message, _EXPECTED, "ssl-hello-chk", CRITICAL if check.tls else WARNING)

    return _judge(cluster, "lb-check-ssl-hello", lambda _, check: check.kind.value == "ssl-hello", fault)


@rule(
    "lb-check-plaintext",
    CRITICAL,
    needs=[needs.balancers],
    why="The API server answers plain HTTP with 400 and counts a handshake error, so every server is marked down.",
    remedy="Add `check-ssl verify none` to each server, or to `default-server`.",
    fails="option httpchk GET /readyz\nserver cp1 10.0.0.11:6443 check",
    passes=_GOOD,
)
def plaintext(cluster: Cluster) -> Results[Balancer]:
    """The health check sends plain HTTP to the API server's TLS port."""

    def fault(balancer: Balancer, check: Check, servers: str) -> Fault[Balancer]:
        message = f"{balancer} sends its HTTP check to {servers} without TLS"
        return Fault(balancer.host, check.kind, message, _EXPECTED, f"{check.method} {check.path} in plain text")

    return _judge(cluster, "lb-check-plaintext", lambda backend, _: health_checks.is_plaintext(backend), fault)


@rule(
    "lb-check-not-readyz",
    WARNING,
    needs=[needs.balancers],
    why="Only /readyz fails as soon as an API server begins to shut down. Any other check passes until the "
    "port closes.",
    remedy="Check /readyz and accept only status 200. If anonymous access is off, give the check a client certificate "
    "without privileges (`crt`).",
    fails="option httpchk GET /healthz",
    passes="option httpchk GET /readyz",
)
def not_readyz(cluster: Cluster) -> Results[Balancer]:
    """An HTTPS check requests a path other than `/readyz`, or accepts the status 401, 403 or 500."""

    def lenient(check: Check) -> list[int]:
        return [status for status in (401, 403, 500) if status in check.accepts]

    def wanted(backend: Backend, check: Check) -> bool:
        return check.kind.value == "https" and (health_checks.path_of(backend) != "/readyz" or bool(lenient(check)))

    def fault(balancer: Balancer, check: Check, _servers: str) -> Fault[Balancer]:
        actual = f"{check.method} {check.path}" + (f", accepting {listing(lenient(check))}" if lenient(check) else "")
        message = f"the check of {balancer} cannot see readiness: {actual}"
        return Fault(balancer.host, check.kind, message, f"{_EXPECTED} that accepts only 200", actual)

    return _judge(cluster, "lb-check-not-readyz", wanted, fault)


@rule(
    "lb-check-rejected",
    CRITICAL,
    needs=[needs.balancers],
    why="The API server refuses the check, so the load balancer marks a healthy server down.",
    remedy="Use `GET /readyz`. If anonymous access is off, give the check a client certificate without privileges "
    "(`crt`). You can also accept 401 with `http-check expect status 200,401`, but then the check cannot see "
    "readiness.",
    fails="option httpchk GET /readyz   # and kube-apiserver --anonymous-auth=false",
    passes="server cp1 10.0.0.11:6443 check check-ssl verify none crt /etc/haproxy/check.pem",
)
def rejected(cluster: Cluster) -> Results[Balancer]:
    """An HTTPS check gets 401 or 403 and does not accept that status. Either anonymous access is off, or anonymous
    clients may not use the check's method or path. Note that `option httpchk /readyz` sends OPTIONS. It also
    reports a check that expects an answer which the API server never gives, such as status 404. An API server that
    has just started answers 403 until it has read its roles, so a 403 counts only from one that is ready."""
    for balancer in cluster.balancers:
        refused = []
        for backend, machine in balancer.active:
            status, reason = health_checks.refusal(cluster, balancer, backend, machine)
            if backend.check and health_checks.accepts_no_answer(backend.check):
                refused.append((backend.name, backend.check, status or 200, "it does not accept that answer"))
            elif status is None or not backend.check:
                yield Unknown(balancer.host, "nothing shows whether the API servers let the check through")
            elif status and status not in backend.check.accepts:
                refused.append((backend.name, backend.check, status, reason))
            elif backend.check.kind.value == "https" and health_checks.always_fails(
                cluster, balancer, backend, machine
            ):
                refused.append((backend.name, backend.check, 200, "it does not accept that status"))
        if refused:
            _, check, status, reason = refused[0]
            message = f"the check of {balancer} gets {status} from {listing(r[0] for r in refused)}: {reason}"
            yield Fault(
                balancer.host,
                check.kind,
                message,
                "a status that it accepts",
                f"{status} for {check.method} {check.path}",
                remedy=balancer.proxy.remedy("lb-check-rejected"),
                about=balancer,
            )


@rule(
    "lb-check-slow",
    WARNING,
    needs=[needs.balancers],
    why="Until enough checks have failed, a dead API server still gets its share of new connections.",
    remedy="Set `inter 2s fall 2` on the servers.",
    fails="default-server inter 20s fall 3",
    passes="default-server inter 2s fall 2",
)
def slow(cluster: Cluster) -> Results[Balancer]:
    """A failed backend stays in rotation for longer than `lb_detection_seconds`. The time is calculated from `inter`,
    `fastinter` and `fall`."""
    limit = cluster.limits.lb_detection_seconds

    def fault(balancer: Balancer, check: Check, servers: str) -> Fault[Balancer]:
        actual = duration(check.detection or 0)
        message = f"{balancer} takes {actual} to notice that {servers} failed"
        place = check.interval if check.interval and check.interval.line else check.kind
        return Fault(balancer.host, place, message, f"at most {duration(limit)}", actual)

    yield from _judge(cluster, "lb-check-slow", lambda _, check: (check.detection or 0) > limit, fault)
    for balancer in cluster.balancers:
        checks = [backend.check for backend in balancer.listener.active if backend.check]
        if any(check.detection is None and check.kind.value not in ("none", "passive") for check in checks):
            yield Unknown(balancer.host, f"the files do not show how often {balancer} is checked")


@rule(
    "lb-passive-only",
    INFO,
    needs=[needs.balancers],
    why="The load balancer notices only failed connections, so an API server that is up but not ready still gets "
    "traffic.",
    remedy="Keep `proxy_connect_timeout` short. For checks of /readyz, use HAProxy.",
    fails="stream { server { proxy_pass apiservers; } }",
    passes="HAProxy with `option httpchk GET /readyz`",
)
def passive_only(cluster: Cluster) -> Results[Balancer]:
    """The load balancer is open-source nginx, or an Envoy with only `outlier_detection`. Neither checks readiness."""

    def fault(balancer: Balancer, check: Check, _servers: str) -> Fault[Balancer]:
        return Fault(
            balancer.host,
            check.kind,
            f"{balancer.proxy.kind.title} cannot check {balancer} for readiness",
            _EXPECTED,
            "no check",
        )

    return _judge(cluster, "lb-passive-only", lambda _, check: check.kind.value == "passive", fault)

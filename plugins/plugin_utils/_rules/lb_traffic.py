"""Load balancers: what happens to a connection."""

from __future__ import annotations

from ...module_utils._formats.source import Setting
from .._common.words import duration, listing
from .._findings.finding import CRITICAL, INFO, WARNING
from .._findings.rule import Fault, Results, Unknown, rule
from .._model.balancers import Balancer
from .._model.cluster import Cluster
from . import needs


@rule(
    "lb-not-passthrough",
    CRITICAL,
    WARNING,
    needs=[needs.balancers],
    why="Kubelets, controllers and administrators identify themselves with client certificates, "
    "which never reach the API server unless TLS passes through untouched.",
    remedy="Use `mode tcp` in HAProxy, or a `stream` server in nginx, with no `ssl` on the listener or the servers.",
    fails="frontend api\n    mode http\n    bind :6443 ssl crt /etc/haproxy/api.pem",
    passes="frontend api\n    mode tcp\n    bind :6443",
)
def not_passthrough(cluster: Cluster) -> Results:
    """The API is proxied as HTTP, or the proxy terminates or adds TLS. The finding is a warning if a passthrough
    listener exists too."""
    for balancer in cluster.balancers:
        mode = balancer.listener.mode
        if not mode:
            yield Unknown(balancer.host, f"the files do not show the mode of {balancer}")
        elif not balancer.passthrough:
            actual = {"http": "HTTP proxying", "udp": "it does not balance TCP"}.get(
                mode.value, "TLS handled by the proxy"
            )
            other = any(sibling.passthrough for sibling in cluster.balancers_on(balancer.host))
            message = f"{balancer} does not pass TLS through: {actual}"
            place, remedy = mode if mode.line else balancer.place, balancer.proxy.remedy("lb-not-passthrough")
            yield Fault(
                balancer.host, place, message, "TCP passthrough", actual, WARNING if other else CRITICAL, remedy
            )


@rule(
    "lb-proxy-protocol",
    CRITICAL,
    needs=[needs.balancers],
    why="The API server does not speak the PROXY protocol, and drops every connection that starts with its header.",
    remedy="Remove `send-proxy` (HAProxy) or `proxy_protocol on` (nginx) for the API servers.",
    fails="server cp1 10.0.0.11:6443 check send-proxy",
    passes="server cp1 10.0.0.11:6443 check",
)
def proxy_protocol(cluster: Cluster) -> Results[Balancer]:
    """A PROXY header is sent to API servers."""
    for balancer in cluster.balancers:
        if sent := [backend for backend in balancer.listener.active if backend.proxy_protocol]:
            message = f"{balancer} sends a PROXY header to {listing(backend.name for backend in sent)}"
            yield Fault(
                balancer.host,
                sent[0].proxy_protocol,
                message,
                "no PROXY header",
                "a PROXY header",
                remedy=balancer.proxy.remedy("lb-proxy-protocol"),
                about=balancer,
            )


@rule(
    "lb-idle-timeout",
    CRITICAL,
    WARNING,
    needs=[needs.balancers],
    why="Watches, `kubectl exec` and `kubeadm join` can be idle for a long time. If the load balancer closes their "
    'connection, they fail with "unexpected EOF".',
    remedy="Set `timeout tunnel 1h` in the HAProxy backend, or `proxy_timeout 1h` in the nginx server.",
    fails="proxy_timeout 3s;",
    passes="proxy_timeout 1h;",
)
def idle_timeout(cluster: Cluster) -> Results[Balancer]:
    """The idle timeout is too short. Up to `lb_idle_critical_seconds` is critical, because kubectl pings only every 30
    s. Below `lb_idle_warning_seconds` is a warning. In HAProxy, `timeout tunnel` overrides the client and server
    timeouts."""
    limits = cluster.limits
    for balancer in cluster.balancers:
        timeout = balancer.listener.idle_timeout
        if not timeout:
            yield Unknown(balancer.host, f"the files do not show the idle timeout of {balancer}")
        elif timeout.value <= limits.lb_idle_critical_seconds or timeout.value < limits.lb_idle_warning_seconds:
            yield Fault(
                balancer.host,
                timeout if timeout.line else balancer.place,
                f"{balancer} cuts connections that are idle for {duration(timeout.value)}",
                f"at least {duration(limits.lb_idle_warning_seconds)}",
                duration(timeout.value),
                CRITICAL if timeout.value <= limits.lb_idle_critical_seconds else WARNING,
                balancer.proxy.remedy("lb-idle-timeout"),
                about=balancer,
            )


@rule(
    "lb-no-retry",
    WARNING,
    needs=[needs.balancers],
    why="After an API server dies, each connection that is sent to it fails or hangs until the health check notices.",
    remedy="In the HAProxy backend set `option redispatch 1`, `retries 3` and `timeout connect 1s`. "
    "In the nginx server set `proxy_connect_timeout 1s` and leave `proxy_next_upstream` on.",
    fails="timeout connect 10s",
    passes="timeout connect 1s\nretries 3\noption redispatch 1",
)
def no_retry(cluster: Cluster) -> Results[Balancer]:
    """A failed connect is not retried on another backend, or the connect timeout is over `lb_connect_seconds`."""
    limit = cluster.limits.lb_connect_seconds
    for balancer in cluster.balancers:
        if not (balancer.proxy.is_daemon and balancer.proxy.kind.can_retry):  # it has no such setting
            continue
        retries, connect = balancer.listener.retries_elsewhere, balancer.listener.connect_timeout
        faults = []
        if retries and not retries.value:
            faults.append((retries.file, retries.line, "a failed connect is not retried on another server"))
        if connect and connect.value > limit:
            faults.append((connect.file, connect.line, f"the connect timeout is {duration(connect.value)}"))
        if faults:
            actual = listing(text for _, _, text in faults)
            place = next((Setting("", file, line) for file, line, _ in faults if line), balancer.place)
            expected = f"a retry on another server within {duration(limit)}"
            message, remedy = f"in {balancer}, {actual}", balancer.proxy.remedy("lb-no-retry")
            yield Fault(balancer.host, place, message, expected, actual, remedy=remedy, about=balancer)
        elif not retries or not connect:
            yield Unknown(balancer.host, f"the files do not show how {balancer} retries")


@rule(
    "lb-dead-sessions",
    INFO,
    needs=[needs.balancers],
    why="A host that loses power does not close its connections, so watches on that host hang until the idle timeout.",
    remedy="In HAProxy add `on-marked-down shutdown-sessions` to the servers, or `option srvtcpka` with "
    "`srvtcpka-idle 10s`. In nginx set `proxy_socket_keepalive on` and shorten net.ipv4.tcp_keepalive_time.",
    fails="server cp1 10.0.0.11:6443 check",
    passes="server cp1 10.0.0.11:6443 check on-marked-down shutdown-sessions",
)
def dead_sessions(cluster: Cluster) -> Results[Balancer]:
    """Connections to a dead backend stay open until the idle timeout."""
    for balancer in cluster.balancers:
        closes, idle = {backend.closes_sessions for backend in balancer.listener.active}, balancer.listener.idle_timeout
        if idle and idle.value <= cluster.limits.lb_idle_critical_seconds:
            continue
        if False in closes:
            actual = f"open for the idle timeout ({duration(idle.value)})" if idle else "open for the idle timeout"
            message = f"{balancer} leaves connections to a dead server open"
            yield Fault(
                balancer.host,
                balancer.place,
                message,
                "closed when the server is found dead",
                actual,
                remedy=balancer.proxy.remedy("lb-dead-sessions"),
                about=balancer,
            )
        elif closes != {True}:
            yield Unknown(balancer.host, f"the files do not show whether {balancer} closes them")


@rule(
    "lb-sticky",
    INFO,
    needs=[needs.balancers],
    why="API servers keep no sessions, so stickiness does not help. It spreads the load unevenly, and can keep a "
    "client on a faulty API server.",
    remedy="Balance with `roundrobin` or `leastconn`, and drop the stick rules.",
    fails="balance source",
    passes="balance roundrobin",
)
def sticky(cluster: Cluster) -> Results:
    """Clients are tied to a backend by source hashing or a stick table."""
    for balancer in cluster.balancers:
        if setting := balancer.listener.sticky:
            message, remedy = f"{balancer} ties each client to one server", balancer.proxy.remedy("lb-sticky")
            yield Fault(balancer.host, setting, message, "no stickiness", setting.value, remedy=remedy)

"""Load balancers: the daemon itself."""

from __future__ import annotations

from ...module_utils._formats.addresses import is_wildcard
from ...module_utils._formats.source import Setting
from ...module_utils._proxies.loading import may_be_bystander
from .._common.words import count, duration
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, Risk, Unknown, rule
from .._model import candidates, failover
from .._model.balancers import Balancer, Proxy
from .._model.cluster import Cluster
from .._model.last_words import quoted
from . import needs
from .manifests import DAMAGE

#: File times and process start times come from clocks of different grain.
_SLACK_SECONDS = 2
_STOP_A_PROXY = ("lb-config-invalid", "lb-cannot-bind", "host-address-changed", "flag-rejected")


def _relevant(cluster: Cluster) -> list[Proxy]:
    """The proxies that front the API, and those that are too broken to tell. Loose files were chosen by the user."""
    fronts = {balancer.proxy for balancer in cluster.balancers}
    return [
        proxy
        for proxy in cluster.proxies
        if not proxy.is_in_kernel  # keepalived's file has rules of its own
        if proxy in fronts or proxy.host.loose or _is_too_broken(cluster, proxy)
    ]


def _is_too_broken(cluster: Cluster, proxy: Proxy) -> bool:
    if not proxy.config.problems:
        return False
    may_serve_others = may_be_bystander(proxy.daemon) or (cluster.live and proxy.config.listeners)
    return not may_serve_others or failover.has_unexplained_port(cluster, proxy.host)


def _unseen(cluster: Cluster) -> Results:
    """What a proxy gets from where the audit cannot look. The run is incomplete if that may be about the API."""
    fronts = {balancer.proxy for balancer in cluster.balancers}
    for proxy in (proxy for proxy in cluster.proxies if proxy.config.unseen):
        is_all_there_is = not cluster.live and not fronts
        matters = proxy in fronts or is_all_there_is or failover.has_unexplained_port(cluster, proxy.host)
        for problem in proxy.config.unseen:
            yield Unknown(proxy.host, f"{problem.file or proxy.title}: {problem.message}", incomplete=matters)


def _complaint(proxy: Proxy) -> tuple[Setting[str], str] | None:
    """Why the configuration would not load: the daemon's own verdict where there is one, and otherwise ours."""
    test = proxy.daemon.get("config_test", {})
    damage = [
        (quirk, Setting("", path, line)) for quirk, path, line in proxy.quirks() if quirk in DAMAGE and proxy.host.live
    ]
    hint = f" (line {damage[0][1].line} has {DAMAGE[damage[0][0]]})" if damage else ""
    if "ok" in test:
        place = Setting("", test.get("file") or proxy.daemon["files"][0], test.get("line"))
        return None if test["ok"] else (place, test["message"] + hint)
    if damage:
        return damage[0][1], f"it has {DAMAGE[damage[0][0]]}"
    cut_short = any(quirk in ("abridged", "template") for quirk, _, _ in proxy.quirks())
    problem = next(iter(proxy.config.problems), None)
    return (Setting("", problem.file, problem.line), problem.message) if problem and not cut_short else None


def _port_taken(cluster: Cluster, proxy: Proxy) -> tuple[Setting[str], str] | None:
    api = cluster.apiservers.get(proxy.host)
    if proxy.running or not api or not api.program:
        return None
    for balancer in cluster.balancers_on(proxy.host):
        address = api.program.value("bind-address")
        if any(
            bind.port == api.port and (is_wildcard(address) or is_wildcard(bind.host))
            for bind in balancer.listener.binds
        ):
            return balancer.place, f"it listens on port {api.port}, which the API server on this host has"
    return None


@rule(
    "lb-config-invalid",
    CRITICAL,
    needs=[needs.proxies],
    why="The running daemon still has its old configuration. After the next restart or reboot it will not come up.",
    remedy="Correct the line, then confirm with `haproxy -c -f FILE` or `nginx -t`.",
    fails="timeout client 1 hour",
    passes="timeout client 1h",
)
def config_invalid(cluster: Cluster) -> Results:
    """The configuration fails the daemon's own test. If that test cannot be run, the rule reports a configuration that
    cannot be parsed. Settings that a proxy loads from elsewhere, such as Envoy from an xDS server, are listed as not
    checked."""
    yield from _unseen(cluster)
    for proxy in _relevant(cluster):
        if complaint := _complaint(proxy) or _port_taken(cluster, proxy):
            place, reason = complaint
            risk = Risk(proxy.engine, "restart", "it will not start again") if proxy.running is not False else None
            message = f"{proxy.engine} would refuse its configuration: {reason}"
            remedy = proxy.remedy("lb-config-invalid")
            yield Fault(proxy.host, place, message, "a configuration that loads", reason, remedy=remedy, risk=risk)
        elif "ok" not in (test := proxy.daemon.get("config_test", {})):
            reason = test.get("skipped", "files are not given to the daemon")
            yield Unknown(proxy.host, f"only the syntax was checked: {reason}")


@rule(
    "lb-not-running",
    CRITICAL,
    needs=[needs.balancers, needs.live],
    why="This host serves nothing: the endpoint is down, or has lost its standby.",
    remedy="Start the daemon, and read its journal to learn why it stopped.",
    fails="haproxy.service is enabled and inactive",
    passes="haproxy.service is active",
)
def not_running(cluster: Cluster) -> Results:
    """A proxy for the API is enabled or is a static pod, but it is not running. A static pod on a host that has not
    joined yet is not reported, because it cannot run yet."""
    for proxy in dict.fromkeys(balancer.proxy for balancer in cluster.balancers):
        awaits_join = proxy.daemon.get("manifest") and proxy.host in candidates.of(cluster)
        if not proxy.running and not awaits_join:
            place, follows = proxy.place, [Cause(name, proxy.host) for name in _STOP_A_PROXY]
            message = f"{proxy.engine} is not running{quoted(proxy.host, proxy.daemon['component'])}"
            yield Fault(proxy.host, place, message, "running", "no process", follows=follows)


@rule(
    "lb-disabled",
    CRITICAL,
    needs=[needs.proxies],
    why="The proxy starts and passes its own test, but serves no client of the API.",
    remedy="Remove the line `disabled`, then reload the daemon.",
    fails="frontend api\n    disabled",
    passes="frontend api\n    bind :6443",
)
def disabled(cluster: Cluster) -> Results:
    """HAProxy's frontend or backend for the API is `disabled`, and the proxy has no other. The rule looks at a host
    that carries the API's VIP, and at saved files that show no other load balancer. Anywhere else, such a section may
    be left from a load balancer that has been replaced."""
    serving = {balancer.proxy for balancer in cluster.balancers if balancer.listener.binds}
    for proxy in (proxy for proxy in cluster.proxies if proxy not in serving):
        found = next((one for one in proxy.config.disabled if one.value.looks_like_api()), None)
        if found and (cluster.carriers_on(proxy.host) or not (cluster.live or serving)):
            message = f"{proxy.title} does not serve the API: {found.value.name} is disabled"
            yield Fault(proxy.host, Setting("", found.file, found.line), message, "an enabled listener", "disabled")


@rule(
    "lb-not-reloaded",
    WARNING,
    needs=[needs.balancers, needs.live],
    why="The daemon does not run the configuration that was audited. The next reload will apply an untested edit.",
    remedy="Review the edit, then reload the daemon.",
    fails="haproxy.cfg changed at 14:05; the workers started at 09:00",
    passes="haproxy.cfg changed at 14:05; reloaded at 14:06",
)
def not_reloaded(cluster: Cluster) -> Results:
    """A configuration file is newer than the daemon's newest worker."""
    for proxy in dict.fromkeys(
        balancer.proxy for balancer in cluster.balancers if balancer.proxy.running and balancer.proxy.is_daemon
    ):
        if proxy.is_in_kernel:
            yield Unknown(proxy.host, f"nothing shows when {proxy.title} last loaded its files")
            continue
        times = (
            (one.get("modified", 0), path) for path, one in proxy.records.items() if path not in proxy.config.watched
        )
        modified, path = max(times, default=(0, ""))
        lag = modified - (proxy.daemon["loaded_at"] or modified)
        if lag > _SLACK_SECONDS:
            message = f"{path} was changed after {proxy.engine} last loaded it"
            follows = [Cause("lb-config-invalid", proxy.host)]
            actual = f"changed {duration(lag)} after the last load"
            expected, remedy = "loaded after the last change", proxy.remedy("lb-not-reloaded")
            yield Fault(proxy.host, Setting("", path), message, expected, actual, remedy=remedy, follows=follows)


def _usage(balancer: Balancer) -> list[tuple[str, int, int]]:
    runtime = balancer.proxy.daemon.get("runtime")
    rows = {f"server {backend.name}": balancer.runtime(backend.name) for backend in balancer.listener.active}
    rows[f"frontend {balancer.listener.name}"] = balancer.runtime("FRONTEND", balancer.listener.name)
    usage = [(name, int(row["scur"]), int(row["slim"])) for name, row in rows.items() if row.get("slim")]
    return [*usage, (balancer.proxy.kind.title, runtime["connections"], runtime["max_connections"])] if runtime else []


def _capacity(balancer: Balancer) -> Setting[int] | None:
    limits = [balancer.listener.max_connections]
    each = [backend.max_connections for backend in balancer.listener.active if backend.max_connections]
    if each and len(each) == len(balancer.listener.active):
        limits.append(Setting(sum(limit.value for limit in each), each[0].file, each[0].line))
    return min(filter(None, limits), key=lambda limit: limit.value, default=None)


@rule(
    "lb-maxconn",
    WARNING,
    needs=[needs.balancers, needs.live],
    why="Watches keep their connections open. At the limit, new connections get no answer, and clients report TLS "
    "handshake timeouts.",
    remedy="Raise `maxconn` (HAProxy) or `worker_connections` (nginx).",
    fails="maxconn 250   # with 400 nodes",
    passes="maxconn 20000",
)
def maxconn(cluster: Cluster) -> Results[Balancer]:
    """More than `lb_connections_percent` of a connection limit is in use, or a limit allows fewer than
    `lb_connections_per_node` connections for each node."""
    share, nodes = cluster.limits.lb_connections_percent, len(cluster.nodes or [])
    needed = int(nodes * cluster.limits.lb_connections_per_node)
    for balancer in (balancer for balancer in cluster.balancers if balancer.proxy.is_daemon):
        capacity, usage = _capacity(balancer), _usage(balancer)
        full = [(name, used, limit) for name, used, limit in usage if limit and used * 100 > limit * share]
        if full:
            name, used, limit = full[0]
            message = f"{name} uses {used} of its {limit} connections"
            yield Fault(
                balancer.host,
                capacity or balancer.place,
                message,
                f"at most {share:g}%",
                f"{used / limit:.0%}",
                about=balancer,
            )
        elif capacity and capacity.value < needed and not balancer.local:
            message = f"{balancer} allows {count(capacity.value, 'connection')} for {count(nodes, 'node')}"
            expected, remedy = f"at least {needed}", balancer.proxy.remedy("lb-maxconn")
            yield Fault(balancer.host, capacity, message, expected, str(capacity.value), remedy=remedy, about=balancer)
        elif not usage:
            yield Unknown(balancer.host, "connections in use are known only from HAProxy's runtime socket")

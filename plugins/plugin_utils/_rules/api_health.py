"""API servers and their neighbours, as they run."""

from __future__ import annotations

from ...module_utils._formats.addresses import parse_target
from ...module_utils._formats.program import API_SERVER, ELECTED, ETCD
from ...module_utils._formats.source import Setting
from .._common.words import count, duration, listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, Unknown, rule
from .._model import health_checks, last_words, pki, saved, work
from .._model.apiservers import ApiServer
from .._model.cluster import Cluster
from .._model.hosts import Host
from . import causes, needs, saved_pods

_NOISY_CHECKS = {
    "ssl-hello": "lb-check-ssl-hello",
    "http": "lb-check-plaintext",
    "tls": "lb-check-tcp",
    "tcp": "lb-check-tcp",
}
_REFUSED_BY_CLIENTS = ("cert-san-missing", "cert-not-valid", "cert-untrusted")
#: Fewer errors than this are the ordinary debris of restarts.
_FEWEST_ERRORS = 5


def _why_not_ready(cluster: Cluster, api: ApiServer) -> list[Cause]:
    targets = api.program.targets("etcd-servers") if api.program else []
    members = filter(None, (cluster.member_at(target, api.host) for target in targets))
    return [
        *causes.of_program(api.host, api.program),
        Cause("etcd-no-quorum"),
        *(Cause("etcd-member-unhealthy", member.host) for member in members),
        Cause("api-etcd-servers", api.host, severity=CRITICAL),
        Cause("node-half-joined", api.host),
        Cause("key-encryption-differs", api.host),
        Cause("manifest-shadowed", api.host),
    ]


@rule(
    "api-not-ready",
    CRITICAL,
    needs=[needs.pod_states],
    why="This API server serves no requests. Clients that reach it see EOF, timeouts or errors.",
    remedy="Look at the failing checks first, or read the container's last log under /var/log/pods.",
    fails="GET /readyz: 500, [-]etcd failed",
    passes="GET /readyz: 200",
)
def not_ready(cluster: Cluster) -> Results:
    """An API server does not answer `/readyz` with 200. The finding names the failing checks. In saved files, the rule
    reports an API server whose pod is not ready."""
    if not cluster.live:
        yield from saved_pods.not_ready(cluster, API_SERVER)
        return
    for api in cluster.apiservers.values():
        if api.ready is None:
            reason = (
                "/readyz accepts none of the credentials at hand" if api.readyz else "no host could ask it for /readyz"
            )
            yield Unknown(api.host, reason, incomplete=True)
        elif not api.ready and api.readyz:
            failing = api.failing_checks
            actual = f"failing checks: {listing(failing)}" if failing else api.readyz["detail"]
            if api.host.runs(API_SERVER) is False:
                actual = "it is not running" if api.program else "it has no manifest and no process"
            message = f"the API server is not ready: {actual}{last_words.quoted(api.host, API_SERVER)}"
            yield Fault(
                api.host, api.program, message, "200 from /readyz", actual, follows=_why_not_ready(cluster, api)
            )


@rule(
    "api-single-instance",
    CRITICAL,
    needs=[needs.apiservers_or_nodes],
    why="The API goes down whenever that node reboots, is upgraded or fails.",
    remedy="Join two more control-plane nodes behind a shared endpoint.",
    fails="One control-plane node",
    passes="Three control-plane nodes, of which the inventory lists one",
)
def single_instance(cluster: Cluster) -> Results:
    """The cluster has one control-plane node."""
    if len(cluster.apiservers) > 1:
        return
    if cluster.saved.nodes and not cluster.etcd.authoritative:
        yield from _single_node(cluster)
        return
    if not cluster.apiservers:
        yield Unknown(None, "no API server was found")
        return
    api = next(iter(cluster.apiservers.values()))
    endpoints = cluster.objects.get("endpoints", {}).get("value")
    lone_member = cluster.etcd.authoritative and [member.host for member in cluster.etcd.members] == [api.host]
    if (len(endpoints) == 1 and cluster.nodes is not None) if endpoints else lone_member or cluster.declared:
        yield Fault(
            api.host, api.declared_at or api.program, f"{api.host} is the only control-plane node", "at least 2", "1"
        )
    else:
        yield Unknown(None, "other control-plane nodes may exist outside the hosts or files given")


def _single_node(cluster: Cluster) -> Results:
    """From saved Nodes. One alone may have been asked for by its name, so the list must have a worker too."""
    listed = cluster.saved.nodes
    servers = [entry for entry in listed if entry.record["control_plane"]]
    if len(servers) == 1 < len(listed) and cluster.saved.has_all_nodes:
        name = servers[0].record["name"]
        message = f"{name} is the only control-plane node among the {len(listed)} Nodes"
        yield Fault(saved.host_of(cluster.directory, name), servers[0].place, message, "at least 2", "1")
    elif len(servers) < 2:
        yield Unknown(None, "other control-plane nodes may exist besides the Nodes given")


def _noisy_checks(cluster: Cluster, api: ApiServer) -> list[tuple[Host, str, str]]:
    """(host, kind, description) of each health check that leaves this server's handshakes unfinished."""
    return [
        (balancer.host, check.kind.value, f"the {check.kind.value} check of {balancer.host}")
        for balancer in cluster.balancers
        for backend, machine in balancer.active
        if machine is api.host and balancer.proxy.running and (check := backend.check)
        if check.kind.value in _NOISY_CHECKS and (check.kind.value != "http" or health_checks.is_plaintext(backend))
    ]


@rule(
    "api-handshake-errors",
    WARNING,
    needs=[needs.apiservers, needs.live],
    why="These errors are harmless in themselves and no reason for a restart. They show that something probes the API "
    "server without checking its readiness, and they hide real errors in the log.",
    remedy="Change whatever probes this port to send an HTTPS GET of /readyz. With `--v=5`, the API server logs each "
    "source address.",
    fails="apiserver_tls_handshake_errors_total rises by one every 2 s",
    passes="apiserver_tls_handshake_errors_total is high and no longer rises",
)
def handshake_errors(cluster: Cluster) -> Results:
    """TLS handshake errors rise faster than `api_handshake_errors_per_minute`. They are also reported if a load
    balancer runs a check that is known to cause them. If the source is a load balancer, the finding names it."""
    limit = cluster.limits.api_handshake_errors_per_minute
    for api in cluster.apiservers.values():
        counter = api.probe.get("handshake_errors")
        if not counter or "error" in counter:
            reason = f"/metrics was not read: {counter['error']}" if counter else "the API server does not answer"
            yield Unknown(api.host, reason, bool(counter and counter["supported"]))
            continue
        average = counter["total"] / counter["uptime"] * 60
        sources = _noisy_checks(cluster, api)
        sure = [source for source in sources if source[1] != "tcp"]  # HAProxy's plain connect is usually silent
        rise, window = counter.get("rise"), counter.get("rise_seconds", 0)
        rate = rise / window * 60 if rise else average
        rising = rise and rate >= limit and (rise > 1 or average >= limit)
        if rising or (sure and counter["total"] >= _FEWEST_ERRORS):
            blamed = sure or sources
            origin = (
                listing(text for _, _, text in blamed)
                if blamed
                else "something other than the load balancers read here"
            )
            actual = f"{counter['total']} in {duration(counter['uptime'])}" + (
                f", now {rate:.0f} a minute" if rise else ""
            )
            follows = [Cause(_NOISY_CHECKS[kind], host) for host, kind, _ in blamed]
            serving = [leaf.place.file for leaf in cluster.pki.of(pki.API_SERVING, api.host)]
            follows += [Cause(name, api.host, serving) for name in _REFUSED_BY_CLIENTS]
            message = f"TLS handshake errors keep rising, from {origin}"
            yield Fault(api.host, api.program, message, f"under {limit:g} a minute", actual, follows=follows)
        elif average >= limit and rise == 0 and average * window / 60 < 2:
            yield Unknown(api.host, f"{average:.0f} errors a minute on average, too slow to tell whether they go on")


def _looping_units(cluster: Cluster, host: Host) -> Results:
    """Units that keep failing and run at this moment. Other rules report one that is caught between two runs."""
    for component, unit in host.evidence.get("last_words", {}).items():
        age, failures = unit.get("active_for"), unit.get("failures", 0)
        if age is not None and failures >= cluster.limits.api_restarts and age <= unit["lived"] + 1:
            own = ("flag-rejected", "lb-config-invalid", "etcd-member-unhealthy", "api-not-ready", "node-not-ready")
            yield Fault(
                host,
                None,
                f"{component} keeps restarting{last_words.quoted(host, component)}",
                "a steady process",
                f"{count(failures, 'failure')} in a row",
                remedy=f"Read the last error that {component} logged, or the journal of its unit.",
                follows=[Cause(name, host) for name in own],
            )


@rule(
    "api-restarting",
    WARNING,
    needs=[needs.pod_states],
    why="The program may look healthy now and fail again a moment later.",
    remedy="Read the previous container's log under /var/log/pods.",
    fails="8 restarts, the last two within the past 5 minutes",
    passes="8 restarts, the last one a month ago",
)
def restarting(cluster: Cluster) -> Results:
    """A control-plane container or a systemd unit keeps restarting. A container is reported after `api_restarts`
    restarts or more, if its last two starts were both since the host's boot and within `api_restart_window_seconds`.
    The unit of a control-plane program, a proxy, the kubelet or the runtime is reported after the same number of
    failures in a row, until it has run for longer than it did between those failures."""
    limits = cluster.limits
    yield from saved_pods.restarting(cluster)
    for host in cluster.hosts:
        yield from _looping_units(cluster, host)
        for component, history in host.evidence.get("restarts", {}).items():
            ages = [host.evidence["clock"]["finished"] - start for start in history["starts"]]
            recent = len(ages) > 1 and max(ages) < limits.api_restart_window_seconds
            if component in host.configured and history["restarts"] >= limits.api_restarts and recent:
                own = "etcd-member-unhealthy" if component == ETCD else "api-not-ready"
                follows = [*causes.of_program(host, host.configured[component]), Cause(own, host)]
                actual = f"{count(history['restarts'], 'restart')}, the last {duration(min(ages))} ago"
                yield Fault(
                    host,
                    host.configured[component],
                    f"{component} keeps restarting{last_words.quoted(host, component)}",
                    "a steady process",
                    actual,
                    follows=follows,
                )


@rule(
    "api-stale-endpoints",
    WARNING,
    needs=[needs.apiservers, needs.live],
    why="Pods reach the API through that Service, so some of their connections fail.",
    remedy="Check `--advertise-address` on each API server. Also check that no API server has "
    "`--endpoint-reconciler-type=none`.",
    fails="kubernetes: 10.0.0.11, 10.0.0.12, 10.0.0.99",
    passes="kubernetes: 10.0.0.11, 10.0.0.12, 10.0.0.13",
)
def stale_endpoints(cluster: Cluster) -> Results:
    """The `kubernetes` Service lists an address at which no API server answers."""
    listed = cluster.objects.get("endpoints", {}).get("value")
    if listed is None:
        yield Unknown(None, "the Service's endpoints were not read")
    for target, outcome in (listed or {}).items():
        if not outcome["status"]:
            address = parse_target(target).host
            advertisers = (
                host for host, program in cluster.programs(API_SERVER) if program.value("advertise-address") == address
            )
            host = cluster.directory.find(address) or next(advertisers, None)
            follows = [*causes.host_down(host), *([Cause("api-not-ready", host)] if host else [])]
            message = f"the kubernetes Service lists {target}, where no API server answers"
            place = Setting("", "endpoints/default/kubernetes")
            yield Fault(host, place, message, "only live API servers", outcome["detail"], follows=follows)


@rule(
    "leader-no-standby",
    CRITICAL,
    WARNING,
    needs=[needs.apiservers],
    why="Without a healthy instance, the API answers but no pod is scheduled or replaced. Two instances that are "
    "active at the same time undo each other's work.",
    remedy="Run the component, with `--leader-elect=true`, on every control-plane node.",
    fails="kube-scheduler is healthy on cp1 alone",
    passes="kube-scheduler is healthy on cp1 and cp2",
)
def no_standby(cluster: Cluster) -> Results:
    """The scheduler or the controller manager has no healthy instance, or runs twice without leader election. The
    finding is a warning if the component is healthy on only one node."""
    for component in ELECTED:
        programs = cluster.programs(component)
        if len(programs) > 1:
            for host, program in programs:
                if not program.enabled("leader-elect", default=True):
                    message = f"{component} runs on {count(len(programs), 'node')}, here without leader election"
                    yield Fault(host, program.flag("leader-elect"), message, "--leader-elect=true", "false")
        unseen = [
            host for host in cluster.apiservers if not (host.live and not host.evidence["gaps"]) and not host.down
        ]
        healthy = [host for host, _ in programs if work.is_healthy(host, component)]
        if len(healthy) > 1:
            continue
        if unseen:
            yield Unknown(None, f"the state of {component} on {listing(unseen)} is not known")
            continue
        follows = [Cause(name) for name in ("api-single-instance", "etcd-no-quorum", "host-down", "api-not-ready")]
        follows += [
            cause for host, program in programs if host not in healthy for cause in causes.of_program(host, program)
        ]
        message = f"{component} is healthy " + (f"only on {healthy[0]}" if healthy else "nowhere")
        unhealthy = next(((host, program) for host, program in programs if host not in healthy), (None, None))
        message += last_words.quoted(unhealthy[0], component)
        yield Fault(
            unhealthy[0],
            unhealthy[1],
            message,
            "healthy on 2 or more nodes",
            str(len(healthy)),
            WARNING if healthy else CRITICAL,
            follows=follows,
        )


@rule(
    "leader-candidate-down",
    WARNING,
    needs=[needs.pod_states],
    why="Other nodes do the work for now. The same fault may stop the component on those nodes at their next restart.",
    remedy="Read the last error that the component logged, or the container's last log under /var/log/pods.",
    fails="kube-scheduler has a manifest on cp3 and no process",
    passes="kube-scheduler runs on cp3 and waits for the lease",
)
def candidate_down(cluster: Cluster) -> Results:
    """The scheduler or the controller manager does not run on a node that is set up for it, but is healthy on two other
    nodes. In saved files, the rule reports a pod that is not ready."""
    if not cluster.live:
        yield from saved_pods.not_ready(cluster, *ELECTED)
        return
    for component in ELECTED:
        if sum(work.is_healthy(host, component) for host, _ in cluster.programs(component)) < 2:
            continue
        for host in cluster.apiservers:
            program, quote = host.configured.get(component), last_words.quoted(host, component)
            refused = component in host.evidence.get("last_words", {})  # a manifest that cannot be parsed
            if (program or refused) and host.runs(component) is False and not work.is_healthy(host, component):
                follows = [
                    *causes.of_program(host, program),
                    Cause("api-not-ready", host),
                    Cause("node-not-ready", host),
                ]
                yield Fault(
                    host, program, f"{component} is not running{quote}", "running", "no process", follows=follows
                )

"""API servers' flags and versions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ...module_utils._formats import durations, flag_files
from ...module_utils._formats.addresses import is_placeholder
from ...module_utils._formats.program import API_SERVER, CONTROL_PLANE, ELECTED, Program
from ...module_utils._records.apiserver import Node
from .._common.words import count, duration, listing
from .._findings.finding import CRITICAL, INFO, WARNING
from .._findings.rule import Cause, Fault, Results, Risk, Unknown, dissenters, rule
from .._model import saved
from .._model.apiservers import parse_version
from .._model.cluster import Cluster
from .._model.hosts import Host
from . import needs

#: Flags that must agree, and whether the order of their items matters.
_SHARED_FLAGS = {
    "service-account-issuer": True,
    "api-audiences": False,
    "service-cluster-ip-range": True,
    "authorization-mode": True,
    "enable-admission-plugins": False,
    "disable-admission-plugins": False,
    "feature-gates": False,
}
_PUT_BACK = (
    "Give this API server the same value as the API servers that work. It is down, and the difference may be the cause."
)
#: An image may hold these itself.
_IN_IMAGE = ("/etc/ssl/", "/usr/")


def _needs_programs(cluster: Cluster) -> str | None:
    return None if any(map(cluster.programs, CONTROL_PLANE)) else "no control-plane component's settings were found"


def _why_missing(host: Host, program: Program, path: str) -> str | None:
    """Why the program cannot open a path: "" if it can, None if that cannot be told."""
    record = host.files.record(program.host_path(path) or "")
    if (
        not path.startswith("/")
        or is_placeholder(path)
        or (program.origin == "process" and host.contained(program.component))
    ):
        return None
    if not program.is_mounted(path):
        cut_short = "abridged" in host.files.get(program.file).get("quirks", {})
        sure = (host.live or program.mounts) and not cut_short and not path.startswith(_IN_IMAGE)
        return "is in none of the pod's volumes" if sure else None
    if not record or "unreadable" in record:
        return None
    return "does not exist" if record.get("missing") else ""


@rule(
    "api-file-missing",
    CRITICAL,
    needs=[_needs_programs],
    why="The program exits at start. Clients see only EOF and TLS handshake timeouts from the load balancer.",
    remedy="Put the file there, mount its folder into the pod, or correct the flag.",
    fails="--tls-sni-cert-key=/etc/kubernetes/pki/gone.crt,/etc/kubernetes/pki/gone.key",
    passes="--tls-cert-file=/certs/api.crt   # with /etc/kubernetes/pki mounted at /certs",
)
def file_missing(cluster: Cluster) -> Results:
    """A flag of a control-plane component names a file that does not exist, or that is not in any of the pod's
    volumes."""
    for component in CONTROL_PLANE:
        for host, program in cluster.programs(component):
            faults = defaultdict(list)
            for flag, _, path in flag_files.named_files(program):
                absence = _why_missing(host, program, path.value)
                if absence is None:
                    yield Unknown(host, "a file that a flag names was not looked for, or is not among the files given")
                elif absence:
                    faults[flag].append((path, absence))
            for flag, paths in faults.items():
                path, absence = paths[0]
                api = cluster.apiservers.get(host)
                serving = host.runs(component) and (component != API_SERVER or (api and api.ready))
                yield Fault(
                    host,
                    path,
                    f"{component}'s --{flag} names {path.value}, which {absence}",
                    "a file that the program can read",
                    listing(f"{program.host_path(item.value) or item.value} {why}" for item, why in paths),
                    risk=Risk(component, "restart", "it will not start again") if serving else None,
                )


@rule(
    "api-flags-differ",
    WARNING,
    needs=[needs.several_apiservers],
    why="The same request is allowed by one API server and refused by another.",
    remedy="Give every API server the same value, and put it into kubeadm's configuration.",
    fails="cp1: --authorization-mode=Node,RBAC\ncp2: --authorization-mode=AlwaysAllow",
    passes="cp1: --feature-gates=A=true,B=true\ncp2: --feature-gates=B=true,A=true",
)
def flags_differ(cluster: Cluster) -> Results:
    """The issuer, audiences, service range, authorization, admission plugins or feature gates differ between nodes."""
    programs = {host: program for host, program in cluster.programs(API_SERVER) if program.complete}
    down = [host for host in programs if host in cluster.apiservers and cluster.apiservers[host].ready is False]
    for flag, ordered in _SHARED_FLAGS.items():
        items = {host: [item.value for item in program.values(flag)] for host, program in programs.items()}
        values = {
            host: ",".join(found if ordered else sorted(set(found))) or "not set" for host, found in items.items()
        }
        # Those that work set the standard, however few they are.
        working = {host: value for host, value in values.items() if host not in down} or values
        odd = list(dissenters(working))
        agreed = [host for host in working if host not in [entry[0] for entry in odd]]
        odd += [
            (host, values[agreed[0]], agreed)
            for host in down
            if values[host] != values[agreed[0]] and host not in working
        ]
        for host, usual, others in odd:
            place, remedy = programs[host].flag(flag) or programs[host], _PUT_BACK if host not in working else None
            follows = [Cause("flag-rejected", host, [programs[host].file])]
            message = f"--{flag} differs from {listing(others)}"
            yield Fault(host, place, message, usual, values[host], remedy=remedy, follows=follows)


@rule(
    "api-no-shutdown-delay",
    INFO,
    needs=[needs.apiservers, needs.balancers],
    why="A stopping API server closes its port before the load balancer notices. Connections that are sent to it "
    "during that time fail.",
    remedy="Set `--shutdown-delay-duration` a little above the load balancer's detection time.",
    fails="inter 2s fall 2, and no --shutdown-delay-duration",
    passes="inter 2s fall 2, and --shutdown-delay-duration=8s",
)
def no_shutdown_delay(cluster: Cluster) -> Results[Program]:
    """`--shutdown-delay-duration` is below the time that a load balancer needs to take a backend out."""
    checks = [backend.check for balancer in cluster.balancers for backend in balancer.listener.active]
    detection = max((check.detection for check in checks if check and check.detection), default=None)
    if not detection:
        yield Unknown(None, "no load balancer has an active check with a known interval")
        return
    for host, program in cluster.programs(API_SERVER):
        delay = durations.seconds(program.value("shutdown-delay-duration", "0s"))
        if program.complete and delay < detection:
            message = (
                f"the API server waits {duration(delay)} at shutdown, and the load balancer needs {duration(detection)}"
            )
            place = program.flag("shutdown-delay-duration") or program
            yield Fault(host, place, message, f"at least {duration(detection)}", duration(delay), about=program)


def _allowed_lag(minor: int) -> int:
    """How many minor versions a kubelet may be behind an API server."""
    return 3 if minor >= 25 else 2


def _by_minor(nodes: Iterable[Node]) -> dict[int, list[str]]:
    kubelets = defaultdict(list)
    for node in nodes:
        if version := parse_version(node["version"]):
            kubelets[version[1]].append(node["name"])
    return kubelets


def _skew_among_nodes(cluster: Cluster) -> Results:
    """A kubelet is upgraded after its node's API server, so that is at least as new."""
    entries = {entry.record["name"]: entry for entry in cluster.saved.nodes}
    kubelets = _by_minor(entry.record for entry in entries.values())
    servers = _by_minor(entry.record for entry in entries.values() if entry.record["control_plane"])
    newest = max(servers or kubelets, default=0)
    for minor, names in kubelets.items():
        lag = 1 if minor in servers else _allowed_lag(minor)
        odd = servers[minor] if minor in servers and newest - minor <= _allowed_lag(minor) else names
        if not newest - lag <= minor <= newest:
            others = f"{listing((servers or kubelets)[newest])} at 1.{newest}"
            message = f"{count(len(odd), 'kubelet')} at 1.{minor} ({listing(odd)}), with {others}"
            host = saved.host_of(cluster.directory, odd[0]) if len(odd) == 1 else None
            yield Fault(host, entries[odd[0]].place, message, f"1.{newest - lag} to 1.{newest}", f"1.{minor}", WARNING)


@rule(
    "api-version-skew",
    CRITICAL,
    WARNING,
    needs=[needs.apiservers_or_nodes],
    why="Outside the skew policy, components use fields and API versions that the other side does not have.",
    remedy="Upgrade one minor version at a time: every API server first, then the controllers, then the kubelets.",
    fails="API servers at 1.31 and 1.33",
    passes="API servers at 1.32 and 1.33, kubelets at 1.30 to 1.32",
)
def version_skew(cluster: Cluster) -> Results:
    """Component versions are outside the Kubernetes skew policy. The finding is critical if API servers are more than
    one minor version apart, or if a kubelet is newer than the oldest API server. It is a warning if a kubelet is more
    than three minor versions behind the newest API server (two for a kubelet older than 1.25). It is also a warning if
    a controller is newer than its API server, or more than one minor version behind. If only the Nodes are known, the
    kubelet version of each control-plane node is taken as its API server's version, and the finding is a warning."""
    minors = {host: api.version[1] for host, api in cluster.apiservers.items() if api.version}
    if not minors:
        yield Unknown(None, "no API server's version is known")
        yield from _skew_among_nodes(cluster)
        return
    oldest, newest = min(minors.values()), max(minors.values())
    for host, minor in minors.items():
        if newest - minor > 1:
            message = f"the API server is at 1.{minor} while another is at 1.{newest}"
            yield Fault(host, host.program(API_SERVER), message, f"1.{newest - 1} or later", f"1.{minor}")
        for program in filter(None, map(host.program, ELECTED)):
            version = parse_version(program.image_version)
            if version and not 0 <= minor - version[1] <= 1:
                message = f"{program.component} is at 1.{version[1]} beside an API server at 1.{minor}"
                yield Fault(host, program, message, f"1.{minor - 1} or 1.{minor}", f"1.{version[1]}", WARNING)
    if cluster.nodes is None and not cluster.saved.nodes:
        yield Unknown(None, "the kubelets' versions are not known")
    for minor, names in _by_minor(cluster.nodes or [entry.record for entry in cluster.saved.nodes]).items():
        lag = _allowed_lag(minor)
        if minor > oldest or newest - minor > lag:
            message = (
                f"{count(len(names), 'kubelet')} at 1.{minor} ({listing(names)}), with API servers at "
                f"{listing(f'1.{m}' for m in (oldest, newest))}"
            )
            only = cluster.directory.find(names[0]) if len(names) == 1 else None
            yield Fault(
                only,
                None,
                message,
                f"1.{newest - lag} to 1.{oldest}",
                f"1.{minor}",
                CRITICAL if minor > oldest else WARNING,
            )

"""Nodes and their kubelets."""

from __future__ import annotations

from ...module_utils._formats.source import Setting
from .._common.words import duration, listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, Unknown, rule
from .._model import last_words, saved, work
from .._model.cluster import Cluster
from .._model.hosts import Host
from . import causes, needs
from .working import unread

_STOP_A_KUBELET = """
    kubelet-cert-invalid flag-rejected host-cgroup-driver host-address-changed host-proxy-env cert-not-valid
    node-half-joined endpoint-unreachable endpoint-dns api-not-ready""".split()
_STATES = {"Pending": "is not approved", "Denied": "was denied", "Failed": "was refused by its signer"}


def _kubelet_trouble(host: Host) -> str | None:
    """What is wrong with the host's kubelet. A Node stays Ready for most of a minute after its kubelet has gone."""
    health = host.evidence.get("node", {}).get("kubelet")
    if not health or health["status"] == 200:
        return None
    if health["error"] == "refused":  # it may have its health port elsewhere
        return None if host.runs("kubelet") else "its kubelet is not running"
    return f"its kubelet is not healthy: {health['detail']}" if host.runs("kubelet") else None


def _runtime_trouble(host: Host) -> str | None:
    if silent := host.evidence.get("node", {}).get("silent_runtime"):
        return f"{silent} runs and does not answer"
    name = host.boot.get("runtime", {}).get("name", "")
    service = host.boot.get("services", {}).get(name)
    return f"{name} is not running" if service and not service["running"] else None


def _saved_not_ready(cluster: Cluster) -> Results:
    workers = []
    for entry in cluster.saved.nodes:
        node, name = entry.record, entry.record["name"]
        host = saved.host_of(cluster.directory, name)
        is_server = node["control_plane"] or cluster.directory.find(name) in cluster.apiservers
        if "ready" not in node:
            yield Unknown(host, f"the Node {name} is given without its status", incomplete=is_server)
        elif not node["ready"] and is_server:
            actual = node["detail"].rstrip(".") or "NotReady"
            message = f"the control-plane node {name} is not Ready" + (f": {actual}" if node["detail"] else "")
            follows = [Cause(rule, host) for rule in _STOP_A_KUBELET if rule != "api-not-ready"]
            yield Fault(host, entry.place, message, "a Ready node", actual, follows=follows)
        elif not node["ready"]:
            workers.append(entry)
        elif node["pressures"] and is_server:
            actual = listing(node["pressures"])
            yield Fault(host, entry.place, f"{name} is Ready, and reports {actual}", "none of that", actual, WARNING)
    if workers:
        names = [entry.record["name"] for entry in workers]
        actual = listing((entry.record["detail"] or "NotReady" for entry in workers), limit=2)
        host = saved.host_of(cluster.directory, names[0]) if len(names) == 1 else None
        message = f"{listing(names)} {'is' if len(names) == 1 else 'are'} not Ready"
        yield Fault(host, workers[0].place, message, "Ready nodes", actual, WARNING)


@rule(
    "node-not-ready",
    CRITICAL,
    WARNING,
    needs=[needs.node_states],
    why="Nothing is started or restarted there. On a control-plane node, that includes etcd and the API server.",
    remedy="Read `journalctl -u kubelet` on that node.",
    fails="cp2   NotReady",
    passes="cp2   Ready,SchedulingDisabled",
)
def not_ready(cluster: Cluster) -> Results:
    """A Node is not Ready, or its kubelet or its container runtime is not running or not healthy. The finding is
    critical on a control-plane node, and a warning on a worker. In saved files, a control-plane node with a pressure
    condition is a warning too."""
    if not cluster.live:
        yield from _saved_not_ready(cluster)
        return
    explained = work.parts(cluster).get("nodes", {}).get("value", {})
    if not any("ready" in node for node in cluster.nodes or []):
        yield Unknown(None, "whether the Nodes are Ready was not read")
    for host in (host for host in cluster.hosts if host.node or (cluster.nodes is None and host in cluster.apiservers)):
        node = host.node
        said = explained.get(node["name"], "its Node is not Ready") if node and node.get("ready") is False else ""
        if actual := _kubelet_trouble(host) or _runtime_trouble(host) or said:
            quote = last_words.quoted(host, "kubelet") or last_words.quoted(host, "containerd")
            follows = [*causes.host_down(host), *(Cause(name, host) for name in _STOP_A_KUBELET)]
            follows += [Cause(name, severity=CRITICAL) for name in ("api-webhook-blocks", "api-writes-fail")]
            follows += [Cause("endpoint-unreachable"), Cause("etcd-no-quorum")]
            severity = CRITICAL if host in cluster.apiservers else WARNING
            message = f"{host} is not ready: {actual.rstrip('.')}{quote}"
            yield Fault(host, None, message, "a Ready node", actual, severity, follows=follows)
    known = {host.node["name"] for host in cluster.hosts if host.node}
    others = [node["name"] for node in cluster.nodes or [] if node.get("ready") is False and node["name"] not in known]
    if others:
        actual = listing(filter(None, map(explained.get, others)), limit=2)
        message = f"Nodes that are not in the inventory are not Ready: {listing(others)}"
        yield Fault(None, None, message, "Ready nodes", actual, WARNING)


@rule(
    "node-proxy-down",
    WARNING,
    needs=[needs.live],
    why="The node's Service rules are no longer updated when endpoints change. Pods and any API server on the node "
    "keep calling replicas that no longer exist.",
    remedy="Read the log of kube-proxy on that node.",
    fails="kube-proxy answers on cp1 and cp2, and is not running on w1",
    passes="No node has kube-proxy",
)
def proxy_down(cluster: Cluster) -> Results:
    """kube-proxy is unhealthy or frozen on a node, or is missing on one node while it answers on most others."""
    tried = {host: host.evidence.get("node", {}).get("kube-proxy") for host in cluster.hosts if host.node}
    outcomes = {host: outcome for host, outcome in tried.items() if outcome}
    is_usual = 2 * sum(outcome["status"] == 200 for outcome in outcomes.values()) > len(outcomes)
    for host, outcome in outcomes.items():
        is_absent = outcome["error"] == "refused"
        if outcome["status"] == 503 or outcome["error"] == "timeout" or (is_absent and is_usual):
            actual = "it is not running" if is_absent else outcome["detail"]
            follows = [Cause("node-not-ready", host)]
            yield Fault(
                host, None, f"kube-proxy is not healthy: {actual}", "200 from /healthz", actual, follows=follows
            )


def _needs_requests(cluster: Cluster) -> str | None:
    return None if cluster.saved.csrs else needs.survey(cluster)


def _waits(requestor: str, signer: str, state: str) -> str:
    use = "serving " if signer.endswith("serving") else "client " if signer.endswith("kubelet") else ""
    return f"the request of {requestor} for a {use}certificate {_STATES.get(state, 'is approved, and not signed')}"


@rule(
    "kubelet-csr-pending",
    WARNING,
    needs=[_needs_requests],
    why="The kubelet uses its old certificate until it expires. Then the node loses contact with the cluster, or "
    "`kubectl logs` fails for its pods.",
    remedy="Check the request with `kubectl describe csr`. If it really comes from that node, approve it with "
    "`kubectl certificate approve`. For serving certificates, you must provide your own approver. If a request is "
    "approved but not issued, check that the controller manager has the CA's key.",
    fails="csr-7x2kq   40m   kubernetes.io/kubelet-serving   system:node:w1   Pending",
    passes="That request, and a newer one of w1's that was issued",
)
def csr_pending(cluster: Cluster) -> Results:
    """A kubelet's newest request for a certificate has waited for longer than `kubelet_csr_seconds`."""
    for given, where, age in cluster.saved.waiting(cluster.now):
        if age is None or age > cluster.limits.kubelet_csr_seconds:
            message = _waits(given["requestor"], given["signer"], given["state"])
            actual = given["state"] + (f", {duration(age)} old" if age else "")
            yield Fault(
                saved.host_of(cluster.directory, given["node"] or ""), where, message, "Approved,Issued", actual
            )
    yield from unread(cluster, "csrs", "list the certificate signing requests")
    for request in work.parts(cluster).get("csrs", {}).get("value", []):
        if request["age"] > cluster.limits.kubelet_csr_seconds:
            host = cluster.directory.find(request["requestor"].removeprefix("system:node:"))
            message = _waits(request["requestor"], request["signer"], request["state"])
            place, follows = Setting("", f"csr/{request['name']}"), [Cause("leader-lease-stale")]
            yield Fault(
                host, place, message, "Approved,Issued", f"waiting for {duration(request['age'])}", follows=follows
            )

"""Before a join: the way between the host and the cluster, and the cluster's room for it."""

from __future__ import annotations

from ...module_utils._formats.addresses import parse_target
from ...module_utils._formats.program import API_SERVER
from .._common.words import count, listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, Unknown, rule
from .._model import candidates, health_checks
from .._model.apiservers import parse_version
from .._model.cluster import Cluster
from .join_host import answers
from .kubeadm_flags import GENERATED

_GRAVE = ("encryption-provider-config", "authentication-", "authorization-", "oidc-")
_TROUBLES = ("etcd-no-quorum", "etcd-member-stale", "etcd-member-unhealthy", "etcd-learner-stuck")


@rule(
    "join-etcd-unreachable",
    CRITICAL,
    why="The new member would be added but never catch up. This happens even if the firewall blocks only one "
    "direction.",
    remedy="Open TCP 2379 and 2380 between all control-plane nodes, in both directions.",
    fails="From cp1, 10.0.0.14:2380 gives no answer",
    passes="From cp1, 10.0.0.14:2380 refuses the connection, as nothing listens there yet",
)
def etcd_unreachable(cluster: Cluster) -> Results:
    """The host cannot connect to a member's etcd ports, or packets to the host's own etcd ports get no answer. The rule
    cannot detect a firewall that answers in the same way as a closed port."""
    joining = candidates.of(cluster)
    for host in candidates.with_members(cluster):
        if host.live and not candidates.address(cluster, host):
            yield Unknown(host, "it has several addresses; make ansible_host the one that etcd will use", True)
    for host in cluster.hosts:
        for spelling, outcome in host.evidence.get("joining", {}).get("connects", {}).items():
            other = cluster.directory.find(parse_target(spelling).host)
            if outcome["error"] and not (outcome["error"] == "refused" and other in joining):
                message = f"{host} cannot reach {spelling}{f' on {other}' if other else ''}"
                yield Fault(other if other in joining else host, None, message, "an answer", outcome["detail"])


@rule(
    "join-endpoint-unreachable",
    CRITICAL,
    why="kubeadm and the kubelet do everything through the endpoint.",
    remedy="Check the name, the route and the firewall from this host. An internal load balancer may not let a "
    "backend call itself.",
    fails="From cp4, 10.0.0.10:6443 gives no answer",
    passes="Before the first node, the load balancer takes the connection and closes it",
)
def endpoint_unreachable(cluster: Cluster) -> Results:
    """The host cannot reach any API server through the endpoint. If the cluster has no API server yet, the load
    balancer itself must answer."""
    for host, answer in answers(cluster):
        if not answer["endpoint"]:
            yield Unknown(host, "the endpoint is not known")
        for target, outcome in answer["endpoint"].items():
            if outcome["status"] or (not candidates.models(cluster) and outcome["error"] == "closed"):
                continue
            if not candidates.models(cluster) and not any(lb.proxy.running for lb in cluster.shared_balancers):
                yield Unknown(host, f"nothing serves {target} before the first node has started")
            else:
                yield Fault(host, None, f"the endpoint {target} fails from here", "an answer", outcome["detail"])


@rule(
    "join-lb-premature",
    CRITICAL,
    WARNING,
    why="An API server accepts connections before it is ready. Clients then get errors, and so does the join itself.",
    remedy="Add the host to the load balancer only after the join, or make the health check request /readyz.",
    fails="server cp4 10.0.0.14:6443 check   # a TCP check",
    passes="The same server, with `option httpchk GET /readyz`",
)
def lb_premature(cluster: Cluster) -> Results:
    """The host is already a backend, and the health check cannot see readiness. The finding is critical if there is no
    health check."""
    for balancer in cluster.shared_balancers:
        for backend, machine in balancer.active:
            if machine not in candidates.of(cluster) or balancer.withdrawn(backend) or not backend.check:
                continue
            kind, sees = backend.check.kind.value, health_checks.sees_readiness(cluster, balancer, backend, machine)
            if sees is None:
                yield Unknown(balancer.host, f"the check of {balancer} is scripted")
            elif not sees:
                message = f"{balancer} would send clients to {machine} before it is ready"
                severity = CRITICAL if kind == "none" else WARNING
                yield Fault(balancer.host, backend, message, "a check of /readyz", kind, severity)


@rule(
    "join-name-taken",
    CRITICAL,
    why="kubeadm refuses a name that a ready Node already has. etcd refuses a peer URL that a member already has.",
    remedy="Run the playbook `replace_node` if the old node is permanently lost. The playbook removes the old node "
    "before the join.",
    fails="cp3 was installed again, and etcd still lists https://10.0.0.13:2380",
    passes="The member and the Node were removed first",
)
def name_taken(cluster: Cluster) -> Results:
    """An etcd member or a Node has the host's name or address."""
    for host in candidates.of(cluster):
        for member in cluster.etcd.members:
            if member.host is host or member.name.lower() in host.names:
                yield Fault(host, None, f"etcd's member {member.id} has its name or address", "no member", member.name)
        if host.node:
            yield Fault(host, None, f"the Node {host.node['name']} has its name or address", "no Node", "a Node")


@rule(
    "join-flags-lost",
    CRITICAL,
    WARNING,
    why="kubeadm writes the new node's manifests from its stored configuration. An API server without the encryption "
    "settings of the others cannot read their Secrets, and stores new Secrets unencrypted.",
    remedy="Add the flag, and any volume that it needs, to the kubeadm-config ConfigMap. If a kubeadm patch adds the "
    "flag, waive this finding.",
    fails="--encryption-provider-config was added to the manifests by hand",
    passes="It is in `apiServer.extraArgs` too",
)
def flags_lost(cluster: Cluster) -> Results:
    """The API servers have a flag that kubeadm's configuration lacks, so the new one would not get it. It is critical
    for encryption, authentication and authorization."""
    models = candidates.models(cluster)
    program = models[0].configured.get(API_SERVER) if models else None
    if not (program and cluster.kubeadm and any(answers(cluster))):
        return
    config = cluster.kubeadm[0]
    known = GENERATED[API_SERVER] | config.extra_arguments(API_SERVER).flags.keys()
    if lost := [name for name in program.flags if name not in known]:
        grave = any(name.startswith(_GRAVE) for name in lost)
        message = f"the new API server would lack {listing(f'--{name}' for name in lost)}"
        place, severity = config.setting(config.cluster["apiServer"]), CRITICAL if grave else WARNING
        yield Fault(None, place, message, "the flag in kubeadm's extraArgs", "only in the manifests", severity)


@rule(
    "join-etcd-unfit",
    CRITICAL,
    WARNING,
    why="kubeadm and etcd refuse a join while a member is down or still a learner. A member that is added as a voter "
    "raises the number of votes needed for quorum before it can vote.",
    remedy="Repair or remove that member first. Join one host at a time, until the number of members is odd.",
    fails="One of three members is down",
    passes="One healthy member, and two hosts that join it with kubeadm 1.29 or later",
)
def etcd_unfit(cluster: Cluster) -> Results:
    """An etcd member is not healthy or is a learner. The finding is a warning if etcd would have only two voters after
    the joins, or would lose quorum while the new member starts. Quorum is lost when the second member joins without
    kubeadm's EtcdLearnerMode (the default from 1.29)."""
    etcd, joining = cluster.etcd, candidates.of(cluster)
    if not candidates.models(cluster):
        return
    if not etcd.authoritative:
        yield Unknown(None, "etcd's member list is not known", incomplete=True)
    elif unfit := [member for member in etcd.members if member.learner or member.healthy is False]:
        actual = listing(f"{member} is {'a learner' if member.learner else 'not healthy'}" for member in unfit)
        follows = [Cause(name) for name in _TROUBLES]
        yield Fault(None, None, f"etcd cannot grow now: {actual}", "only healthy voters", actual, follows=follows)
    elif candidates.is_stacked(cluster) and len(etcd.voters) == 1:
        versions = [parse_version(answer["versions"]["kubeadm"]) for _, answer in answers(cluster)]
        if any(version and not candidates.joins_as_learner(cluster, version[1]) for version in versions):
            message = "this kubeadm adds a voter at once, so etcd has no quorum until the second member runs"
            yield Fault(None, None, message, "a learner", "a voter", WARNING)
        if len(joining) == 1:
            message = "after the join, the loss of either of two members stops etcd"
            yield Fault(None, None, message, "3 voters", count(2, "voter"), WARNING)

"""Whether the cluster does its work now: its writes, its leaders and their rights."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._formats import admission
from ...module_utils._formats.admission import ACCEPTED, DENIED, FAILED, FORBIDDEN, SYSTEM, UNANSWERED, WORKLOADS
from ...module_utils._formats.program import ELECTED
from ...module_utils._formats.source import Setting
from ...module_utils._records.apiserver import DryRun
from .._common.words import duration, listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, Unknown, rule
from .._model import services, work
from .._model.cluster import Cluster
from .._model.hosts import Host
from . import causes, needs

_REFUSING = ("api-writes-fail", "api-webhook-blocks", "api-rights-missing", "api-rejects-clients")
#: A critical finding of one of these means that the control plane has stopped.
STOPPED = (*_REFUSING, "leader-lease-stale")


class Refusal(NamedTuple):
    """A dry run that shows a fault."""

    write: DryRun
    severity: str
    #: The API server, if the others accept the write.
    host: Host | None = None


def _named(writes: list[DryRun]) -> str:
    return listing((f"{w['resource']} in {w['namespace']}" if w["namespace"] else w["resource"] for w in writes), 4)


def _refusals(cluster: Cluster) -> Iterator[Refusal]:
    local = {host: api.probe.get("writes") or [] for host, api in cluster.apiservers.items()}
    accepted = {w["resource"] for writes in local.values() for w in writes if admission.outcome(w) == ACCEPTED}
    odd_ones = [
        Refusal(write, CRITICAL, host)
        for host, writes in local.items()
        for write in writes
        if (admission.outcome(write) in (FAILED, DENIED) or _all_hang(writes)) and write["resource"] in accepted
    ]
    yield from odd_ones
    explained = {_reason(refusal.write) for refusal in odd_ones}
    writes = work.writes(cluster)
    vital = {name for name, webhook in services.webhooks(cluster).items() if webhook.is_vital}
    for write in (write for write in writes if _reason(write) not in explained):
        if write["resource"] == "nodes" and admission.outcome(write) in (FAILED, DENIED):
            yield Refusal(write, WARNING)  # only a kubelet that starts is stopped by it
        elif admission.outcome(write) == FAILED:
            webhook = admission.webhook(write)
            is_a_teams = webhook and webhook not in vital and write["namespace"] not in admission.OWN
            yield Refusal(write, WARNING if is_a_teams else CRITICAL)
        elif admission.outcome(write) == DENIED and (severity := _denial(write, writes)):
            yield Refusal(write, severity)


def _all_hang(writes: list[DryRun]) -> bool:
    """Whether no write got an answer, as when large packets to etcd get lost. /readyz needs only small ones."""
    return all(write["detail"].startswith("no answer") for write in writes)


def _denial(write: DryRun, writes: list[DryRun]) -> str | None:
    """The severity of a denied write, or None if that is no fault.

    A policy is there to deny some pods. It is a fault when it denies what the cluster itself has to write.
    """
    if write["resource"] not in WORKLOADS:
        return CRITICAL
    if not write["of"]:
        return None
    alike = [other for other in writes if other["resource"] == write["resource"]]
    is_everywhere = all(admission.outcome(other) == DENIED for other in alike)
    if write["resource"] == "deployments":  # people make those, and a policy may allow only some of them to
        return WARNING if is_everywhere else None
    return CRITICAL if is_everywhere else WARNING


def _reason(write: DryRun) -> str:
    """What tells one cause from another. The rest of a message names the object."""
    return admission.webhook(write) or write["detail"].rpartition(" is forbidden: ")[2]


def _grouped(cluster: Cluster, *, by_webhook: bool) -> Iterator[tuple[Host | None, list[DryRun], str]]:
    """The writes that one cause refuses, with the worst severity among them."""
    groups: dict[tuple[Host | None, str], list[Refusal]] = defaultdict(list)
    for refusal in _refusals(cluster):
        if bool(admission.webhook(refusal.write)) == by_webhook:
            groups[refusal.host, _reason(refusal.write)].append(refusal)
    for (host, _), refusals in groups.items():
        severity = CRITICAL if any(refusal.severity == CRITICAL for refusal in refusals) else WARNING
        yield host, [refusal.write for refusal in refusals], severity


def unread(cluster: Cluster, part: work.Part, what: str) -> Iterator[Unknown]:
    """An Unknown if a part of the survey could not be read. The server's refusal names the missing permission."""
    asked = work.survey(cluster)
    if asked and (error := asked.error(part)):
        down = (name for name, webhook in services.webhooks(cluster).items() if webhook.places == [])
        is_explained = any(f'webhook "{name}"' in error for name in down)  # that has a finding of its own
        yield Unknown(asked.host, f"cannot {what}: {error}", incomplete=not is_explained)


@rule(
    "api-writes-fail",
    CRITICAL,
    WARNING,
    needs=[needs.survey],
    why="The API answers reads and passes /readyz, but leaders lose their leases, or no pod is replaced.",
    remedy="Read the API's answer, which names the cause. If a policy refuses the write, exempt the control plane's "
    "writes or delete the policy's binding. If only one API server fails, compare its admission flags with those of "
    "the others.",
    fails="PATCH leases/kube-scheduler?dryRun=All: 422, ValidatingAdmissionPolicy 'freeze' denied request",
    passes="A policy denies the pod that the audit makes up, and admits a copy of a real one",
)
def writes_fail(cluster: Cluster) -> Results:
    """The API refuses a dry run of a write that the control plane needs. The writes are a lease, the status of a Node
    or a pod, a binding and an EndpointSlice. A pod or a ReplicaSet counts if it is refused in every tested namespace.
    The rule also reports a ready API server that does not answer a write that the others accept. The finding is a
    warning if the only problem is that a real workload in some namespace could not be replaced."""
    yield from unread(cluster, "writes", "try writes")
    for host, writes, severity in _grouped(cluster, by_webhook=False):
        verb = "fails" if _all_hang(writes) else "refuses"
        message = f"{'this API server' if host else 'the API'} {verb} to write {_named(writes)}: {_reason(writes[0])}"
        follows = [Cause("etcd-alarm"), Cause("etcd-no-quorum")]
        yield Fault(host, None, message, "the write is accepted", writes[0]["detail"], severity, follows=follows)
    for write in work.writes(cluster):
        if admission.outcome(write) in (FORBIDDEN, UNANSWERED):
            is_absent = write["status"] == 404  # as a lease is, without leader election
            yield Unknown(None, f"cannot try a write of {_named([write])}: {write['detail']}", incomplete=not is_absent)


@rule(
    "api-webhook-blocks",
    CRITICAL,
    WARNING,
    needs=[needs.survey],
    why="A webhook that fails closed stops every write that it matches. If those include leases or pods, the control "
    "plane stops, and cannot start the webhook again.",
    remedy="Get the webhook running again, or delete its configuration for now. Then exclude kube-system and "
    "kube-node-lease with a `namespaceSelector`, and narrow the webhook's `rules`.",
    fails="failurePolicy: Fail, resources: ['*'], and nothing answers at its URL",
    passes="failurePolicy: Ignore",
)
def webhook_blocks(cluster: Cluster) -> Results:
    """An admission webhook refuses a dry run, or fails closed and has no ready replica. The finding is critical if the
    webhook matches the control plane's writes, or writes in every namespace. It is a warning if the webhook matches
    only some namespaces or kinds."""
    yield from unread(cluster, "webhooks", "list the admission webhooks")
    webhooks, blamed = services.webhooks(cluster), set()
    for host, writes, severity in _grouped(cluster, by_webhook=True):
        name = _reason(writes[0])
        blamed.add(name)
        place = Setting("", webhooks[name].source) if name in webhooks else None
        message = f"the webhook {name} blocks writes of {_named(writes)}" + (" on this API server" if host else "")
        yield Fault(host, place, message, "the write is accepted", writes[0]["detail"], severity)
    for name, webhook in webhooks.items():
        if webhook.places == [] and name not in blamed:
            message, severity = f"{webhook.label} fails closed and is down", CRITICAL if webhook.is_vital else WARNING
            yield Fault(None, Setting("", webhook.source), message, "a ready replica", "none", severity)
        elif webhook.places is None and not webhook.is_vital and name not in blamed:
            yield Unknown(None, f"{webhook.label} fails closed, runs outside the cluster, and may match no dry run")


@rule(
    "api-rights-missing",
    CRITICAL,
    WARNING,
    needs=[needs.survey],
    why="The component runs and is healthy, but the API refuses its requests.",
    remedy="Restore the ClusterRole and the ClusterRoleBinding of that user. An API server restores the default ones "
    "when it starts, unless they are annotated `rbac.authorization.kubernetes.io/autoupdate: false`.",
    fails="kubectl auth can-i create pods/binding --as system:kube-scheduler: no",
    passes="kubectl auth can-i create pods/binding --as system:kube-scheduler: yes",
)
def rights_missing(cluster: Cluster) -> Results:
    """The scheduler, the controller manager, or a controller that replaces pods lacks a right that Kubernetes gives it
    by default. The finding is a warning if the cluster keeps working for now: kube-proxy or the DNS is not allowed to
    watch Services, the scheduler is not allowed to watch StorageClasses, or DaemonSets get no new pods."""
    yield from unread(cluster, "rights", "review the components' rights")
    lacking = defaultdict(list)
    for right in work.missing_rights(cluster):
        if right["need"] != "controllers":
            severity = CRITICAL if right["need"] == "vital" else WARNING
            lacking[right["user"], severity].append(f"{right['verb']} {right['resource']}")
    for (user, severity), rights in lacking.items():
        message = f"{user} may not {listing(rights, conjunction='or')}"
        yield Fault(None, None, message, "allowed", "forbidden", severity)


@rule(
    "leader-lease-stale",
    CRITICAL,
    needs=[needs.survey],
    why="No instance is active. The API answers, but no pod is scheduled or replaced.",
    remedy="Read the log of an instance: it says why it cannot get the lease.",
    fails="The lease kube-controller-manager was last renewed 3 min ago, and lasts 15 s",
    passes="The lease looks 40 s old because its holder's clock is behind, and is renewed 2 s later",
)
def lease_stale(cluster: Cluster) -> Results:
    """The lease of the scheduler or the controller manager has expired, and no instance takes it during the audit."""
    asked = work.survey(cluster)
    if not asked:
        return
    for component in ELECTED:
        if not work.uses_usual_lease(cluster, component):
            yield Unknown(None, f"{component} does not use its usual lease")
            continue
        yield from unread(cluster, work.lease_part(component), f"tell whether {component} has a leader")
        lease = work.lease(cluster, component)
        if lease and not lease["renewed"]:
            follows = [Cause(name, severity=CRITICAL) for name in (*_REFUSING, "leader-no-standby", "etcd-alarm")]
            follows.append(Cause("leader-cannot-reach-api", severity=CRITICAL))
            actual = f"last renewed {duration(max(lease['age'], 0))} ago, by {lease['holder'] or 'nobody'}"
            message, place = f"no {component} holds its lease", Setting("", f"lease/{SYSTEM}/{component}")
            yield Fault(None, place, message, f"renewed within {lease['seconds']} s", actual, follows=follows)
        elif not lease and not asked.error(work.lease_part(component)):
            yield Unknown(None, f"{component} has no lease in {SYSTEM}")


@rule(
    "leader-cannot-reach-api",
    WARNING,
    CRITICAL,
    needs=[needs.apiservers, needs.live],
    why="The instance passes its health check, so it looks like a working standby. But it can never take the lease.",
    remedy="Check the server and the certificate in its kubeconfig, and proxy variables in its manifest.",
    fails="kube-controller-manager on cp2: proxyconnect tcp: connection refused",
    passes="kube-controller-manager on cp2 has the API server review a request",
)
def cannot_reach_api(cluster: Cluster) -> Results:
    """A scheduler or a controller manager is healthy, but cannot call the API. To test this from inside the process,
    the audit sends it a request that it must ask the API server to review. The finding is critical if every instance
    fails."""
    for component in ELECTED:
        is_every = all(work.reaches_api(host, component)[0] is False for host, _ in cluster.programs(component))
        for host, program in cluster.programs(component):
            reaches, detail = work.reaches_api(host, component)
            api = cluster.apiservers.get(host)
            if reaches is None:
                is_explained = bool(api and api.ready is False)
                yield Unknown(host, f"cannot tell whether {component} reaches the API: {detail}", not is_explained)
            elif not reaches:
                follows = [Cause(name, host) for name in ("host-proxy-env", "api-not-ready", "endpoint-unreachable")]
                follows += causes.of_program(host, program)
                if "x509" in detail:  # it refuses the API server's certificate
                    follows += [Cause(name, host) for name in ("cert-not-valid", "cert-san-missing", "cert-untrusted")]
                follows += [Cause("endpoint-unreachable"), Cause("api-not-ready")]
                message, severity = f"{component} cannot reach the API", CRITICAL if is_every else WARNING
                yield Fault(host, program, message, "an answer from the API", detail, severity, follows=follows)


@rule(
    "leader-controllers-off",
    CRITICAL,
    needs=[needs.apiservers],
    why="When this instance is the leader, it keeps renewing the lease but does not replace any pods.",
    remedy="Start the `--controllers` list with `*`, which stands for every controller that is on by default.",
    fails="--controllers=bootstrapsigner,tokencleaner",
    passes="--controllers=*,bootstrapsigner,tokencleaner",
)
def controllers_off(cluster: Cluster) -> Results:
    """A controller manager's `--controllers` leaves out the Deployment controller or the ReplicaSet controller. The
    rule also reports controllers that run without `--use-service-account-credentials`, as a user who is not allowed to
    create pods."""
    for host, program in cluster.programs("kube-controller-manager"):
        if off := work.controllers_off(program):
            message = f"kube-controller-manager does not run the controller of {listing(off)}"
            yield Fault(host, program.flag("controllers"), message, "*", program.value("controllers"))
        elif work.controllers_lack_rights(cluster, program):
            flag = "use-service-account-credentials"
            message = "kube-controller-manager runs its controllers as its own user, who may not create pods"
            place, remedy = program.flag(flag) or program, f"Set `--{flag}=true`."
            yield Fault(host, place, message, f"--{flag}=true", program.value(flag, "not set"), remedy=remedy)

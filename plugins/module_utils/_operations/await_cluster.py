"""Waiting, after a maintenance or an upgrade, until the cluster works. A control-plane node asks."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._formats import admission
from .._host import health, proofs
from .._host.context import Context
from .._probes import api, work
from .._probes.session import ProbeError
from .._protocol.requests import AwaitCluster, Done, Proofs, Prove, SurveyProofs
from .._records.apiserver import Result
from .._records.work import LeaseResult, WorkParts, WorkQuestion

#: A replica may have been failing before the maintenance, so this wait ends in a note.
_REPLICA_SECONDS = 60
_SILENT: LeaseResult = {"error": "no answer in time"}


def await_cluster(context: Context, request: AwaitCluster) -> Done:
    returning = request.node if request.in_service else None
    question: WorkQuestion = {**request.question, "not_ready": [returning] if returning else []}
    parts: WorkParts = {}

    def missing() -> str | None:
        parts.update(work.probe(context.system.session(context.timeout), question)["parts"])
        return "; ".join(dict.fromkeys(_missing(parts, request))) or None

    if returning:
        _await_heartbeat(context, question, returning)
    context.require(missing, context.ready_timeout)
    if _unready_replica(parts, request.node):
        seconds = min(context.ready_timeout, _REPLICA_SECONDS)
        if problem := context.wait_until(lambda: missing() or _unready_replica(parts, request.node), seconds):
            context.notes.append(f"after {seconds:g} s, {problem}")
    return Done()


def survey_proofs(context: Context, request: SurveyProofs) -> Proofs:
    return Proofs(proofs.survey(context, request.node))


def prove(context: Context, request: Prove) -> Done:
    client = health.api_client(context)

    def outdated() -> str | None:
        for name, version in request.versions.items():
            status = api.peek(client, f"/api/v1/nodes/{name}").get("status", {})
            reported = status.get("nodeInfo", {}).get("kubeletVersion", "")
            if version and not re.match(rf"v{re.escape(version)}\b", reported):
                return f"the Node {name} does not report the version {version}"
            if not any(one["type"] == "Ready" and one["status"] == "True" for one in status.get("conditions", [])):
                return f"the Node {name} is not Ready"
        return None

    context.require(outdated, context.ready_timeout)
    proofs.require(context, request.node, request.proofs)
    return Done()


def _await_heartbeat(context: Context, question: WorkQuestion, node: str) -> None:
    """A Node stays Ready for most of a minute without its kubelet, so its lease has to be seen to change."""
    client, seen = work.connect(context.system.session(context.timeout), question), set()

    def silence() -> str | None:
        try:
            lease = api.get(client, f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{node}")
        except ProbeError as error:
            return None if "is forbidden" in str(error) else f"the API does not tell about {node}: {error}"
        seen.add(lease.get("spec", {}).get("renewTime"))
        return None if len(seen) > 1 else f"the kubelet of {node} has not reported"

    context.require(silence, context.ready_timeout)


def _missing(parts: WorkParts, request: AwaitCluster) -> Iterator[str]:
    """What does not work yet. What the credentials may not ask is left out: the next audit lists it as not checked."""
    elected = {
        "kube-controller-manager": parts.get("kube-controller-manager", _SILENT),
        "kube-scheduler": parts.get("kube-scheduler", _SILENT),
    }
    leases = {name: elected[name] for name in request.leases}
    results: dict[str, Result] = {**leases, "nodes": parts.get("nodes", _SILENT)}
    for name, result in results.items():
        if (error := result.get("error")) and "is forbidden" not in error:
            yield f"the API does not tell about {name}: {error}"
    for component, answer in leases.items():
        if (lease := answer.get("value")) and not lease["renewed"]:
            yield f"no {component} holds its lease"
    for node, reason in parts.get("nodes", {}).get("value", {}).items():
        if reason:
            yield f"the Node {node} is not Ready: {reason}"
    if request.writes and (failure := _failed_write(parts)):
        yield failure


def _failed_write(parts: WorkParts) -> str | None:
    for write in parts.get("writes", {}).get("value", []):
        outcome = admission.outcome(write)
        is_denied = outcome == admission.DENIED and write["resource"] not in admission.WORKLOADS
        if write["namespace"] in admission.OWN and (outcome == admission.FAILED or is_denied or not write["status"]):
            return f"writes fail: {write['detail']}"
    return None


def _unready_replica(parts: WorkParts, node: str | None) -> str | None:
    """A replica on the node that is not ready. The next host may have the only other one."""
    webhooks, dns = parts.get("webhooks", {}).get("value"), parts.get("dns", {}).get("value")
    services = {**(webhooks["services"] if webhooks else {}), "the cluster's DNS": dns["replicas"] if dns else []}
    for name, replicas in services.items():
        if node and any(replica["node"] == node and not replica["ready"] for replica in replicas or []):
            return f"the replica of {name} on {node} is not ready"
    return None

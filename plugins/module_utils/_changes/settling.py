"""Waiting, after a maintenance, until the cluster works. A control-plane node asks, through the endpoint."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._formats import admission
from .._probes import api, wire, work
from .._probes.session import ProbeError, Session
from .base import Context, require, wait_until

Json = dict[str, Any]

#: A replica may have been failing before the maintenance, so this wait ends in a note.
_REPLICA_SECONDS = 60


def await_cluster(context: Context, question: Json, wanted: Json) -> None:
    """`wanted` has whether `writes` must succeed, the `leases` that must be renewed, the `node` that has come back or
    None, and whether that must be seen `in_service`."""
    client, node = work.connect(question, context.timeout), wanted["node"]
    parts: Json = {}

    def missing() -> str | None:
        asked = {**question, "not_ready": [node] if wanted["in_service"] else []}
        parts.update(work.probe(Session(context.timeout), asked)["parts"])
        return "; ".join(dict.fromkeys(_missing(parts, wanted))) or None

    if wanted["in_service"]:
        _await_heartbeat(context, client, node)
    require(missing, context.patience)
    if any(_unready(parts, node)):
        seconds = min(context.patience, _REPLICA_SECONDS)
        if unready := wait_until(lambda: missing() or next(_unready(parts, node), None), seconds):
            context.notes.append(f"after {seconds:g} s, {unready}")


def _await_heartbeat(context: Context, client: wire.Client, node: str) -> None:
    """A Node stays Ready for most of a minute without its kubelet, so its lease has to be seen to change."""
    seen = set()

    def silence() -> str | None:
        try:
            lease = api.get(client, f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{node}")
        except ProbeError as error:
            return None if "is forbidden" in str(error) else f"the API does not tell about {node}: {error}"
        seen.add(lease.get("spec", {}).get("renewTime"))
        return None if len(seen) > 1 else f"the kubelet of {node} has not reported"

    require(silence, context.patience)


def _missing(parts: Json, wanted: Json) -> Iterator[str]:
    """What the credentials may not ask is not waited for. The audit that follows lists it as not checked."""
    for name in (*wanted["leases"], "nodes"):
        error = parts.get(name, {"error": "no answer in time"}).get("error")
        if error and "is forbidden" not in error:
            yield f"the API does not tell about {name}: {error}"
    for component in wanted["leases"]:
        if (lease := parts.get(component, {}).get("value")) and not lease["renewed"]:
            yield f"no {component} holds its lease"
    for node, reason in parts.get("nodes", {}).get("value", {}).items():
        if reason:
            yield f"the Node {node} is not Ready: {reason}"
    own = (write for write in parts.get("writes", {}).get("value", []) if write["namespace"] in admission.OWN)
    for write in own if wanted["writes"] else ():
        outcome = admission.outcome(write)
        is_denied = outcome == admission.DENIED and write["resource"] not in admission.WORKLOADS
        if outcome == admission.FAILED or is_denied or not write["status"]:
            yield f"writes fail: {write['detail']}"
            return


def _unready(parts: Json, node: str | None) -> Iterator[str]:
    """The next host may have the only other replica."""
    services = dict(parts.get("webhooks", {}).get("value", {}).get("services", {}))
    services["the cluster's DNS"] = parts.get("dns", {}).get("value", {}).get("replicas", [])
    for name, replicas in services.items():
        if node and any(replica["node"] == node and not replica["ready"] for replica in replicas or []):
            yield f"the replica of {name} on {node} is not ready"

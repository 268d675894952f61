"""Cordoning nodes and evicting their pods, through this host's API server."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from .._errors import RefusedError
from .._host import health
from .._host.context import Context
from .._probes import api, wire
from .._protocol.names import CORDONED_BY
from .._protocol.requests import Done, Evict, ListWorkloads, Settled, Uncordon, Workloads

Object = dict[str, Any]

_RETRY_SECONDS = 2
#: For the pods that replace the evicted ones. They may find no room, so this wait ends in a note.
_REPLACEMENT_SECONDS = 60
_REPLICATED = {"ReplicaSet": "replicasets", "StatefulSet": "statefulsets"}
_OPERATORS = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}


def _name(item: Object) -> str:
    return f"{item['metadata']['namespace']}/{item['metadata']['name']}"


def _owner(pod: Object) -> Object:
    return next((one for one in pod["metadata"].get("ownerReferences", []) if one.get("controller")), {})


def _is_evictable(pod: Object) -> bool:
    """A DaemonSet would put its pod back, and a static pod belongs to its Node."""
    return _owner(pod).get("kind") not in ("DaemonSet", "Node") and pod["status"]["phase"] not in (
        "Succeeded",
        "Failed",
    )


def _is_ready(pod: Object) -> bool:
    return any(one["type"] == "Ready" and one["status"] == "True" for one in pod["status"].get("conditions", []))


def _pods(client: wire.Client, nodes: list[str]) -> list[Object]:
    listed = (pod for node in nodes for pod in api.items(client, "/api/v1/pods", fieldSelector=f"spec.nodeName={node}"))
    return list(filter(_is_evictable, listed))


def _replicas_path(pod: Object) -> str:
    """That of its owner, if that is of a kind that counts its ready pods."""
    owner, namespace = _owner(pod), pod["metadata"]["namespace"]
    plural = _REPLICATED.get(owner.get("kind", ""))
    return f"/apis/{owner['apiVersion']}/namespaces/{namespace}/{plural}/{owner['name']}" if plural else ""


def _ready_replicas(client: wire.Client, path: str) -> int:
    return int(api.peek(client, path).get("status", {}).get("readyReplicas", 0))


def list_workloads(context: Context, request: ListWorkloads) -> Workloads:
    client = health.api_client(context)
    pods = _pods(client, request.nodes)
    last, budgets = _all_here(client, pods), list(_budgets(client, {_name(pod) for pod in pods if _is_ready(pod)}))
    return Workloads(
        pods=list(map(_name, pods)),
        last=[_name(pod) for pod in pods if _replicas_path(pod) in last],
        single=[_name(pod) for pod in pods if last.get(_replicas_path(pod)) == 1],
        unowned=_unowned(pods),
        blocked={pod: budget for pod, budget, is_for_good in budgets if is_for_good},
        held=list(dict.fromkeys(budget for _, budget, is_for_good in budgets if not is_for_good)),
        with_local_data=[
            _name(pod) for pod in pods if any("emptyDir" in one for one in pod["spec"].get("volumes", []))
        ],
    )


def _unowned(pods: list[Object]) -> list[str]:
    return [_name(pod) for pod in pods if not _owner(pod) and not pod["metadata"].get("deletionTimestamp")]


def _all_here(client: wire.Client, pods: list[Object]) -> dict[str, int]:
    """By their paths, the owners whose ready replicas are all among the pods, and how many those are."""
    ready = Counter(_replicas_path(pod) for pod in pods if _is_ready(pod))
    return {path: number for path, number in ready.items() if path and _ready_replicas(client, path) <= number}


def _budgets(client: wire.Client, names: set[str]) -> Iterator[tuple[str, str, bool]]:
    """Each of the pods that a budget holds now, that budget, and whether it would do so with all its pods healthy."""
    for budget in api.items(client, "/apis/policy/v1/poddisruptionbudgets"):
        status, selector = budget.get("status", {}), budget["spec"].get("selector")
        if selector is None or status.get("disruptionsAllowed"):
            continue
        is_for_good = status.get("desiredHealthy", 0) >= status.get("expectedPods", 0) > 0
        terms = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
        for term in selector.get("matchExpressions", []):
            terms.append(_OPERATORS[term["operator"]].format(term["key"], ",".join(term.get("values", []))))
        path = f"/api/v1/namespaces/{budget['metadata']['namespace']}/pods"
        covered = map(_name, api.items(client, path, labelSelector=",".join(terms)))
        yield from ((name, _name(budget), is_for_good) for name in covered if name in names)


def evict(context: Context, request: Evict) -> Done:
    client = health.api_client(context)
    for node in request.nodes:
        _cordon(context, client, node, request.by)
    pods = _pods(client, request.nodes)
    if unowned := _unowned(pods):
        raise RefusedError(f"the pod {unowned[0]} has no controller, so it would be lost. Delete it yourself")
    end, crowded = context.system.monotonic() + request.duration, _all_here(client, pods)
    firsts = {_replicas_path(pod): pod["metadata"]["uid"] for pod in pods if _is_ready(pod)}
    # Of a workload that has all its replicas here, one moves first. So it stays up without a budget too.
    end += _move(context, client, request, end, {uid for path, uid in firsts.items() if crowded.get(path, 0) > 1})
    _move(context, client, request, end, None)
    return Done()


def _move(context: Context, client: wire.Client, request: Evict, end: float, uids: set[str] | None) -> float:
    """Evict those pods, or else all, and wait for the ones that replace them. Returns how long that wait took."""

    def left() -> list[Object]:
        return [pod for pod in _pods(client, request.nodes) if uids is None or pod["metadata"]["uid"] in uids]

    pods = left()
    before = {path: _ready_replicas(client, path) for path in dict.fromkeys(map(_replicas_path, pods)) if path}
    while pods:
        reasons = {_name(pod): _evict(client, pod) for pod in pods}
        if context.system.monotonic() > end:
            name, reason = max(reasons.items(), key=lambda item: bool(item[1]))
            raise RefusedError(
                f"after {request.duration:g} s, the pod {name} is still there: {reason or 'it does not end'}"
            )
        context.system.sleep(_RETRY_SECONDS if any(reasons.values()) else 0.5)
        pods = left()

    def lacking() -> str | None:
        short = (path for path, number in before.items() if _ready_replicas(client, path) < number)
        return next((f"{path.rpartition('/')[2]} has fewer ready pods than before" for path in short), None)

    began = context.system.monotonic()
    if problem := context.wait_until(lacking, min(_REPLACEMENT_SECONDS, request.duration)):
        context.notes.append(problem)
    return context.system.monotonic() - began


def _evict(client: wire.Client, pod: Object) -> str:
    """Why the API will not have it yet, if so. The API itself heeds the budgets."""
    metadata = pod["metadata"]
    if metadata.get("deletionTimestamp"):
        return ""
    body = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": metadata["name"], "namespace": metadata["namespace"]},
        "deleteOptions": {"preconditions": {"uid": metadata["uid"]}},
    }
    reply = client.post(f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}/eviction", body)
    if reply.status in (200, 201, 404):
        return ""
    causes = [cause["message"] for cause in reply.json().get("details", {}).get("causes", [])]
    return "; ".join(causes) or api.explain(reply)


def _cordon(context: Context, client: wire.Client, name: str, by: str) -> None:
    """The mark goes with the cordon, in one write. A Node that someone else has cordoned gets none."""

    def attempt() -> str | None:
        node = api.get(client, _path(name))
        if not node or node["spec"].get("unschedulable"):
            return None
        return _set(client, name, node, by)

    context.require(attempt, 5 * context.timeout)


def uncordon(context: Context, request: Uncordon) -> Settled:
    client, done = health.api_client(context), []

    def attempt() -> str | None:
        for name in request.nodes:
            node = api.get(client, _path(name))
            if node.get("metadata", {}).get("annotations", {}).get(CORDONED_BY) == request.by:
                if problem := _set(client, name, node, None):
                    return problem
                done.append(f"{name} was uncordoned")
        return None

    context.require(attempt, 5 * context.timeout)
    return Settled(done)


def _path(node: str) -> str:
    return f"/api/v1/nodes/{quote(node, safe='')}"


def _set(client: wire.Client, name: str, node: Object, by: str | None) -> str | None:
    metadata = {"resourceVersion": node["metadata"]["resourceVersion"], "annotations": {CORDONED_BY: by}}
    reply = client.patch(_path(name), {"metadata": metadata, "spec": {"unschedulable": True if by else None}})
    return None if reply.ok else f"the Node {name} cannot be changed: {api.explain(reply)}"

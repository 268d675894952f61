"""Restarting the pods of a DaemonSet or a Deployment, as `kubectl rollout restart` does."""

from __future__ import annotations

import time
from functools import partial

from .._errors import RefusedError
from .._probes import api, wire
from .context import Context

KUBE_PROXY = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"
COREDNS = "/apis/apps/v1/namespaces/kube-system/deployments/coredns"


def restart(context: Context, client: wire.Client, path: str) -> bool:
    """Returns whether there is such an object."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(context.system.time()))
    template = {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": now}}}
    reply = client.patch(path, {"spec": {"template": template}})
    if not reply.ok and reply.status != 404:
        raise RefusedError(f"cannot restart {path.rpartition('/')[2]}: {reply.explain()}")
    return reply.ok


def await_rollout(context: Context, client: wire.Client, path: str) -> None:
    """A large cluster takes long, so each pod has the whole timeout."""
    name, unit = path.rpartition("/")[2], "nodes" if "/daemonsets/" in path else "replicas"

    def stuck_at(done: int) -> str | None:
        now, wanted = _progress(client, path)
        return None if now > done or now >= wanted else f"{name} runs anew on only {now} of {wanted} {unit}"

    while (state := _progress(client, path))[0] < state[1]:
        context.require(partial(stuck_at, state[0]), context.ready_timeout)


def _progress(client: wire.Client, path: str) -> tuple[int, int]:
    """How many new pods are available, and how many there are to be."""
    found = api.peek(client, path)
    status = found.get("status", {})
    wanted = status.get("desiredNumberScheduled", found.get("spec", {}).get("replicas", 1))
    if not found.get("spec") or status.get("observedGeneration", 0) < found["metadata"]["generation"]:
        return 0, wanted
    if "/daemonsets/" in path:
        return max(status.get("updatedNumberScheduled", 0) - status.get("numberUnavailable", 0), 0), wanted
    old = status.get("replicas", 0) - status.get("updatedReplicas", 0)
    return max(status.get("availableReplicas", 0) - old, 0), wanted

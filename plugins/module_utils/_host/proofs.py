"""Showing that the cluster does its work through this host's API server. A ready program may still refuse everything.

What held before a change has to hold after it. So a policy that has always refused the canary stops nothing.
"""

from __future__ import annotations

import glob
import ipaddress
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

from .._errors import RefusedError
from .._formats.addresses import Target
from .._formats.program import API_SERVER, ELECTED
from .._probes import api, credentials, discovery, wire
from . import health, storage
from .context import Check, Context

_SYSTEM = "namespaces/kube-system"
_DEPLOYMENTS = f"/apis/apps/v1/{_SYSTEM}/deployments"
_CANARY, _LABEL = "quorate-canary", "quorate.k8s/canary"
_TOKENS = "/var/lib/kubelet/pods/*/volumes/kubernetes.io~projected/kube-api-access-*/token"
#: A standby takes 15 s to notice that its leader has gone, and then starts its work.
_SECONDS = 60
_OF_THE_CANARY = "a Deployment can be created", "a Deployment gets its pod", "the scheduler looks at a new pod"
_NO_POD, _NO_VERDICT = "the controller manager makes no pod", "the scheduler passes a new pod over"


def survey(context: Context, node: str) -> dict[str, str | None]:
    """By each proof's name, why it fails, or None if it holds. Refuses if a controller does not do its work."""
    with _proofs(context, node) as proofs:

        def stopped() -> str | None:
            problem = next(filter(None, (proofs[name]() for name in _OF_THE_CANARY)), None)
            return problem if problem in (_NO_POD, _NO_VERDICT) else None

        context.require(stopped, _SECONDS)
        return {name: proof() for name, proof in proofs.items()}


def require(context: Context, node: str, names: Collection[str]) -> None:
    if names:
        with _proofs(context, node) as proofs:
            context.require(lambda: _first_problem(proofs, names), min(_SECONDS, context.ready_timeout))


def _first_problem(proofs: dict[str, Check], names: Collection[str]) -> str | None:
    for name in (name for name in proofs if name in names):
        if problem := proofs[name]():
            return f"it is no longer true that {name}: {problem}"
    return None


@contextmanager
def _proofs(context: Context, node: str) -> Iterator[dict[str, Check]]:
    """Each name is a statement, and journals store it."""
    host, admin = context.discover(), health.api_client(context)
    anonymous, canary = replace(admin, tls=wire.context()), _Canary(admin)
    proofs: dict[str, Check] = {}
    if (program := host.program(API_SERVER)) and program.value("advertise-address"):
        outside = replace(anonymous, target=Target(program.value("advertise-address"), admin.target.port))
        proofs["health checks without credentials pass"] = partial(_get, outside, "/readyz")
    own = discovery.kubelet(host).file_of("kubeconfig") or ""
    clients = {"the kubelet": (own, "/api/v1/services?limit=1")}
    for name in (name for name in ELECTED if name in host.configured):
        lease = f"/apis/coordination.k8s.io/v1/{_SYSTEM}/leases/{name}"
        clients[name] = host.configured[name].file_of("kubeconfig") or "", lease
    for name, (kubeconfig, path) in clients.items():
        for identity in credentials.from_kubeconfigs([kubeconfig], verifying=True):
            client = replace(admin, tls=identity, server_name="kubernetes")
            proofs[f"{name} is admitted"] = partial(_get, client, path)
    if token := _token_of_a_pod():
        proofs["running pods are admitted"] = partial(_get, anonymous, "/api", {"Authorization": f"Bearer {token}"})
    if check := service_check(context, host):
        proofs["the kubernetes Service answers on the host"] = check
    if node:
        proofs["the API server reaches the kubelet"] = partial(
            _get, admin, f"/api/v1/nodes/{quote(node)}/proxy/healthz"
        )
    proofs.update(zip(_OF_THE_CANARY, (canary.create, canary.lacks_pod, canary.lacks_verdict)))
    try:
        yield proofs
    finally:
        canary.remove()


def service_check(context: Context, host: discovery.Host) -> Check | None:
    """A check of the rules that kube-proxy, or whatever stands in for it, has written on this host."""
    program = host.program(API_SERVER)
    if not program or not (networks := program.values("service-cluster-ip-range")):
        return None
    address = ipaddress.ip_network(networks[0].value, strict=False)[1]
    client = context.system.client(Target(str(address), 443), context.timeout, wire.context())

    def problem() -> str | None:
        reply = client.get("/livez/ping")
        return None if reply.status else f"{client.target}: {reply.explain()}"

    return problem


def _get(client: wire.Client, path: str, headers: dict[str, str] | None = None) -> str | None:
    reply = client.get(path, headers)
    return None if reply.ok else api.explain(reply)


def _token_of_a_pod() -> str:
    """The one that was renewed last. It is shown only to the API server of this host."""
    with suppress(OSError, ValueError, RefusedError):
        return (storage.read(max(glob.glob(_TOKENS), key=os.path.getmtime)) or "").strip()
    return ""


class _Canary:
    """A Deployment whose pod fits no node. It takes both controllers and the scheduler, and nothing ever runs."""

    def __init__(self, client: wire.Client) -> None:
        self._client, self._labels, self._is_created = client, {_LABEL: os.urandom(4).hex()}, False

    def create(self) -> str | None:
        if self._is_created:
            return None
        reply = self._client.post(_DEPLOYMENTS, self._deployment())
        if reply.status == 409:  # left by a run that was killed
            self.remove()
            reply = self._client.post(_DEPLOYMENTS, self._deployment())
        self._is_created = reply.status == 201
        return None if self._is_created else api.explain(reply)

    def remove(self) -> None:
        self._client.delete(f"{_DEPLOYMENTS}/{_CANARY}")

    def lacks_pod(self) -> str | None:
        if self._pods():
            return None
        conditions = api.peek(self._client, f"{_DEPLOYMENTS}/{_CANARY}").get("status", {}).get("conditions", [])
        failures = (one["message"] for one in conditions if one["type"] == "ReplicaFailure")
        return next(failures, _NO_POD)

    def lacks_verdict(self) -> str | None:
        conditions = (one for pod in self._pods() for one in pod["status"].get("conditions", []))
        return None if any(one["type"] == "PodScheduled" for one in conditions) else _NO_VERDICT

    def _pods(self) -> list[dict[str, Any]]:
        selector = quote(f"{_LABEL}={self._labels[_LABEL]}", safe="")
        return self._client.get(f"/api/v1/{_SYSTEM}/pods?labelSelector={selector}").json().get("items") or []

    def _deployment(self) -> dict[str, object]:
        amounts = {"cpu": "1m", "memory": "8Mi"}
        container = {
            "name": "canary",
            "image": "canary.invalid/never-pulled:1",
            "resources": {"requests": amounts, "limits": amounts},
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
                "runAsNonRoot": True,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        }
        pod = {"containers": [container], "nodeSelector": self._labels, "automountServiceAccountToken": False}
        template = {"metadata": {"labels": self._labels}, "spec": pod}
        return {
            "metadata": {"name": _CANARY},
            "spec": {"selector": {"matchLabels": self._labels}, "template": template},
        }

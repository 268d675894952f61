"""Changing what the cluster stores in ConfigMaps, through this host's API server. Each is treated as one file."""

from __future__ import annotations

import time
from functools import cached_property, partial

from .._errors import RefusedError
from .._formats.program import API_SERVER
from .._host import health, proofs
from .._host.context import Context
from .._host.journal import Contents
from .._probes import api, objects, wire
from .._protocol import targets
from .._protocol.edits import ClusterConfiguration, SetServer
from .._system.base import Attributes
from .base import E, SimpleOperation, T

_KUBE_PROXY = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"


def _locate(path: str) -> tuple[str, str]:
    """The URL of configmap/NAMESPACE/NAME, and the key of its text."""
    _, namespace, name = path.split("/")
    return f"/api/v1/namespaces/{namespace}/configmaps/{name}", objects.KEYS[name]


def _read(client: wire.Client, path: str) -> tuple[str | None, str]:
    """Its text and its resourceVersion."""
    url, key = _locate(path)
    reply = client.get(url)
    if reply.status == 404:
        return None, ""
    if not reply.ok:
        raise RefusedError(f"cannot read {path}: {reply.explain()}")
    found = reply.json()
    return found.get("data", {}).get(key), found["metadata"]["resourceVersion"]


def kubeadm_config(context: Context) -> str:
    """kubeadm's ClusterConfiguration. Empty if the cluster has none."""
    return _read(health.api_client(context), objects.STORED)[0] or ""


class _ConfigMap(SimpleOperation[T, E]):
    @cached_property
    def _client(self) -> wire.Client:
        return health.api_client(self.context)

    def read(self, path: str) -> str | None:
        return _read(self._client, path)[0]

    def write(self, path: str, text: str | None, like: Attributes | None) -> None:
        self._patch(path, text)

    def rehearse(self, after: Contents, *, final: bool) -> None:
        for path, text in after.items():
            self._patch(path, text, "?dryRun=All")

    def _patch(self, path: str, text: str | None, query: str = "") -> None:
        url, key = _locate(path)
        body = {"metadata": {"resourceVersion": _read(self._client, path)[1]}, "data": {key: text}}
        reply = self._client.patch(url + query, body)
        if not reply.ok:
            raise RefusedError(f"cannot write {path}: {reply.explain()}")


class KubeadmConfig(_ConfigMap[targets.KubeadmConfig, ClusterConfiguration]):
    def draft(self) -> Contents:
        if self.target.late:
            self.context.require(lambda: health.first_problem(self.context, [API_SERVER]), self.context.ready_timeout)
        return {} if self.remember(self.target.files[0]) is None else super().draft()


class PublishedKubeconfig(_ConfigMap[targets.PublishedKubeconfig, SetServer]):
    syntax = "kubeconfig"

    def draft(self) -> Contents:
        return {} if self.remember(self.target.files[0]) is None else super().draft()

    def run(self) -> None:
        """kube-proxy reads its kubeconfig only at its start. This is what `kubectl rollout restart` does."""
        if self.target.files[0].endswith("/kube-proxy"):
            now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.system.time()))
            template = {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": now}}}
            check = proofs.service_check(self.context, self.host) if self.target.awaits_rollout else None
            has_answered = check and not check()
            reply = self._client.patch(_KUBE_PROXY, {"spec": {"template": template}})
            if not reply.ok and reply.status != 404:
                raise RefusedError(f"cannot restart kube-proxy: {reply.explain()}")
            if reply.ok and self.target.awaits_rollout:
                self._await_rollout()
            if check and has_answered:
                self.context.require(check, self.context.ready_timeout, steady=2)

    def _await_rollout(self) -> None:
        """A large cluster takes long, so each node has the whole timeout."""

        def progress() -> tuple[int, int]:
            found = api.peek(self._client, _KUBE_PROXY)
            status, wanted = found.get("status", {}), found.get("status", {}).get("desiredNumberScheduled", 1)
            if not found.get("spec") or status.get("observedGeneration", 0) < found["metadata"]["generation"]:
                return 0, wanted
            return max(status.get("updatedNumberScheduled", 0) - status.get("numberUnavailable", 0), 0), wanted

        def stuck_at(done: int) -> str | None:
            now, wanted = progress()
            return None if now > done or now >= wanted else f"kube-proxy runs anew on only {now} of {wanted} nodes"

        while (state := progress())[0] < state[1]:
            self.context.require(partial(stuck_at, state[0]), self.context.ready_timeout)

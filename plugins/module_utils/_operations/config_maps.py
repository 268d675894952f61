"""Changing what the cluster stores in ConfigMaps, through this host's API server. Each is treated as one file."""

from __future__ import annotations

from functools import cached_property

from .._errors import RefusedError
from .._formats.program import API_SERVER
from .._host import health, proofs, rollouts
from .._host.context import Context
from .._host.journal import Contents
from .._probes import objects, wire
from .._protocol import targets
from .._protocol.edits import ClusterConfiguration, SetServer
from .._system.base import Attributes
from .base import E, SimpleOperation, T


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
        """kube-proxy reads its kubeconfig only at its start."""
        if self.target.files[0].endswith("/kube-proxy"):
            check = proofs.service_check(self.context, self.host) if self.target.awaits_rollout else None
            has_answered = check and not check()
            if rollouts.restart(self.context, self._client, rollouts.KUBE_PROXY) and self.target.awaits_rollout:
                rollouts.await_rollout(self.context, self._client, rollouts.KUBE_PROXY)
            if check and has_answered:
                self.context.require(check, self.context.ready_timeout, steady=2)

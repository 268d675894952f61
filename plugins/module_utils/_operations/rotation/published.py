"""The CA as the cluster hands it out: to nodes that join, to pods, and to aggregated API servers."""

from __future__ import annotations

from functools import partial

from ..._edits import kubeconfig as kubeconfig_edits
from ..._edits import pem_blocks
from ..._formats import kubeconfig
from ..._host import health, rollouts
from ..._probes import api, wire
from ..._protocol import rotation as protocol
from ..base import Action
from . import dependents

_CLUSTER_INFO = "/api/v1/namespaces/kube-public/configmaps/cluster-info"
#: API servers add their CAs to it, and never take one out.
_AUTHENTICATION = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication"
_ROOT_CAS = "/api/v1/configmaps"


class PublishTrust(Action[protocol.PublishTrust]):
    def run(self) -> None:
        client, seconds = health.api_client(self.context), self.context.ready_timeout
        for path in (_CLUSTER_INFO, _AUTHENTICATION):
            self.context.require(partial(self._update, client, path), seconds, steady=1)
        self.context.require(partial(self._lagging_namespace, client), seconds)

    def _is_outdated(self, text: str) -> bool:
        """A text with neither of the CAs is about another one."""
        present = pem_blocks.certificates_with(text, self.target.keys)
        return bool(present) and present != pem_blocks.certificates_with("".join(self.target.blocks), self.target.keys)

    def _updated(self, key: str, text: str) -> str:
        is_embedded = key == "kubeconfig"
        old = kubeconfig.embedded(kubeconfig_edits.settings(text, key), "ca") if is_embedded else text
        if not self._is_outdated(old):
            return text
        new = pem_blocks.with_first(old, self.target.blocks, self.target.keys)
        return kubeconfig_edits.with_embedded(text, key, "ca", new) if is_embedded else new

    def _update(self, client: wire.Client, path: str) -> str | None:
        """Returns None only once it is seen to be right."""
        name, reply = path.rpartition("/")[2], client.get(path)
        if not reply.ok:
            return None if reply.status == 404 else f"the ConfigMap {name} cannot be read: {api.explain(reply)}"
        found = reply.json()
        data = {key: self._updated(key, text) for key, text in found.get("data", {}).items()}
        if data == found.get("data", {}):
            return None
        patch = {"metadata": {"resourceVersion": found["metadata"]["resourceVersion"]}, "data": data}
        return f"the ConfigMap {name} does not keep its CAs: {api.explain(client.patch(path, patch))}"

    def _lagging_namespace(self, client: wire.Client) -> str | None:
        """The controller manager writes these."""
        for item in api.every(client, _ROOT_CAS, fieldSelector="metadata.name=kube-root-ca.crt"):
            if self._is_outdated(item.get("data", {}).get("ca.crt", "")):
                return f"kube-root-ca.crt in the namespace {item['metadata']['namespace']} does not have the right CAs"
        return None


class RestartAddons(Action[protocol.RestartAddons]):
    def run(self) -> None:
        client = health.api_client(self.context)
        for label, path in (("kube-proxy", rollouts.KUBE_PROXY), ("kube-dns", rollouts.COREDNS)):
            pods = api.every(client, "/api/v1/namespaces/kube-system/pods", labelSelector=f"k8s-app={label}")
            is_old = any(dependents.began_before(pod, self.target.before) for pod in pods)
            if is_old and rollouts.restart(self.context, client, path):
                rollouts.await_rollout(self.context, client, path)

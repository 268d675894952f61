"""Clients that name one control-plane node."""

from __future__ import annotations

from ...module_utils._formats.addresses import Target
from ...module_utils._protocol import targets
from ...module_utils._protocol.edits import SetServer
from .._common.words import listing
from .._findings.rule import Fault
from .._model.clients import Client
from .._model.cluster import Cluster
from . import installers, stored
from .base import Fix, Fixes, HoldError, Situation, Stage


def is_kubelets(path: str) -> bool:
    return "kubelet" in path


def _endpoint(cluster: Cluster) -> Target:
    declared = [client.target for client in cluster.clients if client.label == "controlPlaneEndpoint"]
    shared = [target for target in declared if target in cluster.endpoints][:1] or list(cluster.endpoints)
    if len(shared) != 1:
        raise HoldError(f"the endpoint is unclear: {listing(shared)}" if shared else "there is no shared endpoint yet")
    return shared[0]


def unpin(situation: Situation, fault: Fault[Client]) -> Fixes:
    cluster, client = situation.cluster, fault.about
    endpoint, path = _endpoint(cluster), client.server.file or ""
    edit = SetServer(f"https://{endpoint}")
    installers.require_unowned(cluster, "clients", value=edit.server)
    what, admits = f"point {client.label} at {endpoint}", tuple(h for h, api in cluster.apiservers.items() if api.ready)
    if client.host:
        kubelet = is_kubelets(path)
        target = targets.Kubeconfig([path], kubelet)
        note = "" if kubelet else "whatever reads this file has to be restarted by hand"
        yield Fix(client.host, Stage.CLIENTS, target, edit, what, "kubelet" if kubelet else "", admits, note)
        return
    tried = [other.reached for other in cluster.clients if other.target == endpoint and other.reached]
    if not stored.is_writable(cluster) or not tried or not all(outcome["status"] for outcome in tried):
        raise HoldError(f"some hosts are not known to reach {endpoint}, or the API accepts no writes")
    stops = "kube-proxy" if client.label == "kube-proxy" else ""
    yield Fix(None, Stage.CLIENTS, targets.PublishedKubeconfig([path]), edit, what, stops, admits)

"""What the cluster says of itself: its nodes, its endpoints and the configuration that kubeadm stored."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from .._formats import kubeconfig, masking, yaml_reader
from .._formats.addresses import parse_target
from .._protocol.names import CORDONED_BY
from . import api, wire
from .session import Session

if TYPE_CHECKING:
    from .._records.apiserver import Node, Objects, PublishedServer
    from .._records.network import Outcome

_ZONES = ("topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone")
#: Where each ConfigMap has its text.
KEYS = {"kubeadm-config": "ClusterConfiguration", "kube-proxy": "kubeconfig.conf", "cluster-info": "kubeconfig"}
#: What stands for the path of kubeadm's configuration in the cluster.
STORED = "configmap/kube-system/kubeadm-config"
_ROLES = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")


def read(session: Session, client: wire.Client) -> Objects:
    """Read the objects, all over one connection."""
    pool = wire.Pool(1)
    client = replace(client, pool=pool)
    readers: dict[str, Callable[[], object]] = {
        "nodes": lambda: _nodes(client),
        "endpoints": lambda: _endpoints(session, client),
        "kubeadm-config": lambda: _kubeadm(client),
        "kube-proxy": lambda: _server(client, "kube-system", "kube-proxy"),
        "cluster-info": lambda: _server(client, "kube-public", "cluster-info"),
    }
    with closing(pool):
        return cast("Objects", api.read_all(session, readers, "endpoint-*"))


def _nodes(client: wire.Client) -> list[Node]:
    nodes: list[Node] = []
    for cells, metadata in api.rows(client, "/api/v1/nodes"):
        labels, addresses = metadata.get("labels", {}), [cells.get("internal-ip"), cells.get("external-ip")]
        nodes.append(
            {
                "name": cells["name"],
                "addresses": [address for address in addresses if address and address != "<none>"],
                "version": cells.get("version"),
                "control_plane": any(role in labels for role in _ROLES),
                "zone": next((labels[zone] for zone in _ZONES if zone in labels), None),
                "ready": "Ready" in cells["status"].split(","),
            }
        )
        if playbook := metadata.get("annotations", {}).get(CORDONED_BY):
            nodes[-1]["cordoned_by"] = playbook
    return nodes


def _endpoints(session: Session, client: wire.Client) -> dict[str, Outcome]:
    """The addresses behind the `kubernetes` Service, and whether each answers."""
    subsets = api.get(client, "/api/v1/namespaces/default/endpoints/kubernetes").get("subsets", [])
    targets = [
        str(parse_target(address["ip"], subset["ports"][0]["port"]))
        for subset in subsets
        for address in subset.get("addresses", [])
    ]

    def ask(target: str) -> Outcome:
        return wire.Client(parse_target(target), client.timeout, wire.context()).get("/version").outcome()

    return session.each(targets, ask, "api-stale-endpoints")


def _config_map(client: wire.Client, namespace: str, name: str) -> str | None:
    data: dict[str, str] = api.get(client, f"/api/v1/namespaces/{namespace}/configmaps/{name}").get("data", {})
    return data.get(KEYS[name])


def _kubeadm(client: wire.Client) -> str | None:
    text = _config_map(client, "kube-system", "kubeadm-config")
    return text and masking.yaml_text(text)


def _server(client: wire.Client, namespace: str, name: str) -> PublishedServer | None:
    text = _config_map(client, namespace, name)
    if not text:
        return None
    described = kubeconfig.describe(yaml_reader.load(text), "")
    return {"server": described["server"], "line": described["line"]}

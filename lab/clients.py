"""What the API's clients really get: the ground truth that predictions are compared with."""

from __future__ import annotations

import base64
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import requests
import yaml

from lab import network
from lab.cluster import FIRST
from lab.machines import Machine
from lab.shell import each
from lab.topology import CONTROL_PLANE, ENDPOINT, STATE, WORKER

#: Enough new connections in a row to meet every backend twice.
_REQUESTS = 6


@dataclass(frozen=True)
class Client:
    name: str
    namespace: Path
    url: str
    identity: Path
    ca: Path

    def is_served(self) -> bool:
        """Whether each of several new connections reads an object from etcd. Call it in a thread of its own."""
        network.enter(self.namespace)
        try:
            for _ in range(_REQUESTS):
                with requests.Session() as session:
                    session.trust_env = False
                    session.get(self.url, cert=str(self.identity), verify=str(self.ca), timeout=3).raise_for_status()
        except requests.RequestException:
            return False
        return True


def everyone() -> list[Client]:
    """Each node's kubelet, with its own kubeconfig and from its own host, and an administrator outside."""
    folder = STATE / "clients"
    folder.mkdir(exist_ok=True)
    ca = folder / "ca.crt"
    ca.write_text(FIRST.read("/etc/kubernetes/pki/ca.crt"))
    user = yaml.safe_load(FIRST.read("/etc/kubernetes/admin.conf"))["users"][0]["user"]
    (folder / "admin").write_bytes(
        b"".join(base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key"))
    )
    clients = [Client("admin", network.BRIDGE, f"https://{ENDPOINT}/api/v1/namespaces/default", folder / "admin", ca)]
    for node in map(Machine, (*CONTROL_PLANE, WORKER)):
        server = yaml.safe_load(node.read("/etc/kubernetes/kubelet.conf"))["clusters"][0]["cluster"]["server"]
        (folder / node.name).write_text(node.read("/var/lib/kubelet/pki/kubelet-client-current.pem"))
        clients.append(
            Client(
                node.name, network.namespace(node.name), f"{server}/api/v1/nodes/{node.name}", folder / node.name, ca
            )
        )
    return clients


def unserved(clients: Collection[Client]) -> set[str]:
    return {client.name for client, served in zip(clients, each(clients, Client.is_served)) if not served}


def settle(clients: Collection[Client], patience: float = 20) -> set[str]:
    """The clients that are still not served after failovers have had their time."""
    end = time.monotonic() + patience
    while (failing := unserved(clients)) and time.monotonic() < end:
        time.sleep(0.5)
    return failing

"""What the API's clients really get: the ground truth that predictions are compared with."""

from __future__ import annotations

import base64
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Protocol

import requests
import yaml

from lab import network
from lab.cluster import FIRST
from lab.machines import Machine
from lab.shell import each
from lab.topology import CONTROL_PLANE, ENDPOINT, STATE, WORKER

#: Enough new connections in a row to meet every backend twice.
_REQUESTS = 6


class Client(Protocol):
    name: str

    def is_served(self) -> bool:
        """Whether each of several new connections reads an object from etcd."""


@dataclass
class Kubelet:
    """A node's own credentials, server and name resolution."""

    name: str

    def is_served(self) -> bool:
        identity = "--cacert /etc/kubernetes/pki/ca.crt --cert /var/lib/kubelet/pki/kubelet-client-current.pem"
        return Machine(self.name).succeeds(
            "server=$(awk '/server:/ {print $2}' /etc/kubernetes/kubelet.conf); "
            f"for i in $(seq {_REQUESTS}); do curl -fs --max-time 4 {identity} $server/api/v1/nodes/{self.name}; done"
        )


class Administrator:
    """Someone outside the cluster who uses the endpoint."""

    name = "admin"

    def __init__(self) -> None:
        user = yaml.safe_load(FIRST.read("/etc/kubernetes/admin.conf"))["users"][0]["user"]
        self._identity, self._ca = STATE / "admin.pem", STATE / "ca.crt"
        self._identity.write_bytes(
            b"".join(base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key"))
        )
        self._ca.write_text(FIRST.read("/etc/kubernetes/pki/ca.crt"))

    def get(
        self, path: str = "/api/v1/namespaces/default", *, timeout: float | None, stream: bool = False
    ) -> requests.Response:
        """On a new connection, with no retry. The calling thread has to be on the lab's bridge."""
        with requests.Session() as session:
            session.trust_env = False
            tls: dict[str, Any] = {"cert": str(self._identity), "verify": str(self._ca)}
            reply = session.get(f"https://{ENDPOINT}{path}", timeout=timeout, stream=stream, **tls)
            reply.raise_for_status()
            return reply

    def is_served(self) -> bool:
        """Call it in a thread of its own, which it moves onto the lab's bridge."""
        network.enter()
        try:
            for _ in range(_REQUESTS):
                self.get(timeout=3)
        except requests.RequestException:
            return False
        return True


def everyone() -> list[Client]:
    return [Administrator(), *map(Kubelet, (*CONTROL_PLANE, WORKER))]


def unserved(clients: Collection[Client]) -> set[str]:
    return {
        client.name for client, served in zip(clients, each(clients, lambda client: client.is_served())) if not served
    }


def settle(clients: Collection[Client], patience: float = 20) -> set[str]:
    """The clients that are still not served after failovers have had their time."""
    end = time.monotonic() + patience
    while (failing := unserved(clients)) and time.monotonic() < end:
        time.sleep(0.5)
    return failing

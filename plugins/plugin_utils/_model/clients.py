"""Everything that is configured to call the API."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field
from typing import Literal

from ...module_utils._formats.addresses import Target, canonical, is_ip, is_loopback, is_masked, parse_target
from ...module_utils._formats.source import Setting
from ...module_utils._records.files import FileContent
from ...module_utils._records.network import Reached
from .hosts import Host

#: Clients that the cluster itself configures, and where.
IN_CLUSTER: dict[Literal["kube-proxy", "cluster-info"], str] = {
    "kube-proxy": "configmap/kube-system/kube-proxy",
    "cluster-info": "configmap/kube-public/cluster-info",
}


@dataclass(eq=False)
class Client:
    #: None for one that is not tied to a machine: kube-proxy, or whoever uses the endpoint.
    host: Host | None
    label: str
    server: Setting[str]
    #: Its kubeconfig.
    record: FileContent = field(default_factory=FileContent)
    default_port: int = 443

    def __str__(self) -> str:
        return f"{self.label} on {self.host}" if self.host and self.host.name else self.label

    @property
    def target(self) -> Target:
        return parse_target(self.server.value, self.default_port)._replace(scheme="")

    @property
    def server_name(self) -> str | None:
        """The name that the certificate must cover, if the client checks."""
        if not self.record.get("verifies", True):
            return None
        return canonical(self.record.get("tls_server_name") or self.target.host)

    @property
    def reached(self) -> Reached | None:
        return self.host.evidence.get("reached", {}).get(str(self.target)) if self.host else None

    @property
    def lacks_tls(self) -> bool:
        """Whether its URL is plain HTTP, while the server has answered over TLS."""
        return self.server.value.startswith("http://") and bool(self.reached and self.reached["status"])

    @property
    def addresses(self) -> list[str] | None:
        """What its target resolves to on its host. None where nobody looked."""
        name = self.target.host
        if is_ip(name) or is_masked(name) or is_loopback(name):
            return [name]
        resolved = self.reached.get("resolved") if self.reached else None
        return list(resolved["addresses"]) if resolved else None


def on_host(host: Host) -> list[Client]:
    return [
        Client(host, posixpath.basename(path), Setting(record["server"], path, record["line"]), record)
        for path, record in host.files.of_kind("kubeconfig")
        if record.get("server") and not record.get("proxied")
    ]

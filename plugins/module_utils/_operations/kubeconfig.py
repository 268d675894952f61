"""Pointing a kubeconfig at the shared endpoint."""

from __future__ import annotations

from .._edits import kubeconfig as kubeconfig_edits
from .._errors import RefusedError
from .._formats import kubeconfig
from .._formats.addresses import parse_target
from .._formats.yaml_reader import Node
from .._host import kubelet, storage
from .._host.context import Context
from .._host.journal import Contents
from .._host.kubelet import KubeletBaseline
from .._probes import credentials, wire
from .._protocol import targets
from .._protocol.edits import SetServer
from .base import Operation

#: Enough new connections to meet every backend.
_TRIES = 6


def client_of(context: Context, path: str, text: str, server: str = "", server_name: str = "") -> wire.Client:
    """A client like the kubeconfig's: it goes by that name, trusts only its CA, and has its own certificate."""
    settings = kubeconfig_edits.settings(text, path)
    target = parse_target(server or settings["server"].text, 443)._replace(scheme="")
    tls = next(credentials.from_kubeconfigs([path]), None) or wire.context()
    ca = kubeconfig.embedded(settings, "ca") or storage.read(kubeconfig.referenced(settings, "ca", path) or "")
    if ca:
        wire.verifying(tls, ca)
    name = server_name or settings.get("tls-server-name", Node()).text or None
    return context.system.client(target, context.timeout, tls, name)


def require_usable(context: Context, path: str, text: str, server: str = "", server_name: str = "") -> None:
    client = client_of(context, path, text, server, server_name)
    for _ in range(_TRIES):
        if not (reply := client.get("/version")).status:
            raise RefusedError(f"{path} cannot use {client.target} from this host: {reply.explain()}")


class Kubeconfig(Operation[targets.Kubeconfig, SetServer, KubeletBaseline]):
    syntax = "kubeconfig"

    def rehearse(self, after: Contents, *, final: bool) -> None:
        if final:  # or else the endpoint may be waiting for an earlier step
            for path, text in after.items():
                require_usable(self.context, path, text or "")

    def observe(self, after: Contents) -> KubeletBaseline:
        return kubelet.observe(self.context, self.host) if self.target.kubelet else {}

    def activate(self, baseline: KubeletBaseline) -> None:
        if baseline:
            kubelet.restart(self.context, baseline)

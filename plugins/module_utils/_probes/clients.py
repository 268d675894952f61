"""This host as a client of the API: its kubeconfigs, and what happens when it follows them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from .._formats import kubeconfig
from .._formats.addresses import Target, is_name, is_placeholder, parse_target
from . import discovery, system, wire
from .discovery import Host

if TYPE_CHECKING:
    from .._records.files import FileRecord
    from .._records.network import Reached

_KUBEADM = [f"/etc/kubernetes/{name}.conf" for name in ("admin", "super-admin", "controller-manager", "scheduler")]
#: Only with serverTLSBootstrap.
_KUBELET_SERVING = "/var/lib/kubelet/pki/kubelet-server-current.pem"


def read_kubeconfigs(host: Host) -> None:
    """Record the kubeconfigs of the kubelet and of kubeadm, and the files that they name."""
    own = discovery.kubelet(host).file_of("kubeconfig") or host.layout.kubelet or "/etc/kubernetes/kubelet.conf"
    for path in (own, *_KUBEADM):
        host.files.exists(path, "kubeconfig")
    host.files.exists("/etc/kubernetes/pki/ca.crt", "pem")  # what the kubelet checks the API server against
    host.files.exists(_KUBELET_SERVING, "pem")
    for record in list(host.files.records.values()):
        if record["kind"] == "kubeconfig":
            read_credentials(host, record)
        elif "client_ca" in record:
            host.files.exists(record["client_ca"], "pem")


def read_credentials(host: Host, record: FileRecord) -> None:
    """Record the certificate and key files that a kubeconfig names."""
    for piece in kubeconfig.MATERIAL:
        if path := record.get(piece, {}).get("file"):
            host.files.record(path, "pem")


def servers(host: Host) -> list[Target]:
    """The servers in the recorded kubeconfigs, except those that are reached through a proxy."""
    records = list(host.files.records.values())
    return [parse_target(record["server"], 443) for record in records if record.get("server") and not record["proxied"]]


def reach(host: Host, targets: Iterable[Target], rules: str) -> dict[str, Reached]:
    """Resolve each name, and ask each target for /readyz without credentials."""
    session, anonymous = host.session, wire.context()

    def ask(target: Target) -> Reached:
        names = system.resolve(target.host, session.timeout) if is_name(target.host) else None
        if names and not names["addresses"]:
            return {"status": None, "error": "unresolved", "detail": names["error"], "resolved": names}
        reply = wire.Client(target, session.timeout, anonymous).exercise("/readyz")
        macs = system.neighbours(names["addresses"] if names else [target.host])
        return {**reply.link(), "resolved": names, "certificate": reply.certificate, "neighbours": macs}

    usable = (target._replace(scheme="") for target in targets if target.port and not is_placeholder(target.host))
    return {str(target): found for target, found in session.each(usable, ask, rules).items()}

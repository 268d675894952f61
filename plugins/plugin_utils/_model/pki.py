"""Certificates in the roles that they play, and the CA bundles that they are checked against."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...module_utils._formats import flag_files
from ...module_utils._formats.program import API_SERVER, ETCD
from ...module_utils._formats.source import Setting
from ...module_utils._records.files import Credential, FileRecord, Pem
from . import certs
from .certs import CLIENT, SERVER, Certificate
from .hosts import Host

MANAGER, SIGNING_FLAG = "kube-controller-manager", "cluster-signing-cert-file"


class Role(NamedTuple):
    title: str
    component: str = ""
    certificate_flag: str = ""
    key_flag: str = ""
    usages: tuple[str, ...] = ()
    #: Its path under kubeadm's PKI folder, without the ending.
    kubeadm: str = ""


API_SERVING = Role("API server", API_SERVER, "tls-cert-file", "tls-private-key-file", (SERVER,), "apiserver")
API_SNI = Role("API server SNI", API_SERVER, usages=(SERVER,))
ETCD_CLIENT = Role("etcd client", API_SERVER, "etcd-certfile", "etcd-keyfile", (CLIENT,), "apiserver-etcd-client")
KUBELET_CLIENT = Role(
    "kubelet client",
    API_SERVER,
    "kubelet-client-certificate",
    "kubelet-client-key",
    (CLIENT,),
    "apiserver-kubelet-client",
)
FRONT_PROXY = Role(
    "front-proxy client", API_SERVER, "proxy-client-cert-file", "proxy-client-key-file", (CLIENT,), "front-proxy-client"
)
ETCD_SERVING = Role("etcd server", ETCD, "cert-file", "key-file", (SERVER,), "etcd/server")
ETCD_PEER = Role("etcd peer", ETCD, "peer-cert-file", "peer-key-file", (SERVER, CLIENT), "etcd/peer")
#: From etcd 3.5 on, a member may call its peers with this one. Its peer certificate then only serves.
ETCD_PEER_CLIENT = Role("etcd peer client", ETCD, "peer-client-cert-file", "peer-client-key-file", (CLIENT,))
HEALTHCHECK = Role("etcd health check", usages=(CLIENT,), kubeadm="etcd/healthcheck-client")
KUBECONFIG = Role("client", usages=(CLIENT,))
OTHER = Role("leaf")
ROLES = (API_SERVING, ETCD_CLIENT, KUBELET_CLIENT, FRONT_PROXY, ETCD_SERVING, ETCD_PEER, ETCD_PEER_CLIENT, HEALTHCHECK)


class Purpose(NamedTuple):
    """What a CA bundle is for."""

    #: Which of the cluster's three CAs it should hold.
    authority: str
    #: The certificates that it must verify.
    verifies: tuple[Role, ...]
    component: str = ""
    flag: str = ""
    kubeadm: str = ""


API_CLIENTS = Purpose("cluster", (KUBECONFIG,), API_SERVER, "client-ca-file", "ca")
PROXY_CLIENTS = Purpose("front-proxy", (FRONT_PROXY,), API_SERVER, "requestheader-client-ca-file", "front-proxy-ca")
ETCD_SERVERS = Purpose("", (ETCD_SERVING,), API_SERVER, "etcd-cafile")
ETCD_CLIENTS = Purpose("etcd", (ETCD_CLIENT,), ETCD, "trusted-ca-file", "etcd/ca")
ETCD_PEERS = Purpose("", (ETCD_PEER, ETCD_PEER_CLIENT), ETCD, "peer-trusted-ca-file")
API_SERVERS = Purpose("", (API_SERVING,))
PURPOSES = (API_CLIENTS, PROXY_CLIENTS, ETCD_SERVERS, ETCD_CLIENTS, ETCD_PEERS)

_KUBEADM_PKI = "/etc/kubernetes/pki"
BY_COMMON_NAME = {
    "kube-apiserver": API_SERVING,
    "kube-apiserver-etcd-client": ETCD_CLIENT,
    "kube-apiserver-kubelet-client": KUBELET_CLIENT,
    "front-proxy-client": FRONT_PROXY,
    "kube-etcd-healthcheck-client": HEALTHCHECK,
}
_CA_BY_COMMON_NAME = {"kubernetes": API_CLIENTS, "front-proxy-ca": PROXY_CLIENTS, "etcd-ca": ETCD_CLIENTS}


@dataclass(eq=False)
class Leaf:
    host: Host
    role: Role
    place: Setting[str]
    #: The certificate, then its intermediates.
    chain: tuple[Certificate, ...]
    #: The record of its key file, if that was seen.
    key: Pem | None = None

    def __str__(self) -> str:
        return f"the {self.role.title} certificate"

    @property
    def certificate(self) -> Certificate:
        return self.chain[0]

    @property
    def usages(self) -> tuple[str, ...]:
        """The extended key usages that it needs on this host."""
        program = self.host.program(ETCD) if self.role is ETCD_PEER else None
        return (SERVER,) if program and program.value(ETCD_PEER_CLIENT.certificate_flag) else self.role.usages


@dataclass(eq=False)
class Bundle:
    host: Host
    purpose: Purpose
    #: The file, and the flag or line that chooses it.
    place: Setting[str]
    chosen_at: Setting[str]
    roots: tuple[Certificate, ...]


@dataclass
class Pki:
    leaves: list[Leaf] = field(default_factory=list)
    bundles: list[Bundle] = field(default_factory=list)
    #: Files that should hold a certificate and do not.
    damaged: list[tuple[Host, Role | Purpose, Setting[str]]] = field(default_factory=list)
    _by_host: dict[Host, list[Leaf]] = field(default_factory=dict)

    def on(self, host: Host) -> list[Leaf]:
        return self._by_host.get(host, [])

    def of(self, role: Role, host: Host | None = None) -> list[Leaf]:
        return [leaf for leaf in (self.on(host) if host else self.leaves) if leaf.role is role]

    def add_host(self, host: Host) -> None:
        first_leaf, first_bundle, first_damaged = len(self.leaves), len(self.bundles), len(self.damaged)
        self._add_configured(host)
        for path, record in host.files.of_kind("kubeconfig"):
            self._add_kubeconfig(host, path, record)
        placed: list[Leaf | Bundle] = [*self.leaves[first_leaf:], *self.bundles[first_bundle:]]
        used = {item.place.file for item in placed} | {place.file for _, _, place in self.damaged[first_damaged:]}
        if not host.live:
            for path, record in host.files.of_kind("pem"):
                # The kubelet's own serving certificate is self-signed, and nothing verifies it.
                if path not in used and record.get("certificates") and not path.endswith("/kubelet.crt"):
                    self._add_by_content(host, path, record)
        self._by_host[host] = self.leaves[first_leaf:]

    def _certificates(
        self, host: Host, use: Role | Purpose, record: FileRecord | Credential | None, place: Setting[str]
    ) -> tuple[Certificate, ...]:
        if not record or not ("certificates" in record or "problem" in record):
            return ()
        certificates = certs.decode_all(record.get("certificates", []))
        if not certificates:
            self.damaged.append((host, use, place))
        return certificates

    def _add_leaf(self, host: Host, role: Role, path: str | None, key: str | None) -> None:
        place = Setting("", path)
        if chain := self._certificates(host, role, host.files.record(path or ""), place):
            self.leaves.append(Leaf(host, role, place, chain, host.files.record(key or "")))

    def _add_configured(self, host: Host) -> None:
        """Add the files that the programs' flags name. Where no program is known, go by kubeadm's file names."""
        for role in ROLES:
            if program := host.program(role.component):
                self._add_leaf(host, role, program.file_of(role.certificate_flag), program.file_of(role.key_flag))
            elif role.kubeadm:
                self._add_leaf(host, role, f"{_KUBEADM_PKI}/{role.kubeadm}.crt", f"{_KUBEADM_PKI}/{role.kubeadm}.key")
        for certificate, key in _sni_pairs(host):
            self._add_leaf(host, API_SNI, certificate, key)
        for purpose in PURPOSES:
            program = host.program(purpose.component)
            path = program.file_of(purpose.flag) if program else f"{_KUBEADM_PKI}/{purpose.kubeadm}.crt"
            place = Setting("", path)
            if roots := self._certificates(host, purpose, host.files.record(path or ""), place):
                # Without its program, the bundle shows which CA the host has, but verifies nothing.
                use = purpose if program else purpose._replace(verifies=())
                self.bundles.append(Bundle(host, use, place, (program and program.flag(purpose.flag)) or place, roots))

    def _add_kubeconfig(self, host: Host, path: str, record: FileRecord) -> None:
        def piece(name: Literal["ca", "certificate", "key"]) -> tuple[FileRecord | Credential | None, Setting[str]]:
            value = record.get(name) or {}
            if "file" in value:
                return host.files.record(value["file"]), Setting(path, value["file"])
            return value, Setting(path, path, value.get("line"))

        source, place = piece("certificate")
        if chain := self._certificates(host, KUBECONFIG, source, place):
            self.leaves.append(Leaf(host, KUBECONFIG, place, chain, piece("key")[0]))
        source, place = piece("ca")
        if record.get("verifies") and (roots := self._certificates(host, API_SERVERS, source, place)):
            self.bundles.append(Bundle(host, API_SERVERS, place, place, roots))

    def _add_by_content(self, host: Host, path: str, record: FileRecord) -> None:
        place = Setting("", path)
        chain = self._certificates(host, OTHER, record, place)
        if chain and chain[0].is_ca:
            purpose = _CA_BY_COMMON_NAME.get(chain[0].common_name, Purpose("", ())) if host.loose else Purpose("", ())
            self.bundles.append(Bundle(host, purpose._replace(verifies=()), place, place, chain))
        elif chain:
            role = BY_COMMON_NAME.get(chain[0].common_name, OTHER) if host.loose else OTHER
            key = record if record["private_keys"] else host.files.record(f"{posixpath.splitext(path)[0]}.key")
            self.leaves.append(Leaf(host, role, place, chain, key))


def signing_file(host: Host) -> str | None:
    """What the controller manager signs with. None where that file is a list of trusted CAs too."""
    manager = host.program(MANAGER)
    path = manager.file_of(SIGNING_FLAG) if manager else None
    named = (
        program.host_path(value.value)
        for program in host.configured.values()
        for flag, _, value in flag_files.named_files(program)
        if flag != SIGNING_FLAG
    )
    return None if path in named else path


def _sni_pairs(host: Host) -> Iterator[tuple[str | None, str | None]]:
    program = host.program(API_SERVER)
    if program:
        paths = [path for flag, _, path in flag_files.named_files(program) if flag == "tls-sni-cert-key"]
        for certificate, key in zip(paths[::2], paths[1::2]):
            yield program.host_path(certificate.value), program.host_path(key.value)

"""Issuing a node's certificate again, from the CA that signed it."""

from __future__ import annotations

import posixpath
from contextlib import suppress

from ...module_utils._formats.addresses import identifies
from ...module_utils._formats.program import API_SERVER, ELECTED, ETCD
from ...module_utils._protocol import targets
from ...module_utils._protocol.edits import ClusterConfiguration, IssueCertificate, Terms
from .._common.words import listing
from .._findings.rule import Fault
from .._model import naming, pki, vips
from .._model.certs import Certificate
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.pki import Leaf
from .._rules.cert_validity import StaleProcess
from . import authorities, clients, components, installers, stored
from .base import Fix, Fixes, HoldError, Situation, Stage

with suppress(ImportError):  # a run names what is missing before it begins
    from cryptography.hazmat.primitives.asymmetric import ec, rsa

_PORTS = {pki.API_SERVING: "api", pki.ETCD_SERVING: "etcd", pki.ETCD_PEER: "etcd-peer"}
_CURVES = {"secp256r1": "P-256", "secp384r1": "P-384", "secp521r1": "P-521"}


def _in_use(cluster: Cluster, leaf: Leaf) -> list[str]:
    """The names that it has to cover, but for those that another certificate of the host answers to."""
    if leaf.role is pki.API_SERVING:
        names, others = naming.api_names(cluster), cluster.pki.of(pki.API_SNI, leaf.host)
        used = [*names.get(None, {}), *names.get(leaf.host, {})]
        return [name for name in used if not any(other.certificate.covers(name) for other in others)]
    return list(naming.etcd_names(cluster, leaf)) if leaf.role in _PORTS else []


def _own_names(host: Host) -> list[str]:
    api, hostname = host.program(API_SERVER), host.evidence.get("system", {}).get("hostname", host.key)
    names = [host.node["name"] if host.node else hostname, api.value("advertise-address") if api else ""]
    return [name for name in names if name and identifies(name)]


def key_like(certificate: Certificate) -> list[str | int]:
    key = certificate.raw.public_key()
    if isinstance(key, ec.EllipticCurvePublicKey):
        return ["EC", _CURVES.get(key.curve.name, "P-256")]
    return ["RSA", max(key.key_size, 2048) if isinstance(key, rsa.RSAPublicKey) else 2048]


def _has_other_use(cluster: Cluster, leaf: Leaf, key_path: str | None) -> bool:
    """Hand-built clusters sign their tokens with the API server's key."""
    flags = [(program, flag) for program in leaf.host.configured.values() for flag in program.flags]
    signs = any(key_path and "service-account" in flag and program.file_of(flag) == key_path for program, flag in flags)
    return signs or any(o.key is leaf.key and o.place.file != leaf.place.file for o in cluster.pki.on(leaf.host))


def request(
    situation: Situation, leaf: Leaf, terms: Terms | None = None, *, with_new_key: bool = False
) -> IssueCertificate:
    """The same whichever finding asks, so that a file is issued once, with all that is wrong put right."""
    cluster, host, path, old = situation.cluster, leaf.host, leaf.place.file or "", leaf.certificate
    roles = [other for other in cluster.pki.on(host) if other.place.file == path]
    owner = next(filter(None, (naming.issued_for(cluster, other) for other in roles)), None)
    names = [name for name in old.names if not owner or cluster.directory.find(name) is not owner]
    if owner:
        names += _own_names(host)
    names += [name for other in roles for name in _in_use(cluster, other) if owner or not old.covers(name)]
    subject = [[part.rfc4514_attribute_name, str(part.value)] for part in old.raw.subject]
    for part in subject:
        if owner and part[0] == "CN" and cluster.directory.find(part[1].lower()) is owner:
            part[1] = _own_names(host)[0]
    embedded = leaf.place.value == path
    key_path = next((name for name, record in host.files.records.items() if record is leaf.key), None)
    if not leaf.key or embedded != (key_path is None) or leaf.key.get("private_keys", [None])[:1] == [None]:
        raise HoldError("its key is encrypted, or was not found beside it")
    fits, shared = leaf.key["private_keys"][:1] == [old.key], _has_other_use(cluster, leaf, key_path)
    if shared and not fits:
        raise HoldError(f"it needs a new key, and {key_path} has another use too")
    usages = {*old.usages, *(usage for other in roles for usage in other.role.usages)} - {"any"}
    return IssueCertificate(
        path=path,
        key_path=key_path,
        embedded=embedded,
        new_key=key_like(old) if not fits or ((owner or with_new_key) and not shared) else None,
        subject=subject,
        names=list(dict.fromkeys(names)),
        usages=sorted(usages) if old.usages else [],
        terms=terms or authorities.for_leaf(situation, leaf),
        replaces=old.fingerprint,
    )


def served_ports(cluster: Cluster, host: Host, path: str) -> list[targets.ServedPort]:
    roles = [leaf.role for leaf in cluster.pki.on(host) if leaf.place.file == path]
    return [{"by": _PORTS[role], "path": path} for role in roles if role in _PORTS]


def issuing(situation: Situation, leaf: Leaf) -> Fix[IssueCertificate]:
    """API servers and etcd read a changed certificate by themselves. The kubelet does not."""
    path, kubelet = leaf.place.file or "", leaf.role is pki.KUBECONFIG and clients.is_kubelets(leaf.place.value)
    target = targets.Certificates(served_ports(situation.cluster, leaf.host, path), kubelet)
    what = f"new {path.partition('/pki/')[2] or posixpath.basename(path)}"
    fix = Fix(leaf.host, Stage.CERTIFICATES, target, request(situation, leaf), what, "kubelet" if kubelet else "")
    if not leaf.certificate.valid_at(situation.cluster.now):
        fix.irreversible = "the earlier certificate is not valid"
    return fix


def reissue(situation: Situation, fault: Fault[Leaf | None]) -> Fixes:
    cluster, leaf = situation.cluster, fault.about
    if not leaf:
        raise HoldError("the certificate itself is not among the files")
    lacking = [name for name in _in_use(cluster, leaf) if not leaf.certificate.covers(name)]
    installers.require_unowned(cluster, "names" if lacking else "certificates", value=listing(lacking))
    yield issuing(situation, leaf)
    declared = {client.target.host for client in cluster.clients if client.label == "controlPlaneEndpoint"}
    shared = naming.api_names(cluster).get(None, {}) if leaf.role is pki.API_SERVING else {}
    if names := [name for name in lacking if name in shared and name not in declared]:
        yield from stored.record(situation, f"keep {listing(names)} in certSANs", ClusterConfiguration(names=names))


def renew(situation: Situation, fault: Fault[Leaf | None]) -> Fixes:
    cluster, leaf = situation.cluster, fault.about
    if not leaf or any(cause.rule == "host-clock-skew" for cause in fault.follows):
        raise HoldError(fault.remedy or "the certificate itself is not among the files")
    if situation.options.certificate_days <= cluster.limits.cert_warning_days:
        raise HoldError("quorate_certificate_days is so low that the new certificate would be reported as expiring too")
    installers.require_unowned(cluster, "certificates")
    expired = not leaf.certificate.valid_at(cluster.now)
    yield issuing(situation, leaf)
    for component in ELECTED:
        program = leaf.host.configured.get(component)
        if program and leaf.place.value == program.file_of("kubeconfig"):
            yield components.restart(leaf.host, component)
    yield from restart_other_pods(cluster, leaf)
    # An API server that has been without etcd backs off for minutes.
    api = cluster.apiservers.get(leaf.host)
    if expired and api and not api.ready and leaf.role.component in (API_SERVER, ETCD):
        yield components.restart(leaf.host, API_SERVER, "if-unready")


def restart_other_pods(cluster: Cluster, leaf: Leaf) -> Fixes:
    """kube-vip reads its kubeconfig once. Of any other static pod that mounts the file, the same has to be assumed."""
    host, files = leaf.host, [path for path in (leaf.place.value, leaf.place.file) if path]
    if vips.kube_vips_kubeconfig(host) in files:
        yield components.restart_kube_vip(cluster, host)
    for manifest in host.evidence.get("manifests", []):
        record = host.files.record(manifest)
        mounted = record.get("mounts", []) if record else []
        if file := next((path for path in files if path in mounted), None):
            yield components.restart_pod(host, manifest, file)


def reload(situation: Situation, fault: Fault[StaleProcess]) -> Fixes:
    host, component = fault.about
    if component == "kube-vip":
        yield components.restart_kube_vip(situation.cluster, host)
    else:
        yield components.restart(host, component)

"""The steps that make a rotation's keys, and bring them to the hosts that have the old key."""

from __future__ import annotations

from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from ....module_utils._formats import rotation as names
from ....module_utils._formats.encryption import IDENTITY
from ....module_utils._protocol.rotation import BeginRotation, CopyRotation, NewAuthority
from ....module_utils._records.rotations import RotationState
from ..._common.errors import QuorateError
from ..._common.words import listing
from ..._engine.steps import Step
from ..._fixes import authorities, certificates
from ..._model import certs, pki, rotated_files, rotations
from ..._model.certs import Certificate
from ..._model.cluster import Cluster
from ..._model.hosts import Host
from ..._model.rotations import Rotation
from ..._model.snapshots import timestamp
from .. import readiness
from . import constraints
from .asked import Asked

with suppress(ImportError):  # a run names what is missing before it begins
    from cryptography import x509

X = TypeVar("X", bound="x509.ExtensionType")

#: By name: the bundle that begins with the CA, the certificates that it signs, and kubeadm's name for it.
_AUTHORITIES = {
    names.CA: (pki.API_CLIENTS, (pki.API_SERVING,), "kubernetes"),
    names.ETCD_CA: (pki.ETCD_CLIENTS, (pki.ETCD_SERVING, pki.ETCD_PEER, pki.ETCD_CLIENT), "etcd-ca"),
    names.FRONT_PROXY_CA: (pki.PROXY_CLIENTS, (pki.FRONT_PROXY,), "front-proxy-ca"),
}
_FIRST_PROVIDER = "secretbox"


def present_ca(cluster: Cluster, name: str) -> Certificate:
    """kubeadm signs with the first certificate of a bundle."""
    purpose, roles, _ = _AUTHORITIES[name]
    first = {bundle.roots[0].key: bundle.roots[0] for bundle in cluster.pki.bundles if bundle.purpose == purpose}
    if len(first) != 1:
        raise QuorateError(f"{name}: --{purpose.flag} {'begins with different CAs' if first else 'was not found'}")
    (ca,) = first.values()
    for leaf in (leaf for role in roles for leaf in cluster.pki.of(role)):
        if not certs.signed_by(leaf.certificate, ca):
            raise QuorateError(f"{name}: {leaf} on {leaf.host} is not signed by the first CA of --{purpose.flag}")
    return ca


def _key_files(cluster: Cluster, keys: list[str]) -> dict[Host, str]:
    """By host, a file with the CA's key. Control-plane nodes come first."""
    hosts = sorted(rotations.hosts(cluster), key=lambda host: host not in cluster.apiservers)
    found = {
        host: [key for path, _ in rotated_files.ca_files(host, keys) for key in rotated_files.key_files(host, path)]
        for host in hosts
    }
    return {host: paths[0] for host, paths in found.items() if paths}


def copies(cluster: Cluster, rotation: Rotation) -> list[Step]:
    """For a node that has joined since, or that a run did not get to."""
    needing = _key_files(cluster, rotation.keys) if rotation.name in names.AUTHORITIES else cluster.apiservers
    return [_copy(rotation.name, rotation.holders[0], host) for host in needing if host not in rotation.holders]


def _copy(name: str, source: Host, host: Host) -> Step:
    return Step(host.key, f"keys: copy those for {name} from {source}", CopyRotation(name, source.key))


def steps(cluster: Cluster, asked: Asked, name: str, run_id: str) -> list[Step]:
    last = rotations.latest(cluster).get(name)
    state = RotationState(
        kind=names.KIND,
        schema=names.SCHEMA,
        name=name,
        id=run_id,
        serial=last.state["serial"] + 1 if last else 1,
        stage=names.BEGUN,
        is_complete=False,
        is_rollback=False,
        reached={names.BEGUN: timestamp(cluster.now)},
        old="",
        new="",
        cross_signed="",
    )
    if name in names.AUTHORITIES:
        hosts, step = _for_authority(cluster, asked, state)
    else:
        hosts = readiness.in_order(cluster)
        target = (_for_encryption if name == names.ENCRYPTION_KEY else _for_tokens)(cluster, hosts[0], state)
        step = Step(hosts[0].key, f"keys: make the new {name}", target)
    return [step, *(_copy(name, hosts[0], host) for host in hosts[1:])]


def _for_authority(cluster: Cluster, asked: Asked, state: RotationState) -> tuple[list[Host], Step]:
    name = state["name"]
    old, supplied = present_ca(cluster, name), asked.supplied.get(name)
    if not (keys := _key_files(cluster, [old.key or ""])):
        raise QuorateError(f"{name} is an external CA: no host has its key beside its certificate")
    if (first := twins(cluster, name)[0]) != name:  # the first has the most checks
        raise QuorateError(f"{name} is the same CA as {first}. Name only {first}, which rotates both")
    host, state["old"] = next(iter(keys)), old.pem
    new = certs.decode(supplied.certificate) if supplied else None
    end = new.not_after if new else cluster.now + timedelta(days=asked.ca_days)
    if (end - cluster.now).days <= cluster.limits.cert_warning_days:
        raise QuorateError(f"the {'supplied' if new else 'new'} {name} ends too soon, on {end:%F}")
    wanted = NewAuthority(authorities.terms(cluster, old, host, keys[host], end), authorities.stamp(end))
    if new:
        _require_fit(cluster, name, old, new)
        if new.key == old.key and asked.until != names.FINISHED:
            raise QuorateError(
                f"the supplied {name} has the present key. So it revokes nothing, and is installed in one stage that "
                "cannot be rolled back. To do that, add -e quorate_rotate_until=finished"
            )
        wanted.supplied, wanted.key_id, wanted.path_length = new.pem, _key_id(new), _path_length(new)
        title = f"take the supplied {name}, {new.subject}"
    elif asked.extends:
        _require_extensible(name, old, is_longer=end > old.not_after)
        wanted.key_id, wanted.path_length, title = _key_id(old), _path_length(old), f"extend {name} with its own key"
    else:
        wanted.subject = [["CN", f"{_AUTHORITIES[name][2]}-{cluster.now:%Y%m%d%H%M%S}"]]
        title = f"make the new {name}"
    if _path_length(old) == 0 and not asked.extends and not (new and new.key == old.key):
        raise QuorateError(f"{name} may sign no other CA (its path length is 0), so its clients would fail at once")
    target = BeginRotation(state, keys[host], certificates.key_like(old))
    step = Step(host.key, f"keys: {title}, valid until {end:%F}", target, [wanted])
    step.receives = supplied.key_file if supplied else ""
    return list(keys), step


def trusted(cluster: Cluster, name: str) -> list[tuple[Certificate, ...]]:
    """The CAs that each host trusts for this purpose."""
    return [tuple(bundle.roots) for bundle in cluster.pki.bundles if bundle.purpose == _AUTHORITIES[name][0]]


def twins(cluster: Cluster, name: str) -> list[str]:
    """The names that this CA has, its own included."""
    keys = {other: {roots[0].key for roots in trusted(cluster, other)} for other in _AUTHORITIES}
    return [other for other in _AUTHORITIES if other == name or keys[other] & keys[name]]


def _require_fit(cluster: Cluster, name: str, old: Certificate, new: Certificate) -> None:
    if new.key == old.key and new.raw.subject.public_bytes() != old.raw.subject.public_bytes():
        raise QuorateError(f"the supplied {name} has the present key under another subject, which helps no client")
    if new.key != old.key and any(root.key == new.key for bundle in cluster.pki.bundles for root in bundle.roots):
        raise QuorateError(f"the cluster trusts the supplied {name} already, for this or for another purpose")
    if limits := _extension(new, x509.NameConstraints):
        for leaf in (leaf for leaf in cluster.pki.leaves if certs.signed_by(leaf.certificate, old)):
            if barred := constraints.forbidden(limits, leaf.certificate):
                raise QuorateError(
                    f"the name constraints of the supplied {name} forbid {listing(barred, 4)}, "
                    f"which {leaf} on {leaf.host} needs"
                )


def _require_extensible(name: str, old: Certificate, *, is_longer: bool) -> None:
    if not certs.signed_by(old, old) or _extension(old, x509.NameConstraints):
        raise QuorateError(f"{name} is no plain root CA. Have its issuer renew it, and give that as a supplied CA")
    if not is_longer:
        raise QuorateError(f"{name} lasts until {old.not_after:%F}, so quorate_ca_days would not extend it")


def _extension(ca: Certificate, kind: type[X]) -> X | None:
    return next((one.value for one in ca.raw.extensions if isinstance(one.value, kind)), None)


def _key_id(ca: Certificate) -> str:
    found = _extension(ca, x509.SubjectKeyIdentifier)
    return found.digest.hex(":") if found else ""


def _path_length(ca: Certificate) -> int | None:
    found = _extension(ca, x509.BasicConstraints)
    return found.path_length if found else None


def _for_tokens(cluster: Cluster, first: Host, state: RotationState) -> BeginRotation:
    """kubeadm makes all of its keys with one algorithm."""
    signers = set()
    for host in cluster.apiservers:
        verifying, signing = rotated_files.token_key_files(host)
        own = {key for path in signing for key in host.files.get(path).get("private_keys", [None])}
        if not any(own & set(host.files.get(path).get("public_keys", [])) for path in verifying):
            raise QuorateError(f"on {host}, no --service-account-key-file is the public key of a signing key's file")
        if any(leaf.certificate.key in own for leaf in cluster.pki.on(host)):
            raise QuorateError(f"on {host}, the key that signs tokens belongs to a certificate too")
        signers |= own
    if len(signers) != 1:
        raise QuorateError("the API servers and controller managers do not all sign tokens with the same key")
    like = next(bundle.roots[0] for bundle in cluster.pki.bundles if bundle.purpose == pki.API_CLIENTS)
    return BeginRotation(state, rotated_files.token_key_files(first)[1][0], certificates.key_like(like))


def _for_encryption(cluster: Cluster, first: Host, state: RotationState) -> BeginRotation:
    for host in cluster.apiservers:
        path = rotated_files.encryption_file(host)
        if (groups := host.files.get(path).get("groups") if path else []) is None:
            raise QuorateError(f"{path} on {host} could not be read")
        if any(key["provider"].startswith("kms") for group in groups for key in group["keys"]):
            raise QuorateError(f"{path} on {host} has a KMS provider. Rotate its key in the KMS")
    path = rotated_files.encryption_file(first)
    writers = (group["keys"][0]["provider"] for group in first.files.get(path).get("groups", []))
    provider = next((writer for writer in writers if writer != IDENTITY), _FIRST_PROVIDER)
    state["new"] = f"{provider}:key-{cluster.now:%Y%m%d%H%M%S}"
    return BeginRotation(state, path or "", [])

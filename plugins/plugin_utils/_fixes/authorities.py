"""Which CA signs a certificate, on which host, and for how long."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime, timedelta

from ...module_utils._formats import flag_files
from ...module_utils._protocol.edits import Terms
from .._model import certs, pki, rotations
from .._model.certs import Certificate
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.pki import Leaf
from .base import HoldError, Situation

with suppress(ImportError):  # a run names what is missing before it begins
    from cryptography import x509

#: For clocks that are a little behind.
_BACKDATED = timedelta(minutes=5)


def stamp(moment: datetime) -> str:
    """RFC 5280 wants two digits for a year before 2050."""
    return moment.strftime("%y%m%d%H%M%SZ" if moment.year < 2050 else "%Y%m%d%H%M%SZ")


def _terms(situation: Situation, ca: Certificate, near: Host, end: datetime) -> Terms:
    """Without a host that has the CA's key, the CA is external."""
    cluster = situation.cluster
    in_rotation = any(ca.key in rotation.keys for rotation in rotations.under_way(cluster).values())
    keys = [
        (bundle.host, key)
        for bundle in cluster.pki.bundles
        if bundle.roots[0].key == ca.key or (ca in bundle.roots and not in_rotation)
        for key in flag_files.key_beside(bundle.place.file or "")
        if "modified" in (bundle.host.files.record(key) or {})
    ]
    signer, key_path = min(keys, key=lambda pair: pair[0] is not near, default=(None, None))
    return terms(cluster, ca, signer, key_path, end)


def terms(cluster: Cluster, ca: Certificate, signer: Host | None, key_path: str | None, end: datetime) -> Terms:
    has_key_id = any(isinstance(extension.value, x509.SubjectKeyIdentifier) for extension in ca.raw.extensions)
    return Terms(
        signer=signer.key if signer else None,
        authority={"certificate": ca.pem, "key_path": key_path, "has_key_id": has_key_id},
        not_before=stamp(cluster.now - _BACKDATED),
        not_after=stamp(min(end, ca.not_after)),
    )


def for_leaf(situation: Situation, leaf: Leaf) -> Terms:
    """The CA that signed it."""
    cluster = situation.cluster
    known = [*(root for bundle in cluster.pki.bundles for root in bundle.roots), *leaf.chain[1:]]
    issuers = [ca for ca in known if ca.is_ca and certs.signed_by(leaf.certificate, ca)]
    if not issuers:
        raise HoldError(f"none of the cluster's CAs signed it. Get a new certificate from {leaf.certificate.issuer}")
    ca = max(issuers, key=lambda issuer: issuer.not_after)
    warning = timedelta(days=cluster.limits.cert_warning_days)
    if not ca.valid_at(cluster.now) or ca.not_after <= min(leaf.certificate.not_after, cluster.now + warning):
        raise HoldError(
            f"its CA {ca.common_name} ends on {ca.not_after:%Y-%m-%d}, and replacing a CA is never automatic"
        )
    return _terms(situation, ca, leaf.host, cluster.now + timedelta(days=situation.options.certificate_days))


def for_clients(situation: Situation, near: Host) -> Terms:
    """A CA that every API server trusts its clients by, for as long as it lasts."""
    cluster = situation.cluster
    bundles = [bundle for bundle in cluster.pki.bundles if bundle.purpose == pki.API_CLIENTS]
    shared = [ca for bundle in bundles for ca in bundle.roots if all(ca in other.roots for other in bundles)]
    choices = [_terms(situation, ca, near, ca.not_after) for ca in shared if ca.valid_at(cluster.now)]
    if not choices:
        raise HoldError("the API servers have no client CA in common")
    return max(choices, key=lambda terms: bool(terms.signer))

"""A rotation's new CA, its certificate from the old CA, and a client certificate from each for the proofs."""

from __future__ import annotations

from dataclasses import replace

from .._formats import rotation
from .._formats.rotation import NEW, OLD
from .._protocol.edits import IssueCertificate, Terms
from .._protocol.rotation import NewAuthority
from . import issuing, lease, storage
from .context import Context


def certify(context: Context, name: str, wanted: NewAuthority) -> str:
    """The new CA's own certificate, for the key that is there already."""
    if wanted.supplied:
        return wanted.supplied
    key = rotation.key_path(name, NEW)
    if wanted.subject:
        request = issuing.signing_request(context, _leaf(key, wanted.subject, wanted.by_old))
    else:
        request = _request_like(context, wanted.by_old.authority["certificate"], key)
    return issuing.run_ca(context, request, _by_new(name, wanted, ""), _extensions(wanted))


def cross_sign(context: Context, name: str, wanted: NewAuthority, new: str) -> str:
    """With it behind a new certificate, a client that knows only the old CA accepts that."""
    request = _request_like(context, new, rotation.key_path(name, NEW))
    return issuing.run_ca(context, request, wanted.by_old, _extensions(wanted))


def write_probes(context: Context, name: str, wanted: NewAuthority, new: str) -> None:
    for side, terms in ((OLD, wanted.by_old), (NEW, _by_new(name, wanted, new))):
        path, key = rotation.probe_path(name, side), issuing.new_key(context, ["EC", "P-256"])
        storage.write_private(context.system, path, key)
        leaf = _leaf(path, [["CN", "quorate-probe"]], terms)
        leaf.request = issuing.signing_request(context, leaf)
        storage.write_private(context.system, path, issuing.sign(context, leaf) + key)


def _leaf(key: str, subject: list[list[str]], terms: Terms) -> IssueCertificate:
    return IssueCertificate(key, key, False, None, subject, [], ["clientAuth"], terms)


def _by_new(name: str, wanted: NewAuthority, certificate: str) -> Terms:
    has_key_id = bool(certificate and (wanted.key_id or not wanted.supplied))
    key = rotation.key_path(name, NEW)
    return replace(
        wanted.by_old,
        authority={"certificate": certificate, "key_path": key, "has_key_id": has_key_id},
        not_after=wanted.not_after,
    )


def _extensions(wanted: NewAuthority) -> str:
    limit = "" if wanted.path_length is None else f",pathlen:{wanted.path_length}"
    return (
        f"[leaf]\nbasicConstraints=critical,CA:TRUE{limit}\nkeyUsage=critical,digitalSignature,keyCertSign,cRLSign\n"
        f"subjectKeyIdentifier={wanted.key_id or 'hash'}\n"
    )


def _request_like(context: Context, certificate: str, key: str) -> str:
    """It has the certificate's subject byte for byte, which is how Go matches an issuer."""
    with storage.temporary_folder(context.system, lease.FOLDER) as folder:
        storage.write(context.system, f"{folder}/in", certificate)
        issuing.openssl(context, "x509", "-x509toreq", "-in", f"{folder}/in", "-signkey", key, "-out", f"{folder}/out")
        return storage.read(f"{folder}/out") or ""

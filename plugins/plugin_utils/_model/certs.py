"""Certificates, decoded and matched the way Go's crypto/x509 does it."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache

from ...module_utils._formats import addresses, pem
from .snapshots import timestamp

with suppress(ImportError):  # a run names what is missing before it begins
    from cryptography import x509
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePublicKey
    from cryptography.hazmat.primitives.serialization import Encoding
    from cryptography.x509.oid import NameOID

SERVER, CLIENT = "serverAuth", "clientAuth"
_ECDSA = "1.2.840.10045."
#: By the OID of an extended key usage.
_USAGES = {"1.3.6.1.5.5.7.3.1": SERVER, "1.3.6.1.5.5.7.3.2": CLIENT, "2.5.29.37.0": "any"}
_KEY_USAGES = (
    "digital_signature content_commitment key_encipherment data_encipherment key_agreement key_cert_sign crl_sign"
)


@dataclass(frozen=True, eq=False)
class Facts:
    """What a certificate says. That can be known without the certificate itself."""

    common_name: str = field(compare=False)
    issuer: str = field(compare=False)
    not_before: datetime = field(compare=False)
    not_after: datetime = field(compare=False)
    dns_names: tuple[str, ...] = field(compare=False)
    ip_addresses: tuple[str, ...] = field(compare=False)
    #: Empty when there is no such extension, which allows every use.
    usages: tuple[str, ...] = field(compare=False)
    is_ca: bool = field(compare=False)

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.dns_names, *self.ip_addresses)

    def covers(self, host: str) -> bool:
        """Whether it is valid for a name or an address.

        No fallback to the common name; an address needs an IP entry; a wildcard is one whole first label.
        """
        if addresses.is_ip(host) or addresses.is_masked(host):
            return any(addresses.may_equal(host, address) for address in self.ip_addresses)
        return host in self.dns_names or ("." in host and f"*.{host.partition('.')[2]}" in self.dns_names)

    def allows(self, usage: str) -> bool:
        return not self.usages or usage in self.usages or "any" in self.usages

    def valid_at(self, moment: datetime) -> bool:
        return self.not_before <= moment <= self.not_after


@dataclass(frozen=True)
class Certificate(Facts):
    #: SHA-256 of the whole certificate, and what two are compared by.
    fingerprint: str
    key: str | None = field(compare=False)
    subject: str = field(compare=False)
    key_usages: tuple[str, ...] = field(compare=False)
    raw: x509.Certificate = field(compare=False, repr=False)

    @property
    def pem(self) -> str:
        return self.raw.public_bytes(Encoding.PEM).decode()

    def describe(self, now: datetime) -> dict[str, object]:
        return {
            "subject": self.subject,
            "common_name": self.common_name,
            "issuer": self.issuer,
            "serial": format(self.raw.serial_number, "x"),
            "dns_names": list(self.dns_names),
            "ip_addresses": list(self.ip_addresses),
            "not_before": timestamp(self.not_before),
            "not_after": timestamp(self.not_after),
            "valid": self.valid_at(now),
            "days_left": (self.not_after - now).days,
            "is_ca": self.is_ca,
            "key_usages": list(self.key_usages),
            "extended_key_usages": list(self.usages),
            "fingerprint": self.fingerprint,
        }


@lru_cache(maxsize=8192)
def decode(text: str) -> Certificate | None:
    """The certificate in some PEM text, or None if that is damaged."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # older kubeadm gave its CAs the serial number 0
            raw = x509.load_pem_x509_certificate(text.encode())
            extensions = {type(extension.value): extension.value for extension in raw.extensions}
            subject, issuer = raw.subject.rfc4514_string(), raw.issuer.rfc4514_string()
    except (ValueError, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
        return None
    names = list(extensions.get(x509.SubjectAlternativeName, ()))
    return Certificate(
        fingerprint=raw.fingerprint(hashes.SHA256()).hex(),
        key=pem.certificate_key(text),
        subject=subject,
        common_name="".join(str(name.value) for name in raw.subject.get_attributes_for_oid(NameOID.COMMON_NAME)[:1]),
        issuer=issuer,
        not_before=raw.not_valid_before_utc,
        not_after=raw.not_valid_after_utc,
        dns_names=tuple(name.value.lower().rstrip(".") for name in names if isinstance(name, x509.DNSName)),
        ip_addresses=tuple(addresses.canonical(str(ip.value)) for ip in names if isinstance(ip, x509.IPAddress)),
        usages=tuple(
            _USAGES.get(oid.dotted_string, oid.dotted_string) for oid in extensions.get(x509.ExtendedKeyUsage, ())
        ),
        key_usages=tuple(name for name in _KEY_USAGES.split() if getattr(extensions.get(x509.KeyUsage), name, False)),
        is_ca=getattr(extensions.get(x509.BasicConstraints), "ca", False),
        raw=raw,
    )


def decode_all(texts: Iterable[str]) -> tuple[Certificate, ...]:
    return tuple(filter(None, map(decode, texts)))


@lru_cache(maxsize=16384)
def signed_by(certificate: Certificate, issuer: Certificate) -> bool:
    if certificate.issuer != issuer.subject:
        return False
    try:
        certificate.raw.verify_directly_issued_by(issuer.raw)
    except (InvalidSignature, TypeError):
        return False
    except (UnsupportedAlgorithm, ValueError):
        # A signature that cannot be checked here is not a wrong one, unless it is for another type of key.
        by_curve = certificate.raw.signature_algorithm_oid.dotted_string.startswith(_ECDSA)
        return by_curve == isinstance(issuer.raw.public_key(), EllipticCurvePublicKey)
    return True


def chains_to(chain: Sequence[Certificate], roots: Sequence[Certificate]) -> bool:
    """Whether the first certificate leads to a root, through the others. Validity in time is a separate matter."""
    reached, rest = [chain[0]], list(chain[1:])
    for certificate in reached:
        if certificate in roots or any(signed_by(certificate, root) for root in roots):
            return True
        for issuer in [issuer for issuer in rest if issuer.is_ca and signed_by(certificate, issuer)]:
            rest.remove(issuer)
            reached.append(issuer)
    return False

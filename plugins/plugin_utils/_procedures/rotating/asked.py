"""The variables of rotate, checked before any host is contacted."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path

from ....module_utils._formats import pem
from ....module_utils._formats.rotation import AUTHORITIES, FINISHED, NAMES, STAGES, SWITCHED, TRUSTED
from ..._common.errors import QuorateError, unknown_name
from ..._common.words import listing
from ..._model import candidates, certs

with suppress(ImportError):  # a run names what is missing before it begins
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric import ec, rsa
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

CERTIFICATES = "certificates"
_SUPPLIED = "quorate_supplied_cas"
_BEGIN_IN_BASE64 = "LS0tLS1CRUdJT"
_CURVES = ("secp256r1", "secp384r1", "secp521r1")


@dataclass(frozen=True)
class Supplied:
    certificate: str
    #: On the controller. It goes from there to one host, and no copy is made.
    key_file: str


@dataclass(frozen=True)
class Asked:
    #: Without `certificates`, which has no stages.
    names: list[str]
    until: str = SWITCHED
    renews: bool = False
    extends: bool = False
    supplied: dict[str, Supplied] = field(default_factory=dict)
    ca_days: float = 3650
    confirm: str = ""
    backup_dir: str = ""

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Asked:
        choices, named = (CERTIFICATES, *NAMES), candidates.names("quorate_rotate", given["names"])
        if not named:
            raise QuorateError(f"quorate_rotate has to name any of {listing(choices)}")
        for name in named:
            if name not in choices:
                raise unknown_name("quorate_rotate", name, choices)
        if (until := str(given["until"])) not in STAGES[1:]:
            raise unknown_name("quorate_rotate_until", until, STAGES[1:])
        names, extends = [name for name in NAMES if name in named], bool(given["extend"])
        supplied = _supplied(given["supplied"] or {}, names)
        if extends and (supplied or not names or not set(names) <= set(AUTHORITIES)):
            raise QuorateError(f"quorate_extend_ca is for {listing(AUTHORITIES)} alone, and not for a supplied CA")
        if extends and until == TRUSTED:
            raise QuorateError(f"quorate_extend_ca has only one stage, so it cannot stop at {TRUSTED}")
        if not 1 <= (days := float(str(given["ca_days"]))) <= 36500:
            raise QuorateError(f"quorate_ca_days must be from 1 to 36500, and is {days:g}")
        confirm, backups = str(given["confirm"] or ""), str(given["backup_dir"])
        return cls(
            names, FINISHED if extends else until, CERTIFICATES in named, extends, supplied, days, confirm, backups
        )


def _supplied(given: object, names: list[str]) -> dict[str, Supplied]:
    if not isinstance(given, Mapping) or "key" in given:
        raise QuorateError(f"{_SUPPLIED} must be a mapping, such as {{ca: {{certificate: FILE, key: FILE}}}}")
    for name, files in given.items():
        if name not in AUTHORITIES:
            raise unknown_name(_SUPPLIED, name, AUTHORITIES)
        if name not in names:
            raise QuorateError(f"{_SUPPLIED} has {name}, which quorate_rotate does not name")
        if not isinstance(files, Mapping) or set(files) != {"certificate", "key"}:
            raise QuorateError(f"{name} in {_SUPPLIED} needs the paths `certificate` and `key`, and nothing else")
    found = {name: _checked(*(_path(files[key]) for key in ("certificate", "key"))) for name, files in given.items()}
    if len({pem.certificate_key(one.certificate) for one in found.values()}) < len(found):
        raise QuorateError(f"each CA in {_SUPPLIED} needs a key of its own, or each would admit the other's clients")
    return found


def _path(given: object) -> Path:
    """What may be a key is not shown."""
    text = str(given)
    if "-----BEGIN" in text or text.startswith(_BEGIN_IN_BASE64) or "\n" in text:
        raise QuorateError(f"{_SUPPLIED} takes the paths of files, and not their contents")
    return Path(text).expanduser().absolute()


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError as error:
        raise QuorateError(f"{_SUPPLIED}: cannot read {path}: {error.strerror}") from None


def _checked(certificate: Path, key_file: Path) -> Supplied:
    """Of a chain, the first certificate is the CA."""
    if not (ca := certs.decode(_read(certificate))):
        raise QuorateError(f"{certificate} holds no PEM certificate")
    if not ca.is_ca or (ca.key_usages and "key_cert_sign" not in ca.key_usages):
        raise QuorateError(f"{certificate} is no CA: it may not sign certificates")
    if not (ca.allows(certs.SERVER) and ca.allows(certs.CLIENT)):
        raise QuorateError(f"{certificate} is limited to {listing(ca.usages)}, and has to sign servers and clients")
    if not ca.valid_at(now := datetime.now(timezone.utc)):
        when = (
            f"expired on {ca.not_after:%F}" if now > ca.not_after else f"is not valid until {ca.not_before:%F %R} UTC"
        )
        raise QuorateError(f"{certificate} {when}")
    try:
        key = load_pem_private_key(_read(key_file).encode(), None)
    except TypeError:
        raise QuorateError(
            f"{key_file} is encrypted. The controller manager needs the key without a password"
        ) from None
    except (UnsupportedAlgorithm, ValueError):
        raise QuorateError(f"{key_file} holds no PEM private key") from None
    if not isinstance(key, (rsa.RSAPrivateKey, ec.EllipticCurvePrivateKey)):
        raise QuorateError(f"{key_file} is neither RSA nor EC, and kubeadm reads no other kind")
    if key.key_size < 2048 if isinstance(key, rsa.RSAPrivateKey) else key.curve.name not in _CURVES:
        raise QuorateError(f"{key_file} has to be RSA of at least 2048 bits, or EC on P-256, P-384 or P-521")
    if key.public_key() != ca.raw.public_key():
        raise QuorateError(f"{key_file} is not the key of {certificate}")
    return Supplied(ca.pem, str(key_file))

"""Encrypting a secret for one other host, so that the controller only ever carries what it cannot read."""

from __future__ import annotations

from . import issuing, lease, storage
from .context import Context

#: In memory, so a reboot removes it.
_KEY = f"{lease.FOLDER}/transport.key"


def make_key(context: Context) -> str:
    """Returns its certificate."""
    storage.write_private(context.system, _KEY, issuing.new_key(context, ["RSA", 3072]))
    with storage.temporary_folder(context.system, lease.FOLDER) as folder:
        storage.write(context.system, f"{folder}/config", "[req]\ndistinguished_name=name\n[name]\n")
        files = "-config", f"{folder}/config", "-key", _KEY, "-out", f"{folder}/out"
        issuing.openssl(context, "req", "-new", "-x509", "-sha256", "-subj", "/CN=quorate-transport", *files)
        return storage.read(f"{folder}/out") or ""


def encrypt(context: Context, text: str, recipient: str) -> str:
    with storage.temporary_folder(context.system, lease.FOLDER) as folder:
        storage.write(context.system, f"{folder}/recipient", recipient)
        padded = "-recip", f"{folder}/recipient", "-keyopt", "rsa_padding_mode:oaep"
        return _cms(context, folder, text, "-encrypt", "-aes-256-cbc", "-outform", "PEM", *padded)


def decrypt(context: Context, text: str) -> str:
    with storage.temporary_folder(context.system, lease.FOLDER) as folder:
        return _cms(context, folder, text, "-decrypt", "-inform", "PEM", "-inkey", _KEY)


def forget_key(context: Context) -> None:
    storage.write(context.system, _KEY, None)


def _cms(context: Context, folder: str, text: str, *arguments: str) -> str:
    storage.write(context.system, f"{folder}/in", text)
    issuing.openssl(context, "cms", *arguments, "-binary", "-in", f"{folder}/in", "-out", f"{folder}/out")
    return storage.read(f"{folder}/out") or ""

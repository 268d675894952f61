"""Changing which certificates and public keys a PEM file has. Blocks are told apart by their key's fingerprint."""

from __future__ import annotations

import re
from collections.abc import Collection

from .._formats import pem

_PUBLIC = re.compile(r"-----BEGIN (CERTIFICATE|(?:RSA )?PUBLIC KEY)-----.*?-----END \1-----\r?\n?", re.DOTALL)


def key_of(block: str) -> str | None:
    return pem.certificate_key(block) or next(iter(pem.describe(block)["public_keys"]), None)


def certificates_with(text: str, keys: Collection[str]) -> set[str]:
    return {block for block in pem.describe(text)["certificates"] if key_of(block) in keys}


def _without(text: str, keys: Collection[str]) -> str:
    return _PUBLIC.sub(lambda block: "" if key_of(block[0]) in keys else block[0], text)


def with_first(text: str, blocks: list[str], keys: Collection[str]) -> str:
    """The blocks, and then what the text has besides blocks with these keys."""
    return "".join(blocks) + _without(text, keys)


def with_chain(text: str, blocks: list[str], keys: Collection[str]) -> str:
    """Likewise, behind the text's first certificate."""
    leaf = _PUBLIC.search(text)
    if not leaf:
        return text
    return text[: leaf.end()].rstrip("\n") + "\n" + with_first(text[leaf.end() :], blocks, keys)

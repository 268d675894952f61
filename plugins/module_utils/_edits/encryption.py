"""Where a new key stands in an encryption configuration, at each stage of its rotation."""

from __future__ import annotations

import json
from itertools import groupby
from typing import TYPE_CHECKING

from .._formats import encryption
from .._formats.encryption import IDENTITY
from .._formats.rotation import BEGUN, SWITCHED, TRUSTED

if TYPE_CHECKING:
    from .._records.files import EncryptionGroup, EncryptionKey

_HEAD = "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources:\n"
#: It encrypts nothing, and has the Secrets ready for a first key.
UNENCRYPTED: list[EncryptionGroup] = [{"resources": ["secrets"], "keys": [encryption.key(IDENTITY, "")]}]


def has_key(group: EncryptionGroup, name: str) -> bool:
    return any(key["name"] == name for key in group["keys"])


def at_stage(groups: list[EncryptionGroup], new: EncryptionKey, stage: str) -> list[EncryptionGroup]:
    """The new key is for every group that is encrypted. If there is none, it is for the Secrets."""
    chosen = [group for group in groups if has_key(group, new["name"])]
    chosen = chosen or [group for group in groups if group["keys"][0]["provider"] != IDENTITY]
    if not chosen and stage != BEGUN:
        groups = groups if encryption.groups_for(groups, "secrets") else [*UNENCRYPTED, *groups]
        chosen = encryption.groups_for(groups, "secrets")
    return [{**group, "keys": _arranged(group["keys"], new, stage)} if group in chosen else group for group in groups]


def _arranged(keys: list[EncryptionKey], new: EncryptionKey, stage: str) -> list[EncryptionKey]:
    """`identity` is never withdrawn. It holds no key, and an object that was missed stays readable with it."""
    others = [key for key in keys if key["name"] != new["name"]]
    if stage == BEGUN:
        return others
    if stage == TRUSTED:
        return [*others[:1], new, *others[1:]]
    return [new, *(key for key in others if stage == SWITCHED or key["provider"] == IDENTITY)]


def spelled(groups: list[EncryptionGroup]) -> str:
    """The file's text. Each key has its secret in place of the digest."""
    lines = []
    for group in groups:
        lines += [f"- resources: {json.dumps(group['resources'])}", "  providers:"]
        for provider, keys in groupby(group["keys"], key=lambda key: key["provider"]):
            if provider == IDENTITY:
                lines.append(f"  - {IDENTITY}: {{}}")
                continue
            lines += [f"  - {provider}:", "      keys:"]
            for key in keys:
                lines += [f"      - name: {json.dumps(key['name'])}", f"        secret: {json.dumps(key['digest'])}"]
    return _HEAD + "".join(f"{line}\n" for line in lines)

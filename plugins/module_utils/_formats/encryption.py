"""The API server's encryption configuration, with each key replaced by a keyed digest."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .redaction import Digest
from .source import FormatError
from .yaml_reader import Node

if TYPE_CHECKING:
    from .._records.files import EncryptionGroup, EncryptionKey

IDENTITY = "identity"


def key(provider: str, name: str, digest: str = "") -> EncryptionKey:
    return {"provider": provider, "name": name, "digest": digest, "line": None}


def groups_for(groups: list[EncryptionGroup], resource: str) -> list[EncryptionGroup]:
    """Only the closest name counts: a wildcard lends no keys to a resource that is listed by itself."""
    names = (resource, f"*.{resource.partition('.')[2]}", "*.*")
    matches = ([group for group in groups if name in group["resources"]] for name in names)
    return next(filter(None, matches), [])


def stored_prefix(writer: EncryptionKey) -> bytes:
    """What a value in etcd begins with, if this key wrote it."""
    return b"" if writer["provider"] == IDENTITY else f"k8s:enc:{writer['provider']}:v1:{writer['name']}:".encode()


def describe(document: Node, digest: Digest) -> list[EncryptionGroup]:
    """For each group of resources, the keys in the order that they are tried. The first one writes."""
    if not document["resources"].elements:
        raise FormatError("it lists no resources")
    groups: list[EncryptionGroup] = []
    for group in document["resources"].elements:
        keys: list[EncryptionKey] = []
        for provider in group["providers"].elements:
            for kind, settings in provider.entries.items():
                # KMS v1, which is the default, and v2 cannot read each other's data, even under one name.
                name = "kmsv2" if kind == "kms" and settings["apiVersion"].text == "v2" else kind
                for key in settings["keys"].elements or [settings]:  # identity and kms have no list of keys
                    secret, line = key["secret"].text, key.line or provider.line
                    keys.append(
                        {"provider": name, "name": key["name"].text, "digest": secret and digest(secret), "line": line}
                    )
        groups.append({"resources": [name.text for name in group["resources"].elements], "keys": keys})
    return groups

"""How a host's files differ from what a stage of a rotation asks for. Files are found by the keys that they have."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._edits import encryption as encryption_edits
from ...module_utils._formats import encryption, flag_files
from ...module_utils._formats.program import API_SERVER
from ...module_utils._formats.rotation import AUTHORITIES, ENCRYPTION_KEY, NEW, OLD, SIDES, SWITCHED
from ...module_utils._formats.source import Setting
from ...module_utils._protocol.rotation import SetChain, SetEncryptionKey, SetTrust, UseKey
from ...module_utils._records.files import EncryptionGroup
from . import certs, pki
from .certs import Certificate
from .cluster import Cluster
from .hosts import Host
from .pki import MANAGER, Leaf
from .rotations import Rotation

ENCRYPTION_FLAG = "encryption-provider-config"


class Difference(NamedTuple):
    path: str
    #: What is wrong with the file, to follow its name.
    flaw: str
    #: A leaf has to be issued again.
    remedy: SetTrust | SetChain | UseKey | SetEncryptionKey | Leaf

    @property
    def is_kubelets_own(self) -> bool:
        """A kubelet renews its serving certificate by itself, without the chain."""
        return isinstance(self.remedy, SetChain) and self.path.endswith("-current.pem")


def differences(cluster: Cluster, rotation: Rotation, stage: str, host: Host) -> list[Difference]:
    if rotation.name in AUTHORITIES:
        return [*_trust(rotation, stage, host), *_leaves(cluster, rotation, stage, host)]
    return list((_encryption if rotation.name == ENCRYPTION_KEY else _token_keys)(rotation, stage, host))


def leaves(cluster: Cluster, host: Host) -> list[Leaf]:
    """One for each file. A kubelet's or a controller manager's serving certificate has no role in the audit."""
    found = {leaf.place.file: leaf for leaf in reversed(cluster.pki.on(host))}
    records = dict(host.files.of_kind("pem"))
    for path, record in records.items():
        chain = certs.decode_all(record.get("certificates", []))
        if path not in found and chain and not chain[0].is_ca:
            keys = (other for other in (record, *records.values()) if other.get("private_keys") == [chain[0].key])
            found[path] = Leaf(host, pki.OTHER, Setting("", path), chain, next(keys, None))
    return sorted(found.values(), key=lambda leaf: leaf.place.file or "")


def ca_files(host: Host, keys: list[str]) -> Iterator[tuple[str, list[Certificate]]]:
    """The PEM files that have a CA with one of these keys, each with those CAs."""
    for path, record in host.files.of_kind("pem"):
        chain = certs.decode_all(record.get("certificates", []))
        if chain and chain[0].is_ca and (own := [ca for ca in chain if ca.key in keys]):
            yield path, own


def key_files(host: Host, ca_file: str) -> list[str]:
    manager = host.program(MANAGER)
    if manager and ca_file == pki.signing_file(host):
        return list(filter(None, [manager.file_of("cluster-signing-key-file")]))
    return [path for path in flag_files.key_beside(ca_file) if "modified" in host.files.get(path)]


def _words(stage: str) -> str:
    return (
        " and then ".join(f"the {side}" for side in SIDES[stage]) if SIDES[stage][1:] else f"only the {SIDES[stage][0]}"
    )


def _trust(rotation: Rotation, stage: str, host: Host) -> Iterator[Difference]:
    keys, accepted = rotation.keys, rotation.accepted(stage)
    for path, present in ca_files(host, keys):
        blocks = accepted[:1] if path == pki.signing_file(host) else accepted
        if tuple(present) != certs.decode_all(blocks):
            words = _words(stage) if blocks == accepted else f"only the {SIDES[stage][0]}"
            yield Difference(path, f"has to have {words} CA", SetTrust(path, False, blocks, keys))
            for key in key_files(host, path) if present[0].key != certs.decode_all(blocks)[0].key else []:
                yield Difference(key, "has to be that CA's key", UseKey(key, rotation.name, SIDES[stage][0]))
    for path, record in host.files.of_kind("kubeconfig"):
        embedded = {ca for ca in certs.decode_all(record.get("ca", {}).get("certificates", [])) if ca.key in keys}
        if embedded and embedded != set(certs.decode_all(accepted)):
            words = "both CAs" if accepted[1:] else f"{_words(stage)} CA"
            yield Difference(path, f"has to trust {words}", SetTrust(path, True, accepted, keys))


def _leaves(cluster: Cluster, rotation: Rotation, stage: str, host: Host) -> Iterator[Difference]:
    used, keys = SIDES[stage][0], rotation.keys
    signer, other = certs.decode_all([rotation.public(used), rotation.public(NEW if used == OLD else OLD)])
    for leaf in leaves(cluster, host):
        path = leaf.place.file or ""
        if not certs.signed_by(leaf.certificate, signer):
            if not certs.signed_by(leaf.certificate, other):
                continue
            yield Difference(path, f"has to be signed by the {used} CA", leaf)
        wanted = [rotation.state["cross_signed"]] if stage == SWITCHED else []
        present = tuple(ca for ca in leaf.chain[1:] if ca.key in keys)
        if leaf.role is not pki.KUBECONFIG and present != certs.decode_all(wanted):
            flaw = "lacks what clients of the old CA need" if wanted else "still has a CA's certificate in its chain"
            yield Difference(path, flaw, SetChain(path, wanted, keys))


def token_key_files(host: Host) -> tuple[list[str], list[str]]:
    """The files that verify service-account tokens, and those that sign them."""
    api, manager = host.program(API_SERVER), host.program(MANAGER)
    if not api:
        return [], []
    verifying = [api.host_path(flag.value) for flag in api.flags.get("service-account-key-file", [])]
    signing = [api.file_of("service-account-signing-key-file")]
    signing += [manager.file_of("service-account-private-key-file")] if manager else []
    return list(filter(None, verifying)), list(dict.fromkeys(filter(None, signing)))


def _token_keys(rotation: Rotation, stage: str, host: Host) -> Iterator[Difference]:
    keys, used = rotation.keys, SIDES[stage][0]
    wanted = [keys[side == NEW] for side in SIDES[stage]]
    verifying, signing = token_key_files(host)
    for path in verifying:
        present = [key for key in host.files.get(path).get("public_keys", []) if key in keys]
        if present and present != wanted:
            edit = SetTrust(path, False, rotation.accepted(stage), keys)
            yield Difference(path, f"has to have {_words(stage)} key", edit)
    for path in signing:
        if host.files.get(path).get("private_keys") != wanted[:1]:
            yield Difference(path, f"has to be the {used} key", UseKey(path, rotation.name, used))


def encryption_file(host: Host) -> str | None:
    api = host.program(API_SERVER)
    return api.file_of(ENCRYPTION_FLAG) if api else None


def _encryption(rotation: Rotation, stage: str, host: Host) -> Iterator[Difference]:
    def order(groups: list[EncryptionGroup]) -> list[list[str]]:
        return [[key["name"] for key in group["keys"]] for group in groups]

    path, (provider, name) = encryption_file(host), rotation.state["new"].split(":")
    groups = host.files.get(path).get("groups", [])
    if path and order(groups) != order(encryption_edits.at_stage(groups, encryption.key(provider, name), stage)):
        yield Difference(path, f"has to have {_words(stage)} key", SetEncryptionKey(path, provider, name, stage))

"""Keys that every API server must share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ...module_utils._formats import encryption, pem
from ...module_utils._formats.program import API_SERVER
from ...module_utils._formats.source import Setting
from ...module_utils._records.files import EncryptionGroup, FileContent
from .._common.words import listing
from .._findings.finding import CRITICAL
from .._findings.rule import Fault, Results, Unknown, rule
from .._model.cluster import Cluster
from .._model.hosts import Host
from . import needs


class _TokenKeys(NamedTuple):
    file: str | None
    verifies: set[str]
    #: None when the signing key was not seen.
    signs: str | None


def _fingerprints(record: FileContent) -> list[str]:
    certified = map(pem.certificate_key, record.get("certificates", []))
    return list(filter(None, [*record.get("private_keys", []), *record.get("public_keys", []), *certified]))


def _token_keys(host: Host) -> _TokenKeys | None:
    program = host.program(API_SERVER)
    if program:
        paths = [program.host_path(flag.value) for flag in program.flags.get("service-account-key-file", [])]
        signer = host.files.get(program.file_of("service-account-signing-key-file"))
    else:
        public = [path for path, record in host.files.of_kind("pem") if record.get("public_keys")]
        paths, signer = [path for path in public if host.loose or path.endswith("/sa.pub")], host.files.get(None)
    found = [_fingerprints(host.files.get(path)) for path in paths]
    if not found or not all(found):
        return None
    return _TokenKeys(paths[0], {key for keys in found for key in keys}, next(iter(_fingerprints(signer)), None))


def _most_involved(conflicts: Iterable[tuple[Host, Host]]) -> dict[Host, list[Host]]:
    """The hosts in the most conflicts, each with the hosts that it conflicts with."""
    pairs = list(conflicts)
    score = Counter(host for pair in pairs for host in set(pair))
    worst = [host for host in score if score[host] == max(score.values())]
    return {
        host: [other for pair in pairs if host in pair for other in pair if other is not host] or [host]
        for host in worst
    }


@rule(
    "key-service-account-differs",
    CRITICAL,
    why="A pod's token works on some API servers and gets 401 from others, so workloads fail at random.",
    remedy="Find out which key signed the tokens in use. List every public key on every API server, "
    "then sign with the same private key everywhere.",
    fails="cp3 made its own sa.key and sa.pub",
    passes="cp1 signs with a new key, and every API server lists both public keys",
)
def service_account_differs(cluster: Cluster) -> Results:
    """A token that one API server signs is refused by another API server, or by the same one. Only the public keys are
    compared."""
    keys = {host: found for host in cluster.hosts if (found := _token_keys(host))}
    for host, _ in cluster.programs(API_SERVER):
        if host not in keys:
            yield Unknown(host, "its service-account keys are not at hand")
    if len(keys) < 2:
        yield Unknown(None, "fewer than two API servers' service-account keys were found")
    conflicts = (
        (signer, verifier)
        for signer, own in keys.items()
        for verifier, theirs in keys.items()
        if (own.signs not in theirs.verifies if own.signs else own.verifies.isdisjoint(theirs.verifies))
    )
    for host, others in _most_involved(conflicts).items():
        message = f"service-account tokens do not carry over between {host} and {listing(others)}"
        expected, actual = (listing(sorted(key[:8] for key in keys[h].verifies)) for h in (others[0], host))
        signs = f", signing with {keys[host].signs}"[:23] if keys[host].signs else ""
        yield Fault(host, Setting("", keys[host].file), message, f"key {expected}", f"key {actual}{signs}")


Key = tuple[str, str, str]
_PLAIN: Key = ("identity", "", "")


def _keys_for(groups: list[EncryptionGroup], resource: str) -> list[Key]:
    matching = encryption.groups_for(groups, resource)
    return [(key["provider"], key["name"], key["digest"]) for group in matching for key in group["keys"]] or [_PLAIN]


@rule(
    "key-encryption-differs",
    CRITICAL,
    needs=[needs.several_apiservers],
    why="One API server cannot decrypt what another one writes. That API server fails to list Secrets, and may never "
    "become ready.",
    remedy="Add the missing key to every API server's configuration before any API server writes with it. Never drop "
    "a key: you would lose all data that is encrypted with it.",
    fails="cp1: keys [new, old]\ncp2: keys [old]",
    passes="cp1: keys [new, old]\ncp2: keys [old, new]",
)
def encryption_differs(cluster: Cluster) -> Results:
    """An API server lacks an encryption key that another API server writes with. Keys are compared by HMAC, with an
    HMAC key that is used for one run only."""
    configs: dict[Host, list[EncryptionGroup]] = {}
    places = {}
    for host, program in cluster.programs(API_SERVER):
        flag, path = program.flag("encryption-provider-config"), program.file_of("encryption-provider-config")
        groups = host.files.get(path).get("groups") if flag or not program.complete else []
        if groups is None:
            yield Unknown(host, "its encryption configuration is not at hand")
        else:
            configs[host], places[host] = groups, Setting("", path) if flag else program
    resources = sorted({name for groups in configs.values() for group in groups for name in group["resources"]})
    for reader, own in configs.items():
        lacking = [
            (writer, resource, key)
            for writer, theirs in configs.items()
            for resource in resources
            if (key := _keys_for(theirs, resource)[0]) not in _keys_for(own, resource)
        ]
        if lacking:
            _, resource, (provider, name, _) = lacking[0]
            namesake = any(key[:2] == (provider, name) for key in _keys_for(own, resource))
            message = f"{reader} cannot read the {resource} that {listing(entry[0] for entry in lacking)} write"
            actual = "another secret under that name" if namesake else "no such key"
            yield Fault(reader, places[reader], message, f"the {provider} key {name}".strip(), actual)

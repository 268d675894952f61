"""What is left of a cluster that has lost its quorum, and what the user has said about it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ....module_utils._formats import cleaning, pem
from ....module_utils._formats.addresses import is_loopback, parse_target
from ....module_utils._formats.program import API_SERVER, ETCD
from ....module_utils._formats.redaction import Digest
from ....module_utils._probes import evidence
from ....module_utils._records.files import FileContent
from ..._backup.unpacked import Unpacked
from ..._common.errors import QuorateError, unknown_name
from ..._common.words import listing
from ..._fixes import installers
from ..._model import candidates, certs, lineage, pki
from ..._model.cluster import Cluster
from ..._model.etcd import Member
from ..._model.hosts import Host

_OWN_AUTHORITIES = (pki.API_CLIENTS, pki.API_SERVERS, pki.ETCD_CLIENTS, pki.ETCD_PEERS)


@dataclass(frozen=True)
class Given:
    """The user's variables."""

    confirm: str = ""
    off_for_good: Sequence[str] = ()
    survivor: Sequence[str] = ()
    add: Sequence[str] = ()
    #: The archive, and once that is unpacked, its folder.
    backup: str = ""

    @classmethod
    def parse(cls, confirm: object, off_for_good: object, survivor: object, add: object, backup: object) -> Given:
        if not isinstance(confirm, str):
            raise QuorateError("quorate_confirm must be text: put the cluster's id in quotes")
        if (survivors := candidates.names("quorate_survivor", survivor))[1:]:
            raise QuorateError("quorate_survivor takes one name")
        off, added = candidates.names("quorate_off_for_good", off_for_good), candidates.names("quorate_add", add)
        return cls(confirm.strip().lower(), off, survivors, added, str(backup or ""))


@dataclass
class Asked:
    """What the user's variables come to, in the cluster as it is."""

    confirm: str
    off_for_good: Sequence[str]
    survivor: Host | None
    added: list[Host]
    backup: Unpacked | None

    @classmethod
    def of(cls, cluster: Cluster, given: Given) -> Asked:
        listed = {host.key: host for host in cluster.hosts if host.listed}

        def hosts(variable: str, names: Sequence[str]) -> list[Host]:
            for name in names:
                if name not in listed:
                    raise unknown_name(variable, name, listed)
                if not listed[name].live:
                    raise QuorateError(f"{variable}: {name} cannot be read: {listed[name].evidence['error']}")
            return [listed[name] for name in names]

        return cls(
            given.confirm,
            given.off_for_good,
            next(iter(hosts("quorate_survivor", given.survivor)), None),
            hosts("quorate_add", given.add),
            Unpacked(Path(given.backup)) if given.backup else None,
        )


class Old(NamedTuple):
    """A member of the cluster that is lost."""

    name: str
    addresses: list[str]
    host: Host | None
    votes: bool
    answers: bool = False


def has_quorum(cluster: Cluster) -> bool:
    """An API server that is ready has an etcd that serves, even if that is out of our sight."""
    return any(m.healthy for m in cluster.etcd.voters) or any(api.ready for api in cluster.apiservers.values())


def under_way(cluster: Cluster, asked: Asked) -> lineage.Removal | None:
    """The recovery that this very command has made, and may not have finished."""
    return next((one for one in lineage.recoveries(cluster.hosts) if one["replaces"][0] == asked.confirm), None)


def require_lost(cluster: Cluster) -> None:
    if has_quorum(cluster):
        raise QuorateError("etcd has a quorum, so there is nothing to recover. For a dead node, use replace_node")
    for member in cluster.etcd.voters:
        if member.healthy is None and member.views:
            raise QuorateError(f"it is not known whether etcd has a quorum. Member {member}: {member.trouble}")
    installers.require_own_nodes(cluster)


def holders(cluster: Cluster) -> list[Member]:
    """The members whose data could be read, the newest first."""
    found = [m for m in cluster.etcd.members if (data := lineage.stored(m.host)) and data.get("id") == m.id]
    whole = [member for member in found if "error" not in lineage.stored(member.host)]
    return sorted(
        whole, key=lambda m: (-lineage.stored(m.host)["revision"], -lineage.stored(m.host)["index"], m.learner)
    )


def cluster_ids(cluster: Cluster, backup: Unpacked | None) -> list[str]:
    """The present one first."""
    found = [lineage.cluster_id(member.host) for member in cluster.etcd.members if member.host]
    return list(dict.fromkeys(filter(None, [*found, backup.manifest["cluster_id"] if backup else None])))


def home(host: Host | None, name: str, asked: Asked) -> Host | None:
    """The host at an old member's address, unless another machine has been given that."""
    if not host or not host.live or host in (asked.survivor, *asked.added) or host.program(ETCD):
        return host
    return host if lineage.stored(host) or (name.lower() in host.names and not host.is_worker) else None


def old_members(cluster: Cluster, asked: Asked) -> list[Old]:
    """A backup's members count too, since restoring brings their Nodes back."""
    backup = asked.backup
    found = [
        Old(
            member.name,
            list(dict.fromkeys(t.host for t in (*member.peers, *member.clients) if not is_loopback(t.host))),
            home(member.host, member.name, asked),
            not member.learner,
            bool(member.status),
        )
        for member in cluster.etcd.members
    ]
    for entry in backup.manifest["members"] if backup else []:
        addresses = [parse_target(url).host for url in entry["peer_urls"]]
        if not any(old.name == entry["name"] and set(old.addresses) & set(addresses) for old in found):
            host = home(cluster.directory.find_any(addresses), entry["name"], asked)
            found.append(Old(entry["name"], addresses, host, votes=not cluster.etcd.size_known))
    # The cluster may have grown since the backup. The load balancers know.
    if not (cluster.etcd.authoritative or cluster.etcd.remembered) and candidates.is_stacked(cluster):
        unknown = [host for host in cluster.apiservers if not host.live and host not in [old.host for old in found]]
        found += [Old(host.key, sorted(host.addresses), host, votes=True) for host in unknown]
    return found


def require_keys(cluster: Cluster, backup: Unpacked, digest: Digest) -> None:
    """An API server that is set up keeps its own files. `digest` is the one that its evidence was made with."""
    for name, file in backup.files.items():
        if not re.search(r"""kind"?: *["']?EncryptionConfig""", file.text):
            continue
        path = "/" + name.split("/", 2)[2]
        theirs = _keys(
            evidence.describe("encryption", cleaning.clean(file.text.encode(errors="replace")), path, digest)
        )
        for host in (host for host in cluster.apiservers if host.live and host.program(API_SERVER)):
            record = host.files.record(path)
            if record and theirs - _keys(record):
                raise QuorateError(
                    f"{path} on {host} lacks a key that the backup's Secrets may be encrypted with. "
                    f"Copy the keys from {name} in the backup into that file, after the keys that are already there"
                )


def _keys(record: FileContent) -> set[str]:
    return {key["digest"] for group in record.get("groups", []) for key in group["keys"] if key["digest"]}


def require_own(cluster: Cluster, backup: Unpacked) -> None:
    """etcd gives clusters that were built alike the same id, and a recovery changes it. So the CAs decide first."""
    texts = (file.text for name, file in backup.files.items() if name.endswith((".crt", ".pem")))
    theirs = {one.key for text in texts for one in certs.decode_all(pem.describe(text)["certificates"])}
    ours = [bundle for bundle in cluster.pki.bundles if bundle.purpose in _OWN_AUTHORITIES and bundle.roots]
    path, identity = backup.manifest["path"], backup.manifest["cluster_id"]
    if strangers := [bundle.host for bundle in ours if theirs.isdisjoint(root.key for root in bundle.roots)]:
        raise QuorateError(f"{path} is from another cluster: it lacks the CA that is trusted on {listing(strangers)}")
    present = cluster_ids(cluster, None)
    peers = {parse_target(url).host for entry in backup.manifest["members"] for url in entry["peer_urls"]}
    related = any(peer.host in peers for member in cluster.etcd.members for peer in member.peers)
    if present and identity not in (*present, *lineage.former_ids(cluster.hosts)) and not related:
        raise QuorateError(f"{path} is from another cluster: {identity}, which shares no member with {present[0]}")

"""Which etcd cluster a host's member is of, and what the hosts' journals say of members that are gone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypedDict, cast

from ...module_utils._formats.program import ETCD
from ...module_utils._protocol.targets import Departed
from ...module_utils._records.etcd import EtcdAnswer, EtcdData
from .._common.words import listing
from . import pki
from .hosts import Host

if TYPE_CHECKING:
    from .cluster import Cluster


class Removal(TypedDict, total=False):
    """The parts of a journal's stored target that say what its step has removed."""

    #: Of a recovery: the ids of the clusters that end with it.
    replaces: list[str]
    departed: list[Departed]


def stored(host: Host | None) -> EtcdData:
    """What the host's etcd data folder holds. That is read only while its member is not healthy."""
    return host.evidence.get("etcd_data", {}) if host else {}


def own_answer(host: Host) -> EtcdAnswer:
    """What the host's own member answered. Empty if it has none."""
    survey = host.evidence.get("etcd")
    return survey["endpoints"].get(survey["own"], {}) if survey and survey["own"] else {}


def cluster_id(host: Host) -> str | None:
    status = own_answer(host).get("status")
    return stored(host).get("cluster_id") or (status.get("cluster_id") if status else None)


def _removals(host: Host) -> Iterator[Removal]:
    return (cast("Removal", entry["subject"]) for entry in host.evidence.get("repairs", []) if "subject" in entry)


def recoveries(hosts: Iterable[Host]) -> list[Removal]:
    """The recoveries that took effect: the restored host has a member, of none of the replaced clusters."""
    return [
        removal
        for host in hosts
        for removal in _removals(host)
        if "replaces" in removal and cluster_id(host) not in (None, *removal["replaces"])
    ]


def former_ids(hosts: Iterable[Host]) -> set[str]:
    return {identity for recovery in recoveries(hosts) for identity in recovery["replaces"]}


def departed(hosts: Iterable[Host]) -> list[Departed]:
    """The `name` and `addresses` of each node or member that a run has removed. It may have come back since."""
    return [entry for host in hosts for removal in _removals(host) for entry in removal.get("departed", [])]


def retired(cluster: Cluster) -> set[Host]:
    """The hosts that a run has removed, and that have had no part in the cluster since."""
    removed = (cluster.directory.find_any([entry["name"], *entry["addresses"]]) for entry in departed(cluster.hosts))
    return {host for host in removed if host and not cluster.roles(host)}


def mixed(cluster: Cluster) -> str | None:
    """The reason why the inventory is not of one cluster, or None if it is."""
    if ahead := next(filter(cluster.etcd.has_newer_data, cluster.hosts), None):
        return (
            f"{ahead} has newer data than the etcd on {listing(cluster.etcd.voters)}, which may have started empty. "
            "Stop the one with the wrong data, and move that aside"
        )
    keys: dict[Host, set[str | None]] = defaultdict(set)
    for bundle in cluster.pki.bundles:
        if bundle.purpose in (pki.API_CLIENTS, pki.API_SERVERS):
            keys[bundle.host] |= {root.key for root in bundle.roots}
    present = (host for host, _ in cluster.programs(ETCD) if not host.outdated)
    identities = {host: {identity} for host in present if (identity := cluster_id(host))}
    for marks, difference in ((keys, "trust different CAs"), (identities, "are in different etcd clusters")):
        first = next(iter(marks), None)
        if first and (others := [host for host in marks if marks[host].isdisjoint(marks[first])]):
            return f"the inventory mixes clusters: {first} and {listing(others)} {difference}"
    return None

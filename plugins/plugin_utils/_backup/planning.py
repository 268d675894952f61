"""Which member gives the snapshot, and which hosts give their files."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ...module_utils._records.etcd import EtcdOnDisk
from .._common.errors import QuorateError
from .._common.words import listing
from .._model import lineage, pki
from .._model.cluster import Cluster
from .._model.etcd import Member


@dataclass
class Plan:
    cluster_id: str
    #: Begins the names of this cluster's backups. etcd gives a cluster that is built anew the same id; its CA differs.
    series: str
    #: The host of the member that gives the snapshot.
    source: str
    quorum: bool
    size: int
    #: The source first.
    hosts: list[str]
    #: The host that asks its API server for kubeadm's configuration.
    asker: str | None
    kubernetes: str | None
    #: The control-plane and etcd hosts that could not be read.
    missing: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: Set once the run has a name and a place for its parts.
    run: str = ""
    work: str = ""

    def save(self, folder: Path) -> None:
        (folder / "backup").write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, folder: Path) -> Plan:
        return cls(**json.loads((folder / "backup").read_text()))


def plan(cluster: Cluster) -> Plan:
    if reason := lineage.mixed(cluster):
        raise QuorateError(reason)
    carriers = [host for host in cluster.hosts if host in cluster.apiservers or cluster.etcd.member_on(host)]
    source = _source(cluster)
    if not any(host.live for host in cluster.apiservers):
        raise QuorateError("no API server's host could be read, and a snapshot is of little use without its keys")
    if not source.host:
        raise QuorateError(f"the host of the member {source} is not known")
    ready = [host.key for host, api in cluster.apiservers.items() if api.ready and host.live]
    versions = [".".join(map(str, api.version)) for api in cluster.apiservers.values() if api.version]
    bundles = (bundle for bundle in cluster.pki.bundles if bundle.purpose is pki.API_CLIENTS)
    authorities = [root.key for bundle in bundles for root in bundle.roots[:1] if root.key]
    if on_disk := _on_disk(source):
        cluster_id, size = on_disk["cluster_id"], on_disk["size"]
    else:
        cluster_id, size = source.status["cluster_id"] or "", source.status["db_size"]
    made = Plan(
        cluster_id=cluster_id,
        series=f"{cluster_id}-{min(authorities, default='0' * 8)[:8]}",
        source=source.host.key,
        quorum=bool(source.healthy),
        size=size,
        hosts=list(dict.fromkeys(host.key for host in (source.host, *carriers) if host.live)),
        asker=next(iter(ready), None),
        kubernetes=next(iter(versions), None),
    )
    if not re.fullmatch(r"[0-9a-f]{1,16}", made.cluster_id) or any(".." in h.split("/") for h in made.hosts):
        raise QuorateError("the cluster's id or a host's name cannot be used in a file name")
    if not made.quorum:
        made.notes.append(f"{source} has no quorum, so the snapshot may lack writes that were acknowledged")
    if not ready:
        made.notes.append("no API server is ready, so kubeadm's configuration is only inside the snapshot")
    if absent := [host for host in carriers if not host.live]:
        made.missing = [host.key for host in absent]
        made.notes.append(f"the files of {listing(absent)} are missing, since they could not be read")
    return made


def _on_disk(member: Member) -> EtcdOnDisk | None:
    """Of a member whose gateway cannot be used, and which so gives no status."""
    return member.host.evidence.get("etcd", {}).get("on_disk") if member.host else None


def _source(cluster: Cluster) -> Member:
    """A healthy follower, which spares the leader. Without one, the survivor with the newest data."""
    own = [m for m in cluster.etcd.voters if m.host and m.host.live and any(v.own and v.status for v in m.views)]
    corrupt = {a["member"] for m in cluster.etcd.members for a in m.status.get("alarms", []) if a["alarm"] == "CORRUPT"}
    fit = [member for member in own if member.id not in corrupt]
    if healthy := [member for member in fit if member.healthy]:
        return min(healthy, key=lambda member: member.status["leader"] == member.id)
    without_gateway = [member for member in cluster.etcd.voters if _on_disk(member) and member.id not in corrupt]
    if healthy := [member for member in without_gateway if member.healthy]:
        return healthy[0]
    if elsewhere := [member for member in cluster.etcd.voters if member.healthy and member not in own]:
        raise QuorateError(f"the healthy members ({listing(elsewhere)}) are on no host that could be read")
    if not fit and without_gateway:
        return without_gateway[0]
    if not fit:
        gaps = (gap["reason"] for host in cluster.hosts for gap in host.evidence.get("gaps", []))
        errors = (f"{host}: {host.evidence['error']}" for host in cluster.unread)
        raise QuorateError("; ".join(["no etcd member that can give a snapshot answers", *[*gaps, *errors][:1]]))
    return max(fit, key=lambda member: (member.status["revision"], member.status["raft_index"]))

"""The machines themselves."""

from __future__ import annotations

from statistics import median

from ...module_utils._formats.program import ETCD
from .._common.words import duration, size
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Fault, Results, Unknown, rule
from .._model.cluster import Cluster
from .._model.hosts import Host
from . import needs


def _offset_range(host: Host) -> tuple[float, float] | None:
    """How far its clock is ahead of the controller's, at least and at most. Its probes ran between two known times."""
    own, call = host.evidence.get("clock"), host.evidence.get("call")
    return (own["finished"] - call["finished"], own["started"] - call["started"]) if own and call else None


def clock_offset(host: Host) -> float:
    """The part of the offset that is certain."""
    least, most = _offset_range(host) or (0, 0)
    return least if least > 0 else min(most, 0)


@rule(
    "host-down",
    CRITICAL,
    needs=[needs.live],
    why="Everything that ran on this host is down, so the cluster tolerates fewer further failures.",
    remedy="Power the host on, or repair its network. If the host is permanently lost, run the playbook "
    "`replace_node`.",
    fails="cp3 answers neither SSH, nor the load balancers, nor its etcd peers",
    passes="SSH to cp3 fails while its API server answers; cp3 is listed as not checked",
)
def host_down(cluster: Cluster) -> Results:
    """A host does not answer Ansible, or any of the other hosts that tried to reach it."""
    for host in cluster.unread:
        if host.down:
            yield Fault(
                host, None, f"{host} is down: it answers neither Ansible nor its peers", "a running host", "no answer"
            )


@rule(
    "host-clock-skew",
    WARNING,
    needs=[needs.live],
    why="New certificates and tokens are refused as not yet valid, and leases expire early.",
    remedy="Synchronise the clock with chrony or systemd-timesyncd.",
    fails="cp2 is 40 s ahead of the others",
    passes="Every host is 40 s ahead of the controller",
)
def clock_skew(cluster: Cluster) -> Results:
    """A host's clock differs from the other hosts' clocks by more than `host_clock_skew_seconds`. The rule allows for
    the time that it took to read the clocks."""
    ranges = {host: found for host in cluster.hosts if (found := _offset_range(host))}
    if len(ranges) < 2:
        yield Unknown(None, "fewer than two hosts were read")
        return
    limit = cluster.limits.host_clock_skew_seconds
    middle = median(sum(bounds) for bounds in ranges.values())
    reference = min(ranges, key=lambda host: (round(abs(sum(ranges[host]) - middle), 3), abs(sum(ranges[host]))))
    for host, (least, most) in ranges.items():
        ahead, behind = least - ranges[reference][1], ranges[reference][0] - most
        if max(ahead, behind) > limit:
            actual = f"at least {duration(max(ahead, behind))} {'ahead of' if ahead > behind else 'behind'} {reference}"
            yield Fault(host, None, f"the clock is {actual}", f"within {duration(limit)}", actual)


@rule(
    "host-disk-full",
    WARNING,
    needs=[needs.etcd_settings, needs.live],
    why="etcd stops when it cannot write, and defragmenting needs room for a second copy of the database.",
    remedy="Free space, or give etcd a volume of its own.",
    fails="/var/lib/etcd: 94% used",
    passes="/var/lib/etcd: 60% used",
)
def disk_full(cluster: Cluster) -> Results:
    """The volume of etcd's data is over `host_disk_percent` full."""
    limit = cluster.limits.host_disk_percent
    for host, program in cluster.programs(ETCD):
        disk = host.evidence.get("etcd", {}).get("disk")
        if not disk:
            yield Unknown(host, "etcd's data folder was not found")
        elif disk["used"] * 100 > (disk["used"] + disk["free"]) * limit:
            share = f"{disk['used'] / (disk['used'] + disk['free']):.0%}"
            message = f"the volume of {disk['path']} is {share} full"
            yield Fault(
                host, program.flag("data-dir"), message, f"at most {limit:g}%", f"{share}, {size(disk['free'])} free"
            )

"""etcd: its data and the disks under it."""

from __future__ import annotations

from collections import defaultdict

from ...module_utils._formats.metrics import quantile
from .._common.words import duration, listing, size
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, Unknown, dissenters, rule
from .._model.apiservers import parse_version
from .._model.cluster import Cluster
from .._model.etcd import Member
from . import needs

#: With fewer samples, the 99th percentile is simply the slowest one.
_FEWEST_FSYNCS = 100
_ALARMS_IN_STATUS_SINCE = (3, 4, 0)


@rule(
    "etcd-diverged",
    CRITICAL,
    needs=[needs.etcd_status, needs.live],
    why="The members hold different data, so the answer depends on which one is asked.",
    remedy="Take a snapshot of a good member. Then remove the member whose data differs, move its data folder away, "
    "and add the member again.",
    fails="etcdctl endpoint hashkv --rev N gives two hashes",
    passes="etcdctl endpoint hashkv --rev N gives one hash",
)
def diverged(cluster: Cluster) -> Results:
    """The members' key-value hashes differ at the same revision and compaction point. Hashing reads the whole database,
    so it is skipped for a database larger than `etcd_hash_max_mib`."""
    surveys = [found for host in cluster.hosts if (found := host.evidence.get("etcd", {}).get("hashes"))]
    survey = max(surveys, key=lambda found: len(found["members"]), default=None)
    if not survey:
        yield Unknown(None, "the leader's host collects the hashes, and was not read")
        return
    if "skipped_at_size" in survey:
        yield Unknown(None, f"the database, {size(survey['skipped_at_size'])}, is above etcd_hash_max_mib")
        return
    comparable: dict[int, dict[Member, int]] = defaultdict(dict)
    for member in cluster.etcd.voters:
        if answer := survey["members"].get(member.id or ""):
            comparable[answer["compacted"]][member] = answer["hash"]
    hashes = max(comparable.values(), key=len, default={})
    for member in cluster.etcd.voters:
        if member not in hashes:
            yield Unknown(member.host, f"member {member.name} gave no hash at the others' compaction point")
    for member, usual, others in dissenters(hashes):
        message = f"etcd member {member.name} holds other data than {listing(others)} at revision {survey['revision']}"
        yield Fault(member.host, member.program, message, f"hash {usual}", f"hash {hashes[member]}")


@rule(
    "etcd-alarm",
    CRITICAL,
    needs=[needs.etcd_status],
    why="With NOSPACE etcd refuses every write. With CORRUPT it refuses reads too.",
    remedy="For NOSPACE: compact, defragment one member at a time, then `etcdctl alarm disarm`. For CORRUPT: "
    "replace the member.",
    fails="etcdctl alarm list: memberID:… alarm:NOSPACE",
    passes="etcdctl alarm list prints nothing",
)
def alarm(cluster: Cluster) -> Results[Member]:
    """A NOSPACE or CORRUPT alarm is set."""
    raised: dict[str, list[Member]] = defaultdict(list)
    by_id = {member.id: member for member in cluster.etcd.members}
    for member in cluster.etcd.members:
        for entry in member.status.get("alarms", []):
            raised[entry["alarm"]].append(by_id.get(entry["member"], member))
    versions = [parse_version(member.status.get("version")) for member in cluster.etcd.members if member.status]
    if not raised and versions and all(version and version < _ALARMS_IN_STATUS_SINCE for version in versions):
        yield Unknown(None, "before 3.4, etcd's status does not list alarms; `etcdctl alarm list` does")
    for name, members in raised.items():
        first = members[0]
        message = f"etcd's {name} alarm is set, for {listing(members)}"
        yield Fault(first.host, first.place or first.program, message, "no alarm", name, about=first)


@rule(
    "etcd-db-near-quota",
    WARNING,
    CRITICAL,
    needs=[needs.etcd_status],
    why="At the quota etcd raises NOSPACE and the cluster becomes read-only.",
    remedy="Defragment one member at a time, find what is growing, or raise `--quota-backend-bytes`.",
    fails="1.8 GiB with the default quota of 2 GiB",
    passes="1.8 GiB with --quota-backend-bytes=8589934592",
)
def near_quota(cluster: Cluster) -> Results:
    """The database is close to its actual quota. Over `etcd_quota_warning_percent` is a warning, and over
    `etcd_quota_critical_percent` is critical."""
    limits = cluster.limits
    for member in (member for member in cluster.etcd.members if member.status):
        quota, used = member.quota, member.status["db_size"]
        if not quota:
            yield Unknown(member.host, f"the quota of member {member.name} is not known")
        elif quota > 0 and used * 100 > quota * limits.etcd_quota_warning_percent:
            yield Fault(
                member.host,
                (member.program and member.program.flag("quota-backend-bytes")) or member.program or member.place,
                f"the database of {member.name} takes {used / quota:.0%} of its quota",
                f"at most {limits.etcd_quota_warning_percent:g}%",
                f"{size(used)} of {size(quota)}",
                CRITICAL if used * 100 > quota * limits.etcd_quota_critical_percent else WARNING,
                follows=[Cause("etcd-alarm")],
            )


@rule(
    "etcd-fragmented",
    WARNING,
    needs=[needs.etcd_status],
    why="Free pages count against the quota, and make snapshots and restarts slower.",
    remedy="Run `etcdctl defrag` on one member at a time, the leader last.",
    fails="900 MiB, of which 200 MiB are in use",
    passes="40 MiB, of which 5 MiB are in use",
)
def fragmented(cluster: Cluster) -> Results[Member]:
    """Less than `etcd_in_use_percent` of a database larger than `etcd_fragmented_mib` is in use."""
    limits = cluster.limits
    for member in cluster.etcd.members:
        total, used = member.status.get("db_size", 0), member.status.get("db_in_use")
        if total <= limits.etcd_fragmented_mib * 2**20:
            continue
        if not used:
            yield Unknown(member.host, f"the status of member {member.name} does not give the size in use")
        elif used * 100 < total * limits.etcd_in_use_percent:
            message = f"only {used / total:.0%} of the database of {member.name} is in use"
            expected = f"at least {limits.etcd_in_use_percent:g}%"
            yield Fault(
                member.host,
                member.program or member.place,
                message,
                expected,
                f"{size(used)} of {size(total)}",
                about=member,
            )


@rule(
    "etcd-disk-slow",
    WARNING,
    CRITICAL,
    needs=[needs.etcd_status, needs.live],
    why="Every write waits for an fsync. A slow fsync delays heartbeats, causes leader elections and makes requests "
    "time out.",
    remedy="Give etcd a dedicated SSD. etcd recommends a 99th percentile under 10 ms.",
    fails="99th percentile of etcd_disk_wal_fsync_duration_seconds: 80 ms",
    passes="99th percentile of etcd_disk_wal_fsync_duration_seconds: 8 ms",
)
def disk_slow(cluster: Cluster) -> Results:
    """The 99th percentile of WAL fsync, since the process started, is over `etcd_fsync_warning_ms` or
    `etcd_fsync_critical_ms`."""
    limits = cluster.limits
    for member in cluster.etcd.members:
        buckets = member.metrics["fsync"] if member.metrics else None
        p99 = quantile(buckets, 0.99) if buckets and (buckets[-1][1] or 0) >= _FEWEST_FSYNCS else None
        if p99 is None:
            yield Unknown(member.host, f"too few fsyncs of member {member.name} have been measured")
        elif p99 * 1000 > limits.etcd_fsync_warning_ms:
            yield Fault(
                member.host,
                member.program and member.program.flag("data-dir"),
                f"1% of the fsyncs of {member.name} took {duration(p99)} or more, since the process started",
                f"at most {limits.etcd_fsync_warning_ms:g} ms",
                duration(p99),
                CRITICAL if p99 * 1000 > limits.etcd_fsync_critical_ms else WARNING,
            )


@rule(
    "etcd-leader-churn",
    WARNING,
    needs=[needs.etcd_status, needs.live],
    why="Each election stalls all writes, and controllers can lose their leases.",
    remedy="Look for slow disks, CPU starvation, or a network round trip that is long compared with "
    "`--heartbeat-interval`.",
    fails="60 leader changes in 2 hours",
    passes="60 leader changes in 90 days",
)
def leader_churn(cluster: Cluster) -> Results:
    """A member has seen more leader changes than `etcd_leader_changes`, plus `etcd_leader_changes_per_day` for each
    day of its uptime."""
    limits, excess = cluster.limits, []
    for member in cluster.etcd.members:
        metrics = member.metrics
        changes, started = (metrics["leader_changes"], metrics["started"]) if metrics else (None, None)
        if changes is None or not started:
            yield Unknown(member.host, f"the metrics of member {member.name} were not read")
            continue
        uptime = max(cluster.now.timestamp() - started, 0)
        allowed = limits.etcd_leader_changes + limits.etcd_leader_changes_per_day * uptime / 86400
        if changes > allowed:
            excess.append((changes, allowed, uptime, member))
    if excess:  # every member sees the same elections
        changes, allowed, uptime, member = max(excess, key=lambda entry: entry[0])
        message = f"etcd member {member.name} has seen {changes:.0f} leader changes in {duration(uptime)}"
        follows = [Cause("etcd-disk-slow")]
        yield Fault(member.host, member.program, message, f"at most {allowed:.0f}", f"{changes:.0f}", follows=follows)

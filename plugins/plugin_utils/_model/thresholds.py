"""The limits that rules judge by. `quorate_thresholds` overrides them by name."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from .._common.errors import QuorateError, unknown_name


def _limit(default: float, meaning: str) -> float:
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True)
class Thresholds:
    lb_idle_critical_seconds: float = _limit(30, "An idle timeout up to this value is critical")
    lb_idle_warning_seconds: float = _limit(300, "An idle timeout below this value is a warning")
    lb_connect_seconds: float = _limit(3, "Longest allowed connect timeout")
    lb_detection_seconds: float = _limit(30, "Longest time that a failed backend may stay in rotation")
    lb_connections_percent: float = _limit(80, "Share of a connection limit that may be in use")
    lb_connections_per_node: float = _limit(2, "Connections that each node needs, for the kubelet and kube-proxy")
    vip_lease_seconds: float = _limit(15, "Shortest allowed kube-vip lease duration")
    vip_renew_seconds: float = _limit(10, "Shortest allowed kube-vip renew deadline")
    vip_retry_seconds: float = _limit(2, "Shortest allowed kube-vip retry period")
    etcd_quota_warning_percent: float = _limit(75, "A database over this share of its quota is a warning")
    etcd_quota_critical_percent: float = _limit(85, "A database over this share of its quota is critical")
    etcd_in_use_percent: float = _limit(50, "A database with less than this share in use is fragmented")
    etcd_fragmented_mib: float = _limit(100, "Size below which fragmentation is ignored")
    etcd_fsync_warning_ms: float = _limit(25, "A slower WAL fsync (99th percentile) is a warning")
    etcd_fsync_critical_ms: float = _limit(500, "A slower WAL fsync (99th percentile) is critical")
    etcd_leader_changes: float = _limit(10, "Leader changes allowed for a member, whatever its uptime")
    etcd_leader_changes_per_day: float = _limit(6, "Further leader changes allowed for each day of uptime")
    etcd_learner_seconds: float = _limit(600, "How long a member may remain a learner")
    etcd_hash_max_mib: float = _limit(512, "Largest database to hash (reads all of it). 0 turns hashing off")
    cert_warning_days: float = _limit(30, "A certificate with fewer days left is a warning")
    cert_critical_days: float = _limit(7, "A certificate with fewer days left is critical")
    cert_ca_warning_days: float = _limit(365, "A CA with fewer days left is a warning")
    rotation_warning_days: float = _limit(30, "A rotation that stays at one stage for longer is a warning")
    api_handshake_errors_per_minute: float = _limit(3, "A higher rate of TLS handshake errors is a warning")
    api_restarts: float = _limit(3, "Number of restarts that counts as a crash loop")
    api_restart_window_seconds: float = _limit(600, "In a crash loop, the last two starts are at most this old")
    kubelet_csr_seconds: float = _limit(10, "How long a kubelet's request for a certificate may wait")
    log_frequent_lines: float = _limit(5, "Number of log lines at which an error counts as frequent")
    host_clock_skew_seconds: float = _limit(1, "Largest allowed difference between two hosts' clocks")
    host_disk_percent: float = _limit(90, "Share of etcd's volume that may be in use")

    @classmethod
    def parse(cls, given: object) -> Thresholds:
        if not isinstance(given, Mapping):
            raise QuorateError("quorate_thresholds must be a mapping of names to numbers")
        names, values = [item.name for item in fields(cls)], {}
        for name, value in given.items():
            if name not in names:
                raise unknown_name("quorate_thresholds", name, names)
            values[str(name)] = number(f"quorate_thresholds.{name}", value)
        return cls(**values)


def number(name: str, value: Any) -> float:
    try:
        result = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        result = math.nan
    if not 0 <= result < math.inf:
        raise QuorateError(f"{name} must be a number, 0 or more, and is {value!r}")
    return result

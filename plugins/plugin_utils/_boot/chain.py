"""Every check of a host's boot, by the rule that reports it."""

from __future__ import annotations

from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Fault, Results, Unknown
from .._model import last_words, lineage
from .._model.cluster import Cluster
from . import addresses, balancers, credentials, etcd, files, nodes, obstacles, pods, proxy_env, units
from .obstacles import Check, Doubt

CHECKS: dict[str, tuple[Check, ...]] = {
    "host-will-not-return": (
        files.mounts,
        files.swap,
        units.not_started,
        units.proposed_files,
        files.unusable,
        nodes.settings,
        nodes.network,
        nodes.unpullable_images,
        pods.manifests,
        balancers.proxies,
        balancers.keepalived,
        balancers.dormant,
    ),
    "host-image-missing": (nodes.missing_images,),
    "host-address-changed": (addresses.changed,),
    "host-cgroup-driver": (nodes.cgroup_driver,),
    "host-proxy-env": (proxy_env.misdirected,),
    "flag-rejected": (units.rejected_flags,),
    "manifest-probe-fails": (pods.failing_probes,),
    "vip-script-unusable": (files.unusable_scripts,),
    "kubelet-cert-invalid": (credentials.invalid,),
    "lb-cannot-bind": (balancers.cannot_bind,),
    "etcd-data-damaged": (etcd.damaged,),
}


def results(cluster: Cluster, rule: str) -> Results:
    retired = lineage.retired(cluster)  # their kubelets are meant to stay off
    for host in (host for host in cluster.hosts if host.read and host not in retired):
        for one in (one for check in CHECKS[rule] for one in check(cluster, host)):
            if isinstance(one, Doubt):
                yield Unknown(host, f"not known: {one.reason}")
                continue
            severity = one.severity or (CRITICAL if one.stops and obstacles.carries_api(cluster, host) else WARNING)
            actual = last_words.without_quote(one.message)
            yield Fault(host, one.place, one.message, one.expected, actual, severity, one.remedy, one.follows, one.risk)

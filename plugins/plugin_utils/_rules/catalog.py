"""Every rule, by area. A rule is listed by being defined in one of these modules."""

from __future__ import annotations

from .._findings.rule import Rule
from . import (
    access,
    api_etcd,
    api_health,
    api_settings,
    boot,
    cert_names,
    cert_trust,
    cert_validity,
    endpoint,
    etcd_quorum,
    etcd_settings,
    etcd_storage,
    hosts,
    join_cluster,
    join_host,
    join_kubeadm,
    keys,
    kubeadm_config,
    kubelet_credentials,
    lb_backends,
    lb_checks,
    lb_daemon,
    lb_traffic,
    links,
    manifests,
    nodes,
    openshift_dns,
    platforms,
    rotations,
    services,
    vip,
    vip_rights,
    working,
)

_MODULES = {
    "Load balancers": (lb_checks, lb_traffic, lb_backends, lb_daemon),
    "Virtual IPs": (vip, vip_rights),
    "etcd": (etcd_quorum, etcd_storage, etcd_settings),
    "Certificates and keys": (cert_validity, cert_names, cert_trust, keys, rotations),
    "API servers": (api_health, access, api_etcd, api_settings, manifests, kubeadm_config),
    "The endpoint": (endpoint,),
    "Failover": (links,),
    "The cluster at work": (working, services, nodes, kubelet_credentials),
    "Hosts": (hosts, boot),
    "Platforms": (platforms, openshift_dns),
    "Joining a node": (join_host, join_kubeadm, join_cluster),
}
#: What also breaks a join, of the audit's rules.
_ALSO_BEFORE_A_JOIN = """
    lb-idle-timeout lb-not-passthrough lb-proxy-protocol lb-check-plaintext lb-check-rejected lb-config-invalid
    lb-not-running vip-holders etcd-no-quorum etcd-member-unhealthy etcd-member-stale etcd-learner-stuck
    etcd-split-cluster etcd-alarm etcd-peer-url-mismatch etcd-force-new-cluster cert-not-valid cert-ca-differs
    key-service-account-differs key-encryption-differs endpoint-not-shared host-down host-clock-skew""".split()
#: What can be told of a join while the cluster has no quorum.
_BEFORE_A_RECOVERY = """
    join-kubeadm-refuses join-version-skew join-proxy-env lb-not-passthrough lb-proxy-protocol lb-check-plaintext
    lb-config-invalid lb-not-running host-clock-skew""".split()

AREAS: dict[str, list[Rule]] = {
    area: [value for module in modules for value in vars(module).values() if isinstance(value, Rule)]
    for area, modules in _MODULES.items()
}
RULES: dict[str, Rule] = {rule.id: rule for rules in AREAS.values() for rule in rules}
AUDIT = [rule for rule in RULES.values() if not rule.id.startswith("join-")]
PREFLIGHT = [rule for rule in RULES.values() if rule not in AUDIT or rule.id in _ALSO_BEFORE_A_JOIN]
BEFORE_A_RECOVERY = [rule for rule in PREFLIGHT if rule.id in _BEFORE_A_RECOVERY]

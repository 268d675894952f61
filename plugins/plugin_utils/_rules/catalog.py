"""Every rule, by area. A rule is listed by being defined in one of these modules."""

from __future__ import annotations

from . import (
    api_etcd,
    api_health,
    api_settings,
    cert_names,
    cert_trust,
    cert_validity,
    endpoint,
    etcd_quorum,
    etcd_settings,
    etcd_storage,
    hosts,
    keys,
    lb_backends,
    lb_checks,
    lb_daemon,
    lb_traffic,
    manifests,
    vip,
)
from .base import Rule

_MODULES = {
    "Load balancers": (lb_checks, lb_traffic, lb_backends, lb_daemon),
    "Virtual IPs": (vip,),
    "etcd": (etcd_quorum, etcd_storage, etcd_settings),
    "Certificates and keys": (cert_validity, cert_names, cert_trust, keys),
    "API servers": (api_health, api_etcd, api_settings, manifests),
    "The endpoint": (endpoint,),
    "Hosts": (hosts,),
}

AREAS: dict[str, list[Rule]] = {
    area: [value for module in modules for value in vars(module).values() if isinstance(value, Rule)]
    for area, modules in _MODULES.items()
}
RULES: dict[str, Rule] = {rule.id: rule for rules in AREAS.values() for rule in rules}

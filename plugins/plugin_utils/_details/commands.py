"""The playbook that answers a finding, with its variables. One that removes or adds a node only shows its plan."""

from __future__ import annotations

import re

from .._findings.finding import Finding
from .._findings.rule import Fault
from .._fixes import installers
from .._fixes.base import HoldError
from .._fixes.catalog import FIXES
from .._fixes.patch import Patch
from .._model.cluster import Cluster

REMEDIATE = "quorate.k8s.remediate"
RESTARTS = "-e quorate_allow_restarts=true"
_ADD = "quorate.k8s.replace_node --check -e quorate_add=NEW_HOST"
_REPLACE = "quorate.k8s.replace_node --check -e quorate_remove={host} -e quorate_add=NEW_HOST"
_BY_RULE = {
    "api-single-instance": _ADD,
    "etcd-too-few-voters": _ADD,
    "etcd-even-voters": _ADD,
    "etcd-data-damaged": _REPLACE,
    "etcd-diverged": _REPLACE,
    "etcd-member-stale": "quorate.k8s.replace_node --check -e quorate_remove={host}",
    "node-half-joined": "quorate.k8s.replace_node --check -e quorate_add={host}",
    "etcd-no-quorum": "quorate.k8s.recover_quorum --check",
    "kubeadm-config-not-in-force": "quorate.k8s.reconfigure --check",
    "endpoint-not-shared": "quorate.k8s.reconfigure --check -e quorate_endpoint=HOST:PORT",
    "api-version-skew": "quorate.k8s.upgrade --check -e quorate_version=VERSION",
}


def of(cluster: Cluster, finding: Finding, fault: Fault, patch: Patch) -> str | None:
    """None if it is to be fixed by hand. Saved files are of no cluster that a playbook could reach."""
    if not any(host.live for host in cluster.hosts):
        return None
    if finding.id in patch.repairable:
        restarts = f" {RESTARTS}" if FIXES[finding.rule].needs_restarts else ""
        return f"{REMEDIATE} -e quorate_fix={finding.rule}{restarts}"
    if fault.view is not None or not _is_kubeadms(cluster):
        return None
    host = fault.host.key if fault.host and re.fullmatch(r"\w[\w.-]*", fault.host.key, re.ASCII) else "NAME"
    return fault.command or _BY_RULE.get(finding.rule, "").format(host=host) or None


def _is_kubeadms(cluster: Cluster) -> bool:
    try:
        installers.require_unowned(cluster, "certificates")
    except HoldError:
        return False
    return True

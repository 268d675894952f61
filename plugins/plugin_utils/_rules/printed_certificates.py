"""What the rules about certificates need for those that kubeadm or openssl has only printed."""

from __future__ import annotations

from collections import defaultdict

from .._common.words import listing
from .._findings.rule import Fault, Results, Unknown
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.printed import SETS, Printed

#: kubeadm makes these for people, and the control plane runs without them.
_FOR_PEOPLE = ("admin.conf", "etcd-healthcheck-client")
#: Only the first node has it, and kubeadm's documentation has it moved away.
_OPTIONAL = "super-admin.conf"


def how_to_renew(printed: Printed) -> str | None:
    """The remedy for a leaf that has expired or soon will, or None where the rule's own is right."""
    if printed.record.get("external"):
        return "kubeadm does not have this CA's key. Have that CA issue it again, then restart what reads it."
    if not printed.is_from_kubeadm:
        return None
    return (
        "Run the playbook `quorate.k8s.remediate` on the cluster. Or, on one control-plane node at a time, run "
        "`kubeadm certs renew all` and restart the static pods; then copy admin.conf to wherever kubectl uses it."
    )


def missing(cluster: Cluster) -> Results[None]:
    """The rows that kubeadm marks `!MISSING!`. A node that lacks a whole set does not have that component."""
    tables: dict[tuple[Host, str | None], list[Printed]] = defaultdict(list)
    present: dict[tuple[Host, str | None], set[str]] = defaultdict(set)
    for printed in cluster.missing_certificates:
        if printed.record["label"] != _OPTIONAL:
            tables[printed.host, printed.place.file].append(printed)
    for printed in cluster.printed:
        present[printed.host, printed.place.file].add(printed.record["label"])
    for (host, file), rows in tables.items():
        has = [component for component, names in SETS.items() if present[host, file].intersection(names)]
        excused = [row for row in rows if not _is_needed(row.record["label"], has)]
        if not has:
            yield Unknown(host, f"{file}: kubeadm found no certificates. Run it as root on a control-plane node", True)
        elif excused:
            names = listing(row.record["label"] for row in excused)
            yield Unknown(host, f"{file}: kubeadm did not find {names}, which this node may not need")
        for row in (row for row in rows if row not in excused):
            remedy = (
                "Restore the CA from another control-plane node or a backup. Nothing would trust a newly created CA."
            )
            if not row.record["is_ca"]:
                phase = "kubeconfig" if row.record["label"].endswith(".conf") else "certs"
                command = f"kubeadm init phase {phase} {row.record['label'].removesuffix('.conf')} --config FILE"
                remedy = f"Put it back from a backup, or make it again with `{command}`."
            yield Fault(host, row.place, f"{row} is missing", "a certificate", "!MISSING!", remedy=remedy)


def _is_needed(name: str, components: list[str]) -> bool:
    if name in _FOR_PEOPLE:
        return False
    if name == "apiserver-etcd-client":  # for an external etcd it may be anywhere
        return len(components) == len(SETS)
    return ("etcd" if name.startswith("etcd-") else "the API server") in components

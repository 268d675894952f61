"""Every certificate in use, the first to expire first."""

from __future__ import annotations

from .._findings import Entry
from .._model.cluster import Cluster
from .._snapshot import timestamp


def of(cluster: Cluster) -> list[Entry]:
    """One that many hosts have, as a CA is, stands once."""
    uses = [(leaf.certificate, leaf.host, leaf.place.file, leaf.role.title) for leaf in cluster.pki.leaves]
    bundles = sorted(cluster.pki.bundles, key=lambda bundle: bundle.place.line is not None)
    uses += [(root, bundle.host, bundle.place.file, "CA") for bundle in bundles for root in bundle.roots]
    found: dict[str, Entry] = {}
    hosts: dict[str, set[str]] = {}
    for certificate, host, file, role in uses:
        hosts.setdefault(certificate.fingerprint, set()).update(filter(None, [host.name]))
        if certificate.fingerprint not in found:
            found[certificate.fingerprint] = {
                "name": certificate.common_name or certificate.subject,
                "role": role,
                "file": file,
                "not_before": timestamp(certificate.not_before),
                "not_after": timestamp(certificate.not_after),
                "days_left": (certificate.not_after - cluster.now).days,
                "state": _state(
                    cluster,
                    role,
                    valid=certificate.valid_at(cluster.now),
                    days=(certificate.not_after - cluster.now).total_seconds() / 86400,
                ),
            }
    entries = [{**entry, "hosts": sorted(hosts[key])} for key, entry in found.items()]
    return sorted(entries, key=lambda entry: entry["not_after"])


def _state(cluster: Cluster, role: str, *, valid: bool, days: float) -> str:
    limit = cluster.limits.cert_ca_warning_days if role == "CA" else cluster.limits.cert_warning_days
    return "not valid" if not valid else "expiring" if days < limit else "valid"

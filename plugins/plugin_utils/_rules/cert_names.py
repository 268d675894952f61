"""Certificates against the names that they are reached by."""

from __future__ import annotations

from ...module_utils._formats.program import API_SERVER
from .._common.words import listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, Unknown, rule
from .._model import naming, pki
from .._model.cluster import Cluster
from .._model.hosts import Host
from . import declared_endpoint, needs
from .cert_validity import until_restart


def _needs_names(cluster: Cluster) -> str | None:
    return (
        None
        if naming.printed_serving(cluster) or (cluster.declared and cluster.clients)
        else needs.certificates(cluster)
    )


def _uncovered(lacking: list[str], used: dict[str, str]) -> str:
    return listing(f"{name} (used by {used[name]})" for name in lacking)


def _of_printed(cluster: Cluster, api_names: dict[Host | None, dict[str, str]]) -> Results[None]:
    has_sni = any(program.flag("tls-sni-cert-key") for _, program in cluster.programs(API_SERVER))
    for printed in naming.printed_serving(cluster):
        used = {**api_names.get(None, {}), **api_names.get(printed.host, {})}
        if not api_names.get(None) or has_sni:
            yield Unknown(printed.host, "the endpoint's name, or a certificate chosen by SNI, is not known")
        if not has_sni and (lacking := [name for name in used if not printed.certificate.covers(name)]):
            message, actual = f"{printed} does not cover {_uncovered(lacking, used)}", printed.certificate.names
            yield Fault(printed.host, printed.place, message, listing(lacking), listing(actual, limit=12))


@rule(
    "cert-san-missing",
    CRITICAL,
    WARNING,
    needs=[_needs_names],
    why='A client that connects with that name fails with "certificate is valid for …, not …".',
    remedy="Add the name to kubeadm's certSANs. Move the certificate and its key away, and issue a new pair with "
    "`kubeadm init phase certs`. Do not use `kubeadm certs renew` for this: it only copies the old names.",
    fails="server: https://10.0.0.10:6443\nSANs: DNS:10.0.0.10, IP:10.0.0.11",
    passes="server: https://10.0.0.10:6443\nSANs: IP:10.0.0.10, IP:10.0.0.11",
)
def san_missing(cluster: Cluster) -> Results[pki.Leaf | None]:
    """A certificate does not cover a name or address that clients or peers use. Names are matched as in Go: the common
    name is ignored, an address matches only an IP entry, and a wildcard covers one label. If the certificate is not
    available, the finding is a warning when a kubeconfig uses a name that the installer's file does not list."""
    if cluster.declared:
        yield from declared_endpoint.names_left_out(cluster)
        return
    api_names = naming.api_names(cluster)
    yield from _of_printed(cluster, api_names)
    for leaf in cluster.pki.leaves:
        if leaf.role is pki.API_SERVING:
            used = {**api_names.get(None, {}), **api_names.get(leaf.host, {})}
            verdicts = {name: naming.accepted_by(cluster, leaf.host, name) for name in used}
            if not api_names.get(None) or None in verdicts.values():
                yield Unknown(leaf.host, "the endpoint's name, or a certificate chosen by SNI, is not known")
            lacking = [name for name, verdict in verdicts.items() if verdict is False]
        elif leaf.role in (pki.ETCD_SERVING, pki.ETCD_PEER):
            used = naming.etcd_names(cluster, leaf)
            lacking = [name for name in used if not leaf.certificate.covers(name)]
        else:
            continue
        if lacking:
            yield Fault(
                leaf.host,
                leaf.place,
                f"{leaf} does not cover {_uncovered(lacking, used)}",
                listing(lacking),
                listing(leaf.certificate.names, limit=12),
                follows=[Cause("cert-copied", leaf.host, [leaf.place.file])],
                risk=until_restart(leaf) if leaf.role is pki.ETCD_PEER else None,
                about=leaf,
            )


@rule(
    "cert-copied",
    CRITICAL,
    needs=[needs.certificates],
    why="Expiry checks and health checks still pass, because open connections are not verified again. After the "
    "node's next restart, its peers and clients refuse the certificate.",
    remedy="Move the certificate and its key away, and issue a pair for this node with `kubeadm init phase certs`. "
    "Only the CAs and the service-account key should be shared between nodes.",
    fails="cp2:/etc/kubernetes/pki/etcd/peer.crt with SANs cp1, 10.0.0.11",
    passes="One certificate on every node, with SANs for every node",
)
def copied(cluster: Cluster) -> Results[pki.Leaf]:
    """A node's API server, etcd server or etcd peer certificate names another node and not this one."""
    for leaf in cluster.pki.leaves:
        if leaf.host.loose:
            yield Unknown(None, "loose files do not show which host a certificate is on")
        elif owner := naming.issued_for(cluster, leaf):
            yield Fault(
                leaf.host,
                leaf.place,
                f"{leaf} was issued for {owner}",
                f"a certificate for {listing([leaf.host, *sorted(leaf.host.addresses)])}",
                listing(leaf.certificate.names, limit=12),
                risk=until_restart(leaf) if leaf.role is pki.ETCD_PEER else None,
                about=leaf,
            )

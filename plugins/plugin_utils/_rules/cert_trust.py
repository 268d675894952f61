"""Certificates against the CAs that they are checked with."""

from __future__ import annotations

from collections import defaultdict

from ...module_utils._formats.program import API_SERVER
from .._common.words import listing
from .._findings.finding import CRITICAL
from .._findings.rule import Cause, Fault, Results, Unknown, rule
from .._model import certs, pki
from .._model.certs import Certificate, chains_to
from .._model.cluster import Cluster
from .._model.pki import Bundle, Leaf
from . import needs
from .cert_validity import until_restart

Roots = tuple[Certificate, ...]


def _names(roots: Roots) -> str:
    return listing(f"{root.common_name or root.subject} (key {(root.key or '?')[:8]})" for root in roots)


def _external_etcd(cluster: Cluster, bundle: Bundle) -> list[Leaf]:
    """What the API server's etcd endpoints presented. Without intermediates, only a direct issuer can be confirmed."""
    probes = bundle.host.evidence.get("apiserver", {}).get("etcd_endpoints", {}).values()
    chains = [certs.decode_all([probe["certificate"]]) for probe in probes if probe["certificate"]]
    known = {root.subject for other in cluster.pki.bundles if other.host is bundle.host for root in other.roots}
    return [
        Leaf(bundle.host, pki.ETCD_SERVING, bundle.chosen_at, chain)
        for chain in chains
        if chain and chain[0].issuer in known
    ]


def _presented_to(cluster: Cluster, bundle: Bundle, by_role: dict[pki.Role, list[Leaf]]) -> list[Leaf]:
    """The certificates that this bundle will be asked to verify."""
    leaves = [leaf for role in bundle.purpose.verifies for leaf in by_role[role]]
    if bundle.purpose is pki.ETCD_SERVERS:
        return leaves or _external_etcd(cluster, bundle)
    if bundle.purpose is pki.PROXY_CLIENTS:
        return [leaf for leaf in leaves if leaf.host is bundle.host]
    if bundle.purpose is pki.API_SERVERS and cluster.pki.of(pki.API_SNI):
        return []  # which certificate a client gets depends on the name that it asks for
    if bundle.purpose is pki.API_CLIENTS:
        return [leaf for leaf in leaves if not leaf.host.loose]
    return leaves


@rule(
    "cert-untrusted",
    CRITICAL,
    needs=[needs.certificates],
    why='The connection fails with "certificate signed by unknown authority".',
    remedy="Issue the certificate from the CA that the other side trusts.",
    fails="--etcd-cafile=/etc/kubernetes/pki/ca.crt",
    passes="--etcd-cafile=/etc/kubernetes/pki/etcd/ca.crt",
)
def untrusted(cluster: Cluster) -> Results:
    """A certificate does not chain to the CA that the other side is configured to trust. If a CA file verifies none of
    the certificates that it should, the CA file is reported once instead of each certificate."""
    by_role: dict[pki.Role, list[Leaf]] = defaultdict(list)
    for leaf in cluster.pki.leaves:
        by_role[leaf.role].append(leaf)
    verdicts: dict[object, tuple[list[Leaf], list[Leaf]]] = {}
    blamed: dict[Leaf, Bundle] = {}
    for bundle in cluster.pki.bundles:
        key = (bundle.purpose, bundle.roots, bundle.host if bundle.purpose.component else None)
        if key not in verdicts:  # a thousand workers hold the same bundle
            leaves = _presented_to(cluster, bundle, by_role)
            verdicts[key] = leaves, [leaf for leaf in leaves if not chains_to(leaf.chain, bundle.roots)]
        leaves, refused = verdicts[key]
        if len(refused) < len(leaves) or not refused:
            blamed.update(dict.fromkeys(refused, bundle))
            continue
        yield Fault(
            bundle.host,
            bundle.chosen_at,
            f"{f'--{bundle.purpose.flag}' if bundle.purpose.flag else 'the kubeconfig'} trusts a CA that did "
            f"not sign {refused[0]}",
            f"the CA that signed it, {refused[0].certificate.issuer}",
            _names(bundle.roots),
            remedy=f"Configure the CA that signed {refused[0]} instead, or issue that certificate from this CA.",
            follows=[Cause("cert-ca-differs", bundle.host)],
        )
    blamed.update(_by_issuer_name(cluster))
    for leaf, bundle in blamed.items():
        message = f"{leaf} does not chain to {bundle.place.file}" + (f" on {bundle.host}" if bundle.host.name else "")
        follows = [Cause("cert-ca-differs", host) for host in (leaf.host, bundle.host)]
        expected, actual = f"signed by {_names(bundle.roots)}", f"signed by another key, as {leaf.certificate.issuer}"
        yield Fault(leaf.host, leaf.place, message, expected, actual, follows=follows, risk=until_restart(leaf))
    if not any(leaves for leaves, _ in verdicts.values()):
        yield Unknown(None, "the files do not show which CA each consumer is configured with")


def _by_issuer_name(cluster: Cluster) -> dict[Leaf, Bundle]:
    """Loose certificates that the CA of their issuer's name did not sign.

    Loose files do not show which CA a consumer trusts.
    """
    loose = [bundle for bundle in cluster.pki.bundles if bundle.host.loose and not bundle.purpose.verifies]
    found = {}
    for leaf in cluster.pki.leaves:
        namesakes = [b for b in loose if leaf.host.loose and any(r.subject == leaf.chain[-1].issuer for r in b.roots)]
        if namesakes and not any(chains_to(leaf.chain, bundle.roots) for bundle in namesakes):
            found[leaf] = namesakes[0]
    return found


@rule(
    "cert-ca-differs",
    CRITICAL,
    needs=[needs.certificates],
    why="One node accepts a certificate that another node refuses, so requests fail depending on which node they "
    "reach.",
    remedy="Find out which CA the cluster really uses. It is not always the CA that most nodes have. Copy that CA to "
    "this node, and use it to issue the node's certificates again.",
    fails="cp3 made its own front-proxy CA when it joined",
    passes="cp1 has the old and the new CA in one file during a rotation",
)
def ca_differs(cluster: Cluster) -> Results:
    """The cluster, front-proxy or etcd CA differs between nodes. CAs are compared by public key. Bundles that have a CA
    in common count as equal."""
    for authority in ("cluster", "front-proxy", "etcd"):
        groups: dict[frozenset[str | None], list[Bundle]] = defaultdict(list)
        for bundle in cluster.pki.bundles:
            if bundle.purpose.authority == authority:
                groups[frozenset(root.key for root in bundle.roots)].append(bundle)
        if sum(map(len, groups.values())) < 2:
            yield Unknown(None, f"fewer than two copies of the {authority} CA were found")
            continue
        usual = max(
            groups, key=lambda keys: (sum(API_SERVER in b.host.configured for b in groups[keys]), len(groups[keys]))
        )
        for bundle in (bundle for keys, bundles in groups.items() if keys.isdisjoint(usual) for bundle in bundles):
            message = f"the {authority} CA differs from the one on {listing(other.host for other in groups[usual])}"
            yield Fault(bundle.host, bundle.place, message, _names(groups[usual][0].roots), _names(bundle.roots))

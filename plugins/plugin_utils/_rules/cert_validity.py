"""Certificates, each by itself: its dates, its key, its usages, and whether it is the one in use."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from ...module_utils._formats.program import API_SERVER, ELECTED, ETCD
from ...module_utils._formats.source import Setting
from .._boot import credentials
from .._common.words import duration, listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, Risk, Unknown, rule
from .._model import certs, lineage, pki, vips
from .._model.certs import Certificate, Facts
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.pki import Leaf
from .._model.snapshots import timestamp
from . import needs, printed_certificates
from .hosts import clock_offset

_RENEW = "Renew the certificate (`kubeadm certs renew`), then restart the component that reads it."
_MAKE_ANEW = (
    "Make new Ignition files in an empty folder with `openshift-install create ignition-configs`, and install every "
    "machine from them within 12 hours."
)
_ROTATE_CA = (
    "Extend or replace the CA with `quorate.k8s.rotate`. Every certificate that this CA signed stops working when the "
    "CA expires."
)
#: The kubelet renews its own certificate when 10% to 30% of its life is left.
_ROTATION_OVERDUE = 0.1
_SLACK_SECONDS = 2


class StaleProcess(NamedTuple):
    """A process that still uses an old certificate."""

    host: Host
    component: str


def until_restart(leaf: Leaf) -> Risk | None:
    """The risk of a bad certificate of a running etcd member.

    etcd's open connections outlive its certificates, so a running member hides their faults.
    """
    hidden = leaf.role.component == ETCD and leaf.host.runs(ETCD) is not False
    return Risk(ETCD, "restart", "the member will not come back into service") if hidden else None


class _Dated(NamedTuple):
    """A certificate whose dates are judged."""

    host: Host
    place: Setting[str]
    name: str
    certificate: Facts
    #: None for a CA, and for one that was only printed.
    leaf: Leaf | None
    is_ca: bool
    #: None where the rule's own remedy is right.
    how_to_renew: str | None


def _with_validity(cluster: Cluster) -> Iterator[_Dated]:
    """Every leaf and intermediate, and each CA once. Of a bundle, only the CA that lasts longest counts."""
    for leaf in cluster.pki.leaves:
        remedy = credentials.remedy(leaf.host) if credentials.is_kubelets(leaf) else None
        yield _Dated(leaf.host, leaf.place, str(leaf), leaf.certificate, leaf, False, remedy)
    for one in cluster.printed:
        remedy = _ROTATE_CA if one.record["is_ca"] else printed_certificates.how_to_renew(one)
        yield _Dated(one.host, one.place, str(one), one.certificate, None, one.record["is_ca"], remedy)
    seen = set()
    lasting = [(b.host, b.place, max(b.roots, key=lambda root: root.not_after)) for b in cluster.pki.bundles]
    intermediates = [(leaf.host, leaf.place, issuer) for leaf in cluster.pki.leaves for issuer in leaf.chain[1:]]
    for host, place, certificate in lasting + intermediates:
        if certificate not in seen:
            seen.add(certificate)
            yield _Dated(host, place, f"the CA {certificate.common_name}", certificate, None, True, _ROTATE_CA)


def _extension(cluster: Cluster, ca: Facts) -> str | None:
    names = {pki.API_CLIENTS: "ca", pki.ETCD_CLIENTS: "etcd-ca", pki.PROXY_CLIENTS: "front-proxy-ca"}
    name = next((names[b.purpose] for b in cluster.pki.bundles if b.purpose in names and ca in b.roots), None)
    return name and f"quorate.k8s.rotate -e quorate_rotate={name} -e quorate_extend_ca=true"


def _is_for_bootstrap(certificate: Facts) -> bool:
    """Whether it is a certificate of OpenShift's installer, which is meant to last a day."""
    is_brief = certificate.not_after - certificate.not_before <= timedelta(hours=25)
    return is_brief and "ou=openshift" in certificate.issuer.lower()


@rule(
    "cert-not-valid",
    CRITICAL,
    needs=[needs.certificate_facts],
    why="Open connections keep working, but every new connection that needs this certificate is refused.",
    remedy=_RENEW,
    fails="Not After: yesterday",
    passes="Not After: in 200 days",
)
def not_valid(cluster: Cluster) -> Results[Leaf | None]:
    """A certificate has expired, is not valid yet, or is missing. This includes a certificate inside a kubeconfig, a
    file that holds no certificate, and a certificate that kubeadm lists as missing. If only the host's clock is wrong,
    the finding is listed under `host-clock-skew`."""
    for host, place, name, certificate, leaf, _, how_to_renew in _with_validity(cluster):
        local = cluster.now + timedelta(seconds=clock_offset(host))
        moment = next((moment for moment in (cluster.now, local) if not certificate.valid_at(moment)), None)
        if not moment:
            continue
        if moment > certificate.not_after:
            actual, remedy = f"expired on {timestamp(certificate.not_after)}", how_to_renew
        else:
            actual = f"is not valid until {timestamp(certificate.not_before)}"
            remedy = "Correct the clock of the host that issued the certificate, then issue the certificate again."
        follows = []
        if _is_for_bootstrap(certificate) and cluster.now > certificate.not_after:
            actual, remedy = f"{actual}, 24 hours after the Ignition files were made", _MAKE_ANEW
        if certificate.valid_at(cluster.now):
            actual += f" by this host's clock, which says {timestamp(local)}"
            remedy, follows = "Correct the host's clock. The certificate is fine.", [Cause("host-clock-skew", host)]
        risk = until_restart(leaf) if leaf else None
        expected = f"valid on {timestamp(cluster.now)}"
        yield Fault(
            host, place, f"{name} {actual}", expected, actual, remedy=remedy, follows=follows, risk=risk, about=leaf
        )
    yield from printed_certificates.missing(cluster)
    for host, use, place in cluster.pki.damaged:
        remedy = "Put the certificate back from a backup, or issue it again."
        if use is pki.KUBECONFIG and place.value in credentials.kubeconfigs(host):
            remedy = credentials.remedy(host)
        yield Fault(host, place, "the file holds no readable certificate", "a PEM certificate", "none", remedy=remedy)


@rule(
    "cert-expiring",
    WARNING,
    CRITICAL,
    needs=[needs.certificate_facts],
    why="kubeadm's certificates are issued together and expire together, on every node within minutes.",
    remedy=_RENEW,
    fails="Not After: in 20 days",
    passes="Not After: in 200 days",
)
def expiring(cluster: Cluster) -> Results[Leaf | None]:
    """A certificate expires soon. Less than `cert_warning_days` left is a warning, and less than `cert_critical_days`
    is critical. A CA is reported with less than `cert_ca_warning_days` left. A kubelet's rotating certificate is
    reported only when its rotation is overdue."""
    limits = cluster.limits
    for host, place, name, certificate, leaf, is_ca, how_to_renew in _with_validity(cluster):
        left = (certificate.not_after - cluster.now).total_seconds()
        wanted = limits.cert_ca_warning_days if is_ca else limits.cert_warning_days
        is_printed_kubelet = not leaf and certificate.common_name.startswith("system:node:")
        rotates = (place.file or "").endswith("-current.pem") or is_printed_kubelet
        lifetime = (certificate.not_after - certificate.not_before).total_seconds()
        if (
            not 0 <= left < wanted * 86400
            or (rotates and left > lifetime * _ROTATION_OVERDUE)
            or _is_for_bootstrap(certificate)
        ):
            continue
        remedy = (
            "Look for pending certificate signing requests. The kubelet should have renewed this certificate itself."
            if rotates
            else None
        )
        yield Fault(
            host,
            place,
            f"{name} expires in {duration(left)}",
            f"at least {wanted:g} days left",
            f"expires on {timestamp(certificate.not_after)}",
            CRITICAL if left < limits.cert_critical_days * 86400 else WARNING,
            remedy or how_to_renew,
            about=leaf,
            command=_extension(cluster, certificate) if is_ca else None,
        )


@rule(
    "cert-key-mismatch",
    CRITICAL,
    needs=[needs.certificates],
    why="The program cannot load the certificate and key. A running program keeps its old pair until it restarts.",
    remedy="Put the matching key back, or issue a new pair.",
    fails="apiserver.crt was replaced and apiserver.key was not",
    passes="Both were replaced",
)
def key_mismatch(cluster: Cluster) -> Results:
    """A private key does not match its certificate. Only a fingerprint of the public key leaves the host."""
    for leaf in cluster.pki.leaves:
        if leaf.key and leaf.key.get("missing"):
            continue
        keys = leaf.key.get("private_keys") if leaf.key else None
        if keys is None or keys[:1] == [None]:
            yield Unknown(leaf.host, "a certificate's key is not at hand, or is encrypted, or is neither RSA nor EC")
        elif keys[:1] != [leaf.certificate.key]:
            running = leaf.role.component and leaf.host.runs(leaf.role.component)
            risk = Risk(leaf.role.component, "restart", "it will not start again") if running else None
            actual = "the key of another certificate" if keys else "no key in the key file"
            yield Fault(leaf.host, leaf.place, f"{leaf} does not fit its key", "its own key", actual, risk=risk)


def _needs_usages(cluster: Cluster) -> str | None:
    return None if any(one.certificate.usages for one in cluster.printed) else needs.certificates(cluster)


@rule(
    "cert-usage",
    CRITICAL,
    needs=[_needs_usages],
    why='The other side refuses the certificate with "certificate specifies an incompatible key usage".',
    remedy="Issue the certificate again with the missing extended key usage.",
    fails="An etcd peer certificate with serverAuth alone",
    passes="An etcd peer certificate with serverAuth and clientAuth",
)
def usage(cluster: Cluster) -> Results:
    """A certificate lacks an extended key usage that its role needs. A certificate without this extension is valid for
    every usage."""
    for one in cluster.printed:
        if lacking := [name for name in one.role.usages if not one.certificate.allows(name)]:
            message, actual = f"{one} lacks the usage {listing(lacking)}", listing(one.certificate.usages)
            yield Fault(one.host, one.place, message, listing(one.role.usages), actual)
    for leaf in cluster.pki.leaves:
        if lacking := [name for name in leaf.usages if not leaf.certificate.allows(name)]:
            message, actual = f"{leaf} lacks the usage {listing(lacking)}", listing(leaf.certificate.usages)
            # Peers dial each other both ways, and one way is enough for a member to limp back into service.
            one_way = leaf.role is pki.ETCD_PEER_CLIENT or len(lacking) < len(leaf.role.usages)
            risk = None if one_way else until_restart(leaf)
            yield Fault(leaf.host, leaf.place, message, listing(leaf.usages), actual, risk=risk)


def served(host: Host, role: pki.Role) -> Certificate | None:
    """The certificate that the host's own port presented."""
    text = {
        pki.API_SERVING: host.evidence.get("apiserver", {}).get("certificate"),
        pki.ETCD_SERVING: lineage.own_answer(host).get("certificate"),
        pki.ETCD_PEER: host.evidence.get("etcd", {}).get("peer_certificate"),
    }.get(role)
    return certs.decode(text) if text else None


@rule(
    "cert-not-reloaded",
    WARNING,
    needs=[needs.certificates, needs.live],
    why="The files look renewed while the process still uses the old certificate, which will expire unnoticed.",
    remedy="Restart the component, on one node at a time.",
    fails="scheduler.conf was renewed today; the scheduler has run for 300 days",
    passes="The scheduler was restarted after the renewal",
)
def not_reloaded(cluster: Cluster) -> Results[StaleProcess]:
    """A port serves a different certificate from the one in its file. The rule also reports a scheduler, controller
    manager or kube-vip that started before its kubeconfig last changed."""
    for leaf in cluster.pki.leaves:
        presented = served(leaf.host, leaf.role)
        by_name = [other.certificate for other in cluster.pki.of(pki.API_SNI, leaf.host)] if presented else []
        if presented and presented not in (leaf.certificate, *by_name):
            expected, actual = (
                f"the one that expires on {timestamp(c.not_after)}" for c in (leaf.certificate, presented)
            )
            message = f"{leaf.role.component or API_SERVER} serves another certificate than the one in this file"
            follows = [Cause("cert-key-mismatch", leaf.host, [leaf.place.file])]
            yield Fault(
                leaf.host,
                leaf.place,
                message,
                expected,
                actual,
                follows=follows,
                about=StaleProcess(leaf.host, leaf.role.component),
            )
    for component in (*ELECTED, "kube-vip"):
        for host, program in cluster.programs(component):
            path = program.file_of("kubeconfig") if component in ELECTED else vips.kube_vips_kubeconfig(host)
            started = host.started(component)
            modified = host.files.get(path).get("modified")
            if started and modified and modified > started + _SLACK_SECONDS:
                changed, since = (timestamp(datetime.fromtimestamp(at, timezone.utc)) for at in (modified, started))
                message = f"{component} has been running since before its kubeconfig changed"
                yield Fault(
                    host,
                    Setting("", path),
                    message,
                    f"started after {changed}",
                    f"started on {since}",
                    about=StaleProcess(host, component),
                )

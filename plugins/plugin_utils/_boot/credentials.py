"""The kubelet's client certificate."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ...module_utils._formats.layouts import K3S, KOPS, OPENSHIFT, RKE2
from ...module_utils._records.boot import FileNote
from .._findings.rule import Cause
from .._model import pki
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.pki import Leaf
from .._model.snapshots import timestamp
from .obstacles import Found, Obstacle, at, wont_restart

NODE = "system:node:"
REMEDY = (
    "On a control-plane node, run `kubeadm kubeconfig user --org system:nodes "
    "--client-name system:node:NODE`. Save the output as /etc/kubernetes/kubelet.conf on this node, move "
    "/var/lib/kubelet/pki/kubelet-client* away, and restart the kubelet. Then point kubelet.conf at the new "
    "kubelet-client-current.pem. `kubeadm certs renew` does not renew this certificate."
)
#: These installers give the kubelet a new one when the host starts.
_RENEWED_AT_BOOT = {
    K3S: "Restart k3s, which issues a new one.",
    RKE2: "Restart RKE2, which issues a new one.",
    KOPS: "Restart kops-configuration.service, or replace the node.",
    OPENSHIFT: "Restart the kubelet, and approve its request: see `oc get csr`.",
}


def remedy(host: Host) -> str:
    return _RENEWED_AT_BOOT.get(host.layout.name, REMEDY)


def is_about_certificate(note: FileNote) -> bool:
    return note["program"] == "kubelet" and note["role"] in ("client-certificate", "client-key")


def can_bootstrap(host: Host) -> bool:
    """Whether it could ask for a new certificate. A bootstrap token lasts a day, so this is no promise."""
    return bool(host.boot.get("kubelet", {}).get("bootstrap")) or host.layout.name in _RENEWED_AT_BOOT


def is_kubelets(leaf: Leaf) -> bool:
    return leaf.role in (pki.KUBECONFIG, pki.OTHER) and leaf.certificate.common_name.startswith(NODE)


def kubeconfigs(host: Host) -> list[str]:
    own = host.boot.get("kubelet", {}).get("kubeconfig") or host.layout.kubelet
    recorded = (path for path, _ in host.files.of_kind("kubeconfig"))
    return [path for path in recorded if path == own or (not own and posixpath.basename(path) == "kubelet.conf")]


def flaws(cluster: Cluster, host: Host) -> Iterator[tuple[str | None, str]]:
    for note in filter(is_about_certificate, host.boot.get("files", [])):
        yield note["path"], note["flaw"]
    for path in kubeconfigs(host):
        record = host.files.get(path)
        for named in (record.get("certificate", {}).get("file"), record.get("key", {}).get("file")):
            if named and host.files.get(named).get("missing"):
                yield named, "does not exist"
    for leaf in filter(is_kubelets, cluster.pki.on(host)):
        # A bundle also has the certificates that the kubelet has replaced.
        if leaf.role is pki.OTHER and not (leaf.place.file or "").endswith("kubelet-client-current.pem"):
            continue
        if cluster.now > leaf.certificate.not_after:
            yield leaf.place.file, f"expired on {timestamp(leaf.certificate.not_after)}"
        elif (leaf.key or {}).get("private_keys", [None])[:1] not in ([None], [leaf.certificate.key]):
            yield leaf.place.file, "does not fit its key"


def invalid(cluster: Cluster, host: Host) -> Found:
    for path, flaw in dict(reversed(list(flaws(cluster, host)))).items():
        yield Obstacle(
            at(path),
            f"the kubelet's client certificate {path} {flaw}",
            "a valid certificate and its key",
            remedy(host),
            None if can_bootstrap(host) else True,
            [Cause(rule, host, [path]) for rule in ("cert-not-valid", "cert-key-mismatch")],
            wont_restart(host, "kubelet"),
        )

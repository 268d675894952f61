"""Before a join: the state of the host itself."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._formats.images import lacking
from ...module_utils._formats.layouts import PKI
from ...module_utils._formats.source import Setting
from ...module_utils._records.files import FileContent
from ...module_utils._records.joining import JoinAnswer
from .._common.words import listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Fault, Results, Unknown, rule
from .._model import candidates, certs
from .._model.apiservers import parse_version
from .._model.cluster import Cluster
from .._model.hosts import Host

_OWN_PAIRS = ("apiserver", "etcd/server", "etcd/peer")
_STATIC_POD = re.compile(r"/(?:kube-apiserver|kube-controller-manager|kube-scheduler|etcd)[:@]")
_PORTS = {10250: "the kubelet", 10257: "the controller manager", 10259: "the scheduler"}
_ETCD_PORTS = dict.fromkeys((*candidates.ETCD_PORTS, 2381), "etcd")


def answers(cluster: Cluster, *, of_members_too: bool = False) -> Iterator[tuple[Host, JoinAnswer]]:
    """The answers of the hosts that are to be nodes. One that gave none is listed as not checked elsewhere."""
    hosts = (host for host in candidates.of(cluster) if of_members_too or not candidates.etcd_join(host))
    return ((host, host.evidence["joining"]) for host in hosts if "joining" in host.evidence)


@rule(
    "join-cert-foreign",
    CRITICAL,
    why='kubeadm keeps an existing certificate. The join then stops with "certificate is valid for …", or worse, adds '
    "an etcd member that its peers refuse.",
    remedy="Move the certificate and its key away. Copy only the three CAs and the service-account key from other "
    "nodes.",
    fails="cp4:/etc/kubernetes/pki/etcd/peer.crt, copied from cp1",
    passes="cp4:/etc/kubernetes/pki/etcd/ca.crt, copied from cp1",
)
def cert_foreign(cluster: Cluster) -> Results:
    """The host already has an API server or etcd certificate that does not cover its own address."""
    for host, answer in answers(cluster, of_members_too=True):
        wanted = list(filter(None, [candidates.address(cluster, host)])) or sorted(host.addresses)
        paths = [f"{PKI}/{stem}.crt" for stem in _OWN_PAIRS]
        if member := candidates.etcd_join(host):
            wanted += sorted(host.names)  # its peer URL may be by name
            paths = member["certificates"]
        for path in paths:
            texts = answer["files"][path].get("certificates") if path in answer["files"] else None
            certificate = certs.decode(texts[0]) if texts else None
            if certificate and not any(map(certificate.covers, wanted)):
                owner = next((o for o in map(cluster.directory.find, certificate.names) if o and o is not host), None)
                message = f"this certificate was issued for {owner or 'another node'}"
                yield Fault(host, Setting("", path), message, listing(wanted), listing(certificate.names, 12))


def _keys(record: FileContent) -> set[str]:
    """Whatever in a file has to be the same on every node, without being a secret itself."""
    certified = [certificate.key for certificate in certs.decode_all(record.get("certificates", []))]
    encrypting = [key["digest"] for group in record.get("groups", []) for key in group["keys"]]
    return set(filter(None, [*certified, *record.get("public_keys", []), *record.get("private_keys", []), *encrypting]))


@rule(
    "join-key-differs",
    CRITICAL,
    why="The new API server would not be trusted, would refuse the others' tokens, or could not read their Secrets.",
    remedy="Move the file away, and copy the cluster's own file to the host. `kubeadm init phase upload-certs` "
    "provides the CAs and the service-account key.",
    fails="cp4 has the ca.crt of an earlier cluster",
    passes="cp4 has no ca.crt yet",
)
def key_differs(cluster: Cluster) -> Results:
    """A CA, the service-account key or an encryption key on the host is not the cluster's. Before there is a cluster,
    the hosts are compared with each other."""
    sources = [(host, host.files.records) for host in candidates.models(cluster)]
    sources = sources or [(host, answer["files"]) for host, answer in answers(cluster)]
    for host, answer in answers(cluster):
        for path, record in answer["files"].items():
            stem = path.rpartition(".")[0]
            if record["kind"] != "encryption" and stem.removeprefix(f"{PKI}/") not in candidates.SHARED:
                continue
            names = [path, f"{stem}.crt", f"{stem}.pub"]
            known = [
                (at, keys)
                for at, files in sources
                if (keys := set().union(*(_keys(files[n]) for n in names if n in files)))
            ]
            if (own := _keys(record)) and known:
                at, keys = known[0]
                if not (keys <= own if record["kind"] == "encryption" else keys & own):
                    yield Fault(
                        host, Setting("", path), f"this is not the key that {at} has", "the same key", "another"
                    )


@rule(
    "join-file-missing",
    CRITICAL,
    why="kubeadm gives the new API server the same flags, but does not copy the files that they name. The API server "
    "would not start.",
    remedy="Copy the file from a control-plane node.",
    fails="--encryption-provider-config=/etc/kubernetes/pki/encryption.yaml, which cp4 lacks",
    passes="The file is on cp4 too",
)
def file_missing(cluster: Cluster) -> Results:
    """The host lacks a file that the cluster's API servers are started with, and that kubeadm does not provide."""
    for host, answer in answers(cluster):
        for path, (flag, _) in candidates.own_files(cluster).items():
            if path in answer["files"] and answer["files"][path].get("missing"):
                yield Fault(host, Setting("", path), f"--{flag} names a file that is not there", "the file", "none")


@rule(
    "join-image-missing",
    CRITICAL,
    why="The member is added to etcd before its pod starts. If the pull then fails or is slow, the join times out "
    "and leaves that member behind.",
    remedy="Pull the image before the join, with `kubeadm config images pull` or `crictl pull`.",
    fails="registry.k8s.io/etcd:3.5.16-0 is not on cp4",
    passes="Every image of the control plane's static pods is on cp4",
)
def image_missing(cluster: Cluster) -> Results:
    """An image of the control plane's static pods has not been pulled."""
    for host, answer in answers(cluster):
        listed = [name for name in answer["needs"].get("names", []) if _STATIC_POD.search(name)]
        needed, present = candidates.images(cluster) or listed, answer["images"].get("names")
        if not needed or present is None:
            reason = (answer["images"] if needed else answer["needs"]).get("error")
            yield Unknown(
                host, reason or f"{'neither crictl nor ctr is' if needed else 'kubeadm is not'} installed", True
            )
        elif absent := lacking(needed, present):
            yield Fault(host, None, f"{listing(absent)} has not been pulled", "every image", f"{len(absent)} missing")


@rule(
    "join-leftovers",
    CRITICAL,
    why="Old etcd data belongs to another member, and old manifests start before the node has joined.",
    remedy="Make sure that the host is not a member of a cluster that you still need. Then run `kubeadm reset` on the "
    "host, or move these files away.",
    fails="cp4:/var/lib/etcd/member, from an earlier try",
    passes="cp4:/var/lib/etcd, which is empty",
)
def leftovers(cluster: Cluster) -> Results:
    """The host has etcd data, control-plane manifests or a kubelet.conf from an earlier installation."""
    for host, answer in answers(cluster, of_members_too=True):
        member = candidates.etcd_join(host)
        for path in (path for path in answer["leftovers"] if not member or path == member["data"]):
            yield Fault(host, Setting("", path), "this is left from an earlier node", "nothing there", "it exists")


@rule(
    "join-port-in-use",
    CRITICAL,
    why="The component that needs the port would not start.",
    remedy="Find the process with `ss -ltnp`, and free the port. A load balancer on a control-plane node needs its "
    "own port.",
    fails="HAProxy listens on *:6443 on cp4",
    passes="HAProxy listens on *:8443 on cp4",
)
def port_in_use(cluster: Cluster) -> Results:
    """Something listens on a port of the API server, etcd, the kubelet, the scheduler or the controller manager."""
    for host, answer in answers(cluster, of_members_too=True):
        ports = {candidates.api_port(cluster, host): "the API server", **_PORTS}
        ports.update(_ETCD_PORTS if candidates.is_stacked(cluster) else {})
        if (member := candidates.etcd_join(host)) and member["ports"]:
            ports = {port: "etcd" for port in member["ports"] if port}
        for port, user in ports.items():
            if port in answer["listening"]:
                yield Fault(host, None, f"port {port}, which {user} needs, is in use", "a free port", "a listener")


@rule(
    "join-version-skew",
    CRITICAL,
    WARNING,
    why="kubeadm writes manifests for its own minor version, and a kubelet must not be newer than the API servers.",
    remedy="Install kubeadm and the kubelet in the cluster's version.",
    fails="kubeadm 1.32 for a cluster of 1.34",
    passes="kubeadm 1.34.1 for a cluster of 1.34.3",
)
def version_skew(cluster: Cluster) -> Results:
    """kubeadm or the kubelet is not installed, or its version does not fit the cluster. kubeadm must have the cluster's
    minor version or the next one. The kubelet must not be newer than the cluster, or more than three minor versions
    behind the cluster or kubeadm. Any other difference in the minor version is a warning."""
    running = [api.version for api in cluster.apiservers.values() if api.version]
    given = [parse_version(answer["versions"]["kubeadm"]) for _, answer in answers(cluster)]
    wanted = min(running or filter(None, given), default=None)
    for host, answer in answers(cluster):
        kubeadm = parse_version(answer["versions"]["kubeadm"])
        lead = max(kubeadm[1] - wanted[1], 0) if kubeadm and wanted else 0
        for name, allowed in (("kubeadm", range(2)), ("kubelet", range(lead - 3, 1))):
            version = parse_version(answer["versions"][name])
            if not version or not wanted:
                yield Fault(host, None, f"{name} is not installed, or does not run", name, "none")
            elif ahead := version[1] - wanted[1]:
                message = f"{name} is {answer['versions'][name]}, and the cluster 1.{wanted[1]}"
                yield Fault(
                    host, None, message, f"1.{wanted[1]}", f"1.{version[1]}", WARNING if ahead in allowed else CRITICAL
                )

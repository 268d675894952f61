"""What to do about a diagnosis, in the words of the log's platform, and with the names that its lines have."""

from __future__ import annotations

import re

from ...module_utils._formats.layouts import K3S, OPENSHIFT, RKE2
from .._platforms import remedies
from .._rules import catalog
from .sightings import Sighting
from .signatures.signature import Signature

#: Where the rule's own remedy speaks of its finding, or names no playbook.
_BY_RULE = {
    "api-not-ready": "Read the end of that API server's log in /var/log/pods. The playbook `audit` reads it for you.",
    "cert-not-valid": "Renew the certificate with the playbook `remediate` and `quorate_allow_restarts`. To do it by "
    "hand, run `kubeadm certs renew all` on each node, and restart the node's static pods.",
    "cert-copied": "Give the node certificates of its own. The playbook `remediate` does that.",
    "cert-san-missing": "Issue the certificate again with that name. The playbook `remediate` does that.",
    "etcd-alarm": "Compact, defragment one member at a time, and disarm the alarm. The playbook `remediate` does that.",
    "etcd-member-stale": "Remove that member with the playbook `replace_node`, or `etcdctl member remove`.",
    "etcd-member-unhealthy": "Read that member's own log, or give it to the playbook `analyze`. If the member's host "
    "or data is permanently lost, run the playbook `replace_node`.",
    "etcd-no-quorum": "Bring the missing members back. If they are permanently lost, run the playbook "
    "`recover_quorum`.",
    "host-will-not-return": "Fix the problem that the log line names, in a way that survives a reboot.",
}
_BY_REMEDIATE = ("lb-check-", "lb-idle-timeout", "lb-dead-sessions", "lb-proxy-protocol", "vip-cannot-move")
_REJOIN = (
    "Stop {program}, delete its Node, move /var/lib/rancher/{program}/server/db aside, and start it with `server:`."
)
_OF_RANCHER = {
    "api-not-ready": "Read the journal of {program} on that server from the time it started, or give that journal to "
    "the playbook `analyze`.",
    "api-file-missing": "Put {detail} on every server, or correct `kube-apiserver-arg`.",
    "cert-san-missing": "Add {detail} to `tls-san` in /etc/rancher/{program}/config.yaml on every server, and restart "
    "each in turn.",
    "cert-untrusted": "Copy /etc/rancher/{program}/{program}.yaml again. If the node belonged to an earlier cluster, "
    "uninstall {program} and join the node again.",
    "etcd-alarm": "Raise `quota-backend-bytes` under `etcd-arg`, and restart each server. That also defragments it.",
    "etcd-data-damaged": f"If the other servers work: {_REJOIN} If not, restore a snapshot with "
    "`{program} server --cluster-reset --cluster-reset-restore-path=FILE`.",
    "etcd-member-unhealthy": "Read the journal of {program} on that server, or give it to the playbook `analyze`. If "
    "the server is permanently lost, delete its Node.",
    "etcd-split-cluster": _REJOIN,
    "flag-rejected": "Take {detail} out of /etc/rancher/{program}/config.yaml, where it is under a key such as "
    "`kube-apiserver-arg` or `kubelet-arg`.",
    "host-address-changed": "Give the host its old address back, or correct `node-ip` and `advertise-address`.",
    "host-image-missing": "Make the registry of {detail} reachable in /etc/rancher/{program}/registries.yaml, or put "
    "the release's archive into /var/lib/rancher/{program}/agent/images.",
    "host-proxy-env": "Add the nodes' network to NO_PROXY in the environment file of the unit of {program}.",
    "join-name-taken": "Delete the old Node with kubectl, or give this host its own `node-name`.",
    "kubelet-cert-invalid": "Restart {program} on that node, which renews its certificates.",
}
_OF_OPENSHIFT = {
    "endpoint-dns": "Make {detail} resolve to the load balancer, from the installer's host and from every node. Both "
    "api and api-int need a record.",
    "kubelet-cert-invalid": "Approve the node's pending requests with `oc adm certificate approve`.",
    "kubelet-csr-pending": "Approve the pending requests with `oc adm certificate approve`. Then approve the new "
    "requests that follow.",
}
_BY_PLATFORM = {K3S: _OF_RANCHER, RKE2: _OF_RANCHER, OPENSHIFT: _OF_OPENSHIFT}
#: A remedy may be pasted into a shell, so nothing else from a log goes into one.
_PLAIN_WORD = re.compile(r"[\w./\[][\w./:@\[\]-]*", re.ASCII)


class Advisor:
    def __init__(self, signature: Signature, seen: list[Sighting], platform: str) -> None:
        self._signature = signature
        self._platform = next(filter(None, (one.log.summary.get("platform") for one in seen)), platform)
        newest = max(seen, key=lambda one: (not one.stopped, one.count))
        self._words = {
            "address": _plain(newest.address) or "that address",
            "detail": _plain(newest.detail) or "what the line names",
            "program": "rke2" if self._platform == RKE2 else "k3s",
        }

    def for_the_line(self) -> str | None:
        """Of a signature that has no candidates."""
        return None if self._signature.candidates else self._filled(self._signature.remedy) or None

    def for_candidate(self, rule: str) -> str:
        signature = self._signature
        own = signature.remedy if rule == next(iter(signature.candidates), None) else ""
        if own and signature.of_rancher:
            return self._filled(own)
        owned = _BY_PLATFORM.get(self._platform, {}).get(rule) or remedies.find(self._platform, rule)
        if text := owned or own or _BY_RULE.get(rule):
            return self._filled(text)
        fixed = " The playbook `remediate` does that." if rule.startswith(_BY_REMEDIATE) else ""
        return catalog.RULES[rule].remedy + fixed

    def reworded(self, sign: str) -> str:
        """What would show a candidate, with the platform's own command."""
        if self._platform not in (K3S, RKE2):
            return sign
        return sign.replace("kubeadm certs check-expiration", self._filled("{program} certificate check"))

    def _filled(self, text: str) -> str:
        return re.sub(r"\{(address|detail|program)\}", lambda field: self._words[field[1]], text)


def _plain(word: str | None) -> str | None:
    return word if word and _PLAIN_WORD.fullmatch(word) else None

"""Before a join: what kubeadm itself would stop at."""

from __future__ import annotations

import ipaddress
from contextlib import suppress

from ...module_utils._formats import flag_files, proxy_env
from ...module_utils._formats.addresses import Target, parse_target
from ...module_utils._formats.layouts import PKI
from ...module_utils._formats.redaction import MASK
from ...module_utils._records.joining import JoinAnswer
from .._common.words import listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Fault, Results, Unknown, rule
from .._model import candidates
from .._model.cluster import Cluster
from .join_host import answers

#: kubeadm's checks that a rule of our own reports, in plainer words.
_REPORTED_ELSEWHERE = ("Port-", "FileAvailable-", "KubeletVersion")
_REMEDIES = {
    "DirAvailable-": "Empty the folder. If it is a volume that holds only lost+found, remove lost+found, or add "
    "{name} to nodeRegistration.ignorePreflightErrors in quorate_join_configuration.",
    "FileContent--proc-sys-": "Set the value with sysctl. Also set it in /etc/sysctl.d, so that it survives a reboot.",
    "multiple CRI endpoints": "Stop the runtime that is not used, or name the socket in nodeRegistration.criSocket of "
    "quorate_join_configuration.",
}
#: By CA, the certificates that kubeadm has it sign on a new node.
_LEAVES = {
    "ca": ("apiserver", "apiserver-kubelet-client"),
    "front-proxy-ca": ("front-proxy-client",),
    "etcd/ca": ("etcd/server", "etcd/peer", "etcd/healthcheck-client", "apiserver-etcd-client"),
}


@rule(
    "join-kubeadm-refuses",
    CRITICAL,
    why="`kubeadm join` runs the same check and stops. When you replace a node, the old node would already be removed "
    "at that point.",
    remedy="Fix the problem that the message names. To join anyway, add the check's name to "
    "nodeRegistration.ignorePreflightErrors in quorate_join_configuration.",
    fails="net.ipv4.ip_forward is 0; or /var/lib/etcd holds lost+found; or containerd and CRI-O both run",
    passes="The check is named in ignorePreflightErrors",
)
def kubeadm_refuses(cluster: Cluster) -> Results:
    """The host's own kubeadm fails one of its preflight checks."""
    for host, answer in answers(cluster):
        if error := answer.get("kubeadm", {}).get("error"):
            yield Unknown(host, error, incomplete=True)
        for name, message in answer.get("kubeadm", {}).get("refusals", {}).items():
            if not _is_reported_elsewhere(name, answer):
                remedy = next((text for key, text in _REMEDIES.items() if key in f"{name} {message}"), None)
                said = f"kubeadm's check {name} fails: {message}" if name else f"kubeadm refuses this host: {message}"
                yield Fault(
                    host, None, said, "no refusal", name or "an error", remedy=remedy and remedy.format(name=name)
                )


def _is_reported_elsewhere(name: str, answer: JoinAnswer) -> bool:
    """Whether one of our own rules reports this check of kubeadm.

    Old data is a leftover, and a replacement moves it aside. lost+found would still be there afterwards.
    """
    if name.startswith("DirAvailable-"):
        return not answer["lost_and_found"]
    return name.startswith(_REPORTED_ELSEWHERE)


@rule(
    "join-discovery-closed",
    CRITICAL,
    why="With only a token, kubeadm has to read the ConfigMap cluster-info anonymously. It tries for five minutes.",
    remedy="Join with `--discovery-file`, as the playbook `replace_node` does. Set `discovery.file` in "
    "quorate_join_configuration to that file.",
    fails="--anonymous-auth=false on every API server",
    passes="The same, and a join with a discovery file",
)
def discovery_closed(cluster: Cluster) -> Results:
    """The join uses token discovery, but no API server gives cluster-info to an anonymous client."""
    for host, answer in answers(cluster):
        if (outcome := answer.get("cluster_info", {})).get("status") in (401, 403):
            yield Fault(host, None, "cluster-info cannot be read anonymously", "HTTP 200", outcome["detail"])


@rule(
    "join-ca-external",
    CRITICAL,
    why="kubeadm issues the new node's certificates itself, and stops if it has no CA key to sign them with.",
    remedy="Have the CA sign the host's certificates and kubeconfigs first (`kubeadm certs generate-csr`), and put "
    "them in place. Or put the CA's key on one control-plane node for the join.",
    fails="No node has /etc/kubernetes/pki/ca.key, and cp4 has no apiserver.crt",
    passes="cp4 has been given its certificates",
)
def ca_external(cluster: Cluster) -> Results:
    """Neither the host nor any control-plane node has a CA's key, and the host lacks a certificate of that CA."""
    models = candidates.models(cluster)
    for host, answer in answers(cluster):
        # An older snapshot has no proxy_env, and may not tell whether the keys are there.
        if models and "proxy_env" in answer:
            for ca, leaves in _LEAVES.items():
                if ca == "etcd/ca" and not candidates.is_stacked(cluster):
                    continue
                has_key = any(candidates.has_key(model, ca) for model in models)
                has_key |= any(key in answer["files"] for key in flag_files.key_beside(f"{PKI}/{ca}.crt"))
                lacking = [f"{leaf}.crt" for leaf in leaves if f"{PKI}/{leaf}.crt" not in answer["files"]]
                if lacking and not has_key:
                    message = f"no node has {ca}.key, and this host lacks {listing(lacking, 4)}"
                    yield Fault(host, None, message, "the key, or the certificates", "neither")


@rule(
    "join-proxy-env",
    CRITICAL,
    WARNING,
    why="kubeadm sends its own calls through the proxy, and copies the variables into the new node's static pods.",
    remedy="Add the endpoint and the networks of the nodes, Services and pods to NO_PROXY, or join without the proxy "
    "variables. If the proxy does forward these calls, waive this finding.",
    fails="HTTPS_PROXY in /etc/environment, and NO_PROXY=localhost",
    passes="NO_PROXY=10.0.0.0/8",
)
def proxied(cluster: Cluster) -> Results:
    """In the environment that Ansible gets on the host, cluster traffic goes through an HTTP proxy. The finding is
    critical for the endpoint, the host's own API server and external etcd. It is a warning for Services and pods."""
    for host, answer in answers(cluster):
        env = answer.get("proxy_env", {})
        if MASK in env.get("NO_PROXY", ""):
            yield Unknown(host, "what NO_PROXY exempts is not known")
            continue
        vital = [*candidates.endpoints(cluster), Target(candidates.address(cluster, host) or "127.0.0.1", 6443)]
        vital += [parse_target(url.value) for config in cluster.kubeadm[:1] for url in config.external_etcd]
        for targets, severity in ((vital, CRITICAL), (_in_networks(cluster), WARNING)):
            if calls := [target.host for target in targets if proxy_env.proxy_for(env, target)]:
                message = f"calls to {listing(calls, 4)} would go through an HTTP proxy"
                yield Fault(host, None, message, f"NO_PROXY with {listing(calls, 4)}", "no such entry", severity)
                break


def _in_networks(cluster: Cluster) -> list[Target]:
    """One address in each of the networks of Services and pods."""
    found = []
    for spelling in ",".join(candidates.networks(cluster).values()).split(","):
        with suppress(ValueError, IndexError):
            found.append(Target(str(ipaddress.ip_network(spelling.strip(), strict=False)[1]), 443))
    return found

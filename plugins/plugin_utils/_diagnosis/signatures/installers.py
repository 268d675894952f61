"""Why kubeadm, k3s or RKE2 did not set up, join or upgrade a node."""

from __future__ import annotations

from . import signs
from .signature import Depth, Signature

SIGNATURES = (
    Signature(
        "preflight-refused",
        Depth.CAUSE,
        "[preflight] Some fatal errors occurred",
        "kubeadm's preflight checks failed on this host. kubeadm changed nothing.",
        {"join-kubeadm-refuses": "the check still fails"},
        fatal=True,
        remedy="Fix the problem that the check reports ({detail}). The playbook `preflight` runs these checks, and "
        "more, before a join.",
    ),
    Signature(
        "upgrade-refused",
        Depth.CAUSE,
        "there are NotReady control-planes in the cluster",
        "kubeadm does not upgrade a cluster with a node that is not ready.",
        {"node-not-ready": "`kubectl get nodes` shows a node as NotReady"},
        fatal=True,
        remedy="Bring that node back. If it is permanently lost, remove it with the playbook `replace_node`.",
    ),
    Signature(
        "no-stable-endpoint",
        Depth.CAUSE,
        "a cluster that doesn't have a stable controlPlaneEndpoint address",
        "The cluster was set up for one control-plane node.",
        {"endpoint-not-shared": "kubeadm-config has no `controlPlaneEndpoint`"},
        fatal=True,
    ),
    Signature(
        "shared-keys-missing",
        Depth.CAUSE,
        "failure loading certificate for CA, or error downloading certs",
        "The joining host lacks the cluster's CAs and its service-account key.",
        {"join-file-missing": "the join had no `--certificate-key`, or one that is over two hours old"},
        fatal=True,
        remedy="On a control-plane node, run `kubeadm init phase upload-certs --upload-certs`, and join with the key "
        "that it prints. The playbook `replace_node` does all of it.",
    ),
    Signature(
        "join-token-refused",
        Depth.CAUSE,
        "could not find a JWS signature for token ID",
        "The cluster does not know the join token. A token lasts 24 hours.",
        {
            "join-discovery-closed": "`kubeadm token list` does not show the token",
            "leader-no-standby": "the token is listed, but no controller manager runs to sign it",
        },
        elusive=("join-discovery-closed",),
        remedy="Run `kubeadm token create --print-join-command` on a control-plane node.",
    ),
    Signature(
        "other-cluster-ca",
        Depth.CAUSE,
        "none of the public keys are pinned, or token CA hash does not match",
        "The join's token or CA hash does not match the CA that the endpoint presents.",
        {"join-key-differs": "the cluster has been reinstalled since, or the endpoint leads to two clusters"},
        fatal=True,
        remedy="Take the token and the hash again from a node of this cluster.",
    ),
    Signature(
        "name-taken",
        Depth.CAUSE,
        "already exists in the cluster, or duplicate node name found",
        "A Node or an etcd member has the joining host's name or address.",
        {"join-name-taken": "the host was installed again, or two hosts have one name"},
        leads_to=Depth.ETCD,
    ),
    Signature(
        "version-refused",
        Depth.CAUSE,
        "this version of kubeadm only supports",
        "kubeadm's version does not fit the version of the cluster, the kubelet or the configuration file.",
        {"join-version-skew": "`kubeadm version` is more than one minor version from the cluster's"},
        fatal=True,
        remedy="Install kubeadm in the cluster's version, or in the next minor version for an upgrade. Convert an old "
        "configuration file with `kubeadm config migrate`.",
    ),
    Signature(
        "server-token-differs",
        Depth.CAUSE,
        "bootstrap data already found and encrypted with different token",
        "This server's token is not the one that the datastore was set up with.",
        {"join-key-differs": "`token` differs between the servers, or is not set on this one"},
        of_rancher=True,
        fatal=True,
        leads_to=Depth.ETCD,
        remedy="Set `token` to the content of /var/lib/rancher/{program}/server/token of the first server. A backup "
        "needs that token too.",
    ),
    Signature(
        "token-refused",
        Depth.CAUSE,
        "failed to retrieve configuration from server: not authorized",
        "The server refuses the joining host's token.",
        {"join-key-differs": "`token` is not that of this cluster"},
        of_rancher=True,
        remedy="Set `token` to the content of /var/lib/rancher/{program}/server/token of a server.",
    ),
    Signature(
        "server-files-newer",
        Depth.CAUSE,
        "newer than datastore and could cause a cluster outage",
        "Keys or credentials on this server's disk differ from the datastore's.",
        {"cert-ca-differs": "they were edited, or the datastore was restored"},
        of_rancher=True,
        fatal=True,
        leads_to=Depth.ETCD,
        remedy="Move the files that the line names aside, and restart {program}. It writes them again from the "
        "datastore.",
    ),
    Signature(
        "server-flags-differ",
        Depth.CAUSE,
        "critical configuration value mismatch",
        "A joining server's settings differ from the others'.",
        {"api-flags-differ": "its networks, its domain or a `disable-` setting differ"},
        of_rancher=True,
        fatal=True,
        leads_to=Depth.ETCD,
        remedy="Use the same values for these settings in /etc/rancher/{program}/config.yaml on every server.",
    ),
    Signature(
        "cluster-reset-left",
        Depth.CAUSE,
        "please remove the cluster-reset flag",
        "The cluster reset has finished, but the server still has the `cluster-reset` setting.",
        {"etcd-force-new-cluster": "`cluster-reset` is in its configuration or its unit"},
        of_rancher=True,
        fatal=True,
        leads_to=Depth.ETCD,
        remedy="Start {program} without `cluster-reset`.",
    ),
    Signature(
        "server-not-a-member",
        Depth.CAUSE,
        "this server is not a member of the etcd cluster",
        "The address that etcd has stored for this server differs from the server's current address.",
        {"host-address-changed": "the line's `Found` has its old address"},
        of_rancher=True,
        leads_to=Depth.ETCD,
        remedy="Give the host its old address back, and set `node-ip`. To keep the new address, join the server "
        "again. If it is the only server, run `{program} server --cluster-reset` instead.",
    ),
    Signature(
        "node-password-refused",
        Depth.CAUSE,
        "Node password rejected, duplicate hostname",
        "A node has the same name as another node, or has lost /etc/rancher/node/password.",
        {"join-name-taken": "the host was installed again, or two hosts have one name"},
        of_rancher=True,
        remedy="Give each host its own `node-name`. For a host that was installed again, delete its Node and the "
        "Secret NAME.node-password.{program} in kube-system.",
    ),
    Signature(
        "etcd-join-refused",
        Depth.ETCD,
        "etcd cluster join failed, or not enough started members",
        "etcd did not add a member. etcd adds one member at a time, and only while all other members work.",
        {"join-etcd-unfit": "several hosts join at once, or a member is down or has never started"},
        remedy="Join one host at a time. First remove a member that is gone, or that never started.",
    ),
    Signature(
        "member-list-unanswered",
        Depth.ETCD,
        "Failed to get etcd MemberList",
        "A joining server asked for etcd's members, and the server that it reached has no working etcd.",
        {
            "join-lb-premature": "`server` is a load balancer that sends the request back to this server, or to "
            "another server that has not joined",
            "etcd-no-quorum": signs.NO_QUORUM,
        },
        of_rancher=True,
        remedy="Add a server to the load balancer only after it has joined, and join one at a time.",
    ),
    Signature(
        "upgrade-stalled",
        Depth.CONSEQUENCE,
        "static Pod hash did not change, or couldn't upgrade control plane",
        "kubeadm wrote a new manifest, did not see its pod run, and put the old one back.",
        {
            "manifest-shadowed": "the manifests folder holds a copy of that file",
            "api-not-ready": "the new container exits; its log under /var/log/pods says why",
            "host-image-missing": "`crictl images` lacks the new image",
        },
        fatal=True,
    ),
    Signature(
        "kubelet-not-healthy",
        Depth.CONSEQUENCE,
        "It seems like the kubelet isn't running or healthy",
        "The kubelet exits at its start. `journalctl -u kubelet` has the reason, so analyze that log too.",
        {
            "host-cgroup-driver": "it says that the cgroup drivers differ",
            "host-will-not-return": "it says that swap is on",
            "flag-rejected": "it names a flag",
        },
    ),
    Signature(
        "control-plane-did-not-start",
        Depth.CONSEQUENCE,
        "couldn't initialize a Kubernetes cluster",
        "kubeadm gave up waiting for the API. Analyze the kubelet's journal too, and check `crictl ps -a`.",
        {
            "endpoint-unreachable": "the API server runs, and `controlPlaneEndpoint` does not lead to it",
            "host-cgroup-driver": "its containers are stopped again and again",
            "host-image-missing": "there is no container, as the sandbox image cannot be pulled",
        },
    ),
    Signature(
        "server-waits",
        Depth.CONSEQUENCE,
        "Waiting for etcd server to become available",
        "The server waits for its etcd or its API server. A wait of more than five minutes is a fault. In that case, "
        "analyze the logs under /var/log/pods too.",
    ),
    Signature("server-up", Depth.ROUTINE, "is up and running", "k3s or RKE2 has started."),
)

"""What it means when a client gets no answer from the API, or a refusal; and lines that tell only an effect."""

from __future__ import annotations

from . import signs
from .signature import Depth, Signature

SIGNATURES = (
    Signature(
        "webhook-fails",
        Depth.CLIENT,
        "failed calling webhook",
        "An admission webhook does not answer, and the API refuses the writes that it matches.",
        {"api-webhook-blocks": "its pods do not run, or the API server cannot reach them"},
        remedy="Bring {detail} back, or delete its ValidatingWebhookConfiguration or MutatingWebhookConfiguration "
        "for now. Then leave kube-system out of it with a `namespaceSelector`.",
    ),
    Signature(
        "unauthorized",
        Depth.CLIENT,
        "Unauthorized, or You must be logged in to the server",
        "The API server does not accept the client's certificate or token.",
        {
            "cert-not-valid": "the kubeconfig's certificate has expired, or is a copy from before a renewal",
            "kubelet-cert-invalid": "the client is a kubelet",
            "key-service-account-differs": "the client is a pod, and only some API servers refuse it",
        },
        elusive=("cert-not-valid",),
        remedy="Renew the certificates with the playbook `remediate`, or `kubeadm certs renew all`. Then copy "
        "admin.conf to ~/.kube/config again.",
    ),
    Signature(
        "anonymous",
        Depth.CLIENT,
        'User "system:anonymous" cannot',
        "A request reached the API server without credentials.",
        {
            "kubelet-csr-pending": "the client is a kubelet, and `kubectl get csr` shows requests as Pending",
            "kubelet-cert-invalid": "the client is a kubelet, and its client certificate has expired",
            "lb-not-passthrough": "the load balancer ends TLS, so that no client's certificate arrives",
            "join-discovery-closed": "it is a join that asks for cluster-info",
        },
    ),
    Signature(
        "admin-forbidden",
        Depth.CLIENT,
        'User "kubernetes-admin" cannot',
        "The API server accepts admin.conf, but gives it no rights. From Kubernetes 1.29, its rights come from a "
        "ClusterRoleBinding.",
        {"api-rejects-clients": "the ClusterRoleBinding kubeadm:cluster-admins is missing"},
    ),
    Signature(
        "no-kubeconfig",
        Depth.CLIENT,
        "The connection to the server localhost:8080 was refused",
        "kubectl has found no kubeconfig. That says nothing about the cluster.",
        remedy="Set KUBECONFIG to /etc/kubernetes/admin.conf on a control-plane node, or copy that to ~/.kube/config.",
    ),
    Signature(
        "unexpected-eof",
        Depth.CLIENT,
        "unexpected EOF",
        "A connection to the API was cut in the middle of a join or a watch.",
        {
            "lb-idle-timeout": "the error comes after the same number of seconds each time, and only through the load "
            "balancer",
            "cert-copied": "etcd logs `does not match any of DNSNames` as the node joins",
            "etcd-member-unhealthy": signs.UNHEALTHY,
        },
    ),
    Signature(
        "connection-lost",
        Depth.CLIENT,
        "http2: client connection lost",
        "An open connection to the API stopped responding, and the client closed it.",
        {
            "lb-dead-sessions": "an API server's host, or the VIP's holder, was lost just before",
            "lb-idle-timeout": "it comes at regular times",
        },
    ),
    Signature(
        "service-unreachable",
        Depth.CLIENT,
        "dial tcp 10.96.0.1:443: i/o timeout",
        "A pod does not reach the API through the `kubernetes` Service.",
        {
            "node-proxy-down": "kube-proxy does not run on that node, or a firewall drops the pods' traffic",
            "api-stale-endpoints": "`kubectl get endpoints kubernetes` lists an address that the node cannot reach",
        },
        elusive=("node-proxy-down",),
        explained_by=("api-not-ready", "endpoint-unreachable"),
    ),
    Signature(
        "endpoint-no-route",
        Depth.CLIENT,
        "no route to host, to the API",
        "No host has the API's address, or a firewall rejects the connection.",
        {
            "endpoint-unreachable": "the address answers `ping`, and firewalld closes the port",
            "vip-holders": "it is a VIP, and `ip address` shows it on no host",
            "host-address-changed": signs.MOVED,
        },
        explained_by=("host-down", "lb-standby-unreachable"),
        remedy="Open {address} in the firewall of the host that has this address. If no host has the address, bring "
        "back the missing host or the VIP.",
    ),
    Signature(
        "lease-timeout",
        Depth.CLIENT,
        "error retrieving resource lock: context deadline exceeded",
        "A leader's write to its lease took too long. The leader exits if this continues.",
        {
            "etcd-disk-slow": "etcd logs `slow fdatasync` or `took too long` at that time",
            "etcd-no-quorum": signs.NO_QUORUM,
            "lb-dead-sessions": "it goes through a load balancer, and an API server's host was lost just before",
        },
    ),
    Signature(
        "endpoint-timeout",
        Depth.CLIENT,
        "i/o timeout, to the API",
        "Packets to the API's address get no answer at all. If the program were only stopped, the connection would be "
        "refused instead.",
        {
            "endpoint-unreachable": "a firewall or a security group drops them, or the host is off",
            "aws-hairpin": "the address is an internal load balancer, and the client is one of its backends",
            "host-address-changed": signs.MOVED,
        },
        explained_by=("host-down", "vip-holders", "lb-standby-unreachable", "leader-cannot-reach-api"),
        remedy="Open {address} to this host in each firewall and security group on the way.",
    ),
    Signature(
        "request-timeout",
        Depth.CLIENT,
        "Client.Timeout exceeded while awaiting headers",
        "A request to the API hung until the client gave up.",
        {
            "lb-dead-sessions": "it goes through a proxy, and an API server's host was lost just before",
            "endpoint-unreachable": "a new connection, as with `curl -k`, hangs too",
            "etcd-disk-slow": "the API server logs that etcd times out",
        },
    ),
    Signature(
        "endpoint-failing",
        Depth.CLIENT,
        "EOF or TLS handshake timeout, from the API",
        "Something accepts the connection but does not answer. It is either a proxy with no backend, or an API server "
        "that is stuck.",
        {
            "api-not-ready": signs.NOT_READY,
            "lb-check-rejected": "the API servers are ready, and the load balancer logs `Layer7 wrong status`",
            "lb-maxconn": "the API servers are ready, and the load balancer's sessions are at their limit",
        },
        explained_by=("endpoint-unreachable", "lb-standby-unreachable", "leader-cannot-reach-api"),
    ),
    Signature(
        "endpoint-refused",
        Depth.CLIENT,
        "connection refused, by the API",
        "The host is up, but nothing listens on the API's port. This is only a symptom. The cause is in the log of "
        "the program that should listen there.",
        {
            "api-not-ready": "it is an API server's address; `crictl ps -a` shows its container, or etcd's, as exited",
            "lb-not-running": "it is a load balancer's address",
        },
        explained_by=("endpoint-unreachable", "lb-standby-unreachable", "leader-cannot-reach-api"),
        remedy="Read the end of the API server's and etcd's logs in /var/log/pods on the host of {address}. If there "
        "is no container, read `journalctl -u kubelet`. You can also give these logs to the playbook `analyze`.",
    ),
    Signature(
        "node-not-found",
        Depth.CONSEQUENCE,
        'node "…" not found',
        "The kubelet has no answer from the API yet. The kubelet logs this at every start, and for as long as the API "
        "is unreachable.",
        explained_by=("node-not-ready",),
        local=True,
    ),
    Signature(
        "lease-lost",
        Depth.CONSEQUENCE,
        "leaderelection lost",
        "A component could not renew its lease through the API, and exits so that a standby can take over.",
        explained_by=("api-webhook-blocks", "api-writes-fail", "api-rights-missing", "leader-cannot-reach-api"),
    ),
    Signature(
        "probe-failed",
        Depth.CONSEQUENCE,
        "Probe failed",
        "A control-plane container failed the kubelet's probe. Its own log has the reason.",
        remedy="Read the end of the program's own log, in /var/log/pods or with `journalctl -u`. You can also give "
        "that log to the playbook `analyze`.",
    ),
    Signature(
        "crash-loop",
        Depth.CONSEQUENCE,
        "CrashLoopBackOff, or Scheduled restart job",
        "A program of the control plane keeps exiting. The last lines of its own log have the reason.",
        remedy="Read the end of the program's own log, in /var/log/pods or with `journalctl -u`. You can also give "
        "that log to the playbook `analyze`.",
    ),
    Signature(
        "aggregated-api-fails",
        Depth.CONSEQUENCE,
        "couldn't get resource list for",
        "An aggregated API does not answer. Discovery is slow, and namespaces cannot be deleted.",
        {"api-service-unavailable": "`kubectl get apiservices` shows it as False"},
    ),
)

"""What failed handshakes, certificates and keys mean."""

from __future__ import annotations

from . import signs
from .signature import Depth, Signature

SIGNATURES = (
    Signature(
        "handshake-eof",
        Depth.CAUSE,
        "TLS handshake error: EOF",
        "Something connects to the API server and hangs up. That is harmless in itself, and no reason for a restart.",
        {"lb-check-tcp": "the source is a load balancer, and the lines come at its check interval"},
        harmless=True,
        leads_to=Depth.ROUTINE,
    ),
    Signature(
        "handshake-old-protocol",
        Depth.CAUSE,
        "TLS handshake error: unsupported version",
        "Something connects to the API server with a TLS version that is too old. The API server refuses it, which is "
        "harmless in itself.",
        {"lb-check-ssl-hello": "the source is an HAProxy with `option ssl-hello-chk`; a scanner's lines are irregular"},
        harmless=True,
        leads_to=Depth.ROUTINE,
    ),
    Signature(
        "handshake-not-tls",
        Depth.CAUSE,
        "first record does not look like a TLS handshake",
        "Something speaks plain text to the API server's TLS port.",
        {
            "lb-check-plaintext": signs.PLAINTEXT_CHECK,
            "lb-proxy-protocol": "the load balancer has `send-proxy` or `proxy_protocol on`, and every client fails",
        },
    ),
    Signature(
        "handshake-elsewhere",
        Depth.ROUTINE,
        "TLS handshake error, not from an API server",
        "Something probes the port of a kubelet or another server. The API's load balancer is not involved.",
    ),
    Signature(
        "http-to-https-client",
        Depth.CAUSE,
        "server gave HTTP response to HTTPS client",
        "Something in front of the API answers in plain HTTP.",
        {
            "lb-not-passthrough": "the load balancer has `mode http`, or an `http` server in place of `stream`",
            "host-proxy-env": "HTTPS_PROXY begins with `https://`, and the proxy is a plain one",
        },
    ),
    Signature(
        "kubelet-certificate",
        Depth.CAUSE,
        "bootstrap client certificate is expired, or bootstrap-kubelet.conf is missing",
        "The kubelet has no valid client certificate, and no credentials to request a new one.",
        {"kubelet-cert-invalid": "the certificate that kubelet.conf holds or names has expired, or is gone"},
        fatal=True,
        local=True,
        leads_to=Depth.ETCD,
    ),
    Signature(
        "name-not-covered",
        Depth.CAUSE,
        "certificate is valid for A, not B",
        "A client uses a name or an address that the server's certificate does not cover.",
        {"cert-san-missing": "`openssl x509 -noout -ext subjectAltName` does not list the name"},
        elusive=("cert-san-missing",),
        named=True,
        remedy="Add {detail} to `apiServer.certSANs` in kubeadm-config, and issue the certificate again on each node. "
        "The playbook `remediate` does both for a name that the cluster's clients use.",
    ),
    Signature(
        "kubelet-name-not-covered",
        Depth.CAUSE,
        "certificate is valid for A, not B, on port 10250",
        "A kubelet was called at an address that its certificate does not cover.",
        {"node-uses-vip": "`kubectl get nodes -o wide` shows the VIP as a node's address"},
        leads_to=Depth.ROUTINE,
    ),
    Signature(
        "peer-name-mismatch",
        Depth.CAUSE,
        "does not match any of DNSNames",
        "A control-plane node's certificate does not name that node, so its peers refuse it.",
        {"cert-copied": signs.COPIED, "cert-san-missing": signs.SAN},
        leads_to=Depth.ETCD,
    ),
    Signature(
        "unknown-authority",
        Depth.CAUSE,
        "certificate signed by unknown authority",
        "A certificate does not chain to the CA that the other side trusts.",
        {"cert-untrusted": signs.UNTRUSTED, "cert-ca-differs": signs.CA_DIFFERS},
        leads_to=Depth.ETCD,
    ),
    Signature(
        "client-on-peer-port",
        Depth.CAUSE,
        "certificate signed by unknown authority, on port 2380",
        "A client was sent to etcd's peer port, which can have a CA of its own.",
        {
            "api-etcd-protocol": "the client's etcd endpoints have port 2380 in place of 2379",
            "cert-untrusted": signs.UNTRUSTED,
            "cert-ca-differs": signs.CA_DIFFERS,
        },
    ),
    Signature(
        "certificate-not-yet-valid",
        Depth.CAUSE,
        "certificate is not yet valid: current time is before",
        "A certificate is not valid yet, according to the clock of the host that checks it.",
        {"host-clock-skew": "this host's clock is behind, or the one that issued it was ahead"},
        elusive=("host-clock-skew",),
        leads_to=Depth.ETCD,
    ),
    Signature(
        "certificate-expired",
        Depth.CAUSE,
        "certificate has expired or is not yet valid",
        "One side of a connection sees the other side's certificate as expired or not yet valid.",
        {
            "cert-not-valid": "`kubeadm certs check-expiration` shows an expired certificate, or a kubeconfig "
            "elsewhere holds an old one",
            "cert-not-reloaded": "the files are valid, and are newer than the process that uses them",
            "host-clock-skew": "the `current time` in the line is wrong",
        },
        elusive=("cert-not-valid",),
        leads_to=Depth.ETCD,
    ),
    Signature(
        "certificate-misused",
        Depth.CAUSE,
        "certificate specifies an incompatible key usage",
        "A server certificate is used as a client certificate, or the other way round.",
        {
            "cert-usage": "`openssl x509 -noout -ext extendedKeyUsage` lacks client or server authentication; "
            "etcd's certificates need both"
        },
        leads_to=Depth.ETCD,
    ),
    Signature(
        "key-mismatch",
        Depth.CAUSE,
        "private key does not match public key, or no PEM data",
        "A program cannot use a certificate with its key.",
        {"cert-key-mismatch": "one of the two was replaced without the other, or is empty"},
        fatal=True,
        local=True,
        leads_to=Depth.ETCD,
    ),
    Signature(
        "client-certificate-refused",
        Depth.ETCD,
        "authentication handshake failed: remote error: tls: bad certificate",
        "etcd refuses a client's certificate, or the client has no certificate. etcd's log has the reason.",
        {
            "cert-not-valid": "`kubeadm certs check-expiration` shows an expired certificate",
            "cert-untrusted": signs.UNTRUSTED,
        },
    ),
    Signature(
        "kubelet-has-no-certificate",
        Depth.CLIENT,
        "no serving certificate available for the kubelet",
        "A kubelet has asked for a serving certificate and got none, so `kubectl logs` and `exec` fail.",
        {"kubelet-csr-pending": "`kubectl get csr` shows requests as Pending"},
    ),
    Signature(
        "token-from-the-future",
        Depth.CAUSE,
        "invalid bearer token: not valid yet",
        "A token's issue time is in the future, according to this API server's clock.",
        {"host-clock-skew": "`date` differs between the control-plane nodes"},
        leads_to=Depth.ROUTINE,
    ),
    Signature(
        "token-signature",
        Depth.CAUSE,
        "invalid bearer token: error in cryptographic primitive",
        "A service account's token was signed with a key that this API server does not have.",
        {"key-service-account-differs": "`sa.pub` differs between nodes; if not, a pod holds a token of an old key"},
        leads_to=Depth.ROUTINE,
    ),
    Signature(
        "cannot-decrypt",
        Depth.CAUSE,
        "invalid padding on input",
        "An API server lacks the key that an object in etcd was encrypted with.",
        {"key-encryption-differs": "the object can be read through another API server; if not, a key was removed"},
        elusive=("key-encryption-differs",),
    ),
    Signature(
        "peer-refuses-certificate",
        Depth.ETCD,
        "rejected connection: remote error: tls: bad certificate",
        "A peer or a client does not accept this etcd member's certificate. The log of that peer or client has the "
        "reason.",
        {
            "cert-copied": signs.COPIED,
            "cert-san-missing": signs.SAN,
            "cert-untrusted": signs.UNTRUSTED,
            "cert-not-valid": "`kubeadm certs check-expiration` shows an expired certificate",
        },
    ),
)
